//! Paths of the checkout, and running commands in it.

use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

/// The root of the repository.
pub(crate) fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().expect("xtask is inside the workspace")
}

/// Cargo's target directory.
pub(crate) fn target_directory() -> PathBuf {
    let binary = env::current_exe().expect("a program knows its own path");
    let target = binary.ancestors().nth(2);
    target.expect("xtask is in TARGET/PROFILE").to_owned()
}

/// A command that starts in the root of the repository.
pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    // `cargo run` describes this crate in these. Build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

/// `cargo` with `words`, which are split at spaces.
pub(crate) fn cargo(words: &str) -> Command {
    let mut cargo = command("cargo");
    cargo.args(words.split_whitespace());
    cargo
}

/// Runs a command, for which failing is an error.
pub(crate) trait Run {
    /// Shows the command, and lets its output through.
    fn run(&mut self) -> Result<()>;

    /// Returns the command's standard output, trimmed.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let line = describe(self);
        eprintln!("$ {line}");
        let status = self
            .status()
            .with_context(|| format!("cannot run {line}"))?;
        ensure!(status.success(), "{line} failed ({status})");
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let line = describe(self);
        let output = self.stderr(Stdio::inherit()).output();
        let output = output.with_context(|| format!("cannot run {line}"))?;
        ensure!(output.status.success(), "{line} failed ({})", output.status);
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    }
}

fn describe(command: &Command) -> String {
    const SHOWN_WORDS: usize = 16;
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let mut words: Vec<_> = words.map(OsStr::to_string_lossy).collect();
    if words.len() > SHOWN_WORDS {
        words.splice(SHOWN_WORDS.., ["...".into()]);
    }
    words.join(" ")
}
