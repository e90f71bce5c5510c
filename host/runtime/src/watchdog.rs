//! Watches the process from outside the guests: for signals, the time limit, and memory.

use std::time::{Duration, Instant};

use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use wasmpi_inspect::timeline::Recorder;
use wasmpi_platform::{MemoryPool, control_group_memory};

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
/// The first look after an idle spell comes late.
const LEAST_RESERVE: u64 = 768 << 20;
/// What the host may hold for a rank beyond its account: its native stack, and WASI's buffers.
const OVERHEAD_FOR_A_RANK: u64 = 48 << 20;
const OVERHEAD_FOR_THE_JOB: u64 = 128 << 20;

pub(crate) struct Watchdog {
    plan: &'static Plan,
    /// Made on first use, which a short job never gets to. There is none without `/proc`.
    system: Option<Option<System>>,
    last_look: Instant,
    /// The most that have run at once.
    ranks: u64,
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
            ranks: plan.local_ranks().into(),
            checked_footprint: 0,
            backstop: None,
        }
    }

    /// From now on, host memory that no account sees is also held to the limit of so many ranks.
    pub(crate) fn allow_ranks(&mut self, ranks: usize) {
        self.ranks = self.ranks.max(ranks as u64);
        let (ranks, start) = (self.ranks, self.backstop.and_then(|(_, start)| start));
        let growth = |limit: u64| {
            limit
                .saturating_add(OVERHEAD_FOR_A_RANK)
                .saturating_mul(ranks)
                .saturating_add(OVERHEAD_FOR_THE_JOB)
                .saturating_add(u64::from(self.plan.timeline) * Recorder::MOST_BYTES)
        };
        self.backstop = self.plan.limits.memory.map(|limit| (growth(limit), start));
    }

    /// A signal, or the time limit.
    pub(crate) fn check_patience(&self, now: Instant) -> Result<(), Cause> {
        let ran_for = (now - self.plan.started).saturating_sub(self.plan.stopped_for());
        match (signals::received(), self.plan.limits.time) {
            (Some(signal), _) => Err(Cause::Signal(signal)),
            (_, Some(limit)) if ran_for >= limit => Err(Cause::Limit(Limit::Time(limit))),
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
        let held = process
            .memory()
            .saturating_sub(crate::memory::counted_again());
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
        let growth = footprint.saturating_sub(self.checked_footprint);
        if limits.job_memory.is_some() || growth < GROWTH_STEP {
            return Ok(());
        }
        self.checked_footprint = footprint;
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let machine = MemoryPool {
            total: system.total_memory(),
            left: system.available_memory(),
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from) as u64;
        let busy_cores = cores.min(self.ranks);
        let groups = control_group_memory().into_iter().map(|pool| (pool, true));
        let mut pools = [(machine, false)].into_iter().chain(groups);
        match pools.find(|&(pool, _)| pool.left < reserve(pool.total, busy_cores, footprint)) {
            Some((pool, is_group)) => Err(Limit::MachineMemory {
                held,
                left: pool.left,
                is_group,
                largest: largest(),
            }),
            None => Ok(()),
        }
    }
}

/// How much of `total` bytes a job must leave free. One that holds less than what is left is not
/// the one that filled the machine.
fn reserve(total: u64, busy_cores: u64, footprint: u64) -> u64 {
    let growth = (busy_cores * RESERVE_FOR_A_CORE).max(LEAST_RESERVE);
    growth.min(total / 8).min(footprint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_leaves_free_what_it_holds_up_to_what_its_cores_can_soon_touch() {
        const GIB: u64 = 1 << 30;
        assert_eq!(reserve(512 * GIB, 128, 20 << 20), 20 << 20);
        assert_eq!(reserve(512 * GIB, 128, 400 * GIB), 32 * GIB);
        assert_eq!(reserve(512 * GIB, 4, 400 * GIB), GIB);
        assert_eq!(reserve(2 * GIB, 128, GIB), GIB / 4);
    }
}
