//! An open file or directory of the host.

use std::fs::{self, FileTimes, Permissions};
use std::io::{Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cap_primitives::fs::Metadata;
use parking_lot::Mutex;
use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl};
use rustix::io::Errno;
use wasmpi_marshal::{Room, Span};

use super::grants::Grant;
use super::{Capacity, Files, GuestPath, Listing, NewTime, OpenOptions, Status, system_calls};
use crate::wasi::error::Result;

pub(crate) struct File {
    pub(super) file: fs::File,
    pub(super) files: &'static Files,
    pub(super) grant: &'static Grant,
    /// The guest's absolute path for it when it was opened.
    pub(crate) path: PathBuf,
    pub(crate) kind: FileType,
    pub(crate) is_readable: bool,
    pub(crate) is_writable: bool,
    /// How far preview 1 has read a directory.
    pub(crate) listing: Mutex<Option<Listing>>,
    pub(super) was_mapped: AtomicBool,
}

impl Drop for File {
    fn drop(&mut self) {
        if *self.was_mapped.get_mut() {
            self.release_locks();
        }
    }
}

impl File {
    /// Another descriptor for it, for the host's own use.
    pub(crate) fn duplicate(&self) -> std::io::Result<fs::File> {
        self.file.try_clone()
    }

    pub(super) fn new(
        files: &'static Files,
        grant: &'static Grant,
        file: fs::File,
        path: &GuestPath,
        options: OpenOptions,
    ) -> Result<Self> {
        Ok(Self {
            kind: Status::of(&Metadata::from_file(&file)?).kind,
            file,
            files,
            grant,
            path: path.absolute.clone(),
            is_readable: options.read || !options.write,
            is_writable: options.write,
            listing: Mutex::default(),
            was_mapped: AtomicBool::new(false),
        })
    }

    /// Reads straight into `rooms`, from `offset` or else from the file's position. It may fall short.
    pub(crate) fn read(&self, rooms: &mut [Room<'_>], offset: Option<u64>) -> Result<usize> {
        Ok(self.count(system_calls::read(self.file.as_fd(), rooms, offset)?))
    }

    /// Writes straight from `spans`, as [`Self::read`] reads.
    pub(crate) fn write(&self, spans: &[Span<'_>], offset: Option<u64>) -> Result<usize> {
        if !self.is_writable {
            return Err(Errno::BADF.into());
        }
        let len: u64 = spans.iter().map(|span| span.len() as u64).sum();
        let mut hole = 0;
        if len > 0 && self.has_write_limit() && self.kind == FileType::RegularFile {
            hole = self.growth(offset.map_or_else(|| (&self.file).stream_position(), Ok)?)?;
        }
        self.files.change(self.grant, len.saturating_add(hole), || {
            system_calls::write(self.file.as_fd(), spans, offset).map(|len| self.count(len))
        })
    }

    fn count(&self, len: usize) -> usize {
        if let Some(moved) = &self.files.moved {
            moved.fetch_add(len, Relaxed);
        }
        len
    }

    pub(crate) fn seek(&self, to: SeekFrom) -> Result<u64> {
        Ok((&self.file).seek(to)?)
    }

    pub(crate) fn set_size(&self, size: u64) -> Result<()> {
        if !self.is_writable {
            return Err(Errno::INVAL.into());
        }
        (self.files).change(self.grant, self.growth(size)?, || self.file.set_len(size))
    }

    /// Sets aside room on the disk for a range, which then exists.
    pub(crate) fn allocate(&self, offset: u64, len: u64) -> Result<()> {
        if !self.is_writable {
            return Err(Errno::BADF.into());
        }
        let end = offset.checked_add(len).ok_or(Errno::FBIG)?;
        let growth = self.growth(end)?;
        self.files
            .change(self.grant, growth.max(len), || match rustix::fs::fallocate(
                &self.file,
                rustix::fs::FallocateFlags::empty(),
                offset,
                len,
            ) {
                Err(Errno::NOTSUP) if growth > 0 => rustix::fs::ftruncate(&self.file, end),
                Err(Errno::NOTSUP) => Ok(()),
                outcome => outcome,
            })
    }

    /// By how much it grows to reach `size` unwritten. Whoever copies the file pays for that hole.
    fn growth(&self, size: u64) -> Result<u64> {
        Ok(size.saturating_sub(self.file.metadata()?.len()))
    }

    fn has_write_limit(&self) -> bool {
        self.grant.is_temporary || self.files.written.is_limited()
    }

    /// A network file system may send what was written, and refuse it, only when a descriptor closes.
    pub(crate) fn flush(&self) -> Result<()> {
        if !self.is_writable || self.kind != FileType::RegularFile {
            return Ok(());
        }
        match self.duplicate() {
            Ok(duplicate) => Ok(system_calls::close(duplicate.into())?),
            Err(_) => self.sync(true),
        }
    }

    /// Returns when its data is on the disk, and its metadata too unless `only_data`.
    pub(crate) fn sync(&self, only_data: bool) -> Result<()> {
        Ok(match only_data {
            true => self.file.sync_data(),
            false => self.file.sync_all(),
        }?)
    }

    pub(crate) fn status(&self) -> Result<Status> {
        Ok(Status::of(&Metadata::from_file(&self.file)?))
    }

    pub(crate) fn capacity(&self) -> Result<Capacity> {
        Ok(Capacity::around(&self.file, self.grant)?)
    }

    pub(crate) fn flags(&self) -> Result<OFlags> {
        Ok(fcntl_getfl(&self.file)?)
    }

    pub(crate) fn set_flags(&self, appends: bool, is_nonblocking: bool) -> Result<()> {
        let mut flags = self.flags()?;
        flags.set(OFlags::APPEND, appends);
        flags.set(OFlags::NONBLOCK, is_nonblocking);
        Ok(fcntl_setfl(&self.file, flags)?)
    }

    pub(crate) fn set_times(&self, [accessed, modified]: [NewTime; 2]) -> Result<()> {
        let times = FileTimes::new();
        let times = accessed
            .get()
            .map_or(times, |time| times.set_accessed(time));
        let times = modified
            .get()
            .map_or(times, |time| times.set_modified(time));
        self.change_metadata(|| self.file.set_times(times))
    }

    pub(crate) fn set_mode(&self, mode: u32) -> Result<()> {
        let permissions = Permissions::from_mode(self.files.permissions(self.kind, mode));
        self.change_metadata(|| self.file.set_permissions(permissions))
    }

    fn change_metadata(&self, change: impl FnOnce() -> std::io::Result<()>) -> Result<()> {
        if !self.grant.is_writable {
            return Err(Errno::ROFS.into());
        }
        self.files.change(self.grant, 0, change)
    }
}
