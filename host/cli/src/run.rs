//! `wasmpi run`, `check`, `debug` and `simulate`: from the command line to the report and the exit status.

mod child;
mod cluster;
mod explore;
mod input;
mod options;
mod output_file;
mod results;
mod spelling;
pub(crate) mod values;

use std::{
    path::PathBuf,
    process::ExitCode,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use wasmpi_runtime::{Cause, Cluster, Limit, Outcome, Plan, Report};

pub(crate) use self::child::Run;
pub(crate) use self::input::Input;
pub(crate) use self::options::Options;
pub(crate) use self::output_file::OutputFile;
use self::results::Results;
pub(crate) use self::spelling::{rank_flag, respell_rank_count, takes_value};
use crate::{compile, debug::Attachment, python, simulate::Model, waiting::Stopped};

/// How long a job that has to end waits for the reader of its last words.
const LAST_WAIT: Duration = Duration::from_secs(1);

/// The command that starts a job.
#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    Run,
    Check,
    Debug(&'static Attachment),
    Simulate(&'a Model),
}

impl Kind<'_> {
    fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Check => "check",
            Self::Debug(_) => "debug",
            Self::Simulate(_) => "simulate",
        }
    }
}

pub(crate) fn main(options: Options, kind: Kind<'_>) -> ExitCode {
    let check = matches!(kind, Kind::Check);
    let started = Instant::now();
    let connected = options.connect(kind);
    let cluster = connected.as_ref().ok().copied().flatten();
    // Opened first: a long job should not end in a typing error, nor leave an old report.
    let mut results = Results::new(&options, cluster);
    let mut is_shown = false;
    let mut report = match (results.open(), connected) {
        (Ok(()), Ok(_)) if check && let Some(most) = options.checks.explore => {
            let seed = options.seed.unwrap_or(1);
            let explored =
                explore::explore(most, seed, &options.checks.choices, options.words.len());
            is_shown = explored.is_ok();
            explored.unwrap_or_else(|error| launch_failure(&error, None))
        }
        (Ok(()), Ok(_)) => run(&options, started, kind, cluster),
        (Ok(()), Err(error)) => launch_failure(&error, None),
        (Err(error), _) => launch_failure(&error, cluster),
    };
    let found = report.findings.len();
    results.write(&mut report);
    if is_shown {
        report.findings.drain(..found);
        print(&report, false, kind);
    } else if cluster.is_none_or(Cluster::prints_report) {
        print(&report, options.stats, kind);
    }
    options.nodes.lifeline.leave(report.status);
    wasmpi_runtime::pass_on_signal();
    if let Kind::Debug(attachment) = kind {
        attachment.debugger.conclude(report.status);
    }
    ExitCode::from(report.status)
}

fn run(
    options: &Options,
    started: Instant,
    kind: Kind<'_>,
    cluster: Option<&'static Cluster>,
) -> Report {
    if options.has_misplaced_ranks() {
        eprintln!(
            "warning: running one rank, since a `-n` after the program is passed to the program\n\
             help: put wasmpi's options before the program, or `-n 1` if that is what you mean"
        );
    }
    let mut plan = match options.plan(started, kind, cluster) {
        Ok(plan) => plan,
        Err(error) => return launch_failure(&error, cluster),
    };
    let Err(error) = prepare_programs(&mut plan, options) else {
        return wasmpi_runtime::run(Box::leak(Box::new(plan)));
    };
    let cause = match (error.downcast_ref(), plan.limits.time) {
        (Some(Stopped::Deadline), Some(limit)) => Cause::Limit(Limit::Time(limit)),
        (Some(&Stopped::Signal(signal)), _) => Cause::Signal(signal),
        _ => Cause::Launch(format!("{:#}", compile::with_file_size_limit(error))),
    };
    wasmpi_runtime::fail(cause, cluster, Some(&plan))
}

fn prepare_programs(plan: &mut Plan, options: &Options) -> Result<()> {
    compile_sources(plan)?;
    python::prepare(plan, &options.python_path)
}

/// The folders in which a source may include any file.
pub(crate) fn readable(plan: &Plan) -> Vec<PathBuf> {
    let directories = plan.directories.iter();
    directories
        .map(|directory| directory.host.clone())
        .collect()
}

fn compile_sources(plan: &mut Plan) -> Result<()> {
    let readable = readable(plan);
    let bounds = compile::Bounds {
        deadline: plan.deadline(),
        readable: &readable,
    };
    let check = plan.check.is_some();
    for application in plan
        .applications
        .iter_mut()
        .filter(|application| compile::is_source(&application.path))
    {
        wasmpi_runtime::catch_signals();
        application.path = compile::to_wasm(&application.path, &bounds, check)?;
    }
    Ok(())
}

fn launch_failure(error: &anyhow::Error, cluster: Option<&Cluster>) -> Report {
    wasmpi_runtime::fail(Cause::Launch(format!("{error:#}")), cluster, None)
}

fn print(report: &Report, with_statistics: bool, kind: Kind<'_>) {
    let mut text: String = report.findings.iter().map(ToString::to_string).collect();
    if with_statistics && report.outcome != Outcome::LaunchFailure {
        text += &report.stats.to_string();
    }
    if let Kind::Simulate(model) = kind {
        text.extend(model.summary(report));
    }
    if matches!(report.outcome, Outcome::Limit | Outcome::Interrupted) {
        let ((sender, receiver), text) = (mpsc::channel(), text.clone());
        let print = move || {
            eprint!("{text}");
            sender.send(())
        };
        if thread::Builder::new().spawn(print).is_ok() {
            let _ = receiver.recv_timeout(LAST_WAIT);
            return;
        }
    }
    eprint!("{text}");
}
