//! Spawning, ports and names.

use std::fs;

use serde_json::{Value, json};
use wasmpi_tests::{Job, Project, check, guest, narrow_guest, root, run, wat_guest};

fn scene(ranks: usize, name: &str) -> Job {
    run(ranks, guest("spawn/scenes.c")).arg(name).report()
}

#[test]
fn every_call_of_the_chapter_does_what_the_standard_says() {
    let program = guest("spawn/chapter.c");
    let jobs: [(usize, usize, &[&str]); 5] = [
        (1, 1, &[]),
        (6, 1, &["--workers", "3"]),
        (2, 1, &["--seed", "1", "--machine", "1=s390x"]),
        (3, 2, &["--workers", "1"]),
        (3, 3, &["--workers", "2"]),
    ];
    for (ranks, nodes, options) in jobs {
        let job = run(ranks, &program).options(options).on_nodes(nodes);
        let finished = job.report().finish();
        finished.assert_ok().assert_stdout("passed\n");
        assert_eq!(finished.report["ranks"], ranks);
        assert_eq!(finished.report["spawned"], 10 + 3 * ranks);
    }
}

#[test]
fn children_may_have_another_width_than_their_parents() {
    let narrow = narrow_guest("tests/guests/spawn/chapter.c");
    let job = run(2, guest("spawn/chapter.c"))
        .arg(&narrow)
        .also(0, &narrow);
    job.finish().assert_ok().assert_stdout("passed\n");
}

#[test]
fn a_child_may_be_a_component() {
    let component = root().join("tests/released/0.1.0/gather-component.wasm");
    let project = Project::with(&[("input.txt", "5")]);
    let job = scene(1, "start").arg(&component).also(0, &component);
    let job = job.options(["--dir", "."]).current_dir(project.path(""));
    job.finish().assert_ok();
    assert_eq!(fs::read_to_string(project.path("sum.txt")).unwrap(), "5\n");
}

#[test]
fn a_parent_may_be_a_component() {
    let parent = wat_guest(
        r#"(component
            (import "wasmpi:mpi/sessions@1.1.0" (instance $sessions
                (export "open-world" (func (result (result u32 (error u32)))))))
            (import "wasmpi:mpi/processes@1.1.0" (instance $processes
                (type $fields (record (field "program" string) (field "arguments" (list string))
                    (field "ranks" s32) (field "info" (list (tuple string string)))))
                (export "command" (type $command (eq $fields)))
                (export "spawn" (func (param "communicator" u32) (param "root" s32)
                    (param "commands" (list $command)) (result u64)))))
            (core module $data (memory (export "memory") 1)
                (data (i32.const 0) "\40\00\00\00\05") (data (i32.const 16) "\02") (data (i32.const 64) "child"))
            (core instance $data (instantiate $data))
            (alias core export $data "memory" (core memory $memory))
            (core func $open (canon lower (func $sessions "open-world") (memory $memory)))
            (core func $spawn (canon lower (func $processes "spawn") (memory $memory)))
            (core module $main
                (import "" "open" (func $open (param i32)))
                (import "" "spawn" (func $spawn (param i32 i32 i32 i32) (result i64)))
                (func (export "run") (result i32)
                    (call $open (i32.const 128))
                    (drop (call $spawn (i32.const 0x101) (i32.const 0) (i32.const 0) (i32.const 1)))
                    (i32.const 0)))
            (core instance $main (instantiate $main
                (with "" (instance (export "open" (func $open)) (export "spawn" (func $spawn))))))
            (func $run (result (result)) (canon lift (core func $main "run")))
            (instance $command (export "run" (func $run)))
            (export "wasi:cli/run@0.2.0" (instance $command)))"#,
    );
    let project = Project::with(&[]);
    fs::copy(
        wat_guest(r#"(module (memory (export "memory") 1) (func (export "_start")))"#),
        project.path("child"),
    )
    .unwrap();
    let job = run(1, parent)
        .also(0, "child")
        .current_dir(project.path(""));
    assert_eq!(job.report().finish().assert_ok().report["spawned"], 2);
}

