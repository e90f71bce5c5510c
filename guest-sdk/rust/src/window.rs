//! Windows: the only memory of a rank that others can reach.

use std::{fmt, mem, rc::Rc};

use crate::{
    Communicator, Data, Group, Request, Result, Volatile,
    error::host,
    mode::{Holds, Nonblocking},
    operation::plain,
    progress::Progress,
    wit::{self, windows},
};

/// Items of `T` that other ranks read and write, in an [`Epoch`](crate::Epoch), without this one
/// taking part.
///
/// Dropping it never blocks: its memory stays until every rank has dropped or freed the window.
///
/// ```
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let window = world.window(vec![0])?;
/// window.fence(|epoch| epoch.put(&rank, (rank + 1) % 4, 0))?;
/// assert_eq!(window.local()[0].get(), (rank + 3) % 4);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub struct Window<T: Data> {
    pub(crate) handle: u32,
    pub(crate) communicator: Communicator,
    memory: Vec<Volatile<T>>,
    /// This rank's items, if they are in a block that the host has allocated.
    pub(crate) shared: Option<*const [Volatile<T>]>,
}

impl Communicator {
    /// A window in which this rank exposes `memory`. Every rank calls it, with any number of items.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![0.5; rank])?;
    /// assert_eq!(window.local().len(), rank);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn window<T: Data>(&self, memory: Vec<T>) -> Result<Window<T>> {
        let memory = Volatile::wrap(memory);
        let ((base, size), unit) = (span(&memory), size_of::<T>() as i64);
        let create = || windows::create(base, size, unit, self.handle());
        Ok(self.adopt_window(Progress::of(create).result()?, memory))
    }

    /// A window that exposes what each rank [attaches](Window::attach) to it. Every rank calls it.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert!(world.dynamic_window::<f64>()?.local().is_empty());
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn dynamic_window<T: Data>(&self) -> Result<Window<T>> {
        let create = || windows::create_dynamic(self.handle());
        Ok(self.adopt_window(Progress::of(create).result()?, Vec::new()))
    }

    pub(crate) fn adopt_window<T: Data>(&self, handle: u32, memory: Vec<Volatile<T>>) -> Window<T> {
        Window {
            handle,
            communicator: self.clone(),
            memory,
            shared: None,
        }
    }
}

impl<T: Data> Window<T> {
    /// This rank's items. What another puts is here once that access is complete.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![0])?;
    /// window.local()[0].set(rank);
    /// let mut first = 9;
    /// window.fence(|epoch| epoch.get(&mut first, 0, 0))?;
    /// assert_eq!(first, 0);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn local(&self) -> &[Volatile<T>] {
        // SAFETY: the host releases a block only once its window is freed.
        self.shared.map_or(&self.memory, |items| unsafe { &*items })
    }

    /// Orders this rank's loads and stores, and applies what other nodes have sent it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![0])?;
    /// let next = (rank + 1) % 4;
    /// window.lock(next, Lock::Exclusive, |epoch| epoch.put(&1, next, 0))?;
    /// while window.local()[0].get() == 0 {
    ///    window.sync()?;
    /// }
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn sync(&self) -> Result<()> {
        Progress::of(|| windows::sync(self.handle))
            .result()
            .map(drop)
    }

    /// Exposes `memory` in a dynamic window, for as long as the result lives. Local.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.dynamic_window()?;
    /// let attached = window.attach(vec![10 * rank])?;
    /// let places = world.all_gather_vec(&attached.displacement(0))?;
    /// let mut last = 0;
    /// window.fence(|epoch| epoch.get(&mut last, 3, places[3]))?;
    /// assert_eq!(last, 30);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn attach(&self, memory: Vec<T>) -> Result<Attached<'_, T>> {
        let memory = Volatile::wrap(memory);
        let (base, size) = span(&memory);
        // An empty `Vec` has no address of its own.
        if size > 0 {
            host(windows::attach(base, size, self.handle))?;
        }
        let window = self;
        Ok(Attached { window, memory })
    }

    /// Its members.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.window(vec![0])?.group()?.size(), 4);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn group(&self) -> Result<Group> {
        Group::adopt(windows::members(self.handle), self.communicator.session())
    }

    /// Sets what wasmpi's reports call it.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// world.window(vec![0])?.set_name("counter")?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn set_name(&self, name: &str) -> Result<()> {
        host(windows::set_name(self.handle, name))
    }

    /// Waits until every rank has freed or dropped the window, and hands back this one's items.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let window = world.window(vec![0])?;
    /// window.lock(0, Lock::Shared, |epoch| epoch.accumulate(&1, op::Sum, 0, 0))?;
    /// assert_eq!(window.free()?, [if rank == 0 { 4 } else { 0 }]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn free(mut self) -> Result<Vec<T>> {
        let (memory, ()) = self.start_freeing()?.wait()?;
        Ok(Volatile::unwrap(memory.0))
    }

    #[track_caller]
    fn start_freeing(&mut self) -> Result<Request<Exposed<T>>> {
        let (handle, memory) = (mem::take(&mut self.handle), mem::take(&mut self.memory));
        let owner: &Rc<_> = &self.communicator.0;
        let started = <Nonblocking as Holds<_>>::run(owner, Exposed(memory), |_, mode| {
            plain(|| windows::free(handle, mode))
        });
        started.map_err(|failed| {
            // The window is still there, so others can still reach these.
            mem::forget(failed.buffers);
            failed.error
        })
    }
}

