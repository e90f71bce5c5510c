//! Collectives in which a receiver does not know the sizes, or even the sources, of its blocks.

use crate::{
    Allocate, Buffer, BufferMut, Communicator, Contiguous, Data, Owned, Result, Root, Sink,
    Varying,
    buffer::owned,
    collectives::only_if,
    mode::{Holds, Once},
    operation::plain,
    peer::{Encode, each},
    progress::Progress,
    wit::{self, dynamic_collectives as dynamic},
};

impl<M: Once> Communicator<M> {
    /// Sends the root's `outgoing` to the `incoming` of every other rank.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let news = world.broadcast_dynamic(vec![7; rank], Allocate, 2)?;
    /// assert!(rank == 2 || news.items == [7, 7]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn broadcast_dynamic<O, S>(
        &self,
        outgoing: O,
        incoming: S,
        root: impl Root,
    ) -> M::Outcome<S::Output>
    where
        O: Buffer,
        S: Sink<O::Item>,
        M: Holds<(O, S)>,
    {
        self.run_dynamic(outgoing, incoming, |outgoing, sink, mode| {
            let (data, root) = (outgoing.region()?, root.encode()?);
            let call = || dynamic::broadcast(data, sink, root, self.handle(), mode);
            Ok(Progress::of(call))
        })
    }

    /// Collects a block of any size from each rank in the root's `incoming`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let all = world.gather_dynamic(vec![rank; rank], Allocate, 0)?;
    /// assert!(rank != 0 || all.items == [1, 2, 2, 3, 3, 3]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn gather_dynamic<O, S>(
        &self,
        outgoing: O,
        incoming: S,
        root: impl Root,
    ) -> M::Outcome<S::Output>
    where
        O: Buffer,
        S: Sink<O::Item>,
        M: Holds<(O, S)>,
    {
        self.run_dynamic(outgoing, incoming, |outgoing, sink, mode| {
            let (data, root) = (outgoing.region()?, root.encode()?);
            let call = || dynamic::gather(data, sink, root, self.handle(), mode);
            Ok(Progress::of(call))
        })
    }

    /// Collects a block of any size from each rank on every rank.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let request = world.nonblocking().all_gather_dynamic(vec![rank; rank], Allocate)?;
    /// assert_eq!(request.wait()?.1.items, [1, 2, 2, 3, 3, 3]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn all_gather_dynamic<O, S>(&self, outgoing: O, incoming: S) -> M::Outcome<S::Output>
    where
        O: Buffer,
        S: Sink<O::Item>,
        M: Holds<(O, S)>,
    {
        self.run_dynamic(outgoing, incoming, |outgoing, sink, mode| {
            let data = outgoing.region()?;
            let call = || dynamic::all_gather(data, sink, self.handle(), mode);
            Ok(Progress::of(call))
        })
    }

    /// Deals out blocks whose sizes only the root knows. Elsewhere `outgoing` may be empty.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let blocks = Varying::new(&[1, 2, 2, 3, 3, 3], [0, 1, 2, 3]);
    /// assert_eq!(world.scatter_dynamic(blocks, Allocate, 0)?.items, vec![rank; rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn scatter_dynamic<O, S>(
        &self,
        outgoing: Varying<O>,
        incoming: S,
        root: impl Root,
    ) -> M::Outcome<S::Output>
    where
        O: Contiguous,
        S: Sink<O::Item>,
        M: Holds<(Varying<O>, S)>,
    {
        self.run_dynamic(outgoing, incoming, |outgoing, sink, mode| {
            let role = self.role(root)?;
            let blocks = only_if(role.is_root, Vec::new(), || outgoing.list(self.peers()))?;
            let call = || dynamic::scatter(&blocks, sink, role.root, self.handle(), mode);
            Ok(Progress::of(call))
        })
    }

    /// Deals out blocks whose sizes only the receivers know: each fills `incoming` with the next
    /// part of the root's `outgoing`, which they must use up.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut mine = vec![0; rank];
    /// world.scatter_requested(&[1, 2, 2, 3, 3, 3], &mut mine, 0)?;
    /// assert_eq!(mine, vec![rank; rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn scatter_requested<O, I>(
        &self,
        outgoing: O,
        incoming: I,
        root: impl Root,
    ) -> M::Outcome<()>
    where
        O: Buffer,
        I: BufferMut<Item = O::Item>,
        M: Holds<(O, I)>,
    {
        M::run(&self.0, (outgoing, incoming), |(outgoing, into), mode| {
            let (data, into, root) = (outgoing.region()?, into.region_mut()?, root.encode()?);
            plain(|| dynamic::scatter_requested(data, into, root, self.handle(), mode))
        })
    }

    /// Sends blocks to the ranks that `outgoing` lists, each at most once, and receives from
    /// whoever lists this one. Its cost follows a rank's own blocks, not the number of ranks.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let outgoing = [(rank / 2, vec![rank; 2])];
    /// let incoming = world.all_to_all_dynamic(outgoing, Allocate)?;
    /// assert_eq!(incoming.items, [&[0, 0, 1, 1][..], &[2, 2, 3, 3], &[], &[]][rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn all_to_all_dynamic<O, S>(
        &self,
        outgoing: impl IntoIterator<Item = (usize, O)>,
        incoming: S,
    ) -> M::Outcome<S::Output>
    where
        O: Buffer,
        S: Sink<O::Item>,
        M: Holds<(Vec<(usize, O)>, S)>,
    {
        let outgoing = Vec::from_iter(outgoing);
        self.run_dynamic(outgoing, incoming, |outgoing, sink, mode| {
            let blocks = each(outgoing, |(destination, data)| {
                let (destination, data) = (destination.encode()?, data.region()?);
                Ok(dynamic::Addressed { destination, data })
            })?;
            let call = || dynamic::all_to_all(&blocks, sink, self.handle(), mode);
            Ok(Progress::of(call))
        })
    }

    #[track_caller]
    fn run_dynamic<T, O, S: Sink<T>>(
        &self,
        outgoing: O,
        incoming: S,
        begin: impl FnOnce(&O, dynamic::Sink, wit::Mode) -> Result<Progress>,
    ) -> M::Outcome<S::Output>
    where
        M: Holds<(O, S)>,
    {
        M::run(&self.0, (outgoing, incoming), |(outgoing, sink), mode| {
            // SAFETY: a mode either drops this before it returns, or needs `S: 'static`.
            let opened = unsafe { sink.open() }?;
            Ok((begin(outgoing, opened.sink, mode)?, opened))
        })
    }
}

