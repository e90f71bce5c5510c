//! Reading and writing another rank's part of a window.

use crate::{
    Buffer, BufferMut, Data, Datatype, Destination, Epoch, Group, Lent, Result,
    blocks::first_block,
    mode::{Accesses, Holds},
    op::{BitAnd, Predefined},
    operation::Keep,
    progress::Progress,
    wit::{self, windows},
};

/// Where in a target's window an access goes: the index of its first item, or that and a
/// [`Datatype`] that selects the items from there.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let window = world.window(vec![0; 4])?;
/// let odd = Datatype::item().strided(2, 1, 2)?;
/// window.fence(|epoch| epoch.put(&[7, 8], rank ^ 1, (1, &odd)))?;
/// assert_eq!(window.free()?, [0, 7, 0, 8]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub trait Place<T> {
    /// The place for `items` items.
    #[doc(hidden)]
    fn place(self, items: i64) -> windows::Place;
}

impl<T: Data> Place<T> for usize {
    #[inline]
    fn place(self, items: i64) -> windows::Place {
        windows::Place {
            displacement: self as i64,
            count: items,
            datatype: T::handle(),
        }
    }
}

impl<T: Data> Place<T> for (usize, &Datatype<T>) {
    fn place(self, _: i64) -> windows::Place {
        windows::Place {
            displacement: self.0 as i64,
            count: 1,
            datatype: self.1.handle(),
        }
    }
}

#[inline]
fn items(buffer: &impl Buffer, region: wit::Buffer) -> i64 {
    region.count.saturating_mul(buffer.items_per_copy())
}

impl<T: Data, M: Accesses> Epoch<'_, T, M> {
    /// Stores `data` in the window of `target`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![0; 4])?;
    /// window.fence(|epoch| epoch.put(&rank, 0, rank))?;
    /// assert!(window.free()? == [0, 1, 2, 3] || rank != 0);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn put<B>(&self, data: B, target: impl Destination, at: impl Place<T>) -> M::Outcome<()>
    where
        B: Buffer<Item = T>,
        M: Holds<B>,
    {
        self.run(data, target, |buffer, target, window| {
            let data = buffer.region()?;
            let place = at.place(items(buffer, data));
            Ok(move || windows::put(data, target, place, window, M::TRACKED))
        })
    }

    /// Fills `into` from the window of `target`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![rank; 3])?;
    /// let mut pair = [0; 2];
    /// window.fence(|epoch| epoch.get(&mut pair, 2, 1))?;
    /// assert_eq!(pair, [2, 2]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn get<B>(&self, into: B, target: impl Destination, at: impl Place<T>) -> M::Outcome<()>
    where
        B: BufferMut<Item = T>,
        M: Holds<B>,
    {
        self.run(into, target, |buffer, target, window| {
            let into = buffer.region_mut()?;
            let place = at.place(items(buffer, into));
            Ok(move || windows::get(into, target, place, window, M::TRACKED))
        })
    }

    /// Combines `data` into the window of `target`, atomically for each item.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![0; 2])?;
    /// window.fence(|epoch| epoch.accumulate(&[1, 2], op::Sum, 0, 0))?;
    /// assert!(window.free()? == [4, 8] || rank != 0);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn accumulate<B, P>(
        &self,
        data: B,
        _operator: P,
        target: impl Destination,
        at: impl Place<T>,
    ) -> M::Outcome<()>
    where
        B: Buffer<Item = T>,
        P: Predefined<T>,
        M: Holds<B>,
    {
        self.run(data, target, |buffer, target, window| {
            let data = buffer.region()?;
            let place = at.place(items(buffer, data));
            Ok(move || windows::accumulate(data, target, place, P::HANDLE, window, M::TRACKED))
        })
    }

    /// As [`accumulate`](Self::accumulate), and `previous` gets what was there.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![rank; 2])?;
    /// let mut old = [0; 2];
    /// window.fence(|epoch| epoch.fetch_accumulate(&[7, 8], &mut old, op::Replace, rank ^ 1, 0))?;
    /// assert_eq!((old, window.free()?), ([rank ^ 1; 2], vec![7, 8]));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn fetch_accumulate<B, O, P>(
        &self,
        data: B,
        previous: O,
        _operator: P,
        target: impl Destination,
        at: impl Place<T>,
    ) -> M::Outcome<()>
    where
        B: Buffer<Item = T>,
        O: BufferMut<Item = T>,
        P: Predefined<T>,
        M: Holds<(B, O)>,
    {
        self.run((data, previous), target, |(data, previous), to, window| {
            let (data, old) = (data.region()?, previous.region_mut()?);
            let at = at.place(items(previous, old));
            Ok(move || windows::fetch_accumulate(data, old, to, at, P::HANDLE, window, M::TRACKED))
        })
    }

    /// Combines `value` into one item, waits, and returns what was there: `MPI_Fetch_and_op`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![5])?;
    /// assert_eq!(window.lock_all(|epoch| epoch.fetch(2, op::Product, rank, 0))?, 5);
    /// assert_eq!(window.free()?, [10]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn fetch(
        &self,
        value: T,
        operator: impl Predefined<T>,
        target: usize,
        index: usize,
    ) -> Result<T> {
        let mut previous = value;
        let epoch = self.blocking();
        epoch.fetch_accumulate(&value, &mut previous, operator, target, index)?;
        Ok(previous)
    }

    /// Stores `new` in one integer if that equals `expected`, waits, and returns what was there.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let leader = world.window(vec![-1])?;
    /// let old = leader.lock_all(|epoch| epoch.compare_and_swap(-1, rank as i32, 0, 0))?;
    /// assert_eq!(world.all_reduce_value(u8::from(old == -1), op::Sum)?, 1);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn compare_and_swap(&self, expected: T, new: T, target: usize, index: usize) -> Result<T>
    where
        BitAnd: Predefined<T>,
    {
        let mut previous = [expected];
        let swap = |previous: &mut &mut [T; 1], target, window| {
            let (new, expected) = (wit::address(&new), wit::address(&expected));
            let (old, at) = (wit::address(previous.as_mut_ptr()), index as i64);
            let item = T::handle();
            Ok(move || {
                windows::compare_and_swap(new, expected, old, item, target, at, window, true)
            })
        };
        self.blocking().run(&mut previous, target, swap)?;
        Ok(previous[0])
    }

    /// Makes the call that `prepare` returns, given the buffers, the target and the window.
    #[inline(always)]
    #[track_caller]
    fn run<B, C: FnMut() -> u64>(
        &self,
        buffers: B,
        target: impl Destination,
        prepare: impl FnOnce(&mut B, i32, u32) -> Result<C>,
    ) -> M::Outcome<()>
    where
        M: Holds<B>,
    {
        M::run(&self.window.communicator.0, buffers, |buffers, mode| {
            let target = target.encode()?;
            self.covers(target)?;
            let mut progress = Progress::of(prepare(buffers, target, self.window.handle)?);
            if mode == wit::Mode::Blocking && progress.is_pending() {
                progress = Progress::wait(progress.value());
            }
            Ok((progress, Keep(())))
        })
    }
}

