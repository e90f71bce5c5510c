//! What is remembered of one access, and when two accesses conflict.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use wasmpi_engine::events::SiteId;
use wasmpi_marshal::{Datatype, Operator};

use crate::check::clock::Clock;

/// A moment in one rank's life: its place in the clocks, and its count there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp(u64);

impl Stamp {
    const TICK_BITS: u32 = 48;
    /// One that every rank knows.
    pub(super) const PAST: Self = Self(0);
    /// One that no rank knows.
    const FUTURE: Self = Self(u64::MAX);

    pub(super) fn new(place: usize, tick: u64) -> Self {
        Self((place as u64) << Self::TICK_BITS | tick)
    }

    fn is_known_to(self, clock: &Clock) -> bool {
        clock.at((self.0 >> Self::TICK_BITS) as usize) >= self.0 & ((1 << Self::TICK_BITS) - 1)
    }
}

/// When some one-sided accesses were completed, once they are.
pub(super) struct Completion {
    stamp: AtomicU64,
    /// For the access of a request, the synchronization that completes it too.
    epoch: Option<Arc<Completion>>,
}

impl Completion {
    pub(super) fn pending(epoch: Option<Arc<Self>>) -> Arc<Self> {
        let stamp = AtomicU64::new(Stamp::FUTURE.0);
        Arc::new(Self { stamp, epoch })
    }

    pub(super) fn complete(&self, stamp: Stamp) {
        self.stamp.store(stamp.0, Release);
    }

    fn is_known_to(&self, clock: &Clock) -> bool {
        Stamp(self.stamp.load(Acquire)).is_known_to(clock)
            || (self.epoch.as_ref()).is_some_and(|epoch| epoch.is_known_to(clock))
    }
}

/// When an access is over.
#[derive(Clone)]
pub(super) enum End {
    At(Stamp),
    With(Arc<Completion>),
}

impl PartialEq for End {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::At(own), Self::At(other)) => own == other,
            (Self::With(own), Self::With(other)) => Arc::ptr_eq(own, other),
            _ => false,
        }
    }
}

/// An access that is atomic for each element.
#[derive(Clone, Copy)]
pub(super) struct Atomic {
    /// The predefined type of its elements, unless they are of several.
    pub(super) unit: Option<&'static Datatype>,
    /// Where they start, modulo their size.
    pub(super) phase: u8,
    /// None for a compare and swap.
    pub(super) operator: Option<Operator>,
    pub(super) fetches: bool,
    /// Whether it is made under a lock, so that its target may be waiting for it.
    pub(super) is_passive: bool,
}

impl Atomic {
    fn elements(self) -> Option<(u32, u8)> {
        Some((self.unit?.handle()?, self.phase))
    }
}

impl PartialEq for Atomic {
    fn eq(&self, other: &Self) -> bool {
        let terms = |it: &Self| (it.elements(), it.operator, it.fetches, it.is_passive);
        terms(self) == terms(other)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    Read,
    Write,
    Atomic(Atomic),
    /// A load of a single number.
    Peek,
    /// One that an optimiser may have moved out of a branch which is not taken.
    Speculative {
        is_peek: bool,
    },
    /// One that is known to wait for another rank to write.
    Poll,
}

impl Effect {
    pub(super) fn writes(self) -> bool {
        match self {
            Self::Read | Self::Peek | Self::Speculative { .. } | Self::Poll => false,
            Self::Write => true,
            Self::Atomic(atomic) => atomic.operator != Some(Operator::NoOp),
        }
    }

    pub(super) fn is_peek(self) -> bool {
        matches!(self, Self::Peek | Self::Speculative { is_peek: true })
    }

    pub(super) fn is_fetch(self) -> bool {
        matches!(self, Self::Atomic(atomic) if atomic.fetches)
    }

    /// The same for a run of bytes from `start`.
    pub(super) fn from(self, start: i64) -> Self {
        match self {
            // The runs of a pair type with padding need not start with an element.
            Self::Atomic(
                atomic @ Atomic {
                    unit: Some(unit), ..
                },
            ) if unit.size() as i64 == unit.extent() => {
                let phase = start.rem_euclid(unit.extent().max(1)) as u8;
                Self::Atomic(Atomic { phase, ..atomic })
            }
            _ => self,
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.writes() { "writes" } else { "reads" })?;
        if let Self::Atomic(Atomic { unit, operator, .. }) = self {
            (unit.iter()).try_for_each(|unit| write!(out, " {}", unit.name()))?;
            (operator.iter()).try_for_each(|operator| write!(out, " with {}", operator.name()))?;
        }
        Ok(())
    }
}

/// Why two accesses to the same bytes must not be under way at once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Conflict {
    /// One writes, and they are not both atomic.
    Plain,
    /// One is atomic and the other may be a poll for it, which the unified model allows.
    Polling,
    Elements,
    Operators,
}

#[derive(Clone, PartialEq)]
pub(super) struct Record {
    /// The world rank that made it.
    pub(super) rank: u32,
    pub(super) site: SiteId,
    pub(super) effect: Effect,
    pub(super) end: End,
}

impl Record {
    /// Whether a rank with this clock knows that the access is over.
    pub(super) fn precedes(&self, clock: &Clock) -> bool {
        match &self.end {
            End::At(stamp) => stamp.is_known_to(clock),
            End::With(completion) => completion.is_known_to(clock),
        }
    }

    pub(super) fn conflict(&self, other: &Self) -> Option<Conflict> {
        if !self.effect.writes() && !other.effect.writes() {
            return None;
        }
        let (own, others) = match (self.effect, other.effect) {
            (Effect::Atomic(own), Effect::Atomic(others)) => (own, others),
            (Effect::Atomic(atomic), load) | (load, Effect::Atomic(atomic))
                if load.is_peek() && atomic.is_passive && self.rank != other.rank =>
            {
                return Some(Conflict::Polling);
            }
            (Effect::Speculative { .. }, _) | (_, Effect::Speculative { .. }) => return None,
            _ => return Some(Conflict::Plain),
        };
        if (own.elements().zip(others.elements())).is_some_and(|(own, others)| own != others) {
            return Some(Conflict::Elements);
        }
        // One origin's accumulates take effect in its order.
        let (own, others) = own.operator.zip(others.operator)?;
        let both_write = self.effect.writes() && other.effect.writes();
        (own != others && both_write && self.rank != other.rank).then_some(Conflict::Operators)
    }
}
