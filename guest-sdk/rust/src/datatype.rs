//! Derived datatypes: shapes laid over a slice, such as a column of a matrix.

use std::{fmt, marker::PhantomData, ops::Range, rc::Rc};

use crate::{
    Data, Result,
    error::{ensure, host},
    peer::narrow,
    wit::{self, datatypes},
};

/// Which items of a slice of `T` take part in an operation. A [`View`](crate::View) applies it.
///
/// Start from [`item`](Self::item); every other constructor arranges copies of the datatype that it
/// is called on, measures in that one's [`extent`](Self::extent), and commits the result.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let column = Datatype::item().strided(3, 1, 3)?;
/// let mut matrix = [rank; 9];
/// world.broadcast(View::new(&mut matrix[1..], &column), 0)?;
/// assert_eq!(matrix[3..6], [rank, 0, rank]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone)]
pub struct Datatype<T>(Rc<Committed>, PhantomData<T>);

struct Committed {
    handle: wit::Handle,
    description: datatypes::Description,
}

/// How one dimension of an array is dealt out to a row of processes.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mine = Datatype::<f64>::item().distributed(rank, &[(10, 4, Distribution::Cyclic(1))])?;
/// assert_eq!(mine.count(), [3, 3, 2, 2][rank]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// It is not divided.
    Whole,
    /// One block each, of this size or else of the least that will do.
    Block(Option<usize>),
    /// Blocks of this size, in turn.
    Cyclic(usize),
}

impl<T: Data> Datatype<T> {
    /// One `T`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// assert_eq!(Datatype::<f64>::item().count(), 1);
    /// ```
    pub fn item() -> Self {
        let extent = size_of::<T>() as i64;
        let description = datatypes::Description {
            size: T::SIZE as u64,
            lower_bound: 0,
            extent,
            true_lower_bound: 0,
            true_extent: extent,
        };
        // A struct's own datatype goes with the last session, which this may outlive.
        let handle = match T::handle() {
            predefined @ ..wit::FIRST_HANDLE => Ok(predefined),
            derived => host(datatypes::duplicate(derived)),
        };
        let handle = handle.unwrap_or_else(|error| crate::job::give_up(error));
        Self::new(wit::Handle::new(handle, datatypes::free), description)
    }

