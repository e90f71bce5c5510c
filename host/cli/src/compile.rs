//! `wasmpi cc` and `wasmpi c++`: clang with what it takes to build an MPI program for wasmpi.

mod arguments;
mod confined;
mod library;
mod toolchain;
mod zig;

use std::{
    ffi::OsString,
    fs,
    io::{self, Write},
    path::Path,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, bail};

pub(crate) use self::confined::{Bounds, TimedOut, to_wasm};
use self::{arguments::Arguments, library::Library, toolchain::Toolchain};

/// Flags that the user's own come after, and so override.
const DEFAULT_FLAGS: &[&str] = &[
    "-O2",
    // Clang unrolls little for Wasm and Cranelift not at all. Four times suits short inner loops.
    "-mllvm=-unroll-partial-threshold=60",
    "-mllvm=-unroll-max-count=4",
    "-gline-tables-only",
    // Wasm checks signatures, so these two would build programs that trap.
    "-Werror=implicit-function-declaration",
    "-Werror=main-return-type",
    "--system-header-prefix=mpi.h",
];

const LINKER_FLAGS: &[&str] = &[
    "-z",
    "stack-size=8388608",
    // Below the data, an overflow traps instead of corrupting it.
    "--stack-first",
    // The standard ABI gives `MPI_COMM_DUP_FN` the value 1, so no function may have that address.
    "--table-base=2",
];

/// A source language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Language {
    C,
    Cxx,
}

impl Language {
    /// The language of a source file, by its name.
    fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" => Some(Self::C),
            "cpp" | "cc" | "cxx" | "c++" | "C" | "CPP" => Some(Self::Cxx),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::C => "C",
            Self::Cxx => "C++",
        }
    }
}

/// Whether `path` names a file that [`to_wasm`] compiles.
pub(crate) fn is_source(path: &Path) -> bool {
    Language::of(path).is_some()
}

/// Runs the compiler on a command line written for a native `mpicc` or `mpicxx`.
pub(crate) fn main(language: Language, words: Vec<OsString>) -> Result<ExitCode> {
    let arguments = Arguments::parse(words)?;
    let driver = Driver::new(if arguments.has_cxx_source {
        Language::Cxx
    } else {
        language
    })?;
    let mut command = driver.command(language, &arguments.words);
    if arguments.links {
        driver.link(&mut command)?;
    }
    if arguments.only_show {
        let words = [command.get_program()]
            .into_iter()
            .chain(command.get_args());
        let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
        let line = shlex::try_join(words.iter().map(|word| &**word))?;
        writeln!(io::stdout(), "{line}")?;
        return Ok(ExitCode::SUCCESS);
    }
    let status = command
        .status()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    if !status.success() {
        return Ok(ExitCode::FAILURE);
    }
    if arguments.links && arguments.output.is_file() {
        validate(&arguments.output)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// `wasmpi setup`: installs the compiler and builds its libraries, so that no compile has to wait.
pub(crate) fn setup() -> Result<()> {
    if toolchain::chosen_compiler().is_none() {
        zig::install()?;
    }
    for language in [Language::C, Language::Cxx] {
        let driver = Driver::new(language)?;
        driver.link(&mut driver.toolchain.command(language))?;
    }
    eprintln!("wasmpi cc and wasmpi c++ are ready");
    Ok(())
}

/// A toolchain and the MPI library that goes with it.
struct Driver {
    /// C++ if any of the program is.
    language: Language,
    toolchain: Toolchain,
    library: Library,
}

impl Driver {
    fn new(language: Language) -> Result<Self> {
        Ok(Self {
            language,
            toolchain: Toolchain::find()?,
            library: Library::unpack()?,
        })
    }

    /// The C or C++ compiler with our flags around the user's `words`.
    fn command(&self, compiler: Language, words: &[OsString]) -> Command {
        let mut command = self.toolchain.command(compiler);
        quietly(&mut command, |command| {
            command.args(DEFAULT_FLAGS);
            command.arg("-I").arg(self.library.mpi_headers());
        });
        command.args(words);
        quietly(&mut command, |command| {
            command.arg("-isystem").arg(self.library.shim_headers());
            command.args(self.toolchain.header_flags(self.language));
        });
        command
    }

    /// Adds what turns objects into a program, and builds any of it that is missing.
    fn link(&self, command: &mut Command) -> Result<()> {
        let system = self.toolchain.link_flags(self.language)?;
        let library = self.library.linker_inputs(&self.toolchain, self.language)?;
        let flags = LINKER_FLAGS.iter().map(OsString::from);
        quietly(command, |command| {
            for word in flags.chain(library) {
                command.arg("-Xlinker").arg(word);
            }
            command.args(system);
        });
        Ok(())
    }
}

/// Adds flags that must not draw a warning at a stage that has no use for them.
fn quietly(command: &mut Command, add: impl FnOnce(&mut Command)) {
    command.arg("--start-no-unused-arguments");
    add(command);
    command.arg("--end-no-unused-arguments");
}

/// Removes a program that no host would load, so that `make` does not take it for done.
fn validate(program: &Path) -> Result<()> {
    if let Err(error) = wasmparser::validate(&fs::read(program)?) {
        fs::remove_file(program)?;
        bail!(
            "the linker made invalid WebAssembly for {}: {error}\n\
             help: look for a function that is declared with different types in two files",
            program.display()
        );
    }
    Ok(())
}

/// Runs one of our own build steps, whose output matters only if it fails.
fn run_step(command: &mut Command) -> Result<std::process::Output> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        bail!("{program} failed ({})\n{}", output.status, message.trim());
    }
    Ok(output)
}
