//! The calls that look at a message before it is received.

use std::rc::Rc;

use super::Rank;
use super::wait::Goal;
use crate::abi::{MESSAGE_NO_PROC, PROC_NULL};
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::{Class, Result};
use crate::handles::Kind;
use crate::operation::{Mode, Operation};
use crate::p2p::{Incoming, Pattern, Peer};
use crate::request::{Manner, Purpose, Status, Step};
use crate::transport::Arrival;

pub(super) static MESSAGES: Kind = Kind {
    code: 6,
    noun: "message",
    class: Class::REQUEST,
    null: (0x128, "MPI_MESSAGE_NULL"),
    weight: 0,
};

/// A message that a matched probe took out of the queue.
pub(super) struct TakenMessage {
    message: Arrival,
    communicator: Rc<Communicator>,
}

#[derive(Clone, Copy)]
pub(super) struct Probe {
    pattern: Pattern,
    communicator: u32,
    take: bool,
}

impl Rank {
    /// `point-to-point.probe`
    pub fn probe(&mut self, from: Peer, communicator: u32, wait: bool, take: bool) -> Result<Step> {
        let mut pattern = from.pattern(self.communicators.get(communicator)?)?;
        if from.rank == PROC_NULL {
            let mut status = Status::NO_PROCESS;
            status.value = if take { MESSAGE_NO_PROC } else { 0 };
            return Ok(self.finished(status));
        }
        if take {
            self.messages.reserve()?;
        }
        if self.is_observed() {
            let communicator = self.communicators.get(communicator)?.clone();
            pattern.source = self.tell_probing(pattern, &communicator);
        }
        let goal = Goal::Probe(Probe {
            pattern,
            communicator,
            take,
        });
        Ok(self.look_at(goal, if wait { Manner::Wait } else { Manner::Test }))
    }

    pub(super) fn try_probe(&mut self, probe: Probe) -> Option<Status> {
        let communicator = self.communicators.get(probe.communicator).ok()?;
        if !probe.take {
            return Some(describe(self.matcher.peek(probe.pattern)?, communicator));
        }
        let (message, communicator) = (self.matcher.take(probe.pattern)?, communicator.clone());
        let status = describe(&message, &communicator);
        let taken = TakenMessage {
            message,
            communicator,
        };
        let value = self.messages.insert(taken).ok()?;
        Some(Status { value, ..status })
    }

    pub(super) fn probe_purpose(&self, probe: Probe) -> Option<Purpose> {
        let communicator = self.communicators.get(probe.communicator).ok()?.clone();
        Some((probe.pattern.peer()).purpose(Operation::Probe, Mode::Blocking, communicator))
    }

    /// `point-to-point.receive-taken`
    pub fn receive_taken(&mut self, data: Region, message: u32, mode: Mode) -> Result<Step> {
        mode.require_once("a matched receive cannot be persistent")?;
        let data = self.buffer(data)?;
        if message == MESSAGE_NO_PROC {
            let request = (self.requests).add(Purpose::new(Operation::Receive, mode, None))?;
            self.requests.at(request).status = Status::NO_PROCESS;
            return Ok(self.started(request, mode));
        }
        self.requests.handles.reserve()?;
        let taken = self.messages.remove(message)?;
        let from = Pattern::of(&taken.message.envelope).peer();
        let purpose = from.purpose(Operation::Receive, mode, taken.communicator);
        let request = self.requests.add(purpose)?;
        self.requests.at(request).expect_message(data);
        self.deliver(request, Incoming::kept(&taken.message));
        Ok(self.started(request, mode))
    }
}

fn describe(message: &Arrival, communicator: &Communicator) -> Status {
    let mut status = Incoming::kept(message).status(message.contents.len());
    if communicator.codec.is_heterogeneous() {
        status.encoding = message.envelope.representation.to_byte();
    }
    status
}
