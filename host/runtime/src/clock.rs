//! The time that guests see, and their timers. Under a seed it is virtual: it moves when it is read,
//! when a rank takes a turn, and to the next timer when no rank is ready.
//! In a simulated job only the simulator moves it.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

use crate::plan::Plan;

const VIRTUAL_READ_NANOSECONDS: u64 = 1_000;
const VIRTUAL_TURN_NANOSECONDS: u64 = 20_000;
/// The start of 2020.
const VIRTUAL_EPOCH: Duration = Duration::from_secs(1_577_836_800);

/// A deadline, and a number that tells timers with the same one apart.
type TimerKey = (u64, u64);

pub(crate) struct Clock {
    start: Instant,
    virtual_now: Option<&'static AtomicU64>,
    /// What a reading adds to virtual time.
    read_nanoseconds: u64,
    timers: Mutex<BTreeMap<TimerKey, Waker>>,
    timers_made: AtomicU64,
    /// The thread that calls [`Clock::ring_real_timers`].
    timer: Thread,
}

impl Clock {
    /// A sleep of centuries never ends, which also keeps the count from wrapping.
    pub(crate) const LATEST: u64 = i64::MAX as u64;

    /// A clock whose real timers this thread keeps.
    pub(crate) fn new(plan: &Plan) -> Self {
        Self {
            start: Instant::now(),
            virtual_now: plan.seed.map(|_| &*Box::leak(Box::default())),
            read_nanoseconds: match plan.simulation {
                Some(_) => 0,
                None => VIRTUAL_READ_NANOSECONDS,
            },
            timers: Mutex::default(),
            timers_made: AtomicU64::new(0),
            timer: std::thread::current(),
        }
    }

    /// Nanoseconds since the job started.
    #[inline]
    pub(crate) fn now(&self) -> u64 {
        match &self.virtual_now {
            Some(now) if self.read_nanoseconds == 0 => now.load(Relaxed),
            Some(now) => now.fetch_add(self.read_nanoseconds, Relaxed),
            None => self.start.elapsed().as_nanos() as u64,
        }
    }

    /// The time since 1970.
    pub(crate) fn wall(&self) -> Duration {
        match self.virtual_now {
            Some(_) => VIRTUAL_EPOCH + Duration::from_nanos(self.now()),
            None => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
        }
    }

    pub(crate) fn sleep_until(&self, deadline: u64) -> Sleep<'_> {
        Sleep {
            clock: self,
            key: (deadline, self.timers_made.fetch_add(1, Relaxed)),
        }
    }

    /// Wakes the sleepers that are due, and tells how long it is until the next.
    pub(crate) fn ring_real_timers(&self) -> Option<Duration> {
        self.virtual_now.is_none().then(|| self.ring(self.now()))?
    }

    /// Moves virtual time over one turn, or to the next timer if no rank is ready.
    pub(crate) fn pass_virtual_turn(&self, is_idle: bool) {
        let Some(now) = &self.virtual_now else { return };
        now.fetch_add(VIRTUAL_TURN_NANOSECONDS, Relaxed);
        if is_idle && let Some(deadline @ ..=Self::LATEST) = self.next_timer() {
            self.jump_to(deadline);
        }
        self.ring(now.load(Relaxed));
    }

    /// The nanoseconds of a simulated job, for those who only read them.
    pub(crate) fn simulated(&self) -> Option<&'static AtomicU64> {
        self.virtual_now.filter(|_| self.read_nanoseconds == 0)
    }

    pub(crate) fn next_timer(&self) -> Option<u64> {
        Some(self.timers.lock().first_key_value()?.0.0)
    }

    /// Moves virtual time on. It never goes back.
    pub(crate) fn jump_to(&self, time: u64) {
        if let Some(now) = self.virtual_now {
            now.fetch_max(time, Relaxed);
        }
    }

    /// Wakes the first sleeper that is due. False if none is.
    pub(crate) fn ring_one(&self) -> bool {
        let mut timers = self.timers.lock();
        let due = (timers.first_entry()).filter(|timer| timer.key().0 <= self.now());
        due.map(|timer| timer.remove().wake()).is_some()
    }

    /// Wakes the sleepers that are due at `now`, and tells how long it is until the next.
    fn ring(&self, now: u64) -> Option<Duration> {
        let mut timers = self.timers.lock();
        loop {
            let timer = timers.first_entry()?;
            if timer.key().0 > now {
                return Some(Duration::from_nanos(timer.key().0 - now));
            }
            timer.remove().wake();
        }
    }
}

/// Waits for a deadline. Dropping it removes its timer.
pub(crate) struct Sleep<'a> {
    clock: &'a Clock,
    key: TimerKey,
}

impl Future for Sleep<'_> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if self.clock.now() >= self.key.0 {
            return Poll::Ready(());
        }
        let mut timers = self.clock.timers.lock();
        timers.insert(self.key, context.waker().clone());
        if self.clock.virtual_now.is_none() && timers.keys().next() == Some(&self.key) {
            self.clock.timer.unpark();
        }
        Poll::Pending
    }
}

impl Drop for Sleep<'_> {
    fn drop(&mut self) {
        self.clock.timers.lock().remove(&self.key);
    }
}
