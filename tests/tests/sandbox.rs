//! Hostile guests of our own, against each wall and limit of the sandbox.

use std::{
    fs,
    os::unix::fs::symlink,
    path::Path,
    process::{Command, Stdio},
};

use wasmpi_tests::{Execute, Finished, Job, guest, run, wat_guest};

fn scene(ranks: usize, name: &str) -> Job {
    run(ranks, guest("runtime/hostile.c")).arg(name).report()
}

fn with_box(job: Job, option: &str, directory: &Path) -> Job {
    job.option(option)
        .option(format!("{}::/box", directory.display()))
}

#[track_caller]
fn assert_limit(finished: &Finished, message: &str) {
    finished
        .assert_status(124)
        .assert_outcome("limit")
        .assert_stderr_has(message);
    assert!(
        finished.finding("limit")["message"]
            .as_str()
            .unwrap()
            .contains(message)
    );
}

#[test]
fn the_time_limit_ends_whatever_a_guest_does() {
    for name in ["spin_everywhere", "poll_for_ever", "sleep_for_ever"] {
        for options in [&[][..], &["--seed", "1"]] {
            let finished = scene(3, name)
                .options(["--time-limit", "300ms"])
                .options(options)
                .finish();
            assert_limit(&finished, "the job ran past the time limit of 300ms");
        }
    }
}

#[test]
fn the_time_limit_says_what_each_rank_was_doing() {
    // Compiles it, so that the limit is spent on running.
    scene(1, "reach").finish().assert_ok();
    let finished = scene(4, "spin").options(["--time-limit", "2"]).finish();
    assert_limit(&finished, "time limit of 2s");
    finished
        .assert_stderr_has("rank 0  running outside MPI")
        .assert_stderr_has("ranks 1-3  MPI_Barrier, MPI_COMM_WORLD");
}

#[test]
fn the_time_limit_covers_compiling_and_instantiating() {
    let work = "(local.set 0 (i32.rem_u (i32.load (local.get 0)) (local.get 0)))".repeat(100);
    let functions = format!("(func (param i32) {work})").repeat(1000);
    for fields in [&functions, "(func $spin (loop (br 0))) (start $spin)"] {
        let module = wat_guest(&format!(
            r#"(module (memory (export "memory") 1) (func (export "_start")) {fields})"#
        ));
        let cache = tempfile::tempdir().unwrap();
        let job = run(1, module)
            .env("WASMPI_CACHE_DIR", cache.path())
            .report();
        assert_limit(
            &job.options(["--time-limit", "100ms"]).finish(),
            "time limit",
        );
    }
}

#[test]
fn the_time_limit_holds_when_nobody_reads_the_output() {
    let (_reader, writer) = std::io::pipe().unwrap();
    let mut command = scene(4, "flood_output")
        .options(["--time-limit", "500ms"])
        .into_command();
    command
        .stdin(Stdio::null())
        .stderr(writer.try_clone().unwrap())
        .stdout(writer);
    assert_eq!(command.status().unwrap().code(), Some(124));
}

#[test]
fn endless_recursion_is_a_trap() {
    scene(2, "recurse")
        .finish()
        .assert_status(123)
        .assert_stderr_has("the call stack overflowed");
}

#[test]
fn the_memory_limit_names_the_rank_and_the_line() {
    let finished = scene(2, "grow").options(["--memory-limit", "64M"]).finish();
    assert_limit(&finished, "rank 1 went past the memory limit of 64 MiB");
    finished.assert_stderr_has("hostile.c:");
}

#[test]
fn the_job_memory_limit_covers_the_whole_process() {
    let finished = scene(2, "grow")
        .options(["--job-memory-limit", "200M"])
        .finish();
    assert_limit(
        &finished,
        "the job went past the job memory limit of 200 MiB; rank 1 has the most",
    );
}

