//! `cargo xtask test`.

use anyhow::Result;

use crate::{
    setup,
    shell::{self, Run},
};

pub(crate) fn run() -> Result<()> {
    setup::everything()?;
    shell::cargo("test --locked --workspace --no-fail-fast").run()?;
    loom()
}

/// The tests that say what MPI programs compute, with each job's ranks spread over `nodes` nodes.
pub(crate) fn spread(nodes: u32) -> Result<()> {
    setup::everything()?;
    let folder = shell::target_directory()
        .join("debug")
        .display()
        .to_string();
    let tests = [
        "c_extensions",
        "c_library",
        "examples",
        "heterogeneous",
        "rust_sdk",
        "windows",
    ];
    shell::cargo("test --locked --workspace --no-fail-fast")
        .args(tests.iter().flat_map(|test| ["--test", test]))
        .env(
            "WASMPI_TEST_COMMAND",
            format!("{folder}/spread {nodes} {folder}/wasmpi"),
        )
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
