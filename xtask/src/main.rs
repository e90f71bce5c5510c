//! Set-up, test and benchmark tasks for wasmpi.

mod bench;
mod dist;
mod emulated;
mod lint;
mod setup;
mod shell;
mod test;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

use crate::shell::Run;

/// Tasks for a checkout of wasmpi. Each installs what it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install everything that the tests need
    Setup,
    /// Build wasmpi and run an example
    Demo,
    /// Run the tests
    Test(test::Options),
    /// Check formatting and warnings, in every language
    Lint {
        /// Only these
        parts: Vec<lint::Part>,
    },
    /// Measure wasmpi beside Open MPI and MPICH
    Bench(bench::Options),
    /// Pack the binary, the compilers, their libraries and Python into one archive
    Dist {
        /// Pack this binary, instead of making a release build
        #[arg(long, value_name = "FILE")]
        wasmpi: Option<PathBuf>,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Setup => setup::everything(),
        Task::Demo => demo(),
        Task::Test(options) => test::run(&options),
        Task::Lint { parts } => lint::run(&parts),
        Task::Bench(options) => bench::run(options),
        Task::Dist { wasmpi } => dist::run(wasmpi),
    }
}

fn demo() -> Result<()> {
    let wasmpi = setup::wasmpi()?;
    shell::command(wasmpi)
        .args(["run", "-n", "16", "examples/stencil.c"])
        .run()
}
