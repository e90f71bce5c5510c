//! The numbers of ranks that a command will take, which the info key `soft` can make several.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

/// Each is a first number, a bound and a step.
#[derive(Deserialize, Serialize)]
pub(super) struct Counts(Vec<(u32, u32, NonZeroU32)>);

impl Counts {
    pub(super) fn exactly(count: u32) -> Self {
        Self(vec![(count, count, NonZeroU32::MIN)])
    }

    /// Those from 0 to `most` of a list of `a`, `a:b` and `a:b:step`. None if it is malformed or
    /// has no such number.
    pub(super) fn soft(text: &str, most: u32) -> Option<Self> {
        let mut ranges = Vec::new();
        for triplet in text.split(',') {
            let numbers = triplet.split(':').map(|number| number.trim().parse().ok());
            let (from, to, step) = match numbers.collect::<Option<Vec<i32>>>()?[..] {
                [only] => (only, only, 1),
                [from, to] => (from, to, 1),
                [from, to, step] => (from, to, step),
                _ => return None,
            };
            let (low, high) = if step > 0 { (from, to) } else { (to, from) };
            let step = NonZeroU32::new(step.unsigned_abs())?;
            let low = i64::from(low.max(0));
            let first = low + (i64::from(from) - low).rem_euclid(step.get().into());
            let bound = i64::from(high).min(most.into());
            ranges.extend((first <= bound).then_some((first as u32, bound as u32, step)));
        }
        (!ranges.is_empty()).then_some(Self(ranges))
    }

    pub(super) fn least(&self) -> u32 {
        self.0.iter().map(|range| range.0).min().unwrap_or(0)
    }

    /// The largest that `room` holds, or else the least.
    pub(super) fn best_for(&self, room: u32) -> u32 {
        let largest = |&(first, bound, step): &(u32, u32, NonZeroU32)| {
            let top = bound.min(room);
            Some(top - top.checked_sub(first)? % step)
        };
        let best = self.0.iter().filter_map(largest).max();
        best.unwrap_or_else(|| self.least())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn soft_allows_the_numbers_of_its_triplets_up_to_the_most() {
        let allowed = |text| {
            let counts = Counts::soft(text, 10)?;
            Some(Vec::from_iter((0..20).filter(|&n| counts.best_for(n) == n)))
        };
        assert_eq!(allowed("2:10:2, 7"), Some(vec![2, 4, 6, 7, 8, 10]));
        assert_eq!(allowed("13:-5:-4"), Some(vec![1, 5, 9]));
        assert_eq!(allowed("-3:4:3,9:2147483647"), Some(vec![0, 3, 9, 10]));
        assert_eq!(allowed("2:-2147483648:-2147483648"), Some(vec![2]));
        for text in ["", "1:", "1:4:0", "1:2:3:4", "11", "-1", "5:1", "many"] {
            assert_eq!(allowed(text), None, "{text}");
        }
    }
}
