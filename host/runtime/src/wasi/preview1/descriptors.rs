//! The functions on an open descriptor.

use std::io::SeekFrom;

use rustix::fs::OFlags;
use rustix::io::Errno;

use super::{Call, file_type, new_times};
use crate::wasi::WORKING_FOLDER;
use crate::wasi::descriptor::Descriptor;
use crate::wasi::error::Result;
use crate::wasi::files::{File, Listing};

pub(super) const APPEND: u32 = 1;
pub(super) const NONBLOCKING: u32 = 1 << 2;
/// Of data, of reads and of everything.
pub(super) const ANY_SYNC: u32 = 1 << 1 | 1 << 3 | SYNC;
const SYNC: u32 = 1 << 4;

/// Rights only tell the C library how a descriptor was opened, and whether it is a terminal.
const ALL_RIGHTS: u64 = (1 << 30) - 1;
/// To read a file, and to read a directory.
pub(super) const READ_RIGHTS: u64 = 1 << 1 | 1 << 14;
pub(super) const WRITE_RIGHT: u64 = 1 << 6;
/// To seek, and to tell.
const SEEK_RIGHTS: u64 = 1 << 2 | 1 << 5;

const FROM_START: u32 = 0;
pub(super) const FROM_POSITION: u32 = 1;
const FROM_END: u32 = 2;
const LAST_ADVICE: u32 = 5;

/// Linux's `IOV_MAX`, and the most that it moves in one call.
const MOST_VECTORS: u32 = 1024;
const MOST_BYTES: u32 = 0x7fff_f000;
const ROOT_NAME: &[u8] = b"/";

