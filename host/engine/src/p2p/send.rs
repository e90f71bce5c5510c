//! Sending a message.

use std::rc::Rc;
use std::sync::Arc;

use wasmpi_marshal::{Buffer, Representation};

use super::{AttachedBuffers, Peer};
use crate::abi::PROC_NULL;
use crate::communicator::Communicator;
use crate::error::Result;
use crate::operation::Mode;
use crate::process::Process;
use crate::request::{Request, Requests};
use crate::transport::{Envelope, Lease, MESSAGE_OVERHEAD, PacketType};

/// When a send is complete; `point-to-point.wit` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Completion {
    Standard,
    Synchronous,
    Buffered,
    Ready,
}

/// A send whose arguments have been checked.
#[derive(Clone)]
pub(crate) struct Send {
    pub(crate) communicator: Rc<Communicator>,
    pub(crate) context: u64,
    pub(crate) data: Buffer,
    pub(crate) to: Peer,
    pub(crate) completion: Completion,
    /// Whether a receive is about to overwrite `data`.
    pub(crate) replaced: bool,
}

impl Send {
    /// The world rank of its destination, and its envelope.
    #[inline(always)]
    pub(super) fn address(&self, representation: Representation) -> (u32, Envelope) {
        let communicator = &self.communicator;
        let envelope = Envelope {
            context: self.context,
            source: communicator.rank(),
            representation,
            ..communicator.envelope(PacketType::MESSAGE, self.to.tag as u32)
        };
        let member = communicator.peers.start + self.to.rank as u32;
        (communicator.world_rank(member), envelope)
    }

    /// Whether the message, being short and needing no conversion, has been sent.
    #[inline(always)]
    pub(crate) fn try_at_once(&self) -> bool {
        let codec = self.communicator.codec;
        self.to.rank == PROC_NULL
            || !codec.is_heterogeneous() && self.try_eagerly(&self.data, codec.memory())
    }

    #[inline(always)]
    fn try_eagerly(&self, data: &Buffer, representation: Representation) -> bool {
        let ((to, envelope), port) = (
            self.address(representation),
            &self.communicator.process.port,
        );
        self.completion != Completion::Synchronous
            && port.try_send_copy(to, envelope, data.source())
    }

    /// Converts a message to a real rank, and sends it eagerly or by rendezvous.
    pub(crate) fn transmit(
        &self,
        requests: &mut Requests,
        handle: u32,
        attached: &mut AttachedBuffers,
    ) -> Result<()> {
        let (data, representation) = self.communicator.outgoing(self.data.clone())?;
        if self.try_eagerly(&data, representation) {
            return Ok(());
        }
        let (port, codec) = (&self.communicator.process.port, self.communicator.codec);
        let lease = || Lease::new(port, handle);
        let payload = match self.completion {
            Completion::Buffered => attached.buffer(&data, &self.communicator)?,
            Completion::Synchronous => port.leased(data, self.replaced, codec, lease)?,
            _ => port.deferrable(data, self.replaced, codec, lease)?,
        };
        let request = requests.at(handle);
        request.parts += u32::from(self.completion != Completion::Buffered);
        if request.purpose.mode != Mode::Blocking {
            request.payload = Arc::downgrade(&payload);
        }
        let (to, envelope) = self.address(representation);
        port.send_rendezvous(to, envelope, payload);
        Ok(())
    }
}

/// Takes back a rendezvous message that no receive has matched. Another node is only asked to, and
/// answers with a packet.
pub(crate) fn cancel_send(request: &Request, process: &Process) -> Result<bool> {
    // Only a check: the packet that stays behind is charged by its lease.
    process.account.charge(MESSAGE_OVERHEAD)?;
    let Some(attachment) = request.payload.upgrade() else {
        return Ok(false);
    };
    let payload = attachment.payload().expect("a send has a payload");
    let Some(lease) = (payload.lease.as_ref()).filter(|lease| lease.begin_cancelling()) else {
        return Ok(false);
    };
    let (node, peer) = (process.node, request.purpose.describe().peer);
    if let Some(peer) = peer.filter(|&peer| node.endpoint(peer).is_none()) {
        node.remote().withdraw(peer, &attachment);
    }
    Ok(payload.claim() && lease.void())
}
