//! Jobs that a real Slurm starts, on four nodes that are all this machine.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use rustix::process::Signal;
use tempfile::TempDir;
use wasmpi_tests::{Execute, Running, binary, site_mpi_in, tool};

use crate::{
    launchers::{FROZEN, TRANSPORTS, all_128_ranks, stay_away, strike},
    namespace::Namespace,
    nodes::*,
};

struct Slurm {
    daemons: Vec<Running>,
    namespace: Namespace,
    folder: TempDir,
}

impl Slurm {
    fn start() -> Self {
        let mut slurm = Self {
            daemons: Vec::new(),
            namespace: Namespace::new(),
            folder: tempfile::tempdir().unwrap(),
        };
        // With no other address, the resolver gives Slurm none for 127.0.0.1 either.
        slurm.namespace.ip("address add 192.0.2.1/32 dev lo");
        let folder = slurm.folder.path().display().to_string();
        let host = Command::new("hostname").arg("-s").finish().stdout;
        let host = host.trim();
        let configuration = format!(
            "ClusterName=test
            SlurmctldHost={host}(127.0.0.1)
            AuthInfo=socket={folder}/munge
            StateSaveLocation={folder}
            SlurmdSpoolDir={folder}/%n
            SlurmctldPidFile={folder}/controller.pid
            SlurmdPidFile={folder}/%n.pid
            ProctrackType=proctrack/pgid
            TaskPlugin=task/none
            SlurmdParameters=config_overrides
            NodeName=n[1-4] NodeHostname={host} NodeAddr=127.0.0.1 Port=[7001-7004] CPUs=1
            PartitionName=all Nodes=ALL Default=YES\n"
        );
        fs::write(format!("{folder}/slurm.conf"), configuration).unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        slurm
            .command(&format!("mungekey --keyfile={folder}/key"))
            .finish()
            .assert_ok();
        let files = format!(
            "--socket={folder}/munge --key-file={folder}/key --pid-file={folder}/pid --seed-file={folder}/seed"
        );
        slurm.daemon(
            &format!("munged --foreground --force {files}"),
            "Created socket",
        );
        slurm.daemon("slurmctld -D", "Running as primary controller");
        for node in 1..=4 {
            slurm.daemon(&format!("slurmd -D -N n{node}"), "slurmd started");
        }
        slurm
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = self.namespace.command(words.next().unwrap());
        command
            .args(words)
            .env("SLURM_CONF", self.folder.path().join("slurm.conf"));
        command
    }

    fn daemon(&mut self, line: &str, sign_of_life: &str) {
        let mut daemon = self.command(line).start();
        daemon.wait_for_output(sign_of_life);
        self.daemons.push(daemon);
    }

    /// `srun --mpi=MPI -N NODES`.
    fn launcher(&self, mpi: &str, nodes: usize) -> Command {
        let mut srun = self.command(&format!("srun --quiet --mpi={mpi} -N {nodes}"));
        srun.envs(site_mpi_in(&tool("mpich")));
        srun
    }

    /// `srun --mpi=MPI -N 4 wasmpi run -n 32 OPTIONS PROGRAM`.
    fn srun(&self, mpi: &str, options: &str, program: &Program) -> Command {
        let mut srun = self.launcher(mpi, 4);
        srun.arg(binary());
        let mut srun = node_of(srun, 32, options);
        srun.env_remove("WASMPI_TOKEN").args(program);
        srun
    }
}

#[test]
fn srun_starts_one_job_or_is_told_how_to() {
    let slurm = Slurm::start();
    for transport in TRANSPORTS {
        let finished = slurm
            .srun(
                "pmi2",
                &format!("--node-name x {transport}"),
                &scene("identify"),
            )
            .finish();

        assert_eq!(finished.assert_ok().sorted_lines(), all_128_ranks());
    }
    let echoed = slurm
        .srun("pmi2", "", &scene("echo"))
        .start_with_input(b"hello\n")
        .finish();
    echoed.assert_ok().assert_stdout("hello\n");
    let deadlocked = slurm
        .srun("pmi2", "", &program("runtime/failures.c both_receive"))
        .finish();
    assert_eq!(
        deadlocked
            .assert_status(121)
            .stderr
            .matches("error: deadlock")
            .count(),
        1,
        "{deadlocked}"
    );

    for (options, advice) in [
        ("", "use `srun --mpi=pmi2`"),
        ("--transport mpi", "sees 1 of the 4 processes"),
    ] {
        let finished = slurm.srun("none", options, &scene("identify")).finish();
        finished
            .assert_status(125)
            .assert_stdout("")
            .assert_stderr_has(advice);
    }
}

#[test]
fn a_node_that_is_killed_frozen_or_absent_ends_the_step() {
    let slurm = Slurm::start();
    let (srun, host) = (|| slurm.launcher("pmi2", 3), &slurm.namespace);
    for transport in ["", "--transport mpi"] {
        strike(srun(), host, transport, Signal::STOP)
            .assert_status(137)
            .assert_stderr_has(FROZEN);
    }
    strike(srun(), host, "", Signal::KILL)
        .assert_stderr_has("lost node 1 (n1, rank 1): its connection ended");
    stay_away(srun(), host, "");
}
