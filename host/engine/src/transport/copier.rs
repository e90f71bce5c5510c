//! Which rank copies long data between two cores.
//!
//! No flag of the processor tells which is faster, and the answer changes when threads move between
//! cores. So a node tries both now and then on the program's own messages, and keeps the better.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use super::{EAGER_LIMIT, SHORT_BYTES};

/// The rank that does most of a copy between two cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copier {
    /// With fast string moves, it overwrites the receiver's cache lines without fetching them, and
    /// keeps its own, which it would otherwise have to win back when it next writes its buffer.
    Sender,
    /// It fetches each line once, where a sender's ordinary stores would move the line both ways.
    Receiver,
}

impl Copier {
    /// The longest data that reaches another worker sooner through its mailbox than by rendezvous.
    #[inline]
    pub(super) fn ring_bytes(self) -> usize {
        match self {
            Self::Sender => EAGER_LIMIT,
            Self::Receiver => SHORT_BYTES,
        }
    }

    /// Below this, inviting the sender to a copy costs more than it saves.
    #[inline]
    pub(super) fn cooperative_bytes(self) -> usize {
        match self {
            Self::Sender => 12 << 10,
            Self::Receiver => 48 << 10,
        }
    }

    /// The most of a cooperative copy that a rank takes at a time.
    pub(super) fn part_bytes(self) -> usize {
        match self {
            Self::Sender => 64 << 10,
            Self::Receiver => 32 << 10,
        }
    }
}

/// How a node chooses its [`Copier`].
#[derive(Clone, Copy, Debug)]
pub enum CopierPolicy {
    /// Always this one.
    Fixed(Copier),
    /// By timing both with this monotonic clock.
    Measured(fn() -> Duration),
}

/// A rank reads the clock once it has received so much long data.
const BYTES_PER_REPORT: usize = 256 << 10;
/// The reports that one lap of a trial times, after one that lets the caches settle.
const REPORTS_PER_LAP: u32 = 4;
/// The other copier must be this much faster than the laps before and after it.
const MARGIN: f64 = 1.03;
/// The pause after a trial is between these multiples of its length, and doubles while nothing changes.
const PAUSES: (u32, u32) = (2, 32);
/// A trial whose rank has reported nothing for so long is given up.
const PATIENCE: Duration = Duration::from_millis(100);

/// A node's copier. All its ranks change at once, because one rank's choice alone hardly shows in
/// the pace of ranks that wait for each other.
pub(crate) struct CopierChoice {
    is_sender: CachePadded<AtomicBool>,
    clock: Option<fn() -> Duration>,
    trials: CachePadded<Mutex<Trials>>,
}

impl CopierChoice {
    pub(crate) fn new(policy: CopierPolicy) -> Self {
        let (copier, clock) = match policy {
            CopierPolicy::Fixed(copier) => (copier, None),
            CopierPolicy::Measured(clock) => (Copier::Receiver, Some(clock)),
        };
        Self {
            is_sender: CachePadded::new(AtomicBool::new(copier == Copier::Sender)),
            clock,
            trials: CachePadded::new(Mutex::new(Trials::new(copier))),
        }
    }

    /// It may change at any time, also during a transfer.
    #[inline]
    pub(crate) fn get(&self) -> Copier {
        match self.is_sender.load(Relaxed) {
            true => Copier::Sender,
            false => Copier::Receiver,
        }
    }

    /// Tells that `rank` has received `bytes` of long data since its last report, and returns how
    /// many of them are still to be reported.
    pub(crate) fn report(&self, rank: u32, bytes: usize) -> usize {
        if bytes < BYTES_PER_REPORT {
            return bytes;
        }
        let Some((clock, mut trials)) = self
            .clock
            .and_then(|it| Some((it, self.trials.try_lock()?)))
        else {
            return bytes;
        };
        let copier = trials.report(rank, bytes, clock());
        // A store would take the line from every reader.
        if copier != self.get() {
            self.is_sender.store(copier == Copier::Sender, Relaxed);
        }
        0
    }
}

struct Trials {
    best: Copier,
    pause: u32,
    /// When the next trial may start, or the running one is given up.
    due: Duration,
    running: Option<Trial>,
}

