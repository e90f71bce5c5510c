//! Virtual time for a simulated job.
//!
//! A rank computes with the clock stopped. Before its next import takes effect, it sleeps for as
//! long as that would have taken. One worker runs the ranks that are ready, and when none is, the
//! clock jumps to the next timer or arrival. So all that ranks can see happens in order of time.

mod account;
mod critical_path;

use std::future::poll_fn;
use std::iter::repeat_n;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use wasmpi_engine::{Config, Node, Placement};
use wasmpi_inspect::Simulated;
use wasmpi_inspect::timeline::ClusterRecording;
use wasmpi_simulation::{Network, OPERATIONS_PER_SECOND};
use wasmtime::StoreContextMut;

pub(crate) use self::account::ImportKind;
use self::account::{Account, Arrival};
use self::critical_path::Stretches;
use super::{Cause, Job};
use crate::clock::Clock;
use crate::guest::{Guest, Stop};
use crate::limits::Limit;
use crate::load::Counted;
use crate::plan::{Compute, Simulation};
use crate::scheduler::{self, TaskFuture};

/// What a call into the host costs besides its counted operations.
const CALL_NANOSECONDS: f64 = 20.0;
const MOST_YEARS: usize = (Clock::LATEST / 1_000_000_000 / 86_400 / 365) as usize;
/// More fuel than a rank can use up.
pub(crate) const FULL_TANK: u64 = i64::MAX as u64;

pub(crate) struct Simulator {
    simulation: &'static Simulation,
    network: &'static Network,
    /// By task: one for each first rank, and then one for each slot.
    accounts: Vec<Mutex<Account>>,
    /// When the file system has served all that it was asked for, in order.
    files_done: AtomicU64,
    /// Kept only for a timeline.
    stretches: Option<Stretches>,
}

impl Simulator {
    /// Also makes the cluster's nodes, from the `config` of one that has all ranks.
    pub(super) fn new(
        simulation: &'static Simulation,
        config: Config,
        clock: &Clock,
        records: bool,
    ) -> (Self, Vec<&'static Node>) {
        let hosts = simulation.cluster.hosts.iter();
        let counts = Vec::from_iter(hosts.clone().map(|host| host.ranks.len() as u32));
        // A spawned rank is as fast as the first of its node.
        let speeds = &simulation.speeds;
        let of_slots = (hosts.clone())
            .flat_map(|host| repeat_n(speeds[host.ranks.start as usize], config.slots as usize));
        let account = |speed| Mutex::new(Account::new(speed));
        let accounts = Vec::from_iter(speeds.iter().copied().chain(of_slots).map(account));
        let config = Config {
            placement: Placement::new(&counts, 0),
            ..config
        };
        let nodes = Node::all(config, hosts.map(|host| host.name.clone()));
        let now = clock.simulated().expect("a simulated job has such a clock");
        let simulator = Self {
            simulation,
            network: Network::join(&simulation.cluster, &nodes, now),
            files_done: AtomicU64::new(0),
            stretches: records.then(|| Stretches::new(accounts.len() as u32)),
            accounts,
        };
        if records {
            simulator.network.record_loads();
        }
        (simulator, nodes)
    }

    /// Whether it needs each rank's real processor time.
    pub(super) fn measures(&self) -> bool {
        self.simulation.compute == Compute::Measured
    }

    /// Moves time on until a rank is ready, or nothing more can happen. Events go one by one, so
    /// that the rank which each wakes runs while its state is in the cache.
    pub(super) fn step(&self, job: &Job) {
        while !scheduler::has_other_work() && !job.is_ending() {
            match self.network.deliver() {
                Ok(true) => self.network.set_cause(None),
                Ok(false) if job.clock.ring_one() => {}
                Ok(false) => {
                    let timer = job.clock.next_timer();
                    match timer.into_iter().chain(self.network.next_event()).min() {
                        Some(next @ ..=Clock::LATEST) => job.clock.jump_to(next),
                        Some(_) if job.ending.lock().first.is_none() => {
                            return job.fail(Cause::Limit(Limit::Fixed(
                                MOST_YEARS,
                                "years of simulated time".into(),
                            )));
                        }
                        _ => return,
                    }
                }
                Err(error) => job.fail(Cause::NodeLost(format!("a simulated node sent {error}"))),
            }
        }
    }

