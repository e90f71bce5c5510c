//! Short data, which is sent before its receiver asks.
//!
//! It stays on its sender's account, as within a node, until the other node says that it no longer
//! holds it. A rank that is far ahead, or whose receiver is far behind, uses a rendezvous instead.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};

use wasmpi_marshal::Source;

use super::frame::{HEADER_BYTES, Header, Kind};
use super::{FrameError, MAX_FRAME, Remote};
use crate::transport::{Envelope, MESSAGE_OVERHEAD, Port};

/// The longest data that is sent at once: as in Open MPI, and the time of a few round trips.
const EAGER_BYTES: usize = 64 << 10;

/// No less than a mailbox holds, which is credited although it has not been received.
const MAILBOX_BYTES: usize = 256 << 10;

const _: () = assert!(HEADER_BYTES + EAGER_BYTES <= MAX_FRAME);

/// For a rank of this node, `bytes` is what other nodes have not credited yet. For any other, it is
/// what this node holds of the rank's messages.
#[derive(Default)]
pub(super) struct Debt {
    bytes: AtomicUsize,
    /// The credit that this node is to return. Below zero, it has returned some too early.
    due: AtomicIsize,
    /// Whether the node of that other rank has said that its backlog is full.
    is_full: AtomicBool,
}

/// Keeps credit back from a rank of another node, while this node holds a message of its.
pub(crate) struct Hold {
    remote: &'static Remote,
    sender: u32,
    bytes: usize,
}

impl Drop for Hold {
    fn drop(&mut self) {
        let debt = self.remote.debt(self.sender);
        debt.bytes.fetch_sub(self.bytes, Relaxed);
        self.remote.credit(self.sender, self.bytes);
    }
}

impl Port {
    /// Sends a copy of `data` to a rank of another node, unless it needs a rendezvous.
    pub(crate) fn try_send_remote(&self, rank: u32, envelope: Envelope, data: Source<'_>) -> bool {
        let (remote, account) = (self.node.remote(), &self.endpoint.account);
        let is_full = || remote.debt(rank).is_full.load(Relaxed);
        if data.len() > EAGER_BYTES || !account.may_run_ahead(is_full) {
            return false;
        }
        let bytes = data.len() + MESSAGE_OVERHEAD;
        account.borrow(bytes);
        let debt = remote.debt(self.world_rank);
        debt.bytes.fetch_add(bytes, Relaxed);
        let header = Header::new(Kind::Data, 0, 0).to(rank, envelope);
        remote.send(self.node.placement().node_of(rank), &header, data);
        true
    }
}

impl Remote {
    /// Spawned ranks inherit the debts of their slots, as they do their accounts.
    #[inline]
    fn debt(&self, rank: u32) -> &Debt {
        let (placement, slots) = (self.node.placement(), self.node.config.slots);
        match placement.serial_of(rank) {
            None => &self.debts[rank as usize],
            Some(serial) => {
                &self.peer(placement.node_of(rank)).debts_of_slots[(serial % slots) as usize]
            }
        }
    }

    /// For a message that has left its mailbox without being received.
    pub(crate) fn hold(&'static self, sender: u32, bytes: usize) -> Hold {
        let debt = self.debt(sender);
        debt.bytes.fetch_add(bytes, Relaxed);
        debt.due.fetch_sub(bytes.cast_signed(), Relaxed);
        Hold {
            remote: self,
            sender,
            bytes,
        }
    }

    pub(super) fn accept_data(
        &'static self,
        from: u32,
        header: &Header,
        immediate: &[u8],
    ) -> Result<(), FrameError> {
        let Header { rank, envelope, .. } = *header;
        self.check_envelope(from, &envelope)?;
        let endpoint = self.endpoint(rank)?;
        let most_held = self.limits.buffered + MAILBOX_BYTES * (self.intakes.len() + 1);
        if immediate.len() > EAGER_BYTES
            || self.debt(envelope.sender).bytes.load(Relaxed) > most_held
        {
            return Err("more messages than it had credit for".into());
        }
        if !endpoint.try_post(envelope, None, immediate.into()) {
            let copy = self.node.hold_copy(envelope.sender, rank, immediate.into());
            endpoint.post(envelope, Some(copy));
        }
        self.credit(envelope.sender, immediate.len() + MESSAGE_OVERHEAD);
        Ok(())
    }

    /// Tells a node to defer its sends to a rank of this one, or that it need not any more.
    pub(crate) fn tell_backlog(&self, node: u32, rank: u32, is_full: bool) {
        let header = Header::new(Kind::Backlog, is_full.into(), 0);
        self.signal(node, Header { rank, ..header });
    }

    pub(super) fn accept_backlog(&self, from: u32, header: &Header) -> Result<(), FrameError> {
        self.check_rank(from, header.rank)?;
        let is_full = &self.debt(header.rank).is_full;
        is_full.store(header.id != 0, Relaxed);
        Ok(())
    }

    fn credit(&self, rank: u32, bytes: usize) {
        let (placement, due) = (self.node.placement(), &self.debt(rank).due);
        let step = self.limits.credit_step.cast_signed();
        let now = due.fetch_add(bytes.cast_signed(), Relaxed) + bytes.cast_signed();
        if now >= step
            && let Ok(bytes) = due.try_update(Relaxed, Relaxed, |due| (due >= step).then_some(0))
        {
            let header = Header::new(Kind::Credit, 0, bytes.cast_unsigned());
            self.signal(placement.node_of(rank), Header { rank, ..header });
        }
    }

    pub(super) fn accept_credit(&self, rank: u32, bytes: usize) -> Result<(), FrameError> {
        let endpoint = self.endpoint(rank)?;
        let repaid = self
            .debt(rank)
            .bytes
            .try_update(Relaxed, Relaxed, |debt| debt.checked_sub(bytes));
        repaid.map_err(|_| "credit for more than it was sent")?;
        endpoint.account.repay(bytes);
        Ok(())
    }
}
