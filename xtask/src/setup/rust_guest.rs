//! Rust's WebAssembly target, and a `cargo` that builds for it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{debian, sysroot};
use crate::shell::{self, Run};

const TARGET: &str = "wasm32-wasip1";
const START_SOURCE: &str = "xtask/src/setup/wasi_start.rs";

/// A script that is `cargo` for guests. It builds into `target/guest` unless told otherwise.
pub(crate) fn guest_cargo() -> Result<PathBuf> {
    let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(String::from);
    let mut script = format!("export CARGO_BUILD_TARGET={TARGET}\n");
    if let Some(sysroot) = sysroot("rust-sysroot", TARGET, &[], add_libc)? {
        for flags in ["RUSTFLAGS", "RUSTDOCFLAGS"] {
            let sysroot = quoted(&sysroot)?;
            script += &format!("export CARGO_TARGET_WASM32_WASIP1_{flags}=--sysroot={sysroot}\n");
        }
    }
    let target = quoted(&shell::target_directory().join("guest"))?;
    script += &format!("export CARGO_TARGET_DIR=${{CARGO_TARGET_DIR:-{target}}}\n");
    script += "exec cargo \"$@\"\n";
    super::script("guest-cargo", &script)
}

fn add_libc(sysroot: &Path) -> Result<()> {
    debian(&["wasi-libc"])?;
    let system = sysroot.join(format!("lib/rustlib/{TARGET}/lib/self-contained"));
    fs::create_dir(&system)?;
    fs::copy("/usr/lib/wasm32-wasi/libc.a", system.join("libc.a"))?;
    shell::command("rustc")
        .args(["--crate-type=lib", "--edition=2024", "--emit=obj", "-O"])
        .args(["--deny=warnings", "--target", TARGET, START_SOURCE, "-o"])
        .arg(system.join("crt1-command.o"))
        .arg("--sysroot")
        .arg(sysroot)
        .run()
}
