//! The main thread's part in a job: it keeps the timers and the limits, and brings the job to its
//! end without waiting for any guest that does not come back.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use wasmpi_inspect::check::PollWatch;

use super::samples::{Purpose, Samples};
use super::{Cause, Job};
use crate::debugger::Debugger;
use crate::scheduler::Rescuer;
use crate::wasi::mappings;
use crate::watchdog::{TICK, Watchdog};

/// How long the other ranks go on after one has failed. Often one of them is about to say why.
pub(super) const GRACE: Duration = Duration::from_millis(100);
/// Under a seed the grace passes in virtual time; this only ends a rank that never yields.
const SEEDED_GRACE: Duration = Duration::from_secs(2);
/// How long interrupted ranks have to come back: a little more than the rescuer needs.
const ROLL_CALL: Duration = Duration::from_millis(250);
/// How long a job that must end waits for source lines, and for the reader of its output.
const LAST_WAIT: Duration = Duration::from_secs(3);
/// A job that hardly uses the processor can hardly grow, and watching it should cost nothing.
const IDLE_TICK: Duration = Duration::from_millis(50);

pub(super) struct Supervisor<'a> {
    job: &'static Job,
    watchdog: &'a mut Watchdog,
    rescuer: Rescuer,
    polls: Option<PollWatch>,
    samples: Samples,
    next_tick: Instant,
    /// The processor time of the process at the last tick.
    processor_time: Duration,
    /// Writes output, which can block for as long as its reader likes.
    writer: Option<JoinHandle<()>>,
}

impl<'a> Supervisor<'a> {
    pub(super) fn new(job: &'static Job, watchdog: &'a mut Watchdog) -> Self {
        watchdog.allow_ranks(job.live.load(Acquire));
        Self {
            job,
            watchdog,
            rescuer: Rescuer::default(),
            polls: job.checker.map(PollWatch::new),
            samples: Samples::default(),
            next_tick: Instant::now() + TICK,
            processor_time: Duration::ZERO,
            writer: None,
        }
    }

    /// Returns when everything is known about the job's end, and its output is written.
    pub(super) fn run(mut self) {
        let job = self.job;
        if job.plan.profile {
            self.samples.start(Purpose::Profile);
        }
        let grace = if job.plan.seed.is_some() {
            SEEDED_GRACE
        } else {
            GRACE
        };
        // A debugged rank is slow, and should get to the fault that another has met first.
        let mut debugged_at = job.plan.started;
        self.serve_until(|now, _| {
            if job.plan.debugger.is_some_and(Debugger::is_active) {
                debugged_at = now;
            }
            let ending = job.ending.lock();
            job.is_over()
                || ending.first.as_ref().is_some_and(|failure| {
                    !failure.is_of_rank || now - failure.at.max(debugged_at) >= grace
                })
        });
        job.is_ending.store(true, Release);
        let cause = job.ending.lock().cause();
        if job.plan.profile {
            self.samples.collect();
            let profile = self.samples.profile();
            job.ending.lock().profile = profile;
        }
        if job.live.load(Acquire) > 0 && (job.wants_waiters() || job.plan.statistics) {
            self.call_the_roll(&cause);
        }
        let deadline = Instant::now() + LAST_WAIT;
        self.serve_until(|now, _| job.reporting.load(Acquire) == 0 || now >= deadline);
        job.files.freeze();
        mappings::check().unwrap_or_else(|cause| job.fail(cause));
        let has_failed = cause != Cause::Exit(0) || !job.ending.lock().late_exits.is_empty();
        self.close_console(has_failed || job.plan.statistics);
    }

