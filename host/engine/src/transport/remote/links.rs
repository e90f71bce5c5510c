//! The seam between the engine and whatever joins its nodes.

use wasmpi_marshal::{Room, Source, Span};

/// The longest frame.
pub const MAX_FRAME: usize = 128 << 10;

/// The longest piece of bulk data. Frames can pass it between two pieces.
pub const MAX_PIECE: usize = 1 << 20;

/// Carries a node's frames to the others. No call blocks or delivers anything.
pub trait Links: Sync {
    /// Sends a copy of `header` and `payload` as one frame. Frames to one node arrive in order.
    fn send(&self, node: u32, header: &[u8], payload: Source<'_>);

    /// Sends the pieces of `bulk`, and drops it when it has read them all. Bulk transfers to one
    /// node arrive in order, but frames may overtake them.
    fn send_bulk(&self, node: u32, bulk: Box<dyn Bulk>);
}

/// Long data that a link reads where it lies.
pub trait Bulk: Send {
    /// The current piece: 1 to [`MAX_PIECE`] bytes, which stay in place until `advance`.
    fn piece(&self) -> Span<'_>;

    /// Moves to the next piece. False if there is none.
    fn advance(&mut self) -> bool;
}

/// Takes in what other nodes send. Calls for one sender do not overlap, and may come on any thread.
pub trait Inbox: Sync {
    /// Takes a frame.
    fn receive(&self, from: u32, frame: &[u8]) -> Result<(), FrameError>;

    /// Reads the next bytes of bulk data from `piece`. Called again for what it leaves.
    fn receive_piece(&self, from: u32, piece: &mut dyn Arriving) -> Result<(), FrameError>;
}

/// A piece of bulk data, which may still be on its way.
pub trait Arriving {
    /// How much of the piece has not been read.
    fn remaining(&self) -> usize;

    /// Fills the start of `room` with what has arrived, and returns how much that is.
    fn read(&mut self, room: Room<'_>) -> usize;
}

/// What no node of this job would have sent. It completes the sentence "it sent ...".
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct FrameError(pub String);

impl From<&str> for FrameError {
    fn from(what: &str) -> Self {
        Self(what.to_owned())
    }
}
