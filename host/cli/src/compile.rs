//! `wasmpi cc`, `c++` and `fc`: clang with what it takes to build an MPI program for wasmpi.

mod arguments;
mod checking;
mod confined;
mod fortran;
mod ir;
mod library;
mod libtool;
mod link;
mod missing;
mod parallel;
mod session;
mod setup;
mod steps;
mod sysroot;
mod target;
mod toolchain;
mod weak;
mod zig;

use std::{
    ffi::OsString,
    io::{self, Write},
    path::Path,
    process::{Command, ExitCode},
};

use anyhow::{Result, anyhow};

use self::{
    arguments::Arguments, fortran::Fortran, library::Library, session::Session, steps::Outcome,
    sysroot::Sysroot, toolchain::Toolchain,
};
pub(crate) use self::{
    confined::{Bounds, build, to_wasm},
    fortran::is_source as is_fortran,
    setup::{Options as SetupOptions, setup},
};
use crate::platform;

/// Flags that the user's own come after, and so override.
const DEFAULT_FLAGS: &[&str] = &[
    "-O2",
    // Clang unrolls little for Wasm and Cranelift not at all. Four times suits short inner loops.
    "-mllvm=-unroll-partial-threshold=60",
    "-mllvm=-unroll-max-count=4",
    "-gline-tables-only",
    // As with GCC when it does not optimise, a C++ function may end without its `return`.
    "-fno-strict-return",
    "--system-header-prefix=mpi.h",
];

/// What GCC 12 takes with a warning, and clang would refuse. The link step makes the calls work.
const LENIENT_FLAGS: &[&str] = &[
    "-Wno-error=implicit-function-declaration",
    "-Wno-error=implicit-int",
    "-Wno-error=int-conversion",
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=incompatible-function-pointer-types",
    "-Wno-error=return-mismatch",
    "-Wno-error=c++11-narrowing",
    "-Wno-error=register",
    "-Wno-error=reserved-user-defined-literal",
];

const LINKER_FLAGS: &[&str] = &[
    "-z",
    "stack-size=8388608",
    // Below the data, an overflow traps instead of corrupting it.
    "--stack-first",
    // The standard ABI gives `MPI_COMM_DUP_FN` the value 1, so no function may have that address.
    "--table-base=2",
    // The host allocates the lists and strings that it returns with this.
    "--export=cabi_realloc",
    // With `-flto` the linker makes the code.
    "--mllvm=-wasm-enable-eh",
    "--mllvm=-exception-model=wasm",
];

/// A language that clang reads.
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

    /// The languages whose libraries a program in this one needs, in the linker's order.
    fn with_foundation(self) -> &'static [Self] {
        match self {
            Self::C => &[Self::C],
            Self::Cxx => &[Self::Cxx, Self::C],
        }
    }
}

/// Whether `path` names a file that [`to_wasm`] compiles.
pub(crate) fn is_source(path: &Path) -> bool {
    Language::of(path).is_some() || fortran::is_source(path)
}

/// Runs the compiler on a command line written for a native `mpicc` or `mpicxx`.
pub(crate) fn main(language: Language, words: Vec<OsString>) -> Result<ExitCode> {
    interruptible(|| compile(language, Arguments::parse(words, false)?))
}

/// The same for `mpifort`.
pub(crate) fn fortran_main(words: Vec<OsString>) -> Result<ExitCode> {
    interruptible(|| compile(Language::C, Arguments::parse(words, true)?))
}

/// Lets `work` stop its processes and remove its temporary files before a signal ends this one.
fn interruptible<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    wasmpi_runtime::catch_signals();
    let result = work();
    wasmpi_runtime::pass_on_signal();
    result.map_err(with_file_size_limit)
}

/// Names `ulimit -f`, if that is the cause of `error`. Which temporary file met it does not matter.
pub(crate) fn with_file_size_limit(error: anyhow::Error) -> anyhow::Error {
    let mut causes = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>());
    let is_too_large = causes.any(|cause| cause.kind() == io::ErrorKind::FileTooLarge);
    match platform::file_size_limit().filter(|_| is_too_large) {
        Some(bytes) => anyhow!(
            "the compiler needs a file of more than {bytes} bytes, the most that the system allows it\n\
             help: `ulimit -f` sets that limit"
        ),
        None => error,
    }
}

