//! The Rust SDK: its own tests and documentation, its examples, and how its programs end.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    process::Command,
    time::Duration,
};

use serde_json::Value;
use wasmpi_tests::{Execute, Finished, check, example, launcher, root, run, rust_guest, tool};

/// Runs cargo on the SDK, with `wasmpi run OPTIONS` to run what it builds.
fn cargo(arguments: &[&str], options: &str) -> Finished {
    let launcher = launcher();
    let words = [launcher.get_program()]
        .into_iter()
        .chain(launcher.get_args());
    let words = words.map(|word| word.to_str().unwrap());
    let runner = Vec::from_iter(words.chain(["run"]).chain(options.split_whitespace()));
    let mut cargo = Command::new(tool("guest-cargo"));
    cargo.current_dir(root().join("guest-sdk/rust"));
    cargo.args([arguments[0], "--release", "--config"]);
    cargo.arg(format!("target.wasm32-wasip1.runner={runner:?}"));
    cargo.args(&arguments[1..]);
    cargo.start().finish_within(Duration::from_secs(900))
}

/// Asserts that each of `ranks` passed more than `least` tests, and skipped none.
#[track_caller]
fn assert_passed(tests: &Finished, ranks: usize, least: usize) {
    let lines = tests.assert_ok().stdout.lines();
    let results = lines.filter_map(|line| line.split_once("test result: ok. "));
    let passed =
        results.filter_map(|(_, counts)| counts.split_once(" passed; 0 failed; 0 ignored"));
    let passed = passed.filter(|(count, _)| count.parse::<usize>().unwrap() > least);
    assert_eq!(passed.count(), ranks, "{tests}");
}

#[test]
fn every_example_in_the_documentation_runs() {
    let folder = tempfile::tempdir().unwrap();
    let options = format!("-n 4 --dir {}::.", folder.path().display());
    assert_passed(&cargo(&["test", "--doc"], &options), 4, 200);
}

#[test]
fn the_sdks_tests_pass_on_every_rank() {
    for (ranks, options) in [(1, ""), (2, ""), (3, "--machine 0=s390x"), (5, "--seed 1")] {
        let tests = cargo(&["test", "--test=ranks"], &format!("-n {ranks} {options}"));
        assert_passed(&tests, ranks, 20);
    }
}

#[test]
fn unsound_programs_do_not_compile() {
    let source =
        fs::read_to_string(root().join("guest-sdk/rust/tests/guests/rejected.rs")).unwrap();
    let lines = (1..).zip(source.lines());
    let marked =
        lines.filter_map(|(number, line)| Some((number, line.split_once("// error: ")?.1)));
    let expected = BTreeMap::from_iter(marked);

    let build = cargo(&["build", "--test=rejected", "--message-format=json"], "");
    let mut errors = BTreeMap::<u64, String>::new();
    for line in build.assert_status(101).stdout.lines() {
        let message = &line.parse::<Value>().unwrap()["message"];
        let mut spans = message["spans"].as_array().into_iter().flatten();
        if message["level"] == "error"
            && let Some(span) = spans.find(|span| span["is_primary"] == true)
        {
            let line = span["line_start"].as_u64().unwrap();
            *errors.entry(line).or_default() += message["message"].as_str().unwrap();
        }
    }
    assert!(errors.keys().eq(expected.keys()), "{errors:#?}");
    for (line, text) in expected {
        assert!(errors[&line].contains(text), "{line}: {}", errors[&line]);
    }
}

