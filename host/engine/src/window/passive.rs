//! Synchronization in which the target takes no part: locks and flushes.
//!
//! An origin takes a lock on its own node by itself. On another node a lock manager does it: the
//! target, or for the lock of all members that node's first member.

use std::cell::Cell;
use std::sync::atomic::{Ordering, fence};

use super::Window;
use super::epochs::{AccessEpoch, Held};
use super::locks::{Lock, Waiter};
use super::packets::Signal;
use crate::error::{Result, error, require};
use crate::group::Group;

/// The bits of a lock's kind, which is the tag of its packets.
const ALL: u32 = 1;
const EXCLUSIVE: u32 = 2;
const NESTED: u32 = 4;

/// After so many accesses a rank lets others run, since it may be spinning on one of them.
const ACCESSES_PER_TURN: u32 = 64;

/// How a rank mixes its accesses and flushes.
#[derive(Default)]
pub(super) struct Pace {
    /// It wraps.
    accesses: Cell<u32>,
    /// The accesses since the last flush that did not stand for one themselves.
    unflushed: Cell<u32>,
    /// Whether there was just one before that flush, so that the next will likely have one too.
    expects_flush: Cell<bool>,
}

impl Window {
    /// Counts an access, and says whether the rank's turn is over.
    #[inline(always)]
    pub(crate) fn count_access(&self) -> bool {
        let accesses = &self.pace.accesses;
        accesses.update(|accesses| accesses.wrapping_add(1));
        accesses.get().is_multiple_of(ACCESSES_PER_TURN)
    }

    /// Does the flush that is likely to follow an access, if it `may`, so that the guest can skip
    /// the call. A fence after each access would slow a series of them.
    #[inline(always)]
    pub(crate) fn flush_early(&self, may: bool) -> bool {
        let (unflushed, expects_flush) = (&self.pace.unflushed, &self.pace.expects_flush);
        if expects_flush.get() && may && self.outstanding.borrow().is_clear() {
            fence(Ordering::SeqCst);
            return true;
        }
        expects_flush.set(false);
        unflushed.update(|accesses| accesses.saturating_add(1));
        false
    }

    /// Every origin goes through them in the same order, so that none waits for another in a ring.
    fn lock_managers(&self, target: Option<u32>) -> Group {
        target.map_or_else(|| self.communicator.node_map.leaders.clone(), Group::one)
    }

    /// Takes or gives back the lock of this `kind` at `manager`, for `origin`.
    pub(super) fn manage_lock(&self, signal: Signal, origin: u32, manager: u32, kind: u32) {
        let lock = match self.position(manager) {
            None => return self.signal(manager, signal, kind),
            Some(_) if kind & ALL != 0 => Lock::All,
            Some(position) if kind & EXCLUSIVE != 0 => Lock::Exclusive(position),
            Some(position) => Lock::Shared(position),
        };
        let grant = |origin| match origin == self.communicator.me {
            true => self.epochs.borrow_mut().is_granted = true,
            false => self.signal(origin, Signal::Grant, 0),
        };
        let (locks, holds_another) = (&self.local.locks, kind & NESTED != 0);
        if signal == Signal::Unlock {
            locks.release(lock).into_iter().for_each(grant);
        } else if locks.acquire(Waiter {
            origin,
            lock,
            holds_another,
        }) {
            grant(origin);
        }
    }

    /// Comes before [`Self::lock`], and gives the kind of lock to take, if any.
    pub(crate) fn enter_lock(
        &self,
        target: Option<u32>,
        exclusive: bool,
        no_check: bool,
    ) -> Result<Held> {
        require!(
            target.is_some() || !exclusive,
            LOCKTYPE,
            "the lock of all members cannot be exclusive"
        );
        let epochs = self.epochs.borrow();
        let is_nested = epochs.has_locked(None);
        match target {
            Some(target) if is_nested => require!(
                !epochs.has_locked(Some(target)),
                RMA_SYNC,
                "the caller has already locked rank {target}"
            ),
            _ => epochs.require_no_access("lock")?,
        }
        let bit = |condition: bool, bit: u32| if condition { bit } else { 0 };
        let kind = bit(target.is_none(), ALL) | bit(exclusive, EXCLUSIVE) | bit(is_nested, NESTED);
        Ok((!no_check).then_some(kind))
    }

    /// Takes the lock of `target`, or of all members.
    #[inline(always)]
    pub(crate) async fn lock(&self, target: Option<u32>, held: Held) -> Result<()> {
        if let Some(kind) = held {
            for manager in self.lock_managers(target).iter() {
                self.manage_lock(Signal::Lock, self.communicator.me, manager, kind);
                let is_granted = || std::mem::take(&mut self.epochs.borrow_mut().is_granted);
                self.until_none(|| (!is_granted()).then_some(manager)).await;
            }
        }
        let mut epochs = self.epochs.borrow_mut();
        epochs.access = target.map_or(AccessEpoch::AllLocked(held), |_| AccessEpoch::Locked);
        epochs.locks.extend(target.map(|target| (target, held)));
        Ok(())
    }

    /// Comes before [`Self::unlock`], and gives the kind of lock to give back, if any.
    pub(crate) fn enter_unlock(&self, target: Option<u32>) -> Result<Held> {
        let epochs = self.epochs.borrow();
        Ok(match (target, &epochs.access) {
            (None, &AccessEpoch::AllLocked(held)) => held,
            (None, _) => return Err(error!(RMA_SYNC, "there is no MPI_Win_lock_all to undo")),
            (Some(target), _) => *epochs.locks.get(&target).ok_or_else(|| {
                error!(
                    RMA_SYNC,
                    "there is no MPI_Win_lock of rank {target} to undo"
                )
            })?,
        })
    }

    #[inline(always)]
    pub(crate) async fn unlock(&self, target: Option<u32>, held: Held) -> Result<()> {
        let outcome = self.flush(target, false).await;
        self.pace.expects_flush.set(false);
        if let Some(kind) = held {
            for manager in self.lock_managers(target).iter() {
                self.manage_lock(Signal::Unlock, self.communicator.me, manager, kind);
            }
        }
        let mut epochs = self.epochs.borrow_mut();
        target.map(|target| epochs.locks.remove(&target));
        if epochs.locks.is_empty() {
            epochs.access = AccessEpoch::None;
        }
        outcome
    }

    /// Comes before [`Self::flush`].
    #[inline(always)]
    pub(crate) fn enter_flush(&self, target: Option<u32>, local: bool) -> Result<()> {
        if !self.epochs.borrow().has_locked(target) {
            return Err(match target {
                Some(target) => error!(
                    RMA_SYNC,
                    "cannot flush rank {target}: the caller has not locked it"
                ),
                None => error!(RMA_SYNC, "cannot flush: the caller has locked no rank"),
            });
        }
        let follows_one_access = self.pace.unflushed.take() == 1;
        self.pace.expects_flush.set(follows_one_access && !local);
        Ok(())
    }

    /// With `local`, it waits only for the origin's buffers.
    #[inline(always)]
    pub(crate) async fn flush(&self, target: Option<u32>, local: bool) -> Result<()> {
        self.until_none(|| self.awaited(target, local)).await;
        if !local {
            // What the caller has stored is there for others before it loads anything.
            fence(Ordering::SeqCst);
        }
        self.take_failure()
    }
}
