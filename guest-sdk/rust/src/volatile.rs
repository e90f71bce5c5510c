//! Memory that other ranks change while this one runs.

use std::{cell::UnsafeCell, fmt};

use crate::Data;

/// An item of a window. It is like a `Cell`, but every load and store really happens, because
/// another rank may store at any time. One that races with a store may see part of it, which is
/// still a `T`: any bits are valid [`Data`].
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let window = world.window(vec![1, 2])?;
/// assert_eq!(window.local().iter().map(Volatile::get).sum::<i32>(), 3);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[repr(transparent)]
pub struct Volatile<T>(UnsafeCell<T>);

impl<T: Data> Volatile<T> {
    /// Loads it.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.window(vec![7])?.local()[0].get(), 7);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    pub fn get(&self) -> T {
        // SAFETY: the item is valid whatever others store, and no reference to it exists.
        unsafe { self.0.get().read_volatile() }
    }

    /// Stores `value`.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let window = world.window(vec![7])?;
    /// window.local()[0].set(8);
    /// assert_eq!(window.free()?, [8]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    pub fn set(&self, value: T) {
        // SAFETY: as in `get`.
        unsafe { self.0.get().write_volatile(value) }
    }

    /// Reuses the allocation, as does the next.
    pub(crate) fn wrap(items: Vec<T>) -> Vec<Self> {
        items.into_iter().map(|item| Self(item.into())).collect()
    }

    pub(crate) fn unwrap(items: Vec<Self>) -> Vec<T> {
        items.into_iter().map(|item| item.0.into_inner()).collect()
    }
}

impl<T: Data + fmt::Debug> fmt::Debug for Volatile<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}
