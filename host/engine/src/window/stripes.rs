//! The locks that make accumulates atomic, whoever carries them out.
//!
//! The processor's atomics would do for one item, but exclude only each other, and a long accumulate
//! made of them is several times slower. A rank has several locks, so that origins which work on
//! different parts of its windows do not take turns.

use std::ops::Range;

use crossbeam_utils::CachePadded;

use crate::transport::sync::{AtomicBool, Ordering, spin_until};

/// Consecutive stretches of so many bytes have consecutive locks.
pub(super) const STRIPE_BYTES: usize = 8 << 10;
const STRIPES: usize = 16;
/// While a waiter stays away, the holder keeps the lock's line and the data's for its next accesses.
const BACKOFF_SPINS: u32 = 64;

#[derive(Default)]
pub(super) struct Stripes([CachePadded<AtomicBool>; STRIPES]);

impl Stripes {
    /// Does short `work` while it holds the locks of some `addresses`, of which there is at least one.
    #[inline(always)]
    pub(super) fn hold(&self, addresses: Range<usize>, work: impl FnOnce()) {
        let first = addresses.start / STRIPE_BYTES;
        let len = (addresses.end.div_ceil(STRIPE_BYTES) - first).min(STRIPES);
        let (first, wrapped) = (
            first % STRIPES,
            (first % STRIPES + len).saturating_sub(STRIPES),
        );
        // In ascending order, so that no two wait for each other.
        let held = [&self.0[..wrapped], &self.0[first..first + len - wrapped]];
        for lock in held.into_iter().flatten() {
            let take = || {
                lock.compare_exchange(false, true, Ordering::Acquire, Ordering::Relaxed)
                    .is_ok()
            };
            if !take() {
                spin_until(|| {
                    (0..BACKOFF_SPINS).for_each(|_| std::hint::spin_loop());
                    !lock.load(Ordering::Relaxed) && take()
                });
            }
        }
        work();
        for lock in held.into_iter().flatten() {
            lock.store(false, Ordering::Release);
        }
    }
}

#[cfg(all(test, loom))]
mod loom_tests {
    use loom::sync::atomic::AtomicU32;

    use super::*;

    /// One range has the first stripe as its first, and the other wraps round to it.
    #[test]
    fn loom_ranges_that_share_a_stripe_take_turns() {
        loom::model(|| {
            let shared = &*Box::leak(Box::new((Stripes::default(), AtomicU32::new(0))));
            let (stripes, count) = shared;
            let add = move |first: usize| {
                let work = || count.store(count.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
                stripes.hold(first * STRIPE_BYTES..(first + 1) * STRIPE_BYTES + 1, work);
            };
            let other = loom::thread::spawn(move || add(STRIPES - 1));
            add(0);
            other.join().unwrap();
            assert_eq!(count.load(Ordering::Relaxed), 2);
        });
    }
}
