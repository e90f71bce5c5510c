//! Buffers that hold one block for each peer of a collective.

use crate::{
    Buffer, BufferMut, Contiguous, Data, Datatype, Owned, Result,
    buffer::owned,
    error::ensure,
    view::part,
    wit::{self, collectives::Layout},
};

/// One block to send to each peer: a [`Buffer`], which is divided evenly, or [`Varying`].
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// fn deal(world: &Communicator, cards: impl Blocks<Item = u8>) -> Result<u8> {
///    let mut mine = 0;
///    world.scatter(cards, &mut mine, 0)?;
///    Ok(mine)
/// }
/// assert_eq!(deal(&world, b"abcd")?, b"abcd"[rank]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub trait Blocks {
    /// The type of the items.
    type Item: Data;

    #[doc(hidden)]
    const IN_PLACE: bool = false;

    #[doc(hidden)]
    fn layout(&self, peers: usize) -> Result<Layout>;
}

/// Room for one block from each peer: a [`BufferMut`], which is divided evenly, or [`Varying`].
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// fn roll_call(world: &Communicator, all: impl BlocksMut<Item = usize>) -> Result<()> {
///    world.all_gather(&world.rank(), all)
/// }
/// let mut all = [0; 4];
/// roll_call(&world, &mut all)?;
/// assert_eq!(all, [0, 1, 2, 3]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub trait BlocksMut: Blocks {
    #[doc(hidden)]
    fn layout_mut(&mut self, peers: usize) -> Result<Layout>;
}

/// The first of `blocks` equal blocks that make up `whole`.
#[inline]
pub(crate) fn first_block(whole: wit::Buffer, blocks: usize) -> Result<wit::Buffer> {
    let total = whole.count;
    let count = total.checked_div(blocks as i64).unwrap_or(0);
    ensure!(
        count * blocks as i64 == total,
        Count,
        "a buffer of {total} does not divide into {blocks} equal blocks"
    );
    Ok(wit::Buffer { count, ..whole })
}

impl<B: Buffer> Blocks for B {
    type Item = B::Item;
    const IN_PLACE: bool = <B as Buffer>::IN_PLACE;

    #[inline]
    fn layout(&self, peers: usize) -> Result<Layout> {
        first_block(self.region()?, peers).map(Layout::Even)
    }
}

impl<B: BufferMut> BlocksMut for B {
    #[inline]
    fn layout_mut(&mut self, peers: usize) -> Result<Layout> {
        first_block(self.region_mut()?, peers).map(Layout::Even)
    }
}

/// Blocks of different sizes in one buffer: MPI's v and w forms.
///
/// If the receiver does not know the counts, use a [`Sink`](crate::Sink) instead.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut all = [0; 6];
/// world.all_gather(vec![rank; rank], Varying::new(&mut all, [0, 1, 2, 3]))?;
/// assert_eq!(all, [1, 2, 2, 3, 3, 3]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Varying<B: Contiguous> {
    buffer: B,
    counts: Vec<usize>,
    displacements: Option<Vec<usize>>,
    datatypes: Option<Vec<Datatype<B::Item>>>,
}

impl<B: Contiguous> Varying<B> {
    /// Blocks of these counts, one after another.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut mine = vec![0; rank];
    /// world.scatter(Varying::new(&[1, 2, 2, 3, 3, 3], [0, 1, 2, 3]), &mut mine, 0)?;
    /// assert_eq!(mine, vec![rank; rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn new(buffer: B, counts: impl Into<Vec<usize>>) -> Self {
        Self {
            buffer,
            counts: counts.into(),
            displacements: None,
            datatypes: None,
        }
    }

    /// Starts the blocks at these items of the buffer.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut all = [0; 4];
    /// world.all_gather(&rank, Varying::new(&mut all, [1; 4]).at([3, 2, 1, 0]))?;
    /// assert_eq!(all, [3, 2, 1, 0]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[must_use]
    pub fn at(mut self, displacements: impl Into<Vec<usize>>) -> Self {
        self.displacements = Some(displacements.into());
        self
    }

    /// Gives each block its own datatype, of which its count is then the number of copies.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let ends = Datatype::item().strided(2, 1, 2)?;
    /// let blocks = Varying::new(&[1, 0, 2], [1; 4]).at([0; 4]).shaped(vec![ends; 4]);
    /// let mut all = [0; 8];
    /// world.all_to_all(blocks, &mut all)?;
    /// assert_eq!(all, [1, 2, 1, 2, 1, 2, 1, 2]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[must_use]
    pub fn shaped(mut self, datatypes: impl Into<Vec<Datatype<B::Item>>>) -> Self {
        self.datatypes = Some(datatypes.into());
        self
    }

    /// The whole buffer.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let all = Varying::new(vec![0; 4], [1; 4]);
    /// let ((_, all), ()) = world.nonblocking().all_gather(vec![rank], all)?.wait()?;
    /// assert_eq!(all.into_inner(), [0, 1, 2, 3]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn into_inner(self) -> B {
        self.buffer
    }

    pub(crate) fn list(&self, peers: usize) -> Result<Vec<wit::Buffer>> {
        self.divide(self.buffer.region()?, peers)
    }

    fn divide(&self, whole: wit::Buffer, peers: usize) -> Result<Vec<wit::Buffer>> {
        let lengths = [
            ("counts", Some(self.counts.len())),
            ("displacements", self.displacements.as_ref().map(Vec::len)),
            ("datatypes", self.datatypes.as_ref().map(Vec::len)),
        ];
        for (what, length) in lengths {
            let length = length.unwrap_or(peers);
            ensure!(length == peers, Count, "{length} {what} for {peers} peers");
        }
        let mut next = 0_usize;
        let blocks = self.counts.iter().enumerate().map(|(peer, &count)| {
            let start = self.displacements.as_ref().map_or(next, |all| all[peer]);
            let datatype = self.datatypes.as_ref().map(|all| &all[peer]);
            let extent = datatype.map_or(1, Datatype::extent) as isize;
            next = start.saturating_add_signed(extent.saturating_mul(count as isize));
            part(whole, datatype, start, count)
        });
        blocks.collect()
    }
}

impl<B: Contiguous> Blocks for Varying<B> {
    type Item = B::Item;

    fn layout(&self, peers: usize) -> Result<Layout> {
        self.list(peers).map(Layout::Listed)
    }
}

impl<B: Contiguous + BufferMut> BlocksMut for Varying<B> {
    fn layout_mut(&mut self, peers: usize) -> Result<Layout> {
        let whole = self.buffer.region_mut()?;
        self.divide(whole, peers).map(Layout::Listed)
    }
}

owned! {
    [B: Contiguous + Owned] Varying<B> => B::Contents<'a>, |this| this.buffer.contents();
}
