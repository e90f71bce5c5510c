//! Bounds the memory that guests can make the checker hold for messages and collectives.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::Checker;

const MOST_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(super) struct Budget {
    used: AtomicUsize,
    is_spent: AtomicBool,
}

/// Some of the budget, until it is dropped.
pub(super) struct Share(&'static Budget, usize);

impl Drop for Share {
    fn drop(&mut self) {
        self.0.used.fetch_sub(self.1, Relaxed);
    }
}

impl Budget {
    /// Whether a record was left out. From then on the others could be paired wrongly.
    pub(super) fn is_spent(&self) -> bool {
        self.is_spent.load(Relaxed)
    }
}

impl Checker {
    /// Room for a record, unless the budget is or ever was spent.
    pub(super) fn afford(&'static self, bytes: usize) -> Option<Share> {
        let budget = &self.budget;
        if budget.is_spent() {
            return None;
        }
        let share = Share(budget, bytes.min(MOST_BYTES));
        if budget.used.fetch_add(share.1, Relaxed) + share.1 < MOST_BYTES {
            return Some(share);
        }
        budget.is_spent.store(true, Relaxed);
        self.log.unchecked(
            "the records of unfinished messages and collectives passed 256 MiB, and later ones were not compared",
            "check a smaller problem",
        );
        None
    }
}
