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

/// Model-checks the engine's lock-free parts. The flag would make cargo rebuild everything else,
/// so this has a target directory of its own.
fn loom() -> Result<()> {
    shell::cargo("test --locked --package wasmpi-engine --package wasmpi-scheduler --lib loom")
        .env("RUSTFLAGS", "--cfg loom")
        .env("CARGO_TARGET_DIR", shell::target_directory().join("loom"))
        .run()
}
