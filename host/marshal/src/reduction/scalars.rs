//! The arithmetic of each scalar type, and how it is stored.

use std::marker::PhantomData;
use std::ops::{Add, Mul, Sub};

use bytemuck::Pod;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Half, Quad};

/// Integers wrap, as they do in every MPI.
pub(super) trait Scalar: Copy + PartialOrd {
    type Bytes: Pod;

    fn load<const BIG: bool>(bytes: Self::Bytes) -> Self;
    fn store<const BIG: bool>(self) -> Self::Bytes;
    fn from_truth(truth: bool) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;

    #[inline(always)]
    fn is_true(self) -> bool {
        self != Self::from_truth(false)
    }
}

/// `$bits` is the unsigned integer of the same size, which keeps a stored value in one register.
macro_rules! native {
    ($plus:ident, $minus:ident, $times:ident: $($scalar:ty as $bits:ty),*) => {$(
        impl Scalar for $scalar {
            type Bytes = $bits;

            #[inline(always)]
            fn load<const BIG: bool>(bytes: $bits) -> Self {
                let bytes = bytes.to_ne_bytes();
                if BIG { Self::from_be_bytes(bytes) } else { Self::from_le_bytes(bytes) }
            }

            #[inline(always)]
            fn store<const BIG: bool>(self) -> $bits {
                <$bits>::from_ne_bytes(if BIG { self.to_be_bytes() } else { self.to_le_bytes() })
            }

            #[inline(always)]
            fn from_truth(truth: bool) -> Self {
                truth.into()
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.$minus(other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.$times(other)
            }
        }
    )*};
}

native!(add, sub, mul: f32 as u32, f64 as u64);
native!(wrapping_add, wrapping_sub, wrapping_mul:
    i8 as u8, i16 as u16, i32 as u32, i64 as u64, i128 as u128,
    u8 as u8, u16 as u16, u32 as u32, u64 as u64, u128 as u128);

/// A floating-point format that the host may lack, stored as the unsigned integer `Bits`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Soft<F, Bits>(F, PhantomData<Bits>);

pub(super) type Binary16 = Soft<Half, u16>;
pub(super) type Binary128 = Soft<Quad, u128>;

impl<F: Float, Bits: Scalar + Into<u128> + TryFrom<u128> + Default> Scalar for Soft<F, Bits> {
    type Bytes = Bits::Bytes;

    fn load<const BIG: bool>(bytes: Self::Bytes) -> Self {
        Self(F::from_bits(Bits::load::<BIG>(bytes).into()), PhantomData)
    }

    fn store<const BIG: bool>(self) -> Self::Bytes {
        Bits::try_from(self.0.to_bits())
            .unwrap_or_default()
            .store::<BIG>()
    }

    fn from_truth(truth: bool) -> Self {
        Self(F::from_u128(truth.into()).value, PhantomData)
    }

    fn plus(self, other: Self) -> Self {
        Self((self.0 + other.0).value, PhantomData)
    }

    fn minus(self, other: Self) -> Self {
        Self((self.0 - other.0).value, PhantomData)
    }

    fn times(self, other: Self) -> Self {
        Self((self.0 * other.0).value, PhantomData)
    }
}
