//! The memory that a module's ranks start with. They share each page until they write to it.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::{io, slice};

use rustix::mm::{self, MapFlags};
use wasmpi_marshal::Memory;

use super::reservation::Reservation;
use super::shared::{ACCESS, Size, allow_view};

/// A custom section with an address of 8 bytes, and then whole pages of memory from there on.
pub const IMAGE_SECTION: &str = "wasmpi:image";
/// An image's address and length are multiples of this.
pub const WASM_PAGE: u64 = 64 << 10;

pub(crate) struct Image {
    /// A copy, since the program's file could be cut short under a running job.
    pages: File,
    size: Size,
    address: u64,
    /// While it is mapped, the limit on the job's memory sees all of it.
    _view: Reservation,
}

impl Image {
    /// From the `section` of a program's file.
    pub(crate) fn read(program: &File, section: Range<u64>) -> io::Result<Self> {
        let mut address = [0; size_of::<u64>()];
        let len = (section.end - section.start).saturating_sub(address.len() as u64);
        program.read_exact_at(&mut address, section.start)?;
        let address = u64::from_le_bytes(address);
        if len == 0 || !(address | len).is_multiple_of(WASM_PAGE) || address > u32::MAX.into() {
            return Err(io::Error::other("it is not whole pages of a memory"));
        }
        let (pages, size) = (wasmpi_platform::anonymous_file()?, Size::new(len as usize));
        pages.set_len(len)?;
        let view = Reservation::new(size.bytes())?;
        let start = view.pointer(&view.addresses());
        let flags = MapFlags::SHARED | MapFlags::FIXED;
        // SAFETY: the range is the reservation's, and the file is as long and is mapped nowhere else yet.
        let bytes = unsafe {
            mm::mmap(start.cast(), size.bytes(), ACCESS, flags, &pages, 0)?;
            slice::from_raw_parts_mut(start, size.bytes())
        };
        program.read_exact_at(bytes, section.end - len)?;
        Ok(Self {
            pages,
            size,
            address,
            _view: view,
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
