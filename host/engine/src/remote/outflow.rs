//! The sender's side of long data: it is offered, and lent to the link as the receiver pulls.
//!
//! The sending rank takes no part after the offer, so its transfer goes on while it computes.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wasmpi_marshal::{PeerBuffer, Span};

use super::frame::{Header, Kind};
use super::{FrameError, Loan, MAX_PIECE, Remote};
use crate::transport::{Attachment, Envelope, Lease, Parcel};

/// Data with gaps is packed this much at a time, so that the receiver unpacks meanwhile.
const PACKED_PIECE: usize = 128 << 10;

/// What this node has offered to one other.
#[derive(Default)]
pub(super) struct Offered(Mutex<Offers>);

#[derive(Default)]
struct Offers {
    next_id: u64,
    /// Each parcel, and how much of it has been pulled.
    by_id: FxHashMap<u64, (Arc<Attachment>, usize)>,
    /// The latest offer of each parcel, by its address.
    by_address: FxHashMap<usize, u64>,
}

impl Offers {
    fn remove(&mut self, id: u64) -> Option<(Arc<Attachment>, usize)> {
        let offer = self.by_id.remove(&id)?;
        self.by_address.remove(&Arc::as_ptr(&offer.0).addr());
        Some(offer)
    }
}

fn parcel_of(attachment: &Attachment) -> &Parcel {
    attachment.parcel().expect("only parcels leave a node")
}

impl Remote {
    /// Tells a rank of another node that a parcel waits for it.
    pub(crate) fn offer(&self, rank: u32, envelope: Envelope, attachment: Arc<Attachment>) {
        let (node, parcel) = (self.node.placement().node_of(rank), parcel_of(&attachment));
        // From here on the other node decides between a receive and a cancellation.
        parcel.claim();
        let len = parcel.len() as u64;
        let mut offers = self.peer(node).offered.0.lock();
        let id = offers.next_id;
        offers.next_id += 1;
        offers
            .by_address
            .insert(Arc::as_ptr(&attachment).addr(), id);
        offers.by_id.insert(id, (attachment, 0));
        drop(offers);
        self.signal(
            node,
            Header {
                kind: Kind::Offer,
                rank,
                envelope,
                id,
                len,
            },
        );
    }

    /// Asks the node of `rank` to forget an offer. If it does, the send completes as cancelled.
    pub(crate) fn withdraw(&self, rank: u32, attachment: &Arc<Attachment>) {
        let node = self.node.placement().node_of(rank);
        let id = self
            .peer(node)
            .offered
            .0
            .lock()
            .by_address
            .remove(&Arc::as_ptr(attachment).addr());
        id.into_iter()
            .for_each(|id| self.signal(node, Header::new(Kind::Withdraw, id, 0)));
    }

    pub(super) fn accept_withdrawn(&self, from: u32, id: u64) -> Result<(), FrameError> {
        let offer = self.peer(from).offered.0.lock().remove(id);
        let (attachment, _) = offer.ok_or("an answer about an offer that was not made")?;
        let lease = parcel_of(&attachment).lease.as_ref();
        match lease.is_some_and(Lease::cancel) {
            true => Ok(()),
            false => Err("an answer to a cancellation that was not made".into()),
        }
    }

    pub(super) fn accept_pull(
        &'static self,
        from: u32,
        id: u64,
        len: usize,
        is_last: bool,
    ) -> Result<(), FrameError> {
        let mut offers = self.peer(from).offered.0.lock();
        let (attachment, pulled) = offers
            .by_id
            .get_mut(&id)
            .ok_or("a request for data that was not offered")?;
        if len > parcel_of(attachment).len() - *pulled {
            return Err("a request for more data than was offered".into());
        }
        let (attachment, start) = (attachment.clone(), std::mem::replace(pulled, *pulled + len));
        if is_last {
            offers.remove(id);
        }
        drop(offers);
        if len > 0 {
            // Once for the other node to count, and once for the return of the loan.
            self.sent.fetch_add(2, SeqCst);
            let pieces = Pieces {
                attachment,
                left: start..start + len,
                packed: Default::default(),
                _pending: Pending(self),
            };
            self.links.lend(from, Box::new(pieces));
        }
        Ok(())
    }
}

/// A range of a parcel, on its way to another node.
struct Pieces {
    attachment: Arc<Attachment>,
    left: Range<usize>,
    /// The current piece of data that has gaps. Made only when the link gets to it.
    packed: std::cell::OnceCell<Vec<u8>>,
    /// Last, since the return of the parcel may wake its rank.
    _pending: Pending,
}

struct Pending(&'static Remote);

impl Drop for Pending {
    fn drop(&mut self) {
        self.0.received.fetch_add(1, SeqCst);
    }
}

impl Pieces {
    fn data(&self) -> &PeerBuffer {
        parcel_of(&self.attachment).data()
    }

    fn piece_len(&self) -> usize {
        self.left.len().min(if self.data().is_contiguous() {
            MAX_PIECE
        } else {
            PACKED_PIECE
        })
    }
}

impl Loan for Pieces {
    fn piece(&self) -> Span<'_> {
        let piece = self
            .data()
            .source()
            .slice(self.left.start, self.piece_len());
        piece
            .span()
            .unwrap_or_else(|| self.packed.get_or_init(|| piece.to_vec()).as_slice().into())
    }

    fn advance(&mut self) -> bool {
        self.left.start += self.piece_len();
        self.packed.take();
        !self.left.is_empty()
    }
}
