//! Sending a message.

use std::rc::Rc;
use std::sync::Arc;

use wasmpi_marshal::Buffer;

use super::Peer;
use crate::abi::PROC_NULL;
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::{Result, error};
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Status, Step, Template};
use crate::transport::{Attachment, Envelope, Lane, Lease, Parcel};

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

/// A message that could not be copied through the mailbox.
struct Unsent {
    destination: u32,
    envelope: Envelope,
    data: Buffer,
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
        let send = self.check_send(data, to, self.communicator(communicator)?, completion)?;
        let operation = if completion == Completion::Synchronous {
            Operation::SynchronousSend
        } else {
            Operation::Send
        };
        // A blocking send that is over at once needs no request.
        let is_direct = mode == Mode::Blocking && !self.is_observed();
        let unsent = if is_direct {
            self.try_send(&send)?
        } else {
            None
        };
        if is_direct && unsent.is_none() {
            return Ok(Step::Return(self.done(Status::EMPTY)));
        }
        let request = self.add_request(to.purpose(operation, mode, send.communicator.clone()))?;
        let posted = match unsent {
            Some(unsent) => self.lend(&send, unsent, request),
            None if mode != Mode::Persistent => self.post_send(&send, request),
            None => {
                self.request(request).template = Some(Box::new(Template::Send(send)));
                Ok(())
            }
        };
        posted.inspect_err(|_| self.requests.discard(request))?;
        Ok(self.started(request, mode))
    }

    #[inline]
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
    #[inline]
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
    #[inline]
    pub(crate) fn post_send(&mut self, send: &Send, request: u32) -> Result<()> {
        if self.is_observed() {
            return self.post_observed_send(send, request);
        }
        self.transmit(send, request)
    }

    #[inline]
    pub(super) fn transmit(&mut self, send: &Send, request: u32) -> Result<()> {
        self.try_send(send)?
            .map_or(Ok(()), |unsent| self.lend(send, unsent, request))
    }

    #[inline]
    fn try_send(&self, send: &Send) -> Result<Option<Unsent>> {
        let Send {
            communicator, to, ..
        } = send;
        if to.rank == PROC_NULL {
            return Ok(None);
        }
        let (data, representation) = communicator.outgoing(send.data.clone())?;
        let destination = communicator.world_rank(communicator.peers.start + to.rank as u32);
        let envelope = Envelope {
            context: send.context,
            source: communicator.rank(),
            tag: to.tag as u32,
            sender: self.process.world_rank,
            signature: 0,
            lane: Lane::MESSAGE,
            representation,
        };
        let sent = send.completion != Completion::Synchronous
            && self
                .process
                .try_send_copy(destination, envelope, data.source());
        Ok((!sent).then_some(Unsent {
            destination,
            envelope,
            data,
        }))
    }

    #[inline(never)]
    fn lend(
        &mut self,
        send: &Send,
        Unsent {
            destination,
            envelope,
            data,
        }: Unsent,
        handle: u32,
    ) -> Result<()> {
        let buffered = send.completion == Completion::Buffered;
        let (data, charge) = if buffered {
            let copy = self.process.snapshot(data);
            copy.map(|(data, charge)| (data, Some(charge)))
                .map_err(|cause| error!(BUFFER, "the message cannot be buffered: {cause}"))?
        } else {
            self.process
                .lendable(data, send.replaced, send.communicator.codec)?
        };
        let lease = (!buffered).then(|| Lease::new(self.process.endpoint, handle));
        let parcel = Parcel::wrap(data, lease, charge);
        let request = self.request(handle);
        request.parts += u32::from(!buffered);
        if request.purpose.mode != Mode::Blocking {
            request.lent = Arc::downgrade(&parcel);
        }
        self.process.send_attached(destination, envelope, parcel);
        Ok(())
    }

    /// Takes back a lent message that no receive has matched.
    pub(crate) fn cancel_send(&mut self, handle: u32) -> bool {
        let lent = self.request(handle).lent.upgrade();
        lent.iter().for_each(|lent| self.withdraw(handle, lent));
        let Some(Attachment::Parcel(parcel)) = lent.as_deref() else {
            return false;
        };
        parcel
            .lease
            .as_ref()
            .filter(|_| parcel.claim())
            .inspect(|lease| lease.void())
            .is_some()
    }
}
