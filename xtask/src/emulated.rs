//! `cargo xtask test --emulated`: the host, built for another processor and run under QEMU.

use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;

use crate::{
    setup,
    shell::{self, Run},
};

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Processor {
    /// Big-endian
    S390x,
    /// With other atomics, pages and fibers
    Aarch64,
}

impl Processor {
    /// What GCC and Rust call it, and what Debian does.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::S390x => ("s390x", "s390x"),
            Self::Aarch64 => ("aarch64", "arm64"),
        }
    }

    fn target(self) -> String {
        format!("{}-unknown-linux-gnu", self.names().0)
    }

    fn emulator(self) -> String {
        let name = self.names().0;
        format!("qemu-{name} -L /usr/{name}-linux-gnu")
    }

    /// The end-to-end tests of what it does differently.
    fn tests(self) -> &'static [&'static str] {
        match self {
            Self::S390x => &[
                "heterogeneous",
                "cluster any_mix_of_hosts",
                "simulation the_same_time_again",
            ],
            Self::Aarch64 => &["released", "random_programs", "shared_memory"],
        }
    }
}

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

/// Runs the marshalling crate's tests there, and then end-to-end tests against that binary.
pub(crate) fn run(processor: Processor) -> Result<()> {
    let (name, debian) = processor.names();
    let compiler = format!("gcc-{name}-linux-gnu");
    let library = format!("libc6-dev-{debian}-cross");
    setup::debian(&[&compiler, &library, "qemu-user"])?;
    setup::mpich()?;
    setup::wasmpi()?;
    cross_cargo(processor, "build --workspace --bin wasmpi --test marshal")?.run()?;
    // The machine profiles are checked with native tools, which say nothing about this host.
    cross_cargo(processor, "test --workspace --test marshal")?
        .args(["--", "--skip", "machines::"])
        .run()?;

    let binary = shell::target_directory().join(processor.target());
    let binary = binary.join("debug/wasmpi");
    let command = format!("{} {}", processor.emulator(), binary.display());
    for tests in processor.tests() {
        shell::cargo(&format!("test --locked --workspace --test {tests}"))
            .env("WASMPI_TEST_COMMAND", &command)
            .run()?;
    }
    Ok(())
}

fn cross_cargo(processor: Processor, words: &str) -> Result<Command> {
    let (mut cargo, target) = (shell::cargo(words), processor.target());
    cargo.args(["--locked", "--target", &target]);
    let (name, emulator) = (processor.names().0, processor.emulator());
    // Not in `.cargo/config.toml`, where they would also hold on a machine with this processor.
    let cross_tools = [
        format!("--config=target.{target}.linker='{name}-linux-gnu-gcc'"),
        format!("--config=target.{target}.runner='{emulator}'"),
    ];
    cargo.args(&cross_tools);
    cargo.args(["--config", "profile.dev.opt-level=0"]);
    let levels = UNOPTIMIZED.iter().map(|&name| (name, 0));
    for (name, level) in levels.chain([("wasmpi-marshal", 1)]) {
        cargo.arg(format!(
            "--config=profile.dev.package.{name}.opt-level={level}"
        ));
    }
    // With `--target`, these flags do not reach build scripts and macros.
    let mut flags = "-Clto=off".to_owned();
    let tool = format!("rust-sysroot-{name}");
    if let Some(sysroot) = setup::sysroot(&tool, &target, &cross_tools, |_| Ok(()))? {
        flags += &format!("\x1f--sysroot={}", sysroot.display());
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags);
    Ok(cargo)
}
