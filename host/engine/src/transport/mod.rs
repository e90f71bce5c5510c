//! Moving data from one rank to another, for messages and collectives alike.
//!
//! Short data is copied through the receiver's mailbox. Long data goes by rendezvous: it is copied
//! once, straight from the sender's memory into the receiver's.

mod bounce_buffer;
mod cooperative_copy;
mod copier;
mod flow_control;
#[cfg(all(test, loom))]
mod loom_tests;
pub(crate) mod mailbox;
mod packet;
mod parts;
mod payload;
pub(crate) mod sync;
pub(crate) mod tree;

use std::sync::Arc;

pub(crate) use cooperative_copy::{Invitations, Transfer, Underway};
pub(crate) use copier::CopierChoice;
pub use copier::{Copier, CopierPolicy};
pub(crate) use flow_control::{Backlog, Deferred, LastLook, Unreceived};
pub(crate) use packet::{Arrival, Attachment, Contents, Envelope, Packet, PacketType, Piece};
pub(crate) use payload::{Expense, Lease, Payload};
use wasmpi_marshal::{Buffer, Codec, Source};

use crate::account::Charge;
use crate::error::Result;
use crate::node::{Endpoint, Node};
use crate::process::Process;

/// The longest standard send that completes without its receive, wherever the two ranks are.
/// Programs lean on such buffering, so it is no less than Open MPI's or MPICH's.
pub(crate) const EAGER_LIMIT: usize = 128 << 10;
/// Up to here data is always copied. Longer data may go by rendezvous, and be copied only if it
/// must.
pub(crate) const SHORT_BYTES: usize = 8 << 10;

/// A sender waits some microseconds for room in a mailbox. Each look takes a line from its reader.
const RETRIES: u32 = 4;
const SPINS_BETWEEN_RETRIES: u32 = 64;

/// What the host holds for a queued message besides its data.
pub(crate) const MESSAGE_OVERHEAD: usize = 256;

/// Whether `data` may be a copy that `codec` made in host memory, which its holder is charged for.
#[inline(always)]
pub(crate) fn may_be_converted(data: &Buffer, codec: Codec) -> bool {
    codec.is_heterogeneous() && !data.is_guest()
}

impl Process {
    /// Sends a copy of `data` to a world rank, unless it is too long or either rank has too much
    /// unreceived. Then the caller uses a rendezvous instead.
    #[inline(always)]
    pub(crate) fn try_send_copy(&self, to: u32, envelope: Envelope, data: Source<'_>) -> bool {
        let Some(endpoint) = self.node.endpoint(to) else {
            return self.try_send_remote(to, envelope, data);
        };
        let account = &self.endpoint.account;
        if !self.is_short(data.len(), to) || !account.may_run_ahead(|| endpoint.backlog.is_full()) {
            return false;
        }
        let packet = Packet {
            envelope,
            attachment: None,
        };
        if !endpoint
            .mailbox
            .try_push(packet, data.len(), |immediate| data.stream(immediate))
            && !self.push_when_there_is_room(endpoint, envelope, data)
        {
            self.send_past_full_mailbox(to, envelope, data);
        }
        true
    }

    /// Counts long data that has come, by whose pace the node chooses its copier.
    #[inline(never)]
    pub(crate) fn count_long(&self, bytes: usize) {
        let bytes = self.unreported_bytes.get().saturating_add(bytes);
        let unreported = self.node.copier.report(self.world_rank, bytes);
        self.unreported_bytes.set(unreported);
    }

    #[inline(always)]
    fn is_short(&self, bytes: usize, to: u32) -> bool {
        bytes <= SHORT_BYTES
            || bytes <= self.node.copier.get().ring_bytes()
                && self.node.worker_of(to) != self.node.worker_of(self.world_rank)
    }

    /// Sends a message by rendezvous. Short data for another core goes through
    /// the mailbox too, which a receive that is already posted reads instead.
    pub(crate) fn send_rendezvous(&self, to: u32, envelope: Envelope, attachment: Arc<Attachment>) {
        if let Some(endpoint) = self.node.endpoint(to)
            && let Some(data) = attachment.payload().map(Payload::original)
            && self.node.has_core_per_rank()
            && self.is_short(data.len(), to)
        {
            let packet = Packet {
                envelope,
                attachment: Some(attachment.clone()),
            };
            if (endpoint.mailbox).try_push(packet, data.len(), |immediate| {
                data.source().stream(immediate)
            }) {
                return;
            }
        }
        self.send_attached(to, envelope, attachment);
    }

