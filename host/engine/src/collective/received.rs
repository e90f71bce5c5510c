//! The blocks that an exchange has brought.

use std::ops::Range;
use std::sync::Arc;

use wasmpi_marshal::{Buffer, Representation, Source};

use super::bundle::Bundle;
use super::call::Call;
use crate::error::{Result, error};
use crate::transport::{Arrival, Attachment, Transfer, Underway};

/// One block that has come for the caller.
pub(crate) struct Block<'a> {
    /// The sender's member.
    pub(crate) source: u32,
    pub(crate) representation: Representation,
    pub(crate) data: Source<'a>,
    piece: Option<&'a Arrival>,
}

impl Block<'_> {
    #[inline]
    pub(crate) fn deliver(&self, call: &Call, to: &Buffer) {
        match self.piece {
            Some(piece) => call.deliver(piece, to),
            None => call.place(self.data, self.representation, to),
        }
    }

    /// Has the block's sender start on it, if it is long and that rank can help.
    #[inline]
    pub(super) fn invite<'a>(&self, call: &'a Call, to: &Buffer) -> Option<Underway<'a>> {
        let (from, sender) = self.piece?.contents.buffer()?;
        let (process, codec) = (call.process(), call.communicator.codec);
        let is_worth = to.is_contiguous() && process.port.is_worth_cooperating(from.len());
        let transfer = || Transfer::whole(from, self.representation, codec, to);
        (sender.is_some() && is_worth).then(|| process.port.begin_copy(transfer(), sender))
    }
}

/// The blocks that an exchange brought. Senders get their buffers back when it is dropped.
pub(crate) struct Received<'a> {
    pub(super) call: &'a Call,
    pub(super) pieces: Vec<Arrival>,
    /// A leader's bundle, and which of its entries are the caller's.
    pub(super) board: Option<(Arc<Attachment>, Range<usize>)>,
}

impl Drop for Received<'_> {
    #[inline]
    fn drop(&mut self) {
        self.call.recycle(std::mem::take(&mut self.pieces));
    }
}

impl Received<'_> {
    #[inline]
    pub(super) fn bundle(&self) -> Option<(&Bundle, &Range<usize>)> {
        let (board, mine) = self.board.as_ref()?;
        Some((Bundle::within(board)?, mine))
    }

    #[inline]
    pub(crate) fn blocks(&self) -> impl ExactSizeIterator<Item = Block<'_>> {
        let bundle = self.bundle();
        let mut pieces = self.pieces.iter();
        bundle
            .map_or(0..self.pieces.len(), |(_, mine)| mine.clone())
            .map(move |index| {
                let listed =
                    bundle.map(|(bundle, _)| bundle.block(index, self.call.communicator.rank()));
                if let Some((entry, data)) = listed.filter(|(entry, _)| !entry.is_direct()) {
                    return Block {
                        source: entry.source,
                        representation: entry.representation,
                        data,
                        piece: None,
                    };
                }
                let piece = pieces
                    .next()
                    .expect("one piece was collected for each direct entry");
                let source = listed.map_or(piece.envelope.source, |(entry, _)| entry.source);
                Block {
                    source,
                    representation: piece.envelope.representation,
                    data: piece.contents.source(),
                    piece: Some(piece),
                }
            })
    }

    /// The block of a broadcast or scatter.
    #[inline]
    pub(crate) fn only(&self) -> Result<Block<'_>> {
        self.blocks().next().ok_or_else(|| {
            error!(
                NOT_SAME,
                "the root sent nothing; the ranks disagree on which it is"
            )
        })
    }
}