    /// Wakes the ranks, which then trap with their backtraces. Those that only compute are sampled.
    fn call_the_roll(&mut self, cause: &Cause) {
        let job = self.job;
        let start = Instant::now();
        (0..job.guest_bytes.len()).for_each(|task| job.scheduler.wake(task));
        // In a deadlock every rank is parked, and so does come back.
        let patience = if *cause == Cause::Deadlock {
            10 * LAST_WAIT
        } else {
            ROLL_CALL
        };
        // Under a seed, no report may depend on real time.
        let is_sampled =
            *cause != Cause::Deadlock && job.wants_waiters() && job.plan.seed.is_none();
        if is_sampled {
            self.samples.start(Purpose::Stacks);
        }
        let mut progress = (job.live.load(Acquire), 0, start);
        self.serve_until(|now, samples| {
            let (live, seen) = (job.live.load(Acquire), samples.ranks_seen());
            let is_learning = seen > progress.1 || job.reporting.load(Acquire) > 0;
            if live < progress.0 || is_learning && now - start < LAST_WAIT {
                progress = (live, seen, now);
            }
            live == 0 || now - progress.2 >= patience
        });
        if is_sampled {
            let stacks = self.samples.stacks();
            job.ending.lock().computing = stacks;
        }
    }

    fn close_console(&mut self, message_follows: bool) {
        let job = self.job;
        if !job.console.close(message_follows) {
            return;
        }
        let write = move || {
            job.console
                .flush_all(message_follows)
                .unwrap_or_else(|cause| job.fail(cause));
            job.is_written.store(true, Release);
            job.supervisor.unpark();
        };
        if thread::Builder::new().spawn(write).is_err() {
            write();
        }
        let mut impatient_since = None;
        while !job.is_written.load(Acquire) {
            let now = Instant::now();
            if let Err(cause) = self.watchdog.check_patience(now)
                && now - *impatient_since.get_or_insert(now) >= GRACE
            {
                return job.fail(cause);
            }
            thread::park_timeout(TICK);
        }
    }

    fn serve_until(&mut self, mut is_done: impl FnMut(Instant, &Samples) -> bool) {
        loop {
            let now = Instant::now();
            if now >= self.next_tick {
                self.next_tick = now + if self.was_idle() { IDLE_TICK } else { TICK };
                self.tick(now);
            }
            if is_done(now, &self.samples) {
                return;
            }
            let next_timer = self.job.clock.ring_real_timers().unwrap_or(IDLE_TICK);
            thread::park_timeout(next_timer.min(self.next_tick - now));
        }
    }

    /// Whether the process has done little else than tick since the last time.
    fn was_idle(&mut self) -> bool {
        let used = Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
        used.saturating_sub(std::mem::replace(&mut self.processor_time, used)) < TICK / 10
    }

    fn tick(&mut self, now: Instant) {
        let job = self.job;
        if let Some(debugger) = job.plan.debugger {
            match debugger.listen(now) {
                Ok(true) => job.scheduler.wake(job.nodes.task_of(debugger.rank)),
                Ok(false) => {}
                Err(cause) => job.fail(cause),
            }
        }
        self.watchdog.allow_ranks(job.live.load(Acquire));
        if let Err(cause) = self
            .watchdog
            .check(now, job.files.written.used(), || Some(job.largest_rank()))
        {
            job.fail(cause);
        }
        mappings::check().unwrap_or_else(|cause| job.fail(cause));
        if let Some(polls) = &mut self.polls
            && polls.suspects_deadlock(now, |rank| job.nodes.of(rank).is_parked(rank))
        {
            job.fail(Cause::Deadlock);
        }
        self.samples.collect();
        self.rescuer.tick(job.scheduler, job, now);
        if job.plan.seed.is_none() {
            job.end_long_waits();
        }
        // Under a seed, nothing that is written may depend on real time.
        if job.plan.seed.is_none()
            && self.writer.as_ref().is_none_or(JoinHandle::is_finished)
            && job.console.release_overdue(now)
        {
            let flush = move || job.console.flush().unwrap_or_else(|cause| job.fail(cause));
            self.writer = thread::Builder::new().spawn(flush).ok();
        }
    }
}
