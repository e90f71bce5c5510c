//! Divides one job between the rank that needs it done and a helper that may never come.

use crossbeam_utils::CachePadded;

use super::sync::{AtomicBool, AtomicU32, Ordering, spin_until};

/// Several times what a helper that is waiting in a call takes to come.
const PATIENT_SPINS: u32 = if cfg!(loom) { 2 } else { 120 };

/// Hands out the parts from both ends, each once.
pub(crate) struct Parts {
    count: u32,
    /// Apart from what the owner watches, so that a helper working alone keeps it in its cache.
    taken: CachePadded<AtomicU32>,
    has_helper: AtomicBool,
    helped: AtomicU32,
}

impl Parts {
    pub(crate) fn new(count: u32) -> Self {
        Self {
            count,
            taken: AtomicU32::new(0).into(),
            has_helper: AtomicBool::new(false),
            helped: AtomicU32::new(0),
        }
    }

    pub(crate) fn count(&self) -> u32 {
        self.count
    }

    pub(crate) fn has_helper(&self) -> bool {
        self.has_helper.load(Ordering::Relaxed)
    }

    /// Does parts from the back until none is left. It is called at most once.
    pub(crate) fn help(&self, work: impl FnMut(u32)) {
        self.has_helper.store(true, Ordering::Relaxed);
        let taken = (0..self.count).rev().take_while(|_| self.take());
        self.helped
            .store(taken.map(work).count() as u32, Ordering::Release);
    }

    /// Returns when all parts are done, calling `meanwhile` between its own. If it `defers`, it
    /// takes parts only while the helper is late.
    pub(crate) fn finish(&self, defers: bool, mut work: impl FnMut(u32), meanwhile: impl Fn()) {
        let (mut own, mut spins, mut are_any_left) = (0, 0, true);
        spin_until(|| {
            spins += u32::from(spins < PATIENT_SPINS);
            meanwhile();
            while are_any_left && !(defers && (spins < PATIENT_SPINS || self.has_helper())) {
                are_any_left = self.take();
                if are_any_left {
                    work(own);
                    own += 1;
                    meanwhile();
                }
            }
            own + self.helped.load(Ordering::Acquire) == self.count
        });
    }

    fn take(&self) -> bool {
        self.taken.fetch_add(1, Ordering::Relaxed) < self.count
    }
}
