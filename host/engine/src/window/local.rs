//! Accesses within a node: done by the origin where the target's door allows, and otherwise queued.

use wasmpi_marshal::{Buffer, Representation};

use super::Window;
use super::access::Access;
use super::action::{Action, Operand};
use super::site::{Reach, Segment};
use crate::error::Result;
use crate::node::Endpoint;
use crate::transport::{EAGER_BYTES, Transfer};

/// From here up, a rank that reads another's memory is faster with that rank's help.
const SHARED_BYTES: usize = 32 << 10;
/// A long put waits for its target's gate for one spin to so many bytes, which is about what it
/// would lose by being queued.
const BYTES_PER_SPIN: usize = 256;
const MOST_SPINS: usize = 4096;

impl Segment {
    #[inline]
    fn claim<R>(&self, write: impl FnOnce() -> R) -> Option<R> {
        self.endpoint.door.claim(&self.endpoint.gate, write)
    }
}

impl Window {
    /// Starts an access to a target on this node, and says whether that has yet to answer it.
    #[inline]
    pub(super) fn issue_locally(&self, access: &Access, target: &Segment) -> Result<bool> {
        let (action, apply) = (access.action, || self.apply(access, target));
        let applied = if target.member == self.communicator.me {
            Some(apply())
        } else if !action.stores() {
            target.endpoint.door.is_settled().then(apply)
        } else if action.fetches() || !self.communicator.process.node.has_core_per_rank() {
            target.claim(apply)
        } else if action == Action::Put && access.data.len() > EAGER_BYTES {
            self.meet(target, access.data.len(), apply)
        } else if self.epochs.borrow().is_passive() {
            target.claim(apply)
        } else {
            // The target is about to serve its mailbox, on a core of its own. A short put gets there
            // sooner than the state of its gate gets here, and it has what an accumulate reads.
            None
        };
        match applied {
            Some(outcome) => outcome.map(|()| false),
            None => self.queue(access, target),
        }
    }

    /// Claims a target for a put of `bytes`, which is faster than if the target read them. Ranks
    /// often put to each other at once, so the caller opens its own gate, and waits a little.
    #[inline(never)]
    fn meet<R>(&self, target: &Segment, bytes: usize, write: impl FnOnce() -> R) -> Option<R> {
        let (own, Endpoint { gate, door, .. }) =
            (self.communicator.process.endpoint, target.endpoint);
        own.gate.open();
        (0..MOST_SPINS.min(bytes / BYTES_PER_SPIN))
            .take_while(|_| !gate.is_open() && door.is_settled())
            .for_each(|_| std::hint::spin_loop());
        let written = target.claim(write);
        own.gate.close();
        written
    }

    /// The rank of `segment`, if it is worth inviting to share a copy of so many bytes.
    #[inline]
    pub(super) fn helper<'a>(&self, segment: &'a Segment, bytes: usize) -> Option<&'a Endpoint> {
        let is_worth_it = bytes >= SHARED_BYTES
            && self.communicator.process.node.has_core_per_rank()
            && segment.member != self.communicator.me
            && segment.endpoint.gate.is_open();
        is_worth_it.then_some(segment.endpoint)
    }

    #[inline]
    fn apply(&self, access: &Access, target: &Segment) -> Result<()> {
        let (action, place) = (access.action, target.locate(&access.reach)?);
        let fetch = |previous: Buffer, representation| {
            let helper = self.helper(target, previous.len());
            let helper = helper.filter(|_| action == Action::Get);
            self.copy(&previous, representation, &access.result, helper)
        };
        self.perform(action, access.operand(), target, &place, fetch)
    }

    /// Delivers into the caller's own memory.
    #[inline]
    pub(super) fn copy(
        &self,
        from: &Buffer,
        representation: Representation,
        to: &Buffer,
        helper: Option<&Endpoint>,
    ) -> Result<()> {
        let codec = self.communicator.codec;
        let delivery = match helper {
            Some(_) => {
                let transfer = Transfer::whole(from, representation, codec, to);
                (self.communicator.process.begin_copy(transfer, helper)).finish()
            }
            None => codec.deliver(from.source(), representation, to),
        };
        self.account_for(from.len(), delivery)
    }

    /// Passes on a put whose data has come to this node for several targets.
    pub(super) fn relay(
        &self,
        data: &Buffer,
        representation: Representation,
        target: &Segment,
        reach: &Reach,
        targets: usize,
    ) -> Result<()> {
        let operand = Operand {
            bytes: data.source(),
            representation,
        };
        let put = || self.store(Action::Put, operand, target, &target.locate(reach)?);
        // Targets that copy for themselves do so side by side.
        let is_left = self.helper(target, data.len());
        let applied = is_left.is_none().then(|| target.claim(put)).flatten();
        applied.unwrap_or_else(|| self.queue_relayed(data, representation, target, reach, targets))
    }
}
