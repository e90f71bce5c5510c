//! Tells a rank that only spins from one that does a little work between its polls.
//!
//! Their timing is alike, but the memory of the first comes back to what it was.

use std::hash::Hasher;
use std::time::{Duration, Instant};

use rustc_hash::FxHasher;
use wasmpi_engine::Rank;

use super::observer::RankChecker;

/// A loop may poll for several things in turn, so memory is compared for at least this many polls,
/// and for this part of the time that ranks may poll.
const FEWEST_POLLS: u32 = 8;
const PARTS_OF_PATIENCE: u32 = 10;

/// What a rank that is suspected of spinning has found out.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Verdict {
    #[default]
    NotAsked,
    Asked,
    Repeats,
    Works,
}

/// The rank's memory at the first poll after it was asked, and the effort since.
pub(super) struct Comparison {
    digest: u64,
    polls: u32,
    spent: Duration,
}

fn digest(mpi: &Rank) -> u64 {
    let (memory, mut hasher, mut page) = (mpi.memory(), FxHasher::default(), [0; 4096]);
    for address in (0..memory.len()).step_by(page.len()) {
        if memory.read(address as u64, &mut page).is_ok() {
            hasher.write(&page);
        }
    }
    hasher.finish()
}

impl RankChecker {
    /// After a poll that found nothing.
    pub(super) fn compare_polls(&mut self, mpi: &Rank) {
        if *self.shared.activity.verdict.lock() != Verdict::Asked {
            self.comparison = None;
            return;
        }
        let (start, digest) = (Instant::now(), digest(mpi));
        let first = self.comparison.get_or_insert(Comparison {
            digest,
            polls: 0,
            spent: Duration::ZERO,
        });
        first.polls += 1;
        first.spent += start.elapsed();
        if first.polls > 1 && first.digest == digest {
            self.answer_poll_watch(Verdict::Repeats);
        } else if first.polls > FEWEST_POLLS
            && first.spent > self.checker.patience / PARTS_OF_PATIENCE
        {
            self.answer_poll_watch(Verdict::Works);
        }
    }

    pub(super) fn answer_poll_watch(&mut self, answer: Verdict) {
        let mut verdict = self.shared.activity.verdict.lock();
        if *verdict == Verdict::Asked {
            *verdict = answer;
        }
    }
}
