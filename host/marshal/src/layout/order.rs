//! Layouts whose bytes lie in the order of their packed stream, and can so be searched by offset.

use std::ops::RangeInclusive;

use super::{Entries, Layout};

impl Layout {
    /// Whether, in so many copies of its body, each byte lies after the one before.
    pub(crate) fn is_ascending(&self, copies: u64) -> bool {
        let (low, high) = self.body_bounds();
        self.body.as_ref().is_none_or(|body| body.ascending)
            && (copies == 1 || self.stride >= high - low)
    }

    /// Where its last run starts, unless some run starts before the one that it follows.
    pub(crate) fn last_start(&self) -> Option<i64> {
        let in_body = self.body.as_ref().map_or(Some(0), |body| body.last_start)?;
        (self.count == 1 || self.stride >= in_body - self.body_bounds().0)
            .then(|| self.offset + in_body + (self.count - 1) as i64 * self.stride)
    }

    /// The lowest offset in these copies of its body, and one past the highest.
    pub(crate) fn bounds_of(&self, copies: RangeInclusive<u64>) -> (i128, i128) {
        let (low, high) = self.body_bounds();
        let origin = |copy| i128::from(self.offset) + i128::from(copy) * i128::from(self.stride);
        let (first, last) = (origin(*copies.start()), origin(*copies.end()));
        (
            first.min(last) + i128::from(low),
            first.max(last) + i128::from(high),
        )
    }

    /// The packed position of the first byte at or after `offset`, among these copies of its body.
    /// It means something only if they ascend.
    pub(crate) fn position_at(&self, offset: i128, copies: RangeInclusive<u64>) -> u64 {
        let (offset, stride) = (offset - i128::from(self.offset), i128::from(self.stride));
        let copy = (offset - i128::from(self.body_bounds().0)) / stride.max(1);
        let copy = copy.clamp((*copies.start()).into(), (*copies.end()).into());
        let within = self.position_in_body(offset - copy * stride);
        (copy as u64)
            .saturating_mul(self.unit)
            .saturating_add(within)
    }

    fn position_in_body(&self, offset: i128) -> u64 {
        match self.body.as_ref().map(|body| &body.entries) {
            None => offset.clamp(0, self.unit.into()) as u64,
            Some(Entries::Runs(runs)) => {
                let begun = runs.partition_point(|run| i128::from(run.offset) < offset);
                let Some((last, earlier)) = runs[..begun].split_last() else {
                    return 0;
                };
                let start = i128::from(earlier.last().map_or(0, |run| run.end));
                (start + offset - i128::from(last.offset)).clamp(start, last.end.into()) as u64
            }
            Some(Entries::Parts(parts)) => {
                let begun = parts.partition_point(|(part, _)| i128::from(part.bounds().0) < offset);
                parts[..begun].last().map_or(0, |(part, end)| {
                    end - part.size() + part.position_at(offset, 0..=part.count - 1)
                })
            }
        }
    }
}
