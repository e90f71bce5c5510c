//! Visits a range of a layout's packed stream, as strips of equal blocks.

use std::ops::Range;

use super::{Entries, Layout, Run};

/// How many packed bytes of an array of small structures are visited field by field.
const TILE_BYTES: u64 = 2048;

/// `count` blocks of `len` bytes, none of them zero.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strip {
    pub offset: i64,
    pub stride: i64,
    /// The packed position of the first block, from the start of the walk.
    pub position: u64,
    /// The distance between blocks in the packed stream: `len`, unless the walk is unordered.
    pub step: u64,
    pub len: u64,
    pub count: u64,
}

impl Strip {
    pub(crate) fn offsets(self) -> impl Iterator<Item = i64> {
        (0..self.count as i64).map(move |block| self.offset + block * self.stride)
    }

    pub(crate) fn layout(self) -> Layout {
        let Self {
            offset,
            count,
            stride,
            len: unit,
            ..
        } = self;
        Layout {
            offset,
            count,
            stride,
            unit,
            body: None,
        }
    }
}

/// Whole runs that follow each other in the packed stream.
#[derive(Clone, Copy)]
pub(crate) struct Runs<'a> {
    origin: i64,
    position: u64,
    /// Where the first one starts in its body's packed stream.
    start: u64,
    runs: &'a [Run],
    /// The length of every run, if that is the same.
    pub common_len: Option<u64>,
}

impl Runs<'_> {
    /// Gives each run's offset, packed position and length.
    #[inline(always)]
    pub(crate) fn for_each(self, mut visit: impl FnMut(i64, u64, u64)) {
        let (mut start, shift) = (self.start, self.position.wrapping_sub(self.start));
        for &Run { offset, end } in self.runs {
            visit(
                self.origin.wrapping_add(offset),
                start.wrapping_add(shift),
                end - start,
            );
            start = end;
        }
    }
}

pub(crate) trait Visitor {
    /// Whether strips must come in the order of the packed stream.
    const ORDERED: bool = true;

    fn strip(&mut self, strip: Strip);

    fn runs(&mut self, runs: Runs<'_>) {
        runs.for_each(|offset, position, len| self.run(offset, position, len));
    }

    #[inline(always)]
    fn run(&mut self, offset: i64, position: u64, len: u64) {
        self.strip(Strip {
            offset,
            stride: 0,
            position,
            step: len,
            len,
            count: 1,
        });
    }
}

impl<F: FnMut(Strip)> Visitor for F {
    fn strip(&mut self, strip: Strip) {
        self(strip);
    }
}

impl Layout {
    /// Visits the bytes at these packed positions. The outermost loop goes on for as long as the
    /// range does, so that one layout serves a buffer of any count.
    pub(crate) fn walk(&self, range: Range<u64>, visitor: &mut impl Visitor) {
        if !range.is_empty() {
            self.walk_from(0, range.start, range.end - range.start, 0, visitor);
        }
    }

    // Offsets wrap because the one after the last copy is computed, though never visited.
    fn walk_from(
        &self,
        base: i64,
        skip: u64,
        mut len: u64,
        mut position: u64,
        visitor: &mut impl Visitor,
    ) {
        let after =
            |origin: i64, copies: u64| origin.wrapping_add(self.stride.wrapping_mul(copies as i64));
        let mut origin = base.wrapping_add(self.offset);
        if skip != 0 {
            origin = after(origin, skip / self.unit);
            let within = skip % self.unit;
            if within != 0 {
                let head = len.min(self.unit - within);
                self.walk_body(origin, within, head, position, visitor);
                (origin, len, position) = (after(origin, 1), len - head, position + head);
            }
        }
        let (count, tail) = (len / self.unit, len % self.unit);
        if count != 0 {
            self.walk_copies(origin, count, position, visitor);
        }
        if tail != 0 {
            self.walk_body(
                after(origin, count),
                0,
                tail,
                position + len - tail,
                visitor,
            );
        }
    }

    fn walk_copies<V: Visitor>(&self, origin: i64, count: u64, position: u64, visitor: &mut V) {
        let (stride, step) = (self.stride, self.unit);
        let copy = |index: u64| {
            (
                origin.wrapping_add(index as i64 * stride),
                position + index * step,
            )
        };
        match self.body.as_ref().map(|body| &body.entries) {
            None => visitor.strip(Strip {
                offset: origin,
                stride,
                position,
                step,
                len: step,
                count,
            }),
            Some(Entries::Runs(runs)) if !V::ORDERED && count >= 8 && step <= TILE_BYTES / 8 => {
                let tile = TILE_BYTES / step;
                for first in (0..count).step_by(tile as usize) {
                    let (origin, position) = copy(first);
                    let mut start = 0;
                    for &Run { offset, end } in runs {
                        visitor.strip(Strip {
                            offset: origin.wrapping_add(offset),
                            stride,
                            position: position + start,
                            step,
                            len: end - start,
                            count: tile.min(count - first),
                        });
                        start = end;
                    }
                }
            }
            Some(_) => {
                for (origin, position) in (0..count).map(copy) {
                    self.walk_body(origin, 0, step, position, visitor);
                }
            }
        }
    }

    /// Visits `len` bytes of one copy of the body, after its first `skip`.
    fn walk_body(
        &self,
        origin: i64,
        skip: u64,
        len: u64,
        position: u64,
        visitor: &mut impl Visitor,
    ) {
        let stop = skip + len;
        match self.body.as_ref().map(|body| &body.entries) {
            None => visitor.run(origin + skip as i64, position, len),
            Some(Entries::Runs(runs)) => {
                let first = if skip == 0 {
                    0
                } else {
                    runs.partition_point(|run| run.end <= skip)
                };
                let last = if stop == self.unit {
                    runs.len() - 1
                } else {
                    runs.partition_point(|run| run.end < stop)
                };
                let within = skip - first.checked_sub(1).map_or(0, |before| runs[before].end);
                let offset = |index: usize| origin.wrapping_add(runs[index].offset);
                let start = runs[first].end.min(stop);
                visitor.run(offset(first) + within as i64, position, start - skip);
                if first < last {
                    visitor.runs(Runs {
                        origin,
                        position: position + (start - skip),
                        start,
                        runs: &runs[first + 1..last],
                        common_len: self.body.as_ref().and_then(|body| body.common_len),
                    });
                    let start = runs[last - 1].end;
                    visitor.run(offset(last), position + (start - skip), stop - start);
                }
            }
            Some(Entries::Parts(parts)) => {
                let first = if skip == 0 {
                    0
                } else {
                    parts.partition_point(|part| part.1 <= skip)
                };
                let mut done = skip;
                for (part, end) in &parts[first..] {
                    let (within, len) = (done - (end - part.size()), stop.min(*end) - done);
                    part.walk_from(origin, within, len, position + (done - skip), visitor);
                    if *end >= stop {
                        break;
                    }
                    done = *end;
                }
            }
        }
    }
}
