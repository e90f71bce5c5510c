//! The accesses that a rank has sent, until their targets answer.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wasmpi_marshal::{Buffer, Reduction};

use super::Window;
use super::access::{Access, Reply};
use super::action::{Action, Operand, operator};
use super::packets::{Description, Signal};
use crate::account::Charge;
use crate::error::{Error, Result};

/// Data up to this long is copied behind its description, which saves a packet.
const JOINED_BYTES: usize = 8 << 10;
/// Longer data counts as this much, since most of it waits where it lies.
const IN_TRANSIT_BYTES: usize = 1 << 20;
/// What the host holds for an access besides its data.
const ACCESS_OVERHEAD: usize = 512;
/// An origin waits for its targets when its accesses hold more than this.
const HELD_BYTES: usize = 8 << 20;
/// So many may be outstanding whatever they hold.
const FREE_ACCESSES: usize = 4;

#[derive(Default)]
pub(super) struct Outstanding {
    by_ticket: FxHashMap<u32, Sent>,
    /// How many there are to each target.
    unanswered: Tally,
    /// The same for those that still use the origin's buffers.
    borrowing: Tally,
    /// Tickets rise, so that they give the order of the accesses.
    next_ticket: u32,
    held: usize,
    /// The first failure that no call has reported.
    error: Option<Error>,
}

struct Sent {
    target: u32,
    borrows: bool,
    result: Buffer,
    reply: Reply,
    held: usize,
    _charge: Charge,
}

/// Counts by member, none of which is zero.
#[derive(Default)]
struct Tally(BTreeMap<u32, u32>);

impl Tally {
    fn change(&mut self, member: u32, by: i32) {
        let count = self.0.entry(member).or_default();
        *count = count.saturating_add_signed(by);
        if *count == 0 {
            self.0.remove(&member);
        }
    }
}

impl Outstanding {
    /// Whether every access is over, and none has failed unreported.
    #[inline(always)]
    pub(super) fn is_clear(&self) -> bool {
        self.by_ticket.is_empty() && self.error.is_none()
    }

    fn insert(&mut self, sent: Sent) -> u32 {
        let ticket = self.next_ticket;
        self.next_ticket = ticket.wrapping_add(1);
        self.unanswered.change(sent.target, 1);
        self.borrowing.change(sent.target, sent.borrows.into());
        self.held += sent.held;
        self.by_ticket.insert(ticket, sent);
        ticket
    }

    fn remove(&mut self, ticket: u32) -> Option<Sent> {
        let sent = self.by_ticket.remove(&ticket)?;
        self.unanswered.change(sent.target, -1);
        self.borrowing.change(sent.target, -i32::from(sent.borrows));
        self.held -= sent.held;
        if self.by_ticket.is_empty() {
            self.next_ticket = 0;
        }
        Some(sent)
    }
}

impl Window {
    /// Sends an access to `target` and, if it is a put, to `others` on the target's node.
    #[inline(never)]
    pub(super) fn send_access(
        &self,
        access: &Access<'_>,
        target: u32,
        others: &[u32],
        reply: &Reply,
    ) -> Result<()> {
        let (data, result, reach) = (&access.data, &access.result, access.reach);
        let (action, representation) = (access.action, access.representation);
        let codec = self.communicator.codec;
        if let Action::Accumulate {
            operator: handle, ..
        } = action
        {
            // The target would refuse it too, but only when the access is completed.
            Reduction::new(operator(handle)?, reach.datatype, codec.memory())?;
        }
        let description = Description {
            action,
            representation,
            displacement: reach.displacement,
            count: reach.count,
            datatype: reach.datatype.clone(),
            others: others.to_vec(),
        };
        let mut first = rmp_serde::to_vec(&description).expect("plain data serialises");
        let is_joined = data.len() <= JOINED_BYTES;
        let in_transit = first.len() + IN_TRANSIT_BYTES.min(data.len() + result.len());
        // The target copies what it fetches, unless the origin can read it where it lies.
        let is_copied = action.fetches() && (action != Action::Get || codec.is_heterogeneous());
        let copied = if is_copied { reach.bytes() as usize } else { 0 };
        let is_converted = codec.is_heterogeneous() && !data.is_guest();
        let converted = if is_converted { data.len() } else { 0 };
        let held =
            (in_transit.max(copied.saturating_add(converted))).saturating_add(ACCESS_OVERHEAD);
        let ticket = self.outstanding.borrow_mut().insert(Sent {
            _charge: self.charge(held)?,
            target,
            borrows: !is_joined || action.fetches(),
            result: result.clone(),
            reply: reply.clone(),
            held,
        });
        let send = |signal, data| self.send(target, signal, ticket, (data, representation));
        if is_joined {
            data.source().append_to(&mut first);
            send(Signal::Access, Buffer::from_vec(first).into());
        } else {
            send(Signal::Description, Buffer::from_vec(first).into());
            send(Signal::Data, data.clone());
        }
        Ok(())
    }

    /// Ends an access. If a request tracks it, gives that request and the access's error.
    pub(super) fn accept_answer(
        &self,
        ticket: u32,
        answer: Result<Operand<'_>>,
    ) -> Option<(u32, Option<Error>)> {
        let Sent { result, reply, .. } = self.outstanding.borrow_mut().remove(ticket)?;
        let outcome = answer.and_then(|fetched| self.take_fetched(fetched, &result));
        match reply {
            Reply::Request(request) => return Some((request, outcome.err())),
            Reply::Relay(relay) => self.finish_relay(relay, outcome),
            Reply::Epoch => {
                let first = &mut self.outstanding.borrow_mut().error;
                *first = first.take().or(outcome.err());
            }
        }
        None
    }

    /// Where what an access fetches goes.
    pub(super) fn result_of(&self, ticket: u32) -> Option<Buffer> {
        let outstanding = self.outstanding.borrow();
        Some(outstanding.by_ticket.get(&ticket)?.result.clone())
    }

    /// Whether the origin is so far ahead of its targets that it must wait for them, so that an epoch
    /// of any length takes bounded memory.
    #[inline(always)]
    pub(crate) fn is_far_ahead(&self) -> bool {
        let outstanding = self.outstanding.borrow();
        outstanding.held > HELD_BYTES && outstanding.by_ticket.len() > FREE_ACCESSES
            || outstanding.next_ticket > u32::MAX / 2
    }

    /// Waits until every access has been answered.
    pub(crate) async fn catch_up(&self) {
        self.until_none(|| self.awaited(None, false)).await;
    }

    /// A member that has yet to answer an access to `target`, or to any. With `local`, only those
    /// count that use the origin's buffers.
    #[inline(always)]
    pub(super) fn awaited(&self, target: Option<u32>, local: bool) -> Option<u32> {
        let outstanding = self.outstanding.borrow();
        let Tally(counts) = if local {
            &outstanding.borrowing
        } else {
            &outstanding.unanswered
        };
        match target {
            _ if counts.is_empty() => None,
            Some(target) => counts.contains_key(&target).then_some(target),
            None => counts.keys().next().copied(),
        }
    }

    /// Fails if an access has failed since this was last called.
    #[inline(always)]
    pub(super) fn take_failure(&self) -> Result<()> {
        self.outstanding
            .borrow_mut()
            .error
            .take()
            .map_or(Ok(()), Err)
    }
}
