//! The checker on two nodes of two ranks each.

use wasmpi_tests::{Execute, Finished, binary, guest, mpiexec_in, tool};

fn check(file: &str, scenario: &str) -> Finished {
    let mut mpiexec = mpiexec_in(&tool("mpich"));
    mpiexec
        .args(["-n", "2"])
        .arg(binary())
        .args(["check", "-n", "2"]);
    let finished = mpiexec.arg(guest(file)).arg(scenario).finish();
    assert_eq!(
        finished
            .stderr
            .matches("warning: unchecked: between nodes")
            .count(),
        1,
        "{finished}"
    );
    finished
}

#[test]
fn what_each_node_finds_is_one_finding() {
    let finished = check("check/messages.c", "int_as_float");
    assert_eq!(
        finished
            .assert_status(120)
            .stderr
            .matches("error: ")
            .count(),
        1,
        "{finished}"
    );
    finished.assert_stderr_has("ranks 1 and 3  MPI_Recv");
}

#[test]
fn reliance_on_buffering_is_a_deadlock() {
    check("check/deadlocks.c", "ring_sends_first")
        .assert_status(121)
        .assert_stderr_has("ranks 0-3 wait for each other");
}

#[test]
fn a_message_to_another_node_can_be_lost() {
    check("check/messages.c", "lost_on_the_last_rank")
        .assert_status(120)
        .assert_stderr_has("error: lost-message");
}

#[test]
fn a_correct_program_passes() {
    check("check/collectives.c", "ignored_arguments_and_in_place").assert_ok();
}

#[test]
fn datatypes_and_counts_are_compared_between_nodes() {
    for (scenario, message) in [
        (
            "third_message_differs",
            "type-mismatch: MPI_INT is sent, but MPI_FLOAT is received",
        ),
        (
            "reduced_types_differ",
            "collective-mismatch: ranks reduce 1 MPI_INT with 1 MPI_FLOAT",
        ),
        (
            "gathered_block_is_short",
            "from rank 3 to rank 0, a block of 1 element is received as one of 2",
        ),
    ] {
        let finished = check("check/halves.c", scenario);
        finished
            .assert_status(120)
            .assert_stderr_has(message)
            .assert_stderr_has("halves.c:");
    }
    check("check/halves.c", "types_alternate").assert_ok();
}
