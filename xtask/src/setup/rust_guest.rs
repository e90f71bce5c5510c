//! Rust's WebAssembly target: the installed one, else one built from conda-forge's copy of the
//! standard library's source, else rustup's.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{conda, conda_installer, debian, tool, tools_directory};
use crate::shell::{self, Run};

const TARGET: &str = "wasm32-wasip1";
const START_SOURCE: &str = "xtask/src/setup/wasi_start.rs";

/// A script that is `cargo` for guests. It builds into `target/guest` unless told otherwise.
pub(crate) fn guest_cargo() -> Result<PathBuf> {
    let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(String::from);
    let mut script = format!("#!/bin/sh\nexport CARGO_BUILD_TARGET={TARGET}\n");
    if let Some(sysroot) = sysroot()? {
        for flags in ["RUSTFLAGS", "RUSTDOCFLAGS"] {
            let sysroot = quoted(&sysroot)?;
            script += &format!("export CARGO_TARGET_WASM32_WASIP1_{flags}=--sysroot={sysroot}\n");
        }
    }
    let target = quoted(&shell::target_directory().join("guest"))?;
    script += &format!("export CARGO_TARGET_DIR=${{CARGO_TARGET_DIR:-{target}}}\n");
    script += "exec cargo \"$@\"\n";

    let path = tools_directory()?.join("guest-cargo");
    fs::write(&path, script)?;
    fs::set_permissions(&path, Permissions::from_mode(0o755))?;
    Ok(path)
}

/// The sysroot that has the target, unless that is the compiler's own.
fn sysroot() -> Result<Option<PathBuf>> {
    let mut rustc = shell::command("rustc");
    let libraries = rustc.args(["--print", "target-libdir", "--target", TARGET]);
    if Path::new(&libraries.read()?).exists() {
        return Ok(None);
    }
    if conda_installer().is_none() {
        let mut rustup = shell::command("rustup");
        rustup.args(["target", "add", TARGET]).run()?;
        return Ok(None);
    }
    let version = shell::command("rustc").arg("--version").read()?;
    let release = version.split(' ').nth(1).context("rustc gave no version")?;
    tool("rust-sysroot", &version, |sysroot| build(release, sysroot)).map(Some)
}

fn build(release: &str, sysroot: &Path) -> Result<()> {
    debian(&["wasi-libc"])?;
    let source = conda("rust-src", &[&format!("rust-src={release}")])?;
    let build = tempfile::tempdir_in(tools_directory()?)?;
    shell::cargo("build --profile dist --locked --target")
        .args([TARGET, "--manifest-path"])
        .arg(source.join("lib/rustlib/src/rust/library/sysroot/Cargo.toml"))
        .env("CARGO_TARGET_DIR", build.path())
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTFLAGS", "-Zforce-unstable-if-unmarked")
        .run()?;

    let libraries = sysroot.join(format!("lib/rustlib/{TARGET}/lib"));
    fs::create_dir_all(sysroot.join(format!("lib/rustlib/{TARGET}")))?;
    fs::rename(build.path().join(TARGET).join("dist/deps"), &libraries)?;
    let system = libraries.join("self-contained");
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
