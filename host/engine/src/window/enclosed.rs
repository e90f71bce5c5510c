//! A short access to a predefined datatype, written into its target's mailbox, so that queueing it
//! allocates nothing. With up to 8 bytes of data it takes one cache line.
//!
//! The tag is the action, the operator and the datatype. The payload is the displacement, the count,
//! the ticket, any expected item, and the data.

use wasmpi_marshal::{Datatype, Representation};

use super::Window;
use super::access::Access;
use super::action::{Action, Operand};
use super::signals::Signal;
use super::site::{Reach, Segment};
use crate::transport::{EAGER_BYTES, Envelope, Packet};

const HEADER_BYTES: usize = 16;

impl Window {
    /// Queues an access, unless it does not fit. It has a ticket exactly if it fetches.
    #[inline]
    pub(super) fn try_enclose(
        &self,
        access: &Access,
        ticket: Option<u32>,
        target: &Segment,
    ) -> bool {
        let Access { data, reach, .. } = access;
        let is_short = reach.bytes() <= EAGER_BYTES as u64;
        let Some(datatype) = reach.datatype.handle().filter(|_| is_short) else {
            return false;
        };
        let (kind, operator, expected) = match &access.action {
            Action::Put => (0, 0, &[][..]),
            Action::Get => (1, 0, &[][..]),
            Action::Fetch => (2, 0, &[][..]),
            Action::Accumulate(operator) => (3, *operator, &[][..]),
            Action::FetchAccumulate(operator) => (4, *operator, &[][..]),
            Action::CompareAndSwap(item) => (5, 0, &item[..]),
        };
        let tag = kind << 28 | operator << 16 | datatype;
        let packet = Packet {
            envelope: self.envelope(Signal::Enclosed, tag, access.representation),
            attachment: None,
        };
        let start = HEADER_BYTES + expected.len();
        (target.endpoint.mailbox).try_push(packet, start + data.len(), |payload| {
            payload[..8].copy_from_slice(&reach.displacement.to_ne_bytes());
            payload[8..12].copy_from_slice(&(reach.count as u32).to_ne_bytes());
            payload[12..HEADER_BYTES].copy_from_slice(&ticket.unwrap_or(0).to_ne_bytes());
            payload[HEADER_BYTES..start].copy_from_slice(expected);
            data.source().read(&mut payload[start..]);
            target.endpoint.door.count_queued();
        })
    }
}

/// The access that a packet encloses, and its ticket.
#[inline]
pub(super) fn open<'a>(
    envelope: &Envelope,
    mut payload: &'a [u8],
) -> Option<(Action, Reach, Operand<'a>, Option<u32>)> {
    let reach = Reach {
        displacement: i64::from_ne_bytes(take(&mut payload)?),
        count: u32::from_ne_bytes(take(&mut payload)?).into(),
        // `Segment::locate` gives it the target's sizes.
        datatype: Datatype::predefined(envelope.tag & 0xffff, Representation::WASM64)?.clone(),
    };
    let ticket = u32::from_ne_bytes(take(&mut payload)?);
    let operator = envelope.tag >> 16 & 0xfff;
    let action = match envelope.tag >> 28 {
        0 => Action::Put,
        1 => Action::Get,
        2 => Action::Fetch,
        3 => Action::Accumulate(operator),
        4 => Action::FetchAccumulate(operator),
        _ => Action::CompareAndSwap(take(&mut payload)?),
    };
    let data = Operand {
        bytes: payload.into(),
        representation: envelope.representation,
    };
    Some((action, reach, data, action.fetches().then_some(ticket)))
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}
