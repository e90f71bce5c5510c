//! The seam between the engine and whatever links its nodes.

pub use wasmpi_marshal::Source;

pub use crate::span::{Room, Span};

/// The longest frame.
pub const MAX_FRAME: usize = 128 << 10;

/// The longest piece of a transfer. Frames can pass a transfer between two pieces.
pub const MAX_PIECE: usize = 1 << 20;

/// Carries a node's frames to the others. No call blocks.
pub trait Links: Sync {
    /// Sends a copy of `header` and `payload` as one frame. Frames to one node arrive in order.
    fn send(&self, node: u32, header: &[u8], payload: Source<'_>);

    /// Sends `frame`, unless it is empty, and then the bytes of `loan` as pieces of `transfer`.
    /// Later frames may arrive before the pieces. The loan is dropped when all of it has been read.
    fn lend(&self, node: u32, frame: &[u8], transfer: u64, loan: Box<dyn Loan>);
}

/// Long data that a link reads where it lies.
pub trait Loan: Send {
    /// The current piece: 1 to [`MAX_PIECE`] bytes, which stay in place until `advance`.
    fn piece(&self) -> Span<'_>;

    /// Moves to the next piece. False if there is none.
    fn advance(&mut self) -> bool;
}

/// Takes in what other nodes send. Calls for one sender do not overlap, and may come on any thread.
pub trait Inbox: Sync {
    /// Takes a frame.
    fn receive(&self, from: u32, frame: &[u8]) -> Result<(), FrameError>;

    /// Reads the next bytes of a transfer from `piece`. Called again for what it leaves.
    fn receive_piece(
        &self,
        from: u32,
        transfer: u64,
        piece: &mut dyn Arriving,
    ) -> Result<(), FrameError>;
}

/// A piece of a transfer, which may still be on its way.
pub trait Arriving {
    /// How much of the piece has not been read.
    fn remaining(&self) -> usize;

    /// Fills the start of `room` with what has arrived, and returns how much that is.
    fn read(&mut self, room: Room<'_>) -> usize;
}

/// What a node sent that it should not have. It completes the sentence "it sent ...".
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct FrameError(pub String);
