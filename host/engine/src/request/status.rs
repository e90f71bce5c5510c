//! What calls hand back to the guest.

use crate::abi::{ANY_SOURCE, ANY_TAG, PROC_NULL};

/// How an operation ended; `types.wit` describes the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Status {
    pub bytes: u64,
    pub source: i32,
    pub tag: i32,
    pub error: u32,
    pub value: u32,
    pub encoding: u8,
    pub cancelled: bool,
}

impl Status {
    pub(crate) const EMPTY: Self = Self {
        bytes: 0,
        source: ANY_SOURCE,
        tag: ANY_TAG,
        error: 0,
        value: 0,
        encoding: 0,
        cancelled: false,
    };
    pub(crate) const NO_PROCESS: Self = Self {
        source: PROC_NULL,
        ..Self::EMPTY
    };
    pub(crate) const BYTES: usize = 32;

    #[inline]
    pub(crate) fn with_value(value: u32) -> Self {
        Self {
            value,
            ..Self::EMPTY
        }
    }

    /// As the canonical ABI lays it out.
    #[inline]
    pub(crate) fn to_words(self) -> [u64; Self::BYTES / 8] {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        [
            self.bytes,
            pair(self.source as u32, self.tag as u32),
            pair(self.error, self.value),
            u64::from(self.encoding) | u64::from(self.cancelled) << 8,
        ]
    }
}

/// Where an operation stands, packed as `types.wit` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress(pub u64);

impl Progress {
    const DONE: u8 = 0;
    const PENDING: u8 = 1;
    const UPCALL: u8 = 2;
    const REFUSED: u8 = 3;

    fn new(state: u8, value: u32, error: u32) -> Self {
        Self(u64::from(value) | u64::from(state) << 32 | u64::from(error) << 40)
    }

    #[inline]
    pub(crate) fn done(status: Status) -> Self {
        Self::new(Self::DONE, status.value, status.error)
    }

    pub(crate) fn refused(error: u32) -> Self {
        Self::new(Self::REFUSED, 0, error)
    }

    pub(crate) fn pending(request: u32) -> Self {
        Self::new(Self::PENDING, request, 0)
    }

    pub(crate) fn upcall(request: u32) -> Self {
        Self::new(Self::UPCALL, request, 0)
    }

    fn state(self) -> u8 {
        (self.0 >> 32) as u8
    }

    /// Whether the operation goes on.
    pub fn is_pending(self) -> bool {
        self.state() == Self::PENDING
    }

    /// Whether the call was a test or a probe that found nothing.
    pub fn is_fruitless(self) -> bool {
        self == Self::pending(0)
    }

    /// Whether the guest must serve upcalls.
    pub fn is_upcall(self) -> bool {
        self.state() == Self::UPCALL
    }

    /// A request, or what the operation made.
    pub fn value(self) -> u32 {
        self.0 as u32
    }

    /// An error class, or 0.
    pub fn error(self) -> u32 {
        (self.0 >> 40) as u32
    }
}

/// What is left of a call after its first part.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub enum Step {
    /// Nothing: give this to the guest.
    Return(Progress),
    /// Call [`Rank::resume`](crate::Rank::resume) until it has a result.
    Resume,
}
