//! Reads what the host returns from a call that may wait, and serves its upcalls meanwhile.

use std::{cell::Cell, mem};

use crate::{
    Error, ErrorKind, Result,
    error::host,
    job, upcalls,
    wit::{self, requests::Manner},
};

const DONE: u8 = 0;
const PENDING: u8 = 1;
const UPCALL: u8 = 2;
const REFUSED: u8 = 3;

thread_local! {
    /// The host stores the status of each operation here as it returns `DONE`.
    // SAFETY: zero is valid for every field.
    static STATUS: Cell<wit::Status> = const { Cell::new(unsafe { mem::zeroed() }) };
}

const _: () = assert!(size_of::<wit::Status>() == 32 && size_of::<wit::requests::Outcome>() == 40);

/// Must come before the first operation.
#[track_caller]
pub(crate) fn mirror_status() -> Result<()> {
    let address = STATUS.with(|status| wit::address(status.as_ptr()));
    host(wit::requests::mirror_status(address))
}

/// Where an operation stands, once no upcall is due.
#[derive(Clone, Copy)]
pub struct Progress(u64);

impl Progress {
    /// Makes a call, again if need be.
    #[inline(always)]
    pub(crate) fn of(mut call: impl FnMut() -> u64) -> Self {
        loop {
            let progress = Self(call());
            if progress.state() != UPCALL {
                return progress;
            }
            if let Some(finished) = progress.resume() {
                return finished;
            }
        }
    }

    #[cold]
    fn resume(self) -> Option<Self> {
        upcalls::serve();
        (self.value() != 0).then(|| Self::wait(self.value()))
    }

    /// Waits for a request. The host has finished with its buffers when this returns.
    #[inline]
    pub(crate) fn wait(request: u32) -> Self {
        loop {
            let progress = Self(wit::requests::wait(request));
            if progress.state() != UPCALL {
                return progress.accepted();
            }
            upcalls::serve();
        }
    }

    /// Whether a request is done, without waiting.
    pub(crate) fn poll(request: u32, manner: Manner) -> bool {
        let progress = Self::of(|| wit::requests::complete(request, manner));
        !progress.accepted().is_pending()
    }

    /// Ends the job if the host would not look at a request, as in a closure that it is calling.
    /// To return an error instead would hand back buffers that are still in use.
    #[inline]
    pub(crate) fn accepted(self) -> Self {
        if self.state() == REFUSED {
            job::give_up(Error::from_host(self.error()));
        }
        self
    }

    #[inline]
    pub(crate) fn is_pending(self) -> bool {
        self.state() == PENDING
    }

    /// The status, if the operation is over. The next call to the host replaces it.
    #[inline]
    pub(crate) fn status(self) -> Option<wit::Status> {
        (self.state() == DONE).then(last_status)
    }

    /// The request that a call started, or what a finished one made.
    #[inline]
    #[track_caller]
    pub(crate) fn result(self) -> Result<u32> {
        match self.error() {
            0 => Ok(self.value()),
            class => Err(Error::from_host(class)),
        }
    }

    #[inline]
    pub(crate) fn value(self) -> u32 {
        self.0 as u32
    }

    #[inline]
    fn state(self) -> u8 {
        (self.0 >> 32) as u8
    }

    #[inline]
    fn error(self) -> u32 {
        (self.0 >> 40) as u32
    }
}

/// The status of the operation that was last done.
#[inline]
pub(crate) fn last_status() -> wit::Status {
    STATUS.get()
}

/// Whether a request succeeded.
#[inline]
pub(crate) fn verdict(status: &wit::Status) -> Result<()> {
    if status.error != 0 {
        Err(Error::from_host(status.error))
    } else if status.cancelled {
        Err(Error::new(ErrorKind::Cancelled, "the operation was undone"))
    } else {
        Ok(())
    }
}
