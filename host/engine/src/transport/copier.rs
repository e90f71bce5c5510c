//! Which rank copies long data between two cores. The faster choice depends on the processor.

use super::{EAGER_LIMIT, SHORT_BYTES};

/// The rank that does most of a copy between two cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copier {
    /// It overwrites the receiver's cache lines without fetching them, and keeps its own, which it
    /// would otherwise have to win back when it next writes its buffer.
    Sender,
    /// It fetches each line once, where a sender's ordinary stores would move the line both ways.
    Receiver,
}

impl Copier {
    /// The better one on this processor.
    pub fn best() -> Self {
        if wasmpi_marshal::has_fast_string_moves() {
            Self::Sender
        } else {
            Self::Receiver
        }
    }

    /// The longest data that reaches another worker sooner through its mailbox than when lent.
    #[inline]
    pub(super) fn ring_bytes(self) -> usize {
        match self {
            Self::Sender => EAGER_LIMIT,
            Self::Receiver => SHORT_BYTES,
        }
    }

    /// Below this, inviting the sender to a copy costs more than it saves.
    #[inline]
    pub(super) fn shared_bytes(self) -> usize {
        match self {
            Self::Sender => 12 << 10,
            Self::Receiver => 48 << 10,
        }
    }

    /// The most of a shared copy that a rank takes at a time.
    pub(super) fn part_bytes(self) -> usize {
        match self {
            Self::Sender => 64 << 10,
            Self::Receiver => 32 << 10,
        }
    }
}
