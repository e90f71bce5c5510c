//! Where a datatype's bytes lie, whatever they mean.
//!
//! A layout is a loop over a body, and bodies are shared, so its size does not grow with counts.
//! No part of one is empty, so walking it takes time in proportion to its data. Memory safety rests
//! on `bounds` covering every byte that a walk visits; only this module makes layouts.

mod order;
mod walk;

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::Error;
use crate::limits::{check_bytes, check_depth, repeated_bounds, shifted_bounds};
pub(crate) use walk::{Runs, Strip, Visitor};

/// A part with at most this many runs is spelled out in the list that holds it.
const UNROLLED_RUNS: u64 = 8;

/// `count` copies of a body of `unit` bytes, `stride` apart, from `offset`.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    offset: i64,
    count: u64,
    stride: i64,
    unit: u64,
    /// None for consecutive bytes.
    body: Option<Arc<Body>>,
}

#[derive(Debug)]
pub(crate) struct Body {
    entries: Entries,
    bounds: (i64, i64),
    depth: u32,
    /// How many strips a walk of it visits.
    strips: u64,
    /// The length of its runs, if it lists runs of one length.
    common_len: Option<u64>,
    /// The bitwise or of the lengths of its runs.
    run_bits: u64,
    /// True only if no byte is in it twice.
    disjoint: bool,
    /// Whether each byte lies after the one before.
    ascending: bool,
    /// Where its last run starts, unless some run starts before the one that it follows.
    last_start: Option<i64>,
    footprint: usize,
}

#[derive(Debug)]
enum Entries {
    Runs(Box<[Run]>),
    /// Each with the packed position of its end.
    Parts(Box<[(Layout, u64)]>),
}

/// Consecutive bytes at `offset`, whose packed positions go from the last run's `end` to this one's.
#[derive(Clone, Copy, Debug)]
struct Run {
    offset: i64,
    end: u64,
}

impl Layout {
    pub(crate) const EMPTY: Self = Self::bytes(0);

    /// `size` is within the limit on types.
    pub(crate) const fn bytes(size: u64) -> Self {
        Self {
            offset: 0,
            count: 1,
            stride: 0,
            unit: size,
            body: None,
        }
    }

    pub(crate) fn size(&self) -> u64 {
        self.count * self.unit
    }

    /// The lowest offset, and one past the highest.
    pub(crate) fn bounds(&self) -> (i64, i64) {
        let (low, high) = self.body_bounds();
        let reach = (self.count - 1) as i64 * self.stride;
        (
            self.offset + low + reach.min(0),
            self.offset + high + reach.max(0),
        )
    }

    fn body_bounds(&self) -> (i64, i64) {
        self.body
            .as_ref()
            .map_or((0, self.unit as i64), |body| body.bounds)
    }

    pub(crate) fn is_one_run(&self) -> bool {
        self.count == 1 && self.body.is_none()
    }

    /// True only if no byte is in it twice; false says nothing.
    pub(crate) fn is_disjoint(&self) -> bool {
        let (low, high) = self.body_bounds();
        self.body.as_ref().is_none_or(|body| body.disjoint)
            && (self.count == 1 || self.stride.abs() >= high - low)
    }

    /// The mean bytes in a strip of a long walk.
    pub(crate) fn grain(&self) -> u64 {
        self.body
            .as_ref()
            .map_or(u64::MAX, |body| self.unit / body.strips)
    }

    /// A number that a power of two divides only if it divides the length of every run.
    pub(crate) fn run_bits(&self) -> u64 {
        self.body.as_ref().map_or(self.unit, |body| body.run_bits)
    }

    /// The host memory that it keeps alive.
    pub(crate) fn footprint(&self) -> usize {
        self.body.as_ref().map_or(0, |body| body.footprint)
    }

    pub(crate) fn shifted(&self, by: i64) -> Result<Self, Error> {
        if self.unit == 0 {
            return Ok(Self::EMPTY);
        }
        shifted_bounds(self.bounds(), by)?;
        Ok(Self {
            offset: self.offset + by,
            ..self.clone()
        })
    }

    pub(crate) fn repeated(&self, count: u64, stride: i64) -> Result<Self, Error> {
        if count == 0 || self.unit == 0 {
            return Ok(Self::EMPTY);
        }
        if count == 1 {
            return Ok(self.clone());
        }
        let size = check_bytes(i128::from(count) * i128::from(self.size()))? as u64;
        repeated_bounds(self.bounds(), count, stride)?;
        let endless = self.endless(stride)?;
        if endless.body.is_none() && endless.stride == endless.unit as i64 {
            return Ok(Self {
                offset: endless.offset,
                ..Self::bytes(size)
            });
        }
        Ok(Self {
            count: size / endless.unit,
            ..endless
        })
    }

    /// A layout whose loop, walked past its count, goes on to copies of `self` that are `stride` apart.
    pub(crate) fn endless(&self, stride: i64) -> Result<Self, Error> {
        if self.count == 1 {
            Ok(Self {
                stride,
                ..self.clone()
            })
        } else if self.stride.checked_mul(self.count as i64) == Some(stride) {
            Ok(self.clone())
        } else {
            Ok(Self {
                stride,
                ..Self::with_body(vec![self.clone()])?
            })
        }
    }

    /// The parts, one after another.
    pub(crate) fn list(mut parts: Vec<Self>) -> Result<Self, Error> {
        parts.retain(|part| part.unit != 0);
        check_bytes(parts.iter().map(|part| i128::from(part.size())).sum())?;
        if parts.len() <= 1 {
            return Ok(parts.pop().unwrap_or(Self::EMPTY));
        }
        let list = Self::with_body(parts)?;
        Ok(list.as_vector().unwrap_or(list))
    }

