//! A datatype laid over a file again and again, as a view's filetype is.
//!
//! Nothing here lists a view's runs, so no memory grows with its size.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::Source;
use super::transfer::{Place, transfer};
use crate::layout::{Layout, Strip};
use crate::{Cause, Datatype, Error};

/// No byte of a file lies past this, so that sums of a few offsets cannot overflow.
pub const MAX_FILE_BYTES: u64 = 1 << 62;

/// Copies of a datatype, one extent apart, without end. *Positions* count their bytes of data.
#[derive(Clone, Debug)]
pub struct Tiling {
    layout: Layout,
    displacement: i64,
}

impl Tiling {
    /// Tiles from the file's offset `displacement`, which is at most [`MAX_FILE_BYTES`].
    pub fn new(displacement: u64, tile: &Datatype) -> Self {
        Self {
            layout: tile.node().stream.clone(),
            displacement: displacement.min(MAX_FILE_BYTES) as i64,
        }
    }

    /// The `len` bytes from `position`, if the file can have them.
    pub fn select(&self, position: u64, len: usize) -> Result<Selection, Error> {
        if len == 0 {
            return Ok(Selection::EMPTY);
        }
        if self.is_empty() {
            return Err(Cause::EmptyView.into());
        }
        let selection = Selection {
            tiling: self.clone(),
            start: position.min(MAX_FILE_BYTES),
            len: len.min(MAX_FILE_BYTES as usize),
        };
        let (lowest, end) = selection.bounds();
        let end = end.max(i128::from(position) + len as i128);
        match (lowest < 0, end > MAX_FILE_BYTES.into()) {
            (true, _) => Err(Cause::OutsideFile(lowest).into()),
            (_, true) => Err(Cause::OutsideFile(end - 1).into()),
            _ => Ok(selection),
        }
    }

    /// Whether its tiles have no data.
    pub fn is_empty(&self) -> bool {
        self.layout.size() == 0
    }

    /// The position of the first byte at or after `offset`.
    pub fn position_at(&self, offset: u64) -> u64 {
        self.position_among(offset, 0..=MAX_FILE_BYTES)
    }

    fn position_among(&self, offset: u64, copies: RangeInclusive<u64>) -> u64 {
        let offset = i128::from(offset) - i128::from(self.displacement);
        self.layout.position_at(offset, copies)
    }
}

/// Consecutive positions of a [`Tiling`], all of whose offsets a file can have.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Strips", into = "Strips")]
pub struct Selection {
    tiling: Tiling,
    start: u64,
    len: usize,
}

impl Selection {
    /// No bytes.
    pub const EMPTY: Self = Self {
        tiling: Tiling {
            layout: Layout::bytes(1),
            displacement: 0,
        },
        start: 0,
        len: 0,
    };

    /// The number of bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// `len` bytes after its first `skip`, or as many of those as there are.
    pub fn slice(&self, skip: usize, len: usize) -> Self {
        let skip = skip.min(self.len);
        Self {
            tiling: self.tiling.clone(),
            start: self.start + skip as u64,
            len: len.min(self.len - skip),
        }
    }

    /// Whether each byte lies after the one before, as MPI asks of a view that is written.
    pub fn is_ascending(&self) -> bool {
        let copies = self.copies();
        (self.tiling.layout).is_ascending(copies.end() - copies.start() + 1)
    }

    /// Offsets that hold all its bytes: the fewest, if it ascends.
    pub fn span(&self) -> Range<u64> {
        if self.is_empty() {
            return 0..0;
        }
        if self.is_ascending() {
            return self.offset(0)..self.offset(self.len - 1) + 1;
        }
        let (lowest, end) = self.bounds();
        lowest as u64..end as u64
    }

    /// The offset of one of its bytes.
    pub fn offset(&self, index: usize) -> u64 {
        let mut found = 0;
        self.walk(index..self.len.min(index + 1), |strip| found = strip.offset);
        found as u64
    }

    /// How many of its bytes lie before `offset`, if it ascends.
    pub fn bytes_before(&self, offset: u64) -> usize {
        let position = self.tiling.position_among(offset, self.copies());
        (position.saturating_sub(self.start) as usize).min(self.len)
    }

