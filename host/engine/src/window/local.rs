//! Accesses within a node: done by the origin where the target's door allows, and otherwise queued.

use std::hint::spin_loop;
use std::ops::RangeInclusive;

use wasmpi_marshal::{Buffer, Representation};

use super::Window;
use super::access::Access;
use super::action::{Action, Operand};
use super::site::{Reach, Segment};
use crate::error::Result;
use crate::node::Endpoint;
use crate::transport::gate::Inside;
use crate::transport::{Copier, EAGER_BYTES, Transfer};

/// A put waits for its target for one spin to so many bytes, which is about what it would lose by
/// being queued.
const BYTES_PER_SPIN: usize = 256;
const SPINS: RangeInclusive<usize> = 64..=4096;

impl Segment {
    #[inline]
    fn claim(&self) -> Option<Inside<'static>> {
        self.endpoint.door.claim(&self.endpoint.gate)
    }

    /// Claims a target on another core, and waits a little if it is applying what is queued, or if
    /// it `is_expected` to open its gate. Otherwise one queued access would draw all the later ones
    /// after it.
    #[inline(never)]
    fn claim_soon(&self, bytes: usize, is_expected: bool) -> Option<Inside<'static>> {
        let Endpoint { gate, door, .. } = self.endpoint;
        for _ in 0..(bytes / BYTES_PER_SPIN).clamp(*SPINS.start(), *SPINS.end()) {
            match self.claim() {
                None if gate.is_open() || is_expected && door.is_settled() => spin_loop(),
                claimed => return claimed,
            }
        }
        None
    }
}

impl Window {
    /// Starts an access to a target on this node, and says whether that has yet to answer it.
    #[inline(always)]
    pub(super) fn issue_locally(&self, access: &Access, target: &Segment) -> Result<bool> {
        let (action, bytes) = (access.action, access.data.len());
        let mut inside = None;
        let may_apply = if target.member == self.communicator.me {
            true
        } else if !action.stores() {
            target.endpoint.door.is_settled()
        } else {
            inside = if !self.communicator.process.node.has_core_per_rank() {
                target.claim()
            } else if self.is_left_to_target(bytes) {
                None
            } else if action == Action::Put && bytes > EAGER_BYTES {
                return self.put_long(access, target);
            } else if action.fetches() || self.epochs.borrow().is_passive() {
                target.claim().or_else(|| target.claim_soon(0, false))
            } else {
                // The target is about to serve its mailbox. A short put gets there sooner than the
                // state of its gate gets here, and it has in its cache what an accumulate reads.
                None
            };
            inside.is_some()
        };
        if !may_apply {
            return self.queue(access, target);
        }
        let applied = self.apply(access, target);
        drop(inside);
        applied.map(|()| false)
    }

    /// Whether the data of a store is best lent to its target, which will soon end the epoch.
    #[inline]
    pub(super) fn is_left_to_target(&self, bytes: usize) -> bool {
        let node = self.communicator.process.node;
        bytes > EAGER_BYTES
            && node.config.copier == Copier::Receiver
            && node.has_core_per_rank()
            && !self.epochs.borrow().is_passive()
    }

    /// Writes the target's memory. Ranks often put to each other at once, so the caller opens its
    /// own gate meanwhile.
    #[inline(never)]
    fn put_long(&self, access: &Access, target: &Segment) -> Result<bool> {
        let own = &self.communicator.process.endpoint.gate;
        own.open();
        let inside = target.claim_soon(access.data.len(), true);
        let applied = inside.map(|_inside| self.apply(access, target));
        own.close();
        match applied {
            Some(outcome) => outcome.map(|()| false),
            None => self.queue(access, target),
        }
    }

    /// The rank of `segment`, if it is worth inviting to a copy of so many of its bytes: it is
    /// waiting, or takes part in the epoch and so will be soon.
    #[inline]
    pub(super) fn helper(&self, segment: &Segment, bytes: usize) -> Option<&'static Endpoint> {
        let is_worth_it = self.communicator.process.is_worth_sharing(bytes)
            && segment.member != self.communicator.me
            && (!self.epochs.borrow().is_passive() || segment.endpoint.gate.is_open());
        is_worth_it.then_some(segment.endpoint)
    }

    #[inline(always)]
    fn apply(&self, access: &Access, target: &Segment) -> Result<()> {
        let (action, place) = (access.action, target.locate(&access.reach)?);
        self.perform(
            action,
            access.operand(),
            target,
            &place,
            #[inline(always)]
            |previous, representation| {
                let helper = self.helper(target, previous.len());
                let helper = helper.filter(|_| action == Action::Get);
                self.copy(&previous, representation, &access.result, helper)
            },
        )
    }

    /// Delivers into the caller's own memory.
    #[inline(always)]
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
                self.communicator.process.copy_long(transfer, helper)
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
        // Targets that have a core each copy for themselves, side by side.
        if !self.communicator.process.is_worth_sharing(data.len())
            && let Some(_inside) = target.claim()
        {
            return self.store(Action::Put, operand, target, &target.locate(reach)?);
        }
        self.queue_relayed(data, representation, target, reach, targets)
    }
}
