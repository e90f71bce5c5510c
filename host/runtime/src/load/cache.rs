//! Compiled code on disk, keyed by content and settings.
//!
//! An entry is Wasmtime's artifact, and a hash of that and the key. It appears by a rename, so
//! concurrent runs see all of it or none; a damaged one is a miss. It is read and never mapped: on a
//! shared home, another machine that replaced or pruned it would pull it from under a running job.
#![allow(unsafe_code)]

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::mm::madvise;
use rustix::process::{Resource, getrlimit};
use wasmtime::component::Component;
use wasmtime::{Engine, Module, Precompiled};

use super::{Compiled, Layout};
use crate::memory::HUGE_PAGE;

/// Past this, the oldest entries go.
const MOST_BYTES: u64 = 2 << 30;
/// One new entry in this many looks at the size of the cache.
const PRUNING_INTERVAL: u8 = 32;

pub(super) struct Entry {
    directory: PathBuf,
    key: blake3::Hash,
}

impl Entry {
    /// The place of a program's code. There is none in a directory that others can write to,
    /// because what is loaded from it runs outside the sandbox.
    pub(super) fn new(
        directory: &Path,
        engine: &Engine,
        binary: &[u8],
        layout: Layout,
    ) -> Option<Self> {
        let metadata = directory.metadata().ok()?;
        let is_private =
            metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0;
        let mut settings = DefaultHasher::new();
        (
            engine.precompile_compatibility_hash(),
            env!("CARGO_PKG_VERSION"),
            env!("LOADER_FINGERPRINT"),
            layout.compute,
            layout.is_shadowed,
        )
            .hash(&mut settings);
        // The program comes first, where its length lets the hash use wide vectors.
        let key = blake3::Hasher::new()
            .update(binary)
            .update(&settings.finish().to_le_bytes())
            .finalize();
        is_private.then(|| Self {
            directory: directory.to_owned(),
            key,
        })
    }

    fn path(&self) -> PathBuf {
        self.directory.join(self.key.to_hex().as_str())
    }

    fn seal(&self, artifact: &[u8]) -> blake3::Hash {
        blake3::keyed_hash(self.key.as_bytes(), artifact)
    }

    pub(super) fn load(&self, engine: &Engine) -> Option<Compiled> {
        let contents = read_into_huge_pages(&self.path()).ok()?;
        let (artifact, seal) = contents.split_last_chunk::<{ blake3::OUT_LEN }>()?;
        if self.seal(artifact) != *seal {
            return None;
        }
        // SAFETY: only this user can write here, and the hash shows that `store` wrote these bytes for
        // this key.
        let compiled = unsafe {
            match Engine::detect_precompiled(artifact)? {
                Precompiled::Module => Module::deserialize(engine, artifact).map(Compiled::Module),
                Precompiled::Component => {
                    Component::deserialize(engine, artifact).map(Compiled::Component)
                }
            }
        };
        compiled.ok()
    }

    pub(super) fn store(&self, compiled: &Compiled) -> anyhow::Result<()> {
        let mut contents = match compiled {
            Compiled::Module(module) => module.serialize()?,
            Compiled::Component(component) => component.serialize()?,
        };
        contents.extend(self.seal(&contents).as_bytes());
        // Writing past `ulimit -f` would raise a signal.
        let largest_file = getrlimit(Resource::Fsize).current;
        anyhow::ensure!(largest_file.is_none_or(|limit| contents.len() as u64 <= limit));
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(&contents)?;
        file.persist(self.path())?;
        if self.key.as_bytes()[0].is_multiple_of(PRUNING_INTERVAL) {
            prune(&self.directory, MOST_BYTES)?;
        }
        Ok(())
    }
}

/// Page faults would take two thirds of the time of reading Python's code.
fn read_into_huge_pages(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut contents) = (fs::File::open(path)?, Vec::<u8>::new());
    contents.try_reserve_exact(file.metadata()?.len() as usize)?;
    let skipped = contents.as_ptr().align_offset(HUGE_PAGE);
    if let Some(aligned) = contents.spare_capacity_mut().get_mut(skipped..) {
        let (start, len) = (
            aligned.as_mut_ptr().cast(),
            aligned.len() / HUGE_PAGE * HUGE_PAGE,
        );
        // SAFETY: the range is the vector's, and this advice changes no contents.
        let _ = unsafe { madvise(start, len, wasmpi_platform::HUGE_PAGES) };
    }
    file.read_to_end(&mut contents)?;
    Ok(contents)
}

fn prune(directory: &Path, most_bytes: u64) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut entries: Vec<_> = fs::read_dir(directory)?.filter_map(describe).collect();
    entries.sort_unstable();
    let mut kept = 0;
    for (_, len, path) in entries.into_iter().rev() {
        kept += len;
        if kept > most_bytes {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn pruning_keeps_the_newest_entries_that_fit() {
        let directory = tempfile::tempdir().unwrap();
        for (second, name) in (1..).zip(["old", "newer", "newest"]) {
            let file = File::create(directory.path().join(name)).unwrap();
            file.set_len(100).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second))
                .unwrap();
        }
        prune(directory.path(), 250).unwrap();
        let exists = ["old", "newer", "newest"].map(|name| directory.path().join(name).exists());
        assert_eq!(exists, [false, true, true]);
    }
}
