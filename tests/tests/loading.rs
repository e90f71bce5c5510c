//! What `wasmpi run` loads, what it refuses, and its cache of compiled code.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use wasmpi_tests::{Execute, binary, run, wat_guest};

fn exiting_with(status: i32) -> PathBuf {
    wat_guest(&format!(
        r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            (memory (export "memory") 1) (func (export "_start") (call $exit (i32.const {status}))))"#
    ))
}

/// A command component that returns `result` from `run`, with `extra` among its definitions.
fn component(result: i32, extra: &str) -> PathBuf {
    wat_guest(&format!(
        r#"(component {extra}
            (core module $main (memory 1) (func (export "run") (result i32) (i32.const {result})))
            (core instance $main (instantiate $main))
            (func $run (result (result)) (canon lift (core func $main "run")))
            (instance $command (export "run" (func $run)))
            (export "wasi:cli/run@0.2.0" (instance $command)))"#
    ))
}

#[track_caller]
fn assert_refused(program: &Path, cause: &str) {
    let finished = run(2, program).report().finish();
    finished
        .assert_status(125)
        .assert_outcome("launch-failure")
        .assert_stderr_has(cause);
    finished.assert_stderr_has(&program.display().to_string());
    assert_eq!(finished.stderr.lines().count(), 1, "{finished}");
}

#[test]
fn a_module_keeps_its_exit_status() {
    run(3, exiting_with(0))
        .report()
        .finish()
        .assert_ok()
        .assert_no_stderr()
        .assert_outcome("ok");
    run(3, exiting_with(121))
        .report()
        .finish()
        .assert_status(121)
        .assert_outcome("exit");
}

#[test]
fn a_module_that_carries_the_wit_of_another_release_runs() {
    let wit = "package wasmpi:mpi@1.0.0;
        interface job { abort: func(code: s32); }
        interface later { unused: func(); }
        world imports { import job; import later; }";
    let mut resolve = wit_parser::Resolve::default();
    let package = resolve.push_str("other.wit", wit).unwrap();
    let world = resolve.select_world(&[package], None).unwrap();
    let mut module = wat::parse_str(
        r#"(module
            (import "wasmpi:mpi/job@1.0.0" "abort" (func $abort (param i32)))
            (memory (export "memory") 1)
            (func (export "_start") (call $abort (i32.const 7))))"#,
    )
    .unwrap();
    let encoding = wit_component::StringEncoding::UTF8;
    wit_component::embed_component_metadata(&mut module, &resolve, world, encoding).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, module).unwrap();
    run(1, &file).finish().assert_status(7);
}

#[test]
fn a_component_runs_as_it_is() {
    run(2, component(0, "")).finish().assert_ok();
    run(2, component(1, "")).finish().assert_status(1);
}

#[test]
fn a_file_that_is_not_wasm_gets_one_line() {
    let directory = tempfile::tempdir().unwrap();
    let whole = fs::read(exiting_with(0)).unwrap();
    let files: [(&[u8], &str); 4] = [
        (b"", "it is empty"),
        (b"#!/bin/sh\n", "not a WebAssembly file"),
        (&whole[..6], "cut short"),
        (&whole[..whole.len() - 20], "cannot be loaded"),
    ];
    let path = directory.path().join("program.wasm");
    assert_refused(&path, "No such file");
    for (contents, cause) in files {
        fs::write(&path, contents).unwrap();
        assert_refused(&path, cause);
    }
    assert_refused(&binary(), "native program");
    assert_refused(directory.path(), "not a regular file");
    File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_len(3 << 30)
        .unwrap();
    assert_refused(&path, "too large: 3 GiB, where the limit is 512 MiB");
}

#[test]
fn a_guest_that_wasmpi_cannot_run_gets_one_line() {
    let memory = r#"(memory (export "memory") 1)"#;
    let importing =
        |module: &str, name: &str| format!(r#"(import "{module}" "{name}" (func)) {memory}"#);
    for (fields, cause) in [
        (importing("env", "dgemm_"), "imports `env.dgemm_`"),
        (importing("wasi_snapshot_preview1", "fork"), "fork"),
        (importing("wasmpi:mpi/job@1.0.0", "teleport"), "teleport"),
        (importing("wasmpi:mpi/job@1.0.0", "abort"), "abort"),
        (
            importing("wasmpi:mpi/warp@1.0.0", "engage"),
            "wasmpi:mpi/warp",
        ),
        (format!("{memory} (memory 1)"), "several memories"),
        ("(memory 1 1 shared)".to_owned(), "a shared memory"),
        (
            r#"(import "env" "memory" (memory 1 1 shared))"#.to_owned(),
            "a shared memory",
        ),
        ("(memory i64 81920)".to_owned(), "5 GiB of static data"),
        (importing("wasmpi:host", "resume"), "wasmpi:host.resume"),
        (importing("wasmpi:mpi/job@2.0.0", "now"), "a later release"),
        (importing("wasi:cli/exit@0.2.0", "exit"), "a component"),
        (format!("{memory} (func (result i32))"), "type mismatch"),
    ] {
        assert_refused(
            &wat_guest(&format!(r#"(module {fields} (func (export "_start")))"#)),
            cause,
        );
    }
    assert_refused(&wat_guest("(module)"), "not a command");
    assert_refused(&wat_guest("(component)"), "not a command");
    assert_refused(
        &component(
            0,
            r#"(import "my:own/thing" (instance (export "f" (func))))"#,
        ),
        "my:own/thing",
    );
    assert_refused(
        &component(0, "(core module (memory 1))"),
        "several memories",
    );
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache.join("compiled"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[test]
fn compiled_code_is_shared_reused_and_rebuilt_when_damaged() {
    let cache = tempfile::tempdir().unwrap();
    let job = || run(2, exiting_with(7)).env("WASMPI_CACHE_DIR", cache.path());
    for running in [(); 4].map(|()| job().into_command().start()) {
        running.finish().assert_status(7);
    }
    let [entry] = &entries(cache.path())[..] else {
        panic!("one program makes one entry")
    };
    assert_eq!(
        entry.parent().unwrap().metadata().unwrap().mode() & 0o077,
        0
    );
    let (whole, inode) = (fs::read(entry).unwrap(), entry.metadata().unwrap().ino());
    job().finish().assert_status(7);
    assert_eq!(
        entry.metadata().unwrap().ino(),
        inode,
        "it was compiled again"
    );

    let mut flipped = whole.clone();
    flipped[whole.len() / 3] ^= 1;
    for damaged in [&flipped, &whole[..whole.len() / 2], &[]] {
        fs::write(entry, damaged).unwrap();
        job().finish().assert_status(7);
        assert!(fs::read(entry).unwrap() == whole, "it was not rebuilt");
    }
}

#[test]
fn the_cache_follows_the_content_and_not_the_name() {
    let cache = tempfile::tempdir().unwrap();
    let program = cache.path().join("program.wasm");
    for status in [3, 4] {
        fs::copy(exiting_with(status), &program).unwrap();
        run(1, &program)
            .env("WASMPI_CACHE_DIR", cache.path())
            .finish()
            .assert_status(status);
    }
}

#[test]
fn a_cache_that_others_can_write_to_is_not_used() {
    let cache = tempfile::tempdir().unwrap();
    fs::create_dir(cache.path().join("compiled")).unwrap();
    fs::set_permissions(cache.path().join("compiled"), Permissions::from_mode(0o777)).unwrap();
    run(1, exiting_with(5))
        .env("WASMPI_CACHE_DIR", cache.path())
        .finish()
        .assert_status(5);
    assert_eq!(entries(cache.path()), [] as [PathBuf; 0]);
}
