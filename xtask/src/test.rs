//! `cargo xtask test`.

use anyhow::Result;
use clap::Args;

use crate::{
    emulated::{self, Processor},
    setup,
    shell::{self, Run},
};

/// The end-to-end tests that say what MPI programs compute.
const OF_MPI: &[&str] = &[
    "c_extensions",
    "c_library",
    "examples",
    "heterogeneous",
    "rust_sdk",
    "windows",
];
/// Those that an optimiser or an aborting panic is most likely to break.
const OF_THE_BINARY: &[&str] = &[
    "examples",
    "failures",
    "random_programs",
    "released",
    "shared_memory",
];

/// Each option runs other tests than the usual ones.
#[derive(Args)]
#[group(multiple = false)]
pub(crate) struct Options {
    /// Those of a host with this processor, under QEMU
    #[arg(long, value_name = "PROCESSOR")]
    emulated: Option<Processor>,
    /// The end-to-end tests of MPI, with their ranks spread over K nodes
    #[arg(long, value_name = "K")]
    nodes: Option<u32>,
    /// Some end-to-end tests, on the optimised binary that users install
    #[arg(long)]
    release: bool,
    /// Those of the crates that share memory between threads, under AddressSanitizer
    #[arg(long)]
    sanitized: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    if let Some(processor) = options.emulated {
        return emulated::run(processor);
    } else if options.sanitized {
        return sanitized();
    }
    setup::everything()?;
    let target = shell::target_directory().display().to_string();
    if let Some(nodes) = options.nodes {
        let command = format!("{target}/debug/spread {nodes} {target}/debug/wasmpi");
        end_to_end(OF_MPI, &command)
    } else if options.release {
        shell::cargo("build --locked --release --workspace --bin wasmpi").run()?;
        end_to_end(OF_THE_BINARY, &format!("{target}/release/wasmpi"))
    } else {
        shell::cargo("test --locked --workspace --no-fail-fast").run()?;
        loom()
    }
}

/// Runs files of `tests`, which start their jobs with `command`.
fn end_to_end(tests: &[&str], command: &str) -> Result<()> {
    shell::cargo("test --locked --workspace --no-fail-fast")
        .args(tests.iter().flat_map(|test| ["--test", test]))
        .env("WASMPI_TEST_COMMAND", command)
        .run()
}

fn sanitized() -> Result<()> {
    // With a target named, the flag reaches no build script or macro.
    shell::cargo("test --locked --tests --target host-tuple")
        .args(["marshal", "engine", "scheduler"].map(|name| format!("--package=wasmpi-{name}")))
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTFLAGS", "-Zsanitizer=address")
        // A node lasts as long as its process.
        .env("ASAN_OPTIONS", "detect_leaks=0")
        .env("CARGO_TARGET_DIR", shell::target_directory().join("asan"))
        .run()
}

/// Model-checks the engine's lock-free parts. The flag would make cargo rebuild everything else,
/// so this has a target directory of its own.
fn loom() -> Result<()> {
    shell::cargo("test --locked --package wasmpi-engine --package wasmpi-scheduler --lib loom")
        .env("RUSTFLAGS", "--cfg loom")
        .env("CARGO_TARGET_DIR", shell::target_directory().join("loom"))
        .run()
}
