//! `wasmpi check --explore`: runs a job under one schedule after another, until one fails.
//!
//! A job is a process, so each schedule is this command again, with a seed and some `--match`
//! options. Each run reports the other senders that its wildcards could have matched. Those are
//! tried first, the fewest changes first, and then other seeds.

use std::{
    collections::{HashSet, VecDeque},
    env,
    ffi::OsString,
    io,
    process::Command,
    rc::Rc,
};

use anyhow::{Context, Result};
use wasmpi_runtime::{Choice, Outcome, Report, Wildcard};

use super::Input;
use super::Run;
use crate::platform;

/// The options that differ between this command and its schedules. Each takes a value.
const OWN_OPTIONS: [&str; 4] = ["--explore", "--seed", "--match", "--report"];

/// A schedule to try.
struct Attempt {
    seed: u64,
    choices: Vec<Choice>,
    /// The wildcards, by rank and index, whose other matches another attempt has in hand: so many
    /// of these.
    settled: (Rc<Vec<(u32, u32)>>, usize),
}

impl Attempt {
    fn options(&self) -> Vec<String> {
        let mut words = vec!["--seed".to_owned(), self.seed.to_string()];
        let choices = self.choices.iter();
        let choices: Vec<_> = choices
            .map(
                |Choice {
                     rank,
                     index,
                     source,
                 }| format!("{rank}:{index}={source}"),
            )
            .collect();
        if !choices.is_empty() {
            words.extend(["--match".to_owned(), choices.join(",")]);
        }
        words
    }

    /// The attempts that differ from this one's run in one more match.
    fn variations(&self, wildcards: &[Wildcard], most: usize) -> Vec<Self> {
        let key = |wildcard: &Wildcard| (wildcard.choice.rank, wildcard.choice.index);
        let inherited = &self.settled.0[..self.settled.1];
        let settled: HashSet<_> = inherited.iter().copied().collect();
        let open: Vec<_> = (wildcards.iter())
            .filter(|wildcard| !settled.contains(&key(wildcard)))
            .collect();
        let order = Rc::new(
            (inherited
                .iter()
                .copied()
                .chain(open.iter().map(|wildcard| key(wildcard))))
            .collect(),
        );
        let changes = open.iter().enumerate().flat_map(|(place, wildcard)| {
            (wildcard.others.iter()).map(move |&source| {
                (
                    place,
                    Choice {
                        source,
                        ..wildcard.choice
                    },
                )
            })
        });
        let attempt = |(place, choice)| Self {
            seed: self.seed,
            choices: self.choices.iter().copied().chain([choice]).collect(),
            settled: (Rc::clone(&order), inherited.len() + place + 1),
        };
        changes.take(most).map(attempt).collect()
    }
}

/// Passes on what a schedule printed.
fn show(mut run: Run) -> Report {
    // Whoever closed a pipe has read enough.
    let _ = io::copy(&mut run.output, &mut io::stdout());
    let _ = io::copy(&mut run.errors, &mut io::stderr());
    run.report
}

/// Shows the first schedule that fails, or else the first of all, and returns its report. The last
/// `program_words` of the command line are the programs and their arguments.
pub(super) fn explore(
    most: u32,
    seed: u64,
    choices: &[Choice],
    program_words: usize,
) -> Result<Report> {
    let words = shared_words(program_words);
    let settled: Vec<_> = choices
        .iter()
        .map(|choice| (choice.rank, choice.index))
        .collect();
    let plain = |seed| Attempt {
        seed,
        choices: choices.to_vec(),
        settled: (Rc::new(settled.clone()), settled.len()),
    };
    let input = Input::record().context("cannot start a thread")?;
    let (mut queue, mut next_seed) = (VecDeque::new(), seed);
    let (mut first, mut matchings) = (None, HashSet::new());
    for number in 1..=most {
        let attempt = queue.pop_front().unwrap_or_else(|| {
            next_seed = next_seed.wrapping_add(1);
            plain(next_seed.wrapping_sub(1))
        });
        let run = run(&attempt, &words, input)?;
        let schedule = run.report.schedule.as_ref();
        if schedule.is_some_and(|schedule| !schedule.is_feasible)
            && attempt.choices.len() > choices.len()
        {
            continue;
        }
        if run.report.outcome != Outcome::Ok {
            let report = show(run);
            if !matches!(
                report.outcome,
                Outcome::LaunchFailure | Outcome::Interrupted
            ) {
                eprintln!(
                    "schedule {number} failed; replay it with\n  {}",
                    replay(&attempt, &words)?
                );
            }
            return Ok(report);
        }
        let wildcards = schedule.map_or(&[][..], |schedule| &schedule.wildcards);
        let mut matching: Vec<Choice> = wildcards.iter().map(|wildcard| wildcard.choice).collect();
        matching.sort_unstable();
        if matchings.insert(crate::store::key(matching)) {
            let room = ((most - number) as usize).saturating_sub(queue.len());
            queue.extend(attempt.variations(wildcards, room));
        }
        first.get_or_insert(run);
    }
    let report = show(first.context("no schedule was run")?);
    eprintln!(
        "no schedule failed: {most} tried, {} with distinct wildcard matches",
        matchings.len()
    );
    Ok(report)
}

/// The words after `check`, without our own options.
fn shared_words(program_words: usize) -> Vec<OsString> {
    let mut options: Vec<_> = env::args_os().skip(2).collect();
    let programs = options.split_off(options.len().saturating_sub(program_words));
    let (mut options, mut words) = (options.into_iter(), Vec::new());
    while let Some(word) = options.next() {
        let text = word.to_string_lossy();
        match text.split_once('=') {
            Some((name, _)) if OWN_OPTIONS.contains(&name) => {}
            None if OWN_OPTIONS.contains(&&*text) => drop(options.next()),
            _ => words.push(word),
        }
    }
    words.extend(programs);
    words
}

fn replay(attempt: &Attempt, words: &[OsString]) -> Result<String> {
    let text = |word: &OsString| word.to_string_lossy().into_owned();
    let command = env::args_os().take(2).map(|word| text(&word));
    let line: Vec<_> = command
        .chain(attempt.options())
        .chain(words.iter().map(text))
        .collect();
    Ok(shlex::try_join(line.iter().map(String::as_str))?)
}

fn run(attempt: &Attempt, words: &[OsString], input: &'static Input) -> Result<Run> {
    let mut command = Command::new(platform::own_path()?);
    command.arg("check").args(attempt.options());
    let input = input.replay().context("cannot start a thread")?;
    Run::capture(command.stdin(input), words)
}
