//! Reduction operators: MPI's own, which the host vectorises, and closures.
//!
//! ```
//! # use wasmpi_sdk::*;
//! # let world = wasmpi_sdk::world()?.duplicate()?;
//! # let rank = world.rank();
//! assert_eq!(world.all_reduce_value(rank, op::Sum)?, 6);
//! assert_eq!(world.all_reduce_value(rank, |a, b| a + b + 1)?, 9);
//! # Ok::<(), wasmpi_sdk::Error>(())
//! ```

use crate::{
    Byte, Data, Located,
    upcalls::Hook,
    wit::{self, upcalls::Upcall},
};

/// An associative way to combine two items of `T`.
///
/// Any `Fn(T, T) -> T` is one. Its left operand is from the lower ranks, unless it is wrapped in
/// [`Commutative`]. It may be called during any wait or test of this rank, and must not itself
/// wait for or test an operation; that, or a panic, ends the job.
///
/// ```
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let first_odd = |a: usize, b: usize| if a % 2 == 1 { a } else { b };
/// assert_eq!(world.all_reduce_value(rank, first_odd)?, 1);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot combine items of `{T}`",
    note = "any closure `Fn({T}, {T}) -> {T}` can"
)]
pub trait Operator<T> {
    #[doc(hidden)]
    type Hook: 'static;

    /// The operator's handle, valid as long as the hook.
    ///
    /// # Safety
    /// The hook must be dropped before anything that `self` borrows.
    #[doc(hidden)]
    unsafe fn engage(self) -> Engaged<Self::Hook>;
}

pub(crate) use engaged::Engaged;
mod engaged {
    pub struct Engaged<H> {
        pub(crate) handle: u32,
        pub(crate) hook: H,
    }
}

/// An operator that the host applies by itself, as one-sided operations need.
///
/// ```
/// # use wasmpi_sdk::*;
/// fn double(items: &mut [i32], operator: impl op::Predefined<i32>) -> Result<()> {
///    reduce_local(&items.to_vec(), items, operator)
/// }
/// let mut items = [1, 2];
/// double(&mut items, op::Sum)?;
/// assert_eq!(items, [2, 4]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not a predefined operator for `{T}`")]
pub trait Predefined<T>: crate::sealed::Sealed {
    #[doc(hidden)]
    const HANDLE: u32;
}

/// Declares that a closure's operands can be swapped, which allows faster algorithms.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let longest = op::Commutative(|a: f64, b: f64| if a.abs() > b.abs() { a } else { b });
/// assert_eq!(world.all_reduce_value(-(rank as f64), longest)?, -3.0);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Commutative<F>(pub F);

/// # Safety
/// As for [`Operator::engage`].
unsafe fn engage<T: Data>(combine: impl Fn(T, T) -> T, commutative: bool) -> Engaged<Hook> {
    let apply = move |upcall| {
        let Upcall::Apply(operands) = upcall else {
            unreachable!("an operator is only ever applied")
        };
        let input = wit::pointer::<T>(operands.input);
        let inout = wit::pointer::<T>(operands.inout);
        for index in 0..operands.count as usize {
            // SAFETY: the host has put `count` items at both addresses. They are copied out, so
            // nothing that `combine` does can conflict with a reference.
            unsafe {
                let (left, right) = (input.add(index), inout.add(index));
                right.write_unaligned(combine(left.read_unaligned(), right.read_unaligned()));
            }
        }
        0
    };
    // SAFETY: the caller's promise is the same.
    let hook = unsafe { Hook::new(apply) };
    let handle = hook.operator(commutative);
    Engaged { handle, hook }
}

impl<T: Data, F: Fn(T, T) -> T> Operator<T> for F {
    type Hook = Hook;

    unsafe fn engage(self) -> Engaged<Hook> {
        // SAFETY: the caller's promise is the same.
        unsafe { engage(self, false) }
    }
}

impl<T: Data, F: Fn(T, T) -> T> Operator<T> for Commutative<F> {
    type Hook = Hook;

    unsafe fn engage(self) -> Engaged<Hook> {
        // SAFETY: the caller's promise is the same.
        unsafe { engage(self.0, true) }
    }
}

