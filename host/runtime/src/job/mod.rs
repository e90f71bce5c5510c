//! A running job: what its ranks share, and how they and the supervisor agree on its end.

mod callers;
mod cause;
mod checked;
mod cluster;
mod deadlock;
mod ending;
mod launch;
mod nodes;
mod observers;
mod rank;
mod samples;
mod simulator;
mod sites;
mod spawn;
mod supervisor;

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::thread::Thread;

use parking_lot::Mutex;
use wasmpi_inspect::check::Checker;
use wasmpi_inspect::timeline::Recorder;

pub use self::cause::Cause;
pub use self::cluster::Cluster;
use self::ending::{Ending, Failure};
pub use self::launch::{fail, run};
use self::nodes::Nodes;
use self::rank::Role;
pub(crate) use self::simulator::{FULL_TANK, ImportKind, Simulator, advance, advance_component};
use self::sites::Sites;
use self::spawn::Spawner;
pub(crate) use self::spawn::{Command, Request};
use crate::clock::Clock;
use crate::disk::Disk;
use crate::load::Program;
use crate::plan::Plan;
use crate::scheduler::{Scheduler, TaskFuture, Work};
use crate::wasi::{Console, Files, ProcessorClock};

pub(crate) struct Job {
    pub(crate) plan: &'static Plan,
    nodes: Nodes,
    pub(crate) simulator: Option<Simulator>,
    pub(crate) clock: Clock,
    pub(crate) console: Console,
    pub(crate) files: Files,
    pub(crate) disk: Disk,
    pub(crate) sites: Sites,
    spawner: Spawner,
    checker: Option<&'static Checker>,
    recorder: Option<Recorder>,
    /// The bytes of the memory and tables of each task's rank.
    guest_bytes: Vec<AtomicUsize>,
    /// Under a seed, where no rank spins, the real time that each has had a core.
    work: Vec<ProcessorClock>,
    /// One for each application of the plan.
    programs: Vec<Program>,
    arguments: Vec<Arc<[String]>>,
    scheduler: &'static Scheduler,
    supervisor: Thread,
    ending: Mutex<Ending>,
    /// The ranks that have not ended.
    live: AtomicUsize,
    /// The ranks that are working out where they ended.
    reporting: AtomicUsize,
    /// The second in which stalled senders were last looked for.
    stalls_seen_at: AtomicU64,
    is_ending: AtomicBool,
    /// Whether the last output has been written.
    is_written: AtomicBool,
}

impl Job {
    /// Seconds since the job started; virtual under a seed.
    #[inline]
    pub(crate) fn now(&self) -> f64 {
        self.clock.now() as f64 * 1e-9
    }

    /// Whether an import should trap with `Stop::Interrupted` instead of waiting.
    #[inline]
    pub(crate) fn is_ending(&self) -> bool {
        self.is_ending.load(Relaxed)
    }

    /// Ends the job for a cause that is no rank's own, unless it has already failed.
    pub(crate) fn fail(&self, cause: Cause) {
        self.ending
            .lock()
            .first
            .get_or_insert_with(|| self.failure(cause, false));
        self.end();
    }

    /// Records a rank's failure. Gives its place among the culprits, if it is one.
    fn fail_rank(&self, rank: u32, cause: Cause) -> Option<usize> {
        let mut ending = self.ending.lock();
        let first = ending
            .first
            .get_or_insert_with(|| self.failure(cause.clone(), true));
        // The others could only repeat a limit, and have nowhere to write after a closed pipe.
        if matches!(cause, Cause::Limit(_) | Cause::Signal(_) | Cause::Launch(_)) {
            self.end();
        }
        (first.cause == cause).then(|| {
            ending.culprits.push((rank, Vec::new()));
            ending.culprits.len() - 1
        })
    }

    /// The job's first failure, of which the other nodes are told.
    fn failure(&self, cause: Cause, is_of_rank: bool) -> Failure {
        self.recorder.iter().for_each(Recorder::stop);
        self.plan
            .cluster
            .iter()
            .for_each(|cluster| cluster.announce(&cause, is_of_rank));
        Failure::new(cause, is_of_rank, self.clock.now())
    }

    fn end(&self) {
        self.is_ending.store(true, Release);
        self.supervisor.unpark();
    }

