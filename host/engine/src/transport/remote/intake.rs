//! The receiver's side of a rendezvous: it clears data to be sent, and reads it into its buffer.
//!
//! A buffer that has gaps, or that only its own rank may write, cannot be filled directly. Its bytes
//! are set down in host memory for the rank to copy, so a rank clears only a window at a time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;
use wasmpi_marshal::{Buffer, Datatype, PeerBuffer};

use super::frame::{Header, Kind};
use super::{Arriving, FrameError, Remote, RequestToSend};
use crate::account::Charge;
use crate::error::Result;
use crate::transport::{Attachment, Envelope, Payload, Port};

/// The window is this many clears to send, which keeps a fast link full over a millisecond.
const CLEARS: usize = 4;
const CLEAR_BYTES: Range<usize> = 64 << 10..4 << 20;

/// What one rank is receiving into its guest's memory.
pub(super) struct Intake {
    clear_bytes: usize,
    window: Mutex<Window>,
}

#[derive(Default)]
struct Window {
    /// Bytes that have been cleared and are not yet in the guest's memory.
    used: usize,
    waiting: VecDeque<Fetch>,
}

/// A receive that has more to clear.
struct Fetch {
    node: u32,
    id: u64,
    reply: Envelope,
    target: PeerBuffer,
    left: Range<usize>,
    message_len: usize,
}

/// Part of a rank's window, until this is dropped.
struct Grant {
    remote: &'static Remote,
    rank: u32,
    bytes: usize,
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.remote
            .clear_more(self.rank, |window| window.used -= self.bytes);
    }
}

/// The clears to send that one node has yet to answer, in order.
#[derive(Default)]
pub(super) struct Expected(Mutex<VecDeque<Transfer>>);

struct Transfer {
    rank: u32,
    target: PeerBuffer,
    left: Range<usize>,
    destination: Destination,
}

enum Destination {
    /// A buffer of the host's, which the rank then gets in this envelope.
    Host(Envelope, Charge),
    /// The guest's buffer. The rank gets what is left for it to do in this envelope.
    Guest(Envelope, Option<Arc<Grant>>, Landing),
}

/// Bytes for `offset` in a guest's buffer.
struct Aside {
    offset: usize,
    bytes: Vec<u8>,
    _grant: Option<Arc<Grant>>,
}

/// What a rank has to do for a receive into its guest's memory.
pub(crate) struct Landing {
    aside: Option<Aside>,
    /// With the last bytes comes the length of the whole message.
    pub(crate) message_len: Option<usize>,
}

impl Landing {
    /// Copies into the receive's buffer what the link could not.
    pub(crate) fn finish(&self, target: &Buffer) {
        self.aside
            .iter()
            .for_each(|aside| target.write(aside.offset, aside.bytes.as_slice().into()));
    }
}

impl Intake {
    pub(super) fn new(memory_share: usize) -> Self {
        Self {
            clear_bytes: (memory_share / 8 / CLEARS).clamp(CLEAR_BYTES.start, CLEAR_BYTES.end),
            window: Mutex::default(),
        }
    }
}

impl Port {
    /// Has a request's data brought to host memory. It then arrives as a payload, in `reply`.
    pub(crate) fn fetch(&self, rts: &RequestToSend, reply: Envelope) -> Result<()> {
        let charge = self.endpoint.account.charge(rts.len)?;
        let target = Buffer::scratch(rts.len as u64, Datatype::byte());
        let transfer = Transfer {
            rank: self.world_rank,
            target: target.into(),
            left: 0..rts.len,
            destination: Destination::Host(reply, charge),
        };
        rts.accept();
        rts.remote
            .clear(rts.node, rts.id, Kind::LastClearToSend, transfer);
        Ok(())
    }

    /// Has as much of a request's data as fits brought to `target`, byte for byte. The rank gets
    /// landings in `reply`.
    pub(crate) fn fetch_into(&self, rts: &RequestToSend, target: Buffer, reply: Envelope) {
        let fetch = Fetch {
            node: rts.node,
            id: rts.id,
            reply,
            left: 0..rts.len.min(target.len()),
            target: target.into(),
            message_len: rts.len,
        };
        rts.accept();
        rts.remote
            .clear_more(self.world_rank, |window| window.waiting.push_back(fetch));
    }
}

