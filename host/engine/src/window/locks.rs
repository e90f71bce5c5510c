//! The locks of a window's members on one node.
//!
//! A lock that fits those held is granted at once, even past origins that wait, since a holder may
//! depend on it. Only so many may pass the origin that has waited longest, so none starves.

use std::collections::VecDeque;

use smallvec::SmallVec;

const MOST_OVERTAKERS: u32 = 16;

/// Members are by their position on the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lock {
    Shared(u32),
    Exclusive(u32),
    All,
}

impl Lock {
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
    members: Box<[Holders]>,
    /// Those who hold the lock of all members, and those who hold any exclusive one.
    all: Holders,
    waiters: VecDeque<Waiter>,
    overtakers: u32,
}

impl Locks {
    pub(super) fn new(members: u32) -> Self {
        Self {
            members: vec![Holders::default(); members as usize].into(),
            all: Holders::default(),
            waiters: VecDeque::new(),
            overtakers: 0,
        }
    }

    /// Takes the lock, or queues for it and returns false.
    pub(super) fn acquire(&mut self, waiter: Waiter) -> bool {
        let is_taken = self.take(waiter, self.waiters.front().copied());
        if !is_taken {
            self.waiters.push_back(waiter);
        }
        is_taken
    }

    /// Gives a lock back, and returns the origins that now have theirs.
    pub(super) fn release(&mut self, lock: Lock) -> SmallVec<[u32; 2]> {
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
mod tests {
    use super::*;

    /// Origins take random locks and give them back in random order, for ever.
    #[test]
    fn held_locks_never_conflict_and_nobody_starves() {
        const ORIGINS: u32 = 8;
        for seed in 0..200 {
            let (mut random, mut locks) = (fastrand::Rng::with_seed(seed), Locks::new(3));
            let mut wanted = [None::<(Lock, u32)>; ORIGINS as usize];
            let mut held = [None::<Lock>; ORIGINS as usize];
            for step in 0..5000 {
                let origin = random.u32(..ORIGINS);
                let granted = if let Some(lock) = held[origin as usize].take() {
                    locks.release(lock).to_vec()
                } else if let Some((lock, since)) = wanted[origin as usize] {
                    assert!(step - since < 1500, "seed {seed}: {lock:?} starves");
                    continue;
                } else {
                    let member = random.u32(..3);
                    let lock = match random.u32(..=seed as u32 % 20 + 2) {
                        0 => Lock::Exclusive(member),
                        odd if odd % 2 == 1 => Lock::All,
                        _ => Lock::Shared(member),
                    };
                    wanted[origin as usize] = Some((lock, step));
                    let waiter = Waiter {
                        origin,
                        lock,
                        holds_another: false,
                    };
                    Vec::from_iter(locks.acquire(waiter).then_some(origin))
                };
                for origin in granted {
                    let (lock, _) = wanted[origin as usize].take().unwrap();
                    let conflict = held.iter().flatten().find(|other| other.conflicts(lock));
                    assert_eq!(conflict, None, "seed {seed}: {lock:?} was granted");
                    held[origin as usize] = Some(lock);
                }
            }
        }
    }
}
