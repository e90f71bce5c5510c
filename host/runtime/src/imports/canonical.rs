//! The component model's canonical ABI, for core modules: how a WIT value lies in a call's flat
//! arguments and in memory. Wasmtime does the same for components.
//!
//! Others may write the guest's memory meanwhile, so each byte is copied out once, before it is
//! looked at.

pub(super) mod definitions;
mod primitives;
mod realloc;

use wasmpi_marshal::{Memory, Span};
use wasmtime::{Result, ensure};

pub(super) use self::realloc::Lowerer;
pub(crate) use self::realloc::Realloc;

/// No type is larger, apart from what its lists hold.
const LARGEST_TYPE: usize = 256;

/// The room that a type takes.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(super) size: usize,
    pub(super) align: usize,
    pub(super) flats: usize,
}

impl Shape {
    pub(super) const fn scalar(size: usize) -> Self {
        Self {
            size,
            align: size,
            flats: 1,
        }
    }

    pub(super) const fn record(mut fields: &[Self]) -> Self {
        let (mut size, mut align, mut flats) = (0_usize, 1, 0);
        while let [field, rest @ ..] = fields {
            size = size.next_multiple_of(field.align) + field.size;
            (align, flats, fields) = (larger(align, field.align), flats + field.flats, rest);
        }
        let size = size.next_multiple_of(align);
        Self { size, align, flats }
    }

    /// A byte that names the case, then room for any payload.
    pub(super) const fn variant(mut cases: &[Self]) -> Self {
        assert!(cases.len() <= 256);
        let mut payload = Self::record(&[]);
        while let [case, rest @ ..] = cases {
            payload = Self {
                size: larger(payload.size, case.size),
                align: larger(payload.align, case.align),
                flats: larger(payload.flats, case.flats),
            };
            cases = rest;
        }
        Self::record(&[Self::scalar(1), payload])
    }
}

const fn larger(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

/// A WIT type.
pub(crate) trait Canonical: Sized {
    const SHAPE: Shape;

    /// Reads a value from the start of `input`.
    fn lift(input: impl Input, lifter: &mut Lifter<'_>) -> Result<Self>;

    /// Writes it at the start of `bytes`.
    fn lower(self, bytes: &mut [u8], lowerer: &mut Lowerer<'_, '_>) -> Result<()>;

    /// Reads the items of a list.
    fn lift_all(items: Span<'_>, lifter: &mut Lifter<'_>) -> Result<Vec<Self>> {
        let mut list = Vec::with_capacity(items.len() / Self::SHAPE.size);
        for offset in (0..items.len()).step_by(Self::SHAPE.size) {
            list.push(lifter.load(items.after(offset))?);
        }
        Ok(list)
    }

    /// The bytes of a list's items.
    fn lower_all(items: Vec<Self>, lowerer: &mut Lowerer<'_, '_>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; items.len() * Self::SHAPE.size];
        for (item, bytes) in items.into_iter().zip(bytes.chunks_mut(Self::SHAPE.size)) {
            item.lower(bytes, lowerer)?;
        }
        Ok(bytes)
    }
}

/// Where a value is read from: flat arguments, or bytes that were copied out of the guest.
pub(crate) trait Input: Copy {
    /// The number that it starts with, which has `size` bytes in memory.
    fn scalar(self, size: usize) -> u64;

    /// The field of a record that follows `position`, which moves past it.
    fn field(self, position: &mut usize, shape: Shape) -> Self;

    /// The payload of a variant with this `shape`.
    fn payload(self, shape: Shape) -> Self;
}

impl Input for &[u64] {
    #[inline(always)]
    fn scalar(self, _: usize) -> u64 {
        self[0]
    }

    #[inline(always)]
    fn field(self, position: &mut usize, shape: Shape) -> Self {
        *position += shape.flats;
        &self[*position - shape.flats..]
    }

    #[inline(always)]
    fn payload(self, _: Shape) -> Self {
        &self[1..]
    }
}

impl Input for &[u8] {
    #[inline(always)]
    fn scalar(self, size: usize) -> u64 {
        let mut word = [0; 8];
        word[..size].copy_from_slice(&self[..size]);
        u64::from_le_bytes(word)
    }

    #[inline(always)]
    fn field(self, position: &mut usize, shape: Shape) -> Self {
        &self[field_offset(position, shape)..]
    }

    #[inline(always)]
    fn payload(self, shape: Shape) -> Self {
        &self[shape.align..]
    }
}

/// Where in memory the field that follows `position` starts. `position` moves past it.
#[inline(always)]
pub(super) fn field_offset(position: &mut usize, shape: Shape) -> usize {
    *position = position.next_multiple_of(shape.align) + shape.size;
    *position - shape.size
}

/// Copies one call's arguments out of a guest.
pub(crate) struct Lifter<'a> {
    memory: &'a Memory,
    /// The bytes that its lists may still take. They can overlap, and so exceed the guest's memory.
    allowance: usize,
}

impl<'a> Lifter<'a> {
    #[inline]
    pub(super) fn new(memory: &'a Memory, allowance: usize) -> Self {
        Self { memory, allowance }
    }

    /// `count` values of `T` from `address`.
    pub(super) fn items<T: Canonical>(&mut self, address: u32, count: u32) -> Result<Span<'a>> {
        let items = (self.memory).span(address.into(), count as usize * T::SHAPE.size)?;
        let held = count as usize * size_of::<T>();
        ensure!(
            held <= self.allowance,
            "the lists and strings of one call are too long"
        );
        self.allowance -= held;
        Ok(items)
    }

    /// The value that `span` starts with.
    #[inline]
    pub(super) fn load<T: Canonical>(&mut self, span: Span<'_>) -> Result<T> {
        let mut bytes = buffer_for::<T>();
        span.copy_to(&mut bytes[..T::SHAPE.size]);
        T::lift(&bytes[..], self)
    }
}

#[inline(always)]
pub(super) fn buffer_for<T: Canonical>() -> [u8; LARGEST_TYPE] {
    const { assert!(T::SHAPE.size <= LARGEST_TYPE) };
    [0; LARGEST_TYPE]
}