    /// Gives the offset and length of each run, in order.
    #[inline]
    pub fn for_each_run(&self, mut visit: impl FnMut(u64, usize)) {
        let (mut start, mut end) = (0, 0);
        self.walk(0..self.len, |strip| {
            for offset in strip.offsets() {
                if offset != end {
                    if start != end {
                        visit(start as u64, (end - start) as usize);
                    }
                    start = offset;
                }
                end = offset + strip.len as i64;
            }
        });
        if start != end {
            visit(start as u64, (end - start) as usize);
        }
    }

    /// About how many runs it has, and no fewer.
    pub fn count_runs(&self) -> usize {
        let mut runs = 0;
        self.walk(0..self.len, |strip| runs += strip.count as usize);
        runs
    }

    /// Its bytes in `block`, which holds the file from `offset`.
    ///
    /// # Panics
    ///
    /// Unless its [`Self::span`] is within the block.
    pub fn source<'a>(&'a self, block: &'a [u8], offset: u64) -> Source<'a> {
        Source::new(self.place(block.as_ptr().cast_mut(), block.len(), offset))
    }

    /// Copies `from` to its bytes in `block`, on the same terms as [`Self::source`].
    pub fn fill(&self, block: &mut [u8], offset: u64, from: Source<'_>) {
        let to = self.place(block.as_mut_ptr(), block.len(), offset);
        // SAFETY: the place is within the slice, which is writable.
        unsafe { transfer::<u8>(from.place(), to) }
    }

    fn place(&self, block: *mut u8, len: usize, offset: u64) -> Place<'_> {
        let span = self.span();
        let is_inside = span.start >= offset && span.end - offset <= len as u64;
        assert!(self.is_empty() || is_inside, "{span:?} is not in its block");
        let at = |to: i64| block.wrapping_offset(to.wrapping_sub(offset as i64) as isize);
        if self.is_ascending() && span.end - span.start == self.len as u64 {
            return Place::flat(at(span.start as i64), self.len);
        }
        Place {
            origin: at(self.tiling.displacement),
            layout: Some(&self.tiling.layout),
            start: self.start as usize,
            len: self.len,
        }
    }

    /// The copies of the layout's body that it reaches.
    fn copies(&self) -> RangeInclusive<u64> {
        let (.., unit) = self.tiling.layout.outer_loop();
        self.start / unit..=(self.start + self.len.saturating_sub(1) as u64) / unit
    }

    fn bounds(&self) -> (i128, i128) {
        let (lowest, end) = self.tiling.layout.bounds_of(self.copies());
        let displacement = i128::from(self.tiling.displacement);
        (displacement + lowest, displacement + end)
    }

    /// Visits some of its bytes, at their offsets in the file. Blocks that touch become one.
    #[inline]
    fn walk(&self, bytes: Range<usize>, mut visit: impl FnMut(Strip)) {
        let positions = self.start + bytes.start as u64..self.start + bytes.end as u64;
        self.tiling.layout.walk(positions, &mut |mut strip: Strip| {
            strip.offset += self.tiling.displacement;
            if strip.stride == strip.len as i64 {
                (strip.len, strip.count) = (strip.len * strip.count, 1);
            }
            visit(strip);
        });
    }
}

/// A selection as it travels: the offset, block length, count and stride of each strip.
#[derive(Serialize, Deserialize)]
struct Strips(Vec<(u64, u64, u64, i64)>);

impl From<Selection> for Strips {
    fn from(selection: Selection) -> Self {
        let mut strips = Vec::new();
        selection.walk(0..selection.len, |strip| {
            strips.push((strip.offset as u64, strip.len, strip.count, strip.stride));
        });
        Self(strips)
    }
}

impl TryFrom<Strips> for Selection {
    type Error = Error;

    fn try_from(Strips(strips): Strips) -> Result<Self, Error> {
        let displacement = strips
            .first()
            .map_or(0, |strip| strip.0.min(MAX_FILE_BYTES)) as i64;
        let parts = strips.into_iter().map(|(offset, len, count, stride)| {
            let blocks = Layout::bytes(1).repeated(len, 1)?.repeated(count, stride)?;
            blocks.shifted((offset as i64).wrapping_sub(displacement))
        });
        let layout = Layout::list(parts.collect::<Result<_, _>>()?)?;
        let len = layout.size() as usize;
        let tiling = Tiling {
            layout,
            displacement,
        };
        tiling.select(0, len)
    }
}