    /// A receiver on another core is probably emptying its mailbox, and overflow would slow it down.
    #[cold]
    fn push_when_there_is_room(&self, to: &Endpoint, envelope: Envelope, data: Source<'_>) -> bool {
        let may_wait = self.node.has_core_per_rank()
            && !std::ptr::eq(to, self.endpoint)
            && !to.mailbox.has_overflowed();
        let retry = |_| {
            (0..SPINS_BETWEEN_RETRIES).for_each(|_| std::hint::spin_loop());
            let packet = Packet {
                envelope,
                attachment: None,
            };
            to.mailbox
                .try_push(packet, data.len(), |immediate| data.stream(immediate))
        };
        may_wait && (0..RETRIES).any(retry)
    }

    #[cold]
    fn send_past_full_mailbox(&self, to: u32, envelope: Envelope, data: Source<'_>) {
        self.congested.set(true);
        self.send_attached(to, envelope, self.node.hold_copy(self.world_rank, to, data));
    }

    /// Sends a piece to a rank of this node that is waiting for it, and so needs no pacing.
    pub(crate) fn forward(&self, to: u32, Piece { packet, immediate }: &Piece) {
        let Some(Endpoint { mailbox, .. }) = self.node.endpoint(to) else {
            return;
        };
        if packet.attachment.is_some() {
            mailbox.push(packet.clone());
        } else if !mailbox.try_push(packet.clone(), immediate.len(), |to| {
            to.copy_from_slice(immediate)
        }) {
            self.send_past_full_mailbox(to, packet.envelope, immediate[..].into());
        }
    }

    pub(crate) fn send_attached(&self, to: u32, envelope: Envelope, attachment: Arc<Attachment>) {
        match self.node.endpoint(to) {
            Some(endpoint) => endpoint.mailbox.push(Packet {
                envelope,
                attachment: Some(attachment),
            }),
            None => self.node.remote().request_to_send(to, envelope, attachment),
        }
    }

    /// `data` in host memory, so that the guest may change its own at once.
    pub(crate) fn snapshot(&self, data: Buffer) -> Result<(Buffer, Charge)> {
        let charge = self
            .endpoint
            .account
            .charge(data.len().saturating_add(MESSAGE_OVERHEAD))?;
        Ok((Buffer::from_vec(data.source().to_vec()), charge))
    }

    /// `data`, safe to read later: a copy if it is `volatile`, about to be overwritten. What
    /// `codec` may have converted into host memory is charged too.
    pub(crate) fn stabilize(
        &self,
        data: Buffer,
        volatile: bool,
        codec: Codec,
    ) -> Result<(Buffer, Option<Charge>)> {
        if volatile {
            return self
                .snapshot(data)
                .map(|(data, charge)| (data, Some(charge)));
        }
        let charge = may_be_converted(&data, codec)
            .then(|| self.endpoint.account.charge(data.len()))
            .transpose()?;
        Ok((data, charge))
    }

    /// The payload of a send that need not wait for its receiver. Within the eager limit it is
    /// deferred.
    pub(crate) fn rendezvous(
        &self,
        data: Buffer,
        volatile: bool,
        codec: Codec,
        lease: impl FnOnce() -> Lease,
    ) -> Result<Arc<Attachment>> {
        let account = &self.endpoint.account;
        let is_eager = data.len() <= EAGER_LIMIT && account.may_buffer();
        // Careless programs reuse a short buffer before its send is complete.
        let is_copied = is_eager && (volatile || data.len() <= SHORT_BYTES);
        let (data, charge) = self.stabilize(data, volatile && !is_copied, codec)?;
        let payload = Payload::wrap(data, Some(lease()), charge);
        if let Some(payload) = payload.payload().filter(|_| is_copied) {
            payload.make_copy(account);
        }
        if is_eager {
            self.endpoint.defer(&payload);
        }
        Ok(payload)
    }

    /// Keeps a packet that no operation wants yet, at its sender's expense.
    pub(crate) fn keep(
        &self,
        Packet {
            envelope,
            attachment,
        }: Packet,
        immediate: &[u8],
    ) -> Arrival {
        let charge = || (self.node).unreceived(envelope.sender, self.world_rank, immediate.len());
        Arrival {
            envelope,
            _charge: attachment.is_none().then(charge),
            contents: Contents::new(attachment, immediate),
        }
    }
}

impl Node {
    /// A host copy of short data that did not fit the mailbox of a rank of this node.
    pub(crate) fn hold_copy(
        &'static self,
        sender: u32,
        receiver: u32,
        data: Source<'_>,
    ) -> Arc<Attachment> {
        let expense = Expense::Unreceived(self.unreceived(sender, receiver, data.len()));
        Payload::new(Buffer::from_vec(data.to_vec()), None, Some(expense))
    }
}

impl Endpoint {
    /// Sends the rank a packet that means nothing, so that it wakes and looks at its goal again.
    pub(crate) fn nudge(&self) {
        self.mailbox.push(Packet {
            envelope: Envelope::control(PacketType::RELEASED, 0),
            attachment: None,
        });
    }
}
