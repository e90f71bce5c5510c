//! The functions on a path.

use rustix::io::Errno;

use super::descriptors::{ANY_SYNC, APPEND, NONBLOCKING, READ_RIGHTS, WRITE_RIGHT};
use super::{Call, new_times};
use crate::wasi::error::Result;
use crate::wasi::files::{Files, GuestPath, LONGEST_PATH, OpenOptions};

const FOLLOW: u32 = 1;

const CREATE: u32 = 1;
const DIRECTORY: u32 = 1 << 1;
const EXCLUSIVE: u32 = 1 << 2;
const TRUNCATE: u32 = 1 << 3;

/// A directory's descriptor, and the address and the length of a path from there.
type At = [u32; 3];

impl Call<'_> {
    fn files(&self) -> &'static Files {
        &self.wasi.job.files
    }

    fn load_path(&self, address: u32, len: u32) -> Result<Vec<u8>> {
        if len as usize > LONGEST_PATH {
            return Err(Errno::NAMETOOLONG.into());
        }
        Ok(self.memory.to_vec(address.into(), len as usize)?)
    }

    fn path(&self, [base, address, len]: At) -> Result<GuestPath> {
        self.wasi.path(base, &self.load_path(address, len)?)
    }

    pub(super) fn path_open(
        &mut self,
        path: At,
        lookup: u32,
        how: u32,
        rights: u64,
        flags: u32,
        result: u32,
    ) -> Result<()> {
        let options = OpenOptions {
            read: rights & READ_RIGHTS != 0,
            // Some languages ask for every right that a directory could pass on.
            write: rights & WRITE_RIGHT != 0 && how & DIRECTORY == 0,
            append: flags & APPEND != 0,
            create: how & CREATE != 0,
            exclusive: how & EXCLUSIVE != 0,
            truncate: how & TRUNCATE != 0,
            directory: how & DIRECTORY != 0,
            no_follow: lookup & FOLLOW == 0,
            nonblocking: flags & NONBLOCKING != 0,
            sync: flags & ANY_SYNC != 0,
            temporary: false,
            mode: 0o666,
        };
        let descriptor = self.wasi.open(&self.path(path)?, options)?;
        let number = self.wasi.descriptors.add(descriptor, 0)?;
        self.store(result, &number.to_le_bytes())
    }

    pub(super) fn path_filestat_get(&mut self, path: At, lookup: u32, result: u32) -> Result<()> {
        let status = self.wasi.status(&self.path(path)?, lookup & FOLLOW != 0)?;
        self.store_status(result, &status)
    }

    pub(super) fn path_filestat_set_times(
        &self,
        path: At,
        lookup: u32,
        accessed: u64,
        modified: u64,
        flags: u32,
    ) -> Result<()> {
        let times = new_times(accessed, modified, flags)?;
        self.files()
            .set_times(&self.path(path)?, lookup & FOLLOW != 0, times)
    }

    pub(super) fn path_create_directory(&self, path: At) -> Result<()> {
        self.wasi.make_directory(&self.path(path)?, 0o777, false)
    }

    pub(super) fn path_remove_directory(&self, path: At) -> Result<()> {
        self.files().remove_directory(&self.path(path)?)
    }

    pub(super) fn path_unlink_file(&self, path: At) -> Result<()> {
        self.files().remove_file(&self.path(path)?)
    }

    pub(super) fn path_rename(&self, old: At, new: At) -> Result<()> {
        self.files().rename(&self.path(old)?, &self.path(new)?)
    }

    pub(super) fn path_link(&self, old: At, new: At) -> Result<()> {
        self.files().link(&self.path(old)?, &self.path(new)?)
    }

    pub(super) fn path_symlink(&self, target: u32, len: u32, path: At) -> Result<()> {
        self.files()
            .symlink(&self.load_path(target, len)?, &self.path(path)?)
    }

    pub(super) fn path_readlink(&self, path: At, buffer: u32, len: u32, result: u32) -> Result<()> {
        let target = self.wasi.read_link(&self.path(path)?)?;
        let stored = self.memory.room(buffer.into(), len as usize)?.fill(&target);
        self.store_size(result, stored)
    }
}
