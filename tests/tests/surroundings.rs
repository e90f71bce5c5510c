//! wasmpi in a process that its user's shell or a shared machine has left short of something.

use std::{fs, path::PathBuf, process::Command};

use wasmpi_tests::{Execute, Finished, Project, binary, wat_guest};

/// Touches 64 MiB, lingers until the watchdog has looked, and prints a line without its end.
fn grower() -> PathBuf {
    wat_guest(
        r#"(module
            (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
            (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
            (memory (export "memory") 1025)
            (data (i32.const 0) "\10\00\00\00\04\00\00\00") (data (i32.const 16) "done")
            (func (export "_start")
                (memory.fill (i32.const 65536) (i32.const 1) (i32.const 0x4000000))
                (i32.store (i32.const 80) (i32.const 1))
                (i64.store (i32.const 88) (i64.const 150_000_000))
                (drop (call $poll (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 8)))
                (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#,
    )
}

fn project() -> Project {
    let project = Project::with(&[("log", "earlier\n")]);
    fs::copy(grower(), project.path("grower")).unwrap();
    project
}

#[test]
fn a_report_is_added_to_a_file_that_the_shell_opened() {
    for (redirection, start) in [
        ("/dev/stdout grower >> log", "earlier\ndone"),
        ("log grower >> log", "earlier\ndone"),
        ("/dev/stderr grower 2>> log", "earlier\n{"),
        ("/dev/fd/5 grower 5>> log", "earlier\n{"),
        ("/dev/stdout grower > log", "done"),
    ] {
        let line = format!("wasmpi run --report {redirection}");
        let project = project();
        project.shell(&line).assert_ok();
        let log = fs::read_to_string(project.path("log")).unwrap();
        assert!(log.starts_with(start), "{line}: {log}");
        let report: serde_json::Value = log[log.find('{').unwrap()..].parse().unwrap();
        assert_eq!(report["outcome"], "ok");
    }
    let script = "ln -s log log.html; wasmpi run --timeline log.html grower >> log; head -n 1 log";
    project().shell(script).assert_stdout("earlier\n");
}

#[test]
fn a_report_replaces_nothing_that_the_job_reads() {
    let project = project();
    for (words, file) in [("grower grower", "grower"), ("log grower < log", "log")] {
        let before = fs::read(project.path(file)).unwrap();
        let finished = project.shell(&format!("wasmpi run --report {words}"));
        finished.assert_status(125);
        finished.assert_stderr_has(&format!("would overwrite {file}"));
        assert_eq!(fs::read(project.path(file)).unwrap(), before);
    }
}

#[test]
fn the_status_is_right_when_no_message_can_be_written() {
    let project = project();
    for (words, status) in [
        ("run --nonsense", 125),
        ("run absent.wasm", 125),
        ("nonsense", 2),
        ("new log/below", 1),
        ("new fresh", 0),
        ("run grower -n 2", 0),
        ("check --explore 1 grower", 0),
    ] {
        let finished = project.shell(&format!("wasmpi {words} 2> /dev/full"));
        finished.assert_status(status);
    }
}

/// Takes root, on whom the limit is not enforced, to become a user that runs nothing else.
#[test]
fn a_job_runs_or_says_why_not_with_any_number_of_threads() {
    let project = project();
    let with_threads = |threads: u32, words: &str| {
        let user = format!("--reuid={}", 2_000_000_000 + std::process::id());
        let mut command = project.command("setpriv");
        command.args([
            &user,
            "--inh-caps=+dac_override",
            "--ambient-caps=+dac_override",
        ]);
        command.args(["prlimit", &format!("--nproc={threads}")]);
        command.env(
            "WASMPI_CACHE_DIR",
            project.path(format!("{threads} {words}")),
        );
        command.arg(binary()).args(words.split(' ')).finish()
    };
    for (words, output) in [
        ("run -n 2 --workers 2 grower", "done"),
        ("check --workers 1 --explore 1 grower", "done"),
    ] {
        let has_run = |threads| {
            let finished = with_threads(threads, words);
            match finished.status {
                0 => finished.assert_stdout_has(output),
                _ => (finished.assert_status(125)).assert_stderr_has("temporarily unavailable"),
            };
            finished.status == 0
        };
        let least = (1..16).find(|&threads| has_run(threads));
        assert!(least.is_some_and(|threads| threads > 1), "{words}");
    }
}

/// Runs [`grower`] in a mount namespace of its own, after `script` has changed what it sees.
fn deceived(script: &str, options: &str) -> Finished {
    let script = format!("{script}; exec \"$0\" run {options} \"$1\"");
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-ec", &script]);
    command.arg(binary()).arg(grower()).finish()
}

#[test]
fn a_job_is_blamed_for_a_full_machine_only_if_it_holds_more_than_is_left() {
    let facts = tempfile::NamedTempFile::new().unwrap();
    let leaving = |mebibytes: u64, options| {
        let left = mebibytes << 10;
        let text = format!("MemTotal: 536870912 kB\nMemFree: {left} kB\nMemAvailable: {left} kB\n");
        fs::write(&facts, text).unwrap();
        deceived(
            &format!("mount --bind {:?} /proc/meminfo", facts.path()),
            options,
        )
    };
    leaving(15 << 10, "").assert_ok();
    leaving(500, "").assert_ok();
    leaving(20, "--job-memory-limit 1G").assert_ok();
    let stopped = leaving(20, "");
    stopped.assert_status(124);
    stopped.assert_stderr_has("with only 20 MiB left on this machine");
}

#[test]
fn a_control_group_is_full_when_other_members_have_filled_it() {
    let script = "mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir memory
        echo 8589934592 | tee memory.max > memory/memory.limit_in_bytes
        echo 8568963072 | tee memory.current > memory/memory.usage_in_bytes
        echo anon 1 | tee memory.stat > memory/memory.stat";
    let stopped = deceived(script, "");
    stopped.assert_status(124);
    stopped.assert_stderr_has("with only 20 MiB left in its control group");
}
