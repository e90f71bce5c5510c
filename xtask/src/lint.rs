//! `cargo xtask lint`: each language's formatter and linter, with warnings as errors.

use std::{env, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::Value;

use crate::{
    setup,
    shell::{self, Run},
};

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Part {
    /// The layout of all Rust code
    Format,
    /// The host, the tests and these tasks
    Host,
    /// The Rust SDK, with its documentation
    Sdk,
    /// C and C++
    C,
    Fortran,
    Python,
    /// The timeline's page, and its test
    Javascript,
    Shell,
}

/// Checks `parts`, or else all, and goes on after one fails.
pub(crate) fn run(parts: &[Part]) -> Result<()> {
    let mut failed = Vec::new();
    for part in if parts.is_empty() {
        Part::value_variants()
    } else {
        parts
    } {
        let result = match part {
            Part::Format => format(),
            Part::Host => host(),
            Part::Sdk => sdk(),
            Part::C => c(),
            Part::Fortran => fortran(),
            Part::Python => python(),
            Part::Javascript => javascript(),
            Part::Shell => shell_scripts(),
        };
        if let Err(error) = result {
            eprintln!("error: {error:#}");
            failed.push(part);
        }
    }
    ensure!(failed.is_empty(), "these parts failed: {failed:?}");
    Ok(())
}

fn format() -> Result<()> {
    let mut rustfmt = shell::command("rustfmt");
    rustfmt.args(["--check", "--edition=2024"]);
    rustfmt.args(files(&["*.rs"])?).run()
}

fn host() -> Result<()> {
    shell::cargo("clippy --locked --workspace --all-targets --keep-going -- --deny warnings").run()
}

fn sdk() -> Result<()> {
    let guest_cargo = setup::guest_cargo()?;
    let cargo = |words: &str| {
        let mut cargo = shell::command(&guest_cargo);
        cargo.current_dir(shell::root().join("guest-sdk/rust"));
        cargo.args(words.split_whitespace());
        cargo
    };
    // The derive crate runs on the host, and is linted as a dependency of the others.
    cargo("clippy --locked --release --workspace --all-targets --exclude wasmpi-sdk-derive")
        .args(["--", "--deny", "warnings"])
        .run()?;
    // The lint for items without an example is unstable. Only rustdoc is told to allow that, since
    // build scripts watch the variable.
    let rustdoc = setup::script(
        "unstable-rustdoc",
        "RUSTC_BOOTSTRAP=1 exec rustdoc \"$@\"\n",
    )?;
    cargo("rustdoc --locked --release --lib -- --deny warnings")
        .arg("-Zcrate-attr=feature(rustdoc_missing_doc_code_examples)")
        .args(["--deny", "rustdoc::missing_doc_code_examples"])
        .env("RUSTDOC", rustdoc)
        .run()
}

fn c() -> Result<()> {
    let wasmpi = setup::wasmpi()?;
    let bindings = bindings()?;
    for (compiler, pattern) in [("cc", "*.c"), ("c++", "*.cpp")] {
        shell::command(&wasmpi)
            .args([compiler, "-fsyntax-only", "-Wall", "-Wextra", "-Werror"])
            .arg("--no-system-header-prefix=mpi.h")
            .args(["-Iguest-sdk/c/src", "-Itests/guests", "-isystem"])
            .arg(&bindings)
            // The first are wrong on purpose. The second need CPython's headers, and
            // `wasmpi setup --python` compiles them with these warnings as errors.
            .args(files(&[
                pattern,
                ":!tests/guests/toolchain/old_c",
                ":!guest-sdk/python",
            ])?)
            .run()?;
    }
    Ok(())
}

/// The folder into which the build generates the C bindings.
fn bindings() -> Result<PathBuf> {
    let build = "build --quiet --locked --workspace --bin wasmpi --message-format json";
    let messages = shell::cargo(build).read()?;
    let messages = messages
        .lines()
        .filter_map(|line| line.parse::<Value>().ok());
    let mut folders = messages.filter_map(|message| message["out_dir"].as_str().map(PathBuf::from));
    folders
        .find(|folder| folder.join("imports.h").exists())
        .context("the build made no imports.h")
}

fn fortran() -> Result<()> {
    let mut fortitude = shell::command(setup::python()?.join("bin/fortitude"));
    // MPI's own callbacks have no intents, and its modules are used whole. It reads only free form.
    fortitude.args(["check", "--line-length=120", "--ignore=C061,C121"]);
    fortitude.args(files(&["*.f90"])?).run()
}

fn python() -> Result<()> {
    let tools = setup::python()?.join("bin");
    let tool = |name: &str, words: &str| {
        let mut command = shell::command(tools.join(name));
        command.args(words.split_whitespace());
        command
    };
    let sources = files(&["*.py", "*.pyi"])?;
    for check in ["check --no-cache", "format --check --no-cache"] {
        tool("ruff", check).args(&sources).run()?;
    }

    let folder = tempfile::tempdir()?;
    let bindings = folder.path().join("bindings");
    let generate = "-d wit -d examples/mixed/rank.wit -w example:mixed/rank bindings";
    tool("componentize-py", generate).arg(&bindings).run()?;
    let mut mypy = tool("mypy", "--strict --follow-imports=silent --cache-dir");
    mypy.arg(folder.path().join("cache")).args(&sources);
    let runtime = shell::root().join("guest-sdk/python/runtime");
    mypy.env("MYPYPATH", env::join_paths([bindings, runtime])?)
        .run()
}

fn javascript() -> Result<()> {
    let mut biome = setup::javascript("biome")?;
    biome.args(["check", "--error-on-warnings"]).run()?;
    let mut tsc = setup::javascript("tsc")?;
    tsc.args(["-p", "host/inspect/src/timeline/page"]).run()
}

fn shell_scripts() -> Result<()> {
    setup::debian(&["shellcheck"])?;
    let scripts = files(&["*.sh", ".ci/run"])?;
    shell::command("shellcheck").args(scripts).run()
}

/// The files of the checkout that match any of git's `patterns`.
fn files(patterns: &[&str]) -> Result<Vec<String>> {
    let mut git = shell::command("git");
    git.args([
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
    ]);
    let listing = git.args(patterns).read()?;
    let paths = listing.split_terminator('\0').map(str::to_owned);
    Ok(paths
        .filter(|path| shell::root().join(path).exists())
        .collect())
}
