//! The jobs that `mpirun` starts on one machine. `cluster/slurm.rs` has those of several.

use std::path::PathBuf;

use wasmpi_tests::{Finished, Project, wat_guest};

/// Prints one line on each rank.
fn liner() -> PathBuf {
    wat_guest(
        r#"(module
            (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
            (memory (export "memory") 1) (data (i32.const 0) "\10\00\00\00\02\00\00\00") (data (i32.const 16) "x\n")
            (func (export "_start") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#,
    )
}

/// Runs `line` with the wrappers, where `PROGRAM` is [`liner`] and the file `hosts` has this text.
fn shell(line: &str, hosts: &str) -> Finished {
    let project = Project::with(&[("hosts", hosts)]);
    let line = line.replace("PROGRAM", &format!("{:?}", liner()));
    project.shell(&format!("wasmpi wrappers bin 2>/dev/null; {line}"))
}

#[track_caller]
fn assert_ranks(line: &str, hosts: &str, ranks: usize) -> Finished {
    let finished = shell(line, hosts);
    finished.assert_ok().assert_stdout(&"x\n".repeat(ranks));
    finished
}

#[test]
fn the_hosts_give_the_number_of_ranks() {
    let threads = std::thread::available_parallelism().unwrap().get();
    for (options, hosts, ranks) in [
        ("--use-hwthread-cpus", "", threads),
        ("--host localhost", "", 1),
        ("--host localhost:4", "", 4),
        ("-H localhost,127.0.0.1:2 -H $(uname -n)", "", 4),
        ("--host localhost:2 -np 5", "", 5),
        ("--host localhost:2,other:2 -np 2", "", 2),
        ("-N 3", "", 3),
        ("--map-by ppr:3:node", "", 3),
        ("--hostfile hosts", "localhost slots=3 max_slots=8", 3),
        ("-f hosts", "\u{feff}# two\r\nme@LocalHost:2\r\n\r\n", 2),
        ("-machinefile hosts", "localhost\nlocalhost\nlocalhost\n", 3),
        ("--hostfile=hosts", "\tlocalhost\tslots = 5 # five", 5),
        ("--hostfile hosts --map-by :hwtcpus", "localhost", threads),
    ] {
        assert_ranks(&format!("mpirun {options} PROGRAM"), hosts, ranks).assert_no_stderr();
    }
    let allocation = "SLURM_JOB_NODELIST=$(uname -n) SLURM_TASKS_PER_NODE=7";
    assert_ranks(&format!("{allocation} mpirun PROGRAM"), "", 7);
}

#[test]
fn an_allocation_of_another_batch_system_is_used_or_refused() {
    for (system, setting, here, other) in [
        (
            "PBS",
            "PBS_NODEFILE=hosts",
            "localhost\nlocalhost\nlocalhost\n",
            "other\n",
        ),
        (
            "LSF",
            r#"LSB_MCPU_HOSTS="$(cat hosts)""#,
            "localhost 3 ",
            "other 1",
        ),
        (
            "Grid Engine",
            "PE_HOSTFILE=hosts",
            "localhost 3 all.q@a UNDEFINED\n",
            "other 1 all.q@b 0,0\n",
        ),
    ] {
        let both = [here, other].concat();
        assert_ranks(&format!("{setting} mpirun PROGRAM"), here, 3).assert_no_stderr();
        assert_ranks(&format!("{setting} mpirun -np 3 PROGRAM"), &both, 3);
        assert_ranks(
            &format!("{setting} mpirun --host localhost:4 PROGRAM"),
            &both,
            4,
        );
        for count in ["", "-np 4"] {
            let refused = shell(&format!("{setting} mpirun {count} PROGRAM"), &both);
            refused
                .assert_stdout("")
                .assert_stderr_has("cannot start ranks on other");
            refused
                .assert_status(125)
                .assert_stderr_has(&format!("an allocation of {system}"));
        }
    }
}

#[test]
fn a_number_of_ranks_is_taken_however_it_is_spelled() {
    for launcher in ["mpirun", "wasmpi run"] {
        for flag in ["-np3", "-np=3", "-n3", "-n=3", "--np 3"] {
            let line = format!("{launcher} {flag} PROGRAM : {flag} PROGRAM");
            assert_ranks(&line, "", 6).assert_no_stderr();
        }
    }
    assert_ranks("mpirun -np 2 PROGRAM : PROGRAM", "", 3).assert_stderr_has("gets one rank");
}

#[test]
fn binding_and_tuning_get_one_note() {
    let options = "--mca btl self,vader --bind-to core --map-by socket:PE=2 --report-bindings";
    let finished = assert_ranks(&format!("mpirun {options} -np 3 PROGRAM"), "", 3);
    finished.assert_stderr_has(
        "note: ignoring --mca btl self,vader, --bind-to core, --map-by socket:PE=2, --report-bindings:",
    );
    assert_eq!(finished.stderr.lines().count(), 1, "{finished}");
}

#[test]
fn a_job_that_cannot_be_the_one_that_was_asked_for_is_refused() {
    for (options, hosts, cause) in [
        ("-host localhost,other", "", "cannot start ranks on other"),
        ("--hostfile absent", "", "cannot read absent"),
        ("--hostfile hosts", "# none\n", "hosts names no host"),
        (
            "--hostfile hosts",
            "\nlocalhost 4",
            "hosts:2: cannot understand \"4\"",
        ),
        (
            "--host localhost:many",
            "",
            "\"many\" is not a number of slots",
        ),
        ("--map-by ppr:2:socket", "", "add -np N"),
        ("--stdin all", "", "cannot honour --stdin"),
    ] {
        let finished = shell(&format!("mpirun {options} PROGRAM"), hosts);
        finished.assert_status(125).assert_stderr_has(cause);
    }
}
