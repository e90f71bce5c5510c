//! What a task asks of the scheduler during its turn: whether to spin, and when to yield.

use std::future::poll_fn;
use std::sync::atomic::Ordering;
use std::task::Poll;
use std::time::Instant;

use super::worker::{TURN_BUDGET, Worker, current};

const SPINS_BETWEEN_CLOCK_READS: u32 = 128;

/// Whether another rank is ready that this worker should run instead of spinning.
#[inline]
pub fn has_other_work() -> bool {
    current().is_none_or(|worker| worker.has_ready_task())
}

/// Counts one call against this turn. True when the budget is used up: the caller then serves
/// incoming work and awaits [`yield_now`].
#[inline]
pub fn spend() -> bool {
    current().is_some_and(|worker| {
        let left = worker.own.budget.load(Ordering::Relaxed);
        worker.own.budget.store(
            left.checked_sub(1).unwrap_or(TURN_BUDGET),
            Ordering::Relaxed,
        );
        left == 0
    })
}

/// Lets the other ready ranks of this worker run first.
pub fn yield_now() -> impl Future<Output = ()> {
    let mut has_yielded = false;
    poll_fn(move |context| {
        if has_yielded {
            return Poll::Ready(());
        }
        has_yielded = true;
        if let Some(worker) = current() {
            worker.poll_links();
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}

/// The part of a task's turn between two calls of [`spend`]. Any thread may ask whether it is over.
pub struct Stretch(Option<(&'static Worker, (u64, u32))>);

impl Stretch {
    /// That of the calling task.
    pub fn current() -> Self {
        Self(current().map(|worker| (worker, Self::position(worker))))
    }

    /// Whether the task has neither spent nor left its worker since.
    pub fn goes_on(&self) -> bool {
        (self.0).is_some_and(|(worker, position)| Self::position(worker) == position)
    }

    fn position(worker: &Worker) -> (u64, u32) {
        (worker.turns(), worker.own.budget.load(Ordering::Relaxed))
    }
}

/// One spell of busy waiting: `while spin.again() { if arrived() { return } }`, then park.
#[derive(Default)]
pub struct Spin {
    spins: u32,
    since: Option<Instant>,
}

impl Spin {
    /// Pauses briefly and polls the links to other nodes. False when it is better to park.
    #[inline]
    pub fn again(&mut self) -> bool {
        let Some(worker) = current() else {
            return false;
        };
        if worker.has_ready_task() || worker.patience.is_zero() || worker.is_contended() {
            return false;
        }
        worker.poll_links();
        std::hint::spin_loop();
        self.spins += 1;
        !self.spins.is_multiple_of(SPINS_BETWEEN_CLOCK_READS)
            || self.since.get_or_insert_with(Instant::now).elapsed() < worker.patience
    }
}
