//! What `stat` and `statvfs` tell, and the times that a guest may set.

use std::hash::BuildHasher;
use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use cap_primitives::fs::{Metadata, MetadataExt};
use rustc_hash::FxBuildHasher;
use rustix::fs::{FileType, StatVfs, fstatvfs};

use super::grants::Grant;

pub(crate) struct Status {
    pub(crate) kind: FileType,
    pub(crate) permissions: u32,
    pub(crate) device: u64,
    pub(crate) inode: u64,
    pub(crate) links: u64,
    pub(crate) size: u64,
    pub(crate) block_size: u64,
    /// Of 512 bytes each.
    pub(crate) blocks: u64,
    /// Of the last access, modification and change, in nanoseconds since 1970.
    pub(crate) times: [u64; 3],
}

impl Status {
    pub(super) fn of(found: &Metadata) -> Self {
        let time = |seconds: i64, nanoseconds: i64| {
            let time = seconds
                .saturating_mul(1_000_000_000)
                .saturating_add(nanoseconds);
            time.try_into().unwrap_or(0)
        };
        Self {
            kind: FileType::from_raw_mode(found.mode() as _),
            permissions: found.mode() & 0o7777,
            device: found.dev(),
            inode: found.ino(),
            links: found.nlink(),
            size: found.size(),
            block_size: found.blksize(),
            blocks: found.blocks(),
            times: [
                time(found.atime(), found.atime_nsec()),
                time(found.mtime(), found.mtime_nsec()),
                time(found.ctime(), found.ctime_nsec()),
            ],
        }
    }

    /// The type and the permissions. All systems number those alike.
    #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
    pub(crate) fn mode(&self) -> u32 {
        u32::from(self.kind.as_raw_mode()) | self.permissions
    }

    /// Of something that only guests see.
    pub(crate) fn invented(kind: FileType, permissions: u32, name: &Path) -> Self {
        Self {
            kind,
            permissions,
            device: 0,
            inode: FxBuildHasher.hash_one(name),
            links: 1,
            size: 0,
            block_size: 4096,
            blocks: 0,
            times: [0; 3],
        }
    }
}

/// The room in a file system.
pub(crate) struct Capacity {
    pub(crate) system: StatVfs,
    pub(crate) is_read_only: bool,
}

impl Capacity {
    pub(super) fn around(file: &fs::File, grant: &Grant) -> io::Result<Self> {
        Ok(Self {
            system: fstatvfs(file)?,
            is_read_only: !grant.is_writable,
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum NewTime {
    Unchanged,
    Now,
    /// Nanoseconds since 1970.
    At(u64),
}

impl NewTime {
    pub(super) fn get(self) -> Option<SystemTime> {
        match self {
            Self::Unchanged => None,
            Self::Now => Some(SystemTime::now()),
            Self::At(time) => Some(SystemTime::UNIX_EPOCH + Duration::from_nanos(time)),
        }
    }
}
