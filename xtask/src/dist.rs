//! `cargo xtask dist`: one archive that needs no network, no Python and no build to install.

use std::{
    env::consts::{ARCH, OS},
    fs,
    path::PathBuf,
};

use anyhow::{Context, Result};

use crate::shell::{self, Run};

const DOCUMENTS: &[&str] = &["README.md", "LICENSE-APACHE", "LICENSE-MIT"];

/// Packs a binary, by default a release build, with the data folder that its own set-up fills.
pub(crate) fn run(given: Option<PathBuf>) -> Result<()> {
    let target = shell::target_directory();
    if given.is_none() {
        shell::cargo("build --locked --release --workspace --bin wasmpi").run()?;
    }
    let built = given.unwrap_or_else(|| target.join("release/wasmpi"));

    let name = format!("wasmpi-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let stage = tempfile::tempdir_in(&target)?;
    let folder = stage.path().join(&name);
    let binary = folder.join("bin/wasmpi");
    fs::create_dir_all(folder.join("bin"))?;
    fs::copy(&built, &binary).with_context(|| format!("cannot copy {}", built.display()))?;
    for document in DOCUMENTS {
        fs::copy(shell::root().join(document), folder.join(document))?;
    }
    let mut setup = shell::command(&binary);
    setup.env("WASMPI_DATA_DIR", folder.join("data"));
    // flang is packaged for no other machine.
    let fortran = cfg!(all(target_os = "linux", target_arch = "x86_64")).then_some("--fortran");
    setup.args(["setup", "--python"]).args(fortran).run()?;

    let archive = target.join(format!("{name}.tar.gz"));
    let mut tar = shell::command("tar");
    tar.arg("-czf").arg(&archive).arg("-C").arg(stage.path());
    tar.arg(name).run()?;
    println!("{}", archive.display());
    Ok(())
}
