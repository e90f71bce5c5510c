//! The MPI library and the shims: embedded as source, and compiled once for each target.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use include_dir::{Dir, File, include_dir};

use super::{
    Language, parallel,
    sysroot::Sysroot,
    toolchain::{Toolchain, object_name},
    weak,
};
use crate::{
    embedded,
    store::{self, Store},
    tree,
    waiting::run_quietly,
};

static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/c-sdk");
static BINDINGS: [File<'_>; 2] = [
    File::new(
        "bindings/imports.h",
        include_bytes!(concat!(env!("OUT_DIR"), "/imports.h")),
    ),
    File::new(
        "bindings/imports.c",
        include_bytes!(concat!(env!("OUT_DIR"), "/imports.c")),
    ),
];

/// No DWARF: a report then names the user's line, and programs stay small.
const FLAGS: &[&str] = &["-O2", "-g0", "-c", "-Iinclude", "-Isrc", "-Ibindings"];
/// Shims replace parts of the C library, and the compiler must not turn them into calls of those.
const SHIM_FLAGS: &[&str] = &["-fno-builtin", "-fno-strict-aliasing"];

/// The library's source, on disk.
pub(super) struct Library {
    folder: PathBuf,
    files: Vec<&'static File<'static>>,
    /// Of all the files.
    key: String,
}

impl Library {
    pub(super) fn unpack(toolchain: &Toolchain) -> Result<Self> {
        let mut files = embedded::files(&SDK);
        files.extend(&BINDINGS);
        let key = store::key(files.iter().map(|file| identity(file)).collect::<Vec<_>>());
        let folder = toolchain.built(&format!("mpi-source-{key}"), |folder| {
            for file in &files {
                embedded::write(&folder.join(file.path()), file.contents())?;
            }
            Ok(())
        })?;
        Ok(Self { folder, files, key })
    }

    /// Changes whenever its source does.
    pub(super) fn key(&self) -> &str {
        &self.key
    }

    /// The compiler as it builds a file of the library.
    pub(super) fn compiler(
        &self,
        toolchain: &Toolchain,
        sysroot: &Sysroot,
        language: Language,
    ) -> Command {
        let mut compiler = toolchain.clang(language);
        compiler.current_dir(&self.folder).args(FLAGS);
        compiler.arg("-isystem").arg(self.shim_headers());
        compiler.args(sysroot.header_flags(language));
        compiler
    }

    pub(super) fn mpi_headers(&self) -> PathBuf {
        self.folder.join("include")
    }

    pub(super) fn shim_headers(&self) -> PathBuf {
        self.folder.join("shims/include")
    }

    /// The linker's arguments for the part that is written in `language`, which is built if it is
    /// missing. A program holds only what it uses, and may define any of it itself.
    pub(super) fn linker_inputs(
        &self,
        toolchain: &Toolchain,
        sysroot: &Sysroot,
        language: Language,
    ) -> Result<Vec<OsString>> {
        let part = format!("mpi-{}", language.name().to_lowercase());
        let recipe = (&self.key, FLAGS, SHIM_FLAGS, sysroot.key());
        let folder = toolchain.built(&toolchain.name(&part, recipe), |folder| {
            self.build(toolchain, sysroot, language, folder)
        })?;
        // All shims are loaded before the C library, or one of its files that is needed for
        // another function would bring its own definitions with it.
        Ok(vec![
            "--whole-archive".into(),
            folder.join("libshims.a").into(),
            "--no-whole-archive".into(),
            folder.join("libmpi.a").into(),
        ])
    }

    fn build(
        &self,
        toolchain: &Toolchain,
        sysroot: &Sysroot,
        language: Language,
        folder: &Path,
    ) -> Result<()> {
        let in_language = |wanted| {
            let files = self.files.iter().copied();
            files.filter(move |file| Language::of(file.path()) == wanted)
        };
        let headers: Vec<_> = in_language(None).map(identity).collect();
        let context = store::key((FLAGS, SHIM_FLAGS, sysroot.key(), headers));
        let sources: Vec<_> = in_language(Some(language)).collect();

        // Objects are kept one by one, so that a change to a source compiles only that.
        let cache = Store::cache("objects")?;
        let workspace = cache.workspace()?;
        let [shims, mpi] = ["libshims", "libmpi"].map(|name| workspace.path().join(name));
        parallel::for_each("Building the MPI library, once", &sources, |source| {
            let path = source.path();
            let name = toolchain.name("object", (&context, identity(source)));
            let entry = cache.entry(&name, |entry| {
                let mut compiler = self.compiler(toolchain, sysroot, language);
                compiler.args(SHIM_FLAGS.iter().filter(|_| is_shim(path)));
                run_quietly(compiler.arg(path).arg("-o").arg(entry.join("o")))
                    .with_context(|| format!("cannot build {} of the MPI library", path.display()))
            })?;
            let archive = if is_shim(path) { &shims } else { &mpi };
            tree::copy(&entry.join("o"), &archive.join(object_name(path)))
        })?;
        std::fs::create_dir_all(&mpi)?;
        weak::weaken(&shims)?;
        toolchain.archive(&shims, &folder.join("libshims.a"))?;
        toolchain.archive(&mpi, &folder.join("libmpi.a"))
    }
}

/// Of `shims/entry`, a program gets only the files that lead to its kind of `main`.
fn is_shim(source: &Path) -> bool {
    source.starts_with("shims") && !source.starts_with("shims/entry")
}

fn identity<'a>(file: &'a File) -> (&'a Path, &'a [u8]) {
    (file.path(), file.contents())
}
