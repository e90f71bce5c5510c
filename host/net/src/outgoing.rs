//! What waits to be written to one link.
//!
//! Frames are copied into one queue, so that any number of them take one write. Bulk data is
//! written from where it lies, a piece at a time, with waiting frames let through in between.

use std::collections::VecDeque;
use std::io;

use wasmpi_engine::{Bulk, MAX_FRAME};
use wasmpi_marshal::Span;

use crate::frame::Kind;
use crate::wire::Wire;

/// A queue that has grown past this is given back once it is empty.
const KEPT_CAPACITY: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Outgoing {
    /// Frames that are being written, perhaps ending with the prefix of a piece.
    front: Vec<u8>,
    front_written: usize,
    /// How much of the first bulk piece has been written, once its prefix is in `front`.
    piece_written: Option<usize>,
    /// Frames that follow.
    back: Vec<u8>,
    bulks: VecDeque<Box<dyn Bulk>>,
    /// After a goodbye or a failure, nothing more is taken.
    closed: bool,
    failed: bool,
}

impl Outgoing {
    /// Queues a frame of `length` bytes, which `append` adds.
    pub(crate) fn push(&mut self, kind: Kind, length: usize, append: impl FnOnce(&mut Vec<u8>)) {
        if !self.closed {
            self.back.extend(kind.word(length));
            append(&mut self.back);
            self.closed = kind == Kind::Goodbye;
        }
    }

    pub(crate) fn push_bytes(&mut self, kind: Kind, body: &[u8]) {
        self.push(kind, body.len(), |queue| queue.extend_from_slice(body));
    }

    /// Writes a frame from where its payload lies, and queues what the wire does not take. False,
    /// having done nothing, if an earlier write is unfinished.
    pub(crate) fn write_through(
        &mut self,
        wire: &dyn Wire,
        header: &[u8],
        payload: Span<'_>,
    ) -> bool {
        if self.closed || !self.front.is_empty() || self.piece_written.is_some() {
            return false;
        }
        self.push(Kind::Data, header.len() + payload.len(), |queue| {
            queue.extend_from_slice(header)
        });
        // A failure shows again at the next write.
        let written = wire.write(&self.back, payload).unwrap_or(0);
        let rest = payload.after(written.saturating_sub(self.back.len()));
        self.back.drain(..written.min(self.back.len()));
        let start = self.back.len();
        self.back.resize(start + rest.len(), 0);
        rest.copy_to(&mut self.back[start..]);
        true
    }

    pub(crate) fn push_control(&mut self, mut message: &[u8]) {
        while let Some((part, rest)) = message.split_at_checked(MAX_FRAME) {
            self.push_bytes(Kind::ControlPart, part);
            message = rest;
        }
        self.push_bytes(Kind::Control, message);
    }

    pub(crate) fn send_bulk(&mut self, bulk: Box<dyn Bulk>) {
        self.bulks.push_back(bulk);
    }

    /// The bytes of frames that nothing has tried to write yet.
    pub(crate) fn queued(&self) -> usize {
        self.back.len()
    }

    /// Gives up on the link. Bulk data is kept, since the site's MPI may still be reading it.
    pub(crate) fn abandon(&mut self) {
        (self.closed, self.failed) = (true, true);
        (self.front, self.back) = (Vec::new(), Vec::new());
    }

    /// Writes what the wire will take, and moves the bulk data that it is done with to `returned`.
    /// True if nothing is left.
    pub(crate) fn write(&mut self, wire: &dyn Wire, returned: &mut Vec<Box<dyn Bulk>>) -> bool {
        // The reader reports a failure, after whatever the peer said before it went.
        self.failed
            || self.try_write(wire, returned).unwrap_or_else(|_| {
                self.abandon();
                true
            })
    }

    fn try_write(
        &mut self,
        wire: &dyn Wire,
        returned: &mut Vec<Box<dyn Bulk>>,
    ) -> io::Result<bool> {
        loop {
            if self.front.is_empty() && self.piece_written.is_none() && !self.refill() {
                return wire.flush();
            }
            let frames = &self.front[self.front_written..];
            let piece = match self.piece_written {
                Some(written) => self.bulks[0].piece().after(written),
                None => Span::from(&[][..]),
            };
            let (frames_left, piece_left) = (frames.len(), piece.len());
            let written = wire.write(frames, piece)?;
            if written == 0 {
                return Ok(false);
            }
            if written < frames_left {
                self.front_written += written;
                continue;
            }
            self.front.clear();
            self.front.shrink_to(KEPT_CAPACITY);
            self.front_written = 0;
            if written < frames_left + piece_left {
                self.piece_written = self.piece_written.map(|done| done + written - frames_left);
            } else if self.piece_written.take().is_some() && !self.bulks[0].advance() {
                returned.extend(self.bulks.pop_front());
            }
        }
    }

    /// Takes the waiting frames and the next piece. False if there are none.
    fn refill(&mut self) -> bool {
        std::mem::swap(&mut self.front, &mut self.back);
        if let Some(bulk) = self.bulks.front().filter(|_| !self.closed) {
            self.front.extend(Kind::Piece.word(bulk.piece().len()));

            self.piece_written = Some(0);
        }
        !self.front.is_empty()
    }
}
