//! Buffers, and the check that every guest address goes through.

use std::marker::PhantomData;
use std::ops::Deref;

use super::peer::touched;
use super::transfer::{stream, transfer};
use super::{Memory, Owner, PeerBuffer, Source};
use crate::limits::MAX_BUFFER_BYTES;
use crate::{Cause, Datatype, Error};

/// Items of a datatype, all of whose bytes are inside a memory, that this thread may write. It cannot
/// go to another thread, which gets a [`PeerBuffer`].
///
/// ```compile_fail
/// fn send(_: impl Send) {}
/// send(wasmpi_marshal::Buffer::empty());
/// ```
#[derive(Clone, Debug)]
#[repr(transparent)]
pub struct Buffer(PeerBuffer, PhantomData<*mut u8>);

impl Deref for Buffer {
    type Target = PeerBuffer;

    #[inline(always)]
    fn deref(&self) -> &PeerBuffer {
        &self.0
    }
}

impl From<Buffer> for PeerBuffer {
    #[inline(always)]
    fn from(buffer: Buffer) -> Self {
        buffer.0
    }
}

impl Buffer {
    #[inline(always)]
    fn checked(memory: Memory, address: i64, count: u64, datatype: Datatype) -> Self {
        Self(
            PeerBuffer {
                memory,
                address,
                count,
                datatype,
            },
            PhantomData,
        )
    }

    /// Checks that `count` items from `address` are inside `memory`. An empty buffer may have any
    /// address. In a guest, address 0 is `MPI_BOTTOM`.
    #[inline(always)]
    pub fn new(
        memory: &Memory,
        address: i64,
        count: u64,
        datatype: &Datatype,
    ) -> Result<Self, Error> {
        let node = datatype.node();
        // With every term below 2^32, the end cannot overflow.
        let is_plain = node.dense
            && node.true_bounds.0 == 0
            && (address.wrapping_sub(1) as u64 | count | node.size) >> 31 == 0;
        if is_plain && memory.contains(address as u64, address as u64 + count * node.size) {
            return Ok(Self::checked(
                memory.clone(),
                address,
                count,
                datatype.clone(),
            ));
        }
        let datatype = Self::check(memory, address, count, datatype)?;
        Ok(Self::checked(memory.clone(), address, count, datatype))
    }

    /// Gives the datatype to use, which differs only for displacements that were computed in 32 bits
    /// from addresses past 2 GiB.
    #[inline(never)]
    fn check(
        memory: &Memory,
        address: i64,
        count: u64,
        datatype: &Datatype,
    ) -> Result<Datatype, Error> {
        let (size, limit) = (datatype.size(), MAX_BUFFER_BYTES);
        let bytes = count.saturating_mul(size);
        if bytes == 0 {
            return Ok(datatype.clone());
        }
        if bytes > limit {
            return Err(Cause::BufferTooLarge { count, size, limit }.into());
        }
        let is_bottom = address == 0 && memory.is_guest();
        let is_inside =
            |(lowest, end): (i128, i128)| match (u64::try_from(lowest), u64::try_from(end)) {
                (Ok(lowest), Ok(end)) => memory.contains(lowest, end),
                _ => false,
            };
        let (mut datatype, mut span) = (datatype.clone(), touched(address, count, datatype));
        if !is_inside(span) && memory.is_guest() && u32::try_from(address).is_ok() {
            let wrapped = datatype.with_layout(datatype.node().parts.layout.wrapped(address)?)?;
            let wrapped_span = touched(address, count, &wrapped);
            if is_inside(wrapped_span) {
                (datatype, span) = (wrapped, wrapped_span);
            }
        }
        let (lowest, end) = span;
        if is_bottom && lowest == 0 {
            return Err(Cause::NullBuffer { bytes }.into());
        }
        if !is_inside(span) {
            return Err(memory.refuse(address, lowest, end));
        }
        Ok(datatype)
    }

