//! How other threads wake a worker's tasks: one bit for each task, and a doorbell.
//!
//! The doorbell and the first 448 bits share a cache line, so waking many ranks of another worker
//! moves that one line and touches none of the tasks.

#[cfg(loom)]
use loom::sync::atomic::{AtomicU64, Ordering};
#[cfg(not(loom))]
use std::sync::atomic::{AtomicU64, Ordering};

const QUIET: u64 = 0;
const RUNG: u64 = 1;
const ASLEEP: u64 = 2;

const WORDS_IN_LINE: usize = 16;

/// Processors fetch cache lines in pairs.
#[derive(Default)]
#[repr(align(128))]
struct Line([AtomicU64; WORDS_IN_LINE]);

pub(crate) struct Inbox {
    /// The doorbell, then the bits.
    lines: Box<[Line]>,
    words: usize,
}

impl Inbox {
    pub(crate) fn new(tasks: usize) -> Self {
        let words = tasks.div_ceil(64);
        let lines = (0..=words / WORDS_IN_LINE).map(|_| Line::default());
        Self {
            lines: lines.collect(),
            words,
        }
    }

    #[inline]
    fn doorbell(&self) -> &AtomicU64 {
        &self.lines[0].0[0]
    }

    fn word(&self, index: usize) -> &AtomicU64 {
        &self.lines[(index + 1) / WORDS_IN_LINE].0[(index + 1) % WORDS_IN_LINE]
    }

    /// Marks `task` as ready. True if the owner sleeps, and the caller must wake it.
    #[must_use]
    pub(crate) fn post(&self, task: usize) -> bool {
        self.word(task / 64)
            .fetch_or(1 << (task % 64), Ordering::Release);
        self.doorbell().swap(RUNG, Ordering::AcqRel) == ASLEEP
    }

    #[inline]
    pub(crate) fn is_rung(&self) -> bool {
        self.doorbell().load(Ordering::Relaxed) == RUNG
    }

    pub(crate) fn is_asleep(&self) -> bool {
        self.doorbell().load(Ordering::Relaxed) == ASLEEP
    }

    /// For the owner: takes every ready task.
    #[inline]
    pub(crate) fn drain(&self, mut ready: impl FnMut(usize)) {
        if !self.is_rung() {
            return;
        }
        self.doorbell().swap(QUIET, Ordering::AcqRel);
        for index in 0..self.words {
            if self.word(index).load(Ordering::Relaxed) != 0 {
                tasks_in(index, self.word(index).swap(0, Ordering::Acquire)).for_each(&mut ready);
            }
        }
    }

    /// For the owner: true if it may sleep, in which case the next `post` asks to wake it.
    pub(crate) fn lie_down(&self) -> bool {
        self.change(QUIET, ASLEEP)
    }

    /// For the owner, after its sleep.
    pub(crate) fn get_up(&self) {
        self.change(ASLEEP, QUIET);
    }

    fn change(&self, from: u64, to: u64) -> bool {
        (self
            .doorbell()
            .compare_exchange(from, to, Ordering::AcqRel, Ordering::Acquire))
        .is_ok()
    }

    /// The tasks that seem to be ready.
    pub(crate) fn peek(&self) -> impl Iterator<Item = usize> {
        (0..self.words).flat_map(|index| tasks_in(index, self.word(index).load(Ordering::Relaxed)))
    }

    /// For any thread: true if `task` was ready, and is now the caller's to run.
    pub(crate) fn steal(&self, task: usize) -> bool {
        let bit = 1 << (task % 64);
        self.word(task / 64).fetch_and(!bit, Ordering::Acquire) & bit != 0
    }
}

fn tasks_in(word: usize, mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(word * 64 + lowest)
    })
}
