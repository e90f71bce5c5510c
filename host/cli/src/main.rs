//! An MPI runtime that runs one WebAssembly guest per rank.

#[macro_use]
mod printing;

mod compile;
mod debug;
mod embedded;
mod grade;
mod html;
mod mpirun;
mod new;
mod packages;
mod platform;
mod progress;
mod python;
mod run;
mod simulate;
mod store;
mod text;
mod tree;
mod waiting;
mod wrappers;

use std::{
    env,
    ffi::OsString,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};

use crate::compile::Language;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The status of a job that could not start. Smaller ones belong to the guests.
const LAUNCH_FAILURE: u8 = 125;

/// Runs MPI programs as WebAssembly, one sandbox for each rank.
#[derive(Parser)]
#[command(
    name = "wasmpi",
    version,
    after_help = "\
Examples:
  wasmpi setup                      install the C compiler, once
  wasmpi run -n 4 ring.c            compile and run
  wasmpi check -n 4 ring.c          and find its MPI errors
  wasmpi cc ring.c -o ring.wasm     build a program that runs on any machine"
)]
enum Command {
    /// Run a job
    #[command(after_help = "\
Examples:
  wasmpi run -n 64 stencil.wasm 1000
  wasmpi run -n 4 --dir . --env HOME solver.wasm input.txt
  wasmpi run -n 1 master.wasm : -n 7 worker.wasm
  wasmpi run -n 8 --time-limit 10s --memory-limit 256M --report result.json homework.c")]
    Run(run::Options),

    /// Run a job with every check on, and explain its MPI errors
    #[command(after_help = "\
Examples:
  wasmpi check -n 4 ring.c
  wasmpi check -n 4 --explore 50 ring.c
  wasmpi check -n 4 --report findings.json ring.wasm")]
    Check(run::Options),

    /// Run a job with one of its ranks in gdb
    #[command(after_help = "\
Examples:
  wasmpi debug -n 4 --rank 1 ring.c      then `break 12`, `run`, `next`, `print token`, `backtrace`
  wasmpi debug -n 4 solver.wasm 1000     for a program that was built with -g -O0")]
    Debug(debug::Options),

    /// Run a job in virtual time, on a cluster that you describe
    #[command(after_help = "\
Examples:
  wasmpi simulate -n 64 --latency 50us --bandwidth 1Gbps --speed 32-63=0.33 stencil.c
  wasmpi simulate -n 1,2,4,8,16,32,64 --scaling speedup.html stencil.c
  wasmpi simulate -n 128 --platform cluster.toml --timeline run.html stencil.wasm")]
    Simulate(simulate::Options),

    /// Build and check a class's programs, and compare them with a solution
    #[command(after_help = "\
Examples:
  wasmpi grade ring.toml submissions results

where ring.toml is like:
  solution = \"solution.c\"
  ignore = \"time\"          # lines that do not count
  [[case]]
  ranks = [2, 5]
  arguments = \"1000\"")]
    Grade(grade::Options),

    /// Compile and link C; takes the flags of mpicc and clang
    #[command(after_help = "\
Examples:
  wasmpi cc -O3 ring.c -o ring.wasm
  wasmpi cc --check ring.c -o ring.wasm    lets `wasmpi check` see the types of buffers
  make CC='wasmpi cc'")]
    Cc(CompilerWords),

    /// Compile and link C++; takes the flags of mpicxx and clang++
    #[command(
        name = "c++",
        after_help = "\
Examples:
  wasmpi c++ -std=c++20 solver.cpp -o solver.wasm
  make CXX='wasmpi c++'"
    )]
    Cxx(CompilerWords),

    /// Compile and link Fortran; takes the flags of mpifort, gfortran and flang
    #[command(after_help = "\
Examples:
  wasmpi fc -O2 *.f90 -o solver.wasm
  make FC='wasmpi fc'")]
    Fc(CompilerWords),

    /// Make one portable file of a Python script, which runs where Python is not set up
    #[command(after_help = "\
