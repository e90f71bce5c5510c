//! The user's private folders of built things. An entry appears whole or not at all, so that any
//! number of commands can share them and any command can be interrupted.

use std::{
    env,
    fs::{self, File},
    hash::{Hash, Hasher},
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::platform;

/// A folder of entries.
pub(crate) struct Store(PathBuf);

impl Store {
    /// A folder for what is quick to make again.
    pub(crate) fn cache(name: &str) -> Result<Self> {
        Self::open("WASMPI_CACHE_DIR", dirs::cache_dir(), name)
    }

    /// A folder for what is downloaded or slow to build.
    pub(crate) fn data(name: &str) -> Result<Self> {
        Self::open("WASMPI_DATA_DIR", dirs::data_local_dir(), name)
    }

    fn open(variable: &str, usual: Option<PathBuf>, name: &str) -> Result<Self> {
        let root = match env::var_os(variable).filter(|value| !value.is_empty()) {
            Some(root) => path::absolute(root)?,
            None => usual
                .with_context(|| format!("there is no home folder; set {variable}"))?
                .join("wasmpi"),
        };
        let folder = root.join(name);
        platform::create_private_directory(&folder)
            .with_context(|| format!("cannot create {}; set {variable}", folder.display()))?;
        Ok(Self(folder))
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0
    }

    /// The entry `name`. If it is missing, `make` creates a file or folder at the path it is
    /// given, in a temporary folder; others that want the same entry wait for it.
    pub(crate) fn entry(
        &self,
        name: &str,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let entry = self.0.join(name);
        if entry.exists() {
            return Ok(entry);
        }
        let lock_path = self.0.join(format!("{name}.lock"));
        let lock = File::create(&lock_path)
            .with_context(|| format!("cannot write to {}", self.0.display()))?;
        lock.lock()?;
        if !entry.exists() {
            let workspace = tempfile::tempdir_in(&self.0)?;
            let made = workspace.path().join(name);
            make(&made)?;
            fs::rename(made, &entry)?;
        }
        // Whoever comes now finds the entry and needs no lock. Another waiter may have removed it.
        let _ = fs::remove_file(lock_path);
        Ok(entry)
    }
}

/// A name for an entry that is made from exactly `inputs`.
pub(crate) fn key(inputs: impl Hash) -> String {
    let mut digest = Digest(blake3::Hasher::new());
    inputs.hash(&mut digest);
    digest.0.finalize().to_hex()[..32].to_owned()
}

/// Feeds `Hash` to a hash that resists collisions, since students choose some of the inputs.
struct Digest(blake3::Hasher);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("only the whole digest is read")
    }
}
