//! Epochs: the stretches of a program in which it may access a window.
//!
//! An access may use its buffers until its epoch ends, so an epoch is a closure, which cannot be
//! forgotten, and it is closed however that returns.

use std::{fmt, marker::PhantomData, mem};

use crate::{
    Data, Error, ErrorKind, Group, Result, Window,
    error::host,
    job,
    mode::{Blocking, Deferred, Nonblocking},
    peer::Encode,
    progress::Progress,
    wit::windows::{self, Assertions},
};

/// So that C ranks which pass 0 can share a window with these.
fn no_assertions() -> Assertions {
    Assertions::empty()
}

/// Allows accesses to a [`Window`]. Its mode `M` says when they are complete:
///
/// | Mode | Buffers | Complete |
/// |---|---|---|
/// | [`Deferred`], at first | borrowed until the epoch ends | when the epoch ends |
/// | [`blocking`](Self::blocking) | borrowed for the call | here on return, there when the epoch ends |
/// | [`nonblocking`](Self::nonblocking) | owned by a [`Request`](crate::Request) | here after `wait`, there when the epoch ends |
///
/// ```
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let window = world.window(vec![rank])?;
/// let mut all = [0; 4];
/// window.fence(|epoch| {
///    for (target, item) in all.iter_mut().enumerate() {
///        epoch.get(item, target, 0)?;
///    }
///    Ok(())
/// })?;
/// assert_eq!(all, [0, 1, 2, 3]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub struct Epoch<'a, T: Data, M = Deferred<'a>> {
    pub(crate) window: &'a Window<T>,
    /// The one rank whose accesses the end of this epoch completes, if it is not all.
    pub(crate) only: Option<i32>,
    mode: PhantomData<M>,
}

/// Whether other ranks may hold a lock at the same time.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let window = world.window(vec![0])?;
/// window.lock(0, Lock::Exclusive, |epoch| {
///    let mut count = 0;
///    epoch.blocking().get(&mut count, 0, 0)?;
///    epoch.blocking().put(&(count + 1), 0, 0)
/// })?;
/// assert!(window.free()? == [4] || rank != 0);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    /// They may, if theirs are shared too.
    Shared,
    /// They may not.
    Exclusive,
}

impl<T: Data> Window<T> {
    /// Runs `accesses` between two fences, and may access any rank in it. Every rank calls it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![0])?;
    /// window.fence(|epoch| epoch.accumulate(&rank, op::Sum, 3, 0))?;
    /// assert_eq!(window.local()[0].get(), [0, 0, 0, 6][rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn fence<'a, R>(&'a self, accesses: impl FnOnce(&Epoch<'a, T>) -> Result<R>) -> Result<R> {
        let fence = || windows::fence(no_assertions(), self.handle);
        self.epoch(None, fence, accesses, fence)
    }

    /// Runs `accesses` under the lock of `target`, which it alone may access. `target` need not
    /// take part.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let window = world.window(vec![0])?;
    /// let ticket = window.lock(0, Lock::Shared, |epoch| epoch.fetch(1, op::Sum, 0, 0))?;
    /// assert_eq!(world.all_reduce_value(ticket, op::Sum)?, 0 + 1 + 2 + 3);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn lock<'a, R>(
        &'a self,
        target: usize,
        lock: Lock,
        accesses: impl FnOnce(&Epoch<'a, T>) -> Result<R>,
    ) -> Result<R> {
        self.locked(Some(target.encode()?), lock, accesses)
    }

    /// Runs `accesses` under a shared lock of every rank.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let window = world.window(vec![0])?;
    /// window.lock_all(|epoch| (0..4).try_for_each(|to| epoch.accumulate(&1, op::Sum, to, 0)))?;
    /// assert_eq!(window.free()?, [4]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn lock_all<'a, R>(
        &'a self,
        accesses: impl FnOnce(&Epoch<'a, T>) -> Result<R>,
    ) -> Result<R> {
        self.locked(None, Lock::Shared, accesses)
    }

    /// Runs `accesses` to `targets`, once each of them has [posted](Self::post) to this rank:
    /// `MPI_Win_start` and `MPI_Win_complete`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let (window, all) = (world.window(vec![0])?, world.group()?);
    /// let (left, right) = ((rank + 3) % 4, (rank + 1) % 4);
    /// window.post(&all.select([left])?)?;
    /// window.access(&all.select([right])?, |epoch| epoch.put(&rank, right, 0))?;
    /// window.wait()?;
    /// assert_eq!(window.local()[0].get(), left);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn access<'a, R>(
        &'a self,
        targets: &Group,
        accesses: impl FnOnce(&Epoch<'a, T>) -> Result<R>,
    ) -> Result<R> {
        let start = || windows::start(targets.handle(), no_assertions(), self.handle);
        self.epoch(None, start, accesses, || windows::complete(self.handle))
    }

    /// Lets `origins` [`access`](Self::access) this rank, until [`wait`](Self::wait).
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let (window, me) = (world.window(vec![0])?, world.group()?.select([rank])?);
    /// window.post(&me)?;
    /// window.access(&me, |epoch| epoch.put(&7, rank, 0))?;
    /// window.wait()?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn post(&self, origins: &Group) -> Result<()> {
        host(windows::post(
            origins.handle(),
            no_assertions(),
            self.handle,
        ))
    }

    /// Waits until the origins of the last [`post`](Self::post) have finished their accesses.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// # let (window, me) = (world.window(vec![0])?, world.group()?.select([rank])?);
    /// # window.post(&me)?;
    /// window.access(&me, |epoch| epoch.put(&7, rank, 0))?;
    /// window.wait()?;
    /// assert_eq!(window.local()[0].get(), 7);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        let progress = Progress::of(|| windows::wait(true, self.handle));
        progress.result().map(drop)
    }

    /// As [`wait`](Self::wait), but returns `false` rather than wait.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// # let (window, me) = (world.window(vec![0])?, world.group()?.select([rank])?);
    /// window.post(&me)?;
    /// assert!(!window.try_wait()?);
    /// window.access(&me, |_| Ok(()))?;
    /// while !window.try_wait()? {}
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn try_wait(&self) -> Result<bool> {
        let progress = Progress::of(|| windows::wait(false, self.handle));
        progress.result().map(|_| !progress.is_pending())
    }

    #[track_caller]
    fn locked<'a, R>(
        &'a self,
        target: Option<i32>,
        lock: Lock,
        accesses: impl FnOnce(&Epoch<'a, T>) -> Result<R>,
    ) -> Result<R> {
        let lock = || {
            windows::lock(
                target,
                lock == Lock::Exclusive,
                no_assertions(),
                self.handle,
            )
        };
        let unlock = || windows::unlock(target, self.handle);
        self.epoch(target, lock, accesses, unlock)
    }

    #[inline]
    #[track_caller]
    fn epoch<'a, R>(
        &'a self,
        only: Option<i32>,
        open: impl FnMut() -> u64,
        accesses: impl FnOnce(&Epoch<'a, T>) -> Result<R>,
        close: impl FnMut() -> u64,
    ) -> Result<R> {
        Progress::of(open).result()?;
        let guard = job::FailOnPanic("a panic left an epoch open");
        let result = accesses(&Epoch::new(self, only));
        mem::forget(guard);
        let closed = Progress::of(close).accepted().result();
        result.and_then(|result| closed.map(|_| result))
    }
}

