//! Host memory that a guest can make grow is charged to its rank, and bounded.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::{Result, error};

/// The most that a rank's short messages may hold while nobody receives them. Past it, its sends
/// wait for their receivers.
const UNRECEIVED_BYTES: usize = 32 << 20;

/// What a rank with this share may hold before its sends wait for their receivers.
#[inline]
pub(crate) fn buffer_limit(share: usize) -> usize {
    UNRECEIVED_BYTES.min(share / 2)
}

/// What one rank holds of the host's memory.
#[derive(Debug)]
pub(crate) struct Account {
    used: AtomicUsize,
    share: AtomicUsize,
}

impl Account {
    pub(crate) fn new(share: usize) -> Self {
        Self {
            used: AtomicUsize::new(0),
            share: AtomicUsize::new(share),
        }
    }

    pub(crate) fn set_share(&self, share: usize) {
        self.share.store(share, Relaxed);
    }

    pub(crate) fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// Whether the host may keep another copy of a message for this rank.
    #[inline]
    pub(crate) fn may_buffer(&self) -> bool {
        self.used() < buffer_limit(self.share.load(Relaxed))
    }

    /// Charges for what another node or rank holds, until `repay`.
    #[inline]
    pub(crate) fn borrow(&self, bytes: usize) {
        self.used.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn repay(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Relaxed);
    }

    /// Charges `bytes`, or fails with `MPI_ERR_NO_MEM`.
    pub(crate) fn charge(&'static self, bytes: usize) -> Result<Charge> {
        let mut charge = self.open();
        charge.grow(bytes)?;
        Ok(charge)
    }

    /// Charges for memory that is already held, and that something else bounds.
    pub(crate) fn record(&'static self, bytes: usize) -> Charge {
        self.used.fetch_add(bytes, Relaxed);
        Charge {
            account: self,
            bytes,
        }
    }

    /// A charge of nothing yet.
    pub(crate) fn open(&'static self) -> Charge {
        Charge {
            account: self,
            bytes: 0,
        }
    }
}

/// Bytes on an account, until this is dropped.
#[derive(Debug)]
pub(crate) struct Charge {
    account: &'static Account,
    bytes: usize,
}

impl Charge {
    pub(crate) fn grow(&mut self, bytes: usize) -> Result<()> {
        let Account { used, share } = self.account;
        let (held, share) = (used.load(Relaxed), share.load(Relaxed));
        if bytes > share.saturating_sub(held) {
            return Err(error!(
                NO_MEM,
                "this call needs {bytes} more bytes of the host's memory, but the rank's requests, \
                 messages, datatypes and communicators already hold {held} of its {share}"
            ));
        }
        used.fetch_add(bytes, Relaxed);
        self.bytes += bytes;
        Ok(())
    }
}

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.account.used.fetch_sub(self.bytes, Relaxed);
        }
    }
}
