//! `cargo xtask test --big-endian`: the host, built for s390x and run under QEMU.

use std::process::Command;

use anyhow::Result;

use crate::{
    setup,
    shell::{self, Run},
};

const TARGET: &str = "s390x-unknown-linux-gnu";
const PACKAGES: &[&str] = &["gcc-s390x-linux-gnu", "libc6-dev-s390x-cross", "qemu-user"];

/// Runs the marshalling crate's tests on s390x, then the end-to-end tests that cover every reduction
/// and conversion against the s390x binary.
pub(crate) fn run() -> Result<()> {
    setup::debian(PACKAGES)?;
    setup::wasmpi()?;
    cross_cargo("build --workspace --bin wasmpi")?.run()?;
    // The machine profiles are checked with native tools, which say nothing about this host.
    cross_cargo("test --workspace --test marshal")?
        .args(["--", "--skip", "machines::"])
        .run()?;

    let binary = shell::target_directory().join(format!("s390x/{TARGET}/debug/wasmpi"));
    let command = format!("qemu-s390x -L /usr/s390x-linux-gnu {}", binary.display());
    shell::cargo("test --locked --workspace --test heterogeneous")
        .env("WASMPI_TEST_COMMAND", &command)
        .run()?;
    shell::cargo("test --locked --workspace --test cluster any_mix_of_hosts")
        .env("WASMPI_TEST_COMMAND", command)
        .run()
}

fn cross_cargo(words: &str) -> Result<Command> {
    let mut cargo = shell::cargo(words);
    // Optimising Wasmtime would take longer than running it slowly does.
    cargo.args(["--config", r#"profile.dev.package."*".opt-level=0"#]);
    cargo.args(["--locked", "--target", TARGET, "--target-dir"]);
    cargo.arg(shell::target_directory().join("s390x"));
    if let Some(sysroot) = setup::sysroot("rust-sysroot-s390x", TARGET, |_| Ok(()))? {
        cargo.env(
            "CARGO_ENCODED_RUSTFLAGS",
            format!("--sysroot={}", sysroot.display()),
        );
    }
    Ok(cargo)
}
