//! CPU contention: notices when other processes compete for a worker's core.
//!
//! A message to a worker that is off its core waits for a whole time slice, and spinning only uses
//! up the spinner's own. So a contended worker does not spin, and its tasks run where they are
//! woken.

use std::time::{Duration, Instant};

use wasmpi_platform::Times;

use crate::Scheduler;

/// A worker is judged once it has wanted to run for this long.
const WINDOW: Duration = Duration::from_millis(25);
/// Its core is contended if it had to wait for more than one part in this many.
const PARTS: u32 = 3;
/// How long it then counts as contended, before it is tried again.
const SPELL: Duration = Duration::from_millis(250);
const WORKERS_IN_A_TICK: usize = 8;

#[derive(Clone, Copy)]
enum Verdict {
    Unknown,
    Watched(Times),
    Contended { until: Instant },
}

impl Verdict {
    fn next(self, now: Instant, times: impl FnOnce() -> Option<Times>) -> Self {
        if matches!(self, Self::Contended { until } if now < until) {
            return self;
        }
        let Some(times) = times() else {
            return Self::Unknown;
        };
        let Self::Watched(start) = self else {
            return Self::Watched(times);
        };
        let waited = times.waiting.saturating_sub(start.waiting);
        match waited + times.running.saturating_sub(start.running) {
            wanted if wanted < WINDOW => self,
            wanted if waited * PARTS > wanted => Self::Contended { until: now + SPELL },
            _ => Self::Watched(times),
        }
    }
}

#[derive(Default)]
pub(crate) struct Contention {
    verdicts: Vec<Verdict>,
    latest: usize,
}

impl Contention {
    pub(crate) fn tick(&mut self, scheduler: &Scheduler, now: Instant) {
        self.verdicts.resize(scheduler.regular, Verdict::Unknown);
        for _ in 0..scheduler.regular.min(WORKERS_IN_A_TICK) {
            self.latest = (self.latest + 1) % scheduler.regular;
            let (worker, verdict) = (
                scheduler.worker(self.latest),
                &mut self.verdicts[self.latest],
            );
            // A job that sleeps should cost nothing.
            if !worker.inbox.is_asleep() || worker.is_contended() {
                *verdict = verdict.next(now, || worker.times());
                worker.set_contended(matches!(verdict, Verdict::Contended { .. }));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_long_waiting_makes_a_spell_of_contention() {
        let now = Instant::now();
        let after = |verdict: Verdict, now, running, waiting| {
            let [running, waiting] = [running, waiting].map(Duration::from_millis);
            verdict.next(now, || Some(Times { running, waiting }))
        };
        let is_contended = |verdict| matches!(verdict, Verdict::Contended { .. });
        let start = after(Verdict::Unknown, now, 0, 0);
        assert!(!is_contended(after(start, now, 5, 5)));
        assert!(!is_contended(after(start, now, 25, 5)));
        let contended = after(start, now, 15, 15);
        assert!(is_contended(after(contended, now + SPELL / 2, 100, 15)));
        assert!(!is_contended(after(contended, now + SPELL, 100, 100)));
    }
}
