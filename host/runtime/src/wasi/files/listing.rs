//! Reads a directory an entry at a time, so that a large one costs the host no memory.

use rustix::fs::{Dir, DirEntry, FileType, Mode, OFlags, openat};
use rustix::io::Errno;

use super::File;
use crate::wasi::error::Result;

pub(crate) struct Listing {
    entries: Dir,
    /// The entry at `position`, once it has been read.
    current: Option<DirEntry>,
    position: u64,
}

impl Listing {
    pub(crate) fn new(directory: &File) -> Result<Self> {
        if directory.kind != FileType::Directory {
            return Err(Errno::NOTDIR.into());
        }
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let own = openat(&directory.file, c".", flags, Mode::empty())?;
        Ok(Self {
            entries: Dir::new(directory.files.admit(own.into())?)?,
            current: None,
            position: 0,
        })
    }

    /// The entry with this number. Asking for the same one again, or for the next, is cheap.
    pub(crate) fn entry(&mut self, position: u64) -> Result<Option<&DirEntry>> {
        if position < self.position || position == 0 {
            self.entries.rewind();
            (self.current, self.position) = (None, 0);
        }
        loop {
            if self.current.is_none() {
                self.current = self.entries.read().transpose()?;
            }
            if self.position == position || self.current.is_none() {
                return Ok(self.current.as_ref());
            }
            (self.current, self.position) = (None, self.position + 1);
        }
    }
}
