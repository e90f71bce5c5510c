//! The shared pointer and the locks of atomic mode, which live on the first member's node.
//!
//! Members there use them at once. The others ask the first member, so the file system is never
//! asked for a lock.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::File;
use super::packets::Signal;

/// Each new lock is compared with all that are held. Past this many, it waits.
const MOST_HELD: usize = 256;

/// A member, and one of its requests.
type Asker = (u32, u32);

#[derive(Serialize, Deserialize)]
pub(super) struct Lock {
    pub(super) bytes: Range<u64>,
    pub(super) is_exclusive: bool,
}

impl Lock {
    fn excludes(&self, other: &Self) -> bool {
        (self.is_exclusive || other.is_exclusive)
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
    }
}

/// Locks are granted in the order in which they were asked for, so that none starves.
#[derive(Default)]
struct Locks {
    held: Vec<(Asker, Lock)>,
    waiting: VecDeque<(Asker, Lock)>,
}

impl Locks {
    fn grant_next(&mut self) -> Option<Asker> {
        let (asker, lock) = self.waiting.pop_front_if(|(_, lock)| {
            self.held.len() < MOST_HELD && !self.held.iter().any(|(_, held)| held.excludes(lock))
        })?;
        self.held.push((asker, lock));
        Some(asker)
    }
}

#[derive(Default)]
pub(super) struct Home {
    /// A position in the view.
    pointer: AtomicU64,
    locks: Mutex<Locks>,
}

impl Home {
    /// Moves the pointer on, and gives where it was.
    pub(super) fn advance(&self, bytes: u64) -> u64 {
        let moved = |position: u64| Some(position.saturating_add(bytes));
        let (Ok(old) | Err(old)) = self.pointer.fetch_update(Relaxed, Relaxed, moved);
        old
    }

    pub(super) fn replace_pointer(&self, position: u64) -> u64 {
        self.pointer.swap(position, Relaxed)
    }

    /// Changes the locks, and gives those that are then granted.
    fn change_locks(&self, change: impl FnOnce(&mut Locks)) -> Vec<Asker> {
        let mut locks = self.locks.lock();
        change(&mut locks);
        std::iter::from_fn(|| locks.grant_next()).collect()
    }
}

impl File {
    fn is_at_home(&self) -> bool {
        self.communicator.node_map.leader() == 0
    }

    /// Moves the shared pointer on, and gives where it was.
    pub(super) async fn advance_shared(&self, bytes: u64) -> u64 {
        if self.is_at_home() {
            return self.local.home.advance(bytes);
        }
        self.send((0, self.running()), &Signal::Advance(bytes));
        self.answer().await
    }

    /// Returns once the running task holds `lock`.
    pub(super) async fn lock(&self, lock: Lock) {
        self.tell_home(Signal::Lock(lock));
        self.answer().await;
    }

    pub(super) fn unlock(&self) {
        self.tell_home(Signal::Unlock);
    }

    fn tell_home(&self, signal: Signal) {
        match self.is_at_home() {
            true => self.serve(signal, (self.communicator.me, self.running())),
            false => self.send((0, self.running()), &signal),
        }
    }

    /// Does the home's part.
    pub(super) fn serve(&self, signal: Signal, asker: Asker) {
        let home = &self.local.home;
        let granted = match signal {
            Signal::Advance(bytes) => {
                return self.send(asker, &Signal::Answer(home.advance(bytes)));
            }
            Signal::Lock(lock) => home.change_locks(|locks| locks.waiting.push_back((asker, lock))),
            Signal::Unlock => home.change_locks(|locks| locks.held.retain(|held| held.0 != asker)),
            Signal::Answer(_) => return,
        };
        for asker in granted {
            self.send(asker, &Signal::Answer(0));
        }
    }
}
