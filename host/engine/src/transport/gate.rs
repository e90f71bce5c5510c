//! Says when other threads may write a rank's memory: only while it waits inside an MPI call.
//!
//! At any other time the guest may be in a WASI call, for which Wasmtime validates strings in place
//! before it copies them.

use super::sync::Ordering::{Acquire, Relaxed, Release};
use super::sync::{AtomicU32, spin_until};

const OPEN: u32 = 1 << 31;

/// Whether it is open, and how many writers are inside.
#[derive(Default)]
pub(crate) struct Gate(AtomicU32);

/// Keeps the rank in its call until this is dropped.
pub(crate) struct Inside<'a>(&'a Gate);

impl Gate {
    /// For the rank, which must close it again before its guest goes on.
    pub(crate) fn open(&self) {
        // Nobody is inside a closed gate, so a plain store will do, which waits for no earlier one.
        self.0.store(OPEN, Release);
    }

    /// For the rank. Returns once no writer is inside.
    pub(crate) fn close(&self) {
        if self.0.fetch_and(!OPEN, Acquire) != OPEN {
            spin_until(|| self.0.load(Acquire) == 0);
        }
    }

    /// Only a hint: it may have changed by the time this returns.
    pub(crate) fn is_open(&self) -> bool {
        self.0.load(Relaxed) & OPEN != 0
    }

    /// For a writer, which must not wait for the rank while it is inside.
    #[inline]
    pub(crate) fn enter(&self) -> Option<Inside<'_>> {
        let entered = self.0.fetch_update(Acquire, Relaxed, |state| {
            (state & OPEN != 0).then_some(state + 1)
        });
        entered.ok().map(|_| Inside(self))
    }
}

impl Drop for Inside<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Release);
    }
}
