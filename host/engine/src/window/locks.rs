//! The locks of a window's members on one node.
//!
//! A lock that fits those held is granted at once, even past origins that wait, since a holder may
//! depend on it. Only so many may pass the origin that has waited longest, so none starves.
//!
//! That takes one table for the node. So that locks of different members do not pass through it, a
//! member's holders move out into an atomic word while nobody waits for it or holds all members.

use std::collections::VecDeque;

use crossbeam_utils::CachePadded;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::transport::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::transport::sync::{AtomicU32, SpinLock};

const MOST_OVERTAKERS: u32 = 16;

/// A member's word counts its shared holders, or is one of these.
const HELD_EXCLUSIVELY: u32 = 1 << 30;
const IN_TABLE: u32 = u32::MAX;

/// Members are by their position on the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lock {
    Shared(u32),
    Exclusive(u32),
    All,
}

impl Lock {
    fn member(self) -> Option<u32> {
        match self {
            Self::Shared(member) | Self::Exclusive(member) => Some(member),
            Self::All => None,
        }
    }

    fn conflicts(self, other: Self) -> bool {
        match (self, other) {
            (Self::Exclusive(_), Self::All) | (Self::All, Self::Exclusive(_)) => true,
            (Self::Exclusive(one), Self::Exclusive(other) | Self::Shared(other))
            | (Self::Shared(one), Self::Exclusive(other)) => one == other,
            _ => false,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Waiter {
    pub(super) origin: u32,
    pub(super) lock: Lock,
    /// Then it gives way to nobody, who might be waiting for that other lock.
    pub(super) holds_another: bool,
}

#[derive(Clone, Copy, Default)]
struct Holders {
    shared: u32,
    exclusive: u32,
}

pub(super) struct Locks {
    words: Box<[CachePadded<AtomicU32>]>,
    /// With the members whose holders are in their words.
    table: CachePadded<SpinLock<(Table, FxHashSet<u32>)>>,
}

impl Locks {
    pub(super) fn new(members: u32) -> Self {
        Self {
            words: (0..members)
                .map(|_| AtomicU32::new(IN_TABLE).into())
                .collect(),
            table: SpinLock::new((Table::new(members), FxHashSet::default())).into(),
        }
    }

    /// Takes the lock, or queues for it and returns false.
    pub(super) fn acquire(&self, waiter: Waiter) -> bool {
        let take = |word| match (waiter.lock, word) {
            (Lock::Exclusive(_), 0) => Some(HELD_EXCLUSIVELY),
            (Lock::Shared(_), ..HELD_EXCLUSIVELY) => Some(word + 1),
            _ => None,
        };
        (self.word(waiter.lock))
            .is_some_and(|word| word.fetch_update(Acquire, Relaxed, take).is_ok())
            || self.in_table(waiter.lock, |table| table.acquire(waiter))
    }

    /// Gives a lock back, and returns the origins that now have theirs.
    pub(super) fn release(&self, lock: Lock) -> SmallVec<[u32; 2]> {
        let give = |word| match (lock, word) {
            (Lock::Exclusive(_), HELD_EXCLUSIVELY) => Some(0),
            (Lock::Shared(_), 1..HELD_EXCLUSIVELY) => Some(word - 1),
            _ => None,
        };
        match self
            .word(lock)
            .map(|word| word.fetch_update(Release, Relaxed, give))
        {
            Some(Ok(_)) => SmallVec::new(),
            _ => self.in_table(lock, |table| table.release(lock)),
        }
    }

    fn word(&self, lock: Lock) -> Option<&AtomicU32> {
        lock.member().map(|member| &*self.words[member as usize])
    }

    /// Changes the table while it has all the holders that matter to `lock`.
    fn in_table<R>(&self, lock: Lock, change: impl FnOnce(&mut Table) -> R) -> R {
        self.table.with(|(table, outside)| {
            let mut bring_in = |member| match self.words[member as usize].swap(IN_TABLE, AcqRel) {
                HELD_EXCLUSIVELY => table.count(Lock::Exclusive(member), 1),
                shared => table.count(Lock::Shared(member), shared as i32),
            };
            match lock.member() {
                Some(member) => drop(outside.take(&member).map(bring_in)),
                None => outside.drain().for_each(|member| _ = bring_in(member)),
            }
            let result = change(table);
            if let Some(member) = lock.member().filter(|&member| table.is_quiet(member)) {
                let Holders { shared, exclusive } =
                    std::mem::take(&mut table.members[member as usize]);
                table.all.exclusive -= exclusive.min(table.all.exclusive);
                let word = if exclusive > 0 {
                    HELD_EXCLUSIVELY
                } else {
                    shared.min(HELD_EXCLUSIVELY)
                };
                self.words[member as usize].store(word, Release);
                outside.insert(member);
            }
            result
        })
    }
}

struct Table {
    members: Box<[Holders]>,
    /// Those who hold the lock of all members, and those who hold any exclusive one.
    all: Holders,
    waiters: VecDeque<Waiter>,
    overtakers: u32,
}

impl Table {
    fn new(members: u32) -> Self {
        Self {
            members: vec![Holders::default(); members as usize].into(),
            all: Holders::default(),
            waiters: VecDeque::new(),
            overtakers: 0,
        }
    }

    /// Whether a member's lock is decided by its own holders alone.
    fn is_quiet(&self, member: u32) -> bool {
        let is_elsewhere = |waiter: &Waiter| waiter.lock.member().is_some_and(|it| it != member);
        self.all.shared == 0 && self.waiters.iter().all(is_elsewhere)
    }

    fn acquire(&mut self, waiter: Waiter) -> bool {
        let is_taken = self.take(waiter, self.waiters.front().copied());
        if !is_taken {
            self.waiters.push_back(waiter);
        }
        is_taken
    }

    fn release(&mut self, lock: Lock) -> SmallVec<[u32; 2]> {
        let (mut granted, mut index) = (SmallVec::new(), 0);
        if self.count(lock, -1) > 0 {
            return granted;
        }
        while let Some(&waiter) = self.waiters.get(index) {
            if !self.take(waiter, self.waiters.front().copied().filter(|_| index > 0)) {
                index += 1;
                continue;
            }
            self.waiters.remove(index);
            granted.push(waiter.origin);
            if index == 0 {
                self.overtakers = 0;
            }
            // Whoever else waited for the released lock now waits for this one.
            if matches!(waiter.lock, Lock::Exclusive(_)) && waiter.lock == lock {
                break;
            }
        }
        granted
    }

    fn take(&mut self, waiter: Waiter, oldest: Option<Waiter>) -> bool {
        let fits = match waiter.lock {
            Lock::All => self.all.exclusive == 0,
            Lock::Shared(member) => self.members[member as usize].exclusive == 0,
            Lock::Exclusive(member) => {
                let Holders { shared, exclusive } = self.members[member as usize];
                shared == 0 && exclusive == 0 && self.all.shared == 0
            }
        };
        let overtakes = oldest.is_some_and(|oldest| oldest.lock.conflicts(waiter.lock));
        if !fits || overtakes && self.overtakers >= MOST_OVERTAKERS && !waiter.holds_another {
            return false;
        }
        self.overtakers = self.overtakers.saturating_add(overtakes.into());
        self.count(waiter.lock, 1);
        true
    }

    /// Changes how many hold a lock, and returns that number.
    fn count(&mut self, lock: Lock, change: i32) -> u32 {
        let holders = match lock {
            Lock::All => &mut self.all.shared,
            Lock::Shared(member) => &mut self.members[member as usize].shared,
            Lock::Exclusive(member) => {
                self.all.exclusive = self.all.exclusive.saturating_add_signed(change);
                &mut self.members[member as usize].exclusive
            }
        };
        *holders = holders.saturating_add_signed(change);
        *holders
    }
}

#[cfg(test)]
mod tests;
