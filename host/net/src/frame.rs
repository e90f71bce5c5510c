//! The frames of a link.
//!
//! A frame starts with a little-endian 32-bit word: its kind in the top byte, and below that the
//! length of its body.

use wasmpi_engine::{FrameError, MAX_FRAME, MAX_PIECE};

const WORD: usize = 4;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Kind {
    /// One of the engine's frames.
    Data = 1,
    /// The next bytes of bulk data, which the engine reads off the link itself.
    Piece,
    /// The start or middle of a control message.
    ControlPart,
    /// The end of a control message.
    Control,
    /// The sender is alive.
    Heartbeat,
    /// The sender has given up on a node. The body is a [`crate::Loss`].
    Lost,
    /// The sender's last frame.
    Goodbye,
}

impl Kind {
    const ALL: [Self; 7] = [
        Self::Data,
        Self::Piece,
        Self::ControlPart,
        Self::Control,
        Self::Heartbeat,
        Self::Lost,
        Self::Goodbye,
    ];

    fn longest_body(self) -> usize {
        match self {
            Self::Piece => MAX_PIECE,
            Self::Heartbeat | Self::Goodbye => 0,
            _ => MAX_FRAME,
        }
    }

    /// The word that starts a frame of this kind.
    pub(crate) fn word(self, body: usize) -> [u8; WORD] {
        assert!(body <= self.longest_body(), "senders split what is longer");
        ((self as u32) << 24 | body as u32).to_le_bytes()
    }
}

/// What the first bytes of a stream hold.
pub(crate) enum Parsed<'a> {
    /// A frame, which took `used` bytes.
    Frame {
        kind: Kind,
        body: &'a [u8],
        used: usize,
    },
    /// The start of a piece, which took `used` bytes. `length` bytes follow.
    Piece { length: usize, used: usize },
    /// Less than the `needed` bytes of the next frame.
    Short { needed: usize },
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Parsed<'_>, FrameError> {
    let Some((word, rest)) = bytes.split_first_chunk::<WORD>() else {
        return Ok(Parsed::Short { needed: WORD });
    };
    let (code, length) = (word[3], u32::from_le_bytes(*word) as usize & 0xff_ffff);
    let Some(&kind) = Kind::ALL.get(usize::from(code).wrapping_sub(1)) else {
        return Err(FrameError(format!("a frame of unknown kind {code}")));
    };
    let longest = kind.longest_body();
    if length > longest {
        return Err(FrameError(format!(
            "a frame of {length} bytes, where at most {longest} may be"
        )));
    }
    Ok(match rest.get(..length) {
        _ if kind == Kind::Piece => Parsed::Piece { length, used: WORD },
        Some(body) => Parsed::Frame {
            kind,
            body,
            used: WORD + length,
        },
        None => Parsed::Short {
            needed: WORD + length,
        },
    })
}
