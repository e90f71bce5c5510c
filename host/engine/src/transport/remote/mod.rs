//! Packets for ranks on other nodes.
//!
//! Short data goes at once, at its sender's expense until it is received (`eager`). Long data is
//! announced by a request to send (`requests`), and cleared once its buffer is known (`intake`). So
//! a node can always take what arrives, and what it holds for others is bounded.

mod eager;
mod frame;
mod intake;
mod links;
mod outflow;
mod requests;
mod sparse;
mod versions;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use crossbeam_utils::CachePadded;
use frame::{Header, Kind};
use sparse::Sparse;
use wasmpi_marshal::Source;

pub(crate) use eager::Hold;
pub use frame::{Handshake, HandshakeStep};
pub(crate) use intake::Landing;
pub use links::{Arriving, Bulk, FrameError, Inbox, Links, MAX_FRAME, MAX_PIECE};
pub(crate) use requests::RequestToSend;

use crate::account::Limits;
use crate::transport::{Endpoint, Envelope, Node, PacketType};

/// One node's dealings with the others.
pub(crate) struct Remote {
    node: &'static Node,
    links: &'static dyn Links,
    /// The same on every node.
    limits: Limits,
    peers: Sparse<Peer>,
    /// By world rank.
    debts: Sparse<eager::Debt>,
    /// By local rank, and then by slot.
    intakes: Box<[intake::Intake]>,
    sent: CachePadded<AtomicU64>,
    received: CachePadded<AtomicU64>,
}

/// What is under way with one other node.
#[derive(Default)]
struct Peer {
    requested: outflow::Requested,
    open: requests::Open,
    expected: intake::Expected,
    debts_of_slots: Sparse<eager::Debt>,
}

impl Node {
    /// Joins this node to the others, before any rank runs. What they send goes to the result.
    pub fn link(&'static self, links: &'static dyn Links) -> &'static dyn Inbox {
        let placement = self.placement();
        self.remote.get_or_init(|| Remote {
            node: self,
            links,
            limits: self.config.limits(),
            peers: Sparse::default(),
            debts: Sparse::default(),
            intakes: (placement.local_ranks().chain(0..self.config.slots))
                .map(|_| intake::Intake::new(self.config.memory_share))
                .collect(),
            sent: CachePadded::default(),
            received: CachePadded::default(),
        });
        Box::leak(Box::new(self.remote()))
    }

    #[inline]
    pub(crate) fn remote(&self) -> &Remote {
        self.remote
            .get()
            .expect("a node of several is linked before its ranks run")
    }

    /// How many frames and bulk transfers this node has sent. Over all nodes, this is the sum of
    /// [`Self::frames_received`] exactly when nothing is in flight.
    pub fn frames_sent(&self) -> u64 {
        self.remote().sent.load(SeqCst)
    }

    /// How many frames and bulk transfers this node has finished acting on.
    pub fn frames_received(&self) -> u64 {
        self.remote().received.load(SeqCst)
    }
}

impl Remote {
    #[inline]
    fn send(&self, node: u32, header: &Header, payload: Source<'_>) {
        self.sent.fetch_add(1, SeqCst);
        self.links.send(node, &header.encode(), payload);
    }

    fn signal(&self, node: u32, header: Header) {
        self.send(node, &header, [].as_slice().into());
    }

    fn peer(&self, node: u32) -> &Peer {
        &self.peers[node as usize]
    }

    fn endpoint(&self, rank: u32) -> Result<&'static Endpoint, FrameError> {
        self.node
            .endpoint(rank)
            .ok_or_else(|| "a frame for a rank that is not on this node".into())
    }

    /// Refuses a packet that would pass for one from within this node.
    fn check_envelope(&self, from: u32, envelope: &Envelope) -> Result<(), FrameError> {
        if !envelope.kind.crosses_nodes() {
            Err("a packet of a kind that stays within a node".into())
        } else if envelope.kind == PacketType::MESSAGE
            && (envelope.source | envelope.tag) > i32::MAX.cast_unsigned()
        {
            Err("a message with a negative source or tag".into())
        } else {
            self.check_rank(from, envelope.sender)
        }
    }

    fn check_rank(&self, from: u32, rank: u32) -> Result<(), FrameError> {
        let is_its_own = self.node.is_in_job(rank) && self.node.placement().node_of(rank) == from;
        is_its_own
            .then_some(())
            .ok_or_else(|| "a frame from a rank that is not its own".into())
    }
}

impl Inbox for &'static Remote {
    fn receive(&self, from: u32, frame: &[u8]) -> Result<(), FrameError> {
        let (header, payload) = Header::decode(frame).ok_or("a malformed header")?;
        let len = usize::try_from(header.len).map_err(|_| "a length that this host cannot hold")?;
        match header.kind {
            Kind::Data => self.accept_data(from, &header, payload),
            Kind::Credit => self.accept_credit(header.rank, len),
            Kind::Backlog => self.accept_backlog(from, &header),
            Kind::RequestToSend => self.accept_request_to_send(from, &header, len),
            Kind::ClearToSend | Kind::LastClearToSend => self.accept_clear_to_send(
                from,
                header.id,
                len,
                header.kind == Kind::LastClearToSend,
            ),
            Kind::Withdraw => self.accept_withdrawal(from, header.id),
            Kind::Withdrawn => self.accept_withdrawn(from, header.id),
            Kind::AskVersion => self.assign_version(from, header),
            Kind::Version => self.accept_version(from, &header),
        }?;
        self.received.fetch_add(1, SeqCst);
        Ok(())
    }

    fn receive_piece(&self, from: u32, piece: &mut dyn Arriving) -> Result<(), FrameError> {
        self.accept_piece(from, piece)
    }
}
