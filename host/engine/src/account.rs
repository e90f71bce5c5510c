//! Host memory that a guest can make grow is charged to its rank, and bounded.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::{Result, error};

/// The most that a rank's short messages may hold while nobody receives them. Past it, its sends
/// wait for their receivers.
const UNRECEIVED_BYTES: usize = 32 << 20;

/// The most that a rank with this share can have unreceived before its sends wait.
pub(crate) fn buffer_limit(share: usize) -> usize {
    UNRECEIVED_BYTES.min(share / 2)
}

/// What one rank holds of the host's memory.
#[derive(Debug)]
pub(crate) struct Account {
    /// Copies of what it has sent.
    unreceived: AtomicUsize,
    /// Requests, datatypes, scratch space and the like.
    other: AtomicUsize,
    share: AtomicUsize,
}

impl Account {
    pub(crate) fn new(share: usize) -> Self {
        Self {
            unreceived: AtomicUsize::new(0),
            other: AtomicUsize::new(0),
            share: AtomicUsize::new(share),
        }
    }

    pub(crate) fn set_share(&self, share: usize) {
        self.share.store(share, Relaxed);
    }

    #[inline]
    pub(crate) fn used(&self) -> usize {
        self.unreceived.load(Relaxed) + self.other.load(Relaxed)
    }

    /// Whether the host may keep another copy of a message for this rank.
    #[inline]
    pub(crate) fn may_buffer(&self) -> bool {
        self.unreceived.load(Relaxed) < UNRECEIVED_BYTES
            && self.used() < self.share.load(Relaxed) / 2
    }

    /// Charges for a message that another node holds, until `repay`.
    #[inline]
    pub(crate) fn borrow(&self, bytes: usize) {
        self.unreceived.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn repay(&self, bytes: usize) {
        self.unreceived.fetch_sub(bytes, Relaxed);
    }

    /// Charges `bytes`, or fails with `MPI_ERR_NO_MEM`.
    pub(crate) fn charge(&'static self, bytes: usize) -> Result<Charge> {
        let mut charge = self.open();
        charge.grow(bytes)?;
        Ok(charge)
    }

    /// Charges for a copy of a message, which `may_buffer` bounds.
    pub(crate) fn record(&'static self, bytes: usize) -> Charge {
        self.borrow(bytes);
        let mut charge = self.open_message();
        charge.bytes = bytes;
        charge
    }

    /// A charge of nothing yet, for a message.
    pub(crate) fn open_message(&'static self) -> Charge {
        Charge {
            account: self,
            is_message: true,
            bytes: 0,
        }
    }

    /// A charge of nothing yet.
    pub(crate) fn open(&'static self) -> Charge {
        Charge {
            account: self,
            is_message: false,
            bytes: 0,
        }
    }
}

/// Bytes on an account, until this is dropped.
#[derive(Debug)]
pub(crate) struct Charge {
    account: &'static Account,
    is_message: bool,
    bytes: usize,
}

impl Charge {
    #[inline]
    fn tally(&self) -> &AtomicUsize {
        match self.is_message {
            true => &self.account.unreceived,
            false => &self.account.other,
        }
    }

    pub(crate) fn grow(&mut self, bytes: usize) -> Result<()> {
        let (held, share) = (self.account.used(), self.account.share.load(Relaxed));
        if bytes > share.saturating_sub(held) {
            return Err(error!(
                NO_MEM,
                "this call needs {bytes} more bytes of the host's memory, but the rank's requests, \
                 messages, datatypes and communicators already hold {held} of its {share}"
            ));
        }
        self.tally().fetch_add(bytes, Relaxed);
        self.bytes += bytes;
        Ok(())
    }
}

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.tally().fetch_sub(self.bytes, Relaxed);
        }
    }
}
