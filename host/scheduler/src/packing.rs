//! Task packing: moves ranks that do little but wake each other onto fewer workers.
//!
//! A wake from another core moves several cache lines, which takes longer than a short turn does.
//! So a worker whose turns are short and mostly woken from elsewhere *gives way*: its tasks run
//! where they are woken, until the first worker's turns are long again.

use std::time::{Duration, Instant};

/// With shorter turns than this, one core is faster than two.
const SHORT_TURN: Duration = Duration::from_nanos(1500);
const TURNS_TO_JUDGE: u64 = 32;
/// Long enough to even out a few slow turns of the first worker.
const WATCH: Duration = Duration::from_micros(40);

/// What one worker has seen of its own turns, or of the first worker's.
#[derive(Default)]
pub(crate) struct Packing {
    busy: Duration,
    turns: u64,
    posts: u64,
    /// When the worker last stopped idling, and its count of turns then.
    resumed: Option<(Instant, u64)>,
    watched: Option<(Instant, u64)>,
}

fn are_short(turns: u64, within: Duration) -> bool {
    within.as_nanos() < SHORT_TURN.as_nanos() * u128::from(turns)
}

impl Packing {
    /// Another thread has woken one of the worker's tasks.
    #[inline]
    pub(crate) fn count_post(&mut self) {
        self.posts += 1;
    }

    pub(crate) fn resume(&mut self, now: Instant, own_turns: u64) {
        self.resumed = Some((now, own_turns));
    }

    /// For a worker that has run out of tasks: whether it should start to give way.
    pub(crate) fn should_give_way(&mut self, now: Instant, own_turns: u64) -> bool {
        if let Some((since, turns)) = self.resumed.take() {
            self.busy += now - since;
            self.turns += own_turns - turns;
        }
        if self.turns < TURNS_TO_JUDGE {
            return false;
        }
        let seen = std::mem::take(self);
        are_short(seen.turns, seen.busy) && 2 * seen.posts >= seen.turns
    }

    /// For a worker that gives way: whether it should take its tasks back.
    pub(crate) fn should_return(&mut self, now: Instant, turns: impl FnOnce() -> u64) -> bool {
        if self.watched.is_some_and(|(since, _)| now - since < WATCH) {
            return false;
        }
        let turns = turns();
        let last = self.watched.replace((now, turns));
        let returns = last.is_some_and(|(since, before)| !are_short(turns - before, now - since));
        if returns {
            *self = Self::default();
        }
        returns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_short_turns_that_others_wake_make_a_worker_give_way() {
        let start = Instant::now();
        let gives_way = |turns: u64, microseconds, posts| {
            let mut packing = Packing::default();
            packing.resume(start, 7);
            (0..posts).for_each(|_| packing.count_post());
            packing.should_give_way(start + Duration::from_micros(microseconds), 7 + turns)
        };
        assert!(gives_way(100, 100, 80));
        assert!(!gives_way(100, 200, 80));
        assert!(!gives_way(100, 100, 20));
        assert!(!gives_way(10, 10, 10));
    }

    #[test]
    fn it_returns_when_the_first_worker_slows_down() {
        let (start, mut packing) = (Instant::now(), Packing::default());
        let mut returns = |microseconds, turns| {
            packing.should_return(start + Duration::from_micros(microseconds), || turns)
        };
        assert!(!returns(0, 0));
        assert!(!returns(10, 0));
        assert!(!returns(100, 200));
        assert!(returns(200, 220));
    }
}
