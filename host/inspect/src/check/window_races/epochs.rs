//! What each synchronization of a window completes, and whom it lets a rank hear from.
//!
//! A rank releases what it knows before its call takes effect, and acquires when the call returns.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wasmpi_engine::Rank;
use wasmpi_engine::events::{SiteId, Synchronization};

use super::record::Completion;
use super::touches::Regions;
use super::window::{FenceEpoch, Window};
use crate::Kind;
use crate::check::Rule;
use crate::check::clock::Clock;
use crate::check::log::Part;
use crate::check::observer::RankChecker;

const LOCK_IN_FENCE: Rule = Rule(
    Kind::WindowRace,
    "a window may not be locked and exposed at once; end the epoch with MPI_Win_fence before locking",
);

/// An origin's accesses to one target that are not complete.
#[derive(Default)]
pub(super) struct Outstanding {
    pub(super) writes: Option<Arc<Completion>>,
    /// Those that bring something back, and so are over at the target once they are at the origin.
    pub(super) reads: Option<Arc<Completion>>,
    pub(super) has_fetches: bool,
}

/// One member's own view of a window.
pub(super) struct Membership {
    pub(super) window: Arc<Window>,
    me: u32,
    /// The number of fences so far.
    pub(super) fence: u64,
    /// By target.
    pub(super) outstanding: FxHashMap<u32, Outstanding>,
    /// Whether each is exclusive, by target or none for all.
    locks: FxHashMap<Option<u32>, bool>,
    /// The targets of an epoch that it has started.
    started: Option<Vec<u32>>,
    /// What it last released to the window's flags.
    flagged: Clock,
    pub(super) regions: Regions,
}

impl Membership {
    pub(super) fn new(window: Arc<Window>, me: u32) -> Self {
        Self {
            window,
            me,
            fence: 0,
            outstanding: FxHashMap::default(),
            locks: FxHashMap::default(),
            started: None,
            flagged: Clock::default(),
            regions: Regions::default(),
        }
    }

    pub(super) fn has_lock(&self) -> bool {
        !self.locks.is_empty()
    }

    /// For a rank that may be about to set a flag.
    pub(super) fn release_flags(&mut self, clock: &Clock) {
        if !self.flagged.is(clock) {
            self.window.flags.release(clock);
            self.flagged = clock.clone();
        }
    }

    /// The targets with outstanding accesses, among one or all.
    fn accessed(&self, target: Option<i32>) -> Vec<u32> {
        match target.map(|target| target as u32) {
            Some(one) => Vec::from_iter(self.outstanding.contains_key(&one).then_some(one)),
            None => self.outstanding.keys().copied().collect(),
        }
    }

    /// Looks at the epoch of the latest fence, if there has been one.
    fn in_fence_epoch<T>(&self, look: impl FnOnce(&mut FenceEpoch) -> Option<T>) -> Option<T> {
        let mut epoch = (self.fence > 0).then(|| self.window.fence_epoch.lock())?;
        if epoch.fence < self.fence {
            *epoch = FenceEpoch {
                fence: self.fence,
                ..FenceEpoch::default()
            };
        }
        look(&mut epoch)
    }
}

impl RankChecker {
    /// For a synchronization that begins.
    pub(super) fn release(&mut self, handle: u32, step: Synchronization) {
        self.complete(handle, step);
        let accessor = &mut self.accessor;
        let (Some(own), clock) = (accessor.windows.get_mut(&handle), &accessor.clock) else {
            return;
        };
        let window = &*own.window;
        let member = |rank: u32| window.members.get(rank as usize);
        match step {
            Synchronization::Post => member(own.me)
                .into_iter()
                .for_each(|it| it.posts.release(clock)),
            Synchronization::Complete => {
                let targets = own.started.take().into_iter().flatten();
                (targets.filter_map(member)).for_each(|target| target.completions.release(clock));
            }
            Synchronization::Unlock(target) => {
                let target = target.map(|target| target as u32);
                match (own.locks.remove(&target), target.and_then(member)) {
                    (None, _) => {}
                    (Some(_), None) => window.unlocks_of_all.release(clock),
                    (Some(false), Some(target)) => target.shared_unlocks.release(clock),
                    (Some(true), Some(target)) => {
                        target.exclusive_unlocks.release(clock);
                        window.exclusive_unlocks.release(clock);
                    }
                }
            }
            Synchronization::Sync => own.release_flags(clock),
            _ => {}
        }
    }

