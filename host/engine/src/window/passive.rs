//! Synchronization in which the target takes no part: locks and flushes.
//!
//! An origin takes a lock on its own node by itself. On another node a *keeper* does it: the target,
//! or for the lock of all members that node's first member.

use std::rc::Rc;

use super::Window;
use super::epochs::AccessEpoch;
use super::locks::{Lock, Waiter};
use super::signals::Signal;
use super::unfinished::Stage;
use super::waiting::Halt;
use crate::abi::PROC_NULL;
use crate::error::{Result, error, require};
use crate::group::Group;
use crate::operation::Operation;
use crate::rank::Rank;
use crate::request::{Progress, Status, Step};

/// The bits of a `Lock` or `Unlock` packet's tag.
const ALL: u32 = 1;
const EXCLUSIVE: u32 = 2;
const NESTED: u32 = 4;

impl Window {
    /// Every origin goes through them in the same order, so that none waits for another in a ring.
    fn keepers(&self, target: Option<u32>) -> Group {
        target.map_or_else(|| self.communicator.roster.leaders.clone(), Group::one)
    }

    /// Takes or gives back the lock that `kind` describes, at `keeper`.
    fn ask(&self, keeper: u32, signal: Signal, kind: u32) {
        match self.communicator.roster.local.position(keeper) {
            Some(position) => self.change_lock(signal, self.communicator.me, position, kind),
            None => self.signal(keeper, signal, kind),
        }
    }

    /// As a keeper.
    pub(super) fn serve_lock(&self, signal: Signal, origin: u32, kind: u32) {
        if let Some(position) = self
            .communicator
            .roster
            .local
            .position(self.communicator.me)
        {
            self.change_lock(signal, origin, position, kind);
        }
    }

    fn change_lock(&self, signal: Signal, origin: u32, position: u32, kind: u32) {
        let lock = match kind {
            _ if kind & ALL != 0 => Lock::All,
            _ if kind & EXCLUSIVE != 0 => Lock::Exclusive(position),
            _ => Lock::Shared(position),
        };
        let locks = &self.site.locks;
        if signal == Signal::Unlock {
            let granted = locks.lock().release(lock);
            granted
                .into_iter()
                .for_each(|origin| self.signal(origin, Signal::Grant, 0));
        } else if locks.lock().acquire(Waiter {
            origin,
            lock,
            holds_another: kind & NESTED != 0,
        }) {
            // Through the mailbox, a grant comes after what the last holder queued for this rank.
            let communicator = &self.communicator;
            if origin == communicator.me && communicator.process.endpoint.door.is_settled() {
                self.granted.set(true);
            } else {
                self.signal(origin, Signal::Grant, 0);
            }
        }
    }
}

impl Rank {
    /// Runs `call` on a window and a target, or none for all. Ranks poll with these calls, so they
    /// first hand over any upcalls.
    #[inline]
    fn passively(
        &mut self,
        target: Option<i32>,
        window: u32,
        call: impl FnOnce(&mut Self, Rc<Window>, Option<u32>) -> Result<Step>,
    ) -> Result<Step> {
        let window = self.enter_window(window)?;
        if self.process.upcalls.is_pending() {
            return Ok(Step::Return(Progress::upcall(0)));
        }
        if target == Some(PROC_NULL) {
            return Ok(Step::Return(self.done(Status::EMPTY)));
        }
        let target = target.map(|target| window.member(target)).transpose()?;
        call(self, window, target)
    }

    /// `windows.lock`
    pub fn lock(
        &mut self,
        target: Option<i32>,
        exclusive: bool,
        no_check: bool,
        window: u32,
    ) -> Result<Step> {
        self.passively(target, window, |rank, window, target| {
            require!(
                target.is_some() || !exclusive,
                LOCKTYPE,
                "the lock of all members cannot be exclusive"
            );
            let held = {
                let epochs = window.epochs.borrow();
                match (target, &epochs.access) {
                    (Some(target), AccessEpoch::Passive) if epochs.is_locked(target) => {
                        return Err(error!(
                            RMA_SYNC,
                            "the caller has already locked rank {target}"
                        ));
                    }
                    (Some(_), AccessEpoch::Passive) => {}
                    _ => epochs.require_no_access("lock")?,
                }
                epochs.locks.len()
            };
            let bit = |condition: bool, bit: u32| if condition { bit } else { 0 };
            let kind =
                bit(target.is_none(), ALL) | bit(exclusive, EXCLUSIVE) | bit(held > 0, NESTED);
            let keepers = if no_check {
                Group::EMPTY
            } else {
                window.keepers(target)
            };
            let operation = if target.is_some() {
                Operation::Lock
            } else {
                Operation::LockAll
            };
            let mut asked = 0;
            rank.attempt(window, operation, move |window| {
                loop {
                    if asked > 0 && !window.granted.take() {
                        return Err(Halt::Awaiting(keepers.at(asked - 1)));
                    }
                    if asked == keepers.len() {
                        break;
                    }
                    window.ask(keepers.at(asked), Signal::Lock, kind);
                    asked += 1;
                }
                let mut epochs = window.epochs.borrow_mut();
                epochs.access = AccessEpoch::Passive;
                epochs.locks.insert(target, (!no_check).then_some(kind));
                Ok(())
            })
        })
    }

    /// `windows.unlock`
    pub fn unlock(&mut self, target: Option<i32>, window: u32) -> Result<Step> {
        self.passively(target, window, |rank, window, target| {
            let kind = window.epochs.borrow().locks.get(&target).copied();
            let kind = kind.ok_or_else(|| match target {
                Some(target) => error!(
                    RMA_SYNC,
                    "there is no MPI_Win_lock of rank {target} to undo"
                ),
                None => error!(RMA_SYNC, "there is no MPI_Win_lock_all to undo"),
            })?;
            rank.attempt(window, Operation::Unlock, move |window| {
                window.reach_stage(target, Stage::Answered)?;
                if let Some(kind) = kind {
                    window
                        .keepers(target)
                        .iter()
                        .for_each(|keeper| window.ask(keeper, Signal::Unlock, kind));
                }
                let mut epochs = window.epochs.borrow_mut();
                epochs.locks.remove(&target);
                if epochs.locks.is_empty() {
                    epochs.access = AccessEpoch::None;
                }
                window.report_failure()
            })
        })
    }

    /// `windows.flush`
    #[inline]
    pub fn flush(&mut self, target: Option<i32>, local: bool, window: u32) -> Result<Step> {
        self.passively(target, window, |rank, window, target| {
            match (target, &*window.epochs.borrow()) {
                (Some(target), epochs) => {
                    require!(
                        epochs.is_locked(target),
                        RMA_SYNC,
                        "cannot flush rank {target}: the caller has not locked it"
                    );
                }
                (None, epochs) => {
                    require!(
                        !epochs.locks.is_empty(),
                        RMA_SYNC,
                        "cannot flush: the caller has locked no rank"
                    );
                }
            }
            let stage = if local {
                Stage::Released
            } else {
                Stage::Answered
            };
            rank.attempt(window, Operation::Flush, move |window| {
                window.reach_stage(target, stage)?;
                window.report_failure()
            })
        })
    }

    /// `windows.sync`
    pub fn sync_window(&mut self, window: u32) -> Result<Step> {
        self.passively(None, window, |rank, _, _| {
            // Its caller is most likely waiting for another rank to store something.
            rank.process.congested.set(true);
            Ok(Step::Return(rank.done(Status::EMPTY)))
        })
    }
}
