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
use crate::error::{Result, error};
use crate::process::Process;
use crate::request::Request;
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

impl AttachedBuffers {
    /// Makes `request` wait for the messages that are now in the buffer at `start`.
    pub(crate) fn flush(
        &mut self,
        start: i64,
        process: &Process,
        request: &mut Request,
        handle: u32,
    ) -> Result<()> {
        let stored = self.0.get(&start).into_iter().flatten();
        let rooms: Vec<_> = stored.filter_map(|stored| stored.room.upgrade()).collect();
        if rooms.is_empty() {
            self.0.remove(&start);
        }
        for room in rooms {
            let charge = process.account.charge(size_of::<(Lease, Charge)>())?;
            let lease = Lease::new(&process.port, handle);
            room.0.lock().push((lease, charge));
            request.parts += 1;
        }
        Ok(())
    }

    /// A copy of `data` that nothing waits for.
    pub(super) fn buffer(&mut self, data: &Buffer, on: &Communicator) -> Result<Arc<Attachment>> {
        let is_short_of_memory = !on.process.account.can_spare(data.len());
        if let Some((start, size)) = on.attached.get().filter(|_| is_short_of_memory)
            && let Some(payload) = self.store(&on.process, data, start, size)
        {
            return Ok(payload);
        }
        let copy = on.process.port.snapshot(data);
        copy.map_err(|cause| error!(BUFFER, "the message cannot be buffered: {cause}"))
    }

    fn store(
        &mut self,
        process: &Process,
        data: &Buffer,
        start: i64,
        size: usize,
    ) -> Option<Arc<Attachment>> {
        let whole = process.bytes(start, size).ok()?;
        let charge = process.account.charge(MESSAGE_OVERHEAD).ok()?;
        let stored = self.0.entry(start).or_default();
        while (stored.pop_front_if(|it| it.room.strong_count() == 0)).is_some() {}
        // No message is empty here, so that a full ring differs from one that has not wrapped.
        let len = data.len().max(1);
        let (offset, room) = (place(stored, len, size)?, Arc::default());
        let copy = whole.items(offset as u64, data.len() as u64);
        copy.write(0, data.source());
        stored.push_back(Stored {
            bytes: offset..offset + len,
            room: Arc::downgrade(&room),
            _charge: charge,
        });
        Some(Payload::with_expense(copy, None, Some(Expense::Room(room))))
    }
}
