//! The memory that a module's ranks start with. They share each page until they write to it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use rustix::mm::{self, MapFlags};
use wasmpi_marshal::Memory;

use super::shared::{ACCESS, Size, allow_view};

/// A custom section with an address of 8 bytes, and then whole pages of memory from there on.
pub const IMAGE_SECTION: &str = "wasmpi:image";
const WASM_PAGE: u64 = 64 << 10;

pub(crate) struct Image {
    /// A copy, since the program's file could be cut short under a running job.
    pages: File,
    size: Size,
    address: u64,
}

impl Image {
    /// From the `section` of a program's file.
    pub(crate) fn read(mut program: &File, section: Range<u64>) -> io::Result<Self> {
        let mut address = [0; size_of::<u64>()];
        let len = (section.end - section.start).saturating_sub(address.len() as u64);
        program.seek(SeekFrom::Start(section.start))?;
        program.read_exact(&mut address)?;
        let address = u64::from_le_bytes(address);
        if len == 0 || !(address | len).is_multiple_of(WASM_PAGE) || address > u32::MAX.into() {
            return Err(io::Error::other("it is not whole pages of a memory"));
        }
        let mut pages = wasmpi_platform::anonymous_file()?;
        if io::copy(&mut program.take(len), &mut pages)? < len {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Self {
            pages,
            size: Size::new(len as usize),
            address,
        })
    }

    /// The size in pages of the smallest memory that holds it.
    pub(crate) fn least_pages(&self) -> u64 {
        (self.address + self.size.bytes() as u64) / WASM_PAGE
    }

    pub(crate) fn map_into(&self, memory: &Memory) -> io::Result<()> {
        let len = self.size.bytes();
        let room = memory.room(self.address, len).ok().filter(|room| {
            let is_aligned = (room.address().addr()).is_multiple_of(rustix::param::page_size());
            is_aligned && memory.is_writable_by_peers()
        });
        let room = room.ok_or_else(|| io::Error::other("it lies outside the module's memory"))?;
        allow_view()?;
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE | MapFlags::FIXED;
        // SAFETY: these are whole open pages of a module's memory, which any thread may write at any
        // time. They stay accessible, since the file never shrinks.
        unsafe { mm::mmap(room.address().cast(), len, ACCESS, flags, &self.pages, 0) }?;
        Ok(())
    }
}
