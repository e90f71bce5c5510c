//! Ranks and tags as arguments. Each place takes only the special values that make sense there.

use std::fmt::Debug;

use crate::{Result, error::ensure, wit};

/// Any source, or any tag.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// world.nonblocking().send(&1.5, rank, 7)?.detach();
/// let (_, status) = world.receive_value::<f64>(Any, Any)?;
/// assert_eq!((status.source, status.tag), (rank, 7));
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Any;

/// `MPI_ROOT`: the caller is the root.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut value = rank;
/// match rank {
///    2 => world.broadcast(&mut value, Here)?,
///    _ => world.broadcast(&mut value, 2)?,
/// }
/// assert_eq!(value, 2);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Here;

/// A rank as the host takes it.
pub trait Encode: Copy + 'static {
    fn encode(self) -> Result<i32>;
}

impl Encode for usize {
    #[inline]
    #[track_caller]
    fn encode(self) -> Result<i32> {
        // Otherwise `0 - 1` would become a wildcard in a release build.
        ensure!(self <= i32::MAX as usize, Rank, "there is no rank {self}");
        Ok(self as i32)
    }
}

impl Encode for Option<usize> {
    #[inline]
    #[track_caller]
    fn encode(self) -> Result<i32> {
        match self {
            Some(rank) => rank.encode(),
            None => Ok(wit::NO_PROCESS),
        }
    }
}

impl Encode for Any {
    #[inline]
    fn encode(self) -> Result<i32> {
        Ok(wit::ANY_SOURCE)
    }
}

impl Encode for Here {
    #[inline]
    fn encode(self) -> Result<i32> {
        Ok(wit::ROOT)
    }
}

/// Where a message goes: a `usize`, or an `Option<usize>` in which `None` is `MPI_PROC_NULL`.
///
/// ```
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let (left, right) = (rank.checked_sub(1), (rank < 3).then_some(rank + 1));
/// let mut from_left = 9;
/// world.exchange(&rank, right, &mut from_left, left, 0)?;
/// assert_eq!(from_left, left.unwrap_or(9));
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub trait Destination: Encode {}
impl Destination for usize {}
impl Destination for Option<usize> {}

/// Where a message comes from: as a [`Destination`], or [`Any`].
///
/// ```
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// assert_eq!(world.receive(&mut 0, None, 0)?.source, None);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub trait Source: Encode {
    /// How a [`Status`](crate::Status) names the source: `Option<usize>` if there may be none.
    type Rank: Copy + Debug + 'static;

    #[doc(hidden)]
    fn decode(rank: i32) -> Self::Rank;
}

impl Source for usize {
    type Rank = usize;

    #[inline]
    fn decode(rank: i32) -> usize {
        rank as usize
    }
}

impl Source for Any {
    type Rank = usize;

    #[inline]
    fn decode(rank: i32) -> usize {
        rank as usize
    }
}

impl Source for Option<usize> {
    type Rank = Self;

    #[inline]
    fn decode(rank: i32) -> Self {
        optional(rank)
    }
}

/// The root of a collective: a `usize` or [`Here`]. On an intercommunicator, the root passes
/// `Here`, the rest of its group `None`, and the other group its rank.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let half = world.split(rank / 2)?;
/// let both = half.connect(0, &world, if rank < 2 { 2 } else { 0 }, 0)?;
/// let mut value = rank;
/// match rank {
///    0 => both.broadcast(&mut value, None)?,
///    1 => both.broadcast(&mut value, Here)?,
///    _ => both.broadcast(&mut value, 1)?,
/// }
/// assert_eq!(value, rank.min(1));
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub trait Root: Encode {}
impl Root for usize {}
impl Root for Option<usize> {}
impl Root for Here {}

/// The tags that a receive accepts: one `u32` below 2³¹, or [`Any`].
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// world.nonblocking().send(&1, rank, 7)?.detach();
/// assert!(world.try_probe(rank, 6)?.is_none());
/// assert_eq!(world.receive(&mut 0, rank, Any)?.tag, 7);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub trait Tag: Copy {
    #[doc(hidden)]
    fn tag(self) -> Result<i32>;
}

impl Tag for u32 {
    #[inline]
    #[track_caller]
    fn tag(self) -> Result<i32> {
        let most = i32::MAX as u32;
        ensure!(self <= most, Tag, "tag {self} is not from 0 to {most}");
        Ok(self as i32)
    }
}

impl Tag for Any {
    #[inline]
    fn tag(self) -> Result<i32> {
        Ok(wit::ANY_TAG)
    }
}

/// A rank from the host, unless it is a sentinel.
#[inline]
pub(crate) fn optional(rank: i32) -> Option<usize> {
    usize::try_from(rank).ok()
}

/// Any other number that the host takes in 31 bits.
#[track_caller]
pub(crate) fn narrow(number: usize) -> Result<i32> {
    let most = i32::MAX as usize;
    ensure!(number <= most, Argument, "{number} is not from 0 to {most}");
    Ok(number as i32)
}

/// Converts each of `items`, as `collect` would, but keeps the caller's location in an error.
#[track_caller]
pub(crate) fn each<T, U>(
    items: impl IntoIterator<Item = T>,
    convert: impl FnMut(T) -> Result<U>,
) -> Result<Vec<U>> {
    let location = std::panic::Location::caller();
    let converted: Result<_> = items.into_iter().map(convert).collect();
    converted.map_err(|error| error.at(location))
}
