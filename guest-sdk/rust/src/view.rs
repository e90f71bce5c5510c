//! Part of a buffer, checked against its bounds each time it is used.

use std::ops::Range;

use crate::{
    Buffer, BufferMut, Contiguous, Data, Datatype, Owned, Result, buffer::owned, error::ensure, wit,
};

/// Part of a buffer. An operation fails with [`ErrorKind::Buffer`](crate::ErrorKind::Buffer) if the
/// part reaches outside it.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let diagonal = Datatype::item().strided(2, 1, 3)?;
/// let mut both = [0; 2];
/// world.exchange(View::new(&[1, 2, 3, 4], &diagonal), rank, &mut both, rank, 0)?;
/// assert_eq!(both, [1, 4]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct View<B: Contiguous> {
    buffer: B,
    datatype: Option<Datatype<B::Item>>,
    start: usize,
    copies: usize,
}

impl<B: Contiguous> View<B> {
    /// The items that `datatype` selects from the start of `buffer`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let even = Datatype::item().strided(2, 1, 2)?;
    /// let mut items = [rank; 4];
    /// world.broadcast(View::new(&mut items, &even), 0)?;
    /// assert_eq!(items, [0, rank, 0, rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn new(buffer: B, datatype: &Datatype<B::Item>) -> Self {
        Self {
            buffer,
            datatype: Some(datatype.clone()),
            start: 0,
            copies: 1,
        }
    }

    /// A range of a buffer that a pending operation owns. A blocking call can just take a slice.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let request = world.nonblocking().broadcast(View::range(vec![rank; 3], 1..3), 0)?;
    /// assert_eq!(request.wait()?.0.into_inner(), [rank, 0, 0]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn range(buffer: B, range: Range<usize>) -> Self {
        Self {
            buffer,
            datatype: None,
            start: range.start,
            copies: range.len(),
        }
    }

    /// Starts at item `start` of the buffer.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut items = [rank; 3];
    /// world.broadcast(View::new(&mut items, &Datatype::item()).at(1), 0)?;
    /// assert_eq!(items, [rank, 0, rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[must_use]
    pub fn at(self, start: usize) -> Self {
        Self { start, ..self }
    }

    /// Takes this many copies of the datatype, one extent apart.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let every_other = Datatype::item().with_extent(2)?;
    /// let mut items = [rank; 3];
    /// world.broadcast(View::new(&mut items, &every_other).repeat(2), 0)?;
    /// assert_eq!(items, [0, rank, 0]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[must_use]
    pub fn repeat(self, copies: usize) -> Self {
        Self { copies, ..self }
    }

    /// The whole buffer.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// assert_eq!(View::range(vec![1, 2, 3], 0..1).into_inner(), [1, 2, 3]);
    /// ```
    pub fn into_inner(self) -> B {
        self.buffer
    }
}

/// `copies` of `datatype`, or of single items, from item `start` of `whole`.
#[inline]
pub(crate) fn part<T: Data>(
    whole: wit::Buffer,
    datatype: Option<&Datatype<T>>,
    start: usize,
    copies: usize,
) -> Result<wit::Buffer> {
    if let Some(datatype) = datatype {
        return datatype.within(whole, start, copies);
    }
    let (start, count) = (start as i64, copies as i64);
    let (end, length) = (start + count, whole.count);
    ensure!(
        end <= length,
        Buffer,
        "items {start}..{end} are outside a buffer of {length}"
    );
    Ok(wit::Buffer {
        address: whole.address + start * size_of::<T>() as i64,
        count,
        datatype: whole.datatype,
    })
}

impl<B: Contiguous> Buffer for View<B> {
    type Item = B::Item;

    fn items_per_copy(&self) -> i64 {
        self.datatype.as_ref().map_or(1, Datatype::count) as i64
    }

    #[inline]
    fn region(&self) -> Result<wit::Buffer> {
        let whole = self.buffer.region()?;
        part(whole, self.datatype.as_ref(), self.start, self.copies)
    }
}

impl<B: Contiguous + BufferMut> BufferMut for View<B> {
    #[inline]
    fn region_mut(&mut self) -> Result<wit::Buffer> {
        let whole = self.buffer.region_mut()?;
        part(whole, self.datatype.as_ref(), self.start, self.copies)
    }
}

owned! {
    [B: Contiguous + Owned] View<B> => B::Contents<'a>, |this| this.buffer.contents();
}
