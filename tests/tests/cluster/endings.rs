//! However a job ends, every node exits with the same status, and there is one report.

use std::fs;

use serde_json::{Value, json};
use wasmpi_tests::{Execute, binary, example, run};

use crate::nodes::*;

fn failure(scene: &str) -> Program {
    program(&format!("runtime/failures.c {scene}"))
}

#[test]
fn a_failure_on_any_node_ends_them_all() {
    for (scene, status, message) in [
        ("aborts 7", 7, "rank 3 aborted the job with code 7"),
        ("exits 5", 5, "rank 1 exited with status 5"),
        (
            "wild_store",
            123,
            "rank 2 trapped: out-of-bounds memory access",
        ),
        ("bad_rank", 122, "MPI_Send failed on rank 1"),
        (
            "both_receive",
            121,
            "deadlock: ranks 0 and 1 wait for each other",
        ),
        (
            "sender_exits",
            121,
            "deadlock: ranks 0, 2-3 wait for rank 1, which has exited",
        ),
    ] {
        fail(
            start(nodes(&[1, 1, 2], ""), &failure(scene)),
            status,
            message,
        );
    }
}

#[test]
fn a_node_that_cannot_start_its_ranks_is_named() {
    let nodes = vec![node(1, ""), node(2, "--dir /no/such/folder"), node(1, "")];
    for node in finish(start(nodes, &scene("identify")), 125) {
        node.assert_stderr_has("/no/such/folder").assert_stdout("");
        node.assert_stderr_has("this happened on node 1 (n1, ranks 1 and 2)");
    }
}

#[test]
fn one_node_s_time_limit_ends_the_job() {
    let nodes = vec![node(1, ""), node(1, "--time-limit 3s")];
    fail(
        start(nodes, &scene("compute 1000")),
        124,
        "ran past the time limit of 3s",
    );
}

/// The report of three launched nodes of two ranks, and what they printed as errors.
fn launched(program: &Program) -> (Value, String) {
    let folder = tempfile::tempdir().unwrap();
    let report = folder.path().join("report.json");
    let mut command = mpiexec();
    command.args(["-n", "3"]).arg(binary());
    let finished = node_of(command, 2, "--report")
        .arg(&report)
        .args(program)
        .finish();
    let report: Value = serde_json::from_slice(&fs::read(report).unwrap()).unwrap();
    assert_eq!(report["status"], finished.status, "{finished}");
    (report, finished.stderr)
}

#[test]
fn a_deadlock_is_reported_once_and_as_on_one_node() {
    let program = failure("both_receive");
    let (report, stderr) = launched(&program);
    let alone = run(6, &program[0]).args(&program[1..]).report().finish();
    assert_eq!(report["findings"], alone.report["findings"]);
    assert_eq!((&report["ranks"], stderr), (&json!(6), alone.stderr));
}

#[test]
fn the_traffic_of_all_nodes_is_added_up() {
    let ring = example("ring.c");
    let (report, _) = launched(&vec![ring.clone().into()]);
    assert_eq!(
        report["stats"],
        run(6, ring).report().finish().report["stats"]
    );
    assert!(report["stats"]["messages"].as_u64().unwrap() >= 6);
}
