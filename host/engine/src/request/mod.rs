//! Operations in flight. A blocking call is a request that the same call waits for.

mod goal;
mod many;
mod persistent;
mod status;
mod waiting;

use std::future::Future;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Weak;
use std::task::{Context, Poll, Waker};

pub(crate) use goal::Goal;
pub use goal::Manner;
pub use many::Quorum;
pub(crate) use persistent::Template;
pub use status::{Progress, Status, Step};
pub use waiting::Waiting;
use wasmpi_marshal::Buffer;

use crate::abi::{ANY_TAG, PROC_NULL};
use crate::collective::Receipt;
use crate::communicator::Communicator;
use crate::error::{Class, Error, Result, require};
use crate::handles::Kind;
use crate::operation::{Mode, Operation};
use crate::process_sets::ProcessSet;
use crate::rank::Rank;
use crate::transport::{Attachment, MESSAGE_OVERHEAD};

pub(crate) static REQUESTS: Kind = Kind {
    code: 5,
    noun: "request",
    class: Class::REQUEST,
    null: (crate::abi::REQUEST_NULL, "MPI_REQUEST_NULL"),
    weight: 512,
};

/// What a request is for, in the user's terms.
#[derive(Clone)]
pub(crate) struct Purpose {
    pub(crate) operation: Operation,
    pub(crate) mode: Mode,
    pub(crate) communicator: Option<Rc<Communicator>>,
    /// The source, destination or root, or `PROC_NULL`.
    pub(crate) peer: i32,
    pub(crate) tag: i32,
}

impl Purpose {
    pub(crate) fn new(
        operation: Operation,
        mode: Mode,
        communicator: Option<Rc<Communicator>>,
    ) -> Self {
        Self {
            operation,
            mode,
            communicator,
            peer: PROC_NULL,
            tag: ANY_TAG,
        }
    }
}

/// What a task leaves for its guest to hold.
pub(crate) enum Made {
    Nothing,
    Communicator(Option<Rc<Communicator>>),
    Receipt(Receipt),
    Window(Rc<crate::window::Window>),
    File(Rc<crate::file::File>),
    Published(Box<(ProcessSet, u32)>),
}

/// How a task ended. It can both fail and make something.
pub(crate) struct Finished {
    pub(crate) made: Made,
    pub(crate) bytes: u64,
    pub(crate) error: Option<Error>,
}

/// An algorithm that runs in steps. Packets and answers poll it, so it needs no waker.
pub(crate) type Task = Pin<Box<dyn Future<Output = Finished>>>;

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
    pub(crate) task: Option<Task>,
    /// The payload of a send that may be cancelled.
    pub(crate) payload: Weak<Attachment>,
    pub(crate) template: Option<Box<Template>>,
}

impl Request {
    #[inline]
    pub(crate) fn is_done(&self) -> bool {
        self.parts == 0
    }
}

impl Rank {
    /// A request with nothing to wait for yet: active, unless it is persistent.
    #[inline(always)]
    pub(crate) fn add_request(&mut self, purpose: Purpose) -> Result<u32> {
        self.requests.insert_with(|| Request {
            active: purpose.mode != Mode::Persistent,
            purpose,
            abandoned: false,
            parts: 0,
            status: Status::EMPTY,
            error: None,
            target: None,
            ticket: 0,
            task: None,
            payload: Weak::new(),
            template: None,
        })
    }

    /// A request that the engine itself made or still holds open.
    #[inline]
    pub(crate) fn request(&mut self, handle: u32) -> &mut Request {
        self.requests
            .find_mut(handle)
            .expect("a request stays until its parts have ended")
    }

    /// What a call returns once it has made its request.
    #[inline]
    pub(crate) fn started(&mut self, request: u32, mode: Mode) -> Step {
        if mode != Mode::Blocking {
            return Step::Return(Progress::pending(request));
        }
        self.goal = Goal::One {
            request,
            manner: Manner::Wait,
        };
        Step::Resume
    }

