//! `wasmpi run` and `wasmpi check`: from the command line to the report and the exit status.

mod options;
mod values;

use std::{
    fs::File,
    io::{self, Write},
    path::Path,
    process::ExitCode,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use wasmpi_runtime::{Cause, Limit, Outcome, Plan, Report};

pub(crate) use self::options::Options;
use crate::compile;

/// How long a job that has to end waits for the reader of its last words.
const LAST_WAIT: Duration = Duration::from_secs(1);

pub(crate) fn main(options: Options, check: bool) -> ExitCode {
    let started = Instant::now();
    // Opened first: a long job should not end in a typing error, and guests can use up descriptors.
    let (file, mut report) = match options.report.as_deref().map(create).transpose() {
        Ok(file) => (file, run(&options, started, check)),
        Err(error) => (None, launch_failure(&error)),
    };
    if let Some(Err(error)) = file.map(|file| write(file, &report)) {
        let failure = launch_failure(&error);
        report.findings.extend(failure.findings);
        report.status = failure.status;
    }
    print(&report, options.stats);
    wasmpi_runtime::pass_on_signal();
    ExitCode::from(report.status)
}

fn run(options: &Options, started: Instant, check: bool) -> Report {
    let mut plan = match options.plan(started, check) {
        Ok(plan) => plan,
        Err(error) => return launch_failure(&error),
    };
    match (compile_sources(&mut plan), plan.limits.time) {
        (Ok(()), _) => wasmpi_runtime::run(Box::leak(Box::new(plan))),
        (Err(error), Some(limit)) if error.is::<compile::TimedOut>() => {
            Cause::Limit(Limit::Time(limit)).into_report(Some(&plan))
        }
        (Err(error), _) => Cause::Launch(format!("{error:#}")).into_report(Some(&plan)),
    }
}

fn compile_sources(plan: &mut Plan) -> Result<()> {
    let readable: Vec<_> = plan
        .directories
        .iter()
        .map(|directory| directory.host.clone())
        .collect();
    let bounds = compile::Bounds {
        deadline: plan.deadline(),
        readable: &readable,
    };
    for application in plan
        .applications
        .iter_mut()
        .filter(|application| compile::is_source(&application.path))
    {
        application.path = compile::to_wasm(&application.path, &bounds)?;
    }
    Ok(())
}

fn launch_failure(error: &anyhow::Error) -> Report {
    Cause::Launch(format!("{error:#}")).into_report(None)
}

fn create(path: &Path) -> Result<File> {
    File::create(path).with_context(|| format!("cannot write the report to {}", path.display()))
}

fn write(mut file: File, report: &Report) -> Result<()> {
    let json = serde_json::to_string_pretty(report)? + "\n";
    file.write_all(json.as_bytes())
        .context("cannot write the report")
}

fn print(report: &Report, with_statistics: bool) {
    let mut text: String = report.findings.iter().map(ToString::to_string).collect();
    if with_statistics && report.outcome != Outcome::LaunchFailure {
        text += &report.stats.to_string();
    }
    // There is nowhere left to say that this failed.
    let print = move || io::stderr().write_all(text.as_bytes()).is_ok();
    if matches!(report.outcome, Outcome::Limit | Outcome::Interrupted) {
        let (sender, receiver) = mpsc::channel();
        let _printer = thread::Builder::new().spawn(move || sender.send(print()));
        let _ = receiver.recv_timeout(LAST_WAIT);
    } else {
        print();
    }
}
