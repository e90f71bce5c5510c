//! A worker's ready tasks, first in, first out.
//!
//! The owner uses plain loads and stores. A thief leaves the ring alone and only marks an entry as
//! taken. When the two race, both run the task, which costs one needless poll and loses no wake.

#[cfg(loom)]
use loom::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize, Ordering};
#[cfg(not(loom))]
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize, Ordering};

const ABSENT: u8 = 0;
const READY: u8 = 1;
/// Still in the ring, but another worker runs it.
const TAKEN: u8 = 2;

pub(crate) struct Queue {
    head: AtomicUsize,
    tail: AtomicUsize,
    /// Holds each task at most once, so it never fills.
    ring: Box<[AtomicU32]>,
    marks: Box<[AtomicU8]>,
}

impl Queue {
    pub(crate) fn new(tasks: usize) -> Self {
        Self {
            head: AtomicUsize::new(0),
            tail: AtomicUsize::new(0),
            ring: (0..tasks.next_power_of_two())
                .map(|_| AtomicU32::new(0))
                .collect(),
            marks: (0..tasks).map(|_| AtomicU8::new(ABSENT)).collect(),
        }
    }

    #[inline]
    fn slot(&self, position: usize) -> &AtomicU32 {
        &self.ring[position & (self.ring.len() - 1)]
    }

    /// Exact for the owner, and a hint for others.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.tail
            .load(Ordering::Relaxed)
            .saturating_sub(self.head.load(Ordering::Relaxed))
    }

    /// For the owner.
    #[inline]
    pub(crate) fn push(&self, task: usize) {
        let mark = &self.marks[task];
        if mark.load(Ordering::Relaxed) == ABSENT {
            let tail = self.tail.load(Ordering::Relaxed);
            self.slot(tail).store(task as u32, Ordering::Relaxed);
            self.tail.store(tail + 1, Ordering::Relaxed);
        }
        #[cfg(not(loom))]
        mark.store(READY, Ordering::Release);
        // loom lets a store slip between the read and the write of a thief's exchange.
        #[cfg(loom)]
        mark.swap(READY, Ordering::Release);
    }

    /// For the owner.
    #[inline]
    pub(crate) fn pop(&self) -> Option<usize> {
        while self.len() > 0 {
            let head = self.head.load(Ordering::Relaxed);
            let task = self.slot(head).load(Ordering::Relaxed) as usize;
            self.head.store(head + 1, Ordering::Relaxed);
            let mark = self.marks[task].load(Ordering::Relaxed);
            self.marks[task].store(ABSENT, Ordering::Relaxed);
            if mark == READY {
                return Some(task);
            }
        }
        None
    }

    /// For the owner: swaps the entry at `place` with the first.
    pub(crate) fn promote(&self, place: usize) {
        let head = self.head.load(Ordering::Relaxed);
        let first = self.slot(head).load(Ordering::Relaxed);
        let chosen = self.slot(head + place).swap(first, Ordering::Relaxed);
        self.slot(head).store(chosen, Ordering::Relaxed);
    }

    /// The tasks that seem to be ready, the last first.
    pub(crate) fn peek(&self) -> impl Iterator<Item = usize> {
        (self.head.load(Ordering::Relaxed)..self.tail.load(Ordering::Relaxed))
            .rev()
            .take(self.marks.len())
            .map(|position| self.slot(position).load(Ordering::Relaxed) as usize)
            .filter(|&task| self.marks[task].load(Ordering::Relaxed) == READY)
    }

    /// For any thread: true if `task` was ready, and is now the caller's to run.
    pub(crate) fn steal(&self, task: usize) -> bool {
        (self.marks[task].compare_exchange(READY, TAKEN, Ordering::Acquire, Ordering::Relaxed))
            .is_ok()
    }
}
