//! Accesses within a node that go through their target's mailbox.
//!
//! Up to a length the data is copied, and the access is then complete, since nobody overtakes it at
//! the door. Otherwise the origin lends its buffers and waits for an answer.

use std::sync::Arc;

use wasmpi_marshal::{Buffer, Representation};

use super::Window;
use super::access::Access;
use super::action::{Action, Answer, Operand};
use super::enclosed;
use super::signals::Signal;
use super::site::{Reach, Segment};
use super::unfinished::{ACCESS_OVERHEAD, Stage};
use crate::account::Charge;
use crate::error::Result;
use crate::transport::{Attachment, Contents, Envelope, Packet};

/// The longest data that is queued as a copy, so that its origin need not wait for the target. It
/// is faster too, while the copy fits a core's cache.
const COPIED_BYTES: usize = 256 << 10;
/// Origins wait for a target that is further behind, were all its queue like the access at hand.
const BACKLOG_BYTES: usize = 2 << 20;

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

impl Window {
    /// Queues an access, and says whether its target has yet to answer it.
    #[inline(never)]
    pub(super) fn queue(&self, access: &Access, target: &Segment) -> Result<bool> {
        let (action, data) = (access.action, &access.data);
        target.locate(&access.reach)?;
        // Only a conversion can still fail, and the origin must hear of that.
        let may_copy = !target.codec.is_heterogeneous()
            && data.len() <= COPIED_BYTES
            && !self.is_left_to_target(data.len());
        let mut ticket = None;
        if action.fetches() {
            ticket = Some(self.expect_answer(access, target.member, Stage::Issued, true, 0)?);
        }
        if may_copy && self.try_enclose(access, ticket, target) {
            return Ok(ticket.is_some());
        }
        let account = &self.communicator.process.endpoint.account;
        let held = ACCESS_OVERHEAD + data.len();
        let (mut contents, mut charge) = (Contents::Own(data.clone()), None);
        if ticket.is_none() {
            let is_behind = (target.endpoint.door).is_behind_by((BACKLOG_BYTES / held) as u32);
            if may_copy && account.may_buffer() && !is_behind {
                contents = Contents::Bytes(data.source().to_vec().into());
                charge = Some(account.record(held));
            } else {
                // Past a fence, a third rank might overwrite data lent from the window itself.
                let stage = match self.own_segment().may_expose(data) {
                    true => Stage::Issued,
                    false => Stage::Ordered,
                };
                ticket = Some(self.expect_answer(access, target.member, stage, true, 0)?);
            }
        }
        let queued = Queued {
            action,
            reach: access.reach.clone(),
            data: contents,
            ticket,
            _charge: charge,
        };
        self.push(queued, access.representation, target);
        Ok(ticket.is_some())
    }

    /// Queues a put for one of `targets` that share `data`, which is in host memory.
    pub(super) fn queue_relayed(
        &self,
        data: &Buffer,
        representation: Representation,
        target: &Segment,
        reach: &Reach,
        targets: usize,
    ) -> Result<()> {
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

    /// As the target, applies an access from this node and answers it.
    #[inline]
    pub(super) fn serve_queued(
        &self,
        envelope: &Envelope,
        queued: Option<&Queued>,
        payload: &[u8],
    ) {
        let (ticket, answer) = match queued {
            Some(queued) => (queued.ticket, self.apply_attached(envelope, queued)),
            None => {
                let (action, reach, data, ticket) =
                    enclosed::open(envelope, payload).expect("a rank of this node enclosed it");
                let place = self.own_segment().locate(&reach);
                (
                    ticket,
                    place.and_then(|place| self.serve(action, data, &place)),
                )
            }
        };
        self.communicator.process.endpoint.door.count_applied();
        match (ticket, answer) {
            (Some(ticket), answer) => self.answer(envelope.source, ticket, answer),
            // Its origin has gone on, so the target hears of it.
            (None, Err(error)) => self.note_failure(error),
            (None, Ok(_)) => {}
        }
    }

    fn apply_attached(&self, envelope: &Envelope, queued: &Queued) -> Result<Answer> {
        let (own, representation) = (self.own_segment(), envelope.representation);
        let place = own.locate(&queued.reach)?;
        if let (Action::Put, Contents::Own(data), Some(origin)) =
            (queued.action, &queued.data, self.segment(envelope.source))
        {
            let helper = self.helper(origin, data.len());
            self.copy(data, representation, &place, helper)?;
            return Ok((Buffer::empty(), representation));
        }
        let data = Operand {
            bytes: queued.data.source(),
            representation,
        };
        self.serve(queued.action, data, &place)
    }
}
