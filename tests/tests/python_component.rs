//! A guest in a language with no SDK and no addresses, built from `wit/` alone.

use std::{process::Command, time::Duration};

use wasmpi_tests::{Execute, example, root, run, rust_guest, tool};

/// Most of the time goes to compiling the Python interpreter, which is part of the guest.
const TIMEOUT: Duration = Duration::from_secs(600);

#[test]
fn a_component_shares_a_job_with_c_python_and_rust() {
    let folder = tempfile::tempdir().unwrap();
    let python = folder.path().join("mixed.wasm");
    let mut build = Command::new(tool("python").join("bin/componentize-py"));
    build.current_dir(root().join("examples/mixed"));
    build.env("PYTHONDONTWRITEBYTECODE", "1");
    build.args("-d ../../wit -d rank.wit -w example:mixed/rank".split(' '));
    build.args(["componentize", "component", "-o"]).arg(&python);
    build.start().finish_within(TIMEOUT).assert_ok();

    let job = run(1, example("mixed/mixed.c")).also(1, python);
    let job = job.also(1, root().join("examples/mixed/mixed.py"));
    let job = job.also(1, rust_guest("mixed")).timeout(TIMEOUT).finish();
    let expected = [
        "rank 0 (C) heard from Rust; the sum is 8",
        "rank 1 (WIT) heard from C; the sum is 8",
        "rank 2 (Python) heard from WIT; the sum is 8",
        "rank 3 (Rust) heard from Python; the sum is 8",
    ];
    assert_eq!(job.assert_ok().sorted_lines(), expected);
}
