//! The chain of computing and messages that a simulated job's time consists of.
//!
//! A rank's life is cut into stretches where something that it waited for wakes it. Each stretch
//! names the one that caused it, so the chain is followed back from the rank that ends last.

use parking_lot::Mutex;
use wasmpi_simulation::Cause;

/// Each takes 24 bytes. A job that has more gets no critical path.
const MOST_STRETCHES: usize = 2_000_000;

struct Stretch {
    rank: u32,
    start: u64,
    /// The stretch that woke it, and when that acted. A rank's first names itself.
    cause: u32,
    caused_at: u64,
}

pub(super) struct Stretches(Mutex<Recorded>);

struct Recorded {
    all: Vec<Stretch>,
    /// Of each rank.
    latest: Vec<u32>,
}

impl Stretches {
    pub(super) fn new(ranks: u32) -> Self {
        let first = |rank| Stretch {
            rank,
            start: 0,
            cause: rank,
            caused_at: 0,
        };
        Self(Mutex::new(Recorded {
            all: (0..ranks).map(first).collect(),
            latest: (0..ranks).collect(),
        }))
    }

    pub(super) fn latest(&self, rank: u32) -> u32 {
        self.0.lock().latest[rank as usize]
    }

    pub(super) fn note_wake(&self, rank: u32, now: u64, cause: Cause) {
        let Recorded { all, latest } = &mut *self.0.lock();
        // What a rank did itself, it did in its latest stretch or before.
        if all.len() < MOST_STRETCHES && all[cause.id as usize].rank != rank {
            latest[rank as usize] = all.len() as u32;
            all.push(Stretch {
                rank,
                start: now,
                cause: cause.id,
                caused_at: cause.sent.unwrap_or(now),
            });
        }
    }

    /// The ranks and times at which the path to `rank` at `end` turns, from the job's start.
    pub(super) fn path_to(&self, rank: u32, mut end: u64) -> Vec<(u32, u64)> {
        let Recorded { all, latest } = &*self.0.lock();
        let (mut path, mut index) = (Vec::new(), latest[rank as usize]);
        while all.len() < MOST_STRETCHES {
            let stretch = &all[index as usize];
            path.extend([(stretch.rank, end), (stretch.rank, stretch.start.min(end))]);
            if stretch.cause == index {
                break;
            }
            (index, end) = (stretch.cause, stretch.caused_at.min(end));
        }
        path.reverse();
        path
    }
}
