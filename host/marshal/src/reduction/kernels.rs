//! A kernel for each operator and each type that it is defined for.

use std::marker::PhantomData;

use bytemuck::{Pod, bytes_of, bytes_of_mut, pod_read_unaligned};

use super::Operator;
use super::scalars::{Binary16, Binary128, Scalar};
use crate::Representation;
use crate::basic::{Basic, Kind};
use crate::datatype::pair;
use crate::memory::{Combine, Kernel};

macro_rules! operators {
    ($($name:ident($left:ident, $right:ident) => $result:expr;)*) => {$(
        struct $name<T, const BIG: bool>(PhantomData<T>);

        impl<T: Scalar, const BIG: bool> Combine for $name<T, BIG> {
            type Element = T::Bytes;

            #[inline(always)]
            fn combine(left: T::Bytes, right: T::Bytes) -> T::Bytes {
                let ($left, $right) = (T::load::<BIG>(left), T::load::<BIG>(right));
                T::store::<BIG>($result)
            }
        }
    )*};
}

operators! {
    Sum(left, right) => left.plus(right);
    Product(left, right) => left.times(right);
    Min(left, right) => if right < left { right } else { left };
    Max(left, right) => if right > left { right } else { left };
    And(left, right) => T::from_truth(left.is_true() & right.is_true());
    Or(left, right) => T::from_truth(left.is_true() | right.is_true());
    Xor(left, right) => T::from_truth(left.is_true() ^ right.is_true());
}

/// Bitwise operators see only bytes, whatever the type and the order.
macro_rules! bitwise {
    ($($name:ident $operator:tt),*) => {$(
        struct $name;

        impl Combine for $name {
            type Element = u8;

            #[inline(always)]
            fn combine(left: u8, right: u8) -> u8 {
                left $operator right
            }
        }
    )*};
}
bitwise!(BitAnd &, BitOr |, BitXor ^);

struct ComplexProduct<T, const BIG: bool>(PhantomData<T>);

impl<T: Scalar, const BIG: bool> Combine for ComplexProduct<T, BIG> {
    type Element = [T::Bytes; 2];

    #[inline(always)]
    fn combine(left: Self::Element, right: Self::Element) -> Self::Element {
        let ([a, b], [c, d]) = (left.map(T::load::<BIG>), right.map(T::load::<BIG>));
        [a.times(c).minus(b.times(d)), a.times(d).plus(b.times(c))].map(T::store::<BIG>)
    }
}

/// `MPI_MAXLOC` or `MPI_MINLOC` on a value `V` and an index `I`, packed into the bytes `E`.
struct Locate<V, I, E, const MAX: bool, const BIG: bool>(PhantomData<(V, I, E)>);

impl<V: Scalar, I: Scalar, E: Pod, const MAX: bool, const BIG: bool> Combine
    for Locate<V, I, E, MAX, BIG>
{
    type Element = E;

    #[inline(always)]
    fn combine(mut left: E, right: E) -> E {
        let split = size_of::<V::Bytes>();
        let load = |pair: &E| {
            let (value, index) = bytes_of(pair).split_at(split);
            (
                V::load::<BIG>(pod_read_unaligned(value)),
                I::load::<BIG>(pod_read_unaligned(index)),
            )
        };
        let ((value, index), (other, other_index)) = (load(&left), load(&right));
        if (MAX && other > value) || (!MAX && other < value) {
            return right;
        }
        if other == value && other_index < index {
            bytes_of_mut(&mut left)[split..].copy_from_slice(&bytes_of(&right)[split..]);
        }
        left
    }
}

