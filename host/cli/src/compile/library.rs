//! The MPI library and the shims: embedded as source, and compiled once for each toolchain.

use std::{
    ffi::OsString,
    num::NonZero,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use anyhow::{Context, Result};
use include_dir::{Dir, File, include_dir};

use super::{Language, run_step, toolchain::Toolchain};
use crate::{
    embedded, progress,
    store::{self, Store},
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

const INCLUDE_FOLDERS: &[&str] = &["include", "src", "bindings"];
/// No DWARF: a report then names the user's line, and programs stay small.
const FLAGS: &[&str] = &["-O2", "-g0", "-c"];
/// These replace parts of the C library, and the compiler must not turn them into calls of those.
const ALWAYS_LINKED: &str = "shims/always";
const ALWAYS_LINKED_FLAGS: &[&str] = &["-fno-builtin", "-fno-strict-aliasing"];

/// The library's source, on disk.
pub(super) struct Library {
    folder: PathBuf,
    files: Vec<&'static File<'static>>,
}

impl Library {
    pub(super) fn unpack() -> Result<Self> {
        let mut files = embedded::files(&SDK);
        files.extend(&BINDINGS);
        let contents: Vec<_> = files.iter().map(|file| identity(file)).collect();
        let folder = Store::cache("c")?.entry(&store::key(contents), |folder| {
            for file in &files {
                embedded::write(&folder.join(file.path()), file.contents())?;
            }
            Ok(())
        })?;
        Ok(Self { folder, files })
    }

    pub(super) fn mpi_headers(&self) -> PathBuf {
        self.folder.join("include")
    }

    pub(super) fn shim_headers(&self) -> PathBuf {
        self.folder.join("shims/include")
    }

    /// The linker's arguments for the library. Most objects are offered as the members of an
    /// archive would be, so a program holds only what it uses and may define any of it itself.
    pub(super) fn linker_inputs(
        &self,
        toolchain: &Toolchain,
        language: Language,
    ) -> Result<Vec<OsString>> {
        let (sources, headers): (Vec<&File>, Vec<&File>) =
            (self.files.iter()).partition(|file| Language::of(file.path()).is_some());
        let headers: Vec<_> = headers.into_iter().map(identity).collect();
        let context = store::key((toolchain, env!("CARGO_PKG_VERSION"), FLAGS, headers));
        let is_needed = |source: &&File| {
            language == Language::Cxx || Language::of(source.path()) == Some(Language::C)
        };
        let objects: Vec<_> = (sources.into_iter().filter(is_needed))
            .map(|source| Object {
                source: source.path(),
                name: store::key((&context, identity(source))) + ".o",
            })
            .collect();

        let store = Store::cache("c")?;
        let path = |object: &Object| store.folder().join(&object.name);
        let missing: Vec<_> = (objects.iter().filter(|object| !path(object).exists())).collect();
        progress::while_showing("Building the MPI library, once", || {
            in_parallel(&missing, |object| {
                store.entry(&object.name, |output| {
                    self.compile(toolchain, object.source, output)
                })
            })
        })?;

        let (always, on_demand): (Vec<_>, Vec<_>) =
            (objects.iter()).partition(|object| object.source.starts_with(ALWAYS_LINKED));
        let mut inputs: Vec<OsString> = always.into_iter().map(|o| path(o).into()).collect();
        inputs.push("--start-lib".into());
        inputs.extend(on_demand.into_iter().map(|object| path(object).into()));
        inputs.push("--end-lib".into());
        // Without this the preview 1 adapter would take memory behind malloc's back.
        inputs.push("--export=cabi_realloc".into());
        Ok(inputs)
    }

    fn compile(&self, toolchain: &Toolchain, source: &Path, output: &Path) -> Result<()> {
        let language = Language::of(source).unwrap_or(Language::C);
        let mut command = toolchain.command(language);
        command.current_dir(&self.folder).args(FLAGS);
        if source.starts_with(ALWAYS_LINKED) {
            command.args(ALWAYS_LINKED_FLAGS);
        }
        command.args(INCLUDE_FOLDERS.iter().flat_map(|folder| ["-I", folder]));
        command.arg("-isystem").arg(self.shim_headers());
        command.args(toolchain.header_flags(language));
        run_step(command.arg(source).arg("-o").arg(output))
            .with_context(|| format!("cannot build {} of the MPI library", source.display()))?;
        Ok(())
    }
}

struct Object {
    source: &'static Path,
    /// Its entry in the cache.
    name: String,
}

fn identity<'a>(file: &'a File) -> (&'a Path, &'a [u8]) {
    (file.path(), file.contents())
}

/// Does `work` for every item, on all cores.
fn in_parallel<T: Sync, R>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    let worker = || {
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
            work(item)?;
        }
        Ok(())
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        let workers: Vec<_> = (0..cores.min(items.len()))
            .map(|_| scope.spawn(worker))
            .collect();
        (workers.into_iter()).try_for_each(|worker| worker.join().expect("a worker panicked"))
    })
}
