//! Packed bytes to copy from.

use super::transfer::{Place, stream, transfer};

/// A range of the packed bytes of a slice or a [`Buffer`](super::Buffer).
#[derive(Clone, Copy, Debug)]
pub struct Source<'a>(Place<'a>);

// SAFETY: it only reads, from a shared slice or a buffer, and both of those are `Sync`.
unsafe impl Send for Source<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Source<'_> {}

impl<'a> From<&'a [u8]> for Source<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Self(Place::flat(bytes.as_ptr().cast_mut(), bytes.len()))
    }
}

impl<'a> Source<'a> {
    #[inline]
    pub(super) fn new(place: Place<'a>) -> Self {
        Self(place)
    }

    #[inline]
    pub(super) fn place(self) -> Place<'a> {
        self.0
    }

    /// The number of bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no bytes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    /// `len` bytes from `offset`, or as many of those as there are.
    #[inline]
    pub fn slice(self, offset: usize, len: usize) -> Self {
        Self(self.0.slice(offset, len))
    }

    /// Whether every run of it is a whole number of scalars of `width` bytes, a power of two.
    pub(crate) fn has_whole_scalars(&self, width: usize) -> bool {
        let Place { layout, start, .. } = self.0;
        layout.is_none_or(|layout| (layout.run_bits() | start as u64).is_multiple_of(width as u64))
    }

    /// Copies as many bytes as both sides have.
    #[inline]
    pub fn read(&self, into: &mut [u8]) {
        // SAFETY: the slice is writable.
        unsafe { transfer::<u8>(self.0, Place::flat(into.as_mut_ptr(), into.len())) }
    }

    /// As [`Self::read`], into bytes that another core will read.
    #[inline(always)]
    pub fn stream(&self, into: &mut [u8]) {
        // SAFETY: the slice is writable.
        unsafe { stream(self.0, Place::flat(into.as_mut_ptr(), into.len())) }
    }

    /// Copies the bytes to the end of `out`.
    #[inline]
    pub fn append_to(&self, out: &mut Vec<u8>) {
        out.reserve(self.len());
        let spare = Place::flat(out.spare_capacity_mut().as_mut_ptr().cast(), self.len());
        // SAFETY: that much was just reserved, and the transfer writes all of it.
        unsafe {
            transfer::<u8>(self.0, spare);
            out.set_len(out.len() + self.len());
        }
    }

    /// A copy of the bytes.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.len());
        self.append_to(&mut bytes);
        bytes
    }
}