impl<'a, T: Data> Epoch<'a, T> {
    /// Stores `data` in the window of each of `targets`. It crosses to each node once.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let (window, all) = (world.window(vec![0; 4])?, world.group()?);
    /// window.fence(|epoch| epoch.put_all(&rank, &all, rank))?;
    /// assert_eq!(window.free()?, [0, 1, 2, 3]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn put_all<B>(&self, data: B, targets: &Group, at: impl Place<T>) -> Result<()>
    where
        B: Buffer<Item = T> + Lent<'a>,
    {
        self.run(data, None, |buffer, _, window| {
            let (data, targets) = (buffer.region()?, self.covered(targets)?);
            let place = at.place(items(buffer, data));
            Ok(move || windows::put_all(data, targets, place, window))
        })
    }

    /// Fills `into` with an equal block from the window of each of `targets`, in their order.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let (window, odd) = (world.window(vec![rank; 2])?, world.group()?.select([3, 1])?);
    /// let mut both = [0; 4];
    /// window.fence(|epoch| epoch.get_all(&mut both, &odd, 0))?;
    /// assert_eq!(both, [3, 3, 1, 1]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn get_all<B>(&self, into: B, targets: &Group, at: impl Place<T>) -> Result<()>
    where
        B: BufferMut<Item = T> + Lent<'a>,
    {
        self.run(into, None, |buffer, _, window| {
            let first = first_block(buffer.region_mut()?, targets.size())?;
            let (place, targets) = (at.place(items(buffer, first)), self.covered(targets)?);
            Ok(move || windows::get_all(first, targets, place, window))
        })
    }

    /// The handle of `targets`, if the end of this epoch completes accesses to all of them.
    fn covered(&self, targets: &Group) -> Result<u32> {
        if self.only.is_some() {
            for target in targets.translate(0..targets.size(), &self.window.group()?)? {
                // The host refuses a target that is not a member.
                self.covers(target.map_or(wit::NO_PROCESS, |target| target as i32))?;
            }
        }
        Ok(targets.handle())
    }
}
