//! Starts a job and makes its report.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Instant;

use parking_lot::Mutex;
use wasmpi_engine::{CommunicatorTraffic, Config, CopierPolicy, Node, Placement};
use wasmpi_inspect::check::Checker;
use wasmpi_inspect::timeline::Recorder;
use wasmpi_inspect::{CommunicatorStatistics, Finding, Kind, Report, Traffic};

use super::cluster::{Part, Readiness};
use super::ending::Ending;
use super::nodes::Nodes;
use super::sites::Sites;
use super::spawn::{Host, Spawner, explain_spawned_ranks};
use super::supervisor::Supervisor;
use super::{Cause, Cluster, Job, Simulator};
use crate::clock::Clock;
use crate::disk::Disk;
use crate::load::Debuggable;
use crate::plan::{Plan, Simulation};
use crate::scheduler::{Poller, Scheduler};
use crate::wasi::{Console, Files, ProcessorClock};
use crate::watchdog::Watchdog;

/// Each rank reserves 4 GiB of addresses, and a process has 128 TiB.
const MOST_RANKS: u32 = 30_000;
const MAPPINGS_FOR_A_RANK: u32 = 4;
const MAPPINGS_FOR_THE_HOST: u32 = 2000;

/// Runs a job. Its threads live on, so the process should end soon after.
pub fn run(plan: &'static Plan) -> Report {
    let mut watchdog = Watchdog::new(plan);
    let job = match prepare(plan, &mut watchdog) {
        Ok(job) => job,
        Err(cause) => return fail(cause, plan.cluster, Some(plan)),
    };
    if let Err(error) = job.scheduler.start(job) {
        job.fail(Cause::no_thread(error));
    }
    Supervisor::new(job, &mut watchdog).run();
    let (mut ending, traffic) = (job.ending.lock().clone(), job.nodes.statistics());
    let failed_at = ending.first.as_ref().map(|failure| failure.nanoseconds);
    ending.births = job.births();
    if let Some(checker) = job.checker {
        let is_deadlocked = ending.cause() == Cause::Deadlock;
        ending.checked = checker.conclude(is_deadlocked, &|site| job.sites.resolve(site));
    }
    let recording = (job.recorder.as_ref()).map(|recorder| {
        let (name, cores) = match plan.simulation {
            Some(_) => ("a simulated cluster", plan.world_size()),
            None => (&*plan.node_name, job.scheduler.width() as u32),
        };
        let mut recording = recorder.finish(name, cores, |site| job.sites.resolve(site));
        recording.cluster = (job.simulator.as_ref())
            .and_then(|simulator| simulator.recording(failed_at, ending.spawned > 0));
        recording
    });
    let mut report = match plan.cluster {
        Some(cluster) => cluster.conclude(
            Part {
                ending,
                traffic,
                recording,
            },
            Some(plan),
            Some(&watchdog),
        ),
        None => Report {
            recordings: Vec::from_iter(recording),
            processor_seconds: processor_seconds(job),
            simulated: (job.simulator.as_ref()).map(|simulator| simulator.times(failed_at)),
            ..report(Some(plan), &mut ending, traffic)
        },
    };
    mention_hidden_path(job, &mut report);
    report
}

/// Of each rank of the command line and then, if any were spawned, of all those together.
fn processor_seconds(job: &Job) -> Vec<f64> {
    let mut each = job.work.iter().map(|clock| clock.used().as_secs_f64());
    let mut seconds = Vec::from_iter(each.by_ref().take(job.plan.local_ranks() as usize));
    if !job.work.is_empty() && job.ending.lock().spawned > 0 {
        seconds.push(each.sum());
    }
    seconds
}

/// A program that misses a file says only that it does not exist.
fn mention_hidden_path(job: &Job, report: &mut Report) {
    let is_own =
        |finding: &&mut Finding| matches!(finding.kind, Kind::Exit | Kind::Abort | Kind::Trap);
    if let Some(finding) = report.findings.iter_mut().find(is_own) {
        finding.notes.extend(job.files.note_on_hidden_path());
    }
}

/// The report of a job whose ranks cannot start on this node, and so start on none.
pub fn fail(cause: Cause, cluster: Option<&Cluster>, plan: Option<&Plan>) -> Report {
    match cluster {
        Some(cluster) => cluster.abandon(cause, plan),
        None => cause.into_report(plan),
    }
}

