//! Judges what a program did in one case by what the solution did.

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::{Result, bail, ensure};

use super::{
    PASS,
    assignment::{Assignment, Case},
    behaviour::Behaviour,
    compare::Change,
    program::Program,
};
use crate::tree;

/// Fixes the schedule, so that a student can see the same failure.
pub(super) const SEED: &str = "--seed=1";
const LARGEST_TIMELINE: u64 = 8 << 20;
/// Below this many seconds, a rank's time is mostly that of starting it.
const LEAST_WORK: f64 = 0.02;

/// What the solution does in one case.
pub(super) struct Expectation {
    pub(super) solution: Behaviour,
    pub(super) is_ordered: bool,
    /// Its simulated seconds on one rank, if the case asks for a speed-up.
    serial_time: Option<f64>,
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
            serial_time: match case.least_speedup {
                Some(_) => Behaviour::simulated_time(program, case, assignment, 1)?,
                None => None,
            },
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
        ensure!(
            case.least_speedup.is_none() || expected.serial_time.is_some(),
            "{place}: `least-speedup` needs a solution that also runs on one rank"
        );
        if let Some(fault) = expected.judge_speed(program, case, assignment)? {
            bail!(
                "{place}: the solution fails the case \"{name}\": {}\n{}",
                fault.verdict,
                fault.summary
            );
        }
        Ok(expected)
    }

    /// A speed-up is over the faster of the program and the solution on one rank, so neither
    /// dawdling there nor a better serial algorithm gives one.
    fn judge_speed(
        &self,
        program: &Program,
        case: &Case,
        assignment: &Assignment,
    ) -> Result<Option<Fault>> {
        let (Some(least), Some(serial)) = (case.least_speedup, self.serial_time) else {
            return Ok(None);
        };
        let time = |ranks| Behaviour::simulated_time(program, case, assignment, ranks);
        let serial = serial.min(time(1)?.unwrap_or(serial));
        let summary = match time(case.ranks)?.map(|time| serial / time) {
            Some(speedup) if speedup >= least => return Ok(None),
            Some(speedup) => {
                format!("Its simulated speed-up is {speedup:.2}, and must be at least {least}.")
            }
            None => "It fails under `wasmpi simulate`, so it has no speed-up.".to_owned(),
        };
        Ok(Some(Fault {
            verdict: "too-slow",
            summary,
            diff: Vec::new(),
        }))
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
        let option = format!("--timeline={}", scratch.display());
        let behaviour = Behaviour::of(program, case, assignment, &[SEED, &option])?;
        let judged = match expected.judge(&behaviour, case, assignment) {
            None => (expected.judge_speed(program, case, assignment)?)
                .map(|fault| (fault.verdict.to_owned(), vec![fault])),
            failure => failure,
        };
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
