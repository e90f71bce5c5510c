//! The locks that make accumulates atomic, whoever carries them out.
//!
//! The processor's atomics would do for one item, but exclude only each other, and a long accumulate
//! made of them is several times slower. A segment has several locks, so that origins which work on
//! different parts of it do not take turns.

use std::ops::Range;

use crossbeam_utils::CachePadded;

use crate::transport::sync::{AtomicBool, Ordering, spin_until};

/// Consecutive stretches of so many bytes have consecutive locks.
pub(super) const STRIPE_BYTES: usize = 8 << 10;
const MOST_STRIPES: usize = 16;

/// There are a power of two.
pub(super) struct Stripes(Box<[CachePadded<AtomicBool>]>);

impl Stripes {
    pub(super) const FOOTPRINT: usize = MOST_STRIPES * size_of::<CachePadded<AtomicBool>>();

    /// For a segment of so many bytes.
    pub(super) fn new(bytes: usize) -> Self {
        let stripes = (bytes / STRIPE_BYTES).min(MOST_STRIPES).next_power_of_two();
        Self(
            (0..stripes)
                .map(|_| AtomicBool::new(false).into())
                .collect(),
        )
    }

    /// Does short `work` while it holds the locks of some `addresses`, of which there is at least one.
    #[inline(always)]
    pub(super) fn hold(&self, addresses: Range<usize>, work: impl FnOnce()) {
        let (first, last) = (
            addresses.start / STRIPE_BYTES,
            (addresses.end - 1) / STRIPE_BYTES,
        );
        let (first, len) = (
            first & (self.0.len() - 1),
            (last - first + 1).min(self.0.len()),
        );
        // In ascending order, so that no two wait for each other.
        let wrapped = (first + len).saturating_sub(self.0.len());
        let held = [&self.0[..wrapped], &self.0[first..first + len - wrapped]];
        for lock in held.into_iter().flatten() {
            let take = || !lock.swap(true, Ordering::Acquire);
            if !take() {
                spin_until(|| !lock.load(Ordering::Relaxed) && take());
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
            let shared = &*Box::leak(Box::new((
                Stripes::new(2 * STRIPE_BYTES),
                AtomicU32::new(0),
            )));
            let (stripes, count) = shared;
            let add = move |first: usize| {
                let work = || count.store(count.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
                stripes.hold(first * STRIPE_BYTES..(first + 1) * STRIPE_BYTES + 1, work);
            };
            let other = loom::thread::spawn(move || add(1));
            add(2);
            other.join().unwrap();
            assert_eq!(count.load(Ordering::Relaxed), 2);
        });
    }
}
