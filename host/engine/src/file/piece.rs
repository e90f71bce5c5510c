//! Some bytes of a file with their place in memory, and how they move with no help from others.

use std::io::ErrorKind;
use std::ops::Range;

use wasmpi_marshal::{Buffer, PeerBuffer, Selection, Source, Span};

use super::board::Board;
use super::{Direction, Fault, Storage};

/// Scattered memory is packed this much at a time, which stays in the processor's cache.
const PACKED_BYTES: usize = 256 << 10;
/// Reading this much more takes about as long as another request.
pub(super) const REQUEST_BYTES: u64 = 8 << 10;

#[derive(Clone)]
pub(super) struct Piece {
    pub(super) selection: Selection,
    /// Any thread may write it, if the piece is read.
    data: PeerBuffer,
    /// Where the selection's bytes start in it.
    skip: usize,
}

impl Piece {
    pub(super) fn new(selection: Selection, data: Buffer) -> Self {
        Self {
            selection,
            data: data.into(),
            skip: 0,
        }
    }

    pub(super) fn empty() -> Self {
        Self::new(Selection::EMPTY, Buffer::empty())
    }

    pub(super) fn len(&self) -> usize {
        self.selection.len()
    }

    /// The part at these offsets, of a piece that ascends.
    pub(super) fn within(&self, offsets: &Range<u64>) -> Self {
        let [first, end] = [offsets.start, offsets.end].map(|at| self.selection.bytes_before(at));
        self.slice(first, end.saturating_sub(first))
    }

    fn slice(&self, skip: usize, len: usize) -> Self {
        Self {
            selection: self.selection.slice(skip, len),
            data: self.data.clone(),
            skip: self.skip + skip,
        }
    }

    pub(super) fn source(&self) -> Source<'_> {
        self.data.source().slice(self.skip, self.len())
    }

    /// Puts what was read in its place.
    pub(super) fn fill(&self, from: Source<'_>) {
        self.target().write(self.skip, from.slice(0, self.len()));
    }

    fn target(&self) -> &Buffer {
        (self.data.writable()).expect("a read is staged unless any thread may write its buffer")
    }

    /// Moves it, and gives how many bytes there were: fewer only past the end of the file.
    pub(super) fn transfer(
        &self,
        file: &dyn Storage,
        direction: Direction,
    ) -> Result<usize, Fault> {
        if direction == Direction::Read && self.is_worth_sieving() {
            let board = Board::default();
            board.lay(self.clone());
            let end = board.work(file, direction, self.selection.span())?;
            return Ok(self.bytes_until(end));
        }
        if self.data.is_contiguous() {
            return self.transfer_runs(file, direction);
        }
        let packed = Buffer::from_vec(vec![0; self.len().min(PACKED_BYTES)]);
        for done in (0..self.len()).step_by(PACKED_BYTES) {
            let part = self.slice(done, PACKED_BYTES);
            if direction == Direction::Write {
                packed.write(0, part.source());
            }
            let stand_in = Self::new(part.selection.clone(), packed.clone());
            let moved = stand_in.transfer_runs(file, direction)?;
            if direction == Direction::Read {
                part.fill(packed.source().slice(0, moved));
            }
            if moved < part.len() {
                return Ok(done + moved);
            }
        }
        Ok(self.len())
    }

    /// How many of its bytes a file has that is known to end at `end`, if it is.
    pub(super) fn bytes_until(&self, end: Option<u64>) -> usize {
        end.map_or(self.len(), |end| self.selection.bytes_before(end))
    }

    /// Whether its runs are so close that reading the gaps too is faster. A write never does that:
    /// writing the gaps back could undo what another process has put there meanwhile.
    fn is_worth_sieving(&self) -> bool {
        let (selection, span) = (&self.selection, self.selection.span());
        let span = span.end - span.start;
        span > self.len() as u64
            && selection.is_ascending()
            && span / REQUEST_BYTES < selection.count_runs() as u64
    }

    /// One request for each run, straight from or to contiguous memory.
    fn transfer_runs(&self, file: &dyn Storage, direction: Direction) -> Result<usize, Fault> {
        let (mut done, mut stopped) = (0, None);
        self.selection.for_each_run(|offset, len| {
            if stopped.is_some() {
                return;
            }
            let moved = match direction {
                Direction::Read => read_fully(len, |read| {
                    let room = self.target().room(self.skip + done + read);
                    file.read(
                        room.expect("it is contiguous").first(len - read),
                        offset + read as u64,
                    )
                }),
                Direction::Write => {
                    let bytes = self.source().slice(done, len).span();
                    write_fully(file, bytes.expect("it is contiguous"), offset).map(|()| len)
                }
            };
            done += moved.as_ref().map_or(0, |moved| *moved);
            if !matches!(moved, Ok(moved) if moved == len) {
                stopped = Some(moved.map(drop));
            }
        });
        stopped.unwrap_or(Ok(())).map(|()| done)
    }
}

/// Has `read_after` so many bytes go on until there are `len` or the file ends.
pub(super) fn read_fully(
    len: usize,
    mut read_after: impl FnMut(usize) -> Result<usize, Fault>,
) -> Result<usize, Fault> {
    let mut done = 0;
    while done < len {
        match read_after(done)? {
            0 => break,
            read => done += read,
        }
    }
    Ok(done)
}

pub(super) fn write_fully(file: &dyn Storage, bytes: Span<'_>, offset: u64) -> Result<(), Fault> {
    let mut done = 0;
    while done < bytes.len() {
        match file.write(bytes.after(done), offset + done as u64)? {
            0 => return Err(ErrorKind::WriteZero.into()),
            written => done += written,
        }
    }
    Ok(())
}
