//! Jobs that MPICH's `mpiexec` starts.

use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use wasmpi_tests::{Execute, binary};

use crate::nodes::*;

pub(crate) const TRANSPORTS: [&str; 3] = ["", "--plaintext", "--transport mpi"];

fn launch(nodes: usize, ranks: usize, options: &str, program: &Program) -> Command {
    let mut command = mpiexec();
    command.args(["-n", &nodes.to_string()]).arg(binary());
    let mut command = node_of(command, ranks, options);
    command.env_remove("WASMPI_TOKEN").args(program);
    command
}

#[test]
fn four_processes_of_32_ranks_are_one_job() {
    for transport in TRANSPORTS {
        let finished = launch(
            4,
            32,
            &format!("--node-name x {transport}"),
            &scene("identify"),
        )
        .finish();
        let mut expected: Vec<_> = (0..128)
            .map(|rank| format!("rank {rank} of 128 on x"))
            .collect();
        expected.sort();
        assert_eq!(
            finished.assert_ok().assert_no_stderr().sorted_lines(),
            expected
        );
    }
}

#[test]
fn long_and_short_messages_cross_every_transport() {
    for transport in TRANSPORTS {
        launch(2, 1, transport, &scene("bulk"))
            .finish()
            .assert_ok()
            .assert_stdout("passed\n");
    }
}

#[test]
fn the_site_s_mpi_carries_a_failure_and_its_status() {
    for (scene, status) in [("aborts 9", 9), ("both_receive", 121)] {
        let program = program(&format!("runtime/failures.c {scene}"));
        let finished = launch(2, 1, "--transport mpi", &program).finish();
        assert_eq!(
            finished
                .assert_status(status)
                .stderr
                .matches("error:")
                .count(),
            1,
            "{finished}"
        );
    }
}

#[test]
fn a_frozen_node_is_noticed_through_the_site_s_mpi() {
    let mut command = mpiexec();
    command
        .args([
            "-n",
            "2",
            "sh",
            "-c",
            r#"echo "$PMI_RANK is $$."; exec "$0" "$@""#,
        ])
        .arg(binary());
    let mut job = node_of(
        command,
        1,
        "--transport mpi --node-timeout 2s --node-name x",
    )
    .args(scene("chatter"))
    .start();
    let output = job.wait_for_output("running");
    let id = output
        .split_once("1 is ")
        .unwrap()
        .1
        .split_once('.')
        .unwrap()
        .0;
    kill_process(Pid::from_raw(id.parse().unwrap()).unwrap(), Signal::STOP).unwrap();
    let finished = job.finish();
    finished.assert_stderr_has("lost node 1 (x, rank 1): nothing was heard from it for 2s");
}

#[test]
fn a_process_that_never_starts_wasmpi_ends_the_job() {
    for transport in ["", "--transport mpi"] {
        let mut command = launch(
            1,
            1,
            &format!("--start-timeout 1s {transport}"),
            &scene("identify"),
        );
        let finished = command.args([":", "-n", "1", "sleep", "2"]).finish();
        finished
            .assert_stderr_has("error: not all of the launcher's")
            .assert_stderr_has("within 1s");
    }
}

#[test]
fn a_launcher_s_processes_can_be_jobs_of_their_own() {
    let finished = launch(2, 1, "--nodes 1 --node-name x", &scene("identify")).finish();
    assert_eq!(finished.assert_ok().sorted_lines(), ["rank 0 of 1 on x"; 2]);
}