fn compile(language: Language, mut arguments: Arguments) -> Result<ExitCode> {
    if let Some(answer) = arguments.answer {
        writeln!(io::stdout(), "{answer}")?;
        return Ok(ExitCode::SUCCESS);
    }
    let toolchain = Toolchain::find(arguments.target)?;
    if arguments.words.iter().any(|word| word == libtool::QUESTION) {
        let linker = libtool::linker(&toolchain.zig)?;
        writeln!(io::stdout(), "{}", linker.display())?;
        return Ok(ExitCode::SUCCESS);
    }
    let driver = Driver::new(toolchain, language, &arguments)?;
    let mut session = Session::open()?;
    if let Some((fortran, flags)) = driver
        .fortran
        .as_ref()
        .zip(arguments.fortran.as_ref())
        .filter(|_| !arguments.only_show)
    {
        let words = &mut arguments.words;
        if flags.is_alone {
            return Ok(exit_code(fortran.run_alone(&mut session, flags, words)?));
        } else if !fortran.translate(&mut session, flags, Path::new(""), words)? {
            return Ok(ExitCode::FAILURE);
        }
    }
    let arguments = &arguments;
    let mut command = driver.command(language, &arguments.words);
    if arguments.links {
        driver.link(&mut command, arguments)?;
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
    let outcome = steps::run(&mut session, &driver, arguments, command)?;
    Ok(exit_code(outcome == Outcome::Built))
}

fn exit_code(succeeded: bool) -> ExitCode {
    ExitCode::from(u8::from(!succeeded))
}

/// A toolchain and the libraries that go with it.
struct Driver {
    /// C++ if any of the program is.
    language: Language,
    toolchain: Toolchain,
    sysroot: Sysroot,
    library: Library,
    /// If any of the program is Fortran.
    fortran: Option<Fortran>,
}

impl Driver {
    fn new(toolchain: Toolchain, compiler: Language, arguments: &Arguments) -> Result<Self> {
        let mut driver = Self {
            fortran: None,
            language: if arguments.has_cxx {
                Language::Cxx
            } else {
                compiler
            },
            sysroot: Sysroot::new(&toolchain)?,
            library: Library::unpack(&toolchain)?,
            toolchain,
        };
        if arguments.fortran.is_some() {
            driver.fortran = Some(Fortran::find(&driver)?);
        }
        Ok(driver)
    }

    /// The C or C++ compiler with our flags around the user's `words`.
    fn command(&self, compiler: Language, words: &[OsString]) -> Command {
        let mut command = self.toolchain.clang(compiler);
        quietly(&mut command, |command| {
            command.args(DEFAULT_FLAGS);
            if !words.iter().any(|word| word == "-Werror") {
                command.args(LENIENT_FLAGS);
            }
            command.arg("-I").arg(self.library.mpi_headers());
        });
        command.args(words);
        quietly(&mut command, |command| {
            command.arg("-isystem").arg(self.library.shim_headers());
            command.args(self.sysroot.header_flags(self.language));
        });
        command
    }

    /// Adds what turns objects into a program or a library.
    fn link(&self, command: &mut Command, arguments: &Arguments) -> Result<()> {
        let mut words = Vec::new();
        if !arguments.makes_library {
            let flags = LINKER_FLAGS.iter().map(OsString::from);
            let llvm = target::Target::LLVM_FLAGS.iter();
            words.extend(flags.chain(llvm.map(|flag| format!("-{flag}").into())));
            words.extend(self.libraries()?);
        }
        let mut use_linker = OsString::from("-fuse-ld=");
        use_linker.push(self.toolchain.zig.linker());
        quietly(command, |command| {
            for word in words {
                command.arg("-Xlinker").arg(word);
            }
            // Clang would run any wasm-opt on the PATH, which loses the line tables.
            command.args(["-nostdlib", "--no-wasm-opt"]).arg(use_linker);
        });
        Ok(())
    }

    /// The linker's arguments for our libraries. Those that are missing are built, all at once.
    fn libraries(&self) -> Result<Vec<OsString>> {
        let (toolchain, sysroot) = (&self.toolchain, &self.sysroot);
        let languages = self.language.with_foundation();
        let parts = [true, false].into_iter().flat_map(|is_mpi| {
            languages.iter().map(move |&language| {
                move || match is_mpi {
                    true => self.library.linker_inputs(toolchain, sysroot, language),
                    false => Ok(vec![sysroot.library(toolchain, language)?.into()]),
                }
            })
        });
        let fortran = self.fortran.iter().flat_map(Fortran::libraries);
        Ok(fortran.chain(parallel::at_once(parts)?.concat()).collect())
    }
}

/// Adds flags that must not draw a warning at a stage that has no use for them.
fn quietly(command: &mut Command, add: impl FnOnce(&mut Command)) {
    command.arg("--start-no-unused-arguments");
    add(command);
    command.arg("--end-no-unused-arguments");
}
