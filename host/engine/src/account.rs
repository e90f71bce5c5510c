//! Host memory that a guest can make grow is charged to its rank, and bounded.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::{Result, error};

/// How much a rank's unreceived messages may hold. Each is a part of what the whole job may, with a
/// floor that real exchanges stay under.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// Past this its sends are deferred.
    pub(crate) run_ahead: usize,
    /// Past this they are not buffered even if the job then deadlocks.
    pub(crate) buffered: usize,
    /// Another node tells what has been received in steps of this.
    pub(crate) credit_step: usize,
}

impl Limits {
    pub(crate) fn new(share: usize, ranks: u32, nodes: u32) -> Self {
        let each = |job: usize, floor: usize| floor.max(job / ranks.max(1) as usize);
        let (run_ahead, nodes) = (each(16 << 20, 256 << 10), nodes as usize);
        let buffered = each(1 << 30, 32 << 20).min(share / 2);
        // What all nodes keep back together is a small part of either limit.
        let credit_step = (run_ahead / 4 / nodes).clamp(4 << 10, 512 << 10);
        let credit_step = credit_step.min(buffered / 8 / nodes).max(1);
        Self {
            run_ahead: run_ahead + credit_step * (nodes - 1),
            buffered,
            credit_step,
        }
    }
}

/// What one rank holds of the host's memory.
#[derive(Debug)]
pub(crate) struct Account {
    /// Copies of what it has sent.
    unreceived: AtomicUsize,
    /// Requests, datatypes, scratch space and the like.
    other: AtomicUsize,
    share: AtomicUsize,
    /// What its program has been seen to need buffered. Below that no send is deferred.
    granted: AtomicUsize,
    pub(crate) limits: Limits,
}

impl Account {
    pub(crate) fn new(share: usize, limits: Limits) -> Self {
        Self {
            granted: AtomicUsize::new(0),
            limits,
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
        self.unreceived() < self.limits.buffered && self.can_spare(0)
    }

    /// Whether a copy of so many bytes would leave the rank half its share.
    #[inline]
    pub(crate) fn can_spare(&self, bytes: usize) -> bool {
        self.used().saturating_add(bytes) < self.share.load(Relaxed) / 2
    }

    #[inline]
    pub(crate) fn unreceived(&self) -> usize {
        self.unreceived.load(Relaxed)
    }

    /// Whether a short send should complete at once, rather than be deferred.
    #[inline]
    pub(crate) fn may_run_ahead(&self, is_receiver_full: impl FnOnce() -> bool) -> bool {
        let unreceived = self.unreceived();
        (unreceived <= self.granted.load(Relaxed)
            || unreceived < self.limits.run_ahead && !is_receiver_full())
            && self.may_buffer()
    }

    pub(crate) fn grant(&self, bytes: usize) {
        self.granted.fetch_max(bytes, Relaxed);
    }

    pub(crate) fn is_within_grant(&self) -> bool {
        self.unreceived() < self.granted.load(Relaxed) && self.may_buffer()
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
