//! The compiler set to one target, and the place where its libraries are kept.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;

use super::{
    Language,
    target::Target,
    zig::{self, Zig},
};
use crate::{
    store::{self, Store},
    tree,
    waiting::run_quietly,
};

pub(super) struct Toolchain {
    pub(super) zig: Zig,
    pub(super) target: Target,
    /// Whether libraries are built for the data folder, as in `wasmpi setup`, or for the cache.
    pub(super) is_installing: bool,
}

impl Toolchain {
    pub(super) fn find(target: Target) -> Result<Self> {
        Ok(Self {
            zig: Zig::find()?,
            target,
            is_installing: false,
        })
    }

    /// The compiler, with no header in sight.
    pub(super) fn clang(&self, language: Language) -> Command {
        let mut command = self.zig.tool("clang");
        command.arg(format!("--target={}-wasip1", self.target.name()));
        if language == Language::Cxx {
            command.arg("--driver-mode=g++");
        }
        super::quietly(&mut command, |command| {
            command.args(Target::FLAGS).args(Target::LLVM_FLAGS);
        });
        command
    }

    /// A name for the `part` that this toolchain makes from `recipe`. It holds no path, so that
    /// what was built can be moved.
    pub(super) fn name(&self, part: &str, recipe: impl std::hash::Hash) -> String {
        let key = store::key((zig::VERSION, Target::FLAGS, Target::LLVM_FLAGS, recipe));
        format!("{part}-{}-{key}", self.target.name())
    }

    /// The folder `name`, which `make` fills unless it is installed or cached.
    pub(super) fn built(
        &self,
        name: &str,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let data = Store::data()?;
        if let Some(installed) = data.find(name) {
            return Ok(installed);
        }
        let make = |folder: &Path| self.zig.ensure_whole().and_then(|()| make(folder));
        let cache = Store::cache("c")?;
        if !self.is_installing {
            return cache.entry(name, make);
        }
        data.entry(name, |folder| match cache.find(name) {
            Some(cached) => tree::copy(&cached, folder),
            None => make(folder),
        })
    }

    /// Puts the files in the folder `objects` into a new `archive`.
    pub(super) fn archive(&self, objects: &Path, archive: &Path) -> Result<()> {
        let mut archiver = self.zig.tool("ar");
        archiver.arg("rcs").arg(archive).args(tree::files(objects)?);
        run_quietly(archiver.current_dir(objects))
    }
}

/// A file name for the object of `source`, which no other source has.
pub(super) fn object_name(source: &Path) -> String {
    source.to_string_lossy().replace('/', "-") + ".o"
}

/// A new folder `name` in `parent`.
pub(super) fn subfolder(parent: &Path, name: &str) -> Result<PathBuf> {
    let folder = parent.join(name);
    fs::create_dir(&folder)?;
    Ok(folder)
}
