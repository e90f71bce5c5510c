//! Buffers as any thread may read them, and the permission to write one.

use super::transfer::Place;
use super::{Buffer, Memory, Source};
use crate::Datatype;

/// A [`Buffer`] as other threads hold it. They may read it, and must ask before they write it.
#[derive(Clone, Debug)]
pub struct PeerBuffer {
    pub(super) memory: Memory,
    pub(super) address: i64,
    pub(super) count: u64,
    pub(super) datatype: Datatype,
}

/// The lowest address that `count` items touch, and one past the highest. `count` is not zero.
#[inline]
pub(super) fn touched(address: i64, count: u64, datatype: &Datatype) -> (i128, i128) {
    let (low, high) = datatype.node().true_bounds;
    let reach = i128::from(count - 1) * i128::from(datatype.extent());
    let address = i128::from(address);
    (
        address + i128::from(low) + reach.min(0),
        address + i128::from(high) + reach.max(0),
    )
}

impl PeerBuffer {
    /// The buffer, if any thread may write it: it is the host's, or its guest's memory allows that.
    #[inline]
    pub fn writable(&self) -> Option<&Buffer> {
        self.writable_by(Memory::NONE)
    }

    /// As [`Self::writable`], for the rank whose memory is `own`, which may always write that.
    #[inline]
    pub fn writable_by(&self, own: &Memory) -> Option<&Buffer> {
        let memory = &self.memory;
        let is_own = || own.is_guest() && memory.base() == own.base();
        // SAFETY: a `Buffer` is a transparent wrapper of this.
        let buffer = unsafe { &*std::ptr::from_ref(self).cast::<Buffer>() };
        (!memory.is_guest() || memory.is_writable_by_peers() || is_own()).then_some(buffer)
    }

    /// The bytes of data.
    #[inline]
    pub fn len(&self) -> usize {
        (self.count * self.datatype.size()) as usize
    }

    /// Whether it has no data.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of items.
    #[inline]
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The type of each item.
    #[inline]
    pub fn datatype(&self) -> &Datatype {
        &self.datatype
    }

    /// The address of the first item in its memory.
    #[inline]
    pub fn address(&self) -> i64 {
        self.address
    }

    /// Whether its data is one run of bytes, in order.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let node = self.datatype.node();
        node.dense || self.is_empty() || (self.count == 1 && node.parts.layout.is_one_run())
    }

    /// Whether it is in a guest's memory.
    #[inline]
    pub fn is_guest(&self) -> bool {
        self.memory.is_guest()
    }

    /// `count` items from the one at index `first`, or as many of those as it has.
    #[inline]
    pub fn items(&self, first: u64, count: u64) -> Self {
        let first = first.min(self.count);
        // This can wrap only for a buffer without data, whose address is never used.
        let address = self
            .address
            .wrapping_add((first as i64).wrapping_mul(self.datatype.extent()));
        Self {
            address,
            count: count.min(self.count - first),
            ..self.clone()
        }
    }

    /// Its data, to copy from.
    #[inline(always)]
    pub fn source(&self) -> Source<'_> {
        Source::new(self.place())
    }

    #[inline(always)]
    pub(super) fn place(&self) -> Place<'_> {
        let node = self.datatype.node();
        let origin = self.memory.base().wrapping_offset(self.address as isize);
        if self.is_contiguous() {
            Place::flat(
                origin.wrapping_offset(node.true_bounds.0 as isize),
                self.len(),
            )
        } else {
            Place {
                origin,
                layout: Some(&node.stream),
                start: 0,
                len: self.len(),
            }
        }
    }

    /// The lowest address that it touches, and one past the highest. It is not empty.
    #[inline]
    pub fn span(&self) -> (i64, i64) {
        let (lowest, end) = touched(self.address, self.count, &self.datatype);
        (lowest as i64, end as i64)
    }
}
