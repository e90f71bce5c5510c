//! `mpif.h`, `use mpi` and `use mpi_f08`, generated from `mpi.h`. All three call one set of entry
//! points, which only convert their arguments and call C.

mod entries;
mod header;
mod modules;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use include_dir::{Dir, include_dir};

use self::header::Header;
use super::{
    flang::Flang,
    runtime::{Runtime, compile_module},
};
use crate::{
    compile::{Driver, Language, parallel, toolchain::subfolder},
    embedded, progress,
    store::Store,
    tree,
    waiting::run_quietly,
};

pub(super) const ARCHIVE: &str = "libmpifort.a";

static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/fortran-sdk");
const GENERATOR: &[&str] = &[
    include_str!("bindings/entries.rs"),
    include_str!("bindings/header.rs"),
    include_str!("bindings/modules.rs"),
];

/// The folder of [`ARCHIVE`] and `include`, which is built if it is missing.
pub(super) fn folder(driver: &Driver, flang: &Flang, runtime: &Runtime) -> Result<PathBuf> {
    let files = embedded::files(&SDK);
    let texts: Vec<_> = files
        .iter()
        .map(|file| (file.path(), file.contents()))
        .collect();
    let recipe = (&texts, GENERATOR, driver.library.key(), runtime.key());
    driver
        .toolchain
        .built(&driver.toolchain.name("mpi-fortran", recipe), |folder| {
            let workspace = Store::cache("c")?.workspace()?;
            let work = workspace.path();
            for (path, text) in &texts {
                embedded::write(&work.join(path), text)?;
            }
            let header = read_header(driver, work)?;
            let constants = fs::read_to_string(work.join("constants.inc"))?;
            let (objects, include) = (subfolder(work, "objects")?, subfolder(folder, "include")?);
            fs::write(work.join("src/entries.c"), entries::source(&header))?;
            fs::write(
                include.join("mpif.h"),
                modules::include_file(&header, &constants),
            )?;

            let in_c = || compile_c(driver, work, &objects);
            let in_fortran = || {
                for (name, text) in modules::sources(&header, &constants) {
                    let file = work.join(name).with_extension("f90");
                    fs::write(&file, text)?;
                    let mut front_end = flang.command(None);
                    front_end.args(["-w", "-J"]).arg(&include).current_dir(work);
                    compile_module(driver, &mut front_end, &file, &objects)?;
                }
                Ok(())
            };
            let parts: [&(dyn Fn() -> Result<()> + Sync); 2] = [&in_c, &in_fortran];
            progress::while_showing("Building MPI's Fortran bindings, once", || {
                parallel::at_once(parts)
            })?;
            driver.toolchain.archive(&objects, &folder.join(ARCHIVE))
        })
}

fn read_header(driver: &Driver, work: &Path) -> Result<Header> {
    let text = work.join("mpi.i");
    let mut preprocessor = driver
        .library
        .compiler(&driver.toolchain, &driver.sysroot, Language::C);
    run_quietly(
        preprocessor
            .args(["-E", "-P", "-dD", "include/mpi.h", "-o"])
            .arg(&text),
    )?;
    Header::parse(&fs::read_to_string(text)?)
}

fn compile_c(driver: &Driver, work: &Path, objects: &Path) -> Result<()> {
    let sources = tree::files(&work.join("src"))?;
    for source in sources
        .iter()
        .filter(|source| Language::of(source).is_some())
    {
        let mut compiler = driver
            .library
            .compiler(&driver.toolchain, &driver.sysroot, Language::C);
        compiler
            .args(["-Wall", "-Werror"])
            .arg(work.join("src").join(source));
        run_quietly(
            compiler
                .arg("-o")
                .arg(objects.join(source).with_extension("o")),
        )?;
    }
    Ok(())
}