impl<'a, T: Data, M> Epoch<'a, T, M> {
    /// This epoch, with accesses that return once their buffers are free.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![10 * rank])?;
    /// window.lock_all(|epoch| {
    ///    let mut item = 0;
    ///    epoch.blocking().get(&mut item, 2, 0)?;
    ///    assert_eq!(item, 20);
    ///    Ok(())
    /// })?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    pub fn blocking(&self) -> Epoch<'_, T, Blocking> {
        Epoch::new(self.window, self.only)
    }

    /// This epoch, with accesses that return a [`Request`](crate::Request): `MPI_Rput` and the like.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![10 * rank])?;
    /// let (item, ()) = window.lock_all(|epoch| Ok(epoch.nonblocking().get(vec![0], 2, 0)?.wait()?))?;
    /// assert_eq!(item, [20]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    pub fn nonblocking(&self) -> Epoch<'_, T, Nonblocking> {
        Epoch::new(self.window, self.only)
    }

    /// Under a lock, completes the accesses so far at `target`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![0])?;
    /// window.lock_all(|epoch| {
    ///    epoch.put(&7, rank ^ 1, 0)?;
    ///    epoch.flush(rank ^ 1)?;
    ///    assert_eq!(epoch.fetch(0, op::NoOp, rank ^ 1, 0)?, 7);
    ///    Ok(())
    /// })?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn flush(&self, target: usize) -> Result<()> {
        self.flush_to(Some(target.encode()?))
    }

    /// Under a lock, completes the accesses so far at every target.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![0])?;
    /// window.lock_all(|epoch| {
    ///    epoch.put(&7, rank ^ 1, 0)?;
    ///    epoch.flush_all()?;
    ///    world.barrier()?;
    ///    window.sync()
    /// })?;
    /// assert_eq!(window.local()[0].get(), 7);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn flush_all(&self) -> Result<()> {
        self.flush_to(None)
    }

    #[track_caller]
    fn flush_to(&self, target: Option<i32>) -> Result<()> {
        let progress = Progress::of(|| windows::flush(target, false, self.window.handle));
        progress.result().map(drop)
    }

    /// Refuses an access that only an enclosing epoch would complete, when its buffers are gone.
    #[inline]
    pub(crate) fn covers(&self, target: i32) -> Result<()> {
        match self.only {
            Some(only) if target >= 0 && target != only => {
                let cause = format_args!("this epoch holds the lock of rank {only}, not {target}");
                Err(Error::new(ErrorKind::WindowSynchronization, cause))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn new(window: &'a Window<T>, only: Option<i32>) -> Self {
        let mode = PhantomData;
        Self { window, only, mode }
    }
}

impl<T: Data, M> fmt::Debug for Epoch<'_, T, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Epoch").field(self.window).finish()
    }
}
