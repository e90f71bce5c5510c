//! Whether buffers share bytes. Nothing here reads them.
#![deny(unsafe_code)]

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::PeerBuffer;
use crate::layout::Strip;

const PAGE_BYTES: i64 = 512;

/// A sparse set of addresses, one bit each.
#[derive(Default)]
struct Marks(FxHashMap<i64, [u64; PAGE_BYTES as usize / 64]>);

impl Marks {
    /// Whether any of `range` is marked. With `mark`, all of it is afterwards.
    fn touch(&mut self, range: Range<i64>, mark: bool) -> bool {
        let (mut address, mut found) = (range.start, false);
        while address < range.end {
            let end = range.end.min((address / PAGE_BYTES + 1) * PAGE_BYTES);
            let key = address / PAGE_BYTES;
            if let Some(page) = if mark {
                Some(self.0.entry(key).or_default())
            } else {
                self.0.get_mut(&key)
            } {
                while address < end {
                    let len = (end - address).min(64 - address % 64);
                    let bits = (u64::MAX >> (64 - len)) << (address % 64);
                    let word = &mut page[(address % PAGE_BYTES / 64) as usize];
                    found |= *word & bits != 0;
                    *word |= if mark { bits } else { 0 };
                    address += len;
                }
            }
            address = end;
        }
        found
    }
}

impl PeerBuffer {
    /// Whether a byte of data is in both. Buffers that interleave do not overlap.
    pub fn overlaps(&self, other: &Self) -> bool {
        if self.is_empty() || other.is_empty() || self.memory.base() != other.memory.base() {
            return false;
        }
        let (own, others) = (self.span(), other.span());
        let (low, high) = (own.0.max(others.0), own.1.min(others.1));
        if low >= high {
            return false;
        }
        let common = |run: Range<i64>| run.start.max(low)..run.end.min(high);
        for (contiguous, other) in [(self, other), (other, self)] {
            if contiguous.is_contiguous() {
                return other.any_run(|run| !common(run).is_empty());
            }
        }
        if self.interleaves(other) == Some(true) {
            return false;
        }
        let mut marks = Marks::default();
        self.any_run(|run| {
            marks.touch(common(run), true);
            false
        });
        other.any_run(|run| marks.touch(common(run), false))
    }

    /// Whether two vectors of one stride, such as columns of a matrix, keep to different parts of it.
    fn interleaves(&self, other: &Self) -> Option<bool> {
        let (own, others) = (self.only_strip()?, other.only_strip()?);
        let stride = Some(own.stride).filter(|&stride| stride > 0 && stride == others.stride)?;
        let distance = (other.address() + others.offset) - (self.address() + own.offset);
        let phase = distance.rem_euclid(stride) as u64;
        Some(phase >= own.len && phase + others.len <= stride as u64)
    }

    fn only_strip(&self) -> Option<Strip> {
        let (mut only, mut strips) = (None, 0);
        let stream = &self.datatype().node().stream;
        stream.walk(0..self.len() as u64, &mut |strip: Strip| {
            (only, strips) = (Some(strip), strips + 1);
        });
        only.filter(|_| strips == 1)
    }

    /// Whether its datatype names a byte twice, which a receive may not.
    pub fn overlaps_itself(&self) -> bool {
        if self.is_contiguous() {
            return false;
        }
        let datatype = self.datatype();
        let all = datatype
            .node()
            .parts
            .layout
            .repeated(self.count(), datatype.extent());
        if all.is_ok_and(|all| all.is_disjoint()) {
            return false;
        }
        let (low, high) = self.span();
        let mut marks = Marks::default();
        self.len() as i64 > high - low || self.any_run(|run| marks.touch(run, true))
    }

    /// Whether `test` holds for the addresses of any run of its data. It is not empty.
    pub fn any_run(&self, mut test: impl FnMut(Range<i64>) -> bool) -> bool {
        if self.is_contiguous() {
            let (low, high) = self.span();
            return test(low..high);
        }
        let mut found = false;
        self.datatype()
            .node()
            .stream
            .walk(0..self.len() as u64, &mut |strip: Strip| {
                let mut starts = strip.offsets().map(|offset| self.address() + offset);
                found = found || starts.any(|start| test(start..start + strip.len as i64));
            });
        found
    }
}
