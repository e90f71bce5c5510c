//! `--seed`, `--match` and `--explore`.

use wasmpi_tests::{Finished, Job, Project, check, guest, guest_from_source, run};

use crate::kinds;

fn races(ranks: usize, scenario: &str, options: &[&str]) -> Finished {
    check(ranks, guest("check/races.c"))
        .options(options)
        .arg(scenario)
        .finish()
}

/// Runs the command that an exploration printed last.
fn replay(explored: &Finished) -> Finished {
    Project::with(&[]).shell(explored.stderr.lines().last().unwrap())
}

#[test]
fn a_seed_fixes_turns_matches_clocks_and_random_bytes() {
    let program = guest("check/repeatable.c");
    for job in [run, check] as [fn(usize, _) -> Job; 2] {
        let output = |seed| {
            let finished = job(6, &program).options(["--seed", seed]).finish();
            (finished.assert_ok().stdout.clone(), finished.stderr)
        };
        let (first, other) = (output("7"), output("8"));
        for _ in 0..3 {
            assert_eq!(output("7"), first);
        }
        for topic in ["turn", "match", "clocks", "random"] {
            let [first, other] = [&first.0, &other.0]
                .map(|text| Vec::from_iter(text.lines().filter(|line| line.starts_with(topic))));
            assert_ne!(first, other, "another seed gave the same {topic}");
        }
    }
}

#[test]
fn match_names_the_sender_of_a_wildcard() {
    for (choices, order) in [("0:1=3,0:2=1", "312"), ("0:1=2,0:2=3", "231")] {
        races(4, "first_come", &["--match", choices])
            .assert_ok()
            .assert_stdout(order);
    }
    races(4, "first_come", &["--match", "0:1=4"])
        .assert_status(125)
        .assert_stderr_has("rank 4 is not in this job");
    let starved = races(4, "first_come", &["--seed", "1", "--match", "0:1=1,0:2=1"]);
    starved
        .assert_status(121)
        .assert_stderr_has("a sender that --match names never sends");
}

#[test]
fn exploring_tries_each_matching_once_before_any_twice() {
    let finished = races(4, "first_come", &["--explore", "6"]);
    finished
        .assert_ok()
        .assert_stderr_has("6 tried, 6 with distinct wildcard matches");
    assert_eq!(
        finished.stdout.len(),
        3,
        "only one schedule is shown\n{finished}"
    );
}

#[test]
fn exploring_finds_one_order_in_24_and_the_command_replays_it() {
    let finished = races(5, "one_order_fails", &["--explore", "24"]);
    finished.assert_status(9).assert_outcome("abort");
    replay(&finished).assert_status(9);
}

#[test]
fn exploring_finds_a_match_that_only_buffering_allows() {
    assert_eq!(
        kinds(races(3, "overtaken", &[]).assert_ok()),
        ["message-race"]
    );
    let finished = races(3, "overtaken", &["--explore", "2"]);
    finished
        .assert_status(121)
        .assert_stderr_has("--match '0:1=2'");
    replay(&finished).assert_status(121);
}

#[test]
fn every_schedule_reads_the_same_input() {
    let program = guest_from_source(
        "echo.c",
        "#include <stdio.h>
        int main(void) { int number = 0; return scanf(\"%d\", &number) != 1 || number != 42; }",
    );
    let finished = check(1, program)
        .options(["--explore", "3"])
        .stdin("42\n")
        .finish();
    finished.assert_ok().assert_stderr_has("3 tried");
}
