//! Finds gdb, and teaches it to start a job.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};
use wasmpi_runtime::SymbolFile;

const COMMANDS: &str = include_str!("commands.gdb");
const CONTAINERS: &str = include_str!("containers.py");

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

    /// Writes the files that the command reads beside `socket`.
    pub(super) fn command(self, symbols: &SymbolFile, rank: u32, socket: &Path) -> Result<Command> {
        let Self(mut command) = self;
        let commands = COMMANDS
            .replace("@RANK@", &rank.to_string())
            .replace("@MAIN@", &symbols.main)
            .replace("@SOCKET@", &socket.to_string_lossy());
        let files = [
            ("-ix", "commands.gdb", commands.as_bytes()),
            ("-ix", "containers.py", CONTAINERS.as_bytes()),
            ("-se", "program", &symbols.elf),
        ];
        for (flag, name, contents) in files {
            let path = socket.with_file_name(name);
            fs::write(&path, contents).context("cannot write to the temporary folder")?;
            command.arg(flag).arg(path);
        }
        command.arg("-quiet");
        Ok(command)
    }
}
