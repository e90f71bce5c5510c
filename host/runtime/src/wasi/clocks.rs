//! A guest's clocks: the job's, and the processor time of its own turns.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};
use wasmpi_engine::events::Event;

use crate::clock::Clock;
use crate::guest::{Guest, Stop};
use crate::plan::Plan;
use crate::scheduler;

/// Asking the system for a thread's time costs more than a short turn. A thread is taken to have
/// been on its core for any span that is shorter than this.
const SHORT_SPAN: Duration = Duration::from_micros(100);
/// What each reading adds under a seed.
const VIRTUAL_READ: Duration = Duration::from_micros(1);

/// The job's clock. It spends from the rank's turn, so that a loop that watches it lets others run.
pub(super) async fn watch(guest: &mut Guest) -> Result<&'static Clock, Stop> {
    if scheduler::spend() {
        give_way(guest).await?;
    }
    Ok(&guest.job.clock)
}

/// The job's clock, for a rank that is about to sleep on it.
pub(super) async fn prepare_to_sleep(guest: &mut Guest) -> Result<&'static Clock, Stop> {
    let clock = watch(guest).await?;
    guest.mpi.tell(Event::Sleeping);
    Ok(clock)
}

pub(super) async fn give_way(guest: &mut Guest) -> Result<(), Stop> {
    guest.mpi.serve_if_neglected();
    scheduler::yield_now().await;
    match guest.job.is_ending() {
        true => Err(Stop::Interrupted),
        false => Ok(()),
    }
}

/// The time for which a rank has had a core. Until it is started, it costs a turn one branch.
pub(crate) struct ProcessorClock {
    /// If it is virtual, what each reading adds.
    virtual_read: Option<Duration>,
    is_started: AtomicBool,
    /// What has been used, and the thread's time up to which this turn is counted in that.
    counted: Mutex<(Duration, Duration)>,
}

impl ProcessorClock {
    /// The one that a guest reads.
    pub(crate) fn of_guest(plan: &Plan) -> Self {
        Self {
            virtual_read: match plan.simulation {
                Some(_) => Some(Duration::ZERO),
                None => plan.seed.map(|_| VIRTUAL_READ),
            },
            ..Self::real()
        }
    }

    pub(crate) fn real() -> Self {
        Self {
            virtual_read: None,
            is_started: AtomicBool::new(false),
            counted: Mutex::default(),
        }
    }

    /// Counts from now on. Only the rank's own turn may call this or [`Self::read`].
    pub(crate) fn start(&self) {
        if self.virtual_read.is_none() && !self.is_started.swap(true, Relaxed) {
            self.counted.lock().1 = thread_time();
        }
    }

    pub(crate) fn read(&self) -> Duration {
        self.start();
        let (used, until) = &mut *self.counted.lock();
        let now = match self.virtual_read {
            Some(step) => *until + step,
            None => thread_time().max(*until),
        };
        *used += now - std::mem::replace(until, now);
        *used
    }

    /// Adds simulated time.
    pub(crate) fn add(&self, time: Duration) {
        self.counted.lock().0 += time;
    }

    /// What was counted up to the last reading or the end of the last turn.
    pub(crate) fn used(&self) -> Duration {
        self.counted.lock().0
    }

    /// Runs a rank, and counts its turns.
    pub(crate) async fn count<T>(&self, rank: impl Future<Output = T>) -> T {
        let mut rank = pin!(rank);
        poll_fn(|context| {
            if self.is_started.load(Relaxed) {
                self.counted.lock().1 = thread_time();
            }
            let outcome = rank.as_mut().poll(context);
            if self.is_started.load(Relaxed) {
                self.read();
            }
            outcome
        })
        .await
    }
}

/// Never inlined: a fiber can resume on another thread, and the compiler would keep the old
/// thread's address.
#[inline(never)]
fn thread_time() -> Duration {
    thread_local!(static ASKED: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) });
    let now = Instant::now();
    match ASKED.get() {
        Some((at, time)) if now - at < SHORT_SPAN => time + (now - at),
        _ => {
            let time =
                Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
            ASKED.set(Some((now, time)));
            time
        }
    }
}
