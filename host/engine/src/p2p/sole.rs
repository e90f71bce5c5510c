//! A blocking receive that is its rank's only one. It needs no request and no place in a queue,
//! unless its message turns out not to be in the mailbox itself.

use std::rc::Rc;

use super::queue::Pattern;
use super::{Peer, Receive};
use crate::communicator::Communicator;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Goal, Purpose, Status};
use crate::transport::Packet;

pub(crate) struct SoleReceive {
    pub(super) receive: Receive,
    pub(super) communicator: Rc<Communicator>,
}

impl SoleReceive {
    pub(crate) fn purpose(&self) -> Purpose {
        let Pattern {
            source: rank, tag, ..
        } = self.receive.pattern;
        Peer { rank, tag }.purpose(
            Operation::Receive,
            Mode::Blocking,
            self.communicator.clone(),
        )
    }
}

impl Rank {
    /// Whether the message has been delivered to the sole receive.
    #[inline]
    pub(super) fn deliver_to_sole(
        &mut self,
        message: Pattern,
        packet: &Packet,
        immediate: &[u8],
    ) -> bool {
        let Some(SoleReceive {
            receive,
            communicator,
        }) = &self.sole_receive
        else {
            return false;
        };
        if !receive.pattern.accepts(message) {
            return false;
        } else if packet.attachment.is_some() {
            self.post_sole_receive();
            return false;
        }
        let representation = packet.envelope.representation;
        let delivery = communicator.deliver(immediate.into(), representation, &receive.data);
        self.sole_receive = None;
        self.goal = Goal::Reached(Status {
            bytes: delivery.bytes as u64,
            source: message.source,
            tag: message.tag,
            error: delivery
                .error
                .map_or(0, |error| self.remember(error.into())),
            ..Status::EMPTY
        });
        true
    }

    /// Makes it an ordinary receive.
    #[inline(never)]
    pub(crate) fn post_sole_receive(&mut self) {
        if let Some(sole) = self.sole_receive.take() {
            let request = self.add_request(sole.purpose()).expect("one was reserved");
            self.post_receive(sole.receive, request);
            let _ = self.started(request, Mode::Blocking);
        }
    }
}
