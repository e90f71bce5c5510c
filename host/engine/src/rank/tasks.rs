//! Runs the operations that take several steps: collectives, synchronizations and file accesses.
//! Each is an async function, polled whenever something that it may wait for has happened.

use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use super::Rank;
use super::persistent::Template;
use super::wait::Goal;
use crate::collective::{Call, Collective, Header, Missing, Receipt};
use crate::communicator::Communicator;
use crate::error::{Error, Result};
use crate::file::File;
use crate::operation::{Mode, Operation};
use crate::process::Upcall;
use crate::process_sets::ProcessSet;
use crate::request::{Purpose, Status, Step, Task};
use crate::window::Window;

/// What a task leaves for its guest to hold.
pub(super) enum Made {
    Nothing,
    Communicator(Option<Rc<Communicator>>),
    Receipt(Receipt),
    Window(Rc<Window>),
    File(Rc<File>),
    Published(Box<(ProcessSet, u32)>),
}

impl From<()> for Made {
    fn from((): ()) -> Self {
        Self::Nothing
    }
}

impl From<Option<Rc<Communicator>>> for Made {
    fn from(communicator: Option<Rc<Communicator>>) -> Self {
        Self::Communicator(communicator)
    }
}

/// How a task ended: mostly with nothing to tell, which then stays in a register.
pub(super) struct Finished(Option<Box<Outcome>>);

/// A task can both fail and make something.
struct Outcome {
    made: Made,
    /// What its status reports.
    bytes: u64,
    error: Option<Error>,
}

impl Finished {
    #[inline(always)]
    pub(super) fn new(outcome: Result<impl Into<Made>>, bytes: u64) -> Self {
        Self::with(outcome, bytes, None)
    }

    #[inline(always)]
    fn of(call: &Call, outcome: Result<impl Into<Made>>) -> Self {
        Self::with(outcome, call.bytes.get(), call.take_error())
    }

    #[inline(always)]
    fn with(outcome: Result<impl Into<Made>>, bytes: u64, noted: Option<Error>) -> Self {
        let (made, error) = match outcome {
            Ok(made) => (made.into(), noted),
            Err(error) => (Made::Nothing, Some(error)),
        };
        let is_silent = matches!(made, Made::Nothing) && bytes == 0 && error.is_none();
        Self((!is_silent).then(|| Box::new(Outcome { made, bytes, error })))
    }
}

impl Rank {
    /// As [`Self::launch`]. A blocking call of one round becomes a task only if it has to wait.
    #[inline(always)]
    pub(super) fn launch_collective(
        &mut self,
        communicator: Rc<Communicator>,
        header: Header,
        collective: impl Collective,
    ) -> Result<Step> {
        if header.mode != Mode::Blocking
            || self.is_observed()
            || !collective.is_direct(&communicator)
        {
            return self.launch_whole(communicator, header, collective);
        }
        self.process.running.set(self.requests.handles.reserve()?);
        let call = Call::next(communicator, &self.match_queues, header);
        let mut missing = Missing::NONE;
        let round = match collective.send(&call).map(|all| missing = all) {
            Ok(()) => call.poll_round(&collective, &mut missing),
            Err(error) => Poll::Ready(Err(error)),
        };
        if let Poll::Ready(outcome) = round {
            let finished = Finished::of(&call, outcome);
            return self.end_first_poll(|| header.purpose(&call.communicator), Ok(finished));
        }
        let purpose = header.purpose(&call.communicator);
        let task = Task::new(&mut self.spare_frame, || {
            poll_fn(move |_| {
                let round = call.poll_round(&collective, &mut missing);
                round.map(|outcome| Finished::of(&call, outcome))
            })
        });
        self.end_first_poll(|| purpose, Err(task))
    }

    #[inline(never)]
    fn launch_whole(
        &mut self,
        communicator: Rc<Communicator>,
        header: Header,
        collective: impl Collective,
    ) -> Result<Step> {
        self.launch(communicator, header, async move |call| {
            call.perform(&collective).await
        })
    }

