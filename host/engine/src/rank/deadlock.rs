//! Says what a parked rank waits for, in the user's terms.

use super::wait::Goal;
use crate::abi::ANY_TAG;
use crate::operation::Operation;
use crate::rank::Rank;
use crate::request::{Purpose, Waiting};
use crate::transport::Envelope;

/// Each is compared with every unreceived message.
const EXPLAINED_OPERATIONS: usize = 16;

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
        let message = (self.matcher.unreceived())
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
            let theirs = (self.every_communicator()).find(|it| it.context == message.context);
            let name = (theirs.map(|it| it.name())).filter(|name| *name != communicator.name());
            let name = name.as_deref().unwrap_or("another communicator");
            wanted.push(format!("on {}", communicator.name()));
            sent.push(format!("on {name}"));
        }
        let sender = match other_source {
            true => "it was sent".to_owned(),
            false => format!("rank {} sent it", message.sender),
        };
        let (wanted, sent) = (wanted.join(" "), sent.join(" "));
        (!wanted.is_empty())
            .then(|| format!("rank {me} waits for a message {wanted}, but {sender} one {sent}"))
    }

    fn exhausted_buffering(&self) -> Option<String> {
        let (account, me) = (self.process.account, self.process.world_rank);
        (!account.may_buffer() && account.unreceived() > 0).then(|| {
            format!(
                "rank {me} has {} MiB of unreceived messages, and no more are buffered; receive them sooner",
                account.unreceived().div_ceil(1 << 20)
            )
        })
    }

    /// The unfinished operations of the call that the rank is in.
    pub fn waiting_for(&self) -> Vec<Waiting> {
        let purposes = self.awaited_purposes();
        purposes.iter().map(Purpose::describe).collect()
    }

    pub(super) fn awaited_purposes(&self) -> Vec<Purpose> {
        let requests = &self.requests.handles;
        let unfinished = |&handle: &u32| {
            let request = requests.find(handle).filter(|request| !request.is_done())?;
            let mut purpose = request.purpose.clone();
            if purpose.operation.role_of_peer().is_some()
                && let Some(window) = &purpose.communicator
                && let Some(member) = self.windows.awaited_by(handle, window.context)
            {
                purpose.peer = member as i32;
            }
            Some(purpose)
        };
        match self.goal {
            None | Some(Goal::Reached(_)) => Vec::new(),
            Some(Goal::Request(request)) => Vec::from_iter(unfinished(&request)),
            Some(Goal::Many) => self.many.handles.iter().filter_map(unfinished).collect(),
            Some(Goal::Receive) => self
                .matcher
                .blocking
                .iter()
                .map(|it| it.purpose())
                .collect(),
            Some(Goal::Probe(probe)) => Vec::from_iter(self.probe_purpose(probe)),
            Some(Goal::Close(_)) => {
                let abandoned = requests.iter().filter(|(_, request)| request.abandoned);
                abandoned.map(|(_, it)| it.purpose.clone()).collect()
            }
        }
    }
}
