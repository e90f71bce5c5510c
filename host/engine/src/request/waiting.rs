//! Says what a parked rank waits for, in the user's terms.

use super::{Goal, Purpose};
use crate::abi::{ANY_SOURCE, ANY_TAG};
use crate::operation::{Mode, Operation};
use crate::rank::Rank;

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
    /// The unfinished operations of the call that the rank is in.
    pub fn waiting_for(&self) -> Vec<Waiting> {
        let unfinished = |handle: &u32| {
            self.requests
                .find(*handle)
                .filter(|request| !request.is_done())
                .map(|request| request.purpose.describe())
        };
        match &self.goal {
            Goal::None => Vec::new(),
            Goal::One { request, .. } => unfinished(request).into_iter().collect(),
            Goal::Many(_) => self.awaited.iter().filter_map(unfinished).collect(),
            Goal::Probe(probe) => vec![self.probe_purpose(probe).describe()],
            Goal::Close { .. } => self
                .requests
                .iter()
                .filter(|(_, request)| request.abandoned)
                .map(|(_, request)| request.purpose.describe())
                .collect(),
        }
    }
}