    /// These bytes as `MPI_BYTE`, in host memory.
    pub fn from_vec(bytes: Vec<u8>) -> Self {
        let count = bytes.len() as u64;
        Self::checked(Memory::host(bytes), 0, count, Datatype::byte().clone())
    }

    /// Zeroed, contiguous host memory with the signature of `count` items of `datatype`.
    ///
    /// # Panics
    ///
    /// If that much cannot be allocated; the caller bounds it.
    pub fn scratch(count: u64, datatype: &Datatype) -> Self {
        let bytes = usize::try_from(count.saturating_mul(datatype.size())).unwrap_or(usize::MAX);
        Self::checked(Memory::host(vec![0; bytes]), 0, count, datatype.compacted())
    }

    /// No bytes.
    #[inline]
    pub fn empty() -> Self {
        Self::checked(Memory(Owner::Nobody), 0, 0, Datatype::byte().clone())
    }

    /// The memory that it is in.
    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// As [`PeerBuffer::items`].
    #[inline]
    pub fn items(&self, first: u64, count: u64) -> Self {
        Self(self.0.items(first, count), PhantomData)
    }

    /// Other items at `offset` in this run of bytes, if they have data and all of it is inside.
    #[inline(always)]
    pub fn inner(&self, offset: i64, count: u64, datatype: &Datatype) -> Option<Self> {
        let own = self.datatype.node();
        if !own.dense || !(1..=MAX_BUFFER_BYTES).contains(&count.checked_mul(datatype.size())?) {
            return None;
        }
        let (lowest, end) = touched(offset, count, datatype);
        let address = (self.address.checked_add(own.true_bounds.0)?).checked_add(offset)?;
        if lowest < 0 || end > self.len() as i128 {
            return None;
        }
        let (memory, datatype) = (self.memory.clone(), datatype.clone());
        Some(Self::checked(memory, address, count, datatype))
    }

    /// Copies as much of `from` as fits, to `offset` in this buffer's packed stream.
    #[inline(always)]
    pub fn write(&self, offset: usize, from: Source<'_>) {
        // SAFETY: the place is of a checked buffer, which is writable.
        unsafe { transfer::<u8>(from.place(), self.place().slice(offset, usize::MAX)) }
    }

    /// Like [`Self::write`], into a buffer that another core will read.
    pub fn stream(&self, offset: usize, from: Source<'_>) {
        // SAFETY: as in `write`.
        unsafe { stream(from.place(), self.place().slice(offset, usize::MAX)) }
    }

    /// Like [`Self::write`], for little-endian words. They go from registers straight to their place:
    /// a wide copy of bytes that narrow stores have just assembled stalls the processor.
    #[inline(always)]
    pub fn write_words<const N: usize>(&self, offset: usize, words: [u64; N]) {
        let to = self.place().slice(offset, usize::MAX);
        if to.layout.is_some() || to.len < size_of_val(&words) {
            return self.write(offset, words.map(u64::to_le_bytes).as_flattened().into());
        }
        for (index, word) in words.into_iter().enumerate() {
            // SAFETY: the place is writable, flat and long enough.
            unsafe {
                to.origin
                    .cast::<u64>()
                    .add(index)
                    .write_unaligned(word.to_le())
            };
        }
    }

    /// Like [`Self::write`], but reverses the bytes of each scalar of `width` bytes. Both sides'
    /// runs must be whole scalars for the result to mean anything.
    pub(crate) fn write_swapped(&self, offset: usize, from: Source<'_>, width: usize) {
        let (from, to) = (from.place(), self.place().slice(offset, usize::MAX));
        // SAFETY: as in `write`.
        unsafe {
            match width {
                2 => transfer::<u16>(from, to),
                4 => transfer::<u32>(from, to),
                8 => transfer::<u64>(from, to),
                16 => transfer::<u128>(from, to),
                _ => transfer::<u8>(from, to),
            }
        }
    }
}