    /// Starts the communicator's next collective, or describes it if it is persistent.
    #[inline(always)]
    pub(super) fn launch<M: Into<Made> + 'static>(
        &mut self,
        communicator: Rc<Communicator>,
        header: Header,
        algorithm: impl AsyncFn(&Call) -> Result<M> + 'static,
    ) -> Result<Step> {
        let (purpose, mode) = (header.purpose(&communicator), header.mode);
        // Observers know a collective by its request.
        if mode == Mode::Blocking && !self.is_observed() {
            self.requests.handles.reserve()?;
            let call = Call::next(communicator, &self.match_queues, header);
            return self.run(purpose, || perform(call, algorithm));
        }
        let request = self.requests.add(purpose)?;
        if self.is_observed() {
            self.tell_collective(request, &communicator, header);
        }
        let call = Call::next(communicator, &self.match_queues, header);
        match mode {
            Mode::Persistent => self.templates.insert(request, repeat(call, algorithm)),
            _ => self.spawn(request, || perform(call, algorithm)),
        }
        Ok(self.started(request, mode))
    }

    /// Starts a collective that its members may call in different modes, so that its packets must
    /// not tell which. Returns its request, which is reported as a blocking call's.
    pub(super) fn launch_in_any_mode(
        &mut self,
        communicator: Rc<Communicator>,
        operation: Operation,
        algorithm: impl AsyncFn(&Call) -> Result<()> + 'static,
    ) -> Result<u32> {
        let request = self.requests.handles.reserve()?;
        let header = Header::new(operation, Mode::Nonblocking);
        let _pending = self.launch(communicator, header, algorithm)?;
        self.requests.at(request).purpose.mode = Mode::Blocking;
        Ok(request)
    }

    /// Runs the task of a blocking call, which gets a request only if it has to wait.
    #[inline(always)]
    pub(super) fn run<F>(&mut self, purpose: Purpose, task: impl FnOnce() -> F) -> Result<Step>
    where
        F: Future<Output = Finished> + 'static,
    {
        self.process.running.set(self.requests.handles.reserve()?);
        let started = Task::start(&mut self.spare_frame, task);
        self.end_first_poll(|| purpose, started)
    }

    #[inline(always)]
    fn end_first_poll(
        &mut self,
        purpose: impl FnOnce() -> Purpose,
        started: Result<Finished, Task<Finished>>,
    ) -> Result<Step> {
        match started {
            Ok(Finished(None)) if self.process.new_leases.get() == 0 => {
                Ok(self.finished(Status::EMPTY))
            }
            started => {
                let request = self.requests.add(purpose())?;
                self.follow(request, started);
                Ok(self.wait_for(Goal::Request(request)))
            }
        }
    }

    /// Starts a task as a part of `request`.
    #[inline]
    pub(super) fn spawn<F>(&mut self, request: u32, task: impl FnOnce() -> F)
    where
        F: Future<Output = Finished> + 'static,
    {
        self.process.running.set(request);
        let started = Task::start(&mut self.spare_frame, task);
        self.follow(request, started);
    }

    /// Makes a task that has been polled once a part of `request`.
    #[inline(always)]
    fn follow(&mut self, request: u32, started: Result<Finished, Task<Finished>>) {
        self.requests.at(request).parts += 1 + self.process.new_leases.take();
        match started {
            Ok(finished) => self.finish_task(request, finished),
            Err(task) => self.tasks.insert(request, task),
        }
    }

    pub(super) fn poll_task(&mut self, request: u32) {
        let Some(task) = self.tasks.find_mut(request) else {
            return;
        };
        self.process.running.set(request);
        let poll = task.poll();
        self.requests.at(request).parts += self.process.new_leases.take();
        if let Poll::Ready(finished) = poll
            && let Some(task) = self.tasks.remove(request)
        {
            self.spare_frame = task.into_frame();
            self.finish_task(request, finished);
        }
    }

    #[inline(always)]
    fn finish_task(&mut self, handle: u32, Finished(outcome): Finished) {
        if let Some(outcome) = outcome {
            self.keep_outcome(handle, *outcome);
        }
        self.requests.finish_part(handle);
    }

    #[inline(never)]
    fn keep_outcome(&mut self, handle: u32, Outcome { made, bytes, error }: Outcome) {
        let value = match made {
            Made::Nothing => Ok(0),
            Made::Communicator(communicator) => self.communicators.add(communicator),
            Made::Window(window) => self.windows.handles.insert(window),
            Made::File(file) => self.files.handles.insert(file),
            Made::Receipt(receipt) => self.receipts.insert(receipt),
            Made::Published(published) => self.sessions.list(published.0).map(|()| published.1),
        };
        let request = self.requests.at(handle);
        (request.status.bytes, request.error) = (bytes, error);
        match value {
            Ok(value) => request.status.value = value,
            Err(error) => request.error = Some(error),
        }
    }

    /// `upcalls.next`
    pub fn next_upcall(&self) -> Option<Upcall> {
        self.process.upcalls.oldest()
    }

    /// `upcalls.answer`
    pub fn answer_upcall(&mut self, value: i64) -> Result<()> {
        let process = self.process.clone();
        (process.upcalls).answer(value, |request| self.poll_task(request))
    }
}

/// The task of a collective. An async function would hold its arguments twice.
#[inline(always)]
#[expect(clippy::manual_async_fn)]
fn perform<M: Into<Made>>(
    call: Call,
    algorithm: impl AsyncFn(&Call) -> Result<M>,
) -> impl Future<Output = Finished> {
    async move { Finished::of(&call, algorithm(&call).await) }
}

/// Runs the algorithm at each start. The first run has the place of the `_init` call among the
/// communicator's collectives, so that a rank which made another call there is noticed. Later runs
/// have a context of their own.
#[cold]
fn repeat<M: Into<Made> + 'static>(
    mut next: Call,
    algorithm: impl AsyncFn(&Call) -> Result<M> + 'static,
) -> Template {
    let (algorithm, context) = (Rc::new(algorithm), next.persistent_context());
    Template::Collective(Box::new(move |rank, request| {
        let successor = next.successor(context);
        let (call, algorithm) = (std::mem::replace(&mut next, successor), algorithm.clone());
        rank.spawn(request, || async move {
            Finished::of(&call, algorithm(&call).await)
        });
    }))
}
