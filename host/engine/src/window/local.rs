//! Accesses within a node: done by the origin where the target's door allows, and otherwise queued.

use wasmpi_marshal::{Buffer, Codec, Representation};

use super::Window;
use super::access::Access;
use super::action::{Action, Operand};
use super::queued::COPIED_BYTES;
use super::site::{Reach, Segment};
use crate::error::Result;
use crate::node::Endpoint;

/// From here up, a rank that reads another's memory is faster with that rank's help.
pub(super) const SHARED_READ_BYTES: usize = 128 << 10;
/// The same for a rank that writes another's, and until then has the data in its own cache.
const SHARED_WRITE_BYTES: usize = 1 << 20;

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
        let may_apply = target.member == self.communicator.me
            || !access.action.stores() && target.endpoint.door.is_settled();
        let applied = if may_apply {
            Some(self.apply(access, target))
        } else if !access.action.stores() || self.is_better_queued(access) {
            None
        } else {
            target.claim(|| self.apply(access, target))
        };
        match applied {
            Some(outcome) => outcome.map(|()| false),
            None => self.queue(access, target),
        }
    }

    /// A target that takes part in the epoch is about to serve its mailbox on a core of its own.
    /// Short data gets there sooner than the door's state gets here. Long data is left to it when
    /// this rank has the same to do for others, so that they copy side by side.
    #[inline]
    fn is_better_queued(&self, access: &Access) -> bool {
        let process = &self.communicator.process;
        !self.epochs.borrow().is_passive()
            && !access.action.fetches()
            && process.node.has_core_per_rank()
            && (access.data.len() <= COPIED_BYTES || !process.endpoint.door.is_settled())
    }

    /// The rank of `segment`, if it is worth inviting to share a copy that `is_long`.
    #[inline]
    pub(super) fn helper<'a>(&self, segment: &'a Segment, is_long: bool) -> Option<&'a Endpoint> {
        let is_idle = is_long
            && self.communicator.process.node.has_core_per_rank()
            && segment.member != self.communicator.me
            && segment.endpoint.gate.is_open();
        is_idle.then_some(segment.endpoint)
    }

    #[inline]
    fn apply(&self, access: &Access, target: &Segment) -> Result<()> {
        let Access { action, data, .. } = access;
        let place = target.locate(&access.reach)?;
        if *action == Action::Put {
            let helper = self.helper(target, data.len() >= SHARED_WRITE_BYTES);
            return self.copy(data, access.representation, target.codec, &place, helper);
        }
        let is_long = *action == Action::Get && place.len() >= SHARED_READ_BYTES;
        let fetch = |previous, representation| {
            let (codec, helper) = (self.communicator.codec, self.helper(target, is_long));
            self.copy(&previous, representation, codec, &access.result, helper)
        };
        self.perform(*action, access.operand(), target, &place, fetch)
    }

    /// Delivers into memory that the caller may write, whose rank has `codec`.
    #[inline]
    pub(super) fn copy(
        &self,
        from: &Buffer,
        representation: Representation,
        codec: Codec,
        to: &Buffer,
        helper: Option<&Endpoint>,
    ) -> Result<()> {
        let delivery = match helper {
            Some(helper) => helper.share_copy(from, representation, codec, to),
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
        let is_left = self.helper(target, data.len() >= SHARED_READ_BYTES);
        let applied = is_left.is_none().then(|| target.claim(put)).flatten();
        applied.unwrap_or_else(|| self.queue_relayed(data, representation, target, reach, targets))
    }
}
