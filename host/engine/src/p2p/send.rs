//! Sending a message.

use std::rc::Rc;
use std::sync::Arc;

use wasmpi_marshal::{Buffer, Representation};

use super::Peer;
use crate::abi::PROC_NULL;
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::Result;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Status, Step, Template};
use crate::transport::{Envelope, Lease, PacketType, Payload};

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
    pub(super) communicator: Rc<Communicator>,
    pub(super) context: u64,
    pub(super) data: Buffer,
    pub(super) to: Peer,
    pub(super) completion: Completion,
    /// Whether a receive is about to overwrite `data`.
    pub(super) replaced: bool,
}

impl Send {
    /// The world rank of its destination, and its envelope.
    #[inline(always)]
    pub(super) fn address(&self, representation: Representation) -> (u32, Envelope) {
        let communicator = &self.communicator;
        let envelope = Envelope {
            context: self.context,
            source: communicator.rank(),
            tag: self.to.tag as u32,
            sender: communicator.process.world_rank,
            signature: 0,
            kind: PacketType::MESSAGE,
            representation,
        };
        let member = communicator.peers.start + self.to.rank as u32;
        (communicator.world_rank(member), envelope)
    }
}

impl Rank {
    /// `point-to-point.send`
    #[inline]
    pub fn send(
        &mut self,
        data: Region,
        to: Peer,
        communicator: u32,
        completion: Completion,
        mode: Mode,
    ) -> Result<Step> {
        if mode == Mode::Nonblocking {
            self.requests.reserve()?;
        }
        let send = self.check_send(data, to, self.communicator(communicator)?, completion)?;
        let is_over = mode != Mode::Persistent && !self.is_observed() && self.send_at_once(&send);
        if is_over && mode == Mode::Blocking {
            return Ok(Step::Return(self.done(Status::EMPTY)));
        }
        let operation = if completion == Completion::Synchronous {
            Operation::SynchronousSend
        } else {
            Operation::Send
        };
        let request = self.add_request(to.purpose(operation, mode, send.communicator.clone()))?;
        if mode == Mode::Persistent {
            self.request(request).template = Some(Box::new(Template::Send(send)));
        } else if !is_over {
            self.post_general_send(&send.clone(), request)
                .inspect_err(|_| self.requests.discard(request))?;
        }
        Ok(self.started(request, mode))
    }

    #[inline(always)]
    pub(super) fn check_send(
        &self,
        data: Region,
        to: Peer,
        communicator: &Rc<Communicator>,
        completion: Completion,
    ) -> Result<Send> {
        Ok(Send {
            to: to.check(communicator, false)?,
            data: self.buffer_for(data, to)?,
            context: communicator.context,
            communicator: communicator.clone(),
            completion,
            replaced: false,
        })
    }

    /// A buffer for `MPI_PROC_NULL` is never touched, so stencil codes pass any address.
    #[inline(always)]
    pub(super) fn buffer_for(&self, region: Region, peer: Peer) -> Result<Buffer> {
        self.buffer(if peer.rank == PROC_NULL {
            Region {
                count: region.count.min(0),
                ..region
            }
        } else {
            region
        })
    }

    /// Sends as part of `request`.
    #[inline(always)]
    pub(crate) fn post_send(&mut self, send: &Send, request: u32) -> Result<()> {
        if !self.is_observed() && self.send_at_once(send) {
            return Ok(());
        }
        self.post_general_send(&send.clone(), request)
    }

    /// Whether the message, being short and needing no conversion, has been sent.
    #[inline(always)]
    fn send_at_once(&self, send: &Send) -> bool {
        let codec = send.communicator.codec;
        send.to.rank == PROC_NULL
            || !codec.is_heterogeneous() && self.try_send(send, &send.data, codec.memory())
    }

    #[inline(always)]
    fn try_send(&self, send: &Send, data: &Buffer, representation: Representation) -> bool {
        let (destination, envelope) = send.address(representation);
        send.completion != Completion::Synchronous
            && (self.process).try_send_copy(destination, envelope, data.source())
    }

    /// Callers pass a clone, so that their own `Send` can stay in registers.
    #[inline(never)]
    fn post_general_send(&mut self, send: &Send, request: u32) -> Result<()> {
        if self.is_observed() {
            self.post_observed_send(send, request)
        } else {
            self.transmit(send, request)
        }
    }

    /// Converts a message to a real rank, and sends it eagerly or by rendezvous.
    pub(super) fn transmit(&mut self, send: &Send, handle: u32) -> Result<()> {
        let (data, representation) = send.communicator.outgoing(send.data.clone())?;
        if self.try_send(send, &data, representation) {
            return Ok(());
        }
        let (destination, envelope) = send.address(representation);
        let (process, codec) = (&self.process, send.communicator.codec);
        let lease = || Lease::new(process.endpoint, handle);
        let payload = match send.completion {
            Completion::Buffered => self.buffer_message(data, &send.communicator)?,
            Completion::Synchronous => {
                let (data, charge) = process.stabilize(data, send.replaced, codec)?;
                Payload::wrap(data, Some(lease()), charge)
            }
            _ => process.rendezvous(data, send.replaced, codec, lease)?,
        };
        let request = self.request(handle);
        request.parts += u32::from(send.completion != Completion::Buffered);
        if request.purpose.mode != Mode::Blocking {
            request.payload = Arc::downgrade(&payload);
        }
        self.process.send_rendezvous(destination, envelope, payload);
        Ok(())
    }

    /// Takes back a rendezvous message that no receive has matched.
    pub(crate) fn cancel_send(&mut self, handle: u32) -> bool {
        let Some(attachment) = self.request(handle).payload.upgrade() else {
            return false;
        };
        let payload = attachment.payload().expect("a send has a payload");
        let Some(lease) = (payload.lease.as_ref()).filter(|lease| lease.begin_cancelling()) else {
            return false;
        };
        self.withdraw(handle, &attachment);
        payload.claim() && lease.void()
    }
}