/// Three laps that one rank times: with the best copier, the other, and the best again. A program
/// that only speeds up or slows down cannot make the middle one win.
struct Trial {
    rank: u32,
    start: Duration,
    reports: u32,
    lap_start: Duration,
    lap_bytes: usize,
    seconds_per_byte: [f64; 3],
}

impl Trials {
    fn new(best: Copier) -> Self {
        Self {
            best,
            pause: PAUSES.0,
            due: Duration::ZERO,
            running: None,
        }
    }

    /// Returns the copier to use from `now` on.
    fn report(&mut self, rank: u32, bytes: usize, now: Duration) -> Copier {
        let other = match self.best {
            Copier::Sender => Copier::Receiver,
            Copier::Receiver => Copier::Sender,
        };
        match &mut self.running {
            Some(trial) if trial.rank == rank => {
                trial.add(bytes, now);
                self.due = now + PATIENCE;
                if trial.lap() == trial.seconds_per_byte.len() {
                    let [before, tried, after] = trial.seconds_per_byte;
                    (self.best, self.pause) = match tried * MARGIN < before.min(after) {
                        true => (other, PAUSES.0),
                        false => (self.best, PAUSES.1.min(2 * self.pause)),
                    };
                    self.due = now + (now - trial.start) * self.pause;
                    self.running = None;
                }
            }
            _ if now >= self.due => {
                self.running = Some(Trial::new(rank, now));
                self.due = now + PATIENCE;
            }
            _ => {}
        }
        match &self.running {
            Some(trial) if trial.lap() == 1 => other,
            _ => self.best,
        }
    }
}

impl Trial {
    fn new(rank: u32, now: Duration) -> Self {
        Self {
            rank,
            start: now,
            reports: 0,
            lap_start: now,
            lap_bytes: 0,
            seconds_per_byte: [0.0; 3],
        }
    }

    fn lap(&self) -> usize {
        (self.reports / (1 + REPORTS_PER_LAP)) as usize
    }

    fn add(&mut self, bytes: usize, now: Duration) {
        if self.reports.is_multiple_of(1 + REPORTS_PER_LAP) {
            (self.lap_start, self.lap_bytes) = (now, 0);
        } else {
            self.lap_bytes = self.lap_bytes.saturating_add(bytes);
            let seconds = (now - self.lap_start).as_secs_f64();
            self.seconds_per_byte[self.lap()] = seconds / self.lap_bytes as f64;
        }
        self.reports += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of `reports` for which the sender copied, if each takes so many microseconds.
    fn senders_share(
        trials: &mut Trials,
        now: &mut Duration,
        reports: u32,
        micros: impl Fn(Copier, u32) -> u32,
    ) -> f64 {
        let (mut copier, mut by_sender) = (trials.best, 0);
        for report in 0..reports {
            *now += Duration::from_micros(micros(copier, report).into());
            by_sender += u32::from(copier == Copier::Sender);
            copier = trials.report(0, BYTES_PER_REPORT, *now);
        }
        f64::from(by_sender) / f64::from(reports)
    }

    #[test]
    fn the_faster_copier_wins_also_after_the_machine_changes() {
        let (mut trials, mut now) = (Trials::new(Copier::Receiver), Duration::ZERO);
        for (faster, shares) in [(Copier::Sender, 0.95..1.0), (Copier::Receiver, 0.0..0.05)] {
            let micros = |copier, _| if copier == faster { 10 } else { 12 };
            let share = senders_share(&mut trials, &mut now, 20_000, micros);
            assert!(shares.contains(&share), "{faster:?}: {share}");
        }
    }

    #[test]
    fn a_program_that_changes_its_own_pace_changes_no_copier() {
        for micros in [|_, report| 1000 - report, |_, report| 1 + report] {
            let (mut trials, mut now) = (Trials::new(Copier::Receiver), Duration::ZERO);
            assert!(senders_share(&mut trials, &mut now, 999, micros) < 0.05);
        }
    }

    #[test]
    fn a_trial_whose_rank_falls_silent_is_given_up() {
        let (mut trials, mut now) = (Trials::new(Copier::Receiver), Duration::ZERO);
        senders_share(&mut trials, &mut now, REPORTS_PER_LAP + 2, |_, _| 10);
        assert_eq!(trials.report(1, BYTES_PER_REPORT, now), Copier::Sender);
        let later = now + PATIENCE;
        assert_eq!(trials.report(1, BYTES_PER_REPORT, later), Copier::Receiver);
    }
}
