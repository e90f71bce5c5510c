//! Converts runs of one basic type between representations.

use rustc_apfloat::ieee::{Double, Quad, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use crate::basic::{Basic, Kind, Width};
use crate::representation::LongDouble;
use crate::{Cause, Error, Representation};

/// What happens to a scalar on its way from one representation to another.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Change {
    /// Each group of this many bytes is reversed. For 1, that is no change.
    Swap(usize),
    Recode,
}

impl Change {
    pub(crate) const NONE: Self = Self::Swap(1);

    pub(crate) fn of(width: Width, from: Representation, to: Representation) -> Self {
        let bytes = width.bytes(from);
        if bytes != width.bytes(to)
            || (width == Width::LongDouble && from.long_double() != to.long_double())
        {
            Self::Recode
        } else if from.is_big_endian() == to.is_big_endian() {
            Self::NONE
        } else {
            Self::Swap(bytes)
        }
    }
}

/// `count` scalars, whose distances in the input and in the output are `steps`.
pub(crate) struct Column<'a> {
    pub count: usize,
    pub input: &'a [u8],
    pub output: &'a mut [u8],
    pub steps: (usize, usize),
}

impl Column<'_> {
    /// Applies `convert` to the bits of each scalar, given whether each side is big-endian.
    #[inline(always)]
    fn map<const FROM: usize, const TO: usize>(
        self,
        big_endian: (bool, bool),
        mut convert: impl FnMut(u128) -> u128,
    ) {
        for index in 0..self.count {
            let mut bytes = [0; 16];
            bytes[..FROM].copy_from_slice(&self.input[index * self.steps.0..][..FROM]);
            let bits = convert(ordered::<FROM>(u128::from_le_bytes(bytes), big_endian.0));
            let bytes = ordered::<TO>(bits, big_endian.1).to_le_bytes();
            self.output[index * self.steps.1..][..TO].copy_from_slice(&bytes[..TO]);
        }
    }
}

/// Reverses the lowest `N` bytes, if asked.
#[inline(always)]
fn ordered<const N: usize>(bits: u128, reverse: bool) -> u128 {
    match N {
        _ if !reverse => bits,
        16 => bits.swap_bytes(),
        _ => ((bits as u64).swap_bytes() >> (64 - 8 * N)).into(),
    }
}

/// Converts a column of the scalars of `basic`. An integer that does not fit becomes the nearest that
/// does, and is the error.
pub(crate) fn convert(
    basic: &Basic,
    from: Representation,
    to: Representation,
    column: Column<'_>,
) -> Result<(), Error> {
    let orders = (from.is_big_endian(), to.is_big_endian());
    let is_recoded = Change::of(basic.width, from, to) == Change::Recode;
    match (basic.width.bytes(from), basic.width.bytes(to)) {
        (2, 4) => return resize_integers::<2, 4>(basic, orders, column),
        (4, 2) => return resize_integers::<4, 2>(basic, orders, column),
        (4, 8) => return resize_integers::<4, 8>(basic, orders, column),
        (8, 4) => return resize_integers::<8, 4>(basic, orders, column),
        (8, 16) => column.map::<8, 16>(orders, |bits| reformatted(bits, from, to)),
        (16, 8) => column.map::<16, 8>(orders, |bits| reformatted(bits, from, to)),
        _ if is_recoded => column.map::<16, 16>(orders, |bits| reformatted(bits, from, to)),
        (2, _) => reorder::<2>(orders, column),
        (4, _) => reorder::<4>(orders, column),
        (8, _) => reorder::<8>(orders, column),
        (16, _) => reorder::<16>(orders, column),
        _ => reorder::<1>(orders, column),
    }
    Ok(())
}

fn reorder<const N: usize>((from, to): (bool, bool), column: Column<'_>) {
    column.map::<N, N>((from != to, false), |bits| bits);
}

fn resize_integers<const FROM: usize, const TO: usize>(
    basic: &Basic,
    orders: (bool, bool),
    column: Column<'_>,
) -> Result<(), Error> {
    let is_signed = basic.kind == Kind::Signed;
    let extended = |bits: u64, bytes: usize| {
        let (top, unused) = (bits << (64 - 8 * bytes), 64 - 8 * bytes);
        if is_signed {
            (top as i64 >> unused) as u64
        } else {
            top >> unused
        }
    };
    let mut misfit = None;
    column.map::<FROM, TO>(orders, |bits| {
        let value = extended(bits as u64, FROM);
        if FROM < TO || extended(value, TO) == value {
            return value.into();
        }
        let value = if is_signed {
            i128::from(value as i64)
        } else {
            value.into()
        };
        let limit = 1 << (8 * TO - usize::from(is_signed));
        misfit.get_or_insert(value);
        value.clamp(-limit, limit - 1) as u128
    });
    misfit.map_or(Ok(()), |value| {
        Err(Cause::ValueTooLarge {
            value,
            datatype: basic.name,
            width: TO,
        }
        .into())
    })
}

/// A `long double` in another format. Binary128 holds every value of the others exactly, so going
/// through it rounds only once.
fn reformatted(bits: u128, from: Representation, to: Representation) -> u128 {
    const X87_BITS: u128 = (1 << 80) - 1;
    fn rounded<F: FloatConvert<T>, T: Float>(value: F) -> T {
        value.convert(&mut false).value
    }
    let value: Quad = match from.long_double() {
        LongDouble::Binary128 => Quad::from_bits(bits),
        LongDouble::X87 => rounded(X87DoubleExtended::from_bits(bits & X87_BITS)),
        LongDouble::Binary64 => rounded(Double::from_bits(bits)),
    };
    match to.long_double() {
        LongDouble::Binary128 => value.to_bits(),
        LongDouble::X87 => rounded::<_, X87DoubleExtended>(value).to_bits(),
        LongDouble::Binary64 => rounded::<_, Double>(value).to_bits(),
    }
}
