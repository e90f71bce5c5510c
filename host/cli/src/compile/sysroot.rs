//! The C and C++ standard libraries, built from zig's sources. Nothing of the MPI library or the
//! shims goes into them, so a change to those never builds them again.

mod headers;
mod libc;
mod libcxx;

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::{
    Language, parallel,
    toolchain::{Toolchain, subfolder},
    weak,
};
use crate::{
    embedded,
    store::{self, Store},
    tree,
    waiting::run_quietly,
};

/// A file, a text in it, and what replaces that text everywhere.
pub(super) type Patch = (&'static str, &'static str, &'static str);

/// The system's headers for one toolchain, from which its libraries can be built.
pub(super) struct Sysroot {
    key: String,
    c_headers: Vec<PathBuf>,
    cxx_headers: Vec<PathBuf>,
}

impl Sysroot {
    pub(super) fn new(toolchain: &Toolchain) -> Result<Self> {
        let zig = |folder: &&str| toolchain.zig.source(folder);
        let c_headers = vec![zig(&"include"), headers::patched(toolchain)?];
        let cxx_headers = libcxx::HEADERS.iter().map(zig).chain(c_headers.clone());
        Ok(Self {
            key: store::key((headers::patches(toolchain.target), libcxx::CONFIGURATION)),
            cxx_headers: cxx_headers.collect(),
            c_headers,
        })
    }

    /// Changes whenever the headers do.
    pub(super) fn key(&self) -> &str {
        &self.key
    }

    /// The folders of system headers, in search order.
    pub(super) fn headers(&self, language: Language) -> &[PathBuf] {
        match language {
            Language::C => &self.c_headers,
            Language::Cxx => &self.cxx_headers,
        }
    }

    /// The flags that find and configure the system headers.
    pub(super) fn header_flags(&self, language: Language) -> Vec<OsString> {
        let folders = self.headers(language).iter();
        let mut flags: Vec<_> = folders
            .flat_map(|folder| ["-isystem".into(), folder.into()])
            .collect();
        if language == Language::Cxx {
            flags.extend(libcxx::CONFIGURATION.iter().map(OsString::from));
        }
        flags
    }

    /// The archive of the standard library of `language`, which is built if it is missing.
    pub(super) fn library(&self, toolchain: &Toolchain, language: Language) -> Result<PathBuf> {
        let recipe = match language {
            Language::C => libc::recipe(),
            Language::Cxx => libcxx::recipe(),
        };
        let archive = format!("{}.a", recipe.name);
        let inputs = (&recipe.key, headers::patches(toolchain.target));
        let folder = toolchain.built(&toolchain.name(recipe.name, inputs), |folder| {
            let workspace = Store::cache("c")?.workspace()?;
            let build = Build {
                toolchain,
                sysroot: self,
                sources: subfolder(workspace.path(), "sources")?,
                objects: subfolder(workspace.path(), "objects")?,
            };
            build.run(&recipe, language)?;
            toolchain.archive(&build.objects, &folder.join(&archive))
        });
        let unbuilt = || format!("cannot build the {} standard library", language.name());
        Ok(folder.with_context(unbuilt)?.join(archive))
    }
}

/// How a library is made.
struct Recipe {
    name: &'static str,
    /// Of every table that decides the result.
    key: String,
    /// What is copied out of zig, to be patched and compiled.
    sources: &'static [&'static str],
    patches: &'static [Patch],
    /// The commands that make the objects, the slowest first.
    steps: fn(&Build<'_>) -> Result<Vec<Command>>,
}

struct Build<'a> {
    toolchain: &'a Toolchain,
    sysroot: &'a Sysroot,
    sources: PathBuf,
    objects: PathBuf,
}

impl Build<'_> {
    fn run(&self, recipe: &Recipe, language: Language) -> Result<()> {
        for part in recipe.sources {
            tree::copy(&self.toolchain.zig.source(part), &self.sources.join(part))?;
        }
        for patch in recipe.patches {
            let file = self.sources.join(patch.0);
            apply(patch, &file, &file)?;
        }
        let steps = (recipe.steps)(self)?.into_iter();
        let steps: Vec<_> = steps.map(std::sync::Mutex::new).collect();
        let title = format!("Building the {} standard library, once", language.name());
        parallel::for_each(&title, &steps, |step| {
            let mut step = step.lock().expect("each step has one worker");
            run_quietly(step.current_dir(&self.sources))
        })?;
        weak::weaken(&self.objects)
    }

    /// The command that compiles `source`.
    fn compiler(&self, source: &Path, flags: &[&[&str]]) -> Command {
        let language = Language::of(source).unwrap_or(Language::C);
        let mut command = self.toolchain.clang(language);
        command.args(["-c", "-O2", "-w", "-DNDEBUG"]);
        command.args(flags.concat());
        command.args(self.sysroot.header_flags(language));
        command.arg(source).arg("-o").arg(self.object(source));
        command
    }

    fn object(&self, source: &Path) -> PathBuf {
        self.objects.join(super::toolchain::object_name(source))
    }
}

/// Writes the file `original` to `patched`, with `patch` applied.
pub(super) fn apply(&(name, old, new): &Patch, original: &Path, patched: &Path) -> Result<()> {
    let text = fs::read_to_string(original)
        .with_context(|| format!("cannot read {}", original.display()))?;
    ensure!(
        text.contains(old),
        "the packaged {name} does not have `{old}`"
    );
    Ok(embedded::write(patched, text.replace(old, new))?)
}
