//! Finds gdb, and teaches it to start a job.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};

const COMMANDS: &str = include_str!("commands.gdb");

pub(super) struct Gdb(Command);

impl Gdb {
    /// `given` is a command line.
    pub(super) fn find(given: Option<&str>) -> Result<Self> {
        // A rank poses as x86-64, which Debian's plain gdb knows only on such a machine.
        let usual = match !cfg!(target_arch = "x86_64") && which::which("gdb-multiarch").is_ok() {
            true => "gdb-multiarch",
            false => "gdb",
        };
        let words = shlex::split(given.unwrap_or(usual)).unwrap_or_default();
        let (name, arguments) =
            (words.split_first()).context("--gdb takes a command, such as 'gdb -tui'")?;
        let program = which::which(name).ok().with_context(|| {
            format!("cannot find {name}\nhelp: install gdb, or say where it is with --gdb")
        })?;
        let mut command = Command::new(program);
        command.args(arguments);
        Ok(Self(command))
    }

    /// Writes what the command needs into `folder`.
    pub(super) fn command(
        self,
        symbols: &Path,
        socket: &Path,
        rank: u32,
        folder: &Path,
    ) -> Result<Command> {
        let Self(mut command) = self;
        let script = folder.join("commands.gdb");
        let commands = COMMANDS
            .replace("@RANK@", &rank.to_string())
            .replace("@SOCKET@", &socket.to_string_lossy());
        fs::write(&script, commands).context("cannot write to the temporary folder")?;
        command.arg("-quiet").arg("-ix").arg(script).arg(symbols);
        Ok(command)
    }
}