#[test]
fn the_sdk_calls_every_import_that_it_has_a_use_for() {
    let mut source = String::new();
    for file in fs::read_dir(root().join("guest-sdk/rust/src")).unwrap() {
        source += &fs::read_to_string(file.unwrap().path()).unwrap();
    }
    let source = source.replace("dynamic::", "dynamic_collectives::");
    let words = source.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    let paths = BTreeSet::from_iter(words.map(|path| path.trim_start_matches("wit::")));

    let mut wit = wit_parser::Resolve::default();
    wit.push_dir(root().join("wit")).unwrap();
    let mut unused = Vec::new();
    for (_, interface) in &wit.interfaces {
        let name = interface.name.as_ref().unwrap();
        let functions = interface.functions.keys();
        let functions = functions.map(|function| format!("{name}::{function}").replace('-', "_"));
        unused.extend(functions.filter(|path| !paths.contains(&**path)));
    }
    // Rust has addresses, and its compiler checks buffers and unused results.
    unused.retain(|path| !path.starts_with("staging::") && !path.starts_with("checking::"));
    // Files and clocks are its standard library's.
    unused.retain(|path| !path.starts_with("posix::"));
    unused.sort();
    let expected = [
        // It serves MPI_T, whose tools are written in C.
        "communicators::traffic",
        // A status counts whole items, and is never made by the program.
        "datatypes::bytes_of_elements",
        // The SDK's types have the same size in every guest, so bytes will do.
        "datatypes::indexed_in_extents",
        "datatypes::strided_in_extents",
        // A panic says itself where it began, and sites and resources serve interpreters.
        "job::fail_on_throw",
        "job::mirror_site",
        "job::note_throw",
        "job::read_resource",
        "job::resource_size",
        // Buffered sends need no attached buffer.
        "point_to_point::flush_buffer",
        "point_to_point::use_buffer",
        // It serves C's error codes; the remote group tells how many started.
        "processes::started",
        // The status is mirrored.
        "requests::last_status",
    ];
    assert_eq!(unused, expected);
}

#[test]
fn the_examples_are_correct() {
    for name in ["hello", "heat", "particles", "counter", "workers"] {
        let program = rust_guest(name);
        for ranks in [1, 2, 6] {
            let job = run(ranks, &program).finish();
            job.assert_ok().assert_stdout_has(": correct");
        }
        check(3, &program).finish().assert_ok().assert_no_stderr();
    }
}

#[test]
fn rust_and_c_share_a_job() {
    let (rust, c) = (rust_guest("mixed"), example("mixed/mixed.c"));
    for options in [&[][..], &["--machine", "0,2=s390x"]] {
        let job = run(1, &rust).options(options).also(2, &c).finish();
        let expected = [
            "rank 0 (Rust) heard from C; the sum is 4.5",
            "rank 1 (C) heard from Rust; the sum is 4.5",
            "rank 2 (C) heard from C; the sum is 4.5",
        ];
        assert_eq!(job.assert_ok().sorted_lines(), expected);
    }
}

fn ending(name: &str) -> Finished {
    run(2, rust_guest("endings")).arg(name).finish()
}

#[test]
fn an_error_names_its_value_and_its_line() {
    for (name, status) in [("error", 1), ("fail", 122)] {
        let job = ending(name);
        job.assert_status(status).assert_stderr_has("rank 99");
        job.assert_stderr_has("endings.rs:");
        assert!(!job.stderr.contains("wasi:cli"), "{job}");
    }
    ending("abort").assert_status(7);
}

#[test]
fn a_deadlock_names_the_line_in_the_program() {
    let job = ending("deadlock");
    job.assert_status(121).assert_stderr_has("receive from 1");
    job.assert_stderr_has("endings.rs:");
}

#[test]
fn a_closure_that_breaks_the_rules_ends_the_job() {
    let panicked = ending("panic-in-operator");
    panicked
        .assert_status(123)
        .assert_stderr_has("no sum today");
    let waited = ending("wait-in-operator");
    waited.assert_status(122).assert_stderr_has("must not wait");
    assert!(!waited.stderr.contains("upcalls.rs"), "{waited}");
}

#[test]
fn a_rank_finishes_its_dropped_operations_before_it_exits() {
    ending("detached").assert_ok().assert_stdout("700000 3\n");
}

#[test]
fn an_error_is_shown_even_if_dropped_operations_cannot_finish() {
    let job = ending("error-while-pending");
    job.assert_status(121).assert_stderr_has("rank 99");
    job.assert_stderr_has("finish_dropped_operations");
}

#[test]
fn the_checker_finds_nothing_in_sessions_that_come_and_go() {
    let job = check(2, rust_guest("endings")).arg("sessions").finish();
    job.assert_ok().assert_no_stderr();
}

#[test]
fn a_rank_may_exit_without_dropping_anything() {
    for name in ["exit", "forgotten"] {
        ending(name).assert_ok().assert_no_stderr();
    }
}
