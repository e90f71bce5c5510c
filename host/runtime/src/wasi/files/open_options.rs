//! How a file is to be opened.

use std::path::Path;
use std::{fs, io};

use cap_primitives::fs::{self as beneath, FollowSymlinks, OpenOptionsExt};
use rustix::fs::{Mode, OFlags};

use super::refusal::Intent;

/// The flags and the mode of `open`.
#[derive(Clone, Copy, Default)]
pub(crate) struct OpenOptions {
    pub(crate) read: bool,
    pub(crate) write: bool,
    pub(crate) append: bool,
    pub(crate) create: bool,
    pub(crate) exclusive: bool,
    pub(crate) truncate: bool,
    pub(crate) directory: bool,
    pub(crate) no_follow: bool,
    pub(crate) nonblocking: bool,
    pub(crate) sync: bool,
    /// Whether it is only for the time of the job, as what `mkstemp` makes is.
    pub(crate) temporary: bool,
    pub(crate) mode: u32,
}

impl OpenOptions {
    pub(super) fn intent(self) -> Intent {
        match self.changes() {
            true if self.temporary && self.create && self.exclusive => Intent::MakeTemporary,
            true => Intent::Write,
            false => Intent::Read,
        }
    }

    fn changes(self) -> bool {
        self.write || self.create || self.truncate
    }

    fn flags(self) -> OFlags {
        let mut flags = OFlags::NOCTTY;
        flags.set(OFlags::APPEND, self.append);
        flags.set(OFlags::NONBLOCK, self.nonblocking);
        flags.set(OFlags::SYNC, self.sync);
        flags
    }

    pub(super) fn open_beneath(self, folder: &fs::File, path: &Path) -> io::Result<fs::File> {
        let mut options = beneath::OpenOptions::new();
        options
            .read(self.read || !self.write)
            .write(self.changes())
            .create(self.create)
            .create_new(self.create && self.exclusive)
            .truncate(self.truncate)
            .custom_flags(self.flags().bits() as i32)
            .mode(self.mode & 0o777)
            ._cap_fs_ext_follow(follow(!self.no_follow))
            ._cap_fs_ext_maybe_dir(true);
        beneath::open(folder, path, &options)
    }

    /// Also follows links that name no path, as the `/dev/fd/63` of a shell's `<(command)` does.
    pub(super) fn open_anywhere(self, folder: &fs::File, path: &Path) -> io::Result<fs::File> {
        let mut flags = self.flags() | OFlags::CLOEXEC;
        flags |= match (self.read, self.write) {
            (true, true) => OFlags::RDWR,
            (false, true) => OFlags::WRONLY,
            (_, false) => OFlags::RDONLY,
        };
        flags.set(OFlags::CREATE, self.create);
        flags.set(OFlags::EXCL, self.create && self.exclusive);
        flags.set(OFlags::TRUNC, self.truncate);
        flags.set(OFlags::NOFOLLOW, self.no_follow);
        let mode = Mode::from_raw_mode((self.mode & 0o777) as _);
        Ok(rustix::fs::openat(folder, path, flags, mode)?.into())
    }
}

pub(super) fn follow(follows: bool) -> FollowSymlinks {
    match follows {
        true => FollowSymlinks::Yes,
        false => FollowSymlinks::No,
    }
}