    fn rank_ended(&'static self, rank: u32, is_slot_free: bool) {
        let task = self.nodes.task_of(rank);
        // The report may be made before this turn is over.
        self.work.get(task).map(ProcessorClock::read);
        self.ending.lock().note_end(rank, task);
        self.announce_end(rank, is_slot_free);
        if self.live.fetch_sub(1, AcqRel) == 1 || self.is_ending() {
            self.supervisor.unpark();
        }
    }

    /// The rank that has the most memory, and how much.
    fn largest_rank(&self) -> (u32, u64) {
        let ending = self.ending.lock();
        let ranks = self
            .nodes
            .ranks()
            .chain(ending.running_spawned.iter().copied());
        let bytes = |rank| {
            self.guest_bytes[self.nodes.task_of(rank)].load(Relaxed)
                + self.nodes.of(rank).charged(rank)
        };
        let sizes = ranks.map(|rank| (rank, bytes(rank) as u64));
        sizes.max_by_key(|&(_, bytes)| bytes).unwrap_or_default()
    }

    fn is_over(&self) -> bool {
        !self.may_get_ranks() && self.live.load(Acquire) == 0 || self.is_ending()
    }

    /// Whether the report will say what the ranks that did not fail were doing.
    fn wants_waiters(&self) -> bool {
        self.ending
            .lock()
            .first
            .as_ref()
            .is_some_and(|failure| !failure.is_of_rank)
    }

    /// Whether ranks are left, and all of them are parked in MPI.
    fn is_stuck(&self) -> bool {
        let ending = self.ending.lock();
        let mut live = ending.running(self.nodes.ranks().start).peekable();
        live.peek().is_some() && live.all(|rank| self.nodes.of(rank).is_parked(rank))
    }

    fn role_of(&'static self, task: usize) -> Option<Role> {
        let application = self.plan.application_of(task as u32)?;
        Some(Role {
            rank: self.nodes.ranks().start + task as u32,
            program: &self.programs[application],
            arguments: self.arguments[application].clone(),
            folder: None,
            family: None,
        })
    }

    fn end_long_waits(&self) {
        let now = std::time::Duration::from_nanos(self.clock.now());
        if self.stalls_seen_at.swap(now.as_secs(), Relaxed) != now.as_secs() {
            (self.nodes.all.iter()).for_each(|node| node.buffer_stalled_sends(now));
        }
        // A virtual clock stands still with its rank.
        let stopped_for = (self.plan.seed).map_or(self.plan.stopped_for(), |_| Default::default());
        self.expire_waits(now.saturating_sub(stopped_for).as_nanos() as u64);
    }
}

impl Work for Job {
    fn begin(&'static self, task: usize) -> TaskFuture {
        let life: TaskFuture = match self.role_of(task) {
            Some(role) => Box::pin(rank::live(self, role)),
            None => Box::pin(self.serve_slot(task - self.plan.local_ranks() as usize)),
        };
        let life: TaskFuture = match &self.simulator {
            Some(simulator) => Box::pin(simulator.attend(self, task, life)),
            None => life,
        };
        match self.work.get(task) {
            Some(clock) => {
                clock.start();
                Box::pin(clock.count(life))
            }
            None => life,
        }
    }

    fn stalled(&self) {
        // With one node nothing can be in flight. With more, the others have to agree first.
        // What is let go may wake nobody, as when its rank has exited.
        while self.plan.cluster.is_none() && self.is_stuck() {
            if !self.nodes.buffer_deferred_sends()
                && !self.checker.is_some_and(Checker::relieve)
                && !self.give_up_waiting()
            {
                return self.fail(Cause::Deadlock);
            }
        }
    }

    fn between_seeded_turns(&self, is_idle: bool) {
        match &self.simulator {
            Some(simulator) => simulator.step(self),
            None => self.clock.pass_virtual_turn(is_idle),
        }
        self.end_long_waits();
        let failed_at = self
            .ending
            .lock()
            .first
            .as_ref()
            .map(|failure| failure.nanoseconds);
        if !self.is_ending()
            && failed_at
                .is_some_and(|at| u128::from(self.clock.now() - at) >= supervisor::GRACE.as_nanos())
        {
            self.console.close(true);
            self.end();
        }
    }
}
