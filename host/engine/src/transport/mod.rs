//! Moving data from one rank to another, for messages and collectives alike.
//!
//! Short data is copied through the receiver's mailbox. Long data is lent, and copied once,
//! straight from the sender's memory into the receiver's.

mod copier;
#[cfg(all(test, loom))]
mod loom_tests;
pub(crate) mod mailbox;
mod packet;
mod parts;
mod shared_copy;
pub(crate) mod sync;
mod tray;

use std::sync::Arc;

pub use copier::Copier;
pub(crate) use packet::{
    Arrival, Attachment, Contents, Envelope, Expense, Lane, Lease, Packet, Parcel,
};
pub(crate) use shared_copy::{Invitations, Transfer, Underway};
use wasmpi_marshal::{Buffer, Codec, Source};

use crate::account::Charge;
use crate::error::Result;
use crate::node::Endpoint;
use crate::process::Process;

/// The longest data that a standard send within a node copies instead of lending. Programs lean on
/// such buffering, so it is no less than Open MPI's or MPICH's.
pub(crate) const EAGER_BYTES: usize = 8 << 10;
/// The same between ranks on different workers, where the sender is the better [`Copier`]. Up to
/// here, a second copy costs less than the exchanges that set up a single one.
pub(crate) const EAGER_BETWEEN_CORES_BYTES: usize = 128 << 10;

/// What the host holds for a queued message besides its data.
pub(crate) const MESSAGE_OVERHEAD: usize = 256;

/// Whether `data` may be a copy that `codec` made in host memory, which its keeper is charged for.
#[inline(always)]
pub(crate) fn may_be_converted(data: &Buffer, codec: Codec) -> bool {
    codec.is_heterogeneous() && !data.is_guest()
}

impl Process {
    /// Sends a copy of `data` to a world rank, unless it is too long or this rank has too much
    /// unreceived. Then the caller lends it instead.
    #[inline(always)]
    pub(crate) fn try_send_copy(&self, to: u32, envelope: Envelope, data: Source<'_>) -> bool {
        let Some(endpoint) = self.node.endpoint(to) else {
            return self.try_send_remote(to, envelope, data);
        };
        if !self.is_short(data.len(), to) || !self.endpoint.account.may_buffer() {
            return false;
        }
        let packet = Packet {
            envelope,
            attachment: None,
        };
        if !endpoint
            .mailbox
            .try_push(packet, data.len(), |payload| data.stream(payload))
        {
            self.send_past_full_mailbox(to, envelope, data);
        }
        true
    }

    #[inline(always)]
    fn is_short(&self, bytes: usize, to: u32) -> bool {
        bytes <= EAGER_BYTES
            || bytes <= self.node.config.copier.eager_bytes()
                && self.node.worker_of(to) != self.node.worker_of(self.world_rank)
    }

    /// Sends a message as a parcel. Short data for another core goes through
    /// the mailbox too, which a receive that is already posted reads instead.
    pub(crate) fn send_lent(&self, to: u32, envelope: Envelope, lent: Arc<Attachment>) {
        if let (Some(endpoint), Attachment::Parcel(Parcel { data, .. })) =
            (self.node.endpoint(to), &*lent)
            && self.node.has_core_per_rank()
            && self.is_short(data.len(), to)
        {
            let packet = Packet {
                envelope,
                attachment: Some(lent.clone()),
            };
            if (endpoint.mailbox)
                .try_push(packet, data.len(), |payload| data.source().stream(payload))
            {
                return;
            }
        }
        self.send_attached(to, envelope, lent);
    }

    #[cold]
    fn send_past_full_mailbox(&self, to: u32, envelope: Envelope, data: Source<'_>) {
        self.congested.set(true);
        self.send_attached(to, envelope, self.hold_copy(data));
    }

    pub(crate) fn send_attached(&self, to: u32, envelope: Envelope, attachment: Arc<Attachment>) {
        match self.node.endpoint(to) {
            Some(endpoint) => endpoint.mailbox.push(Packet {
                envelope,
                attachment: Some(attachment),
            }),
            None => self.node.remote().offer(to, envelope, attachment),
        }
    }

    /// A host copy of short data, which `may_buffer` has allowed.
    pub(crate) fn hold_copy(&self, data: Source<'_>) -> Arc<Attachment> {
        let charge = self.endpoint.account.record(data.len() + MESSAGE_OVERHEAD);
        Parcel::wrap(Buffer::from_vec(data.to_vec()), None, Some(charge))
    }

    /// `data` in host memory, so that the guest may change its own at once.
    pub(crate) fn snapshot(&self, data: Buffer) -> Result<(Buffer, Charge)> {
        let charge = self
            .endpoint
            .account
            .charge(data.len().saturating_add(MESSAGE_OVERHEAD))?;
        Ok((Buffer::from_vec(data.source().to_vec()), charge))
    }

    /// `data`, as it can be lent: a copy if it is `volatile`, about to be overwritten. What `codec`
    /// may have converted into host memory is charged too.
    pub(crate) fn lendable(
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

    /// Keeps a packet that no operation wants yet, at its sender's expense.
    pub(crate) fn keep(
        &self,
        Packet {
            envelope,
            attachment,
        }: Packet,
        payload: &[u8],
    ) -> Arrival {
        let charge = attachment
            .is_none()
            .then(|| match self.node.endpoint(envelope.sender) {
                Some(sender) => {
                    Expense::Local(sender.account.record(payload.len() + MESSAGE_OVERHEAD))
                }
                None => Expense::Remote(self.node.remote().hold(envelope.sender, payload.len())),
            });
        Arrival {
            envelope,
            contents: Contents::new(attachment, payload),
            _charge: charge,
        }
    }
}

impl Endpoint {
    /// Sends the rank a packet that means nothing, so that it wakes and looks at its goal again.
    pub(crate) fn nudge(&self) {
        self.mailbox.push(Packet {
            envelope: Envelope::control(Lane::RETURNED, 0),
            attachment: None,
        });
    }
}
