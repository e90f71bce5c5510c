//! How many members have entered each nonblocking barrier within a node.

use rustc_hash::FxHashMap;

/// A communicator's context, and the number of one of its collectives.
type Key = (u64, u32);

/// Mostly there is one, which then shares a cache line with the lock.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Barriers {
    first: (Key, u32),
    others: FxHashMap<Key, u32>,
}

impl Barriers {
    /// Whether the caller is the last of its `members`, which ends it.
    pub(crate) fn enter(&mut self, key: Key, members: u32) -> bool {
        let entered = self.entered(key);
        *entered += 1;
        let is_last = *entered == members;
        if is_last {
            self.forget(key);
        }
        is_last
    }

    /// Takes the caller out again; false if it is not the only one in.
    pub(crate) fn leave(&mut self, key: Key) -> bool {
        let entered = *self.entered(key);
        if entered <= 1 {
            self.forget(key);
        }
        entered == 1
    }

    fn entered(&mut self, key: Key) -> &mut u32 {
        if self.first.1 == 0 && (self.others.is_empty() || !self.others.contains_key(&key)) {
            self.first.0 = key;
        }
        match self.first.0 == key {
            true => &mut self.first.1,
            false => self.others.entry(key).or_default(),
        }
    }

    fn forget(&mut self, key: Key) {
        match self.first.0 == key {
            true => self.first.1 = 0,
            false => drop(self.others.remove(&key)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_barriers_are_counted_apart() {
        let (mut barriers, [a, b, c]) = (Barriers::default(), [(1, 0), (1, 1), (2, 0)]);
        assert!(!barriers.enter(a, 2) && !barriers.enter(b, 3));
        assert!(barriers.enter(a, 2));
        assert!(!barriers.enter(b, 3) && !barriers.enter(c, 2));
        assert!(!barriers.leave(b) && barriers.leave(c) && !barriers.leave(a));
        assert!(barriers.enter(b, 3));
        assert!(barriers.others.is_empty() && barriers.first.1 == 0);
    }
}
