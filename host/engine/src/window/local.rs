//! Accesses within a node: done by the origin where the target's door allows, and otherwise queued.

use std::sync::Arc;

use wasmpi_marshal::{Buffer, Representation};

use super::Window;
use super::access::Access;
use super::action::{Action, Operand};
use super::signals::Signal;
use super::site::{Reach, Segment};
use super::unfinished::{ACCESS_OVERHEAD, Stage};
use crate::account::Charge;
use crate::error::Result;
use crate::node::Endpoint;
use crate::transport::{Attachment, Contents, Packet};

/// The longest data that is queued as a copy, so that its origin need not wait for the target.
const COPIED_BYTES: usize = 2 << 10;
/// With more than this in a target's queue, its origins wait for it.
const COPIED_ACCESSES: u32 = 1024;
/// From here up, two cores copy faster than one that has the lines in its cache.
const SHARED_BYTES: usize = 128 << 10;

/// An access that waits in its target's mailbox.
pub(crate) struct Queued {
    action: Action,
    /// Located again when it is applied, since memory may be detached meanwhile.
    reach: Reach,
    data: Contents,
    /// The origin's name for it, if it waits for an answer.
    ticket: Option<u32>,
    _charge: Option<Charge>,
}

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
        let apply = || self.apply(access, target);
        let applied = match access.action {
            _ if target.member == self.communicator.me => Some(apply()),
            Action::Get => target.endpoint.door.is_settled().then(apply),
            Action::Put if self.is_worth_sharing(&access.data) => None,
            _ => target.claim(apply),
        };
        match applied {
            Some(outcome) => outcome.map(|()| false),
            None => self.queue(access, target),
        }
    }

    #[inline]
    fn is_worth_sharing(&self, data: &Buffer) -> bool {
        data.len() >= SHARED_BYTES && self.communicator.process.node.has_core_per_rank()
    }

    #[inline]
    fn apply(&self, access: &Access, target: &Segment) -> Result<()> {
        let place = target.locate(&access.reach)?;
        self.perform(
            access.action,
            access.operand(),
            target,
            &place,
            |previous, representation| {
                let is_idle = || access.action == Action::Get && target.endpoint.gate.is_open();
                let helper =
                    (self.is_worth_sharing(&place) && is_idle()).then_some(target.endpoint);
                self.copy(&previous, representation, &access.result, helper)
            },
        )
    }

    /// Delivers into the caller's own memory, with the help of a rank that may be waiting.
    #[inline]
    fn copy(
        &self,
        from: &Buffer,
        representation: Representation,
        to: &Buffer,
        helper: Option<&Endpoint>,
    ) -> Result<()> {
        let codec = self.communicator.codec;
        let delivery = match helper {
            Some(helper) => helper.share_copy(from, representation, codec, to),
            None => codec.deliver(from.source(), representation, to),
        };
        self.account_for(from.len(), delivery)
    }

    #[inline(never)]
    fn queue(&self, access: &Access, target: &Segment) -> Result<bool> {
        let Access {
            action,
            data,
            reach,
            ..
        } = access;
        target.locate(reach)?;
        let account = &self.communicator.process.endpoint.account;
        // Only a conversion can still fail, and the origin must hear of that.
        let is_copied = !action.fetches()
            && !target.codec.is_heterogeneous()
            && data.len() <= COPIED_BYTES
            && account.may_buffer()
            && !target.endpoint.door.is_behind_by(COPIED_ACCESSES);
        let (data, ticket, charge) = if is_copied {
            let mut copy = smallvec::smallvec![0; data.len()];
            data.source().read(&mut copy);
            let charge = account.record(ACCESS_OVERHEAD + data.len());
            (Contents::Bytes(copy), None, Some(charge))
        } else {
            let stage = if action.fetches() {
                Stage::Issued
            } else {
                Stage::Ordered
            };
            let ticket = self.expect_answer(access, target.member, stage, true, 0)?;
            (Contents::Own(data.clone()), Some(ticket), None)
        };
        let queued = Queued {
            action: *action,
            reach: reach.clone(),
            data,
            ticket,
            _charge: charge,
        };
        self.push(queued, access.representation, target);
        Ok(ticket.is_some())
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
        // Targets that wake and copy for themselves do so side by side.
        if !self.is_worth_sharing(data)
            && let Some(outcome) = target.claim(put)
        {
            return outcome;
        }
        let account = &self.communicator.process.endpoint.account;
        let queued = Queued {
            action: Action::Put,
            reach: reach.clone(),
            data: Contents::Own(data.clone()),
            ticket: None,
            _charge: Some(account.charge(ACCESS_OVERHEAD + data.len() / targets)?),
        };
        self.push(queued, representation, target);
        Ok(())
    }

    fn push(&self, queued: Queued, representation: Representation, target: &Segment) {
        let packet = Packet {
            envelope: self.envelope(Signal::Queued, 0, representation),
            attachment: Some(Arc::new(Attachment::Access(queued))),
        };
        target.endpoint.door.count_queued();
        target.endpoint.mailbox.push(packet);
    }

    /// As the target, applies an access from `origin` and answers it.
    pub(super) fn serve_queued(
        &self,
        queued: &Queued,
        origin: u32,
        representation: Representation,
    ) {
        let (
            Queued {
                action,
                reach,
                data,
                ticket,
                ..
            },
            own,
        ) = (queued, self.own_segment());
        let answer = own
            .locate(reach)
            .and_then(|place| match (action, data, ticket) {
                (Action::Put, Contents::Own(data), Some(_)) if self.is_worth_sharing(data) => {
                    let helper = self.segment(origin).map(|origin| origin.endpoint);
                    self.copy(data, representation, &place, helper)?;
                    Ok((Buffer::empty(), representation))
                }
                _ => self.serve(
                    *action,
                    Operand {
                        bytes: data.source(),
                        representation,
                    },
                    &place,
                ),
            });
        own.endpoint.door.count_applied();
        match (*ticket, answer) {
            (Some(ticket), answer) => self.answer(origin, ticket, answer),
            // Its origin has gone on, so the target hears of it.
            (None, Err(error)) => self.note_failure(error),
            (None, Ok(_)) => {}
        }
    }
}
