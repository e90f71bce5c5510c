//! Looking at a message before receiving it.

use std::rc::Rc;

use wasmpi_marshal::Representation;

use super::Peer;
use super::queue::Pattern;
use crate::abi::{MESSAGE_NO_PROC, PROC_NULL};
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::{Class, Result, require};
use crate::handles::Kind;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Goal, Purpose, Status, Step};
use crate::transport::Arrival;

pub(crate) static MESSAGES: Kind = Kind {
    code: 6,
    noun: "message",
    class: Class::REQUEST,
    null: (0x128, "MPI_MESSAGE_NULL"),
    weight: 0,
};

/// A message that a matched probe took out of the queue.
pub(crate) struct TakenMessage {
    message: Arrival,
    communicator: Rc<Communicator>,
}

#[derive(Clone, Copy)]
pub(crate) struct Probe {
    pattern: Pattern,
    communicator: u32,
    pub(crate) wait: bool,
    take: bool,
}

impl Rank {
    /// `point-to-point.probe`
    pub fn probe(&mut self, from: Peer, communicator: u32, wait: bool, take: bool) -> Result<Step> {
        let mut pattern = from.pattern(self.communicator(communicator)?)?;
        if from.rank == PROC_NULL {
            let value = if take { MESSAGE_NO_PROC } else { 0 };
            return Ok(Step::Return(self.done(Status {
                value,
                ..Status::NO_PROCESS
            })));
        }
        if take {
            self.messages.reserve()?;
        }
        if self.is_observed() {
            pattern = self.tell_probing(pattern, communicator)?;
        }
        self.goal = Goal::Probe(Probe {
            pattern,
            communicator,
            wait,
            take,
        });
        Ok(Step::Resume)
    }

    pub(crate) fn reach_probe(
        &mut self,
        Probe {
            pattern,
            communicator,
            take,
            ..
        }: Probe,
    ) -> Option<Status> {
        let communicator = self.communicator(communicator).ok()?.clone();
        if take {
            let message = self.take_unexpected(pattern)?;
            let status = describe(&message, &communicator);
            return Some(Status {
                value: self
                    .messages
                    .insert(TakenMessage {
                        message,
                        communicator,
                    })
                    .ok()?,
                ..status
            });
        }
        loop {
            let place = self.unexpected.find_message(pattern)?;
            let message = self.unexpected.get(place);
            if !message.contents.is_cancelled() {
                return Some(describe(message, &communicator));
            }
            self.unexpected.remove(place);
        }
    }

    pub(crate) fn probe_purpose(
        &self,
        Probe {
            pattern,
            communicator,
            ..
        }: &Probe,
    ) -> Purpose {
        let communicator = self.communicator(*communicator).ok().cloned();
        Purpose {
            peer: pattern.source,
            tag: pattern.tag,
            ..Purpose::new(Operation::Probe, Mode::Blocking, communicator)
        }
    }

    /// `point-to-point.receive-taken`
    pub fn receive_taken(&mut self, data: Region, message: u32, mode: Mode) -> Result<Step> {
        require!(
            mode != Mode::Persistent,
            ARG,
            "a matched receive cannot be persistent"
        );
        let data = self.buffer(data)?;
        if message == MESSAGE_NO_PROC {
            let request = self.add_request(Purpose::new(Operation::Receive, mode, None))?;
            self.request(request).status = Status::NO_PROCESS;
            return Ok(self.started(request, mode));
        }
        let taken = self.messages.get(message)?;
        let Status {
            source: rank, tag, ..
        } = describe(&taken.message, &taken.communicator);
        let request = self.add_request(Peer { rank, tag }.purpose(
            Operation::Receive,
            mode,
            taken.communicator.clone(),
        ))?;
        let taken = self.messages.remove(message)?;
        self.expect_data(request, data);
        self.deliver_arrival(request, &taken.message);
        Ok(self.started(request, mode))
    }
}

fn describe(
    Arrival {
        envelope, contents, ..
    }: &Arrival,
    communicator: &Communicator,
) -> Status {
    let sent_as = communicator
        .codec
        .is_heterogeneous()
        .then_some(envelope.representation);
    Status {
        bytes: contents.len() as u64,
        source: envelope.source as i32,
        tag: envelope.tag as i32,
        encoding: sent_as.map_or(0, Representation::to_byte),
        ..Status::EMPTY
    }
}
