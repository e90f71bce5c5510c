//! The executor that runs ranks as tasks on about one thread for each core.
//!
//! Tasks are dealt to workers in contiguous blocks and mostly stay there. A wake on the task's own worker
//! is two plain stores; from elsewhere it writes one cache line, and makes a system call only if
//! that worker sleeps. A task may be polled when nothing has woken it.

mod balance;
mod contention;
mod inbox;
#[cfg(all(test, loom))]
mod loom_tests;
mod packing;
mod queue;
mod task;
#[cfg(all(test, not(loom)))]
mod tests;
mod turn;
mod worker;

use std::io;
use std::pin::Pin;
use std::sync::OnceLock;
use std::time::Duration;

use crossbeam_utils::atomic::AtomicCell;
use parking_lot::Mutex;
use wasmpi_platform::{allowed_cores, confine_to};

pub use balance::Rescuer;
use task::{Address, Task};
pub use turn::{Spin, Stretch, has_other_work, spend, yield_now};
use worker::Worker;

/// The most workers that are added for ranks that make no host call.
const MOST_ADDED_WORKERS: usize = 256;
/// How long a rank spins when it has a worker to itself, and when it shares one.
const PATIENCE_ALONE: Duration = Duration::from_micros(600);
const PATIENCE_SHARED: Duration = Duration::from_micros(10);

/// The whole life of a task.
pub type TaskFuture = Pin<Box<dyn Future<Output = ()> + Send>>;

/// What the scheduler runs.
pub trait Work: Sync {
    /// Makes a task's future, on the worker that gives it its first turn.
    fn begin(&'static self, task: usize) -> TaskFuture;

    /// No task is running or ready, and none will start until this returns.
    fn stalled(&self);

    /// Under a seed, comes before each turn, and before the worker idles.
    fn between_seeded_turns(&self, is_idle: bool);
}

/// The links to other nodes, which workers serve while they have nothing better to do.
pub trait Poller: Sync {
    /// Serves what has arrived, without blocking. Several workers may call it at once.
    fn poll(&self);

    /// Blocks `worker` until `wake` (also one that came before) or the timeout. It may serve the
    /// links meanwhile, and may return early.
    fn sleep(&self, worker: usize, timeout: Option<Duration>);

    /// Ends the present or next `sleep` of `worker`.
    fn wake(&self, worker: usize);
}

/// The tasks and workers of one process, which it lasts as long as.
pub struct Scheduler {
    tasks: Box<[Task]>,
    addresses: &'static [Address],
    /// The regular workers, then room for added ones.
    workers: Box<[OnceLock<&'static Worker>]>,
    regular: usize,
    seed: Option<u64>,
    sleepers: Mutex<usize>,
}

impl Scheduler {
    /// Deals out `ready` tasks, and after them `spare` ones that begin when they are first woken.
    /// With a `seed` there is one worker, which draws each turn by lot.
    pub fn new(
        ready: usize,
        spare: usize,
        workers: usize,
        seed: Option<u64>,
        poller: Option<&'static dyn Poller>,
    ) -> &'static Self {
        let tasks = ready + spare;
        let regular = if seed.is_some() {
            1
        } else {
            workers.min(tasks).max(1)
        };
        let patience = match seed {
            Some(_) => Duration::ZERO,
            None if regular == 1 && poller.is_none() => Duration::ZERO,
            None if regular >= ready => PATIENCE_ALONE,
            None => PATIENCE_SHARED,
        };
        let workers: Vec<&'static Worker> = (0..regular)
            .map(|index| &*Box::leak(Box::new(Worker::new(index, tasks, patience, poller))))
            .collect();
        let place = |task: usize| {
            let worker = match task < ready {
                true => workers[task * regular.min(ready) / ready],
                false => workers[task % regular],
            };
            if task < ready {
                worker.own.queue.push(task);
            }
            Address {
                task,
                worker: AtomicCell::new(worker),
            }
        };
        let addresses: &'static [Address] = (0..tasks).map(place).collect::<Vec<_>>().leak();
        let room = (0..MOST_ADDED_WORKERS.min(tasks - regular)).map(|_| OnceLock::new());
        Box::leak(Box::new(Self {
            tasks: addresses.iter().map(Task::new).collect(),
            addresses,
            workers: workers
                .into_iter()
                .map(OnceLock::from)
                .chain(room)
                .collect(),
            regular,
            seed,
            sleepers: Mutex::new(0),
        }))
    }

    /// Starts the workers, which run until the process ends.
    pub fn start(&'static self, work: &'static dyn Work) -> io::Result<()> {
        let allowed = allowed_cores()?;
        let fills_machine = self.regular > 1 && allowed.len() == self.regular;
        for index in 0..self.regular {
            let allowed = fills_machine.then(|| allowed.clone());
            thread(index).spawn(move || {
                if let Some(allowed) = allowed {
                    visit(allowed[index], &allowed);
                }
                self.worker(index).run(self, work)
            })?;
        }
        Ok(())
    }

    /// The number of regular workers.
    pub fn width(&self) -> usize {
        self.regular
    }

    /// Calls `look` if no task is running or ready. None starts until it returns.
    pub fn while_stalled<T>(&self, look: impl FnOnce() -> T) -> Option<T> {
        let sleepers = self.sleepers.lock();
        self.is_stalled(*sleepers).then(look)
    }

    /// Nobody gets up without the lock on `sleepers`, so the answer holds while the caller has it.
    fn is_stalled(&self, sleepers: usize) -> bool {
        sleepers == self.workers().count() && self.workers().all(|worker| worker.inbox.is_asleep())
    }

    /// Gives a task another turn.
    pub fn wake(&self, task: usize) {
        self.addresses[task].wake();
    }

    fn worker(&self, index: usize) -> &'static Worker {
        self.workers[index].wait()
    }

    fn workers(&self) -> impl Iterator<Item = &'static Worker> {
        self.workers
            .iter()
            .map_while(|worker| worker.get().copied())
    }

    /// Only one thread may call this. Gives none at the cap, or when the system has no thread left.
    fn add_worker(&'static self, work: &'static dyn Work) -> Option<&'static Worker> {
        let index = self.workers().count();
        let place = self.workers.get(index)?;
        thread(index)
            .spawn(move || self.worker(index).run(self, work))
            .ok()?;
        let worker = Worker::new(
            index,
            self.tasks.len(),
            Duration::ZERO,
            self.worker(0).poller,
        );
        Some(place.get_or_init(|| Box::leak(Box::new(worker))))
    }
}

fn thread(worker: usize) -> std::thread::Builder {
    std::thread::Builder::new().name(format!("worker {worker}"))
}

/// Moves this thread to `core` without binding it there. Left alone, the kernel can keep two
/// spinning workers on one core for milliseconds.
fn visit(core: usize, allowed: &[usize]) {
    confine_to(&[core]);
    confine_to(allowed);
}