owned! {
    [B: Owned] Vec<(usize, B)> => (), |_| ();
}

impl Communicator {
    /// Replaces every rank's `data` with the root's, whatever its length.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut data = vec![7; rank];
    /// world.broadcast_vec(&mut data, 2)?;
    /// assert_eq!(data, [7, 7]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn broadcast_vec<T: Data>(&self, data: &mut Vec<T>, root: impl Root) -> Result<()> {
        let role = self.role(root)?;
        let received = self.broadcast_dynamic(&*data, Allocate, root)?;
        if role.is_peer && !role.is_root {
            *data = received.items;
        }
        Ok(())
    }

    /// Every rank's items, in order of rank, at the root. Elsewhere the result is empty.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.gather_vec(&rank, 0)?, if rank == 0 { &[0, 1, 2, 3][..] } else { &[] });
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn gather_vec<O: Buffer>(&self, outgoing: O, root: impl Root) -> Result<Vec<O::Item>> {
        Ok(self.gather_dynamic(outgoing, Allocate, root)?.items)
    }

    /// Every rank's items, in order of rank.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.all_gather_vec(vec![rank; rank])?, [1, 2, 2, 3, 3, 3]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn all_gather_vec<O: Buffer>(&self, outgoing: O) -> Result<Vec<O::Item>> {
        Ok(self.all_gather_dynamic(outgoing, Allocate)?.items)
    }
}
