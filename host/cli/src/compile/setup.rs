//! `wasmpi setup`: installs the compiler and its libraries, so that no compile has to wait.

use std::{
    fs,
    path::{self, Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::{
    Driver, Language, arguments::Arguments, fortran, link, toolchain::Toolchain, zig::Zig,
};
use crate::{
    progress, python,
    store::{self, Store},
    tree,
    waiting::run_quietly,
};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Take the compiler and its libraries from a release archive, with no network
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    from: Option<PathBuf>,

    /// Install Fortran too
    #[arg(long)]
    fortran: bool,

    /// Build Python too, with mpi4py and NumPy
    #[arg(long)]
    python: bool,

    /// Take the packages that a language needs from this folder, instead of downloading them
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    sources: Option<PathBuf>,
}

pub(crate) fn setup(options: &Options) -> Result<()> {
    super::interruptible(|| {
        match &options.from {
            Some(archive) => progress::while_showing("Unpacking", || unpack(archive))
                .with_context(|| format!("cannot install from {}", archive.display()))?,
            None => Zig::install()?,
        }
        let arguments = Arguments::default();
        let mut toolchain = Toolchain::find(arguments.target)?;
        toolchain.is_installing = true;
        if cfg!(target_os = "linux") {
            link::launcher(&toolchain)?;
        }
        let driver = Driver::new(toolchain, Language::Cxx, &arguments)?;
        driver.libraries()?;
        eprintln!("wasmpi cc and wasmpi c++ are ready");
        if options.fortran {
            fortran::install(&driver, options.sources.as_deref())?;
            eprintln!("wasmpi fc is ready");
        }
        if options.python {
            python::setup(options.sources.as_deref())?;
        }
        Ok(())
    })
}

/// Installs the entries of an archive from `cargo xtask dist`, which holds a data folder.
fn unpack(archive: &Path) -> Result<()> {
    let store = Store::data()?;
    let workspace = store.workspace()?;
    let mut tar = Command::new("tar");
    tar.args([
        "--no-same-owner",
        "--no-same-permissions",
        "--strip-components=1",
        "-xf",
    ]);
    run_quietly(tar.arg(path::absolute(archive)?).current_dir(&workspace))?;
    let entries = workspace.path().join("data/toolchain");
    let compiler = Zig::entry_name();
    ensure!(
        entries.join(&compiler).exists(),
        "it does not hold {compiler}; take the archive for this version of wasmpi and this kind of machine"
    );
    for entry in fs::read_dir(entries)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        ensure!(store::is_whole(&entry.path()), "its {name} is damaged");
        store.entry(&name, |folder| tree::copy(&entry.path(), folder))?;
    }
    Ok(())
}
