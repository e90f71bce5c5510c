//! Runs a program on one case, and judges what it did by what the solution did.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::Read,
    path::{self, Path},
    process::Stdio,
};

use anyhow::{Context, Result, bail, ensure};
use wasmpi_runtime::{Outcome, Report, Severity};

use super::{
    PASS,
    assignment::{Assignment, Case},
    compare::Change,
    program::Program,
};
use crate::{platform, run::Run, tree};

/// Fixes the schedule, so that a student can see the same failure.
pub(super) const SEED: &str = "--seed=1";
const WRITE_LIMIT: &str = "--write-limit=64M";
const LARGEST_TIMELINE: u64 = 8 << 20;
/// Below this many seconds, a rank's time is mostly that of starting it.
const LEAST_WORK: f64 = 0.02;

/// What a program did.
pub(super) struct Behaviour {
    pub(super) report: Report,
    pub(super) output: String,
    /// The program's own standard error.
    pub(super) errors: String,
    /// One for each file of the case to compare, if it was written.
    files: Vec<Option<Vec<u8>>>,
}

impl Behaviour {
    fn of(program: &Program, case: &Case, limits: &Assignment, options: &[&str]) -> Result<Self> {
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
        let mut command = platform::this_program()?;
        command.current_dir(&folder).stdin(input);
        command.args(["check", "--nodes=1", "--no-files", "--dir=.", WRITE_LIMIT]);
        command.args(options).args([
            format!("-n={}", case.ranks),
            format!("--time-limit={}", limits.time_limit.as_secs_f64()),
            format!("--memory-limit={}", limits.memory_limit),
            format!("--output-limit={}", limits.output_limit),
        ]);
        let mut words = vec![Program::FROM_ITS_FOLDER.to_owned()];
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
    fn failure(&self) -> Option<String> {
        let mut findings = self.report.findings.iter();
        let name = match findings.find(|finding| finding.severity == Severity::Error) {
            Some(finding) => serde_json::to_value(finding.kind),
            None if self.report.outcome == Outcome::Ok => return None,
            None => serde_json::to_value(self.report.outcome),
        };
        Some(name.unwrap_or_default().as_str().unwrap_or("").to_owned())
    }

    /// The rank that had a core for longest, for how many seconds, and those of all ranks.
    fn busiest(&self) -> (usize, f64, f64) {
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

/// What the solution does in one case.
pub(super) struct Expectation {
    pub(super) solution: Behaviour,
    pub(super) is_ordered: bool,
}

impl Expectation {
    /// Also makes sure that the solution passes, under another schedule too.
    pub(super) fn of(program: &Program, case: &Case, assignment: &Assignment) -> Result<Self> {
        let run = |options: &[&str]| Behaviour::of(program, case, assignment, options);
        let rules = &assignment.rules;
        let is_ordered = match assignment.ordered {
            Some(is_ordered) => is_ordered,
            None => {
                let tagged = run(&[SEED, "--tag-output"])?.output;
                let lines = tagged.lines().filter_map(|line| line.split_once("] "));
                let counted = lines.filter(|(_, line)| rules.counts(line));
                BTreeSet::from_iter(counted.map(|(rank, _)| rank)).len() <= 1
            }
        };
        let solution = run(&[SEED])?;
        let expected = Self {
            solution,
            is_ordered,
        };
        let Case { place, name, .. } = case;
        let varies =
            "\nhelp: that varies from run to run; use `ignore`, `tolerance` or `ordered = false`";
        for (behaviour, help) in [(&expected.solution, ""), (&run(&["--seed=2"])?, varies)] {
            let Some((verdict, faults)) = expected.judge(behaviour, case, assignment) else {
                continue;
            };
            let findings = behaviour.report.findings.iter().map(ToString::to_string);
            let text: String = findings.chain(faults.iter().map(Fault::to_text)).collect();
            let help = if verdict.starts_with("wrong") {
                help
            } else {
                ""
            };
            bail!(
                "{place}: the solution fails the case \"{name}\": {verdict}\n{}{help}",
                text.trim_end()
            );
        }
        let solution = &expected.solution;
        ensure!(
            solution.output.lines().any(|line| rules.counts(line)) || !case.compare.is_empty(),
            "{place}: the solution prints nothing to compare in the case \"{name}\""
        );
        ensure!(
            case.most_share.is_none() || solution.busiest().2 >= 2.0 * LEAST_WORK,
            "{place}: the case \"{name}\" is too short to measure `most-share`; give it {} ms of work or more",
            2e3 * LEAST_WORK
        );
        Ok(expected)
    }

    /// The verdict and its grounds, unless the program passes.
    fn judge(
        &self,
        actual: &Behaviour,
        case: &Case,
        assignment: &Assignment,
    ) -> Option<(String, Vec<Fault>)> {
        let mut faults = Vec::new();
        let mut add = |verdict, summary: String, diff| {
            faults.push(Fault {
                verdict,
                summary,
                diff,
            })
        };
        let rules = &assignment.rules;
        let diff = rules.diff(&self.solution.output, &actual.output, self.is_ordered);
        if !diff.is_empty() {
            let order = if self.is_ordered {
                ""
            } else {
                " The order of lines does not count."
            };
            add(
                "wrong-output",
                format!("The output is not the expected one.{order}"),
                diff,
            );
        }
        // What a program that failed left unfinished says nothing more.
        if let Some(kind) = actual.failure() {
            return Some((kind, faults));
        }
        let files = self.solution.files.iter().zip(&actual.files);
        for (name, (expected, found)) in case.compare.iter().zip(files) {
            let name = name.display();
            let (Some(expected), Some(found)) = (expected, found) else {
                add(
                    "wrong-file",
                    format!("It did not write {name}."),
                    Vec::new(),
                );
                continue;
            };
            match str::from_utf8(expected)
                .ok()
                .filter(|text| !text.contains('\0'))
            {
                Some(text) => {
                    let diff = rules.diff(text, &String::from_utf8_lossy(found), true);
                    if !diff.is_empty() {
                        add(
                            "wrong-file",
                            format!("{name} is not the expected one."),
                            diff,
                        );
                    }
                }
                None if expected != found => {
                    let same = expected
                        .iter()
                        .zip(found)
                        .take_while(|(a, b)| a == b)
                        .count();
                    let summary = format!(
                        "{name} differs from offset {same} on. It has {} bytes, and should have {}.",
                        found.len(),
                        expected.len()
                    );
                    add("wrong-file", summary, Vec::new());
                }
                None => {}
            }
        }
        let (moved, least) = (actual.report.stats.total.bytes, case.least_bytes);
        if moved < least {
            let summary =
                format!("Its ranks exchanged {moved} bytes, and the task takes at least {least}.");
            add("too-little-traffic", summary, Vec::new());
        }
        let (rank, most, all) = actual.busiest();
        if let Some(share) = case
            .most_share
            .filter(|share| most > LEAST_WORK.max(share * all))
        {
            let (has, may) = (100.0 * most / all, 100.0 * share);
            let summary = format!(
                "Rank {rank} did {has:.0}% of the work, and none may do more than {may:.0}%."
            );
            add("unbalanced", summary, Vec::new());
        }
        Some((faults.first()?.verdict.to_owned(), faults))
    }
}

/// One reason for which a program fails a case.
pub(super) struct Fault {
    verdict: &'static str,
    pub(super) summary: String,
    pub(super) diff: Vec<Change>,
}

impl Fault {
    fn to_text(&self) -> String {
        let lines = self
            .diff
            .iter()
            .take(10)
            .map(|change| format!("  {change}\n"));
        format!("{}\n{}", self.summary, lines.collect::<String>())
    }
}

/// A student's program on one case.
pub(super) struct Trial {
    pub(super) verdict: String,
    pub(super) faults: Vec<Fault>,
    pub(super) behaviour: Behaviour,
    pub(super) has_timeline: bool,
}

impl Trial {
    /// Leaves a page at `timeline` if that may help with a failure.
    pub(super) fn run(
        program: &Program,
        case: &Case,
        assignment: &Assignment,
        expected: &Expectation,
        timeline: &Path,
    ) -> Result<Self> {
        let scratch = program.path().with_extension("html");
        let option = format!("--timeline={}", path::absolute(&scratch)?.display());
        let behaviour = Behaviour::of(program, case, assignment, &[SEED, &option])?;
        let judged = expected.judge(&behaviour, case, assignment);
        let is_small = scratch
            .metadata()
            .is_ok_and(|page| page.len() <= LARGEST_TIMELINE);
        let has_timeline = judged.is_some() && is_small && !case.is_hidden;
        match has_timeline {
            true => tree::copy(&scratch, timeline)?,
            // An earlier grading may have left one.
            false => drop(fs::remove_file(timeline)),
        }
        let (verdict, faults) = judged.unwrap_or((PASS.to_owned(), Vec::new()));
        Ok(Self {
            verdict,
            faults,
            behaviour,
            has_timeline,
        })
    }
}