    /// Runs a rank, which pays for the files that are read and written in its turns.
    pub(super) async fn attend(
        &'static self,
        job: &'static Job,
        task: usize,
        mut life: TaskFuture,
    ) {
        let turn = |context: &mut Context<'_>| {
            let outcome = match &self.stretches {
                None => life.as_mut().poll(context),
                Some(stretches) => {
                    let waker = context.waker().clone();
                    let waker = Arc::new(NotingWaker {
                        job,
                        simulator: self,
                        task,
                        waker,
                    })
                    .into();
                    self.network.set_cause(Some(stretches.latest(task as u32)));
                    let outcome = life.as_mut().poll(&mut Context::from_waker(&waker));
                    self.network.set_cause(None);
                    outcome
                }
            };
            self.charge_files(job, task);
            outcome
        };
        poll_fn(turn).await;
        self.accounts[task].lock().close(job.clock.now());
    }

    fn charge_files(&self, job: &Job, task: usize) {
        if let (Some(bandwidth), Some(moved)) =
            (self.simulation.cluster.file_system, &job.files.moved)
            && let bytes @ 1.. = moved.swap(0, Relaxed)
        {
            let start = self.files_done.load(Relaxed).max(job.clock.now());
            let done = start.saturating_add((bytes as f64 / bandwidth * 1e9) as u64);
            self.files_done.store(done, Relaxed);
            self.accounts[task].lock().files_done = done;
        }
    }

    fn account_of(&self, guest: &Guest) -> MutexGuard<'_, Account> {
        self.accounts[guest.job.nodes.task_of(guest.rank)].lock()
    }

    /// Adds work that takes the usual core so long.
    pub(crate) fn charge(&self, guest: &Guest, seconds: f64) {
        // This also drops a NaN.
        self.account_of(guest).work += seconds.max(0.0) * 1e9;
    }

    pub(crate) fn charge_poll(&self, guest: &Guest) {
        self.account_of(guest).has_polled = true;
    }

    fn settle(&self, guest: &mut Guest, counted: Counted, import: ImportKind) -> Arrival {
        let (task, now) = (guest.job.nodes.task_of(guest.rank), guest.job.clock.now());
        self.charge_files(guest.job, task);
        let account = &mut *self.accounts[task].lock();
        account.work += match self.simulation.compute {
            Compute::Counted => {
                // Converting a byte counts as one operation.
                let operations = counted.operations() + guest.mpi.take_converted_bytes();
                operations as f64 * (1e9 / OPERATIONS_PER_SECOND) + CALL_NANOSECONDS
            }
            Compute::Measured => {
                let used = guest.job.work[task].read();
                (used - std::mem::replace(&mut account.measured, used)).as_nanos() as f64
            }
        };
        account.settle(now, counted, import)
    }

    /// Whether nothing happens up to `time`, so that the running rank may go straight there.
    fn is_quiet_until(&self, job: &Job, time: u64) -> bool {
        let mut events = (job.clock.next_timer().into_iter()).chain(self.network.quiet_until());
        time <= Clock::LATEST && !scheduler::has_other_work() && events.all(|next| time < next)
    }

    /// What the timeline shows of a job that ended at `failure`, or else with its last rank.
    pub(super) fn recording(
        &self,
        failure: Option<u64>,
        has_spawned: bool,
    ) -> Option<ClusterRecording> {
        let ends = self.accounts.iter().map(|account| account.lock().last_seen);
        let (end, rank) = ends.take(self.simulation.speeds.len()).zip(0..).max()?;
        let (span, links) = self.network.take_loads();
        let end = end.min(failure.unwrap_or(end));
        let critical_path = match has_spawned {
            true => Vec::new(),
            false => self.stretches.as_ref()?.path_to(rank, end),
        };
        Some(ClusterRecording {
            critical_path,
            span,
            links,
        })
    }

    /// The job's times, if it ended at `failure` or else with its last rank.
    pub(super) fn times(&self, failure: Option<u64>) -> Simulated {
        let accounts = || self.accounts.iter().map(Mutex::lock);
        let end = (failure.or(accounts().map(|account| account.last_seen).max())).unwrap_or(0);
        let ranks = self.simulation.speeds.len();
        let waiting: f64 = accounts()
            .take(ranks)
            .map(|account| end.saturating_sub(account.busy_until(end)) as f64)
            .sum();
        Simulated {
            simulated_seconds: end as f64 / 1e9,
            waiting_seconds: waiting / ranks as f64 / 1e9,
        }
    }
}

