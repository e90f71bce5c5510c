//! Set-up, test and benchmark tasks for wasmpi.

mod bench;
mod big_endian;
mod dist;
mod lint;
mod setup;
mod shell;
mod test;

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
    Test {
        /// Run those for a big-endian host instead, on s390x under QEMU
        #[arg(long)]
        big_endian: bool,
        /// Run the end-to-end tests of MPI instead, with their ranks spread over K nodes
        #[arg(long, value_name = "K", conflicts_with = "big_endian")]
        nodes: Option<u32>,
    },
    /// Check formatting and warnings, in every language
    Lint {
        /// Only these
        parts: Vec<lint::Part>,
    },
    /// Measure wasmpi beside Open MPI and MPICH
    Bench(bench::Options),
    /// Pack the binary, the compiler and its libraries into one archive
    Dist {
        /// Cargo's profile for the binary
        #[arg(long, default_value = "release")]
        profile: String,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Setup => setup::everything(),
        Task::Demo => demo(),
        Task::Test {
            big_endian: true, ..
        } => big_endian::run(),
        Task::Test { nodes, .. } => nodes.map_or_else(test::run, test::spread),
        Task::Lint { parts } => lint::run(&parts),
        Task::Bench(options) => bench::run(options),
        Task::Dist { profile } => dist::run(&profile),
    }
}

fn demo() -> Result<()> {
    let wasmpi = setup::wasmpi()?;
    shell::command(wasmpi)
        .args(["run", "-n", "16", "examples/stencil.c"])
        .run()
}