    /// `blocks` blocks of `length` copies, which start `stride` apart: `MPI_Type_vector`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// let pairs = Datatype::<f64>::item().strided(3, 2, 10)?;
    /// assert_eq!((pairs.count(), pairs.extent()), (6, 22));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn strided(&self, blocks: usize, length: usize, stride: isize) -> Result<Self> {
        let stride = self.bytes(stride as i64);
        let made = datatypes::strided(blocks as i64, length as i64, stride, self.handle());
        Self::commit(made)
    }

    /// The copies in each of these ranges: `MPI_Type_indexed`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// let triangle = Datatype::<f64>::item().indexed([0..3, 4..6, 8..9])?;
    /// assert_eq!(triangle.count(), 6);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn indexed(&self, ranges: impl IntoIterator<Item = Range<usize>>) -> Result<Self> {
        let runs = ranges.into_iter().map(|range| datatypes::Run {
            displacement: self.bytes(range.start as i64),
            length: length(&range),
        });
        Self::commit(datatypes::indexed(&Vec::from_iter(runs), self.handle()))
    }

    /// Part of an array whose last dimension varies fastest, given each dimension's size and the
    /// range to take from it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// let interior = Datatype::<f64>::item().subarray(&[(5, 1..4), (6, 1..5)])?;
    /// assert_eq!((interior.count(), interior.extent()), (12, 30));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn subarray(&self, dimensions: &[(usize, Range<usize>)]) -> Result<Self> {
        let slices = dimensions.iter().map(|(size, range)| datatypes::Slice {
            size: *size as i64,
            length: length(range),
            start: range.start as i64,
        });
        let slices = Vec::from_iter(slices);
        Self::commit(datatypes::subarray(&slices, false, self.handle()))
    }

    /// The part of such an array that `process` holds, given each dimension's size, number of
    /// processes and distribution: `MPI_Type_create_darray`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let halves = (8, 2, Distribution::Block(None));
    /// assert_eq!(Datatype::<f64>::item().distributed(rank, &[halves, halves])?.count(), 16);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn distributed(
        &self,
        process: usize,
        dimensions: &[(usize, usize, Distribution)],
    ) -> Result<Self> {
        let mut all = 1_usize;
        let mut dealt = Vec::new();
        for &(size, processes, distribution) in dimensions {
            all = all.saturating_mul(processes);
            dealt.push(datatypes::DistributedDimension {
                size: size as i64,
                processes: narrow(processes)?,
                distribution: match distribution {
                    Distribution::Whole => datatypes::Distribution::Whole,
                    Distribution::Block(n) => datatypes::Distribution::Block(n.map(|n| n as i64)),
                    Distribution::Cyclic(n) => datatypes::Distribution::Cyclic(Some(n as i64)),
                },
            });
        }
        let (all, process) = (narrow(all)?, narrow(process)?);
        let made = datatypes::distributed_array(all, process, &dealt, false, self.handle());
        Self::commit(made)
    }

    /// Each of these datatypes, starting at its index in the slice: `MPI_Type_create_struct`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// let row = Datatype::<f64>::item().strided(1, 4, 0)?;
    /// let column = Datatype::item().strided(3, 1, 4)?;
    /// assert_eq!(Datatype::join(&[(0, &row), (4, &column)])?.count(), 7);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn join(parts: &[(usize, &Self)]) -> Result<Self> {
        let fields = parts.iter().map(|(index, part)| datatypes::Field {
            displacement: *index as i64 * size_of::<T>() as i64,
            length: 1,
            datatype: part.handle(),
        });
        Self::commit(datatypes::structure(&Vec::from_iter(fields)))
    }

    /// The same items, with the next copy starting `extent` items of `T` further on.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let column = Datatype::item().strided(2, 1, 4)?.with_extent(1)?;
    /// let matrix = [0, 1, 2, 3, 10, 11, 12, 13];
    /// let mut mine = [0; 2];
    /// world.scatter(View::new(&matrix, &column).repeat(4), &mut mine, 0)?;
    /// assert_eq!(mine, [rank, 10 + rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn with_extent(&self, extent: isize) -> Result<Self> {
        let extent = extent as i64 * size_of::<T>() as i64;
        Self::commit(datatypes::resized(self.handle(), 0, extent))
    }

    /// How many items of `T` it selects.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// assert_eq!(Datatype::<u8>::item().strided(3, 2, 5)?.count(), 6);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn count(&self) -> u64 {
        self.0.description.size / T::SIZE as u64
    }

    /// How many items of `T` lie between the starts of two copies.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// assert_eq!(Datatype::<u8>::item().strided(3, 2, 5)?.extent(), 12);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn extent(&self) -> i64 {
        self.0.description.extent / size_of::<T>() as i64
    }

    /// `copies` of this datatype from item `start` of `whole`, if they stay inside it.
    #[inline]
    pub(crate) fn within(
        &self,
        whole: wit::Buffer,
        start: usize,
        copies: usize,
    ) -> Result<wit::Buffer> {
        let description = &self.0.description;
        let item = size_of::<T>() as i128;
        if copies > 0 && description.size > 0 {
            let first = start as i128 * item + i128::from(description.true_lower_bound);
            let last = first + (copies as i128 - 1) * i128::from(description.extent);
            let low = first.min(last);
            let high = first.max(last) + i128::from(description.true_extent);
            ensure!(
                low >= 0 && high <= i128::from(whole.count) * item,
                Buffer,
                "the datatype reaches items {}..{} of a buffer of {}",
                low.div_euclid(item),
                (high + item - 1).div_euclid(item),
                whole.count
            );
        }
        Ok(wit::Buffer {
            address: whole.address + start as i64 * item as i64,
            count: copies as i64,
            datatype: self.handle(),
        })
    }

    pub(crate) fn handle(&self) -> u32 {
        self.0.handle.raw
    }

    /// The host refuses a result that has saturated, as too large.
    fn bytes(&self, extents: i64) -> i64 {
        extents.saturating_mul(self.0.description.extent)
    }

    #[track_caller]
    fn commit(made: Result<u32, u32>) -> Result<Self> {
        let handle = wit::Handle::new(host(made)?, datatypes::free);
        host(datatypes::commit(handle.raw))?;
        let description = host(datatypes::describe(handle.raw))?;
        Ok(Self::new(handle, description))
    }

    fn new(handle: wit::Handle, description: datatypes::Description) -> Self {
        let committed = Committed {
            handle,
            description,
        };
        Self(Rc::new(committed), PhantomData)
    }
}

/// Negative for a reversed range, so that the host refuses it.
fn length(range: &Range<usize>) -> i64 {
    range.end as i64 - range.start as i64
}

impl<T: Data> fmt::Debug for Datatype<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Datatype")
            .field("count", &self.count())
            .field("extent", &self.extent())
            .finish()
    }
}
