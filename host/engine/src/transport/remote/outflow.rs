//! The sender's side of a rendezvous: it requests to send, and the link reads what is cleared.
//!
//! The sending rank takes no part after its request, so its transfer goes on while it computes.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wasmpi_marshal::{PeerBuffer, Span};

use super::frame::{Header, Kind};
use super::{Bulk, FrameError, MAX_PIECE, Remote};
use crate::transport::{Attachment, Envelope, Lease, Payload};

/// Data with gaps is packed this much at a time, so that the receiver unpacks meanwhile.
const PACKED_PIECE: usize = 128 << 10;

/// What this node has requested to send to one other.
#[derive(Default)]
pub(super) struct Requested(Mutex<Pending>);

#[derive(Default)]
struct Pending {
    next_id: u64,
    /// Each payload, and how much of it has been cleared.
    by_id: FxHashMap<u64, (Arc<Attachment>, usize)>,
    /// The latest request for each payload, by its address.
    by_address: FxHashMap<usize, u64>,
}

impl Pending {
    fn remove(&mut self, id: u64) -> Option<(Arc<Attachment>, usize)> {
        let rts = self.by_id.remove(&id)?;
        self.by_address.remove(&Arc::as_ptr(&rts.0).addr());
        Some(rts)
    }
}

fn payload_of(attachment: &Attachment) -> &Payload {
    attachment.payload().expect("only payloads leave a node")
}

impl Remote {
    /// Tells a rank of another node that a payload waits for it.
    pub(crate) fn request_to_send(
        &self,
        rank: u32,
        envelope: Envelope,
        attachment: Arc<Attachment>,
    ) {
        let (node, payload) = (self.node.placement().node_of(rank), payload_of(&attachment));
        // From here on the other node decides between a receive and a cancellation.
        payload.claim();
        let len = payload.len();
        let mut requests = self.peer(node).requested.0.lock();
        let id = requests.next_id;
        requests.next_id += 1;
        requests
            .by_address
            .insert(Arc::as_ptr(&attachment).addr(), id);
        requests.by_id.insert(id, (attachment, 0));
        drop(requests);
        let header = Header::new(Kind::RequestToSend, id, len);
        self.signal(node, header.to(rank, envelope));
    }

    /// Asks the node of `rank` to forget a request. If it does, the send completes as cancelled.
    pub(crate) fn withdraw(&self, rank: u32, attachment: &Arc<Attachment>) {
        let node = self.node.placement().node_of(rank);
        let address = Arc::as_ptr(attachment).addr();
        let id = (self.peer(node).requested.0.lock().by_address).remove(&address);
        if let Some(id) = id {
            self.signal(node, Header::new(Kind::Withdraw, id, 0));
        }
    }

    pub(super) fn accept_withdrawn(&self, from: u32, id: u64) -> Result<(), FrameError> {
        let rts = self.peer(from).requested.0.lock().remove(id);
        let (attachment, _) = rts.ok_or("an answer to a request to send that was not made")?;
        let lease = payload_of(&attachment).lease.as_ref();
        match lease.is_some_and(Lease::cancel) {
            true => Ok(()),
            false => Err("an answer to a cancellation that was not made".into()),
        }
    }

    pub(super) fn accept_clear_to_send(
        &'static self,
        from: u32,
        id: u64,
        len: usize,
        is_last: bool,
    ) -> Result<(), FrameError> {
        let mut requests = self.peer(from).requested.0.lock();
        let (attachment, cleared) = requests
            .by_id
            .get_mut(&id)
            .ok_or("a clear to send without a request")?;
        if len > payload_of(attachment).len() - *cleared {
            return Err("a clear to send more than was requested".into());
        }
        let attachment = attachment.clone();
        let start = std::mem::replace(cleared, *cleared + len);
        if is_last {
            requests.remove(id);
        }
        drop(requests);
        if len > 0 {
            // Once for the other node to count, and once for the release of the payload.
            self.sent.fetch_add(2, SeqCst);
            let pieces = Pieces {
                attachment,
                left: start..start + len,
                packed: Default::default(),
                _in_flight: InFlight(self),
            };
            self.links.send_bulk(from, Box::new(pieces));
        }
        Ok(())
    }
}

/// A range of a payload, on its way to another node.
struct Pieces {
    attachment: Arc<Attachment>,
    left: Range<usize>,
    /// The current piece of data that has gaps. Made only when the link gets to it.
    packed: std::cell::OnceCell<Vec<u8>>,
    /// Last, since the release of the payload may wake its rank.
    _in_flight: InFlight,
}

struct InFlight(&'static Remote);

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.received.fetch_add(1, SeqCst);
    }
}

impl Pieces {
    fn data(&self) -> &PeerBuffer {
        payload_of(&self.attachment).data()
    }

    fn piece_len(&self) -> usize {
        match self.data().is_contiguous() {
            true => self.left.len().min(MAX_PIECE),
            false => self.left.len().min(PACKED_PIECE),
        }
    }
}

impl Bulk for Pieces {
    fn piece(&self) -> Span<'_> {
        let piece = (self.data().source()).slice(self.left.start, self.piece_len());
        let packed = || self.packed.get_or_init(|| piece.to_vec()).as_slice().into();
        piece.span().unwrap_or_else(packed)
    }

    fn advance(&mut self) -> bool {
        self.left.start += self.piece_len();
        self.packed.take();
        !self.left.is_empty()
    }
}