/// Notes what wakes a rank that waits.
struct NotingWaker {
    job: &'static Job,
    simulator: &'static Simulator,
    task: usize,
    waker: Waker,
}

impl Wake for NotingWaker {
    fn wake(self: Arc<Self>) {
        let (simulator, now) = (self.simulator, self.job.clock.now());
        if let (Some(stretches), Some(cause)) = (&simulator.stretches, simulator.network.cause())
            && simulator.accounts[self.task].lock().last_seen <= now
        {
            stretches.note_wake(self.task as u32, now, cause);
        }
        self.waker.wake_by_ref();
    }
}

/// Lets the time of a simulated rank's latest operations pass, before an import or its end.
pub(crate) async fn advance(
    guest: &mut Guest,
    counted: Counted,
    import: ImportKind,
) -> Result<(), Stop> {
    let job = guest.job;
    let Some(simulator) = &job.simulator else {
        return Ok(());
    };
    let Arrival {
        time: until,
        skip,
        computing,
    } = simulator.settle(guest, counted, import);
    let latest = until.saturating_add(skip);
    if !guest.mpi.has_mail() && simulator.is_quiet_until(job, latest) {
        job.clock.jump_to(latest);
    } else {
        match simulator.is_quiet_until(job, until) {
            true => job.clock.jump_to(until),
            false => job.clock.sleep_until(until).await,
        }
        if skip > 0 {
            let mut sleep = pin!(job.clock.sleep_until(latest));
            poll_fn(
                |context| match guest.mpi.has_mail() || !guest.mpi.park(context.waker()) {
                    true => Poll::Ready(()),
                    false => sleep.as_mut().poll(context),
                },
            )
            .await;
        }
        if guest.mpi.has_mail() {
            simulator.account_of(guest).note_packet();
        }
    }
    let skipped = skip.min(job.clock.now().saturating_sub(until));
    let used = Duration::from_nanos(computing.saturating_add(skipped));
    guest.wasi.processor_clock.add(used);
    if let Some(recorder) = job.recorder.as_ref().filter(|_| skip > 0) {
        recorder.prolong_last_call(guest.rank);
    }
    match job.is_ending() {
        true => Err(Stop::Interrupted),
        false => Ok(()),
    }
}

/// [`advance`] for a component, before the imports that tell the time or act on other ranks.
pub(crate) async fn advance_component(
    mut store: StoreContextMut<'_, Guest>,
    import: ImportKind,
) -> wasmtime::Result<()> {
    let Some(simulator) = &store.data().job.simulator else {
        return Ok(());
    };
    let mut used = 0;
    if !simulator.measures() {
        used = FULL_TANK - store.get_fuel()?;
        store.set_fuel(FULL_TANK)?;
    }
    // Boxed, so that it does not enlarge the futures of a job that is not simulated.
    Ok(Box::pin(advance(store.data_mut(), Counted(used), import)).await?)
}
