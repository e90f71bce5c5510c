//! Reads one link and takes its frames apart. Nothing that a peer sends is trusted.

#[cfg(test)]
mod tests;

use std::io;
use std::ops::Range;

use wasmpi_engine::{Arriving, FrameError, Inbox, MAX_FRAME};
use wasmpi_marshal::Room;

use crate::Loss;
use crate::frame::{self, Kind, Parsed};
use crate::wire::Wire;

/// The longest control message.
pub(crate) const MAX_CONTROL: usize = 256 << 20;

/// How far to read past what is known to be a frame. It may be a piece, which is then copied twice.
const READ_AHEAD: usize = 32 << 10;

/// Reads in one visit, so that a busy link keeps no worker from its ranks or from other links.
const READS_PER_VISIT: u32 = 16;

/// Why a link cannot be read any further.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Broken {
    #[error("its connection ended ({0})")]
    Io(#[from] io::Error),
    #[error("it sent {0}")]
    Frame(#[from] FrameError),
}

/// What a peer says besides the engine's frames.
#[derive(Debug, PartialEq)]
pub(crate) enum Notice {
    Control(Vec<u8>),
    Lost(Loss),
    Goodbye,
}

/// Where the frames of one link go.
pub(crate) struct Destination<'a> {
    pub(crate) from: u32,
    pub(crate) inbox: &'a dyn Inbox,
    pub(crate) notify: &'a mut dyn FnMut(Notice),
}

#[derive(Default)]
pub(crate) struct Incoming {
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// How much of the current piece is still to come.
    piece_left: usize,
    control: Vec<u8>,
    ended: bool,
}

impl Incoming {
    pub(crate) fn has_ended(&self) -> bool {
        self.ended
    }

    /// Delivers what has arrived. True if anything had.
    pub(crate) fn read(
        &mut self,
        wire: &dyn Wire,
        to: &mut Destination<'_>,
    ) -> Result<bool, Broken> {
        self.visit(wire, to).inspect_err(|_| self.ended = true)
    }

    fn visit(&mut self, wire: &dyn Wire, to: &mut Destination<'_>) -> Result<bool, Broken> {
        let (mut reads, mut heard, mut needed) = (0, false, 0);
        while !self.ended {
            let (wanted, got) = if self.piece_left > 0 {
                (self.piece_left, self.pour(wire, to)?)
            } else {
                self.fill(wire, needed)?
            };
            if got == 0 {
                break;
            }
            heard = true;
            reads += 1;
            needed = self.deliver(wire, to)?;
            // A short read has emptied the socket, so asking again would cost a call for nothing.
            let expects_more = got == wanted || self.piece_left > 0 || !self.unread.is_empty();
            if !(expects_more && reads < READS_PER_VISIT || wire.holds_input()) {
                break;
            }
        }
        Ok(heard)
    }

    /// Reads into the buffer, towards a frame of `needed` bytes. Returns the room and what it got.
    fn fill(&mut self, wire: &dyn Wire, needed: usize) -> io::Result<(usize, usize)> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        let end = needed.max(self.unread.end) + READ_AHEAD;
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        let room = &mut self.buffer[self.unread.end..end];
        let (wanted, got) = (room.len(), wire.read(room.into())?);
        self.unread.end += got;
        Ok((wanted, got))
    }

    /// Delivers all that is whole in the buffer, and returns the length of what starts after it.
    fn deliver(&mut self, wire: &dyn Wire, to: &mut Destination<'_>) -> Result<usize, Broken> {
        while !self.unread.is_empty() && !self.ended {
            if self.piece_left > 0 {
                if self.pour(wire, to)? == 0 {
                    return Err(FrameError("data that nothing awaits".into()).into());
                }
                continue;
            }
            match frame::parse(&self.buffer[self.unread.clone()])? {
                Parsed::Short { needed } => return Ok(needed),
                Parsed::Piece { length, used } => {
                    self.piece_left = length;
                    self.unread.start += used;
                }
                Parsed::Frame { kind, body, used } => {
                    self.unread.start += used;
                    self.ended = kind == Kind::Goodbye;
                    dispatch(kind, body, &mut self.control, to)?;
                }
            }
        }
        Ok(0)
    }

    /// Lets the inbox take what has arrived of the current piece, and returns how much it took.
    fn pour(&mut self, wire: &dyn Wire, to: &Destination<'_>) -> Result<usize, Broken> {
        let before = self.piece_left;
        let mut piece = Piece {
            incoming: self,
            wire,
            failure: None,
        };
        to.inbox.receive_piece(to.from, &mut piece)?;
        match piece.failure {
            Some(failure) => Err(failure.into()),
            None => Ok(before - self.piece_left),
        }
    }
}

fn dispatch(
    kind: Kind,
    body: &[u8],
    control: &mut Vec<u8>,
    to: &mut Destination<'_>,
) -> Result<(), FrameError> {
    match kind {
        Kind::Data => to.inbox.receive(to.from, body)?,
        Kind::ControlPart | Kind::Control => {
            if control.len() + body.len() > MAX_CONTROL {
                return Err(FrameError(format!(
                    "a control message of more than {MAX_CONTROL} bytes"
                )));
            }
            control.extend_from_slice(body);
            if kind == Kind::Control {
                (to.notify)(Notice::Control(std::mem::take(control)));
            } else if body.len() < MAX_FRAME {
                return Err(FrameError("a control message with a short part".into()));
            }
        }
        Kind::Lost => {
            let loss = rmp_serde::from_slice(body);
            let loss = loss.map_err(|error| FrameError(format!("a garbled notice ({error})")))?;
            (to.notify)(Notice::Lost(loss));
        }
        Kind::Goodbye => (to.notify)(Notice::Goodbye),
        Kind::Heartbeat | Kind::Piece => {}
    }
    Ok(())
}

/// The rest of a piece: first what was read ahead, then the wire itself.
struct Piece<'a> {
    incoming: &'a mut Incoming,
    wire: &'a dyn Wire,
    failure: Option<io::Error>,
}

impl Arriving for Piece<'_> {
    fn remaining(&self) -> usize {
        self.incoming.piece_left
    }

    fn read(&mut self, room: Room<'_>) -> usize {
        let Incoming {
            buffer,
            unread,
            piece_left,
            ..
        } = self.incoming;
        let mut room = room.first(*piece_left);
        let mut got = room.fill(&buffer[unread.clone()]);
        unread.start += got;
        if !room.is_empty() && self.failure.is_none() {
            match self.wire.read(room) {
                Ok(more) => got += more,
                Err(failure) => self.failure = Some(failure),
            }
        }
        *piece_left -= got;
        got
    }
}
