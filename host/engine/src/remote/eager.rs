//! Short data, which is sent before its receiver asks.
//!
//! It stays on its sender's account, as within a node, until the other node says that it no longer
//! holds it. A rank that is past its share offers instead.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicUsize};

use wasmpi_marshal::Source;

use super::frame::{HEADER_BYTES, Header, Kind};
use super::{FrameError, MAX_FRAME, Remote};
use crate::process::Process;
use crate::transport::{Envelope, MESSAGE_OVERHEAD, Packet, Parcel};

/// The longest data that is sent at once: as in Open MPI, and the time of a few round trips.
const EAGER_BYTES: usize = 64 << 10;

/// Credit is returned in steps of at most this.
const CREDIT_STEP: usize = 512 << 10;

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
}

/// Keeps credit back from a rank of another node, while this node holds a message of its.
pub(crate) struct Hold {
    remote: &'static Remote,
    sender: u32,
    bytes: usize,
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.remote.debts[self.sender as usize]
            .bytes
            .fetch_sub(self.bytes, Relaxed);
        self.remote.credit(self.sender, self.bytes);
    }
}

impl Process {
    /// Sends a copy of `data` to a rank of another node, unless it should be offered.
    pub(crate) fn try_send_remote(&self, rank: u32, envelope: Envelope, data: Source<'_>) -> bool {
        let (remote, account) = (self.node.remote(), &self.endpoint.account);
        if data.len() > EAGER_BYTES || !account.may_buffer() {
            return false;
        }
        let bytes = data.len() + MESSAGE_OVERHEAD;
        account.borrow(bytes);
        remote.debts[self.world_rank as usize]
            .bytes
            .fetch_add(bytes, Relaxed);
        let header = Header {
            kind: Kind::Data,
            rank,
            envelope,
            id: 0,
            len: 0,
        };
        remote.send(self.node.placement().node_of(rank), &header, data);
        true
    }
}

impl Remote {
    /// For a message of `len` bytes that has left its mailbox without being received.
    pub(crate) fn hold(&'static self, sender: u32, len: usize) -> Hold {
        let (debt, bytes) = (&self.debts[sender as usize], len + MESSAGE_OVERHEAD);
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
        payload: &[u8],
    ) -> Result<(), FrameError> {
        let Header { rank, envelope, .. } = *header;
        self.check_envelope(from, &envelope)?;
        let endpoint = self.endpoint(rank)?;
        let most_held = self.buffer_limit() + MAILBOX_BYTES * (self.intakes.len() + 1);
        if payload.len() > EAGER_BYTES
            || self.debts[envelope.sender as usize].bytes.load(Relaxed) > most_held
        {
            return Err("more messages than it had credit for".into());
        }
        let packet = Packet {
            envelope,
            attachment: None,
        };
        if !endpoint.mailbox.try_push(packet, payload.len(), |place| {
            place.copy_from_slice(payload)
        }) {
            let parcel = Parcel::received(payload, Some(self.hold(envelope.sender, payload.len())));
            endpoint.mailbox.push(Packet {
                envelope,
                attachment: Some(parcel),
            });
        }
        self.credit(envelope.sender, payload.len() + MESSAGE_OVERHEAD);
        Ok(())
    }

    /// The most that any rank may have unreceived. All nodes give their ranks the same share.
    fn buffer_limit(&self) -> usize {
        crate::account::buffer_limit(self.node.config.memory_share)
    }

    fn credit(&self, sender: u32, bytes: usize) {
        // What all nodes keep back together is a small part of the sender's limit.
        let (placement, due) = (self.node.placement(), &self.debts[sender as usize].due);

        let step = CREDIT_STEP
            .min(self.buffer_limit() / 8 / self.peers.len())
            .max(1)
            .cast_signed();
        let now = due.fetch_add(bytes.cast_signed(), Relaxed) + bytes.cast_signed();
        if now >= step
            && let Ok(bytes) = due.try_update(Relaxed, Relaxed, |due| (due >= step).then_some(0))
        {
            self.signal(
                placement.node_of(sender),
                Header {
                    rank: sender,
                    ..Header::new(Kind::Credit, 0, bytes.cast_unsigned())
                },
            );
        }
    }

    pub(super) fn accept_credit(&self, rank: u32, bytes: usize) -> Result<(), FrameError> {
        let endpoint = self.endpoint(rank)?;
        let repaid = self.debts[rank as usize]
            .bytes
            .try_update(Relaxed, Relaxed, |debt| debt.checked_sub(bytes));
        repaid.map_err(|_| "credit for more than it was sent")?;
        endpoint.account.repay(bytes);
        Ok(())
    }
}
