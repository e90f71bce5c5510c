//! Rust's standard library for another target: the installed one, else one built from conda-forge's
//! copy of its source, else rustup's.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{conda, conda_installer, tool, tools_directory};
use crate::shell::{self, Run};

/// The sysroot that has `target`, unless that is the compiler's own. One that is built here is the
/// tool `name`: Cargo builds it with `options`, and `complete` adds what else the target needs.
pub(crate) fn sysroot(
    name: &str,
    target: &str,
    options: &[String],
    complete: impl FnOnce(&Path) -> Result<()>,
) -> Result<Option<PathBuf>> {
    let mut rustc = shell::command("rustc");
    let libraries = rustc.args(["--print", "target-libdir", "--target", target]);
    if Path::new(&libraries.read()?).exists() {
        return Ok(None);
    }
    if conda_installer().is_none() {
        let mut rustup = shell::command("rustup");
        rustup.args(["target", "add", target]).run()?;
        return Ok(None);
    }
    let version = shell::command("rustc").arg("--version").read()?;
    let release = version.split(' ').nth(1).context("rustc gave no version")?;
    let install =
        |sysroot: &Path| build(release, target, options, sysroot).and_then(|()| complete(sysroot));
    tool(name, &version, install).map(Some)
}

fn build(release: &str, target: &str, options: &[String], sysroot: &Path) -> Result<()> {
    let source = conda("rust-src", &[&format!("rust-src={release}")])?;
    let build = tempfile::tempdir_in(tools_directory()?)?;
    shell::cargo("build --profile dist --locked --target")
        .args([target, "--manifest-path"])
        .arg(source.join("lib/rustlib/src/rust/library/sysroot/Cargo.toml"))
        .args(options)
        .env("CARGO_TARGET_DIR", build.path())
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTFLAGS", "-Zforce-unstable-if-unmarked")
        .run()?;

    let folder = sysroot.join("lib/rustlib").join(target);
    fs::create_dir_all(&folder)?;
    Ok(fs::rename(
        build.path().join(target).join("dist/deps"),
        folder.join("lib"),
    )?)
}
