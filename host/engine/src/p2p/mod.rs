//! Point-to-point messages. The receiver matches, on its own turn and without a lock.

mod buffered;
mod distant;
mod observed;
mod partitioned;
mod probe;
mod queue;
mod receive;
mod send;
mod sole;

use std::rc::Rc;

pub(crate) use buffered::AttachedBuffers;
pub(crate) use partitioned::{Pairings, PartitionedSend};
pub(crate) use probe::{MESSAGES, Probe, TakenMessage};
pub(crate) use queue::Queue;
pub(crate) use receive::Receive;
pub use send::Completion;
pub(crate) use send::Send;
pub(crate) use sole::SoleReceive;

use crate::abi::{ANY_SOURCE, ANY_TAG, PROC_NULL};
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::{Result, require};
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Purpose, Step};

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
    fn check(self, communicator: &Communicator, wildcards: bool) -> Result<Self> {
        let Self { rank, tag } = self;
        let size = communicator.peers.len() as u32;
        let valid = (rank as u32) < size || rank == PROC_NULL || wildcards && rank == ANY_SOURCE;
        require!(
            valid,
            RANK,
            "rank {rank} is not in {}, whose ranks are 0 to {}",
            communicator.name(),
            size - 1
        );
        require!(
            tag >= 0 || wildcards && tag == ANY_TAG,
            TAG,
            "tag {tag} is not between 0 and {}",
            i32::MAX
        );
        Ok(self)
    }

    #[inline]
    fn purpose(self, operation: Operation, mode: Mode, communicator: Rc<Communicator>) -> Purpose {
        Purpose {
            operation,
            mode,
            communicator: Some(communicator),
            peer: self.rank,
            tag: self.tag,
        }
    }
}

impl Rank {
    /// `point-to-point.exchange`
    pub fn exchange(
        &mut self,
        outgoing: Option<Region>,
        to: Peer,
        incoming: Region,
        from: Peer,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        require!(
            mode != Mode::Persistent,
            ARG,
            "a send-receive cannot be persistent"
        );
        let communicator = self.communicator(communicator)?;
        let receive = self.check_receive(incoming, from, communicator)?;
        let mut send = self.check_send(
            outgoing.unwrap_or(incoming),
            to,
            communicator,
            Completion::Standard,
        )?;
        // One buffer for both is a mistake, but it works for short messages in every MPI.
        send.replaced = outgoing.is_none_or(|outgoing| {
            (outgoing.address, outgoing.datatype) == (incoming.address, incoming.datatype)
        });
        let request =
            self.add_request(from.purpose(Operation::SendReceive, mode, communicator.clone()))?;
        self.post_send(&send, request)
            .inspect_err(|_| self.requests.discard(request))?;
        self.post_receive(receive, request);
        Ok(self.started(request, mode))
    }
}
