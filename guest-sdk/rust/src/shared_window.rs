//! Windows whose memory all members load and store.

use std::{fmt, ops::Deref, ptr};

use crate::{
    Communicator, Data, Error, ErrorKind, Result, Volatile, Window,
    error::host,
    peer::narrow,
    progress::Progress,
    wit::{self, windows},
};

/// A [`Window`] in one block of memory, which holds the items of all its members in order of rank.
/// What one stores, another loads after a [fence](Window::fence), or after a [`sync`](Window::sync)
/// by each with a message or barrier between them.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let node = world.split_shared()?;
/// let table: SharedWindow<usize> = node.shared_window(1)?;
/// table.local()[0].set(10 * node.rank());
/// table.fence(|_| Ok(()))?;
/// assert_eq!(table.part(1)?[0].get(), 10);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub struct SharedWindow<T: Data>(Window<T>);

impl Communicator {
    /// One communicator for each set of ranks that can share memory: those of a node.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let node = world.split_shared()?;
    /// let nodes = world.all_gather_vec(&node.rank())?.iter().filter(|&&rank| rank == 0).count();
    /// assert_eq!(nodes * node.size(), 4);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn split_shared(&self) -> Result<Self> {
        self.split(windows::shared_domain() as usize)
    }

    /// A shared window to which this rank adds `count` zeroed items. Every rank calls it, and all
    /// must be [able to share memory](Self::split_shared).
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.split_shared()?.shared_window::<f64>(rank)?;
    /// assert_eq!(window.local().len(), rank);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn shared_window<T: Data>(&self, count: usize) -> Result<SharedWindow<T>> {
        let (unit, alignment) = (size_of::<T>() as i64, align_of::<T>() as u64);
        let size = unit.saturating_mul(count as i64);
        let allocate = || windows::allocate_shared(size, unit, alignment, true, self.handle());
        let mut window = self.adopt_window(Progress::of(allocate).result()?, Vec::new());
        let own = items::<T>(window.handle, self.rank(), self.rank())?;
        if self.size() == 1 {
            // SAFETY: these items are allocated. Only pages that several ranks share come zeroed.
            unsafe { own.cast::<T>().cast_mut().write_bytes(0, own.len()) };
        }
        window.shared = Some(own);
        Ok(SharedWindow(window))
    }
}

impl<T: Data> SharedWindow<T> {
    /// The items that `rank` added.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let node = world.split_shared()?;
    /// let window = node.shared_window::<u8>(10 * node.rank())?;
    /// assert_eq!(window.part(1)?.len(), 10);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn part(&self, rank: usize) -> Result<&[Volatile<T>]> {
        // SAFETY: the host releases the block only once the window is freed.
        Ok(unsafe { &*items(self.handle, rank, rank)? })
    }

    /// The items of all ranks.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let node = world.split_shared()?;
    /// assert_eq!(node.shared_window::<u8>(10)?.whole()?.len(), 10 * node.size());
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn whole(&self) -> Result<&[Volatile<T>]> {
        // SAFETY: as in `part`.
        Ok(unsafe { &*items(self.handle, 0, self.communicator.size() - 1)? })
    }

    /// Waits until every rank has freed or dropped the window, and releases its memory.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// world.split_shared()?.shared_window::<u8>(1000)?.free()?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn free(self) -> Result<()> {
        self.0.free().map(drop)
    }
}

/// The items of consecutive ranks, which may have asked for items of other types.
#[track_caller]
fn items<T>(window: u32, first: usize, last: usize) -> Result<*const [Volatile<T>]> {
    let first = host(windows::shared_part(narrow(first)?, window))?;
    let last = host(windows::shared_part(narrow(last)?, window))?;
    let start = wit::pointer::<Volatile<T>>(first.base);
    if !start.is_aligned() {
        let cause = "the ranks before it have left this part misaligned for its type";
        return Err(Error::new(ErrorKind::Argument, cause));
    }
    let bytes = (last.base + last.size - first.base) as usize;
    if bytes > isize::MAX as usize {
        return Err(Error::new(ErrorKind::Argument, "a slice cannot hold 2 GiB"));
    }
    Ok(ptr::slice_from_raw_parts(start, bytes / size_of::<T>()))
}

impl<T: Data> Deref for SharedWindow<T> {
    type Target = Window<T>;

    fn deref(&self) -> &Window<T> {
        &self.0
    }
}

impl<T: Data> fmt::Debug for SharedWindow<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SharedWindow({} items here)", self.local().len())
    }
}