    /// The same bytes without a body, if they are equal runs at equal distances.
    fn as_vector(&self) -> Option<Self> {
        let body = self.body.as_ref()?;
        let (Entries::Runs(runs), Some(unit)) = (&body.entries, body.common_len) else {
            return None;
        };
        let offset = runs[0].offset;
        let stride = runs.get(1).map_or(0, |second| second.offset - offset);
        let is_even = |pair: &[Run]| pair[1].offset - pair[0].offset == stride;
        let count = runs.len() as u64;
        runs.windows(2).all(is_even).then_some(Self {
            offset,
            count,
            stride,
            unit,
            body: None,
        })
    }

    fn with_body(parts: Vec<Self>) -> Result<Self, Error> {
        let unit = parts.iter().map(Self::size).sum();
        let body = Some(Arc::new(Body::new(parts)?));
        Ok(Self {
            body,
            ..Self::bytes(unit)
        })
    }

    fn has_few_runs(&self) -> bool {
        let runs = match self.body.as_ref().map(|body| &body.entries) {
            None => 1,
            Some(Entries::Runs(runs)) => runs.len() as u64,
            Some(Entries::Parts(_)) => return false,
        };
        self.count * runs <= UNROLLED_RUNS
    }

    /// The offset, count and stride of its loop, and the size of its body.
    pub(crate) fn outer_loop(&self) -> (i64, u64, i64, u64) {
        (self.offset, self.count, self.stride, self.unit)
    }

    pub(crate) fn body(&self) -> Option<&Arc<Body>> {
        self.body.as_ref()
    }

    /// The same layout for an item at `address` in a guest, where addresses wrap at 2^32. Each of its
    /// outermost parts whose offset is a 32-bit number moves to where that leads.
    pub(crate) fn wrapped(&self, address: i64) -> Result<Self, Error> {
        let wrapped = |part: Self| {
            let offset = i32::try_from(part.bounds().0);
            let turns = offset.map_or(0, |offset| (address + i64::from(offset)) >> 32);
            part.shifted(-turns << 32)
        };
        let parts = match &self.body {
            Some(body) if self.count == 1 => body.parts(),
            // Two equal fields look like a vector, which may jump from high addresses to low ones.
            None if self.count == 2 => {
                let first = Self::bytes(self.unit);
                vec![first.clone(), first.shifted(self.stride)?]
            }
            _ => return wrapped(self.clone()),
        };
        let parts = parts.iter().map(|part| wrapped(part.shifted(self.offset)?));
        Self::list(parts.collect::<Result<_, _>>()?)
    }
}

impl Body {
    fn new(parts: Vec<Layout>) -> Result<Self, Error> {
        let mut bounds = (i64::MAX, i64::MIN);
        let (mut disjoint, mut ascending, mut run_bits) = (true, true, 0);
        let mut last_start = Some(i64::MIN);
        for part in &parts {
            let (low, high) = part.bounds();
            last_start = (last_start.filter(|&start| start <= low)).and(part.last_start());
            disjoint &= part.is_disjoint() && (low >= bounds.1 || high <= bounds.0);
            ascending &= part.is_ascending(part.count) && low >= bounds.1;
            run_bits |= part.run_bits();
            bounds = (bounds.0.min(low), bounds.1.max(high));
        }
        let (mut depth, mut strips, mut footprint) = (0, 0, size_of::<Self>());
        let mut common_len = None;
        let entries = if parts.iter().all(Layout::has_few_runs) {
            let runs = merged_runs(&parts);
            strips = runs.len() as u64;
            common_len = Some(runs[0].end)
                .filter(|&len| runs.windows(2).all(|pair| pair[1].end - pair[0].end == len));
            footprint += size_of_val(&*runs);
            Entries::Runs(runs)
        } else {
            let mut seen = FxHashSet::default();
            footprint += parts.len() * size_of::<(Layout, u64)>();
            for part in &parts {
                strips += part
                    .body
                    .as_ref()
                    .map_or(1, |body| part.count * body.strips);
                if let Some(body) = part
                    .body
                    .as_ref()
                    .filter(|body| seen.insert(Arc::as_ptr(body)))
                {
                    depth = depth.max(body.depth);
                    footprint = footprint.saturating_add(body.footprint);
                }
            }
            let mut end = 0;
            let with_end = |part: Layout| {
                end += part.size();
                (part, end)
            };
            Entries::Parts(parts.into_iter().map(with_end).collect())
        };
        let depth = check_depth(depth + 1)?;
        Ok(Self {
            entries,
            bounds,
            depth,
            strips,
            common_len,
            run_bits,
            disjoint,
            ascending,
            last_start,
            footprint,
        })
    }

    pub(crate) fn parts(&self) -> Vec<Layout> {
        match &self.entries {
            Entries::Parts(parts) => parts.iter().map(|(part, _)| part.clone()).collect(),
            Entries::Runs(runs) => {
                let mut start = 0;
                let layout = |&Run { offset, end }| {
                    let size = end - std::mem::replace(&mut start, end);
                    Layout {
                        offset,
                        ..Layout::bytes(size)
                    }
                };
                runs.iter().map(layout).collect()
            }
        }
    }
}

fn merged_runs(parts: &[Layout]) -> Box<[Run]> {
    let mut runs = Vec::<Run>::with_capacity(parts.len());
    let (mut end, mut next_offset) = (0, 0);
    for part in parts {
        part.walk(0..part.size(), &mut |strip: Strip| {
            for offset in strip.offsets() {
                end += strip.len;
                match runs.last_mut() {
                    Some(last) if offset == next_offset => last.end = end,
                    _ => runs.push(Run { offset, end }),
                }
                next_offset = offset + strip.len as i64;
            }
        });
    }
    runs.into()
}