#[test]
fn memories_and_tables_count_from_the_start() {
    let memory = r#"(memory (export "memory") 1)"#;
    let growing = "(table 0 funcref) (func $grow (drop (table.grow (ref.null func) (i32.const -2)))) (start $grow)";
    for (fields, limit, message) in [
        (
            r#"(memory (export "memory") 65536)"#.to_owned(),
            "16M",
            "memory limit of 16 MiB",
        ),
        (
            format!("{memory} (table 5000000 funcref)"),
            "16M",
            "memory limit of 16 MiB",
        ),
        (
            format!("{memory} {growing}"),
            "100G",
            "10000000 table elements",
        ),
    ] {
        let module = wat_guest(&format!(r#"(module {fields} (func (export "_start")))"#));
        assert_limit(
            &run(1, module)
                .options(["--memory-limit", limit])
                .report()
                .finish(),
            message,
        );
    }
}

#[test]
fn what_mpi_holds_for_a_rank_counts_against_its_memory() {
    for name in [
        "flood_requests",
        "flood_freed_sends",
        "flood_types",
        "flood_communicators",
    ] {
        let finished = scene(2, name).options(["--memory-limit", "32M"]).finish();
        assert_limit(&finished, "rank 0 went past the memory limit of 32 MiB");
    }
}

#[test]
fn a_flood_of_sends_comes_to_a_halt() {
    scene(2, "flood_sends")
        .options(["--memory-limit", "32M"])
        .finish()
        .assert_status(121);
}

#[test]
fn the_output_limit_is_exact() {
    let finished = scene(1, "flood_output")
        .options(["--output-limit", "10K"])
        .finish();
    assert_limit(&finished, "rank 0 went past the output limit of 10 KiB");
    assert_eq!(finished.stdout.len(), 10 << 10);
    assert_limit(
        &scene(8, "flood_output")
            .options(["--output-limit", "3M"])
            .finish(),
        "output limit of 3 MiB",
    );
}

#[test]
fn forged_handles_and_wild_addresses_are_refused() {
    scene(2, "forge")
        .finish()
        .assert_ok()
        .assert_stdout("done\ndone\n");
}

#[test]
fn a_buffer_may_change_and_its_rank_may_trap_during_a_transfer() {
    scene(2, "change_in_flight").finish().assert_ok();
    scene(2, "trap_in_flight")
        .finish()
        .assert_status(123)
        .assert_stderr_has("rank 0 trapped");
}

#[test]
fn no_path_leads_out_of_a_directory() {
    let outside = tempfile::tempdir().unwrap();
    let (inside, secret) = (outside.path().join("inside"), outside.path().join("secret"));
    fs::create_dir(&inside).unwrap();
    fs::write(inside.join("input"), "given").unwrap();
    fs::write(&secret, "kept").unwrap();
    symlink("../secret", inside.join("relative")).unwrap();
    symlink(&secret, inside.join("absolute")).unwrap();
    let paths = [
        "/box/input",
        "/box/../secret",
        "/box/../new",
        "/box/relative",
        "/box/absolute",
        "../secret",
    ];
    let job = || {
        scene(1, "reach")
            .args(paths)
            .arg(&secret)
            .current_dir(&inside)
            .option("--no-files")
    };
    job().finish().assert_stdout("-- -- -- -- -- -- -- ");
    with_box(job(), "--dir-ro", &inside)
        .finish()
        .assert_stdout("r- -- -- -- -- -- -- ");
    with_box(job(), "--dir", &inside)
        .finish()
        .assert_stdout("rw -- -- -- -- -- -- ");
    with_box(scene(1, "plant_links"), "--dir", &inside)
        .finish()
        .assert_stdout("-1 -1\n");
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 2);
    scene(1, "reach")
        .args(["input", "../secret"])
        .current_dir(&inside)
        .options(["--dir", ".", "--no-files"])
        .finish()
        .assert_stdout("rw -- ");
}

#[test]
fn every_way_to_fill_a_directory_counts() {
    for way in [
        "write",
        "append",
        "pwrite",
        "hole",
        "truncate",
        "files",
        "directories",
    ] {
        let directory = tempfile::tempdir().unwrap();
        let job = with_box(scene(2, "fill").arg(way), "--dir", directory.path());
        assert_limit(
            &job.options(["--write-limit", "1M"]).finish(),
            "write limit of 1 MiB",
        );
        let entries: Vec<_> = fs::read_dir(&directory)
            .unwrap()
            .map(|entry| entry.unwrap().metadata().unwrap())
            .collect();
        assert!(
            entries.len() <= 256 && entries.iter().map(fs::Metadata::len).sum::<u64>() <= 1 << 20,
            "{way}"
        );
    }
    let directory = tempfile::tempdir().unwrap();
    with_box(scene(1, "fill").arg("write"), "--dir", directory.path())
        .finish()
        .assert_ok();
    assert_eq!(
        directory.path().join("file").metadata().unwrap().len(),
        16 << 20
    );
}

#[test]
fn guests_cannot_take_the_last_file_descriptors() {
    let directory = tempfile::tempdir().unwrap();
    let job = with_box(scene(4, "hoard_files"), "--dir-ro", directory.path()).into_command();
    let mut limited = Command::new("sh");
    limited
        .args(["-c", r#"ulimit -n 200 && exec "$@""#, "sh"])
        .arg(job.get_program())
        .args(job.get_args());
    limited
        .finish()
        .assert_status(124)
        .assert_stderr_has("168 open files");
}

fn importing(import: &str, body: &str) -> Finished {
    let memory = r#"(memory (export "memory") 1)"#;
    let module = format!(r#"(module (import {import}) {memory} (func (export "_start") {body}))"#);
    run(1, wat_guest(&module)).report().finish()
}

#[test]
fn wasi_holds_only_so_much_for_a_guest() {
    let timers = r#"(component
        (import "wasi:io/poll@0.2.0" (instance $poll (export "pollable" (type (sub resource)))))
        (alias export $poll "pollable" (type $pollable))
        (import "wasi:clocks/monotonic-clock@0.2.0" (instance $clock
            (export "pollable" (type $timer (eq $pollable)))
            (export "subscribe-duration" (func (param "when" u64) (result (own $timer))))))
        (core func $subscribe (canon lower (func $clock "subscribe-duration")))
        (core module $main (import "" "subscribe" (func (param i64) (result i32)))
            (func (export "run") (result i32) (loop (drop (call 0 (i64.const -1))) (br 0)) (i32.const 0)))
        (core instance $main (instantiate $main (with "" (instance (export "subscribe" (func $subscribe))))))
        (func $run (result (result)) (canon lift (core func $main "run")))
        (instance $command (export "run" (func $run)))
        (export "wasi:cli/run@0.2.0" (instance $command)))"#;
    let timers = run(1, wat_guest(timers)).report().finish();
    assert_limit(&timers, "1024 open files, streams and timers");
    let random = importing(
        r#""wasi_snapshot_preview1" "random_get" (func (param i32 i32) (result i32))"#,
        "(drop (call 0 (i32.const 0) (i32.const -1)))",
    );
    random.assert_status(123).assert_stderr_has("exceeds limit");
}

#[test]
fn a_guest_cannot_forge_a_report_in_its_directory() {
    for way in [
        "forge_report overwrite",
        "forge_report replace",
        "forge_mapped_report",
    ] {
        let directory = tempfile::tempdir().unwrap();
        let report = directory.path().join("report.json");
        let job = run(3, guest("runtime/hostile.c")).args(way.split(' '));
        let job = with_box(job, "--dir", directory.path())
            .option("--report")
            .option(&report);
        job.finish().assert_status(3);
        let report: serde_json::Value = serde_json::from_slice(&fs::read(report).unwrap()).unwrap();
        assert_eq!(report["outcome"], "exit");
    }
}

#[test]
fn a_guest_cannot_open_a_socket() {
    for protocol in ["tcp", "udp"] {
        // Exits with status 1 if the call fails.
        let component = wat_guest(&format!(
            r#"(component
                (import "wasi:sockets/network@0.2.0" (instance $network
                    (type $codes (enum "unknown" "access-denied" "not-supported" "invalid-argument" "out-of-memory" "timeout"
                        "concurrency-conflict" "not-in-progress" "would-block" "invalid-state" "new-socket-limit"
                        "address-not-bindable" "address-in-use" "remote-unreachable" "connection-refused" "connection-reset"
                        "connection-aborted" "datagram-too-large" "name-unresolvable" "temporary-resolver-failure"
                        "permanent-resolver-failure"))
                    (export "error-code" (type (eq $codes)))
                    (type $families (enum "ipv4" "ipv6"))
                    (export "ip-address-family" (type (eq $families)))))
                (import "wasi:sockets/{protocol}@0.2.0" (instance $sockets (export "{protocol}-socket" (type (sub resource)))))
                (alias export $network "error-code" (type $error))
                (alias export $network "ip-address-family" (type $family))
                (alias export $sockets "{protocol}-socket" (type $socket))
                (import "wasi:sockets/{protocol}-create-socket@0.2.0" (instance $factory
                    (export "create-{protocol}-socket"
                        (func (param "address-family" $family) (result (result (own $socket) (error $error)))))))
                (core module $heap (memory (export "memory") 1))
                (core instance $heap (instantiate $heap))
                (alias core export $heap "memory" (core memory $memory))
                (core func $create (canon lower (func $factory "create-{protocol}-socket") (memory $memory)))
                (core module $main (import "" "memory" (memory 1)) (import "" "create" (func $create (param i32 i32)))
                    (func (export "run") (result i32) (call $create (i32.const 0) (i32.const 0)) (i32.load8_u (i32.const 0))))
                (core instance $main (instantiate $main
                    (with "" (instance (export "memory" (memory $memory)) (export "create" (func $create))))))
                (func $run (result (result)) (canon lift (core func $main "run")))
                (instance $command (export "run" (func $run)))
                (export "wasi:cli/run@0.2.0" (instance $command)))"#
        ));
        run(1, component)
            .report()
            .finish()
            .assert_status(1)
            .assert_outcome("exit");
    }
}

#[test]
fn a_guest_cannot_put_escapes_into_our_messages() {
    let named = scene(1, "escapes").option("--stats").finish();
    let module = r#"(module (memory (export "memory") 1) (func (@name "\1b[2J\0aerror: forged") (export "_start") unreachable))"#;
    let import =
        r#"(module (import "\1b[2J\0aerror: forged" "f" (func)) (func (export "_start")))"#;
    for finished in [
        named,
        run(1, wat_guest(module)).finish(),
        run(1, wat_guest(import)).finish(),
    ] {
        finished.assert_stderr_has(r"\u{1b}[2J\nerror: forged");
        assert!(!finished.stderr.contains('\x1b'), "{finished}");
    }
}
