//! Divides one job between the rank that needs it done and a helper that may never come.

use super::sync::{AtomicBool, AtomicU32, Ordering, spin_until};

/// Several times what a helper that is waiting in a call takes to come.
const PATIENT_SPINS: u32 = if cfg!(loom) { 2 } else { 120 };

/// Hands out the parts, each once, the owner's from the front.
pub(crate) struct Parts {
    count: u32,
    /// Whether the owner takes parts only while the helper is late.
    defers: bool,
    taken: AtomicU32,
    has_helper: AtomicBool,
    helped: AtomicU32,
}

impl Parts {
    pub(crate) fn new(count: u32, defers: bool) -> Self {
        Self {
            count,
            defers,
            taken: AtomicU32::new(0),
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

    /// Does parts until none is left. It is called at most once.
    pub(crate) fn help(&self, work: impl FnMut(u32)) {
        self.has_helper.store(true, Ordering::Relaxed);
        let done = if self.defers {
            let first = self.taken.swap(self.count, Ordering::Relaxed);
            (first..self.count).map(work).count()
        } else {
            let from_the_back = (0..self.count).rev().take_while(|_| self.take());
            from_the_back.map(work).count()
        };
        self.helped.store(done as u32, Ordering::Release);
    }

    /// Returns when all parts are done, calling `meanwhile` between its own.
    pub(crate) fn finish(&self, mut work: impl FnMut(u32), meanwhile: impl Fn()) {
        let (mut own, mut spins, mut are_any_left) = (0, 0, true);
        spin_until(|| {
            spins += u32::from(spins < PATIENT_SPINS);
            meanwhile();
            while are_any_left && !(self.defers && (spins < PATIENT_SPINS || self.has_helper())) {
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
