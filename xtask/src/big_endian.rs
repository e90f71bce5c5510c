//! `cargo xtask test --big-endian`: the host, built for s390x and run under QEMU.

use std::process::Command;

use anyhow::Result;

use crate::{
    setup,
    shell::{self, Run},
};

const TARGET: &str = "s390x-unknown-linux-gnu";
const PACKAGES: &[&str] = &["gcc-s390x-linux-gnu", "libc6-dev-s390x-cross", "qemu-user"];

/// Large crates that these tests spend little time in. The rest keep their usual profile: Cranelift
/// would be too slow under emulation, and what build scripts use is then not built again.
const UNOPTIMIZED: &[&str] = &[
    "clap_builder",
    "clap_complete",
    "cranelift-assembler-x64",
    "indicatif",
    "object",
    "rustls",
    "sysinfo",
    "tokio",
    "wasmprinter",
    "wasmtime",
    "wasmtime-environ",
    "wasmtime-wasi",
    "wasmtime-wasi-io",
    "wast",
];

/// Runs the marshalling crate's tests on s390x, then the end-to-end tests that cover every reduction
/// and conversion against the s390x binary, alone and in one job with the native binary.
pub(crate) fn run() -> Result<()> {
    setup::debian(PACKAGES)?;
    setup::mpich()?;
    setup::wasmpi()?;
    cross_cargo("build --workspace --bin wasmpi --test marshal")?.run()?;
    // The machine profiles are checked with native tools, which say nothing about this host.
    cross_cargo("test --workspace --test marshal")?
        .args(["--", "--skip", "machines::"])
        .run()?;

    let binary = shell::target_directory().join(format!("{TARGET}/debug/wasmpi"));
    let command = format!("qemu-s390x -L /usr/s390x-linux-gnu {}", binary.display());
    for tests in ["heterogeneous", "cluster any_mix_of_hosts"] {
        shell::cargo(&format!("test --locked --workspace --test {tests}"))
            .env("WASMPI_TEST_COMMAND", &command)
            .run()?;
    }
    Ok(())
}

fn cross_cargo(words: &str) -> Result<Command> {
    let mut cargo = shell::cargo(words);
    cargo.args(["--locked", "--target", TARGET]);
    cargo.args(["--config", "profile.dev.opt-level=0"]);
    let levels = UNOPTIMIZED.iter().map(|&name| (name, 0));
    for (name, level) in levels.chain([("wasmpi-marshal", 1)]) {
        cargo.arg(format!(
            "--config=profile.dev.package.{name}.opt-level={level}"
        ));
    }
    // With `--target`, these flags do not reach build scripts and macros.
    let mut flags = "-Clto=off".to_owned();
    if let Some(sysroot) = setup::sysroot("rust-sysroot-s390x", TARGET, |_| Ok(()))? {
        flags += &format!("\x1f--sysroot={}", sysroot.display());
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags);
    Ok(cargo)
}
