//! Simulates a program on several numbers of ranks. A job is a process, so each is this command again.

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, ensure};

use super::{
    page,
    scaling::{Point, Scaling},
};
use crate::{
    platform, progress,
    run::{self, Input, OutputFile, Run, values::has_extension},
};

#[derive(clap::Args)]
#[group(id = "sweep")]
#[command(
    next_help_heading = "Scaling (-n 1,2,4,8 gives a table; {n} in an argument becomes the number)"
)]
pub(super) struct Options {
    /// Also write the table: a page with plots for NAME.html, or NAME.csv
    #[arg(long, value_name = "FILE", value_parser = table_path)]
    scaling: Vec<PathBuf>,

    /// The problem grows with the ranks, so that ideally the time stays the same
    #[arg(long)]
    weak: bool,

    /// Run only the job of the sweep that has so many ranks.
    #[arg(long, hide = true)]
    pub(super) step: Option<u32>,
}

fn table_path(text: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(text);
    match ["html", "htm", "csv"]
        .iter()
        .any(|end| has_extension(&path, end))
    {
        true => Ok(path),
        false => Err("the name must end in .html for a page, or .csv".to_owned()),
    }
}

impl Options {
    pub(super) fn wants_table(&self) -> bool {
        !self.scaling.is_empty() || self.weak
    }

    /// Stops at the first job that fails, with its status and the table so far.
    pub(super) fn run(&self, job: &run::Options, platform: &str) -> Result<ExitCode> {
        ensure!(
            job.report.is_none() && job.timeline.is_none() && job.profile.is_none(),
            "--report, --timeline and --profile are of one job, so they do not go with a table of several"
        );
        let files = self
            .scaling
            .iter()
            .map(|path| OutputFile::create("table", path));
        let files = files.collect::<Result<Vec<_>>>()?;
        let mut counts = if job.ranks.is_empty() {
            vec![1]
        } else {
            job.ranks.clone()
        };
        counts.sort_unstable();
        counts.dedup();

        let input = Input::record().context("cannot start a thread")?;
        let (bar, mut points, mut status) =
            (progress::bar("Simulating", counts.len()), Vec::new(), 0);
        let words: Vec<_> = env::args_os().skip(2).collect();
        for ranks in counts {
            bar.set_message(format!("Simulating -n {ranks}"));
            let mut command = Command::new(platform::own_path()?);
            command.args(["simulate", "--step", &ranks.to_string()]);
            let mut run = Run::capture(command.stdin(input.replay()?), &words)?;
            bar.suspend(|| {
                io::copy(&mut run.output, &mut io::stdout())?;
                io::copy(&mut run.errors, &mut io::stderr())
            })
            .context("cannot write the job's output")?;
            status = run.report.status;
            let Some(times) = run.report.simulated.filter(|_| status == 0) else {
                bar.suspend(|| eprintln!("note: the table ends before -n {ranks}, which failed"));
                break;
            };
            points.push(Point {
                ranks: run.report.ranks,
                times,
            });
            bar.inc(1);
        }
        drop(bar);

        let words = Vec::from_iter(job.words.iter().map(|word| word.to_string_lossy()));
        let scaling = Scaling {
            title: format!("{} on {platform}", words.join(" ")),
            is_weak: self.weak,
            points,
        };
        if !scaling.points.is_empty() {
            write!(io::stdout(), "\n{scaling}").context("cannot write to standard output")?;
        }
        for file in files {
            let is_csv = has_extension(file.path, "csv");
            let text = if is_csv {
                scaling.csv()
            } else {
                page::write(&scaling)
            };
            file.write(|out| out.write_all(text.as_bytes()))?;
        }
        Ok(ExitCode::from(status))
    }
}
