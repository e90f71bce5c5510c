//! Operations in flight. A request counts the parts that it still waits for, whatever they are:
//! a message, a task, a reader of its buffer.

mod many;
mod purpose;
mod status;
mod task;

use std::sync::Weak;

use wasmpi_marshal::Buffer;

pub(crate) use self::many::Many;
pub use self::many::Quorum;
pub(crate) use self::purpose::Purpose;
pub use self::purpose::Waiting;
pub use self::status::{Progress, Status, Step};
pub(crate) use self::task::{Frame, Task};
use crate::abi::REQUEST_NULL;
use crate::account::Account;
use crate::error::{Class, Error, Result, require};
use crate::handles::{Kind, Table};
use crate::operation::Mode;
use crate::transport::Attachment;

static REQUESTS: Kind = Kind {
    code: 5,
    noun: "request",
    class: Class::REQUEST,
    null: (REQUEST_NULL, "MPI_REQUEST_NULL"),
    weight: 512,
};

/// How a call looks at its requests; `requests.wit` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Manner {
    Wait,
    Test,
    Peek,
}

pub(crate) struct Request {
    pub(crate) purpose: Purpose,
    /// Started, and not yet completed by the guest.
    pub(crate) active: bool,
    /// Freed while it was active.
    pub(crate) abandoned: bool,
    /// Its receive, its task and each of its leases count one until they end.
    pub(crate) parts: u32,
    pub(crate) status: Status,
    pub(crate) error: Option<Error>,
    /// Where a receive puts its message.
    pub(crate) target: Option<Buffer>,
    /// Its latest place among the posted receives, or 0.
    pub(crate) ticket: u64,
    /// The payload of a send that may be cancelled.
    pub(crate) payload: Weak<Attachment>,
}

impl Request {
    #[inline]
    pub(crate) fn is_done(&self) -> bool {
        self.parts == 0
    }

    /// Makes it wait for a message, which is to go to `target`.
    #[inline]
    pub(crate) fn expect_message(&mut self, target: Buffer) {
        self.parts += 1;
        self.target = Some(target);
    }
}

/// One rank's requests.
pub(crate) struct Requests {
    pub(crate) handles: Table<Request>,
    /// Counts finished operations, so that a wait on many looks again only after one.
    completions: u64,
}

impl Requests {
    pub(crate) fn new(account: &'static Account) -> Self {
        Self {
            handles: Table::new(&REQUESTS, account),
            completions: 0,
        }
    }

    /// A request with nothing to wait for yet: active, unless it is persistent.
    #[inline(always)]
    pub(crate) fn add(&mut self, purpose: Purpose) -> Result<u32> {
        self.handles.insert_with(|| Request {
            active: purpose.mode != Mode::Persistent,
            purpose,
            abandoned: false,
            parts: 0,
            status: Status::EMPTY,
            error: None,
            target: None,
            ticket: 0,
            payload: Weak::new(),
        })
    }

    /// A request that the engine itself made or still holds open.
    #[inline]
    pub(crate) fn at(&mut self, handle: u32) -> &mut Request {
        (self.handles.find_mut(handle)).expect("a request stays until its parts have ended")
    }

    /// Whether a request that the guest names is active. A null one is not.
    #[inline]
    pub(crate) fn is_active(&self, handle: u32) -> Result<bool> {
        match self.handles.find(handle) {
            Some(request) if !request.abandoned => Ok(request.active),
            _ if handle == REQUEST_NULL => Ok(false),
            _ => Err(REQUESTS.refuse(handle)),
        }
    }

    #[inline(always)]
    pub(crate) fn finish_part(&mut self, handle: u32) {
        let Some(request) = self.handles.find_mut(handle).filter(|it| it.parts > 0) else {
            return;
        };
        request.parts -= 1;
        if request.parts == 0 {
            self.completions += 1;
            if request.abandoned {
                self.discard_abandoned(handle);
            }
        }
    }

    /// Ends the part that a request has been cancelled in.
    #[cold]
    pub(crate) fn finish_cancelled(&mut self, handle: u32) {
        self.at(handle).status.cancelled = true;
        self.finish_part(handle);
    }

    #[cold]
    fn discard_abandoned(&mut self, handle: u32) {
        if let Some(communicator) = &self.at(handle).purpose.communicator {
            communicator.session.settle();
        }
        self.handles.discard(handle);
    }

    /// The status of an active request that is done, which is completed unless we only peek. If it
    /// has failed, the cause goes to `cause`.
    #[inline(always)]
    pub(crate) fn collect(
        &mut self,
        handle: u32,
        manner: Manner,
        cause: &mut Option<Error>,
    ) -> Option<Status> {
        let request = (self.handles.find_mut(handle)).filter(|it| it.is_done() && it.active)?;
        let mut status = request.status;
        if let Some(error) = &request.error {
            status.error = cause.insert(error.clone()).class().0;
        }
        if manner != Manner::Peek {
            request.active = false;
            if request.purpose.mode != Mode::Persistent {
                self.handles.discard(handle);
            }
        }
        Some(status)
    }

    /// Takes a request from the guest. Its operation goes on, and keeps its session open.
    pub(crate) fn free(&mut self, handle: u32) -> Result<()> {
        let request = self.handles.get_mut(handle)?;
        require!(
            !request.abandoned,
            REQUEST,
            "request {handle:#x} has been freed"
        );
        request.abandoned = true;
        if request.is_done() {
            self.handles.discard(handle);
        } else if let Some(communicator) = &request.purpose.communicator {
            communicator.session.abandon();
        }
        Ok(())
    }
}
