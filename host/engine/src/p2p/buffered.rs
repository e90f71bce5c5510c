//! Where the message of a buffered send waits.
//!
//! The host keeps a copy, so that detaching a buffer need not wait for anyone. Only a rank that is
//! short of host memory uses the buffer that it has attached, as a ring, like the standard's model.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wasmpi_marshal::Buffer;

use crate::account::Charge;
use crate::communicator::Communicator;
use crate::error::{Result, count, error, require};
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Purpose, Step};
use crate::transport::{Attachment, Expense, Lease, MESSAGE_OVERHEAD, Payload};

/// The messages in each attached buffer that has any, by its address, oldest first.
#[derive(Default)]
pub(crate) struct AttachedBuffers(FxHashMap<i64, VecDeque<Stored>>);

struct Stored {
    bytes: Range<usize>,
    room: Weak<Room>,
    _charge: Charge,
}

/// Lasts as long as its message, and holds up the flushes that wait for that.
#[derive(Default)]
struct Room(Mutex<Vec<(Lease, Charge)>>);

/// Where `len` bytes go in a ring of `size`, after `stored`.
fn place(stored: &VecDeque<Stored>, len: usize, size: usize) -> Option<usize> {
    let Some((head, tail)) = stored.front().zip(stored.back()) else {
        return (len <= size).then_some(0);
    };
    let (head, tail) = (head.bytes.start, tail.bytes.end);
    match head < tail {
        true if tail + len <= size => Some(tail),
        true => (len <= head.min(size)).then_some(0),
        false => (tail + len <= head.min(size)).then_some(tail),
    }
}

impl Rank {
    /// `point-to-point.use-buffer`
    pub fn use_buffer(&mut self, communicator: u32, start: i64, size: i64) -> Result<()> {
        let attached = &self.communicator(communicator)?.attached;
        attached.set(Some((start, count(size)? as usize)).filter(|_| start != 0));
        Ok(())
    }

    /// `point-to-point.flush-buffer`
    pub fn flush_buffer(&mut self, start: i64, mode: Mode) -> Result<Step> {
        require!(
            mode != Mode::Persistent,
            ARG,
            "a flush cannot be persistent"
        );
        let request = self.add_request(Purpose::new(Operation::FlushBuffer, mode, None))?;
        let stored = self.attached.0.get(&start).into_iter().flatten();
        let rooms: Vec<_> = stored.filter_map(|stored| stored.room.upgrade()).collect();
        if rooms.is_empty() {
            self.attached.0.remove(&start);
        }
        let endpoint = self.process.endpoint;
        for room in rooms {
            match endpoint.account.charge(size_of::<(Lease, Charge)>()) {
                Ok(charge) => room.0.lock().push((Lease::new(endpoint, request), charge)),
                Err(error) => {
                    self.request(request).error = Some(error);
                    break;
                }
            }
            self.request(request).parts += 1;
        }
        Ok(self.started(request, mode))
    }

    /// A copy of `data` that nothing waits for.
    pub(super) fn buffer_message(
        &mut self,
        data: Buffer,
        communicator: &Communicator,
    ) -> Result<Arc<Attachment>> {
        let is_short_of_memory = !self.process.endpoint.account.can_spare(data.len());
        if let Some((start, size)) = communicator.attached.get().filter(|_| is_short_of_memory)
            && let Some(payload) = self.store(&data, start, size)
        {
            return Ok(payload);
        }
        let (copy, charge) = (self.process.snapshot(data))
            .map_err(|cause| error!(BUFFER, "the message cannot be buffered: {cause}"))?;
        Ok(Payload::wrap(copy, None, Some(charge)))
    }

    fn store(&mut self, data: &Buffer, start: i64, size: usize) -> Option<Arc<Attachment>> {
        let whole = self.process.bytes(start, size).ok()?;
        let charge = self
            .process
            .endpoint
            .account
            .charge(MESSAGE_OVERHEAD)
            .ok()?;
        let stored = self.attached.0.entry(start).or_default();
        while stored
            .pop_front_if(|it| it.room.strong_count() == 0)
            .is_some()
        {}
        // No message is empty here, so that a full ring differs from one that has not wrapped.
        let len = data.len().max(1);
        let offset = place(stored, len, size)?;
        let (copy, room) = (
            whole.items(offset as u64, data.len() as u64),
            Arc::default(),
        );
        copy.write(0, data.source());
        stored.push_back(Stored {
            bytes: offset..offset + len,
            room: Arc::downgrade(&room),
            _charge: charge,
        });
        Some(Payload::new(copy, None, Some(Expense::Room(room))))
    }
}
