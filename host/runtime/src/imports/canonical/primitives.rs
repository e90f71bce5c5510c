//! The canonical ABI of the types that WIT has built in.

use wasmpi_marshal::Span;
use wasmtime::Result;

use super::definitions::{canonical_cases, canonical_fields, for_tuples, no_such_case};
use super::{Canonical, Input, Lifter, Lowerer, Shape, field_offset};

macro_rules! scalar {
    ($type:ty, |$bits:ident| $lift:expr, |$value:ident| $lower:expr $(, $lists:item)*) => {
        impl Canonical for $type {
            const SHAPE: Shape = Shape::scalar(size_of::<Self>());

            #[inline(always)]
            fn lift(input: impl Input, _: &mut Lifter<'_>) -> Result<Self> {
                let $bits = input.scalar(size_of::<Self>());
                Ok($lift)
            }

            #[inline(always)]
            fn lower(self, bytes: &mut [u8], _: &mut Lowerer<'_, '_>) -> Result<()> {
                let $value = self;
                bytes[..size_of::<Self>()].copy_from_slice(&$lower.to_le_bytes());
                Ok(())
            }

            $($lists)*
        }
    };
}

scalar!(bool, |bits| bits as u32 != 0, |value| u8::from(value));
scalar!(u16, |bits| bits as u16, |value| value);
scalar!(u32, |bits| bits as u32, |value| value);
scalar!(i32, |bits| bits as i32, |value| value);
scalar!(u64, |bits| bits, |value| value);
scalar!(i64, |bits| bits as i64, |value| value);
scalar!(f64, |bits| f64::from_bits(bits), |value| value);
scalar!(
    u8,
    |bits| bits as u8,
    |value| value,
    fn lift_all(items: Span<'_>, _: &mut Lifter<'_>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; items.len()];
        items.copy_to(&mut bytes);
        Ok(bytes)
    },
    fn lower_all(items: Vec<u8>, _: &mut Lowerer<'_, '_>) -> Result<Vec<u8>> {
        Ok(items)
    }
);

/// The address of a list's items, and how many there are.
type List = (u32, u32);

impl<T: Canonical> Canonical for Vec<T> {
    const SHAPE: Shape = List::SHAPE;

    #[inline(always)]
    fn lift(input: impl Input, lifter: &mut Lifter<'_>) -> Result<Self> {
        let (address, count) = List::lift(input, lifter)?;
        T::lift_all(lifter.items::<T>(address, count)?, lifter)
    }

    fn lower(self, bytes: &mut [u8], lowerer: &mut Lowerer<'_, '_>) -> Result<()> {
        let count = u32::try_from(self.len())?;
        let items = T::lower_all(self, lowerer)?;
        (lowerer.allocate(&items, T::SHAPE.align)?, count).lower(bytes, lowerer)
    }
}

impl Canonical for String {
    const SHAPE: Shape = List::SHAPE;

    fn lift(input: impl Input, lifter: &mut Lifter<'_>) -> Result<Self> {
        Ok(Self::from_utf8(Vec::lift(input, lifter)?)?)
    }

    fn lower(self, bytes: &mut [u8], lowerer: &mut Lowerer<'_, '_>) -> Result<()> {
        self.into_bytes().lower(bytes, lowerer)
    }
}

canonical_cases!([T] Option<T> = None, Some(value: T));
canonical_cases!([T, E] std::result::Result<T, E> = Ok(value: T), Err(error: E));

macro_rules! tuple {
    ($($item:ident)*) => {
        canonical_fields!([$($item),*] ($($item,)*) = [($($item,)*)] $($item: $item),*);
    };
}

for_tuples!(tuple);