impl Remote {
    /// Changes a rank's window, and then clears whatever fits it.
    fn clear_more(&'static self, rank: u32, change: impl FnOnce(&mut Window)) {
        let intake = &self.intakes[self.node.place_of(rank)];
        // Under the lock, so that the parts of one request are cleared in order.
        let window = &mut *intake.window.lock();
        change(window);
        while let Some(fetch) = window.waiting.front_mut() {
            let (start, bytes) = (fetch.left.start, fetch.left.len().min(intake.clear_bytes));
            if window.used + bytes > CLEARS * intake.clear_bytes {
                break;
            }
            window.used += bytes;
            fetch.left.start += bytes;
            let message_len = fetch.left.is_empty().then_some(fetch.message_len);
            let grant = (bytes > 0).then(|| {
                Arc::new(Grant {
                    remote: self,
                    rank,
                    bytes,
                })
            });
            let aside = None;
            let transfer = Transfer {
                rank,
                target: fetch.target.clone(),
                left: start..start + bytes,
                destination: Destination::Guest(fetch.reply, grant, Landing { aside, message_len }),
            };
            let kind = message_len.map_or(Kind::ClearToSend, |_| Kind::LastClearToSend);
            self.clear(fetch.node, fetch.id, kind, transfer);
            window.waiting.pop_front_if(|_| message_len.is_some());
        }
    }

    fn clear(&self, node: u32, id: u64, kind: Kind, transfer: Transfer) {
        let header = Header::new(kind, id, transfer.left.len());
        if transfer.left.is_empty() {
            self.signal(node, header);
            return self.complete(transfer);
        }
        // Under the lock, so that the queue has the order of the answers.
        let mut expected = self.peer(node).expected.0.lock();
        expected.push_back(transfer);
        self.signal(node, header);
    }

    pub(super) fn accept_piece(
        &self,
        from: u32,
        piece: &mut dyn Arriving,
    ) -> Result<(), FrameError> {
        let expected = &self.peer(from).expected.0;
        let transfer = expected
            .lock()
            .pop_front_if(|transfer| piece.remaining() <= transfer.left.len());
        let mut transfer = transfer.ok_or("data that was not asked for")?;
        transfer.left.start += self.read(&mut transfer, piece);
        if transfer.left.is_empty() {
            self.complete(transfer);
            self.received.fetch_add(1, SeqCst);
        } else {
            expected.lock().push_front(transfer);
        }
        Ok(())
    }

    /// Reads what has arrived of `piece`, and returns how much that is.
    fn read(&self, transfer: &mut Transfer, piece: &mut dyn Arriving) -> usize {
        let offset = transfer.left.start;
        let room = transfer.target.writable().and_then(|to| to.room(offset));
        let Destination::Guest(reply, grant, Landing { aside, .. }) = &mut transfer.destination
        else {
            return piece.read(room.expect("host buffers have no gaps"));
        };
        if let Some(room) = room.filter(|_| aside.is_none()) {
            return piece.read(room);
        }
        let held = aside.get_or_insert_with(|| Aside {
            offset,
            bytes: vec![0; piece.remaining()],
            _grant: grant.clone(),
        });
        let got = piece.read((&mut held.bytes[offset - held.offset..]).into());
        if offset + got == held.offset + held.bytes.len() && offset + got < transfer.left.end {
            let (aside, message_len) = (aside.take(), None);
            self.land(transfer.rank, *reply, Landing { aside, message_len });
        }
        got
    }

    fn complete(&self, transfer: Transfer) {
        match transfer.destination {
            Destination::Host(reply, charge) => {
                let payload = Payload::wrap(transfer.target, None, Some(charge));
                self.post(transfer.rank, reply, payload);
            }
            Destination::Guest(reply, _, landing) => {
                if landing.aside.is_some() || landing.message_len.is_some() {
                    self.land(transfer.rank, reply, landing);
                }
            }
        }
    }

    fn land(&self, rank: u32, reply: Envelope, landing: Landing) {
        self.post(rank, reply, Arc::new(Attachment::Landing(landing)));
    }

    fn post(&self, rank: u32, envelope: Envelope, attachment: Arc<Attachment>) {
        let endpoint = self.node.endpoint(rank);
        let endpoint = endpoint.expect("only this node's ranks fetch");
        endpoint.post(envelope, Some(attachment));
    }
}