#[test]
fn a_rank_starts_only_what_it_was_given_and_its_children_get_its_grants() {
    let project = Project::with(&[("data/note", "seen\n"), ("bin/text", "no program")]);
    fs::copy(guest("spawn/scenes.c"), project.path("bin/child")).unwrap();
    let start = |grant: &str, words: &[&str]| {
        let job = scene(1, "start").options(["--env", "GREETING=hello", "--dir-ro", grant]);
        job.args(words).current_dir(project.path("")).finish()
    };
    let words = ["child", "path", "absent:bin", "wdir", "data"];
    start(".", &words)
        .assert_ok()
        .assert_stdout("hello: seen\n");
    start("data", &["bin/child"])
        .assert_outcome("mpi-error")
        .assert_stderr_has("\"bin/child\" is neither a program of the command line nor a file");
    start(".", &["bin/text"]).assert_stderr_has("\"bin/text\" is not a WebAssembly file");
    start(".", &["bin"]).assert_stderr_has("\"bin\" is not a regular file");
    let named = ["./bin/child", "wdir", "data", ":", "-n", "0", "bin/child"];
    start("data", &named).assert_stdout("hello: seen\n");
}

#[test]
fn children_count_against_the_limits_of_the_job() {
    scene(1, "too_many")
        .options(["--universe-size", "4"])
        .finish()
        .assert_stderr_has(
            "--universe-size is 4, which leaves no room for 2 more beside the job's 3",
        );
    scene(3, "orphans")
        .options(["--universe-size", "2"])
        .finish()
        .assert_stderr_has("--universe-size is 2, but the job starts with 3 ranks");
    scene(1, "child_grows")
        .options(["--memory-limit", "64M"])
        .finish()
        .assert_stderr_has("rank 1 went past the memory limit of 64 MiB");
    scene(1, "child_computes")
        .options(["--time-limit", "3s"])
        .finish()
        .assert_outcome("limit")
        .assert_stderr_has("rank 1  running outside MPI");
}

#[test]
fn finished_children_give_back_their_memory_and_their_room() {
    for nodes in [1, 2] {
        // Kept, they would take over 2 GiB.
        let job = scene(2, "in_turn").args(["300", "2"]).on_nodes(nodes);
        let limits = ["--universe-size", "4", "--job-memory-limit", "400M"];
        let finished = job.options(limits).finish();
        assert_eq!(finished.assert_ok().report["spawned"], 600);
    }
}

#[test]
fn a_child_that_ends_in_a_send_keeps_its_memory_for_the_receiver() {
    let finished = scene(1, "unfinished_send").finish();
    finished.assert_ok().assert_stdout("7\n");
}

#[test]
fn children_that_leave_things_unfinished_give_back_their_memory_and_room() {
    for nodes in [1, 2] {
        // Kept, they would take over 1 GiB.
        let options = ["--workers", "1", "--job-memory-limit", "400M"];
        let job = scene(nodes, "untidy").options(options).on_nodes(nodes);
        job.finish().assert_ok().assert_stdout("0\n");
    }
}

#[test]
fn memories_that_outlive_their_ranks_are_bounded() {
    let finished = scene(1, "untidy").arg("unreceived").finish();
    finished.assert_stderr_has("256 have ended, but keep their room until their messages");
}

#[test]
fn the_job_ends_although_a_rank_left_in_the_middle_of_a_spawn() {
    let options = ["--universe-size", "2", "--seed", "1"];
    let finished = scene(1, "exit_in_spawn").options(options).finish();
    assert_eq!(finished.assert_ok().report["spawned"], 1);
}

