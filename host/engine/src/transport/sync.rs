//! What the lock-free code is built from: the standard library's types, or loom's under test.
#![allow(unsafe_code)]

#[cfg(loom)]
pub(crate) use loom::{
    cell::UnsafeCell,
    sync::atomic::{AtomicBool, AtomicU32, Ordering},
};
#[cfg(not(loom))]
pub(crate) use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

/// The standard cell behind loom's interface.
#[cfg(not(loom))]
#[repr(transparent)]
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

#[cfg(not(loom))]
impl<T> UnsafeCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(value.into())
    }

    #[inline]
    pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    #[inline]
    pub(crate) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

/// Waits for another thread that is in the middle of a few bounded steps.
#[cold]
pub(crate) fn spin_until(mut done: impl FnMut() -> bool) {
    let mut spins = 0u32;
    while !done() {
        spins += 1;
        #[cfg(loom)]
        loom::thread::yield_now();
        // That thread may have lost its core.
        if spins > 2000 {
            std::thread::yield_now()
        } else {
            std::hint::spin_loop()
        }
    }
}

#[cfg(debug_assertions)]
thread_local! {
    /// While a test has put a list here, it gets the address of each mailbox and tree vertex that this
    /// thread locks. Those are what passes between workers.
    #[doc(hidden)]
    pub static LOCK_TRACE: std::cell::RefCell<Option<Vec<usize>>> = const { std::cell::RefCell::new(None) };
}

/// A lock whose release is a plain store. A mutex releases with a read-modify-write, which would
/// make a sender wait until its message has left its core.
pub(crate) struct SpinLock<T> {
    locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: only the thread that holds the lock reaches the value.
unsafe impl<T: Send> Sync for SpinLock<T> {}

impl<T> SpinLock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            locked: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    #[inline(always)]
    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        #[cfg(debug_assertions)]
        LOCK_TRACE.with_borrow_mut(|trace| {
            trace
                .iter_mut()
                .for_each(|trace| trace.push(std::ptr::from_ref(self).addr()))
        });
        let take = || {
            self.locked
                .compare_exchange(false, true, Ordering::Acquire, Ordering::Relaxed)
                .is_ok()
        };
        if !take() {
            spin_until(|| !self.locked.load(Ordering::Relaxed) && take());
        }
        // SAFETY: we hold the lock, so this is the only reference.
        let result = self.value.with_mut(|value| work(unsafe { &mut *value }));
        self.locked.store(false, Ordering::Release);
        result
    }
}

/// Asks for a cache line that is about to be read.
#[inline]
pub(crate) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch accesses nothing and cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Asks for a cache line that is about to be written.
#[inline]
pub(crate) fn prefetch_for_write(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch accesses nothing and cannot fault.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
