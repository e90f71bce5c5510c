//! The accesses that a later one may still race with, for each byte of one member's memory.

use std::collections::BTreeMap;
use std::ops::Range;

use super::record::{Conflict, Effect, Record};
use crate::check::clock::Clock;

/// For each byte. Forgetting the oldest can hide a race, but keeps an access's cost constant.
const MOST_RECORDS: usize = 8;

/// An earlier access that a new one races with.
pub(super) struct Race {
    pub(super) earlier: Record,
    pub(super) conflict: Conflict,
    pub(super) bytes: Range<i64>,
}

/// Bytes that have the same history.
struct Segment {
    end: i64,
    /// The oldest first.
    records: Vec<Record>,
}

impl Segment {
    fn footprint(&self) -> usize {
        // A tree's nodes are half full.
        2 * size_of::<(i64, Self)>() + self.records.capacity() * size_of::<Record>()
    }

    /// Adds an access by a rank with this clock, and gives one that it races with.
    fn admit(&mut self, new: &Record, clock: &Clock) -> Option<(Record, Conflict)> {
        let records = &mut self.records;
        // Bytes that a rank polls are a flag, which is meant to change under it.
        if records.first().is_some_and(|it| it.effect == Effect::Poll) {
            return None;
        } else if new.effect == Effect::Poll {
            *records = vec![new.clone()];
            return None;
        }
        // A fetch may have shown that an accumulate has arrived, which its origin does not know yet.
        let may_have_seen = |old: &Record| {
            matches!(old.effect, Effect::Atomic(_))
                && (records.iter()).any(|it| it.effect.is_fetch() && it.precedes(clock))
        };
        let race = records.iter().find_map(|old| {
            let conflict = old.conflict(new)?;
            (!old.precedes(clock) && !may_have_seen(old)).then(|| (old.clone(), conflict))
        });
        // Whatever races with one of those that go races with the new one too.
        records.retain(|old| {
            let is_covered = new.effect == Effect::Write || new.effect == old.effect;
            !(is_covered && (old.end == new.end || old.precedes(clock)))
        });
        if records.len() == MOST_RECORDS {
            let oldest = records.iter().position(|old| old.effect != Effect::Write);
            records.remove(oldest.unwrap_or(0));
        }
        records.reserve_exact(1);
        records.push(new.clone());
        race
    }
}

#[derive(Default)]
pub(super) struct Shadow {
    /// By their first offsets. None overlaps another.
    segments: BTreeMap<i64, Segment>,
    footprint: usize,
}

impl Shadow {
    pub(super) fn footprint(&self) -> usize {
        self.footprint
    }

    /// Adds an access by a rank with this clock, and gives the first race that it is in.
    pub(super) fn add(&mut self, bytes: Range<i64>, new: &Record, clock: &Clock) -> Option<Race> {
        self.split(bytes.start);
        self.split(bytes.end);
        let (mut start, mut first) = (bytes.start, None);
        while start < bytes.end {
            let mut segment = self.take(start).unwrap_or_else(|| {
                let next = self.segments.range(start..bytes.end).next();
                Segment {
                    end: next.map_or(bytes.end, |(&next, _)| next),
                    records: Vec::new(),
                }
            });
            let end = segment.end;
            let race = segment.admit(new, clock).map(|(earlier, conflict)| Race {
                earlier,
                conflict,
                bytes: start..end,
            });
            first = first.or(race);
            self.put(start, segment);
            start = end;
        }
        if let Some(next) = self.take(bytes.end) {
            self.put(bytes.end, next);
        }
        first
    }

    fn split(&mut self, at: i64) {
        if let Some((_, before)) = self.segments.range_mut(..at).next_back()
            && before.end > at
        {
            let after = Segment {
                end: std::mem::replace(&mut before.end, at),
                records: before.records.clone(),
            };
            self.insert(at, after);
        }
    }

    fn take(&mut self, start: i64) -> Option<Segment> {
        let segment = self.segments.remove(&start)?;
        self.footprint -= segment.footprint();
        Some(segment)
    }

    /// Joins it to the one before, if that has the same history.
    fn put(&mut self, start: i64, segment: Segment) {
        match self.segments.range_mut(..start).next_back() {
            Some((_, before)) if before.end == start && before.records == segment.records => {
                before.end = segment.end;
            }
            _ => self.insert(start, segment),
        }
    }

    fn insert(&mut self, start: i64, segment: Segment) {
        self.footprint += segment.footprint();
        self.segments.insert(start, segment);
    }
}

#[cfg(test)]
mod tests {
    use wasmpi_engine::events::SiteId;

    use super::super::record::{End, Stamp};
    use super::*;

    fn access(rank: u32, effect: Effect) -> Record {
        let (site, end) = (SiteId(rank), End::At(Stamp::new(rank as usize, 1)));
        Record {
            rank,
            site,
            effect,
            end,
        }
    }

    #[test]
    fn a_race_names_just_the_common_bytes() {
        let (mut shadow, clock) = (Shadow::default(), Clock::default());
        assert!((shadow.add(0..8, &access(0, Effect::Write), &clock)).is_none());
        assert!((shadow.add(8..16, &access(1, Effect::Write), &clock)).is_none());
        let race = shadow.add(12..40, &access(2, Effect::Read), &clock);
        let race = race.unwrap();
        assert_eq!((race.earlier.rank, race.bytes), (1, 12..16));
    }

    #[test]
    fn neighbours_with_one_history_take_the_room_of_one() {
        let (mut shadow, clock) = (Shadow::default(), Clock::default());
        let write = access(0, Effect::Write);
        shadow.add(0..1, &write, &clock);
        let one = shadow.footprint();
        for start in (2..100).step_by(2).chain((1..100).step_by(2)) {
            shadow.add(start..start + 1, &write, &clock);
        }
        assert_eq!(shadow.footprint(), one);
    }

    #[test]
    fn many_readers_do_not_crowd_out_the_writer() {
        let (mut shadow, mut informed) = (Shadow::default(), Clock::default());
        shadow.add(0..4, &access(0, Effect::Write), &informed);
        informed.tick(0);
        for rank in 1..100 {
            assert!((shadow.add(0..4, &access(rank, Effect::Read), &informed)).is_none());
        }
        assert_eq!(shadow.segments[&0].records.len(), MOST_RECORDS);
        let race = shadow.add(0..4, &access(100, Effect::Read), &Clock::default());
        assert_eq!(race.unwrap().earlier.rank, 0);
    }
}
