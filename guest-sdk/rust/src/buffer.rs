//! The memory that an operation reads or writes, and which of it a pending operation can own.

use std::{
    marker::PhantomData,
    ops::{Deref, DerefMut},
    rc::Rc,
    slice,
};

use crate::{Data, Error, ErrorKind, Result, sealed::Sealed, wit};

/// What a [`Buffer`] points to: one [`Data`] value, or a slice, array or `Vec` of them.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// fn total(world: &Communicator, data: &mut impl Items<Item = i32>) -> Result<()> {
///     world.all_reduce(in_place(), data, op::Sum)
/// }
/// let (mut one, mut many) = (1, vec![1, 2]);
/// total(&world, &mut one)?;
/// total(&world, &mut many)?;
/// assert_eq!((one, many), (4, vec![4, 8]));
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `Data`, nor a slice, array or `Vec` of `Data`"
)]
pub trait Items {
    /// The type of each.
    type Item: Data;

    #[doc(hidden)]
    fn items(&self) -> &[Self::Item];

    #[doc(hidden)]
    fn items_mut(&mut self) -> &mut [Self::Item];

    #[doc(hidden)]
    fn sealed(_: Private);
}

/// No other crate can name this, and so none can implement a method that takes it.
pub struct Private;

impl<T: Data> Items for T {
    type Item = T;

    fn items(&self) -> &[T] {
        slice::from_ref(self)
    }

    fn items_mut(&mut self) -> &mut [T] {
        slice::from_mut(self)
    }

    fn sealed(_: Private) {}
}

macro_rules! sequences {
    ($($type:ty $(where $length:ident)?),*) => {$(
        impl<T: Data $(, const $length: usize)?> Items for $type {
            type Item = T;

            fn items(&self) -> &[T] {
                self
            }

            fn items_mut(&mut self) -> &mut [T] {
                self
            }

            fn sealed(_: Private) {}
        }
    )*};
}
sequences!([T], Vec<T>, [T; N] where N);

/// Memory that an operation can read: any pointer to [`Items`], such as `&value`, `&slice[1..]`,
/// a `Vec` or an `Rc<[T]>`; or a [`View`](crate::View) of one.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// fn tell_next(world: &Communicator, news: impl Buffer<Item = i32>) -> Result<()> {
///    world.send_with(news, (world.rank() + 1) % 4, 0, Completion::Buffered)
/// }
/// tell_next(&world, &1)?;
/// tell_next(&world, vec![2, 3])?;
/// assert_eq!(world.receive_vec::<i32>(Any, 0)?.0, [1]);
/// assert_eq!(world.receive_vec::<i32>(Any, 0)?.0, [2, 3]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a buffer",
    note = "pass a reference to a `Data` value, or to a slice, array or `Vec` of them"
)]
pub trait Buffer {
    /// The type of its items.
    type Item: Data;

    #[doc(hidden)]
    const IN_PLACE: bool = false;

    #[doc(hidden)]
    fn region(&self) -> Result<wit::Buffer>;

    /// How many items one count of its region stands for.
    #[doc(hidden)]
    #[inline]
    fn items_per_copy(&self) -> i64 {
        1
    }

    #[doc(hidden)]
    #[inline]
    fn region_unless_in_place(&self) -> Result<Option<wit::Buffer>> {
        (!Self::IN_PLACE).then(|| self.region()).transpose()
    }
}

/// A [`Buffer`] that an operation can also write, such as `&mut value` or a `Vec`. Its length
/// stays as it is.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// fn from_first(world: &Communicator, into: impl BufferMut) -> Result<()> {
///    world.broadcast(into, 0)
/// }
/// let mut ranks = [rank; 3];
/// from_first(&world, &mut ranks[1..])?;
/// assert_eq!(ranks, [rank, 0, 0]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a buffer that can be written",
    note = "pass `&mut` to a `Data` value, or to a slice, array or `Vec` of them"
)]
pub trait BufferMut: Buffer {
    #[doc(hidden)]
    fn region_mut(&mut self) -> Result<wit::Buffer>;
}

/// A [`Buffer`] with no gaps, as reductions need: any but a [`View`](crate::View).
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// fn total(world: &Communicator, data: impl Contiguous<Item = i32> + BufferMut) -> Result<()> {
///    world.all_reduce(in_place(), data, op::Sum)
/// }
/// let mut data = [1, 2];
/// total(&world, &mut data)?;
/// assert_eq!(data, [4, 8]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub trait Contiguous: Buffer {}

#[inline]
pub(crate) fn region<T: Data>(start: *const T, count: usize) -> wit::Buffer {
    wit::Buffer {
        address: wit::address(start),
        count: count as i64,
        datatype: T::handle(),
    }
}

impl<P: Deref<Target: Items>> Buffer for P {
    type Item = <P::Target as Items>::Item;

    #[inline]
    fn region(&self) -> Result<wit::Buffer> {
        let items = (**self).items();
        Ok(region(items.as_ptr(), items.len()))
    }
}

