//! The calls of `windows` that synchronize, and the packets that they wait for.

use std::rc::Rc;
use std::sync::atomic::{Ordering, fence};

use super::Rank;
use crate::abi::PROC_NULL;
use crate::collective::Header;
use crate::error::Result;
use crate::operation::{Mode, Operation};
use crate::request::{Finished, Made, Progress, Purpose, Status, Step};
use crate::transport::Packet;
use crate::window::{Attempt, Fence, Synchronization, Window};

impl Rank {
    /// `windows.fence`
    pub fn fence(&mut self, promises: Fence, window: u32) -> Result<Step> {
        let window = self.windows.get(window)?.clone();
        window.enter_fence(promises)?;
        let header = Header::new(Operation::Fence, Mode::Blocking);
        self.launch(window.communicator.clone(), header, async move |call| {
            window.fence(call).await.map(|()| Made::Nothing)
        })
    }

    /// `windows.post`
    pub fn post(&mut self, origins: u32, window: u32) -> Result<()> {
        let window = self.windows.get(window)?;
        window.post(window.members(self.group(origins)?.0)?)
    }

    /// `windows.start`
    pub fn start_epoch(&mut self, targets: u32, window: u32) -> Result<Step> {
        let targets = self.group(targets)?.0.clone();
        self.synchronize(window, Operation::StartEpoch, |window| {
            window.start(window.members(&targets)?)
        })
    }

    /// `windows.complete`
    pub fn complete_epoch(&mut self, window: u32) -> Result<Step> {
        self.synchronize(window, Operation::CompleteEpoch, Window::complete)
    }

    /// `windows.wait`
    pub fn wait_for_origins(&mut self, block: bool, window: u32) -> Result<Step> {
        if block {
            return self.synchronize(window, Operation::WaitForOrigins, Window::wait);
        }
        self.serve_waiting();
        let window = self.windows.get(window)?;
        Ok(Step::Return(match window.wait()?(window) {
            Attempt::Done(_) => self.done(Status::EMPTY),
            Attempt::Awaiting(_) if self.process.upcalls.is_pending() => Progress::upcall(0),
            Attempt::Awaiting(_) => Progress::pending(0),
        }))
    }

    /// `windows.lock`
    pub fn lock(
        &mut self,
        target: Option<i32>,
        exclusive: bool,
        no_check: bool,
        window: u32,
    ) -> Result<Step> {
        let operation = target.map_or(Operation::LockAll, |_| Operation::Lock);
        self.passively(target, window, operation, |window, target| {
            window.lock(target, exclusive, no_check)
        })
    }

    /// `windows.unlock`
    pub fn unlock(&mut self, target: Option<i32>, window: u32) -> Result<Step> {
        self.passively(target, window, Operation::Unlock, Window::unlock)
    }

    /// `windows.flush`
    #[inline]
    pub fn flush(&mut self, target: Option<i32>, local: bool, window: u32) -> Result<Step> {
        self.passively(target, window, Operation::Flush, |window, target| {
            window.flush(target, local)
        })
    }

    /// `windows.sync`
    pub fn sync_window(&mut self, window: u32) -> Result<Step> {
        fence(Ordering::SeqCst);
        // Its caller is most likely waiting for another rank to store something.
        self.process.congested.set(true);
        self.passively(None, window, Operation::Flush, |_, _| {
            Ok(|_: &Window| Attempt::Done(Ok(())))
        })
    }

    /// A synchronization with one target, or none for all. Ranks poll with these calls, so they
    /// first hand over any upcalls.
    #[inline(always)]
    fn passively<S: Synchronization>(
        &mut self,
        target: Option<i32>,
        window: u32,
        operation: Operation,
        begin: impl FnOnce(&Window, Option<u32>) -> Result<S>,
    ) -> Result<Step> {
        if self.process.upcalls.is_pending() {
            return Ok(Step::Return(Progress::upcall(0)));
        }
        if target == Some(PROC_NULL) {
            self.windows.get(window)?;
            return Ok(Step::Return(self.done(Status::EMPTY)));
        }
        self.synchronize(window, operation, |window| {
            begin(
                window,
                target.map(|target| window.member(target)).transpose()?,
            )
        })
    }

    /// A blocking call. It serves the mailbox even if it need not wait, since others may wait for it.
    #[inline(always)]
    fn synchronize<S: Synchronization>(
        &mut self,
        handle: u32,
        operation: Operation,
        begin: impl FnOnce(&Window) -> Result<S>,
    ) -> Result<Step> {
        if self.has_mail() {
            self.serve_waiting();
        }
        self.requests.reserve()?;
        let window = self.windows.get(handle)?;
        let mut rest = begin(window)?;
        let error = match rest(window) {
            Attempt::Done(outcome) => outcome.map_or_else(|error| self.remember(error), |()| 0),
            Attempt::Awaiting(_) => {
                let window = window.clone();
                let request =
                    self.add_window_request(handle, operation, Mode::Blocking, PROC_NULL)?;
                self.follow(request, window, rest);
                return Ok(self.started(request, Mode::Blocking));
            }
        };
        Ok(Step::Return(self.done(Status {
            error,
            ..Status::EMPTY
        })))
    }

    #[inline(never)]
    pub(super) fn add_window_request(
        &mut self,
        window: u32,
        operation: Operation,
        mode: Mode,
        peer: i32,
    ) -> Result<u32> {
        let communicator = self.windows.get(window)?.communicator.clone();
        self.add_request(Purpose {
            peer,
            ..Purpose::new(operation, mode, Some(communicator))
        })
    }

    /// Keeps `request` from completing until `rest` is done.
    #[inline(never)]
    pub(super) fn follow(&mut self, request: u32, window: Rc<Window>, rest: impl Synchronization) {
        let followed = window.clone();
        let task = async move {
            let error = followed.until(rest).await.err();
            Finished {
                made: Made::Nothing,
                bytes: 0,
                error,
            }
        };
        self.spawn(request, Box::pin(task));
        self.note_awaited(&window);
    }

    /// For the report of a deadlock.
    fn note_awaited(&mut self, window: &Window) {
        if let Some((request, member)) = window.waiter.get()
            && let Some(request) = self.requests.find_mut(request)
            && request.purpose.operation.role_of_peer().is_some()
        {
            request.purpose.peer = member as i32;
        }
    }

    /// Gives a window its packet, and lets the call that waits on it look again.
    #[inline(never)]
    pub(super) fn accept_window_packet(&mut self, packet: Packet, immediate: &[u8]) {
        let Some(window) = self.windows.with_context(packet.envelope.context) else {
            return;
        };
        if let Some((request, error)) = window.accept(packet, immediate) {
            self.request(request).error = error;
            self.finish_part(request);
        }
        if let Some((request, _)) = window.waiter.get() {
            self.poll_task(request);
            self.note_awaited(&window);
        }
    }
}
