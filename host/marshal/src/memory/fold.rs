//! Applies an operator to buffers where they lie.

use std::mem::MaybeUninit;

use bytemuck::Pod;
use multiversion::multiversion;

use super::transfer::{Place, transfer};
use super::{Buffer, Source};

/// Fits the first-level cache three times, and is a multiple of a cache line and of every element.
const BLOCK_BYTES: usize = 3840;

/// Combines two arrays of one type of element.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernel {
    apply: unsafe fn(*const u8, *const u8, *mut u8, usize),
    pub element_size: usize,
}

/// An operator on elements as they are stored.
pub(crate) trait Combine {
    type Element: Pod;

    fn combine(left: Self::Element, right: Self::Element) -> Self::Element;
}

/// # Safety
///
/// `len` bytes must be readable at `left` and `right`, and writable at `to`.
#[inline(always)]
unsafe fn one_by_one<C: Combine>(left: *const u8, right: *const u8, to: *mut u8, len: usize) {
    let (left, right, to) = (
        left.cast::<C::Element>(),
        right.cast::<C::Element>(),
        to.cast::<C::Element>(),
    );
    for index in 0..len / size_of::<C::Element>() {
        // SAFETY: the element is within `len` bytes, and any bytes are a valid `Pod`.
        unsafe {
            let result = C::combine(
                left.add(index).read_unaligned(),
                right.add(index).read_unaligned(),
            );
            to.add(index).write_unaligned(result);
        }
    }
}

/// Reads `LANES` elements before it writes any. The compiler vectorises such a group even when the
/// output is an input, which it would not do for a plain loop.
///
/// # Safety
///
/// As for [`one_by_one`].
#[multiversion(targets("x86_64+avx2"))]
unsafe fn in_groups<C: Combine, const LANES: usize>(
    left: *const u8,
    right: *const u8,
    to: *mut u8,
    len: usize,
) {
    let group = size_of::<[C::Element; LANES]>();
    let mut done = 0;
    // SAFETY: each group, and then the rest, is within `len` bytes.
    unsafe {
        while len - done >= group {
            let mut results = left
                .add(done)
                .cast::<[C::Element; LANES]>()
                .read_unaligned();
            let operands = right
                .add(done)
                .cast::<[C::Element; LANES]>()
                .read_unaligned();
            for lane in 0..LANES {
                results[lane] = C::combine(results[lane], operands[lane]);
            }
            to.add(done)
                .cast::<[C::Element; LANES]>()
                .write_unaligned(results);
            done += group;
        }
        one_by_one::<C>(left.add(done), right.add(done), to.add(done), len - done);
    }
}

impl Kernel {
    /// For an operator that the processor has.
    pub(crate) const fn vectorised<C: Combine>() -> Self {
        Self {
            apply: const {
                match size_of::<C::Element>() {
                    1 | 2 => in_groups::<C, 32>,
                    4 => in_groups::<C, 16>,
                    _ => in_groups::<C, 8>,
                }
            },
            ..Self::scalar::<C>()
        }
    }

    pub(crate) const fn scalar<C: Combine>() -> Self {
        const { assert!(BLOCK_BYTES.is_multiple_of(size_of::<C::Element>())) };
        Self {
            apply: one_by_one::<C>,
            element_size: size_of::<C::Element>(),
        }
    }

    /// Sets each whole element that all inputs have, and `to` has from `offset`, to the inputs'
    /// combination, from the left.
    #[inline]
    pub(crate) fn fold(self, first: Source<'_>, others: &[Source<'_>], to: &Buffer, offset: usize) {
        let (first, to) = (first.place(), to.place().slice(offset, usize::MAX));
        if let [second] = others
            && let second = second.place()
            && first.layout.is_none()
            && second.layout.is_none()
            && to.layout.is_none()
        {
            // SAFETY: all three are flat and at least this long, and a buffer is writable.
            unsafe {
                (self.apply)(
                    first.origin,
                    second.origin,
                    to.origin,
                    to.len.min(first.len).min(second.len),
                )
            }
        } else {
            self.fold_in_blocks(first, others, to);
        }
    }

    /// `to` is a buffer's place. It is written last in each block, so it may also be any input.
    #[inline(never)]
    fn fold_in_blocks(self, first: Place<'_>, others: &[Source<'_>], to: Place<'_>) {
        #[repr(align(64))]
        struct Block(MaybeUninit<[u8; BLOCK_BYTES]>);
        let mut blocks = [const { Block(MaybeUninit::uninit()) }; 2];
        let [total, stage] = blocks
            .each_mut()
            .map(|block| block.0.as_mut_ptr().cast::<u8>());

        let len = others
            .iter()
            .map(Source::len)
            .fold(to.len.min(first.len), usize::min);
        let len = len - len % self.element_size;
        for offset in (0..len).step_by(BLOCK_BYTES) {
            let len = BLOCK_BYTES.min(len - offset);
            let flattened = |input: Place<'_>, stage: *mut u8| {
                let input = input.slice(offset, len);
                if input.layout.is_none() {
                    return input.origin;
                }
                // SAFETY: the stage is a block, which holds `len` bytes.
                unsafe { transfer::<u8>(input, Place::flat(stage, len)) };
                stage
            };
            let to = to.slice(offset, len);
            let mut left = flattened(first, total);
            for (index, input) in others.iter().enumerate() {
                let is_last = index + 1 == others.len();
                let result = if is_last && to.layout.is_none() {
                    to.origin
                } else {
                    total
                };
                // SAFETY: each pointer is to `len` flat bytes, and those read have been filled.
                unsafe { (self.apply)(left, flattened(input.place(), stage), result, len) };
                left = result;
            }
            if to.layout.is_some() || left != to.origin {
                // SAFETY: `left` is `len` filled bytes, and a buffer is writable.
                unsafe { transfer::<u8>(Place::flat(left, len), to) };
            }
        }
    }
}
