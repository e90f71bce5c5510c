//! A job that fails ends promptly, and names the rank, the call and the source line.

use serde_json::json;
use wasmpi_tests::{Finished, Job, check, compiled, guest, root, run};

const SOURCE: &str = include_str!("../guests/runtime/failures.c");

fn scene(ranks: usize, name: &str) -> Job {
    run(ranks, guest("runtime/failures.c")).arg(name).report()
}

/// The number of the line that ends in this comment.
fn line(mark: &str) -> usize {
    SOURCE
        .lines()
        .position(|line| line.ends_with(&format!("// {mark}")))
        .unwrap()
        + 1
}

#[track_caller]
fn assert_located(finished: &Finished, kind: &str, rank: u32, call: Option<&str>, mark: &str) {
    let location = &finished.finding(kind)["locations"][0];
    assert_eq!(
        json!([location["rank"], location["call"], location["line"]]),
        json!([rank, call, line(mark)]),
        "{finished}"
    );
    finished.assert_stderr_has(&format!("failures.c:{}\n", line(mark)));
}

#[test]
fn a_trap_ends_ranks_that_compute_and_loses_no_output() {
    let finished = scene(5, "wild_store").finish();
    finished
        .assert_status(123)
        .assert_outcome("trap")
        .assert_stderr_has("error: rank 2 trapped: out-of-bounds memory access");
    assert_located(&finished, "trap", 2, None, "wild store");
    assert_eq!(finished.sorted_lines().len(), 5);
}

#[test]
fn ranks_that_fail_alike_are_merged() {
    let finished = scene(4, "divide").options(["--seed", "1"]).finish();
    finished.assert_status(123).assert_stderr_has(
        "error: ranks 0-3 trapped: integer divide by zero\n  ranks 0-3  in divide",
    );
    assert_located(&finished, "trap", 0, None, "division");
}

#[test]
fn a_failed_assertion_names_the_line_of_the_user_and_not_of_libc() {
    let finished = scene(2, "assertion").finish();
    finished
        .assert_status(123)
        .assert_stderr_has("Assertion failed: rank != 1");
    assert_located(&finished, "trap", 1, None, "assertion");
}

#[test]
fn a_trap_in_a_callback_names_the_callback() {
    let finished = scene(2, "trap_in_operator").finish();
    assert_eq!(
        finished.assert_status(123).finding("trap")["locations"][0]["line"],
        line("operator")
    );
}

#[test]
fn an_abort_is_heard_though_all_other_ranks_compute_for_ever() {
    let finished = scene(12, "aborts")
        .arg("42")
        .options(["--workers", "2"])
        .finish();
    finished.assert_status(42).assert_outcome("abort");
    assert_located(&finished, "abort", 11, Some("MPI_Abort"), "abort");
}

#[test]
fn an_abort_code_never_wraps_to_success() {
    scene(1, "aborts")
        .arg("256")
        .finish()
        .assert_status(1)
        .assert_stderr_has("code 256");
    scene(1, "aborts").arg("-1").finish().assert_status(255);
}

#[test]
fn an_exit_status_is_passed_on() {
    let finished = scene(3, "exits").arg("17").finish();
    finished
        .assert_status(17)
        .assert_outcome("exit")
        .assert_stdout("last words");
    assert_located(&finished, "exit", 1, None, "exit");
}

#[test]
fn rank_0_still_prints_the_usage_when_another_rank_exits_first() {
    for seed in ["1", "2", "3"] {
        let finished = scene(16, "usage").options(["--seed", seed]).finish();
        finished
            .assert_status(2)
            .assert_stderr_has("usage: failures N\nerror: ranks 0-15 exited with status 2");
    }
}

#[test]
fn an_exit_after_finalizing_lets_the_other_ranks_finish() {
    let job = || scene(4, "exits_after_finalizing");
    for job in [job(), job().options(["--seed", "1"]), job().on_nodes(2)] {
        job.finish()
            .assert_status(1)
            .assert_outcome("exit")
            .assert_stdout_has("the results")
            .assert_stderr_has("error: rank 1 exited with status 1");
    }
}