impl<P: DerefMut<Target: Items>> BufferMut for P {
    #[inline]
    fn region_mut(&mut self) -> Result<wit::Buffer> {
        let items = (**self).items_mut();
        Ok(region(items.as_mut_ptr(), items.len()))
    }
}

impl<P: Deref<Target: Items>> Contiguous for P {}

/// What [`in_place`] returns.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut all = [rank; 4];
/// let mine: InPlace<usize> = in_place();
/// world.all_gather(mine, &mut all)?;
/// assert_eq!(all, [0, 1, 2, 3]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct InPlace<T>(PhantomData<T>);

/// `MPI_IN_PLACE`: stands for one buffer of a collective, whose data is in the other.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut largest = rank;
/// world.all_reduce(in_place(), &mut largest, op::Max)?;
/// assert_eq!(largest, 3);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub const fn in_place<T: Data>() -> InPlace<T> {
    InPlace(PhantomData)
}

impl<T: Data> Buffer for InPlace<T> {
    type Item = T;
    const IN_PLACE: bool = true;

    fn region(&self) -> Result<wit::Buffer> {
        let cause = "this argument needs a buffer, not `in_place()`";
        Err(Error::new(ErrorKind::Buffer, cause))
    }
}

impl<T: Data> BufferMut for InPlace<T> {
    fn region_mut(&mut self) -> Result<wit::Buffer> {
        self.region()
    }
}

impl<T: Data> Contiguous for InPlace<T> {}

/// Buffers that a pending operation can own, because their items stay where they are, and out of
/// the program's reach, until it hands them back: a `Vec` or a `Box`; to send from, also an `Rc`
/// or a `&'static`; and wrappers and pairs of these.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// fn post<B: Buffer + Owned>(world: &Communicator, data: B) -> Result<Request<B>> {
///    Ok(world.nonblocking().send(data, world.rank(), 0)?)
/// }
/// let request = post(&world, Box::new(7))?;
/// assert_eq!(world.receive_value::<i32>(rank, 0)?.0, 7);
/// request.wait()?;
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a pending operation cannot own `{Self}`",
    note = "give it a `Vec` or a `Box`, which `wait` hands back; to send, an `Rc` also does"
)]
pub trait Owned: Sealed + 'static {
    /// What a [`PersistentRequest`](crate::PersistentRequest) lends between runs: slices, through
    /// which the items cannot be moved.
    type Contents<'a>;

    #[doc(hidden)]
    fn contents(&mut self) -> Self::Contents<'_>;
}

/// Implements [`Owned`] as `[generics] Type => Contents, |this| contents;`.
macro_rules! owned {
    ($([$($generics:tt)*] $type:ty => $contents:ty, |$this:pat_param| $body:expr;)*) => {$(
        impl<$($generics)*> $crate::sealed::Sealed for $type {}

        impl<$($generics)*> $crate::Owned for $type {
            type Contents<'a> = $contents;

            fn contents(&mut self) -> Self::Contents<'_> {
                let $this = self;
                $body
            }
        }
    )*};
}
pub(crate) use owned;

owned! {
    [T: Data] Vec<T> => &'a mut [T], |this| this;
    [I: Items + ?Sized + 'static] Box<I> => &'a mut [I::Item], |this| I::items_mut(this);
    [I: Items + ?Sized + 'static] Rc<I> => &'a [I::Item], |this| I::items(this);
    [I: Items + ?Sized] &'static I => &'a [I::Item], |this| I::items(this);
    [T: Data] InPlace<T> => (), |_| ();
    [] () => (), |_| ();
    [A: Owned, B: Owned] (A, B) => (A::Contents<'a>, B::Contents<'a>),
        |(first, second)| (first.contents(), second.contents());
}

/// Buffers that an [`Epoch`](crate::Epoch) can use until it ends, because they are borrowed for
/// all of `'a`: references, and views and pairs of them.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// fn announce<'a>(epoch: &Epoch<'a, u8>, news: impl Buffer<Item = u8> + Lent<'a>) -> Result<()> {
///    epoch.put(news, 1, 0)
/// }
/// let window = world.window(vec![0; 2])?;
/// window.fence(|epoch| if rank == 0 { announce(epoch, b"hi") } else { Ok(()) })?;
/// assert!(window.free()? == b"hi" || rank != 1);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "an epoch cannot borrow `{Self}` until it ends",
    note = "pass a reference, or use `epoch.blocking()` or `epoch.nonblocking()`"
)]
pub trait Lent<'a> {
    #[doc(hidden)]
    fn sealed(_: Private);
}

macro_rules! lent {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<'a, $($generics)*> Lent<'a> for $type {
            fn sealed(_: Private) {}
        }
    )*};
}

lent! {
    ['b: 'a, I: Items + ?Sized] &'b I;
    ['b: 'a, I: Items + ?Sized] &'b mut I;
    [B: Contiguous + Lent<'a>] crate::View<B>;
    [A: Lent<'a>, B: Lent<'a>] (A, B);
}
