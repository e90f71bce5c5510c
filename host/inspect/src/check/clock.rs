//! Vector clocks, which tell whether a rank has heard of another's event.

use std::sync::Arc;

use parking_lot::Mutex;

/// For each rank that has a place in it, how many of its events are known. A clone is cheap.
#[derive(Clone, Default)]
pub(super) struct Clock(Option<Arc<[u64]>>);

impl Clock {
    fn ticks(&self) -> &[u64] {
        self.0.as_deref().unwrap_or_default()
    }

    pub(super) fn at(&self, place: usize) -> u64 {
        self.ticks().get(place).copied().unwrap_or(0)
    }

    pub(super) fn footprint(&self) -> usize {
        size_of_val(self.ticks())
    }

    /// Whether one is a clone of the other.
    pub(super) fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.ticks(), other.ticks())
    }

    pub(super) fn join(&mut self, other: &Self) {
        if self.is(other) {
            return;
        }
        let len = self.ticks().len().max(other.ticks().len());
        if (0..len).all(|place| self.at(place) <= other.at(place)) {
            self.clone_from(other);
        } else if (0..len).any(|place| self.at(place) < other.at(place)) {
            self.0 = Some(
                (0..len)
                    .map(|place| self.at(place).max(other.at(place)))
                    .collect(),
            );
        }
    }

    pub(super) fn tick(&mut self, own: usize) -> u64 {
        let places = 0..self.ticks().len().max(own + 1);
        self.0 = Some(
            places
                .map(|place| self.at(place) + u64::from(place == own))
                .collect(),
        );
        self.at(own)
    }
}

/// Passes on what ranks know, as a lock does from those that release it to those that acquire it.
#[derive(Clone, Default)]
pub(super) struct SharedClock(Arc<Mutex<Clock>>);

impl SharedClock {
    pub(super) fn release(&self, known: &Clock) {
        self.0.lock().join(known);
    }

    pub(super) fn acquire(&self, known: &mut Clock) {
        known.join(&self.0.lock());
    }
}