macro_rules! predefined {
    ($($(#[$doc:meta])* $name:ident = $handle:literal for $types:ident $(, $more:ty)*;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;
        impl crate::sealed::Sealed for $name {}
        predefined!(@$types $name $handle $(, $more)*);
    )*};
    (@integers $name:ident $handle:literal $(, $more:ty)*) => {
        predefined!(@each $name $handle, i8, u8, i16, u16, i32, u32, i64, u64, isize, usize $(, $more)*);
    };
    (@pairs $name:ident $handle:literal) => {
        predefined!(@each $name $handle, Located<f32>, Located<f64>, Located<i16>, Located<i32>);
    };
    (@each $name:ident $handle:literal, $($type:ty),*) => {$(
        impl Predefined<$type> for $name {
            const HANDLE: u32 = $handle;
        }

        impl Operator<$type> for $name {
            type Hook = ();

            #[inline]
            unsafe fn engage(self) -> Engaged<()> {
                Engaged { handle: $handle, hook: () }
            }
        }
    )*};
}

predefined! {
    /// The sum of numbers. Integers wrap around.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.all_reduce_value(0.25, op::Sum)?, 1.0);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    Sum = 0x21 for integers, f32, f64;
    /// The least of numbers.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.all_reduce_value(rank, op::Min)?, 0);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    Min = 0x22 for integers, f32, f64;
    /// The greatest of numbers.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.all_reduce_value(rank, op::Max)?, 3);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    Max = 0x23 for integers, f32, f64;
    /// The product of numbers. Integers wrap around.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.all_reduce_value(rank + 1, op::Product)?, 24);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    Product = 0x24 for integers, f32, f64;
    /// `&` of integers.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.all_reduce_value(rank + 4, op::BitAnd)?, 4);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    BitAnd = 0x28 for integers, Byte;
    /// `|` of integers.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.all_reduce_value(1_u8 << rank, op::BitOr)?, 15);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    BitOr = 0x29 for integers, Byte;
    /// `^` of integers.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.all_reduce_value(rank, op::BitXor)?, 0);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    BitXor = 0x2a for integers, Byte;
    /// 1 if no integer is 0.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.all_reduce_value(u8::from(rank < 3), op::And)?, 0);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    And = 0x30 for integers;
    /// 1 if any integer is not 0.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.all_reduce_value(u8::from(rank < 3), op::Or)?, 1);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    Or = 0x31 for integers;
    /// 1 if an odd number of integers are not 0.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.all_reduce_value(rank, op::Xor)?, 1);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    Xor = 0x32 for integers;
    /// The least value, with its index.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mine = Located { value: 7, index: rank as i32 };
    /// assert_eq!(world.all_reduce_value(mine, op::MinLocation)?.index, 0);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    MinLocation = 0x38 for pairs;
    /// The greatest value, with its index.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mine = Located { value: [3.0, 1.0, 4.0, 1.5][rank], index: rank as i32 };
    /// assert_eq!(world.all_reduce_value(mine, op::MaxLocation)?.index, 2);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    MaxLocation = 0x39 for pairs;
}

/// In an [`accumulate`](crate::Epoch::accumulate), the new value: an atomic store.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let window = world.window(vec![1.5])?;
/// assert_eq!(window.lock_all(|epoch| epoch.fetch(2.5, op::Replace, rank, 0))?, 1.5);
/// assert_eq!(window.free()?, [2.5]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Replace;
impl crate::sealed::Sealed for Replace {}
impl<T: Data> Predefined<T> for Replace {
    const HANDLE: u32 = 0x3c;
}

/// In a [`fetch`](crate::Epoch::fetch), the old value: an atomic load.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let window = world.window(vec![rank])?;
/// assert_eq!(window.lock_all(|epoch| epoch.fetch(0, op::NoOp, 2, 0))?, 2);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct NoOp;
impl crate::sealed::Sealed for NoOp {}
impl<T: Data> Predefined<T> for NoOp {
    const HANDLE: u32 = 0x3d;
}
