//! Receiving a message.

use std::rc::Rc;

use wasmpi_marshal::Buffer;

use super::queue::Pattern;
use super::{Peer, SoleReceive};
use crate::abi::PROC_NULL;
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::Result;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Goal, Status, Step, Template};
use crate::transport::{Arrival, Attachment, Envelope, Packet};

/// A receive whose arguments have been checked.
#[derive(Clone)]
pub(crate) struct Receive {
    pub(super) pattern: Pattern,
    pub(super) data: Buffer,
}

impl Peer {
    #[inline]
    pub(super) fn pattern(self, communicator: &Communicator) -> Result<Pattern> {
        self.check(communicator, true)?;
        Ok(Pattern {
            context: communicator.context,
            source: self.rank,
            tag: self.tag,
        })
    }
}

/// Makes a message the caller's; false if its sender has cancelled it.
#[inline]
pub(super) fn claim(attachment: Option<&Attachment>) -> bool {
    match attachment {
        Some(Attachment::Payload(payload)) => payload.claim(),
        Some(Attachment::RequestToSend(rts)) => rts.claim(),
        _ => true,
    }
}

impl Rank {
    /// `point-to-point.receive`
    #[inline]
    pub fn receive(
        &mut self,
        data: Region,
        from: Peer,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicator(communicator)?;
        let receive = self.check_receive(data, from, communicator)?;
        let communicator = communicator.clone();
        if mode == Mode::Blocking && from.rank != PROC_NULL && self.may_receive_alone() {
            self.requests.reserve()?;
            self.sole_receive = Some(SoleReceive {
                receive,
                communicator,
            });
            self.goal = Goal::SoleReceive;
            return Ok(Step::Resume);
        }
        let request = self.add_request(from.purpose(Operation::Receive, mode, communicator))?;
        if mode == Mode::Persistent {
            self.request(request).template = Some(Box::new(Template::Receive(receive)));
        } else {
            self.post_receive(receive, request);
        }
        Ok(self.started(request, mode))
    }

    /// Observers know a receive by its request.
    #[inline]
    fn may_receive_alone(&self) -> bool {
        self.posted.is_empty() && self.unexpected.is_empty() && !self.is_observed()
    }

    #[inline(always)]
    pub(super) fn check_receive(
        &self,
        data: Region,
        from: Peer,
        communicator: &Rc<Communicator>,
    ) -> Result<Receive> {
        Ok(Receive {
            pattern: from.pattern(communicator)?,
            data: self.buffer_for(data, from)?,
        })
    }

    /// Receives as part of `handle`.
    #[inline(always)]
    pub(crate) fn post_receive(&mut self, Receive { mut pattern, data }: Receive, handle: u32) {
        if pattern.source == PROC_NULL {
            self.request(handle).status = Status::NO_PROCESS;
            return;
        }
        if self.is_observed() {
            pattern = self.tell_posted(pattern, &data.clone(), handle);
        }
        self.expect_data(handle, data);
        if self.unexpected.is_empty() || !self.receive_unexpected(pattern, handle) {
            self.request(handle).ticket = self.posted.push(pattern, handle);
        }
    }

    #[inline(never)]
    fn receive_unexpected(&mut self, pattern: Pattern, handle: u32) -> bool {
        let message = self.take_unexpected(pattern);
        message.is_some_and(|message| {
            self.deliver_arrival(handle, &message);
            true
        })
    }

    #[inline]
    pub(super) fn expect_data(&mut self, handle: u32, target: Buffer) {
        let request = self.request(handle);
        request.parts += 1;
        request.target = Some(target);
    }

    #[inline]
    pub(super) fn take_unexpected(&mut self, pattern: Pattern) -> Option<Arrival> {
        loop {
            let place = self.unexpected.find_message(pattern)?;
            let message = self.unexpected.remove(place);
            if claim(message.contents.attachment()) {
                return Some(message);
            }
        }
    }

    #[inline]
    pub(crate) fn accept_message(&mut self, packet: Packet, immediate: &[u8]) {
        let Envelope {
            context,
            source,
            tag,
            ..
        } = packet.envelope;
        let pattern = Pattern {
            context,
            source: source as i32,
            tag: tag as i32,
        };
        if self.deliver_to_sole(pattern, &packet, immediate) {
            return;
        }
        match self.posted.find_receive(pattern) {
            Some(place) if claim(packet.attachment.as_deref()) => {
                let handle = self.posted.remove(place);
                self.deliver_message(
                    handle,
                    &packet.envelope,
                    packet.attachment.as_deref(),
                    immediate,
                );
            }
            Some(_) => {}
            None => {
                (self.unexpected).push(pattern, self.process.keep(packet, immediate));
            }
        }
    }

    pub(super) fn deliver_arrival(
        &mut self,
        handle: u32,
        Arrival {
            envelope, contents, ..
        }: &Arrival,
    ) {
        self.deliver_message(
            handle,
            envelope,
            contents.attachment(),
            contents.immediate(),
        );
    }

    #[inline]
    fn deliver_message(
        &mut self,
        handle: u32,
        envelope: &Envelope,
        attachment: Option<&Attachment>,
        immediate: &[u8],
    ) {
        if self.is_observed() {
            self.tell_matched(handle, envelope, attachment, immediate);
        }
        let status = &mut self.request(handle).status;
        (status.source, status.tag) = (envelope.source as i32, envelope.tag as i32);
        if let Some(Attachment::RequestToSend(rts)) = attachment {
            self.fetch_message(handle, envelope, rts);
        } else {
            self.fill_target(handle, envelope, attachment, immediate);
        }
    }

    #[inline]
    pub(super) fn fill_target(
        &mut self,
        handle: u32,
        envelope: &Envelope,
        attachment: Option<&Attachment>,
        immediate: &[u8],
    ) {
        let Some(request) = self.requests.find_mut(handle) else {
            return;
        };
        let (Some(target), Some(communicator)) = (&request.target, &request.purpose.communicator)
        else {
            return;
        };
        let delivery = match attachment {
            Some(Attachment::Payload(payload)) if immediate.is_empty() => communicator.unload(
                payload.data(),
                payload.sender(),
                envelope.representation,
                target,
            ),
            _ => communicator.deliver(immediate.into(), envelope.representation, target),
        };
        request.target = None;
        request.status.bytes = delivery.bytes as u64;
        if let Some(error) = delivery.error {
            request.error = Some(error.into());
        }
        self.finish_part(handle);
    }

    pub(crate) fn cancel_receive(&mut self, handle: u32) -> bool {
        let is_posted = self.unpost(handle);
        if is_posted {
            self.request(handle).target = None;
        }
        is_posted
    }

    /// Takes a receive out of matching; false if it is not waiting for a message.
    pub(super) fn unpost(&mut self, handle: u32) -> bool {
        let ticket = self.request(handle).ticket;
        let place = self.posted.find_ticket(ticket);
        place.map(|place| self.posted.remove(place)).is_some()
    }
}
