//! The accesses of an origin that their targets have yet to answer.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wasmpi_marshal::{Buffer, Source};

use super::Window;
use super::access::Access;
use super::action::{Action, Operand};
use super::waiting::{Attempt, Halt};
use crate::account::Charge;
use crate::error::{Error, Result};

/// What the host holds for an access besides its data.
pub(super) const ACCESS_OVERHEAD: usize = 512;
/// An origin waits for its targets when its accesses hold more than this.
const HELD_BYTES: usize = 8 << 20;
/// So many may be unfinished whatever they hold.
const FREE_ACCESSES: usize = 4;

/// How far an access has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// It has only been started.
    Issued,
    /// The target applies it before any packet that is sent from now on.
    Ordered,
    /// The origin's buffers are free.
    Released,
    /// It is over.
    Answered,
}

struct Pending {
    target: u32,
    /// By stage, whether that is still to come.
    lacks: [bool; 4],
    result: Buffer,
    request: Option<u32>,
    held: usize,
    _charge: Charge,
}

#[derive(Default)]
pub(super) struct Unfinished {
    accesses: FxHashMap<u32, Pending>,
    /// For each stage, how many accesses to each target have yet to reach it.
    lacking: [BTreeMap<u32, u32>; 4],
    /// Tickets rise, so that they give the order of the accesses.
    next_ticket: u32,
    held: usize,
    /// The first failure that no call has reported.
    error: Option<Error>,
}

impl Unfinished {
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.held > HELD_BYTES && self.accesses.len() > FREE_ACCESSES
            || self.next_ticket > u32::MAX / 2
    }

    /// Whether every access is over, and none has failed unreported.
    #[inline]
    pub(super) fn is_clear(&self) -> bool {
        self.accesses.is_empty() && self.error.is_none()
    }

    fn insert(&mut self, pending: Pending) -> u32 {
        for (lacking, _) in self
            .lacking
            .iter_mut()
            .zip(pending.lacks)
            .filter(|stage| stage.1)
        {
            *lacking.entry(pending.target).or_default() += 1;
        }
        let ticket = self.next_ticket;
        self.next_ticket = ticket.wrapping_add(1);
        self.held += pending.held;
        self.accesses.insert(ticket, pending);
        ticket
    }

    fn remove(&mut self, ticket: u32) -> Option<Pending> {
        let pending = self.accesses.remove(&ticket)?;
        for (lacking, _) in self
            .lacking
            .iter_mut()
            .zip(pending.lacks)
            .filter(|stage| stage.1)
        {
            match lacking.get_mut(&pending.target) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(lacking.remove(&pending.target)),
            }
        }
        self.held -= pending.held;
        if self.accesses.is_empty() {
            self.next_ticket = 0;
        }
        Some(pending)
    }
}

impl Window {
    /// Records an access that is at `stage`, and gives its ticket. It may keep `in_transit` bytes
    /// in the links between nodes.
    pub(super) fn expect_answer(
        &self,
        access: &Access,
        target: u32,
        stage: Stage,
        lends_data: bool,
        in_transit: usize,
    ) -> Result<u32> {
        let (action, data, result) = (access.action, &access.data, &access.result);
        let is_converted = self.communicator.codec.is_heterogeneous();
        let copied = if action.fetches() && (action != Action::Get || is_converted) {
            access.reach.bytes() as usize
        } else {
            0
        };
        let converted = if is_converted && !data.is_guest() {
            data.len()
        } else {
            0
        };
        let held = in_transit.max(copied.saturating_add(converted));
        let held = held.saturating_add(ACCESS_OVERHEAD);
        Ok(self.unfinished.borrow_mut().insert(Pending {
            _charge: self.communicator.process.endpoint.account.charge(held)?,
            target,
            lacks: [
                false,
                stage == Stage::Issued,
                lends_data || action.fetches(),
                true,
            ],
            result: result.clone(),
            request: access.request,
            held,
        }))
    }

    /// Ends an access. If a request tracks it, gives that request and the access's error.
    pub(super) fn accept_answer(
        &self,
        ticket: u32,
        answer: Result<Operand<'_>>,
    ) -> Option<(u32, Option<Error>)> {
        let Pending {
            result, request, ..
        } = self.unfinished.borrow_mut().remove(ticket)?;
        let deliver = |Operand {
                           bytes,
                           representation,
                       }| {
            if result.is_empty() || Source::is_empty(&bytes) {
                return Ok(());
            }
            let delivery = self
                .communicator
                .codec
                .deliver(bytes, representation, &result);
            self.account_for(bytes.len(), delivery)
        };
        let error = answer.and_then(deliver).err();
        let Some(request) = request else {
            self.note_failure(error?);
            return None;
        };
        Some((request, error))
    }

    /// Where what an access fetches goes.
    pub(super) fn result_of(&self, ticket: u32) -> Option<Buffer> {
        Some(
            self.unfinished
                .borrow()
                .accesses
                .get(&ticket)?
                .result
                .clone(),
        )
    }

    pub(super) fn note_failure(&self, error: Error) {
        self.unfinished.borrow_mut().error.get_or_insert(error);
    }

    /// Halts until the accesses to `target`, or to all, have reached `stage`.
    #[inline]
    pub(super) fn reach_stage(&self, target: Option<u32>, stage: Stage) -> Attempt {
        let lacking = &self.unfinished.borrow().lacking[stage as usize];
        let awaited = match target {
            _ if lacking.is_empty() => None,
            Some(target) => lacking.contains_key(&target).then_some(target),
            None => lacking.keys().next().copied(),
        };
        awaited.map_or(Ok(()), |member| Err(Halt::Awaiting(member)))
    }

    /// Fails if an access has failed since this was last called.
    #[inline]
    pub(super) fn report_failure(&self) -> Attempt {
        let error = self.unfinished.borrow_mut().error.take();
        error.map_or(Ok(()), |error| Err(Halt::Failed(error)))
    }
}
