//! `wasmpi wrappers`: the names that Makefiles, scripts and CMake expect of an MPI.
//!
//! Each is a link to this binary, which then acts as the tool that it was called by.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::{compile::Language, platform};

const TOOLS: &[(&str, Tool)] = &[
    ("mpicc", Tool::Compiler(Language::C)),
    ("mpicxx", Tool::Compiler(Language::Cxx)),
    ("mpic++", Tool::Compiler(Language::Cxx)),
    ("mpifort", Tool::Fortran),
    ("mpif90", Tool::Fortran),
    ("mpif77", Tool::Fortran),
    ("mpirun", Tool::Launcher),
    ("mpiexec", Tool::Launcher),
];
/// Names and contents. Each starts with a line that marks it as ours.
const FILES: &[(&str, &str)] = &[
    ("wasmpi.cmake", include_str!("../templates/wasmpi.cmake")),
    // CMake's `find_library(m)` looks on the PATH. A native build that finds this gets its own libm.
    (
        "libm.a",
        "/* GNU ld script, written by `wasmpi wrappers` */\nINPUT(-lm)\n",
    ),
];

/// What the binary does under another name.
#[derive(Clone, Copy)]
pub(crate) enum Tool {
    Compiler(Language),
    Fortran,
    Launcher,
}

impl Tool {
    pub(crate) fn named(name: &OsStr) -> Option<Self> {
        let (_, tool) = TOOLS.iter().find(|(known, _)| name == *known)?;
        Some(*tool)
    }
}

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Where to put them; nothing of another MPI is ever replaced
    #[arg(value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,
}

pub(crate) fn install(Options { folder }: &Options) -> Result<()> {
    let binary = platform::own_path()?;
    let files: Vec<_> = FILES.iter().map(|(name, _)| folder.join(name)).collect();
    let links: Vec<_> = TOOLS.iter().map(|(name, _)| folder.join(name)).collect();
    let existing = |path: &&PathBuf| path.symlink_metadata().is_ok();
    for path in links.iter().chain(&files).filter(existing) {
        ensure!(
            is_ours(path, &binary),
            "{} exists and is not wasmpi's, so nothing was written\n\
             help: choose a folder of its own, and put that first on PATH when you want wasmpi",
            path.display()
        );
    }
    let write = || {
        fs::create_dir_all(folder)?;
        links
            .iter()
            .filter(existing)
            .try_for_each(fs::remove_file)?;
        (links.iter()).try_for_each(|link| platform::symlink(&binary, link))?;
        (FILES.iter()).try_for_each(|(name, text)| fs::write(folder.join(name), text))
    };
    write().with_context(|| format!("cannot write to {}", folder.display()))?;
    let names: Vec<_> = TOOLS.iter().map(|(name, _)| *name).collect();
    eprintln!(
        "wrote {} and wasmpi.cmake to {}",
        names.join(", "),
        folder.display()
    );
    Ok(())
}

/// Whether `path` is a link to a wasmpi, or a file as we write it.
fn is_ours(path: &Path, binary: &Path) -> bool {
    match fs::read_link(path) {
        Ok(target) => target == binary || target.ends_with("wasmpi"),
        Err(_) => fs::read_to_string(path).is_ok_and(|text| {
            FILES
                .iter()
                .any(|(_, ours)| ours.lines().next() == text.lines().next())
        }),
    }
}