#[test]
fn a_soft_spawn_starts_as_many_as_it_may_and_fit() {
    let soft = |numbers: &str, nodes| {
        let job = scene(2, "soft").arg(numbers).on_nodes(nodes);
        job.options(["--universe-size", "7"]).finish()
    };
    for (numbers, nodes, codes) in [
        ("1:4", 2, "+++-++"),
        ("2,4", 1, "++--++"),
        ("0,4", 1, "----++"),
    ] {
        let finished = soft(numbers, nodes);
        finished.assert_ok().assert_stdout(codes);
        assert_eq!(finished.report["spawned"], codes.matches('+').count());
    }
    soft("4", 1).assert_stderr_has("leaves no room for 6 more");
    soft("some", 1).assert_stderr_has("`soft` is \"some\", and must be a list");
}

#[test]
fn a_connection_that_nobody_accepts_ends_at_its_timeout() {
    for (nodes, options) in [(1, &["--seed", "1"][..]), (2, &[])] {
        let job = scene(2, "impatient").options(options).on_nodes(nodes);
        job.finish()
            .assert_ok()
            .assert_stdout_has("`timeout` is \"soon\", and must be a number of seconds")
            .assert_stdout_has("but none accepted there within the timeout\nconnected\n");
    }
}

#[test]
fn the_job_lasts_until_its_last_child_ends() {
    for nodes in [1, 2] {
        let job = scene(2, "orphans").options(["--universe-size", "9"]);
        let finished = job.on_nodes(nodes).finish();
        let lines = ["0 of 3 in 9", "1 of 3 in 9", "2 of 3 in 9"];
        assert_eq!(finished.assert_ok().sorted_lines(), lines);
    }
}

#[test]
fn reports_say_what_spawned_ranks_did_and_where_they_came_from() {
    for (nodes, name, text) in [
        (
            1,
            "both_receive",
            "deadlock: ranks 0 and 2 wait for each other",
        ),
        (2, "both_receive", "MPI_Recv from 0, tag 7, MPI_COMM_PARENT"),
        (
            1,
            "child_leaves",
            "ranks 0 and 1 wait for rank 2, which has exited",
        ),
        (
            2,
            "child_leaves",
            "ranks 0 and 1 wait for rank 2, which has exited",
        ),
        (2, "child_traps", "rank 2 trapped"),
    ] {
        let finished = scene(2, name).on_nodes(nodes).finish();
        finished
            .assert_stderr_has(text)
            .assert_stderr_has("rank 0 spawned ");
    }
    for nodes in [1, 2] {
        let finished = scene(2, "nobody_connects").on_nodes(nodes).finish();
        finished
            .assert_outcome("deadlock")
            .assert_stderr_has("until another group calls MPI_Comm_connect");
    }
}

#[test]
fn the_checker_sees_spawned_ranks() {
    let finished = check(2, guest("spawn/chapter.c"))
        .option("--env=IS_CHECKED=1")
        .finish();
    assert_eq!(finished.assert_ok().report["findings"], json!([]));
    let finished = check(1, guest("spawn/scenes.c")).arg("wrong_type").finish();
    assert_eq!(finished.finding("type-mismatch")["ranks"], json!([0, 1]));
    assert_eq!(finished.report["findings"].as_array().unwrap().len(), 1);
}

#[test]
fn the_timeline_has_a_lane_for_each_spawned_rank() {
    let project = Project::with(&[]);
    for nodes in [1, 2] {
        let job = scene(2, "orphans")
            .option("--timeline")
            .option(project.path("run.json"));
        job.on_nodes(nodes).finish().assert_ok();
        let trace = fs::read(project.path("run.json")).unwrap();
        let trace: Value = serde_json::from_slice(&trace).unwrap();
        let events = trace["traceEvents"].as_array().unwrap();
        let count = |name: &str| events.iter().filter(|event| event["name"] == name).count();
        let counts = ["thread_name", "MPI_Comm_spawn", "MPI_Barrier"].map(count);
        assert_eq!(counts, [5, 2, 3]);
    }
}
