//! Jobs that a real Slurm starts, on four nodes that are all this machine.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use rustix::process::Signal;
use tempfile::TempDir;
use wasmpi_tests::{
    Execute, Finished, Project, Running, binary, guest_from_source, site_mpi_in, tool,
};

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
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SlurmdParameters=config_overrides
            NodeName=n[1-4] NodeHostname={host} NodeAddr=127.0.0.1 Port=[7001-7004] CPUs=4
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

    /// Has the words of `allocator` run a shell `line` that has the wrappers, and [`WHERE`] as `$0`.
    fn shell(&self, allocator: &str, line: &str) -> Finished {
        let project = Project::with(&[]);
        project.shell("wasmpi wrappers bin").assert_ok();
        let mut words = self.command(allocator);
        words.args(["sh", "-ec", &format!("{line}; true")]);
        words.arg(guest_from_source("where.c", WHERE));
        let words = [words.get_program()].into_iter().chain(words.get_args());
        let quoted = words.map(|word| format!("'{}'", word.display()));
        // `srun --pty` needs a terminal.
        let mut terminal = project.command("script");
        terminal.args(["--quiet", "--return", "--command"]);
        terminal.args([&quoted.collect::<Vec<_>>().join(" "), "/dev/null"]);
        terminal.env("WASMPI_MPIRUN_OPTIONS", "--env SLURMD_NODENAME");
        terminal.env("SLURM_CONF", self.folder.path().join("slurm.conf"));
        terminal.finish()
    }
}

/// Prints, rank by rank, the number of its node and the first letter of its argument.
const WHERE: &str = r#"
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char **argv) {
    int rank;
    const char *node = getenv("SLURMD_NODENAME") ?: "--";
    char own[3] = {node[1], argc > 1 ? argv[1][0] : '.', ' '}, all[100] = "";
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Gather(own, 3, MPI_CHAR, all, 3, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("[%.*s]\n", (int)strlen(all) - 1, all);
    return MPI_Finalize();
}"#;

#[track_caller]
fn assert_placed(finished: &Finished, jobs: &[&str]) {
    let lines = finished.assert_ok().stdout.lines();
    let placed = lines.filter_map(|line| line.trim().split_once('[')?.1.strip_suffix(']'));
    assert_eq!(placed.collect::<Vec<_>>(), jobs, "{finished}");
}

#[test]
fn mpirun_places_ranks_in_an_allocation_as_open_mpi_does() {
    let slurm = Slurm::start();
    let finished = slurm.shell(
        "salloc --quiet -N 3 --ntasks-per-node 2",
        r#"mpirun "$0"
        mpirun -np 3 "$0" a : -np 2 "$0" b
        mpirun -np 1 "$0"
        mpirun -np 4 --map-by node "$0"
        mpirun --host n3:3,n2 "$0"
        mpirun --host n4 "$0" || test $? = 125"#,
    );
    assert_placed(
        &finished,
        &[
            "1. 1. 2. 2. 3. 3.",
            "1a 1a 2a 2b 3b",
            "1.",
            "1. 1. 2. 3.",
            "2. 3. 3. 3.",
        ],
    );
    finished.assert_stdout_has("n4 is not in this Slurm allocation");
}

#[test]
fn an_interactive_shell_is_no_node_of_a_job() {
    let slurm = Slurm::start();
    for mpi in ["none", "pmi2"] {
        let finished = slurm.shell(
            &format!("srun --quiet --pty --mpi={mpi} -N 2 --ntasks-per-node 2"),
            r#"test $SLURM_PROCID = 0 || exit 0
            wasmpi run -n 2 "$0"
            mpirun "$0"
            srun --overlap --mpi=pmi2 -N 2 -n 2 --ntasks-per-node 1 wasmpi run "$0""#,
        );
        assert_placed(&finished, &["-. -.", "1. 1. 2. 2.", "-. -."]);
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
