//! Collectives that move data whose sizes every rank knows.

use crate::{
    Blocks, BlocksMut, Buffer, BufferMut, Communicator, Result, Root,
    mode::Holds,
    operation::plain,
    wit::{
        self,
        collectives::{self, Layout},
    },
};

/// `value`, on a rank where the host looks at it. Elsewhere it need not even be valid.
#[inline]
pub(crate) fn only_if<T>(needed: bool, unused: T, value: impl FnOnce() -> Result<T>) -> Result<T> {
    if needed { value() } else { Ok(unused) }
}

const NO_BLOCKS: Layout = Layout::Even(wit::UNUSED);

impl<M> Communicator<M> {
    /// Is complete once every rank has called it.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// world.barrier()?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn barrier(&self) -> M::Outcome<()>
    where
        M: Holds<()>,
    {
        M::run(&self.0, (), |(), mode| {
            plain(|| collectives::barrier(self.handle(), mode))
        })
    }

    /// Copies the root's `data` to every rank's.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut data = [rank; 2];
    /// world.broadcast(&mut data, 1)?;
    /// assert_eq!(data, [1, 1]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn broadcast<B>(&self, data: B, root: impl Root) -> M::Outcome<()>
    where
        B: BufferMut,
        M: Holds<B>,
    {
        M::run(&self.0, data, |data, mode| {
            let (data, root) = (data.region_mut()?, root.encode()?);
            plain(|| collectives::broadcast(data, root, self.handle(), mode))
        })
    }

    /// Collects a block from each rank in the root's `incoming`; elsewhere that may be empty. The
    /// root's `outgoing` may be [`in_place`](crate::in_place).
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut all = vec![0; if rank == 0 { 4 } else { 0 }];
    /// world.gather(&rank, &mut all, 0)?;
    /// assert!(rank != 0 || all == [0, 1, 2, 3]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn gather<O, I>(&self, outgoing: O, incoming: I, root: impl Root) -> M::Outcome<()>
    where
        O: Buffer,
        I: BlocksMut<Item = O::Item>,
        M: Holds<(O, I)>,
    {
        M::run(&self.0, (outgoing, incoming), |(outgoing, into), mode| {
            let (data, role) = (outgoing.region_unless_in_place()?, self.role(root)?);
            let into = only_if(role.is_root, NO_BLOCKS, || into.layout_mut(self.peers()))?;
            plain(|| collectives::gather(data, &into, role.root, self.handle(), mode))
        })
    }

    /// Deals out the root's `outgoing`, a block to each rank; elsewhere that may be empty. The
    /// root's `incoming` may be [`in_place`](crate::in_place).
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut mine = [0; 2];
    /// world.scatter(&[0, 0, 1, 1, 2, 2, 3, 3], &mut mine, 0)?;
    /// assert_eq!(mine, [rank; 2]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn scatter<O, I>(&self, outgoing: O, incoming: I, root: impl Root) -> M::Outcome<()>
    where
        O: Blocks,
        I: BufferMut<Item = O::Item>,
        M: Holds<(O, I)>,
    {
        M::run(&self.0, (outgoing, incoming), |(outgoing, into), mode| {
            let role = self.role(root)?;
            let data = only_if(role.is_root, NO_BLOCKS, || outgoing.layout(self.peers()))?;
            let into = only_if(!I::IN_PLACE, None, || into.region_mut().map(Some))?;
            plain(|| collectives::scatter(&data, into, role.root, self.handle(), mode))
        })
    }

    /// Collects a block from each rank on every rank. `outgoing` may be
    /// [`in_place`](crate::in_place).
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut all = [0; 4];
    /// world.all_gather(&rank, &mut all)?;
    /// assert_eq!(all, [0, 1, 2, 3]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn all_gather<O, I>(&self, outgoing: O, incoming: I) -> M::Outcome<()>
    where
        O: Buffer,
        I: BlocksMut<Item = O::Item>,
        M: Holds<(O, I)>,
    {
        M::run(&self.0, (outgoing, incoming), |(outgoing, into), mode| {
            let data = outgoing.region_unless_in_place()?;
            let into = into.layout_mut(self.peers())?;
            plain(|| collectives::all_gather(data, &into, self.handle(), mode))
        })
    }

    /// Sends a block to each rank, and receives one from each. `outgoing` may be
    /// [`in_place`](crate::in_place).
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let row = [0, 1, 2, 3].map(|column| 10 * rank + column);
    /// let mut column = [0; 4];
    /// world.all_to_all(&row, &mut column)?;
    /// assert_eq!(column, [0, 10, 20, 30].map(|row| row + rank));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn all_to_all<O, I>(&self, outgoing: O, incoming: I) -> M::Outcome<()>
    where
        O: Blocks,
        I: BlocksMut<Item = O::Item>,
        M: Holds<(O, I)>,
    {
        M::run(&self.0, (outgoing, incoming), |(outgoing, into), mode| {
            let peers = self.peers();
            let data = only_if(!O::IN_PLACE, None, || outgoing.layout(peers).map(Some))?;
            let into = into.layout_mut(peers)?;
            plain(|| collectives::all_to_all(data.as_ref(), &into, self.handle(), mode))
        })
    }

    /// Sends `outgoing` to each destination of the topology, and receives a block from each source.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let ring = world.cartesian(&[Dimension::periodic(4)])?.unwrap();
    /// let mut beside = [0; 2];
    /// ring.neighbor_all_gather(&rank, &mut beside)?;
    /// assert_eq!(beside, [(rank + 3) % 4, (rank + 1) % 4]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn neighbor_all_gather<O, I>(&self, outgoing: O, incoming: I) -> M::Outcome<()>
    where
        O: Buffer,
        I: BlocksMut<Item = O::Item>,
        M: Holds<(O, I)>,
    {
        M::run(&self.0, (outgoing, incoming), |(outgoing, into), mode| {
            let (data, into) = (outgoing.region()?, into.layout_mut(self.degrees()?.0)?);
            plain(|| collectives::neighbor_all_gather(data, &into, self.handle(), mode))
        })
    }

    /// Sends a block to each destination of the topology, and receives one from each source.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let line = world.cartesian(&[Dimension::bounded(4)])?.unwrap();
    /// let mut halo = [0; 2];
    /// line.neighbor_all_to_all(&[10 + rank, 20 + rank], &mut halo)?;
    /// assert_eq!(halo, [[0, 11], [20, 12], [21, 13], [22, 0]][rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn neighbor_all_to_all<O, I>(&self, outgoing: O, incoming: I) -> M::Outcome<()>
    where
        O: Blocks,
        I: BlocksMut<Item = O::Item>,
        M: Holds<(O, I)>,
    {
        M::run(&self.0, (outgoing, incoming), |(outgoing, into), mode| {
            let (sources, destinations) = self.degrees()?;
            let (data, into) = (outgoing.layout(destinations)?, into.layout_mut(sources)?);
            plain(|| collectives::neighbor_all_to_all(&data, &into, self.handle(), mode))
        })
    }
}
