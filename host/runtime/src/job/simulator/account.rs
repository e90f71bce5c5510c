//! One simulated rank's account of time, in nanoseconds.

use std::time::Duration;

use crate::load::Counted;

/// What a poll that finds nothing costs, besides its call.
const POLL_NANOSECONDS: u64 = 100;
/// A loop that only polls skips rounds, for this fraction of the time since it began, or until a
/// packet comes. So it is late only for a store to shared memory, and by that fraction.
const SKIPPED_PART: u64 = 64;
/// One that reads a clock is late for the time that it watches for, and so skips less.
const SKIPPED_PART_WITH_CLOCK: u64 = 256;
const LONGEST_SKIP: u64 = 10_000_000;

/// What the simulator needs to know of an import. A module's stub passes it as a number.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum ImportKind {
    #[default]
    Other,
    /// One of MPI's that can wait.
    Waiting,
    Clock,
    /// `sched_yield`, which a loop may call between its polls.
    Yield,
}

impl From<u32> for ImportKind {
    fn from(number: u32) -> Self {
        let mut kinds = [Self::Waiting, Self::Clock, Self::Yield].into_iter();
        (kinds.find(|&kind| kind as u32 == number)).unwrap_or_default()
    }
}

/// A time in which a rank's loop has only polled or read clocks, and no packet has come.
#[derive(Clone, Copy, Default)]
struct Spin {
    since: u64,
    polls: bool,
    reads_clock: bool,
}

/// When a rank gets to its import.
pub(super) struct Arrival {
    pub(super) time: u64,
    /// How much later it may, if no packet comes.
    pub(super) skip: u64,
    /// The processor time that it uses until `time`.
    pub(super) computing: u64,
}

#[derive(Default)]
pub(super) struct Account {
    speed: f64,
    /// Work that it has yet to sleep for, as the usual core would take.
    pub(super) work: f64,
    /// How much of its measured time has become work.
    pub(super) measured: Duration,
    latest_import: ImportKind,
    /// Whether that was a poll that found nothing.
    pub(super) has_polled: bool,
    spin: Option<Spin>,
    /// When the file system has served it.
    pub(super) files_done: u64,
    /// When its latest import began, unless it waits for MPI there.
    busy_since: Option<u64>,
    /// The time for which it has not waited for MPI.
    busy: u64,
    /// When it last called, or ended.
    pub(super) last_seen: u64,
}

impl Account {
    pub(super) fn new(speed: f64) -> Self {
        Self {
            speed,
            ..Self::default()
        }
    }

    pub(super) fn busy_until(&self, time: u64) -> u64 {
        let in_import = self
            .busy_since
            .map_or(0, |since| time.saturating_sub(since));
        self.busy.saturating_add(in_import)
    }

    pub(super) fn close(&mut self, now: u64) {
        (self.busy, self.busy_since) = (self.busy_until(now), None);
    }

    pub(super) fn note_packet(&mut self) {
        self.spin.take_if(|spin| spin.polls);
    }

    /// Turns the work up to the next import into time.
    pub(super) fn settle(&mut self, now: u64, counted: Counted, import: ImportKind) -> Arrival {
        let mut computing = (self.work / self.speed) as u64;
        self.work = (self.work - computing as f64 * self.speed).clamp(0.0, self.speed);

        let has_polled = std::mem::take(&mut self.has_polled);
        let spin = self.follow_spin(now, counted, has_polled);
        let is_waiting = spin.is_some_and(|spin| spin.polls);
        let mut skip = spin.map_or(0, |spin| spin.skip(now));
        if !is_waiting {
            // A program watches the clock to stand in for work, which no packet cuts short.
            computing = computing.saturating_add(std::mem::take(&mut skip));
        }
        let computed = now.max(self.files_done).saturating_add(computing);
        if !is_waiting {
            let busy = computed - self.busy_since.unwrap_or(now);
            self.busy = self.busy.saturating_add(busy);
        }
        self.last_seen = computed.saturating_add(u64::from(has_polled) * POLL_NANOSECONDS);
        self.busy_since = (import != ImportKind::Waiting && !is_waiting).then_some(self.last_seen);
        self.latest_import = import;
        Arrival {
            time: self.last_seen,
            skip,
            computing,
        }
    }

    /// The spin, if one of its rounds has just ended.
    fn follow_spin(&mut self, now: u64, counted: Counted, has_polled: bool) -> Option<Spin> {
        let has_read_clock = self.latest_import == ImportKind::Clock;
        if !(has_polled || has_read_clock || self.latest_import == ImportKind::Yield) {
            self.spin = None;
            return None;
        }
        if counted.is_first_repeat() || counted.is_repeated() && self.spin.is_none() {
            self.spin = Some(Spin {
                since: now,
                ..Spin::default()
            });
        }
        let spin = self.spin.as_mut()?;
        spin.polls |= has_polled;
        spin.reads_clock |= has_read_clock;
        counted.is_repeated().then_some(*spin)
    }
}

impl Spin {
    fn skip(self, now: u64) -> u64 {
        let part = match self.reads_clock {
            true => SKIPPED_PART_WITH_CLOCK,
            false => SKIPPED_PART,
        };
        LONGEST_SKIP.min((now - self.since) / part)
    }
}