    /// Ends the accesses that a synchronization completes.
    fn complete(&mut self, handle: u32, step: Synchronization) {
        let own = self.accessor.windows.get(&handle);
        let targets = (own.zip(step.completes())).map(|(own, target)| own.accessed(target));
        let Some(targets) = targets.filter(|targets| !targets.is_empty()) else {
            return;
        };
        let now = self.accessor.now();
        let Some(own) = self.accessor.windows.get_mut(&handle) else {
            return;
        };
        for target in targets {
            let outstanding = own.outstanding.entry(target).or_default();
            let member = &own.window.members[target as usize];
            outstanding
                .reads
                .take()
                .inspect(|reads| reads.complete(now));
            match step {
                Synchronization::Flush { is_local: true, .. } => {}
                Synchronization::Complete if own.started.is_some() => {
                    member.arriving.lock().extend(outstanding.writes.take())
                }
                _ => drop(
                    outstanding
                        .writes
                        .take()
                        .inspect(|writes| writes.complete(now)),
                ),
            }
            // An unlock passes on what was fetched under it.
            if outstanding.has_fetches {
                member.accumulates.acquire(&mut self.accessor.clock);
            }
        }
    }

    /// For a synchronization that has succeeded.
    pub(super) fn acquire(&mut self, mpi: &Rank, site: SiteId, handle: u32, step: Synchronization) {
        let accessor = &mut self.accessor;
        let (Some(own), clock) = (accessor.windows.get_mut(&handle), &mut accessor.clock) else {
            return;
        };
        let window = own.window.clone();
        let member = |rank: u32| window.members.get(rank as usize);
        let targets = step.completes().map(|target| own.accessed(target));
        for target in targets.into_iter().flatten() {
            let outstanding = own.outstanding.entry(target).or_default();
            if std::mem::take(&mut outstanding.has_fetches) {
                window.members[target as usize].accumulates.acquire(clock);
            }
            if outstanding.writes.is_none() {
                own.outstanding.remove(&target);
            }
        }
        match step {
            Synchronization::Fence => own.fence += 1,
            Synchronization::Start(group) => {
                own.started = mpi.window_members(handle, group);
                let targets = own.started.iter().flatten().copied();
                (targets.filter_map(member)).for_each(|target| target.posts.acquire(clock));
            }
            Synchronization::Wait => {
                let me = &window.members[own.me as usize];
                me.completions.acquire(clock);
                let now = accessor.now();
                (me.arriving.lock().drain(..)).for_each(|writes| writes.complete(now));
            }
            Synchronization::Lock {
                target,
                is_exclusive,
            } => {
                let target = target.map(|target| target as u32);
                match target.map(member) {
                    // MPI_PROC_NULL
                    Some(None) => return,
                    None => window.exclusive_unlocks.acquire(clock),
                    Some(Some(target)) => {
                        target.exclusive_unlocks.acquire(clock);
                        if is_exclusive {
                            target.shared_unlocks.acquire(clock);
                            window.unlocks_of_all.acquire(clock);
                        }
                    }
                }
                own.locks.insert(target, is_exclusive);
                let lock = Part::new(self.rank, site, "");
                let access = own.in_fence_epoch(|epoch| {
                    epoch.locks.insert(target, lock.clone());
                    epoch.accesses.get(&target).cloned()
                });
                self.note_lock_in_fence(access, lock);
            }
            _ => {}
        }
    }

    /// For an access that the engine has accepted.
    pub(super) fn use_fence_epoch(&self, own: &Membership, target: u32) {
        if own.has_lock() || own.started.is_some() {
            return;
        }
        let access = self.part("");
        let lock = own.in_fence_epoch(|epoch| {
            for key in [None, Some(target)] {
                epoch.accesses.entry(key).or_insert_with(|| access.clone());
            }
            (epoch.locks.get(&Some(target)).or(epoch.locks.get(&None))).cloned()
        });
        self.note_lock_in_fence(lock, access);
    }

    fn note_lock_in_fence(&self, earlier: Option<Part>, later: Part) {
        if let Some(earlier) = earlier {
            let message =
                "a rank's window is locked between two fences that expose it to an access";
            self.checker
                .log
                .note(LOCK_IN_FENCE, message, [earlier, later]);
        }
    }
}
