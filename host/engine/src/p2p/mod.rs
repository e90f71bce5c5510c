//! Point-to-point messages. The receiver matches, on its own turn and without a lock.

mod buffered;
mod matcher;
mod partitioned;
mod queue;
mod receive;
mod send;

use std::rc::Rc;

pub(crate) use self::buffered::AttachedBuffers;
pub(crate) use self::matcher::{Matcher, Receiver};
pub(crate) use self::partitioned::{Pairings, PartitionedSend};
pub(crate) use self::queue::Pattern;
pub(crate) use self::receive::{BlockingReceive, Incoming, Receive, accept_fetched, deliver};
pub use self::send::Completion;
pub(crate) use self::send::{Send, cancel_send};
use crate::abi::{ANY_SOURCE, ANY_TAG, PROC_NULL};
use crate::communicator::Communicator;
use crate::error::{Class, Result, check_tag};
use crate::operation::{Mode, Operation};
use crate::request::Purpose;

/// The other end of a message.
#[derive(Clone, Copy, Debug)]
pub struct Peer {
    /// Its rank, or a sentinel.
    pub rank: i32,
    /// The message's tag, or the wildcard.
    pub tag: i32,
}

impl Peer {
    #[inline]
    pub(crate) fn check(self, communicator: &Communicator, wildcards: bool) -> Result<Self> {
        let Self { rank, tag } = self;
        let is_special = rank == PROC_NULL || wildcards && rank == ANY_SOURCE;
        if rank as u32 >= communicator.peers.len() as u32 && !is_special {
            return Err(communicator.no_such_peer(Class::RANK, "rank", rank));
        }
        if !(wildcards && tag == ANY_TAG) {
            check_tag(tag)?;
        }
        Ok(self)
    }

    /// What a receive from it accepts.
    #[inline]
    pub(crate) fn pattern(self, communicator: &Communicator) -> Result<Pattern> {
        let Self { rank: source, tag } = self.check(communicator, true)?;
        let context = communicator.context;
        Ok(Pattern {
            context,
            source,
            tag,
        })
    }

    #[inline]
    pub(crate) fn purpose(self, operation: Operation, mode: Mode, on: Rc<Communicator>) -> Purpose {
        let mut purpose = Purpose::new(operation, mode, Some(on));
        (purpose.peer, purpose.tag) = (self.rank, self.tag);
        purpose
    }
}