pub(super) fn report(
    plan: Option<&Plan>,
    ending: &mut Ending,
    traffic: Vec<CommunicatorTraffic>,
) -> Report {
    ending.count_late_exits();
    let findings = ending.findings();
    let stats = traffic.into_iter().map(statistics).collect();
    let report = Report {
        stats,
        spawned: ending.spawned,
        profile: std::mem::take(&mut ending.profile),
        ..ending.cause().report(plan, findings)
    };
    let mut report = match plan.is_some_and(|plan| plan.check.is_some()) {
        true => super::checked::amend(report, ending),
        false => report,
    };
    let awaited = super::deadlock::partners(&ending.waiters);
    for finding in &mut report.findings {
        let others = if finding.kind == Kind::Deadlock {
            &awaited[..]
        } else {
            &[]
        };
        explain_spawned_ranks(finding, others, &ending.births);
    }
    report
}

fn prepare(plan: &'static Plan, watchdog: &mut Watchdog) -> Result<&'static Job, Cause> {
    let ranks = plan.local_ranks();
    check_room(ranks).map_err(Cause::Launch)?;
    let files = Files::new(plan)?;
    let programs = crate::load::programs(plan, watchdog)?;
    if let Some(debugger) = plan.debugger {
        let index = plan.application_of(debugger.rank);
        let index = index.ok_or_else(|| Cause::Launch("the job lacks the rank to debug".into()))?;
        let (program, application) = (&programs[index], &plan.applications[index]);
        debugger.load(Debuggable::of(program, application, plan, watchdog)?);
    }
    let cluster = plan.cluster;
    let placement = cluster.map_or_else(
        || Placement::single(ranks),
        |cluster| cluster.placement.clone(),
    );
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let workers = match plan.seed {
        Some(_) => 1,
        None => (plan.workers.or(cluster.map(Cluster::workers))).unwrap_or_else(cores),
    };
    let own = Readiness {
        widths: programs.iter().map(|program| program.is_64_bit).collect(),
        can_spawn: programs.iter().any(|program| program.can_spawn),
        cores: workers as u32,
    };
    let nodes = match cluster {
        Some(cluster) => cluster.exchange_readiness(own, watchdog)?,
        None => {
            let counts = plan
                .applications
                .iter()
                .map(|application| application.ranks);
            vec![(own, plan.node_name.clone(), counts.collect())]
        }
    };
    let can_spawn = nodes.iter().any(|(node, ..)| node.can_spawn);
    let slots = if can_spawn { Spawner::slots(plan) } else { 0 };
    if slots == 0 {
        check_choices(plan).map_err(Cause::Launch)?;
    }
    let (mut is_64_bit, mut hosts) = (Vec::new(), Vec::new());
    for (Readiness { widths, cores, .. }, name, counts) in nodes {
        for (width, count) in widths.into_iter().zip(counts) {
            is_64_bit.extend(std::iter::repeat_n(width, count as usize));
        }
        hosts.push(Host { name, cores });
    }
    if let Some(Simulation { cluster, .. }) = &plan.simulation {
        let host = |host: &wasmpi_simulation::Host| Host {
            name: host.name.clone(),
            cores: cluster.groups[host.group].cores,
        };
        hosts = cluster.hosts.iter().map(host).collect();
    }
    let spare = slots * plan.nodes_here();
    let tasks = ranks + spare;
    let poller = cluster.map(|cluster| cluster as &dyn Poller);
    let scheduler = Scheduler::new(ranks as usize, spare as usize, workers, plan.seed, poller);
    let checker = plan.check.as_ref().map(|settings| {
        &*Box::leak(Box::new(Checker::new(
            settings,
            placement.clone(),
            plan.seed.is_some(),
        )))
    });
    let clock = Clock::new(plan);
    let config = Config {
        is_64_bit,
        slots,
        ..engine_config(plan, placement.clone(), scheduler.width())
    };
    let (simulator, nodes) = match &plan.simulation {
        Some(simulation) => {
            let (simulator, nodes) = Simulator::new(simulation, config, &clock, plan.timeline);
            (Some(simulator), nodes)
        }
        None => (None, vec![Node::new(config)]),
    };
    let nodes = Nodes {
        all: nodes,
        slots: slots as usize,
    };
    let is_timed = plan.seed.is_some() && simulator.as_ref().is_none_or(Simulator::measures);
    let arguments = plan
        .applications
        .iter()
        .map(|application| &application.arguments[..]);
    let job: &Job = Box::leak(Box::new(Job {
        plan,
        console: Console::new(plan, placement.world_size() + slots == 1),
        files,
        disk: Disk::new(tasks as usize, scheduler.width(), plan.seed.is_some()),
        recorder: (plan.timeline)
            .then(|| Recorder::new(nodes.ranks(), placement.world_size(), clock.simulated())),
        clock,
        work: Vec::from_iter(
            (0..tasks)
                .filter(|_| is_timed)
                .map(|_| ProcessorClock::real()),
        ),
        spawner: Spawner::new(plan, &nodes, hosts),
        arguments: arguments.map(Into::into).collect(),
        guest_bytes: (0..tasks).map(|_| AtomicUsize::new(0)).collect(),
        nodes,
        simulator,
        sites: Sites::default(),
        checker,
        programs,
        scheduler,
        supervisor: std::thread::current(),
        ending: Mutex::new(Ending {
            ended: vec![false; ranks as usize],
            ..Ending::default()
        }),
        live: AtomicUsize::new(ranks as usize),
        reporting: AtomicUsize::new(0),
        stalls_seen_at: AtomicU64::new(0),
        is_ending: AtomicBool::new(false),
        is_written: AtomicBool::new(false),
    }));
    cluster.map_or(Ok(()), |cluster| cluster.start(job, watchdog))?;
    Ok(job)
}

/// For a job that cannot spawn, where no rank has a higher number than those that it starts with.
fn check_choices(plan: &Plan) -> Result<(), String> {
    let choices = plan.check.iter().flat_map(|settings| &settings.choices);
    let mut named = choices.flat_map(|choice| [choice.rank, choice.source]);
    let last = plan.world_size() - 1;
    named.find(|&rank| rank > last).map_or(Ok(()), |rank| {
        Err(format!(
            "--match: rank {rank} is not in this job, whose ranks are 0 to {last}"
        ))
    })
}

fn check_room(ranks: u32) -> Result<(), String> {
    if ranks > MOST_RANKS {
        return Err(format!(
            "{ranks} ranks do not fit one process, which has addresses for {MOST_RANKS}; use several nodes"
        ));
    }
    let needed = ranks * MAPPINGS_FOR_A_RANK + MAPPINGS_FOR_THE_HOST;
    match (ranks > 1000)
        .then(wasmpi_platform::most_mappings)
        .flatten()
    {
        Some(allowed) if allowed < needed => Err(format!(
            "{ranks} ranks need {needed} memory mappings, but vm.max_map_count is {allowed}; raise it with `sysctl vm.max_map_count={needed}`"
        )),
        _ => Ok(()),
    }
}

fn engine_config(plan: &Plan, placement: Placement, workers: usize) -> Config {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let mut ranks = placement.local_ranks();
    let applications = plan
        .applications
        .iter()
        .map(|application| ranks.by_ref().take(application.ranks as usize).collect());
    let defaults = Config::new(placement, workers);
    Config {
        applications: plan
            .cluster
            .map_or_else(|| applications.collect(), Cluster::applications),
        process_sets: plan.process_sets.clone(),
        machines: plan.machines.clone(),
        processor: plan.node_name.clone(),
        memory_share: plan
            .limits
            .memory
            .map_or(defaults.memory_share, |limit| limit as usize),
        statistics: plan.statistics,
        // A seeded run must not depend on what a clock says.
        copier: match plan.seed {
            Some(_) => defaults.copier,
            None => CopierPolicy::Measured(|| START.elapsed()),
        },
        ..defaults
    }
}

fn statistics(row: CommunicatorTraffic) -> CommunicatorStatistics {
    let wasmpi_engine::Traffic {
        messages,
        bytes,
        converted_bytes,
    } = row.traffic;
    let traffic = Traffic {
        messages,
        bytes,
        converted_bytes,
    };
    CommunicatorStatistics {
        name: row.name,
        size: row.size,
        heterogeneous: row.heterogeneous,
        traffic,
    }
}
