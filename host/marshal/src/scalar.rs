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

/// Converts all of `input` into `output`, which has room for just that. An integer that does not fit
/// becomes the nearest that does, and the first such is the error.
#[inline]
pub(crate) fn convert(
    basic: &Basic,
    (input, from): (&[u8], Representation),
    (output, to): (&mut [u8], Representation),
) -> Result<(), Error> {
    match Change::of(basic.width, from, to) {
        Change::Swap(2) => swap::<2>(input, output),
        Change::Swap(4) => swap::<4>(input, output),
        Change::Swap(8) => swap::<8>(input, output),
        Change::Swap(16) => swap::<16>(input, output),
        Change::Swap(_) => output.copy_from_slice(input),
        Change::Recode => return recode(basic, (input, from), (output, to)),
    }
    Ok(())
}

fn swap<const N: usize>(input: &[u8], output: &mut [u8]) {
    for (input, output) in input
        .as_chunks::<N>()
        .0
        .iter()
        .zip(output.as_chunks_mut::<N>().0)
    {
        *output = store(load(input, true), false);
    }
}

#[inline(always)]
fn load<const N: usize>(bytes: &[u8; N], big_endian: bool) -> u128 {
    let mut wide = [0; 16];
    wide[..N].copy_from_slice(bytes);
    let little = u128::from_le_bytes(wide);
    if big_endian {
        little.swap_bytes() >> (128 - 8 * N)
    } else {
        little
    }
}

#[inline(always)]
fn store<const N: usize>(bits: u128, big_endian: bool) -> [u8; N] {
    let wide = if big_endian {
        (bits << (128 - 8 * N)).swap_bytes()
    } else {
        bits
    }
    .to_le_bytes();
    std::array::from_fn(|index| wide[index])
}

fn recode(
    basic: &Basic,
    input: (&[u8], Representation),
    output: (&mut [u8], Representation),
) -> Result<(), Error> {
    let recode = match (basic.width.bytes(input.1), basic.width.bytes(output.1)) {
        (2, _) => resize_integers::<2, 4>,
        (4, 2) => resize_integers::<4, 2>,
        (4, _) => resize_integers::<4, 8>,
        (8, 4) => resize_integers::<8, 4>,
        (8, _) => reformat_floats::<8, 16>,
        (_, 8) => reformat_floats::<16, 8>,
        _ => reformat_floats::<16, 16>,
    };
    recode(basic, input, output)
}

fn resize_integers<const FROM: usize, const TO: usize>(
    basic: &Basic,
    (input, from): (&[u8], Representation),
    (output, to): (&mut [u8], Representation),
) -> Result<(), Error> {
    let is_signed = basic.kind == Kind::Signed;
    let (lowest, highest) = if is_signed {
        (-1 << (8 * TO - 1), (1 << (8 * TO - 1)) - 1)
    } else {
        (0, (1 << (8 * TO)) - 1)
    };
    let mut misfit = None;
    for (input, output) in input
        .as_chunks::<FROM>()
        .0
        .iter()
        .zip(output.as_chunks_mut::<TO>().0)
    {
        let mut value = load(input, from.is_big_endian()) as i128;
        if is_signed {
            value = value << (128 - 8 * FROM) >> (128 - 8 * FROM);
        }
        if TO < FROM && !(lowest..=highest).contains(&value) {
            misfit.get_or_insert(value);
            value = value.clamp(lowest, highest);
        }
        *output = store(value as u128, to.is_big_endian());
    }
    misfit.map_or(Ok(()), |value| {
        Err(Cause::ValueTooLarge {
            value,
            datatype: basic.name,
            width: TO,
        }
        .into())
    })
}

/// Binary128 holds every value of the other formats exactly, so going through it rounds only once.
fn reformat_floats<const FROM: usize, const TO: usize>(
    _: &Basic,
    (input, from): (&[u8], Representation),
    (output, to): (&mut [u8], Representation),
) -> Result<(), Error> {
    const X87_BITS: u128 = (1 << 80) - 1;
    fn rounded<F: FloatConvert<T>, T: Float>(value: F) -> T {
        value.convert(&mut false).value
    }
    for (input, output) in input
        .as_chunks::<FROM>()
        .0
        .iter()
        .zip(output.as_chunks_mut::<TO>().0)
    {
        let bits = load(input, from.is_big_endian());
        let value: Quad = match from.long_double() {
            LongDouble::Binary128 => Quad::from_bits(bits),
            LongDouble::X87 => rounded(X87DoubleExtended::from_bits(bits & X87_BITS)),
            LongDouble::Binary64 => rounded(Double::from_bits(bits)),
        };
        let bits = match to.long_double() {
            LongDouble::Binary128 => value.to_bits(),
            LongDouble::X87 => rounded::<_, X87DoubleExtended>(value).to_bits(),
            LongDouble::Binary64 => rounded::<_, Double>(value).to_bits(),
        };
        *output = store(bits, to.is_big_endian());
    }
    Ok(())
}
