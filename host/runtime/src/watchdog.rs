//! Watches the process from outside the guests: for signals, the time limit, and memory.

use std::time::{Duration, Instant};

use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use wasmpi_inspect::timeline::Recorder;

use crate::job::Cause;
use crate::limits::Limit;
use crate::plan::Plan;
use crate::signals;

/// How often the watchdog wants to be called.
pub(crate) const TICK: Duration = Duration::from_millis(10);
/// What is left of the machine is looked up each time the job has grown by this much.
const GROWTH_STEP: u64 = 16 << 20;
/// A core can touch about this much new memory in a few ticks.
const RESERVE_FOR_A_CORE: u64 = 256 << 20;
/// What the host may hold for a rank beyond its account: its native stack, and WASI's buffers.
const OVERHEAD_FOR_A_RANK: u64 = 48 << 20;
const OVERHEAD_FOR_THE_JOB: u64 = 128 << 20;

pub(crate) struct Watchdog {
    plan: &'static Plan,
    /// Made on first use, which a short job never gets to. There is none without `/proc`.
    system: Option<Option<System>>,
    last_look: Instant,
    /// The footprint at which the machine was last looked up.
    checked_footprint: u64,
    /// With a limit for each rank, the most that the process may grow, and what it grows from.
    backstop: Option<(u64, Option<u64>)>,
}

impl Watchdog {
    pub(crate) fn new(plan: &'static Plan) -> Self {
        signals::catch();
        Self {
            plan,
            system: None,
            last_look: Instant::now(),
            checked_footprint: 0,
            backstop: None,
        }
    }

    /// From now on, host memory that no account sees is also held to the limit of the ranks.
    pub(crate) fn ranks_start(&mut self) {
        let ranks = u64::from(self.plan.local_ranks());
        let growth = |limit: u64| {
            limit
                .saturating_add(OVERHEAD_FOR_A_RANK)
                .saturating_mul(ranks)
                .saturating_add(OVERHEAD_FOR_THE_JOB)
                .saturating_add(u64::from(self.plan.timeline) * Recorder::MOST_BYTES)
        };
        self.backstop = self.plan.limits.memory.map(|limit| (growth(limit), None));
    }

    /// A signal, or the time limit.
    pub(crate) fn check_patience(&self, now: Instant) -> Result<(), Cause> {
        match (signals::received(), self.plan.limits.time) {
            (Some(signal), _) => Err(Cause::Signal(signal)),
            (_, Some(limit)) if now - self.plan.started >= limit => {
                Err(Cause::Limit(Limit::Time(limit)))
            }
            _ => Ok(()),
        }
    }

    /// Whether the job may go on. `written` counts its files, which may be in memory too.
    /// `largest` gives the rank that has the most memory, and how much.
    pub(crate) fn check(
        &mut self,
        now: Instant,
        written: u64,
        largest: impl Fn() -> Option<(u32, u64)>,
    ) -> Result<(), Cause> {
        self.check_patience(now)?;
        if now - self.last_look >= TICK {
            self.last_look = now;
            self.check_memory(written, largest).map_err(Cause::Limit)?;
        }
        Ok(())
    }

    fn check_memory(
        &mut self,
        written: u64,
        largest: impl Fn() -> Option<(u32, u64)>,
    ) -> Result<(), Limit> {
        let Some(system) = self.system.get_or_insert_with(|| System::new().ok()) else {
            return Ok(());
        };
        let this = Pid::from_u32(std::process::id());
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[this]), false, wanted);
        let Some(process) = system.process(this) else {
            return Ok(());
        };
        let held = process.memory();
        let limits = self.plan.limits;
        if let Some(limit) = limits.job_memory.filter(|&limit| held > limit) {
            return Err(Limit::JobMemory(limit, largest()));
        }
        if let (Some((growth, start)), Some(limit)) = (&mut self.backstop, limits.memory)
            && held.saturating_sub(*start.get_or_insert(held)) > *growth
        {
            return Err(Limit::Memory(limit));
        }
        // A job that stands still is not to blame when others fill the machine.
        let footprint = held.saturating_add(written);
        if footprint.saturating_sub(self.checked_footprint) < GROWTH_STEP {
            return Ok(());
        }
        self.checked_footprint = footprint;
        let group = process.cgroup_limits().map(|group| {
            (
                group.total_memory,
                group.total_memory.saturating_sub(group.rss),
            )
        });
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let cores = std::thread::available_parallelism().map_or(1, usize::from) as u64;
        let pools = [(system.total_memory(), system.available_memory())]
            .into_iter()
            .chain(group);
        match pools
            .into_iter()
            .find(|&(total, left)| left < reserve(total, cores))
        {
            Some((_, left)) => Err(Limit::MachineMemory {
                held,
                left,
                largest: largest(),
            }),
            None => Ok(()),
        }
    }
}

/// How much of `total` bytes a job must leave free.
fn reserve(total: u64, cores: u64) -> u64 {
    (cores * RESERVE_FOR_A_CORE).clamp(total / 32, total / 8)
}
