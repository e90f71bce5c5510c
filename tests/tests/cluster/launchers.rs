//! Jobs that MPICH's `mpiexec` starts.

use std::{fs, os::unix::fs::symlink, process::Command};

use rustix::process::{Signal, kill_process};
use wasmpi_tests::{Execute, Finished, binary, site_mpi_in, tool};

use crate::{namespace::Namespace, nodes::*};

pub(crate) const TRANSPORTS: [&str; 3] = ["", "--plaintext", "--transport mpi"];
pub(crate) const FROZEN: &str = "lost node 1 (n1, rank 1): nothing was heard from it for 2s";

fn launch(nodes: usize, ranks: usize, options: &str, program: &Program) -> Command {
    let mut command = mpiexec();
    command.args(["-n", &nodes.to_string()]).arg(binary());
    let mut command = node_of(command, ranks, options);
    command.env_remove("WASMPI_TOKEN").args(program);
    command
}

/// What `identify` prints, sorted.
pub(crate) fn all_128_ranks() -> Vec<String> {
    let mut lines: Vec<_> = (0..128)
        .map(|rank| format!("rank {rank} of 128 on x"))
        .collect();
    lines.sort();
    lines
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

        assert_eq!(
            finished.assert_ok().assert_no_stderr().sorted_lines(),
            all_128_ranks()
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

/// Has `launcher` start a shell `script`, in which `NODE` runs a node that is called after its number.
fn through_shell(mut launcher: Command, script: &str, options: &str, scene_name: &str) -> Command {
    let node = format!("{options} --node-name n$PMI_RANK");
    let script = script.replace("NODE", &format!(r#""$0" run {node} "$@""#));
    launcher
        .args(["sh", "-c", &script])
        .arg(binary())
        .args(scene(scene_name));
    launcher
}

/// Sends `signal` to node 1 of a running job in `host`, and waits until the job has ended and
/// nothing of it is left.
#[track_caller]
pub(crate) fn strike(
    launcher: Command,
    host: &Namespace,
    transport: &str,
    signal: Signal,
) -> Finished {
    let options = format!("--node-timeout 2s {transport}");
    let mut job = through_shell(launcher, "exec NODE", &options, "chatter").start();
    job.wait_for_output("running");
    let mut processes = host.processes().into_iter();
    let (victim, _) = processes
        .find(|(_, line)| line.contains("--node-name n1"))
        .unwrap();
    kill_process(victim, signal).unwrap();
    let finished = job.finish();
    host.assert_rid_of("--node-name");
    finished
}

/// Node 1 hangs before it starts wasmpi.
#[track_caller]
pub(crate) fn stay_away(launcher: Command, host: &Namespace, transport: &str) {
    let script = "test $PMI_RANK = 1 && exec sleep 1d; exec NODE";
    let options = format!("--start-timeout 1s {transport}");
    let finished = through_shell(launcher, script, &options, "identify").finish();
    finished
        .assert_stderr_has("error: not all of the launcher's")
        .assert_stderr_has("within 1s");
    assert_ne!(finished.status, 0, "{finished}");
    host.assert_rid_of("sleep 1d");
}

/// `mpiexec -n 3`, inside `host`.
fn three_nodes(host: &Namespace) -> Command {
    let outside = mpiexec();
    let mut inside = host.command(outside.get_program());
    inside.args(outside.get_args()).args(["-n", "3"]);
    inside.envs(site_mpi_in(&tool("mpich")));
    inside
}

#[test]
fn a_frozen_node_is_named_and_then_ended_by_the_launcher() {
    let host = Namespace::new();
    for transport in ["", "--transport mpi"] {
        let finished = strike(three_nodes(&host), &host, transport, Signal::STOP);
        finished.assert_status(125).assert_stderr_has(FROZEN);
    }
}

#[test]
fn a_killed_node_leaves_no_other_behind() {
    let host = Namespace::new();
    for transport in ["", "--transport mpi"] {
        let finished = strike(three_nodes(&host), &host, transport, Signal::KILL);
        assert_ne!(finished.status, 0, "{finished}");
    }
}

#[test]
fn a_process_that_never_starts_wasmpi_ends_the_job() {
    let host = Namespace::new();
    for transport in ["", "--transport mpi"] {
        stay_away(three_nodes(&host), &host, transport);
    }
}

#[test]
fn a_launcher_s_processes_can_be_jobs_of_their_own() {
    let finished = launch(2, 1, "--nodes 1 --node-name x", &scene("identify")).finish();
    assert_eq!(finished.assert_ok().sorted_lines(), ["rank 0 of 1 on x"; 2]);
}

#[test]
fn the_site_s_mpi_is_found_under_either_of_its_names() {
    for name in ["libmpi_abi.so.1", "libmpi_abi.so.0"] {
        let folder = tempfile::tempdir().unwrap();
        // The library needs those that lie beside it.
        for file in fs::read_dir(tool("mpich").join("lib")).unwrap().flatten() {
            let link = match file.file_name() {
                own if own == "libmpi_abi.so.1" => name.into(),
                other => other,
            };
            symlink(file.path(), folder.path().join(link)).unwrap();
        }
        let mut job = launch(2, 1, "--transport mpi --node-name x", &scene("identify"));
        job.env_remove("WASMPI_MPI_LIBRARY");
        let finished = job.env("LD_LIBRARY_PATH", folder.path()).finish();
        finished.assert_ok().assert_stdout_has("rank 1 of 2 on x");
    }
}
