//! A guest in a language with no SDK and no addresses, built from `wit/` alone.

use std::{process::Command, time::Duration};

use wasmpi_tests::{Execute, example, root, run, rust_guest, tool};

/// Most of the time goes to compiling the Python interpreter, which is part of the guest.
const TIMEOUT: Duration = Duration::from_secs(600);

fn python_tool(name: &str) -> Command {
    let mut command = Command::new(tool("python").join("bin").join(name));
    command.current_dir(root().join("examples/mixed"));
    command
}

fn componentize_py() -> Command {
    let mut command = python_tool("componentize-py");
    command.args(["-d", "../../wit", "-d", "rank.wit"]);
    command.args(["-w", "example:mixed/rank"]);
    command
}

#[test]
fn the_example_agrees_with_the_types_of_its_bindings() {
    let folder = tempfile::tempdir().unwrap();
    let bindings = folder.path().join("bindings");
    let generated = componentize_py().arg("bindings").arg(&bindings).finish();
    generated.assert_ok();

    let mut mypy = python_tool("mypy");
    mypy.env("MYPYPATH", &bindings);
    mypy.args(["--strict", "--follow-imports=silent", "mixed.py", "mpi.py"]);
    mypy.arg("--cache-dir").arg(folder.path().join("cache"));
    mypy.start().finish_within(TIMEOUT).assert_ok();
}

#[test]
fn python_c_and_rust_share_a_job() {
    let folder = tempfile::tempdir().unwrap();
    let python = folder.path().join("mixed.wasm");
    let mut build = componentize_py();
    build.args(["componentize", "mixed", "-o"]).arg(&python);
    build.start().finish_within(TIMEOUT).assert_ok();

    let job = run(1, example("mixed/mixed.c")).also(2, python);
    let job = job.also(1, rust_guest("mixed")).timeout(TIMEOUT).finish();
    let expected = [
        "rank 0 (C) heard from Rust; the sum is 8",
        "rank 1 (Python) heard from C; the sum is 8",
        "rank 2 (Python) heard from Python; the sum is 8",
        "rank 3 (Rust) heard from Python; the sum is 8",
    ];
    assert_eq!(job.assert_ok().sorted_lines(), expected);
}