impl<T: Data> Drop for Window<T> {
    fn drop(&mut self) {
        if self.handle != 0 {
            drop(self.start_freeing());
        }
    }
}

impl<T: Data> fmt::Debug for Window<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Window({} items here)", self.memory.len())
    }
}

/// The memory of a window that is being freed.
struct Exposed<T>(Vec<Volatile<T>>);

crate::buffer::owned! {
    [T: Data] Exposed<T> => (), |_| ();
}

/// Items that are exposed in a dynamic window until this is dropped.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let window = world.dynamic_window()?;
/// let attached: Attached<u8> = window.attach(vec![0; 2])?;
/// window.fence(|epoch| epoch.put(&7, rank, attached.displacement(1)))?;
/// assert_eq!(attached.detach(), [0, 7]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub struct Attached<'window, T: Data> {
    window: &'window Window<T>,
    memory: Vec<Volatile<T>>,
}

impl<T: Data> Attached<'_, T> {
    /// The items, as for [`Window::local`].
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let window = world.dynamic_window()?;
    /// assert_eq!(window.attach(vec![7])?.local()[0].get(), 7);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn local(&self) -> &[Volatile<T>] {
        &self.memory
    }

    /// What other ranks give as the displacement of the item at `index`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let window = world.dynamic_window()?;
    /// let attached = window.attach(vec![0.0_f64; 2])?;
    /// assert_eq!(attached.displacement(1) - attached.displacement(0), 8);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn displacement(&self, index: usize) -> usize {
        self.memory.as_ptr().wrapping_add(index).addr()
    }

    /// Stops exposing the items, and hands them back.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let window = world.dynamic_window()?;
    /// assert_eq!(window.attach(vec![7])?.detach(), [7]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn detach(mut self) -> Vec<T> {
        Volatile::unwrap(self.withdraw())
    }

    fn withdraw(&mut self) -> Vec<Volatile<T>> {
        let (base, size) = span(&self.memory);
        if size > 0 {
            let detached = host(windows::detach(base, self.window.handle));
            detached.unwrap_or_else(|error| crate::job::give_up(error));
        }
        mem::take(&mut self.memory)
    }
}

impl<T: Data> Drop for Attached<'_, T> {
    fn drop(&mut self) {
        self.withdraw();
    }
}

impl<T: Data> fmt::Debug for Attached<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Attached({} items)", self.memory.len())
    }
}

/// The address and the size in bytes.
fn span<T>(memory: &[Volatile<T>]) -> (i64, i64) {
    (wit::address(memory.as_ptr()), size_of_val(memory) as i64)
}
