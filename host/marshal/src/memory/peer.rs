//! The permission to write a buffer from another thread.

use super::{Buffer, Memory, Source};

/// A buffer as other threads hold it. They may read it, and must ask before they write it.
#[derive(Clone, Debug)]
pub struct PeerBuffer(Buffer);

impl From<Buffer> for PeerBuffer {
    #[inline]
    fn from(buffer: Buffer) -> Self {
        Self(buffer)
    }
}

impl PeerBuffer {
    /// Its data, to copy from.
    #[inline]
    pub fn source(&self) -> Source<'_> {
        self.0.source()
    }

    /// The bytes of data.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no data.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether its data is one run of bytes, in order.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.0.is_contiguous()
    }

    /// The buffer, if any thread may write it: it is the host's, or its guest's memory allows that.
    #[inline]
    pub fn writable(&self) -> Option<&Buffer> {
        let memory = self.0.memory();
        (!memory.is_guest() || memory.is_writable_by_peers()).then_some(&self.0)
    }

    /// As [`Self::writable`], for the rank whose memory is `own`, which may always write that.
    #[inline]
    pub fn writable_by(&self, own: &Memory) -> Option<&Buffer> {
        let is_own = || self.0.memory().base() == own.base();
        self.writable().or_else(|| is_own().then_some(&self.0))
    }
}
