//! The class's table and each student's feedback, as pages with no script.

use std::{fmt::Display, path::Path};

use super::{
    PASS, Row,
    assignment::{Assignment, Case},
    case::{Expectation, SEED, Trial},
    compare::Change,
    program::Program,
};
use crate::html::{self, escape};

pub(super) const GENERATOR: &str = "wasmpi grade";
pub(super) const STUDENTS: &str = "students";
pub(super) const FEEDBACK: &str = "feedback.html";
const STYLE: &str = include_str!("style.css");
const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 500;

pub(super) fn timeline_name(case_number: usize) -> String {
    format!("timeline-{case_number}.html")
}

fn page(title: impl Display, body: &str) -> String {
    html::page(GENERATOR, STYLE, title, body)
}

fn badge(verdict: &str) -> String {
    let class = if verdict == PASS { "pass" } else { "fail" };
    format!(r#"<span class="{class}">{verdict}</span>"#)
}

/// The first of `lines`, each with the class that colours it.
fn listing(lines: impl Iterator<Item = (&'static str, String)>) -> String {
    let (mut lines, mut shown) = (lines.fuse(), String::new());
    for (class, line) in lines.by_ref().take(MOST_LINES) {
        let kept = &line[..line.floor_char_boundary(LONGEST_LINE)];
        let more = if kept.len() < line.len() { "…" } else { "" };
        shown += &format!("<span class=\"{class}\">{}{more}</span>\n", escape(kept));
    }
    match lines.count() {
        0 => format!("<pre>{shown}</pre>\n"),
        more => format!("<pre>{shown}<i>… and {more} more lines</i></pre>\n"),
    }
}

fn block(text: &str) -> String {
    match text.trim() {
        "" => String::new(),
        _ => listing(text.lines().map(|line| ("line", line.to_owned()))),
    }
}

fn folded(title: &str, text: &str) -> String {
    match block(text) {
        empty if empty.is_empty() => empty,
        block => format!("<details><summary>{title}</summary>{block}</details>\n"),
    }
}

pub(super) fn index(assignment: &Assignment, rows: &[Row<'_>]) -> String {
    let mut table = "<table>\n<thead><tr><th>Student<th>Passed".to_owned();
    for (index, case) in assignment.cases.iter().enumerate() {
        let passed = rows
            .iter()
            .filter(|row| row.verdicts[index] == PASS)
            .count();
        table += &format!(
            "<th>{}<br><small>{passed} of {}</small>",
            escape(&case.name),
            rows.len()
        );
    }
    table += "<th>Notes\n<tbody>\n";
    for row in rows {
        let bytes = row.student.name.as_encoded_bytes().iter();
        let folder: String = bytes.map(|byte| format!("%{byte:02X}")).collect();
        let (name, passed) = (escape(row.student), row.passed());
        table +=
            &format!(r#"<tr><td><a href="{STUDENTS}/{folder}/{FEEDBACK}">{name}</a><td>{passed}"#);
        table.extend(
            row.verdicts
                .iter()
                .map(|verdict| format!("<td>{}", badge(verdict))),
        );
        table += &format!("<td>{}\n", escape(row.notes.join(". ")));
    }
    page(&assignment.title, &(table + "</table>"))
}

/// A student's page around `body`.
pub(super) fn feedback(row: &Row<'_>, body: &str) -> String {
    let notes = row
        .notes
        .iter()
        .map(|note| format!("<p>Note: {}.\n", escape(note)));
    let (passed, cases) = (row.passed(), row.verdicts.len());
    let notes: String = notes.collect();
    page(
        row.student,
        &format!("<p>Cases passed: {passed} of {cases}.\n{notes}{body}"),
    )
}

pub(super) fn rejection(verdict: &str, details: &str) -> String {
    format!(
        "<h2>Nothing was run: {}</h2>\n{}",
        badge(verdict),
        block(details)
    )
}

pub(super) fn trials(
    assignment: &Assignment,
    expectations: &[Expectation],
    program: &Program,
    trials: &[Trial],
) -> String {
    let is_c = |path: &Path| path.extension().is_some_and(|extension| extension == "c");
    let compiler = if program
        .sources
        .iter()
        .all(|path| is_c(path) || crate::compile::is_fortran(path))
    {
        "cc"
    } else {
        "c++"
    };
    let start: &[&str] = match assignment.is_python {
        true => &["wasmpi", "pack"],
        false => &["wasmpi", compiler, "--check"],
    };
    let mut words = Vec::from_iter(start.iter().map(|&word| word.to_owned()));
    words.extend(
        program
            .sources
            .iter()
            .map(|path| path.display().to_string()),
    );
    words.extend(assignment.flags.iter().cloned());
    let mut body = format!(
        "<p>Built as by <code>{} -o program.wasm</code>\n",
        command(&words)
    );
    body += &folded("The compiler's warnings", &program.warnings);
    let cases = (1..).zip(&assignment.cases).zip(expectations).zip(trials);
    for (((number, case), expected), trial) in cases {
        body += &format!(
            "<h2>{}: {}</h2>\n",
            escape(&case.name),
            badge(&trial.verdict)
        );
        body += &match case.is_hidden {
            true => "<p>The details of this case are hidden.\n".to_owned(),
            false => details(number, case, expected, trial),
        };
    }
    body
}

fn command(words: &[String]) -> String {
    escape(shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default())
}

fn details(number: usize, case: &Case, expected: &Expectation, trial: &Trial) -> String {
    let name = |path: &Path| escape(path.file_name().unwrap_or_default().display());
    let input = case
        .input
        .iter()
        .map(|path| format!(" &lt; {}", name(path)));
    let mut text = format!(
        "<p><code>wasmpi check -n {} {SEED} --dir . program.wasm {}{}</code>\n",
        case.ranks,
        command(&case.arguments),
        input.collect::<String>()
    );
    let findings = trial.behaviour.report.findings.iter();
    text += &block(&findings.map(ToString::to_string).collect::<String>());
    for fault in &trial.faults {
        text += &format!("<p>{}\n", escape(&fault.summary));
        if !fault.diff.is_empty() {
            text += r#"<span class="missing">- expected</span> <span class="extra">+ yours</span>"#;
            text += &listing(fault.diff.iter().map(|change| {
                let class = match change {
                    Change::Missing(_) => "missing",
                    Change::Extra(_) => "extra",
                    Change::Same(_) | Change::Gap => "line",
                };
                (class, change.to_string())
            }));
        }
    }
    text += &folded("Expected output", &expected.solution.output);
    text += &folded("Your output", &trial.behaviour.output);
    text += &folded("Your standard error", &trial.behaviour.errors);
    if trial.has_timeline {
        text += &format!(
            "<p><a href=\"{}\">What each rank did</a>\n",
            timeline_name(number)
        );
    }
    text
}
