//! Folders of built things. An entry appears whole or not at all, so that any number of commands
//! can share them and any command can be interrupted. It lists its own files, so that one which a
//! purge or a full disk has damaged is made again.

use std::{
    env,
    fs::{self, File, TryLockError},
    hash::{Hash, Hasher},
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::{platform, tree, waiting::Waiting};

/// The file in each entry that has the size and path of every other, as JSON.
const MANIFEST: &str = ".manifest";

/// A folder of entries.
pub(crate) struct Store {
    folder: PathBuf,
    /// The environment variable that moves it.
    variable: &'static str,
}

impl Store {
    /// A folder, for this user alone, of what can be made again.
    pub(crate) fn cache(name: &str) -> Result<Self> {
        let store = Self::locate("WASMPI_CACHE_DIR", dirs::cache_dir(), name)?;
        platform::create_private_directory(&store.folder).with_context(|| store.unwritable())?;
        Ok(store)
    }

    /// The folder of what `wasmpi setup` installs. It may be another user's, or not exist yet.
    pub(crate) fn data() -> Result<Self> {
        Self::locate("WASMPI_DATA_DIR", dirs::data_local_dir(), "toolchain")
    }

    fn locate(variable: &'static str, usual: Option<PathBuf>, name: &str) -> Result<Self> {
        let root = match env::var_os(variable).filter(|value| !value.is_empty()) {
            Some(root) => path::absolute(root)?,
            None => usual
                .with_context(|| format!("there is no home folder; set {variable}"))?
                .join("wasmpi"),
        };
        let folder = root.join(name);
        Ok(Self { folder, variable })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The entry `name`, if it is there and whole.
    pub(crate) fn find(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.join(name)).filter(|entry| is_whole(entry))
    }

    /// The entry `name`. If it is missing or damaged, `make` fills the empty folder that it is
    /// given; others that want the same entry wait for it.
    pub(crate) fn entry(
        &self,
        name: &str,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        if let Some(entry) = self.find(name) {
            return Ok(entry);
        }
        let _lock = self.lock(name)?;
        let entry = self.folder.join(name);
        if is_whole(&entry) {
            return Ok(entry);
        }
        let workspace = self.workspace()?;
        let made = workspace.path().join(name);
        fs::create_dir(&made).with_context(|| self.unwritable())?;
        make(&made)?;
        write_manifest(&made).with_context(|| self.unwritable())?;
        // Without a lock another command may have been quicker, and its entry may be in use.
        if !is_whole(&entry) {
            let _ = fs::rename(&entry, workspace.path().join("damaged"));
        }
        match fs::rename(made, &entry) {
            Err(error) if !is_whole(&entry) => Err(error).with_context(|| self.unwritable()),
            _ => Ok(entry),
        }
    }

    /// A temporary folder on the store's file system.
    pub(crate) fn workspace(&self) -> Result<tempfile::TempDir> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| tempfile::tempdir_in(&self.folder))
            .with_context(|| self.unwritable())
    }

    /// The lock only saves repeated work, so a file system that has no locks goes without.
    fn lock(&self, name: &str) -> Result<Lock> {
        let path = self.folder.join(format!("{name}.lock"));
        let file = fs::create_dir_all(&self.folder)
            .and_then(|()| File::create(&path))
            .with_context(|| self.unwritable())?;
        let mut waiting = Waiting::until(None);
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            waiting.pause()?;
        }
        Ok(Lock { path, _file: file })
    }

    fn unwritable(&self) -> String {
        let Self { folder, variable } = self;
        format!("cannot write to {} (set by {variable})", folder.display())
    }
}

struct Lock {
    path: PathBuf,
    _file: File,
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Whoever comes now finds the entry and needs no lock. Another waiter may have removed it.
        let _ = fs::remove_file(&self.path);
    }
}

fn write_manifest(entry: &Path) -> Result<()> {
    let mut sizes = Vec::new();
    for file in tree::files(entry)? {
        if file != Path::new(MANIFEST) {
            sizes.push((fs::metadata(entry.join(&file))?.len(), file));
        }
    }
    Ok(fs::write(
        entry.join(MANIFEST),
        serde_json::to_vec(&sizes)?,
    )?)
}

/// Whether every file of the entry at this path is there, at its full size.
pub(crate) fn is_whole(entry: &Path) -> bool {
    let manifest = fs::read(entry.join(MANIFEST)).unwrap_or_default();
    let has = |(size, file): &(u64, PathBuf)| {
        fs::metadata(entry.join(file)).is_ok_and(|found| found.len() == *size)
    };
    serde_json::from_slice::<Vec<_>>(&manifest).is_ok_and(|sizes| sizes.iter().all(has))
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
