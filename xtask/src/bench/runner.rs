//! Takes the samples: every launch once a round, so that all systems meet the same changes in the
//! machine's mood. A case that fails is put aside, and its launch starts again with the rest.

use std::{
    collections::HashSet,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{
    artifacts::Artifacts,
    plan::{Launch, Measure, Quantity},
    process::{self, Ended},
    results::Run,
};

/// One launch, and all that is wanted from it.
struct Group<'a> {
    launch: &'a Launch,
    measures: Vec<&'a Measure>,
}

pub(super) struct Runner {
    pub(super) artifacts: Artifacts,
    pub(super) run: Run,
    pub(super) rounds: usize,
    pub(super) patience: Duration,
}

impl Runner {
    /// Samples `measures`, and saves after every round so that an interrupted run is not lost.
    pub(super) fn sample(mut self, measures: &[&Measure], file: &Path) -> Result<Run> {
        let groups = grouped(measures);
        for group in &groups {
            self.prepare(group);
        }
        let start = Instant::now();
        for round in 0..self.rounds {
            let mut due: Vec<_> = groups
                .iter()
                .filter(|it| round % it.launch.every == 0)
                .collect();
            // No system always runs in the wake of the same other.
            if round % 2 == 1 {
                due.reverse();
            }
            for group in due {
                self.launch(group, group.launch.every.min(self.rounds - round))?;
            }
            self.run.save(file)?;
            let (done, seconds) = (round + 1, start.elapsed().as_secs());
            eprintln!("round {done} of {} done after {seconds} s", self.rounds);
        }
        Ok(self.run)
    }

    /// Builds what a launch needs, so that no compiler runs between samples.
    fn prepare(&mut self, group: &Group<'_>) {
        if let Err(error) = self.artifacts.command(&group.launch.command) {
            let cause = format!("not built: {error:#}");
            for measure in &group.measures {
                self.run.record(measure, Err(cause.clone()));
            }
        }
    }

    fn launch(&mut self, group: &Group<'_>, passes: usize) -> Result<()> {
        let template = &group.launch.command;
        let wanted = group.measures.iter().copied();
        let wanted = wanted.filter(|it| !self.run.has_failed(it));
        let (mut cases, mut whole): (Vec<_>, Vec<_>) = wanted.partition(|it| request(it).is_some());
        let is_built_in = |case: &&Measure| template.split(' ').next_back() == request(case);
        let built_in = cases.iter().any(is_built_in);
        if !built_in {
            cases = cases.repeat(passes);
        }

        while !(cases.is_empty() && whole.is_empty()) {
            let mut command = self.artifacts.command(template)?;
            if !built_in {
                command.args(cases.iter().filter_map(|case| request(case)));
            }
            let mut ended = process::run(command, self.patience)?;
            if self.artifacts.was_empty_unused()? {
                ended
                    .failure
                    .get_or_insert("it wrote nothing to its empty folder".into());
            }
            for measure in whole.drain(..) {
                self.run
                    .record(measure, of_process(&ended, &measure.quantity));
            }
            self.record_cases(&ended, &mut cases);
        }
        Ok(())
    }

    /// Records the answers of a process, and leaves in `cases` those that it did not reach.
    fn record_cases(&mut self, ended: &Ended, cases: &mut Vec<&Measure>) {
        let mut lines = ended.lines.iter();
        let started = lines.any(|line| line == "ready");
        for (name, answer) in lines.filter_map(|line| line.split_once(' ')) {
            if cases
                .first()
                .is_some_and(|case| request(case) == Some(name))
            {
                let sample = answer.parse().map_err(|_| answer.to_owned());
                self.run.record(cases.remove(0), sample);
            }
        }
        // Cases run in order, so the first without an answer is where the process stopped.
        let blamed = if started { 1 } else { cases.len() };
        let cause = ended.failure.as_deref().unwrap_or("it ended early");
        for case in cases.iter().take(blamed) {
            self.run.record(case, Err(cause.to_owned()));
        }
        cases.retain(|case| !self.run.has_failed(case));
    }
}

fn grouped<'a>(measures: &[&'a Measure]) -> Vec<Group<'a>> {
    let mut groups: Vec<Group<'a>> = Vec::new();
    let mut seen = HashSet::new();
    for &measure in measures.iter().filter(|it| seen.insert(it.key())) {
        let launch = &measure.launch;
        match groups
            .iter_mut()
            .find(|it| it.launch.command == launch.command)
        {
            Some(group) => group.measures.push(measure),
            None => groups.push(Group {
                launch,
                measures: vec![measure],
            }),
        }
    }
    groups
}

fn request(measure: &Measure) -> Option<&str> {
    match &measure.quantity {
        Quantity::Case(request) => Some(request),
        _ => None,
    }
}

fn of_process(ended: &Ended, quantity: &Quantity) -> Result<f64, String> {
    match (&ended.failure, quantity) {
        (Some(failure), _) => Err(failure.clone()),
        (None, Quantity::Memory) => Ok(ended.peak_bytes as f64),
        (None, Quantity::Load) => Ok(100.0 * ended.cpu.div_duration_f64(ended.elapsed)),
        (None, _) => Ok(ended.elapsed.as_secs_f64() * 1e6),
    }
}
