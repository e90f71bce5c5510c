//! Runs of bytes by address, for the system calls and libraries that move them between nodes.

use std::marker::PhantomData;

use super::{Buffer, Source};

/// Contiguous bytes that stay readable for `'a`, and that a guest may be changing.
#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    address: *const u8,
    len: usize,
    bytes: PhantomData<&'a [u8]>,
}

impl<'a> From<&'a [u8]> for Span<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self {
            address: bytes.as_ptr(),
            len: bytes.len(),
            bytes: PhantomData,
        }
    }
}

impl Span<'_> {
    /// # Safety
    ///
    /// `len` bytes from `address` must stay readable for the lifetime.
    #[inline]
    pub(super) unsafe fn new(address: *const u8, len: usize) -> Self {
        Self {
            address,
            len,
            bytes: PhantomData,
        }
    }

    /// The first byte.
    pub fn address(&self) -> *const u8 {
        self.address
    }

    /// The number of bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Its first `len` bytes, or all if it has fewer.
    pub fn first(self, len: usize) -> Self {
        Self {
            len: len.min(self.len),
            ..self
        }
    }

    /// What follows its first `len` bytes.
    pub fn after(self, len: usize) -> Self {
        let len = len.min(self.len);
        Self {
            address: self.address.wrapping_add(len),
            len: self.len - len,
            ..self
        }
    }

    /// Copies as many bytes as both sides have.
    #[inline]
    pub fn copy_to(self, into: &mut [u8]) {
        // SAFETY: the span is readable, and cannot overlap a slice that is borrowed for writing.
        unsafe {
            self.address
                .copy_to_nonoverlapping(into.as_mut_ptr(), self.len.min(into.len()))
        }
    }
}

/// Contiguous bytes that stay writable for `'a`.
#[derive(Debug)]
pub struct Room<'a> {
    address: *mut u8,
    len: usize,
    bytes: PhantomData<&'a mut [u8]>,
}

impl<'a> From<&'a mut [u8]> for Room<'a> {
    fn from(bytes: &'a mut [u8]) -> Self {
        Self {
            address: bytes.as_mut_ptr(),
            len: bytes.len(),
            bytes: PhantomData,
        }
    }
}

impl Room<'_> {
    /// # Safety
    ///
    /// `len` bytes from `address` must stay writable for the lifetime.
    #[inline]
    pub(super) unsafe fn new(address: *mut u8, len: usize) -> Self {
        Self {
            address,
            len,
            bytes: PhantomData,
        }
    }

    /// The first byte.
    pub fn address(&self) -> *mut u8 {
        self.address
    }

    /// The number of bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Its first `len` bytes, or all if it has fewer.
    pub fn first(self, len: usize) -> Self {
        Self {
            len: len.min(self.len),
            ..self
        }
    }

    /// Copies as much of `from` as fits to its start, which it then leaves behind. Returns how much.
    #[inline]
    pub fn fill(&mut self, from: &[u8]) -> usize {
        let len = from.len().min(self.len);
        // SAFETY: that much of the room is writable, and no reference points into it.
        unsafe { self.address.copy_from_nonoverlapping(from.as_ptr(), len) };
        (self.address, self.len) = (self.address.wrapping_add(len), self.len - len);
        len
    }

    /// Copies as much of `from` as fits to its start. Returns how much.
    pub fn copy_from(self, from: Span<'_>) -> usize {
        let len = from.len.min(self.len);
        // SAFETY: that much of the span is readable and of the room writable; they may overlap.
        unsafe { self.address.copy_from(from.address, len) };
        len
    }
}

impl<'a> Source<'a> {
    /// Its bytes, if they are one run.
    pub fn span(self) -> Option<Span<'a>> {
        let place = self.place();
        let span = Span {
            address: place.origin,
            len: place.len,
            bytes: PhantomData,
        };
        place.layout.is_none().then_some(span)
    }
}

impl Buffer {
    /// Its bytes from `offset` on, if they are one run. Filling them counts as [`Self::write`].
    pub fn room(&self, offset: usize) -> Option<Room<'_>> {
        let place = self.place().slice(offset, usize::MAX);
        let room = Room {
            address: place.origin,
            len: place.len,
            bytes: PhantomData,
        };
        place.layout.is_none().then_some(room)
    }
}
