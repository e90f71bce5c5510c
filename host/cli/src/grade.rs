//! `wasmpi grade`: builds and checks a class's programs, and compares them with a solution.

mod assignment;
mod behaviour;
mod case;
mod class;
mod compare;
mod pages;
mod program;
mod sources;
mod submission;
mod table;

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use self::{
    assignment::Assignment,
    case::{Expectation, Trial},
    class::Student,
    program::Program,
    submission::Submission,
};
use crate::{progress, python, waiting::Stopped};

const INDEX: &str = "index.html";
const PASS: &str = "pass";
/// The verdict when the fault is not the student's.
const NOT_GRADED: &str = "not-graded";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The TOML file that names the solution and the cases
    #[arg(value_hint = clap::ValueHint::FilePath)]
    assignment: PathBuf,

    /// A folder with a folder, an archive or a source file for each student
    #[arg(value_hint = clap::ValueHint::DirPath)]
    submissions: PathBuf,

    /// The folder that gets grades.csv, index.html and each student's feedback
    #[arg(default_value = "results", value_hint = clap::ValueHint::DirPath)]
    results: PathBuf,

    /// The number of students to grade at a time [default: the usable cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
}

/// Why a submission gave no program to run.
#[derive(Debug)]
struct Rejection {
    verdict: &'static str,
    /// Its first line goes into the table.
    reason: String,
}

impl std::fmt::Display for Rejection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Rejection {}

fn rejection(verdict: &'static str, reason: impl Into<String>) -> anyhow::Error {
    let reason = reason.into();
    Rejection { verdict, reason }.into()
}

/// One student's line of the table.
struct Row<'a> {
    student: &'a Student,
    /// One for each case.
    verdicts: Vec<String>,
    /// What the teacher should know, such as which of two programs was taken.
    notes: Vec<String>,
}

impl Row<'_> {
    fn passed(&self) -> usize {
        self.verdicts.iter().filter(|text| *text == PASS).count()
    }
}

pub(crate) fn main(options: &Options) -> Result<ExitCode> {
    wasmpi_runtime::catch_signals();
    let status = grade_class(options);
    wasmpi_runtime::pass_on_signal();
    status
}

fn grade_class(options: &Options) -> Result<ExitCode> {
    let Options { results, .. } = options;
    let assignment = Assignment::read(&options.assignment)?;
    let teacher_s = [&options.assignment, &assignment.solution, results];
    let students = class::students(&options.submissions, &teacher_s)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.map_or(0, usize::from));
    let pool = pool.build().context("cannot start a thread")?;
    let expectations = progress::while_showing("Running the solution", || {
        pool.install(|| expectations(&assignment))
    })?;
    claim(results, &assignment)?;

    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} students, {eta} left");
    let bar = ProgressBar::new(students.len() as u64).with_style(style?);
    bar.tick();
    let rows = pool.install(|| {
        // One at a time, so that no core is left with a queue of endless loops.
        let students = students.par_iter().with_max_len(1);
        let rows = students.map(|student| grade(student, &assignment, &expectations, results));
        rows.inspect(|_| bar.inc(1)).collect::<Result<Vec<_>>>()
    });
    bar.finish_and_clear();
    let rows = rows?;

    let table = table::csv(&assignment, &rows);
    // Excel reads a file as UTF-8 only after a byte order mark.
    write(&results.join("grades.csv"), &format!("\u{feff}{table}"))?;
    write(&results.join(INDEX), &pages::index(&assignment, &rows))?;
    // Whoever closed a pipe has read enough, and the file has it all.
    let _ = io::stdout().write_all(table.as_bytes());
    let is_perfect = |row: &&Row<'_>| row.passed() == assignment.cases.len();
    eprintln!(
        "{} of {} students passed every case; see {}",
        rows.iter().filter(is_perfect).count(),
        rows.len(),
        results.join(INDEX).display()
    );
    let ungraded = rows.iter().find(|row| row.verdicts[0] == NOT_GRADED);
    match ungraded {
        Some(row) => anyhow::bail!("{} was not graded: {}", row.student, row.notes.join("; ")),
        None => Ok(ExitCode::SUCCESS),
    }
}

fn expectations(assignment: &Assignment) -> Result<Vec<Expectation>> {
    let solution = Submission::of_teacher(std::slice::from_ref(&assignment.solution));
    let program = solution.and_then(|files| Program::build(files, assignment, &mut Vec::new()));
    let program =
        program.with_context(|| format!("the solution {} fails", assignment.solution.display()))?;
    if assignment.is_python {
        python::compile_ahead("check")?;
        if (assignment.cases.iter()).any(|case| case.least_speedup.is_some()) {
            python::compile_ahead("simulate")?;
        }
    }
    let cases = assignment.cases.par_iter();
    let found: Vec<_> = cases
        .map(|case| Expectation::of(&program, case, assignment))
        .collect();
    found.into_iter().collect()
}

/// Makes the folder for results, unless it has something else.
fn claim(results: &Path, assignment: &Assignment) -> Result<()> {
    let is_used = fs::read_dir(results).is_ok_and(|mut entries| entries.next().is_some());
    let index = fs::read_to_string(results.join(INDEX));
    ensure!(
        !is_used
            || index.is_ok_and(|page| page.contains(&crate::html::generator_tag(pages::GENERATOR))),
        "{} has files that are not from `wasmpi grade`; choose a folder of its own",
        results.display()
    );
    fs::create_dir_all(results).with_context(|| format!("cannot create {}", results.display()))?;
    write(&results.join(INDEX), &pages::index(assignment, &[]))
}

/// Grades one student, and writes their feedback.
fn grade<'a>(
    student: &'a Student,
    assignment: &Assignment,
    expectations: &[Expectation],
    results: &Path,
) -> Result<Row<'a>> {
    let folder = results.join(pages::STUDENTS).join(&student.name);
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let mut notes = Vec::new();
    let mut attempt = || {
        let files = Submission::of_student(&student.entries, &mut notes)?;
        let program = Program::build(files, assignment, &mut notes)?;
        let cases = (1..).zip(&assignment.cases).zip(expectations);
        let trials = cases.map(|((number, case), expected)| {
            let timeline = folder.join(pages::timeline_name(number));
            Trial::run(&program, case, assignment, expected, &timeline)
        });
        let trials = trials.collect::<Result<Vec<_>>>()?;
        anyhow::Ok((program, trials))
    };
    let (verdicts, body) = match attempt() {
        Ok((program, trials)) => {
            let body = pages::trials(assignment, expectations, &program, &trials);
            let verdicts = trials.into_iter().map(|trial| trial.verdict);
            (verdicts.collect(), body)
        }
        Err(error) if error.is::<Stopped>() => return Err(error),
        Err(error) => {
            let rejection = error.downcast_ref::<Rejection>();
            let verdict = rejection.map_or(NOT_GRADED, |rejection| rejection.verdict);
            let reason = format!("{error:#}");
            let (summary, details) = reason.split_once('\n').unwrap_or((&reason, ""));
            notes.push(summary.to_owned());
            let verdicts = vec![verdict.to_owned(); assignment.cases.len()];
            (verdicts, pages::rejection(verdict, details))
        }
    };
    let row = Row {
        student,
        verdicts,
        notes,
    };
    write(&folder.join(pages::FEEDBACK), &pages::feedback(&row, &body))?;
    Ok(row)
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