impl Call<'_> {
    fn descriptor(&self, number: u32) -> Result<&Descriptor> {
        self.wasi.descriptors.get(number)
    }

    /// The addresses and lengths in a list of `iovec`.
    fn vectors(&self, list: u32, count: u32) -> Result<impl Iterator<Item = (u64, usize)>> {
        let mut left = MOST_BYTES;
        let vectors = self.load_list(list, count, MOST_VECTORS)?.into_iter();
        Ok(vectors.map(u64::from_le_bytes).map(move |vector| {
            let len = left.min((vector >> 32) as u32);
            left -= len;
            (vector & u64::from(u32::MAX), len as usize)
        }))
    }

    pub(super) fn fd_read(
        &self,
        number: u32,
        list: u32,
        count: u32,
        offset: Option<u64>,
        result: u32,
    ) -> Result<()> {
        let descriptor = self.descriptor(number)?;
        let rooms = self
            .vectors(list, count)?
            .map(|(address, len)| Ok(self.memory.room(address, len)?));
        let mut rooms = rooms.collect::<Result<Vec<_>>>()?;
        self.store_size(result, descriptor.read(&mut rooms, offset)?)
    }

    pub(super) fn fd_write(
        &self,
        number: u32,
        list: u32,
        count: u32,
        offset: Option<u64>,
        result: u32,
    ) -> Result<()> {
        let descriptor = self.descriptor(number)?;
        let spans = self
            .vectors(list, count)?
            .map(|(address, len)| Ok(self.memory.span(address, len)?));
        let spans = spans.collect::<Result<Vec<_>>>()?;
        self.store_size(result, descriptor.write(&spans, offset)?)
    }

    pub(super) fn fd_seek(&self, number: u32, offset: i64, whence: u32, result: u32) -> Result<()> {
        let descriptor = self.descriptor(number)?;
        let to = match whence {
            FROM_START => SeekFrom::Start(offset as u64),
            FROM_POSITION => SeekFrom::Current(offset),
            FROM_END => SeekFrom::End(offset),
            _ => return Err(Errno::INVAL.into()),
        };
        let position = match descriptor {
            Descriptor::File(file) => file.seek(to)?,
            stream if stream.is_stream() => return Err(Errno::SPIPE.into()),
            _ => 0,
        };
        self.store_words(result, [position])
    }

    pub(super) fn fd_close(&mut self, number: u32) -> Result<()> {
        self.wasi.descriptors.take(number)?.flush()
    }

    pub(super) fn fd_renumber(&mut self, from: u32, to: u32) -> Result<()> {
        self.descriptor(to)?;
        let descriptor = self.wasi.descriptors.take(from)?;
        self.wasi.descriptors.put(descriptor, to)
    }

    /// Advice changes no result, and is not passed on.
    pub(super) fn fd_advise(&self, number: u32, advice: u32) -> Result<()> {
        self.wasi.file(number, Errno::SPIPE)?;
        (advice <= LAST_ADVICE)
            .then_some(())
            .ok_or(Errno::INVAL.into())
    }

    pub(super) fn fd_allocate(&self, number: u32, offset: u64, len: u64) -> Result<()> {
        self.wasi.file(number, Errno::NODEV)?.allocate(offset, len)
    }

    pub(super) fn fd_sync(&self, number: u32, only_data: bool) -> Result<()> {
        self.descriptor(number)?.sync(only_data)
    }

    pub(super) fn fd_fdstat_get(&self, number: u32, result: u32) -> Result<()> {
        let descriptor = match number {
            WORKING_FOLDER => &Descriptor::Root,
            _ => self.descriptor(number)?,
        };
        let host = (descriptor.file(Errno::BADF)).map_or(Ok(OFlags::empty()), File::flags)?;
        let flags = [
            (OFlags::APPEND, APPEND),
            (OFlags::NONBLOCK, NONBLOCKING),
            (OFlags::SYNC, SYNC),
        ];
        let flags: u32 = flags
            .map(|(flag, bit)| u32::from(host.contains(flag)) * bit)
            .iter()
            .sum();
        let lacking = u64::from(!descriptor.is_readable()) * READ_RIGHTS
            + u64::from(!descriptor.is_writable()) * WRITE_RIGHT
            + u64::from(descriptor.is_stream()) * SEEK_RIGHTS;
        let head = file_type(descriptor.kind()) | u64::from(flags) << 16;
        self.store_words(result, [head, ALL_RIGHTS & !lacking, ALL_RIGHTS])
    }

    pub(super) fn fd_fdstat_set_flags(&self, number: u32, flags: u32) -> Result<()> {
        match self.descriptor(number)? {
            Descriptor::File(file) => file.set_flags(flags & APPEND != 0, flags & NONBLOCKING != 0),
            Descriptor::Input(_) if flags & NONBLOCKING != 0 => Err(Errno::NOTSUP.into()),
            _ => Ok(()),
        }
    }

    pub(super) fn fd_filestat_get(&self, number: u32, result: u32) -> Result<()> {
        self.store_status(result, &self.descriptor(number)?.status()?)
    }

    pub(super) fn fd_filestat_set_size(&self, number: u32, size: u64) -> Result<()> {
        self.wasi.file(number, Errno::INVAL)?.set_size(size)
    }

    pub(super) fn fd_filestat_set_times(
        &self,
        number: u32,
        accessed: u64,
        modified: u64,
        flags: u32,
    ) -> Result<()> {
        (self.wasi.file(number, Errno::PERM)?).set_times(new_times(accessed, modified, flags)?)
    }

    fn check_preopened(&self, number: u32) -> Result<()> {
        let is_root = matches!(self.descriptor(number)?, Descriptor::Root);
        is_root.then_some(()).ok_or(Errno::BADF.into())
    }

    pub(super) fn fd_prestat_get(&self, number: u32, result: u32) -> Result<()> {
        self.check_preopened(number)?;
        self.store_words(result, [(ROOT_NAME.len() as u64) << 32])
    }

    pub(super) fn fd_prestat_dir_name(&self, number: u32, buffer: u32, len: u32) -> Result<()> {
        self.check_preopened(number)?;
        if (len as usize) < ROOT_NAME.len() {
            return Err(Errno::NAMETOOLONG.into());
        }
        self.store(buffer, ROOT_NAME)
    }

    /// A cookie is the number of an entry. The last one that is stored may be cut short.
    pub(super) fn fd_readdir(
        &self,
        number: u32,
        buffer: u32,
        len: u32,
        mut cookie: u64,
        result: u32,
    ) -> Result<()> {
        let directory = self.wasi.file(number, Errno::NOTDIR)?;
        let mut room = self.memory.room(buffer.into(), len as usize)?;
        let mut slot = directory.listing.lock();
        let listing = match &mut *slot {
            Some(listing) => listing,
            slot => slot.insert(Listing::new(directory)?),
        };
        while !room.is_empty()
            && let Some(entry) = listing.entry(cookie)?
        {
            cookie += 1;
            let name = entry.file_name().to_bytes();
            let name_and_type = name.len() as u64 | file_type(entry.file_type()) << 32;
            room.fill(
                [cookie, entry.ino(), name_and_type]
                    .map(u64::to_le_bytes)
                    .as_flattened(),
            );
            room.fill(name);
        }
        self.store_size(result, len as usize - room.len())
    }
}
