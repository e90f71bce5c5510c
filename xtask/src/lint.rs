//! `cargo xtask lint`: each language's formatter and linter, with warnings as errors.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{
    setup,
    shell::{self, Run},
};

pub(crate) fn run() -> Result<()> {
    rust()?;
    c()?;
    python()?;
    shell_scripts()
}

fn rust() -> Result<()> {
    let mut rustfmt = shell::command("rustfmt");
    rustfmt.args(["--check", "--edition=2024"]);
    rustfmt.args(files(&["*.rs"])?).run()?;
    shell::cargo("clippy --locked --workspace --all-targets -- --deny warnings").run()?;
    // The derive crate runs on the host, and is linted as a dependency of the others.
    shell::command(setup::guest_cargo()?)
        .current_dir(shell::root().join("guest-sdk/rust"))
        .args([
            "clippy",
            "--locked",
            "--release",
            "--workspace",
            "--all-targets",
        ])
        .args(["--exclude", "wasmpi-sdk-derive", "--", "--deny", "warnings"])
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
            .args(files(&[pattern])?)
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

fn python() -> Result<()> {
    let ruff = setup::python()?.join("bin/ruff");
    for check in [&["check"][..], &["format", "--check"]] {
        let mut ruff = shell::command(&ruff);
        ruff.args(check).arg("--no-cache").run()?;
    }
    Ok(())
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
