//! What a request is for, in the user's terms.

use std::rc::Rc;

use crate::abi::{ANY_SOURCE, ANY_TAG, PROC_NULL};
use crate::communicator::Communicator;
use crate::operation::{Mode, Operation};

#[derive(Clone)]
pub(crate) struct Purpose {
    pub(crate) operation: Operation,
    pub(crate) mode: Mode,
    pub(crate) communicator: Option<Rc<Communicator>>,
    /// The source, destination or root, or `PROC_NULL`.
    pub(crate) peer: i32,
    pub(crate) tag: i32,
}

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
    #[inline]
    pub(crate) fn new(operation: Operation, mode: Mode, on: Option<Rc<Communicator>>) -> Self {
        Self {
            operation,
            mode,
            communicator: on,
            peer: PROC_NULL,
            tag: ANY_TAG,
        }
    }

    pub(crate) fn describe(&self) -> Waiting {
        use Operation as Is;
        let (peer, mut parts) = (self.peer, Vec::new());
        let direction = match self.operation {
            Is::Send | Is::SynchronousSend | Is::PartitionedSend => Some("to"),
            Is::Receive | Is::SendReceive | Is::PartitionedReceive | Is::Probe => Some("from"),
            _ => None,
        };
        let role = self.operation.role_of_peer();
        if let Some(direction) = direction {
            parts.push(match peer {
                ANY_SOURCE => "from any rank".to_owned(),
                _ => format!("{direction} {peer}"),
            });
            parts.push(match self.tag {
                ANY_TAG => "any tag".to_owned(),
                tag => format!("tag {tag}"),
            });
        } else if peer >= 0 {
            parts.push(format!("{} {peer}", role.unwrap_or("root")));
        }
        let communicator = self.communicator.as_ref();
        parts.extend(communicator.map(|communicator| communicator.name()));
        // A lock is held by some third rank.
        let depends_on_peer = direction.or(role).is_some() && self.operation != Is::Lock;
        let communicator = communicator.filter(|_| depends_on_peer);
        Waiting {
            operation: self.operation,
            mode: self.mode,
            detail: parts.join(", "),
            peer: communicator.and_then(|communicator| communicator.world_rank_of_peer(peer)),
        }
    }
}
