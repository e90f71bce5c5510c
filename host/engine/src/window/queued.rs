//! Accesses within a node that go through their target's mailbox.
//!
//! Up to a length the data is copied, and the access is then complete, since nobody overtakes it at
//! the door. Otherwise the origin lends its buffers and waits for an answer.

use std::sync::Arc;

use wasmpi_marshal::{Buffer, Datatype, Representation};

use super::Window;
use super::access::Access;
use super::action::{Action, Answer, Operand};
use super::signals::Signal;
use super::site::{Reach, Segment};
use super::unfinished::{ACCESS_OVERHEAD, Stage};
use crate::account::Charge;
use crate::error::Result;
use crate::transport::{Attachment, Contents, EAGER_BYTES, Envelope, Packet};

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
        let may_copy =
            !action.fetches() && !target.codec.is_heterogeneous() && data.len() <= COPIED_BYTES;
        if may_copy && data.len() <= EAGER_BYTES && self.try_enclose(access, target) {
            return Ok(false);
        }
        let account = &self.communicator.process.endpoint.account;
        let held = ACCESS_OVERHEAD + data.len();
        let is_copied = may_copy
            && account.may_buffer()
            && !(target.endpoint.door).is_behind_by((BACKLOG_BYTES / held) as u32);
        let (data, ticket, charge) = if is_copied {
            let copy = Contents::Bytes(data.source().to_vec().into());
            (copy, None, Some(account.record(held)))
        } else {
            // Past a fence, a third rank might overwrite data that is lent from the window itself.
            let stage = if action.fetches() || self.own_segment().may_expose(data) {
                Stage::Issued
            } else {
                Stage::Ordered
            };
            let ticket = self.expect_answer(access, target.member, stage, true, 0)?;
            (Contents::Own(data.clone()), Some(ticket), None)
        };
        let queued = Queued {
            action,
            reach: access.reach.clone(),
            data,
            ticket,
            _charge: charge,
        };
        self.push(queued, access.representation, target);
        Ok(ticket.is_some())
    }

    /// Copies a store of a predefined datatype into the mailbox itself, if that has room. The tag
    /// is the operator, or 0 for a put, above the datatype. The payload is the displacement, then
    /// the data.
    #[inline]
    fn try_enclose(&self, access: &Access, target: &Segment) -> bool {
        let Some(datatype) = access.reach.datatype.handle() else {
            return false;
        };
        let tag = match access.action {
            Action::Accumulate(operator) => operator << 16 | datatype,
            _ => datatype,
        };
        let packet = Packet {
            envelope: self.envelope(Signal::Enclosed, tag, access.representation),
            attachment: None,
        };
        let (endpoint, displacement) = (target.endpoint, access.reach.displacement.to_ne_bytes());
        let len = displacement.len() + access.data.len();
        endpoint.mailbox.try_push(packet, len, |payload| {
            let (start, data) = payload.split_at_mut(displacement.len());
            start.copy_from_slice(&displacement);
            access.data.source().read(data);
            endpoint.door.count_queued();
        })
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
        let answer = match queued {
            Some(queued) => self.apply_attached(envelope, queued),
            None => self.apply_enclosed(envelope, payload),
        };
        self.communicator.process.endpoint.door.count_applied();
        match (queued.and_then(|queued| queued.ticket), answer) {
            (Some(ticket), answer) => self.answer(envelope.source, ticket, answer),
            // Its origin has gone on, so the target hears of it.
            (None, Err(error)) => self.note_failure(error),
            (None, Ok(_)) => {}
        }
    }

    #[inline]
    fn apply_enclosed(&self, envelope: &Envelope, payload: &[u8]) -> Result<Answer> {
        let ((displacement, data), datatype) = (payload.split_first_chunk())
            .zip(Datatype::predefined(envelope.tag & 0xffff))
            .expect("`try_enclose` made the packet");
        let action = match envelope.tag >> 16 {
            0 => Action::Put,
            operator => Action::Accumulate(operator),
        };
        let reach = Reach {
            displacement: i64::from_ne_bytes(*displacement),
            count: (data.len() as u64).div_ceil(datatype.size()).max(1),
            datatype: datatype.clone(),
        };
        let data = Operand {
            bytes: data.into(),
            representation: envelope.representation,
        };
        self.serve(action, data, &self.own_segment().locate(&reach)?)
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
