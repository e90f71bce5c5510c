//! Merges pieces that interleave in a file into few long requests.
//!
//! The file is cut into blocks, which threads take in turn. Each copies between its block and the
//! memory of every piece that reaches there, so no data passes from rank to rank, and memory is one
//! block a thread whatever the views.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use parking_lot::RwLock;

use super::piece::{Piece, REQUEST_BYTES, read_fully, write_fully};
use super::{Direction, Fault, Storage};
use crate::error::Result;

/// Long enough for a parallel file system's stripe, and short enough for a core's cache.
pub(super) const BLOCK_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Board {
    /// Each ascends, and has its span beside it.
    pieces: RwLock<Vec<(Range<u64>, Piece)>>,
    /// The first block that nobody has taken.
    next: AtomicU64,
    workers: AtomicUsize,
}

impl Board {
    pub(super) fn lay(&self, piece: Piece) {
        self.pieces.write().push((piece.selection.span(), piece));
    }

    /// The parts of its pieces at these offsets.
    pub(super) fn within(&self, offsets: &Range<u64>) -> Vec<Piece> {
        let pieces = self.pieces.read();
        let reaching = (pieces.iter())
            .filter(|(span, _)| span.start < offsets.end && offsets.start < span.end);
        let parts = reaching.map(|(_, piece)| piece.within(offsets));
        parts.filter(|part| part.len() > 0).collect()
    }

    /// Whether the caller is one of the first `most` to volunteer.
    pub(super) fn enlist(&self, most: usize) -> bool {
        self.workers.fetch_add(1, Relaxed) < most
    }

    /// Moves blocks of `span` until none is left. Gives the lowest offset that it found missing.
    pub(super) fn work(
        &self,
        file: &dyn Storage,
        direction: Direction,
        span: Range<u64>,
    ) -> Result<Option<u64>, Fault> {
        let (mut block, mut end_of_file) = (Block::default(), None);
        self.next.fetch_max(span.start / BLOCK_BYTES, Relaxed);
        loop {
            let start = self.next.fetch_add(1, Relaxed).saturating_mul(BLOCK_BYTES);
            if start >= span.end {
                return Ok(end_of_file);
            }
            let offsets = start.max(span.start)..(start + BLOCK_BYTES).min(span.end);
            let parts = self.within(&offsets);
            if parts.is_empty() {
                let next = self.first_offset_from(offsets.end).unwrap_or(span.end);
                self.next.fetch_max(next / BLOCK_BYTES, Relaxed);
                continue;
            }
            block.cover(offsets, &parts);
            match direction {
                Direction::Read => end_of_file = end_of_file.or(block.read(file, &parts)?),
                Direction::Write => block.write(file, &parts)?,
            }
        }
    }

    fn first_offset_from(&self, offset: u64) -> Option<u64> {
        let pieces = self.pieces.read();
        let later = pieces.iter().filter(|(span, _)| span.end > offset);
        let first =
            |Piece { selection, .. }: &Piece| selection.offset(selection.bytes_before(offset));
        later.map(|(_, piece)| first(piece)).min()
    }
}

/// Some consecutive bytes of the file, and which of them the pieces have.
#[derive(Default)]
struct Block {
    offset: u64,
    bytes: Vec<u8>,
    /// A bit for each byte. Counting would not do, since pieces may overlap.
    covered: Vec<u64>,
}

impl Block {
    fn cover(&mut self, offsets: Range<u64>, parts: &[Piece]) {
        let len = (offsets.end - offsets.start) as usize;
        self.offset = offsets.start;
        self.bytes.resize(len, 0);
        self.covered.clear();
        self.covered.resize(len.div_ceil(64), 0);
        for part in parts {
            part.selection.for_each_run(|offset, len| {
                let first = (offset - self.offset) as usize;
                let last = (offset - self.offset) as usize + len - 1;
                let (head, tail) = (u64::MAX << (first % 64), u64::MAX >> (63 - last % 64));
                match &mut self.covered[first / 64..=last / 64] {
                    [first, between @ .., last] => {
                        (*first, *last) = (*first | head, *last | tail);
                        between.fill(u64::MAX);
                    }
                    only => only[0] |= head & tail,
                }
            });
        }
    }

    /// The first byte from `start` on that is covered, or that is not; or else the end.
    fn find(&self, start: usize, is_covered: bool) -> usize {
        let flip = if is_covered { 0 } else { u64::MAX };
        let mut wanted = u64::MAX << (start % 64);
        for (index, word) in self.covered.iter().enumerate().skip(start / 64) {
            let found = (word ^ flip) & std::mem::replace(&mut wanted, u64::MAX);
            if found != 0 {
                return (64 * index + found.trailing_zeros() as usize).min(self.bytes.len());
            }
        }
        self.bytes.len()
    }

    /// The next covered bytes from `start` on, with any gaps between them of up to `bridged`.
    fn run_from(&self, start: usize, bridged: usize) -> Option<Range<usize>> {
        let start = self.find(start, true);
        let (mut end, mut next) = (start, start);
        while next < self.bytes.len() && next - end <= bridged {
            end = self.find(next, false);
            next = self.find(end, true);
        }
        (start < end).then_some(start..end)
    }

    fn write(&mut self, file: &dyn Storage, parts: &[Piece]) -> Result<(), Fault> {
        for part in parts {
            (part.selection).fill(&mut self.bytes, self.offset, part.source());
        }
        let mut done = 0;
        while let Some(run) = self.run_from(done, 0) {
            done = run.end;
            write_fully(
                file,
                self.bytes[run.clone()].into(),
                self.offset + run.start as u64,
            )?;
        }
        Ok(())
    }

    /// Gives the first offset that the file lacks, if it met one.
    fn read(&mut self, file: &dyn Storage, parts: &[Piece]) -> Result<Option<u64>, Fault> {
        let (mut done, mut end_of_file) = (0, None);
        while let (Some(run), None) = (self.run_from(done, REQUEST_BYTES as usize), end_of_file) {
            done = run.end;
            let (offset, room) = (self.offset + run.start as u64, &mut self.bytes[run]);
            let read = read_fully(room.len(), |read| {
                file.read((&mut room[read..]).into(), offset + read as u64)
            })?;
            end_of_file = (read < room.len()).then_some(offset + read as u64);
        }
        for part in parts {
            let found = part.selection.slice(0, part.bytes_until(end_of_file));
            part.fill(found.source(&self.bytes, self.offset));
        }
        Ok(end_of_file)
    }
}
