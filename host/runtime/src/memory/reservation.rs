//! Addresses that are reserved from the kernel, and opened piece by piece.

use std::io;
use std::ops::Range;
use std::ptr;

use rustix::mm::{self, Advice, MapFlags, MprotectFlags, ProtFlags};

/// Addresses that are given back when this is dropped. Only opened parts can be touched.
pub(super) struct Reservation(Range<usize>);

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and whatever points into it holds this value.
        let _ = unsafe { mm::munmap(ptr::with_exposed_provenance_mut(self.0.start), self.0.len()) };
    }
}

impl Reservation {
    pub(super) fn new(len: usize) -> io::Result<Self> {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: the kernel chooses an unused address.
        let start = unsafe { mm::mmap_anonymous(ptr::null_mut(), len, ProtFlags::empty(), flags) }?;
        let reservation = Self(start.expose_provenance()..start.addr() + len);
        reservation.advise(reservation.addresses(), wasmpi_platform::SMALL_PAGES);
        Ok(reservation)
    }

    pub(super) fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }

    /// Gives away its first `len` addresses, if it has so many.
    pub(super) fn split_off_front(&mut self, len: usize) -> Option<Self> {
        let front = self.0.start..self.0.start + len;
        (front.end <= self.0.end).then(|| {
            self.0.start = front.end;
            Self(front)
        })
    }

    pub(super) fn pointer(&self, addresses: &Range<usize>) -> *mut u8 {
        assert!(self.0.start <= addresses.start && addresses.end <= self.0.end);
        ptr::with_exposed_provenance_mut(addresses.start)
    }

    pub(super) fn open(&self, addresses: Range<usize>) -> io::Result<()> {
        let access = MprotectFlags::READ | MprotectFlags::WRITE;
        // SAFETY: `pointer` checks that the range is ours, and more access breaks nothing.
        Ok(unsafe { mm::mprotect(self.pointer(&addresses).cast(), addresses.len(), access) }?)
    }

    pub(super) fn advise(&self, addresses: Range<usize>, page_size: Advice) {
        // SAFETY: as in `open`; advice on the size of pages leaves their contents alone. A kernel
        // without huge pages refuses it, which is as good.
        let _ = unsafe { mm::madvise(self.pointer(&addresses).cast(), addresses.len(), page_size) };
    }
}