/// The kernel for elements of the predefined type `handle`. Beyond the standard, and as MPICH does,
/// this takes characters as integers and logical operators on real numbers.
pub(super) fn select<const BIG: bool>(
    operator: Operator,
    handle: u32,
    guest: Representation,
) -> Option<Kernel> {
    use Kind::{Complex, Logical, Real, Signed, Unsigned, Untyped};

    if let Some(pair) = pair(handle) {
        return match operator {
            Operator::MinLoc => locate::<false, BIG>(pair, guest),
            Operator::MaxLoc => locate::<true, BIG>(pair, guest),
            _ => None,
        };
    }
    let basic = Basic::with_handle(handle)?;
    let width = basic.width.bytes(guest);
    macro_rules! sized {
        ($operator:ident: $($width:literal $speed:ident $scalar:ty),*) => {
            match width {
                $($width => Kernel::$speed::<$operator<$scalar, BIG>>(),)*
                _ => return None,
            }
        };
    }
    macro_rules! signed {
        ($operator:ident) => {
            sized!($operator: 1 vectorised i8, 2 vectorised i16, 4 vectorised i32, 8 vectorised i64, 16 scalar i128)
        };
    }
    macro_rules! unsigned {
        ($operator:ident) => {
            sized!($operator: 1 vectorised u8, 2 vectorised u16, 4 vectorised u32, 8 vectorised u64, 16 scalar u128)
        };
    }
    macro_rules! real {
        ($operator:ident, $speed:ident) => {
            sized!($operator: 2 scalar Binary16, 4 $speed f32, 8 $speed f64, 16 scalar Binary128)
        };
    }
    Some(match (operator, basic.kind) {
        (Operator::Sum, Signed | Unsigned) => unsigned!(Sum),
        (Operator::Sum, Real | Complex) => real!(Sum, vectorised),
        (Operator::Prod, Signed | Unsigned) => unsigned!(Product),
        (Operator::Prod, Real) => real!(Product, vectorised),
        (Operator::Prod, Complex) => real!(ComplexProduct, vectorised),
        (Operator::Min, Signed) => signed!(Min),
        (Operator::Min, Unsigned) => unsigned!(Min),
        (Operator::Min, Real) => real!(Min, vectorised),
        (Operator::Max, Signed) => signed!(Max),
        (Operator::Max, Unsigned) => unsigned!(Max),
        (Operator::Max, Real) => real!(Max, vectorised),
        (Operator::LogicalAnd, Signed | Unsigned | Logical) => unsigned!(And),
        (Operator::LogicalAnd, Real) => real!(And, scalar),
        (Operator::LogicalOr, Signed | Unsigned | Logical) => unsigned!(Or),
        (Operator::LogicalOr, Real) => real!(Or, scalar),
        (Operator::LogicalXor, Signed | Unsigned | Logical) => unsigned!(Xor),
        (Operator::LogicalXor, Real) => real!(Xor, scalar),
        (Operator::BitAnd, Signed | Unsigned | Untyped) => Kernel::vectorised::<BitAnd>(),
        (Operator::BitOr, Signed | Unsigned | Untyped) => Kernel::vectorised::<BitOr>(),
        (Operator::BitXor, Signed | Unsigned | Untyped) => Kernel::vectorised::<BitXor>(),
        _ => return None,
    })
}

fn locate<const MAX: bool, const BIG: bool>(
    (value, index): (&Basic, &Basic),
    guest: Representation,
) -> Option<Kernel> {
    Some(match (value.kind, value.size(guest), index.kind) {
        (Kind::Signed, 2, _) => Kernel::scalar::<Locate<i16, i32, [u8; 6], MAX, BIG>>(),
        (Kind::Signed, 4, _) => Kernel::scalar::<Locate<i32, i32, [u8; 8], MAX, BIG>>(),
        (Kind::Signed, 8, _) => Kernel::scalar::<Locate<i64, i32, [u8; 12], MAX, BIG>>(),
        (Kind::Real, 4, Kind::Signed) => Kernel::scalar::<Locate<f32, i32, [u8; 8], MAX, BIG>>(),
        (Kind::Real, 8, Kind::Signed) => Kernel::scalar::<Locate<f64, i32, [u8; 12], MAX, BIG>>(),
        (Kind::Real, 16, _) => Kernel::scalar::<Locate<Binary128, i32, [u8; 20], MAX, BIG>>(),
        (Kind::Real, 4, _) => Kernel::scalar::<Locate<f32, f32, [u8; 8], MAX, BIG>>(),
        (Kind::Real, 8, _) => Kernel::scalar::<Locate<f64, f64, [u8; 16], MAX, BIG>>(),
        _ => return None,
    })
}
