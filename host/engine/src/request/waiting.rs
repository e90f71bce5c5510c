//! Says what a parked rank waits for, in the user's terms.

use super::{Goal, Purpose};
use crate::abi::{ANY_SOURCE, ANY_TAG};
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::transport::Envelope;

/// Each is compared with every unreceived message.
const EXPLAINED_OPERATIONS: usize = 16;

/// One operation that keeps a rank waiting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiting {
    /// What it does.
    pub operation: Operation,
    /// Unless this is blocking, the rank is in a later call that waits for the operation.
    pub mode: Mode,
    /// Its arguments, such as `from 1, tag 7, MPI_COMM_WORLD`. A guest may have chosen the name.
    pub detail: String,
    /// The one world rank that could end the wait, if there is just one.
    pub peer: Option<u32>,
}

impl Purpose {
    pub(crate) fn describe(&self) -> Waiting {
        use Operation::{
            PartitionedReceive, PartitionedSend, Probe, Receive, Send, SendReceive, SynchronousSend,
        };
        let direction = match self.operation {
            Send | SynchronousSend | PartitionedSend => Some("to"),
            Receive | SendReceive | PartitionedReceive | Probe => Some("from"),
            _ => None,
        };
        let mut parts = Vec::new();
        if let Some(direction) = direction {
            parts.push(if self.peer == ANY_SOURCE {
                "from any rank".to_owned()
            } else {
                format!("{direction} {}", self.peer)
            });
            parts.push(if self.tag == ANY_TAG {
                "any tag".to_owned()
            } else {
                format!("tag {}", self.tag)
            });
        } else if let Some(role) = self.operation.role_of_peer().filter(|_| self.peer >= 0) {
            parts.push(format!("{role} {}", self.peer));
        } else if self.peer >= 0 {
            parts.push(format!("root {}", self.peer));
        }
        parts.extend(
            self.communicator
                .as_ref()
                .map(|communicator| communicator.name()),
        );
        // A lock is held by some third rank.
        let role = self.operation.role_of_peer();
        let peer = direction
            .or(role.filter(|_| self.operation != Operation::Lock))
            .and(self.communicator.as_ref())
            .zip(u32::try_from(self.peer).ok());
        Waiting {
            operation: self.operation,
            mode: self.mode,
            detail: parts.join(", "),
            peer: peer.map(|(communicator, peer)| {
                communicator.world_rank(communicator.peers.start + peer)
            }),
        }
    }
}

impl Rank {
    /// Why a message that the rank waits for has not moved, if the rank can tell by itself.
    pub fn cause_of_wait(&self) -> Option<String> {
        let purposes = self.awaited_purposes();
        let mut purposes = purposes.iter().take(EXPLAINED_OPERATIONS);
        purposes.find_map(|purpose| match purpose.operation {
            Operation::Receive | Operation::SendReceive | Operation::Probe => {
                self.closest_message(purpose)
            }
            Operation::Send => self.exhausted_buffering(),
            _ => None,
        })
    }

    /// Says what differs in the unreceived message that comes closest to matching a receive.
    fn closest_message(&self, receive: &Purpose) -> Option<String> {
        let (communicator, me) = (receive.communicator.as_ref()?, self.process.world_rank);
        let source = receive.describe().peer;
        let differences = |message: &Envelope| {
            [
                message.context != communicator.context,
                source.is_some_and(|source| source != message.sender),
                receive.tag != ANY_TAG && receive.tag != message.tag as i32,
            ]
        };
        let count = |message: &Envelope| differences(message).into_iter().filter(|&it| it).count();
        let messages = self.unexpected.iter();
        let message = messages
            .filter(|message| !message.contents.is_cancelled())
            .map(|message| message.envelope)
            .filter(|message| count(message) == 1 || source == Some(message.sender))
            .min_by_key(|message| (count(message), differences(message)))?;
        let [other_communicator, other_source, other_tag] = differences(&message);
        let (mut wanted, mut sent) = (Vec::new(), Vec::new());
        if let Some(source) = source.filter(|_| other_source) {
            wanted.push(format!("from rank {source}"));
            sent.push(format!("from rank {}", message.sender));
        }
        if other_tag {
            wanted.push(format!("with tag {}", receive.tag));
            sent.push(format!("with tag {}", message.tag));
        }
        if other_communicator {
            let theirs = (self
                .every_communicator()
                .find(|it| it.context == message.context))
            .map(|theirs| theirs.name())
            .filter(|name| *name != communicator.name());
            wanted.push(format!("on {}", communicator.name()));
            sent.push(format!(
                "on {}",
                theirs.as_deref().unwrap_or("another communicator")
            ));
        }
        let sender = match other_source {
            true => "it was sent".to_owned(),
            false => format!("rank {} sent it", message.sender),
        };
        (!wanted.is_empty()).then(|| {
            format!(
                "rank {me} waits for a message {}, but {sender} one {}",
                wanted.join(" "),
                sent.join(" ")
            )
        })
    }

    fn exhausted_buffering(&self) -> Option<String> {
        let (account, me) = (&self.process.endpoint.account, self.process.world_rank);
        (!account.may_buffer() && account.unreceived() > 0).then(|| {
            format!(
                "rank {me} has {} MiB of unreceived messages, and no more are buffered; receive them sooner",
                account.unreceived().div_ceil(1 << 20)
            )
        })
    }

    /// The unfinished operations of the call that the rank is in.
    pub fn waiting_for(&self) -> Vec<Waiting> {
        self.awaited_purposes()
            .iter()
            .map(Purpose::describe)
            .collect()
    }

    fn awaited_purposes(&self) -> Vec<Purpose> {
        let unfinished = |handle: &u32| {
            self.requests
                .find(*handle)
                .filter(|request| !request.is_done())
                .map(|request| request.purpose.clone())
        };
        match &self.goal {
            Goal::None | Goal::Reached(_) => Vec::new(),
            Goal::SoleReceive => self
                .sole_receive
                .iter()
                .map(|sole| sole.purpose())
                .collect(),
            Goal::One { request, .. } => unfinished(request).into_iter().collect(),
            Goal::Many(_) => self.awaited.iter().filter_map(unfinished).collect(),
            Goal::Probe(probe) => vec![self.probe_purpose(probe)],
            Goal::Close { .. } => self
                .requests
                .iter()
                .filter(|(_, request)| request.abandoned)
                .map(|(_, request)| request.purpose.clone())
                .collect(),
        }
    }
}