#[test]
fn a_callback_of_another_type_is_shown_the_right_one() {
    let finished = scene(1, "mistyped_handler").finish();
    finished
        .assert_status(123)
        .assert_stderr_has("`void f(MPI_Comm *, int *, ...)`");
    assert_located(
        &finished,
        "trap",
        0,
        Some("MPI_Comm_call_errhandler"),
        "handler",
    );
}

#[test]
fn a_deadlock_names_a_collective_that_ranks_are_in_just_once() {
    let job = check(2, guest("runtime/failures.c")).arg("lone_barrier");
    let finished = job.finish();
    let calls = finished.assert_status(121).stderr.matches("MPI_Barrier");
    assert_eq!(calls.count(), 1, "{finished}");
}

#[test]
fn an_mpi_error_names_the_value() {
    let finished = scene(2, "bad_rank").finish();
    finished
        .assert_status(122)
        .assert_outcome("mpi-error")
        .assert_stderr_has("MPI_Send failed on rank 1")
        .assert_stderr_has("77");
    assert_located(&finished, "mpi-error", 1, Some("MPI_Send"), "bad rank");
}

#[test]
fn a_deadlock_says_who_waits_for_whom() {
    let finished = scene(64, "both_receive").finish();
    finished.assert_status(121).assert_outcome("deadlock");
    let folder = format!("{}/", root().join("tests/guests/runtime").display());
    let (receive, barrier) = (line("receive"), line("barrier"));
    let (after, scene) = (receive + 1, line("scene"));
    let expected = format!(
        "\
error: deadlock: ranks 0 and 1 wait for each other
  rank 0  MPI_Recv from 1, tag 7, MPI_COMM_WORLD   failures.c:{receive}
  rank 1  MPI_Recv from 0, tag 7, MPI_COMM_WORLD   failures.c:{receive}
  ranks 2-63  MPI_Barrier, MPI_COMM_WORLD          failures.c:{barrier}
  ranks 0 and 1:
    called from main, failures.c:{scene}
  ranks 2-63:
    called from both_receive, failures.c:{after}
    called from main, failures.c:{scene}
help: neither has sent yet; let one send first, or use MPI_Sendrecv
"
    );
    assert_eq!(
        finished
            .stderr
            .replace(&folder, "")
            .replace("guests/runtime/", ""),
        expected
    );
    assert_eq!(
        finished.finding("deadlock")["locations"]
            .as_array()
            .unwrap()
            .len(),
        64
    );
}

#[test]
fn a_deadlock_from_unequal_tags_says_so() {
    let help = "help: rank 0 waits for a message with tag 8, but rank 2 sent it one with tag 7\n";
    let finished = scene(3, "unequal_tags").finish();
    finished.assert_status(121).assert_stderr_has(help);
}

#[test]
fn unreceived_messages_are_buffered_while_memory_lasts() {
    let job = || scene(2, "sends_before_the_barrier").arg("150000");
    job().finish().assert_ok();
    job().on_nodes(2).finish().assert_ok();
    let finished = job().options(["--memory-limit", "32M"]).finish();
    finished
        .assert_status(121)
        .assert_stderr_has("MiB of unreceived messages, and no more are buffered");
}

#[test]
fn a_buffered_send_needs_no_memory_beyond_its_attached_buffer() {
    let job = scene(2, "buffers_a_long_send").arg("24");
    job.options(["--memory-limit", "64M"]).finish().assert_ok();
}

#[test]
fn a_deadlock_names_the_rank_that_has_exited() {
    let finished = scene(2, "sender_exits").finish();
    finished
        .assert_status(121)
        .assert_stderr_has("deadlock: rank 0 waits for rank 1, which has exited");
}

#[test]
fn a_deadlock_is_found_though_a_rank_exits_with_an_operation_held() {
    let job = check(2, guest("runtime/failures.c")).arg("exits_while_sending");
    job.options(["--seed", "1"]).finish().assert_status(121);
}

#[test]
fn without_dwarf_the_call_and_the_function_are_still_named() {
    let program = compiled(
        root().join("tests/guests/runtime/failures.c"),
        &["-O0", "-Wl,--strip-debug"],
    );
    let finished = run(2, program).arg("both_receive").report().finish();
    let location = &finished.assert_status(121).finding("deadlock")["locations"][0];
    assert_eq!(
        json!([location["call"], location["function"], location["line"]]),
        json!(["MPI_Recv", "both_receive", null])
    );
}