Examples:
  wasmpi pack script.py -o app.wasm
  wasmpi pack --python-path packages script.py")]
    Pack(python::PackOptions),

    /// Install the C and C++ compiler for this user; downloading it needs Python 3 with pip
    #[command(after_help = "\
Examples:
  wasmpi setup                      download the pinned compiler and build its libraries
  wasmpi setup --fortran            and Fortran's, which takes micromamba, mamba or conda
  wasmpi setup --python             and build CPython, mpi4py and NumPy
  wasmpi setup --from FILE          take them from a release archive instead")]
    Setup(compile::SetupOptions),

    /// Start a C or Rust project
    #[command(after_help = "\
Examples:
  wasmpi new heat && make -C heat run
  wasmpi new --language rust heat && cd heat && cargo run --release")]
    New(new::Options),

    /// Put mpicc, mpicxx, mpifort, mpirun, mpiexec and a CMake toolchain file into a folder
    #[command(after_help = "\
Examples:
  wasmpi wrappers ~/wasmpi-bin
  PATH=~/wasmpi-bin:$PATH make
  cmake -B build --toolchain ~/wasmpi-bin/wasmpi.cmake")]
    Wrappers(wrappers::Options),

    /// Print the completion script for a shell
    #[command(after_help = "\
Examples:
  source <(wasmpi completions bash)
  wasmpi completions fish > ~/.config/fish/completions/wasmpi.fish")]
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

#[derive(clap::Args)]
struct CompilerWords {
    /// Flags and files for the compiler
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    let mut words = env::args_os();
    let program = words.next().unwrap_or_default();
    let name = Path::new(&program).file_name().unwrap_or_default();
    let (result, failure) = match wrappers::Tool::named(name) {
        Some(wrappers::Tool::Compiler(language)) => (compile::main(language, words.collect()), 1),
        Some(wrappers::Tool::Fortran) => (compile::fortran_main(words.collect()), 1),
        Some(wrappers::Tool::Launcher) => (mpirun::main(words.collect()), LAUNCH_FAILURE),
        None => (execute(words.collect()), 1),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(failure)
    })
}

/// Carries out the command line `wasmpi WORDS`.
fn execute(mut words: Vec<OsString>) -> Result<ExitCode> {
    let jobs = ["run", "check", "debug", "simulate"];
    let starts_job = (words.first()).is_some_and(|word| jobs.iter().any(|name| word == name));
    if starts_job {
        run::respell_rank_count(&mut words[1..]);
    }
    let command = match Command::try_parse_from([OsString::from("wasmpi")].into_iter().chain(words))
    {
        Ok(command) => command,
        Err(error) if starts_job && error.use_stderr() => {
            // The status still tells, if the message cannot.
            let _ = error.print();
            return Ok(ExitCode::from(LAUNCH_FAILURE));
        }
        Err(error) => error.exit(),
    };
    match command {
        Command::Run(options) => return Ok(run::main(options, run::Kind::Run)),
        Command::Check(options) => return Ok(run::main(options, run::Kind::Check)),
        Command::Debug(options) => return debug::main(options),
        Command::Simulate(options) => return Ok(simulate::main(options)),
        Command::Grade(options) => return grade::main(&options),
        Command::Cc(words) => return compile::main(Language::C, words.arguments),
        Command::Cxx(words) => return compile::main(Language::Cxx, words.arguments),
        Command::Fc(words) => return compile::fortran_main(words.arguments),
        Command::Pack(options) => python::pack(&options)?,
        Command::Setup(options) => compile::setup(&options)?,
        Command::New(options) => new::create(&options)?,
        Command::Wrappers(options) => wrappers::install(&options)?,
        Command::Completions { shell } => {
            // The generator panics if it cannot write, as when a pipe closes.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "wasmpi", &mut script);
            let written = io::stdout().write_all(&script);
            written.context("cannot write to standard output")?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
