//! Runs a program on one case, within the assignment's limits and in a folder of its own.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use wasmpi_runtime::{Outcome, Report, Severity};

use super::{
    assignment::{Assignment, Case},
    program::Program,
};
use crate::{platform, run::Run, tree};

const WRITE_LIMIT: &str = "--write-limit=64M";

/// What a program did.
pub(super) struct Behaviour {
    pub(super) report: Report,
    pub(super) output: String,
    /// The program's own standard error.
    pub(super) errors: String,
    /// One for each file of the case to compare, if it was written.
    pub(super) files: Vec<Option<Vec<u8>>>,
}

impl Behaviour {
    pub(super) fn of(
        program: &Program,
        case: &Case,
        limits: &Assignment,
        options: &[&str],
    ) -> Result<Self> {
        Self::under("check", program, case, limits, options)
    }

    /// The simulated seconds of the case on so many ranks, unless it fails there.
    pub(super) fn simulated_time(
        program: &Program,
        case: &Case,
        limits: &Assignment,
        ranks: u32,
    ) -> Result<Option<f64>> {
        let case = Case {
            ranks,
            ..case.clone()
        };
        let report = Self::under("simulate", program, &case, limits, &[])?.report;
        let times = report.simulated.filter(|_| report.outcome == Outcome::Ok);
        Ok(times.map(|times| times.simulated_seconds))
    }

    fn under(
        subcommand: &str,
        program: &Program,
        case: &Case,
        limits: &Assignment,
        options: &[&str],
    ) -> Result<Self> {
        let folder = program.folder_to_run_in()?;
        for path in &case.data {
            tree::copy(
                path,
                &folder.path().join(path.file_name().unwrap_or_default()),
            )?;
        }
        let input = match &case.input {
            Some(path) => File::open(path)
                .with_context(|| format!("cannot read {}", path.display()))?
                .into(),
            None => Stdio::null(),
        };
        let mut command = Command::new(platform::own_path()?);
        command.current_dir(program.folder()).stdin(input);
        command.args([
            subcommand,
            "--nodes=1",
            "--no-files",
            "--workers=1",
            WRITE_LIMIT,
        ]);
        command.args(options).args([
            format!(
                "--dir={}::.",
                folder.path().file_name().unwrap_or_default().display()
            ),
            format!("-n={}", case.ranks),
            format!(
                "--universe-size={}",
                case.ranks.saturating_add(case.spawned)
            ),
            format!("--time-limit={}", limits.time_limit.as_secs_f64()),
            format!("--memory-limit={}", limits.memory_limit),
            format!("--output-limit={}", limits.output_limit),
        ]);
        let mut words = vec![Program::NAME.to_owned()];
        words.extend(case.arguments.iter().cloned());
        let mut run = Run::capture(&mut command, &words)?;
        let findings: String = run
            .report
            .findings
            .iter()
            .map(ToString::to_string)
            .collect();
        ensure!(run.report.outcome != Outcome::Interrupted, "{findings}");
        let [output, errors] = [&mut run.output, &mut run.errors].map(|file| {
            let mut bytes = Vec::new();
            let read = file.read_to_end(&mut bytes);
            read.map(|_| String::from_utf8_lossy(&bytes).into_owned())
        });
        let errors = errors?;
        let written = case.compare.iter().map(|name| written(folder.path(), name));
        Ok(Self {
            report: run.report,
            output: output?,
            errors: errors.strip_suffix(&findings).unwrap_or(&errors).to_owned(),
            files: written.collect(),
        })
    }

    /// The kind of its first error. A program chooses its status and output, but not its report.
    pub(super) fn failure(&self) -> Option<String> {
        let mut findings = self.report.findings.iter();
        let name = match findings.find(|finding| finding.severity == Severity::Error) {
            Some(finding) => serde_json::to_value(finding.kind),
            None if self.report.outcome == Outcome::Ok => return None,
            None => serde_json::to_value(self.report.outcome),
        };
        Some(name.unwrap_or_default().as_str().unwrap_or("").to_owned())
    }

    /// The rank that had a core for longest, for how many seconds, and those of all ranks.
    pub(super) fn busiest(&self) -> (usize, f64, f64) {
        let seconds = &self.report.processor_seconds;
        let ranks = seconds.iter().copied().enumerate();
        let (rank, most) = ranks.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        (rank, most, seconds.iter().sum())
    }
}

/// A program could leave a link to the solution's answer, so none is followed out of its folder.
fn written(folder: &Path, name: &Path) -> Option<Vec<u8>> {
    let real = folder.join(name).canonicalize().ok()?;
    let is_own = real.starts_with(folder.canonicalize().ok()?) && real.is_file();
    is_own.then(|| fs::read(real).ok())?
}