    #[inline(always)]
    pub(crate) fn finish_part(&mut self, handle: u32) {
        let Some(request) = self
            .requests
            .find_mut(handle)
            .filter(|request| request.parts > 0)
        else {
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

    #[cold]
    fn discard_abandoned(&mut self, handle: u32) {
        if let Some(communicator) = &self.request(handle).purpose.communicator {
            communicator.session.settle();
        }
        self.requests.discard(handle);
    }

    #[inline]
    pub(crate) fn spawn(&mut self, handle: u32, task: Task) {
        let request = self.request(handle);
        request.parts += 1;
        request.task = Some(task);
        self.poll_task(handle);
    }

    pub(crate) fn poll_task(&mut self, handle: u32) {
        let Some(request) = self.requests.find_mut(handle) else {
            return;
        };
        let Some(task) = &mut request.task else {
            return;
        };
        self.process.running.set(handle);
        let poll = task.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        request.parts += self.process.new_leases.take();
        let Poll::Ready(Finished { made, bytes, error }) = poll else {
            return;
        };
        request.task = None;
        request.status.bytes = bytes;
        request.error = error;
        if !matches!(made, Made::Nothing) {
            match self.adopt(made) {
                Ok(value) => self.request(handle).status.value = value,
                Err(error) => self.request(handle).error = Some(error),
            }
        }
        self.finish_part(handle);
    }

    pub(crate) fn adopt(&mut self, made: Made) -> Result<u32> {
        match made {
            Made::Nothing => Ok(0),
            Made::Communicator(None) => Ok(crate::abi::COMM_NULL),
            Made::Communicator(Some(communicator)) => self.communicators.insert(communicator),
            Made::Window(window) => self.windows.handles.insert(window),
            Made::File(file) => self.files.handles.insert(file),
            Made::Receipt(receipt) => self.receipts.insert(receipt),
            Made::Published(published) => self.list_published(published.0).map(|()| published.1),
        }
    }

    /// `requests.cancel`
    pub fn cancel(&mut self, handle: u32) -> Result<()> {
        let request = self.requests.get(handle)?;
        if !request.active || request.is_done() {
            return Ok(());
        }
        let cancelled = match request.purpose.operation {
            Operation::Receive | Operation::PartitionedReceive => self.cancel_receive(handle),
            Operation::Send | Operation::SynchronousSend => {
                // Only a check: the packet that stays behind is charged by its lease.
                self.process.endpoint.account.charge(MESSAGE_OVERHEAD)?;
                self.cancel_send(handle)
            }
            Operation::Barrier => self.cancel_barrier(handle),
            _ => false,
        };
        if cancelled {
            self.request(handle).status.cancelled = true;
            self.finish_part(handle);
        }
        Ok(())
    }

    /// `requests.free`
    pub fn free_request(&mut self, handle: u32) -> Result<()> {
        let request = self.requests.get_mut(handle)?;
        require!(
            !request.abandoned,
            REQUEST,
            "request {handle:#x} has been freed"
        );
        if request.is_done() {
            self.requests.discard(handle);
        } else {
            request.abandoned = true;
            request
                .purpose
                .communicator
                .iter()
                .for_each(|communicator| communicator.session.abandon());
        }
        Ok(())
    }

    /// `requests.start-generalized`
    pub fn start_generalized(&mut self) -> Result<u32> {
        let handle = self.add_request(Purpose::new(
            Operation::Generalized,
            Mode::Nonblocking,
            None,
        ))?;
        self.request(handle).parts = 1;
        Ok(handle)
    }

    /// `requests.finish-generalized`
    pub fn finish_generalized(&mut self, handle: u32) -> Result<()> {
        let request = self.requests.get(handle)?;
        let unfinished = request.purpose.operation == Operation::Generalized && !request.is_done();
        require!(
            unfinished,
            REQUEST,
            "request {handle:#x} is not an unfinished generalized request"
        );
        self.finish_part(handle);
        Ok(())
    }
}
