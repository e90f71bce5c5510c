//! Runs the scenarios of `tests/guests/check`, whose comments say what must be found.

use std::{collections::BTreeSet, fs};

use wasmpi_tests::{Finished, check, compiled, root};

use crate::kinds;

struct Scenario<'a> {
    name: &'a str,
    ranks: usize,
    /// The status, the kind and a part of the message.
    expected: Option<(i32, &'a str, &'a str)>,
    lines: BTreeSet<u64>,
}

fn scenarios(source: &str) -> Vec<Scenario<'_>> {
    let lines: Vec<_> = source.lines().collect();
    let scenario = |(index, pair): (usize, &[_])| {
        let &[comment, head]: &[&str; 2] = pair.try_into().unwrap();
        let (ranks, verdict) = str::strip_prefix(comment, "// ")?.split_once(" ranks: ")?;
        let expected = (verdict != "clean").then(|| {
            let (status, rest) = verdict.split_once(' ').unwrap();
            let (kind, text) = rest.split_once(": ").unwrap();
            (status.parse().unwrap(), kind, text)
        });
        let body = (1..)
            .zip(&lines)
            .skip(index)
            .take_while(|(_, line)| **line != "}");
        Some(Scenario {
            name: head
                .strip_prefix("SCENARIO(")
                .unwrap()
                .strip_suffix(") {")
                .unwrap(),
            ranks: ranks.parse().unwrap(),
            expected,
            lines: body
                .filter(|(_, line)| line.ends_with("// here"))
                .map(|(number, _)| number)
                .collect(),
        })
    };
    lines.windows(2).enumerate().filter_map(scenario).collect()
}

fn judge(scenario: &Scenario, finished: &Finished) {
    let Some((status, kind, text)) = scenario.expected else {
        finished.assert_ok().assert_no_stderr();
        return;
    };
    assert_eq!(kinds(finished), [kind], "{finished}");
    let finding = finished
        .assert_status(status)
        .assert_stderr_has(text)
        .assert_stderr_has("\nhelp: ")
        .finding(kind);
    assert_eq!(
        finding["severity"],
        if status == 0 { "warning" } else { "error" }
    );
    let mut lines = BTreeSet::new();
    for location in finding["locations"].as_array().unwrap() {
        // An access, an allocation or a declaration is no call, and says what it is instead.
        let is_named = match location["call"].as_str() {
            Some(call) => call.starts_with("MPI_") || call.starts_with("MPIX_"),
            None => location["detail"].is_string(),
        };
        assert!(is_named, "{finished}");
        lines.extend(location["line"].as_u64());
    }
    assert_eq!(lines, scenario.lines, "{finished}");
}

/// Each runs on real threads, and under a seed.
pub(crate) fn run_all(file: &str, flags: &[&str]) {
    let path = root().join("tests/guests/check").join(file);
    let program = compiled(&path, &[&["-Wall", "-Wextra", "-Werror"], flags].concat());
    let source = fs::read_to_string(path).unwrap();
    let scenarios = scenarios(&source);
    assert!(!scenarios.is_empty());
    for scenario in scenarios {
        for options in [["--workers", "2"], ["--seed", "1"]] {
            let job = check(scenario.ranks, &program).options(["--poll-limit", "200ms"]);
            let folder = tempfile::tempdir().unwrap();
            let job = job.options(["--dir", "."]).current_dir(&folder);
            judge(&scenario, &job.options(options).arg(scenario.name).finish());
        }
    }
}

#[test]
fn deadlocks() {
    run_all("deadlocks.c", &[]);
}

#[test]
fn messages() {
    run_all("messages.c", &[]);
}

#[test]
fn races() {
    run_all("races.c", &[]);
}

#[test]
fn collectives() {
    run_all("collectives.c", &[]);
    run_all("halves.c", &[]);
}

#[test]
fn sparse_collectives() {
    run_all("sparse_collectives.c", &[]);
}

#[test]
fn buffers() {
    run_all("buffers.c", &[]);
}

#[test]
fn variables() {
    run_all("variables.c", &["--check"]);
    run_all("narrow_variables.c", &["--check", "-m32"]);
}

#[test]
fn containers() {
    run_all("containers.cpp", &["--check"]);
}

#[test]
fn lifecycle() {
    run_all("lifecycle.c", &[]);
}

#[test]
fn files() {
    run_all("files.c", &[]);
}

#[test]
fn windows() {
    run_all("windows.c", &[]);
}
