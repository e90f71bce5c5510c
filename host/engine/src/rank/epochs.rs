//! The calls of `windows` that synchronize, and the packets that they wait for.

use std::rc::Rc;
use std::sync::atomic::{Ordering, fence};

use super::Rank;
use super::tasks::Finished;
use crate::abi::PROC_NULL;
use crate::collective::Header;
use crate::error::Result;
use crate::group::Group;
use crate::operation::{Mode, Operation};
use crate::request::{Progress, Status, Step};
use crate::transport::Packet;
use crate::window::{Fence, Window};

impl Rank {
    /// `windows.fence`
    pub fn fence(&mut self, promises: Fence, window: u32) -> Result<Step> {
        let window = self.windows.get(window)?.clone();
        window.enter_fence(promises)?;
        let members = window.communicator.clone();
        let header = Header::blocking(Operation::Fence);
        self.launch(members, header, async move |call| window.fence(call).await)
    }

    /// `windows.post`
    pub fn post(&mut self, origins: u32, window: u32) -> Result<()> {
        let window = self.windows.get(window)?;
        window.post(self.members_of(window, origins)?)
    }

    /// `windows.start`
    pub fn start_epoch(&mut self, targets: u32, window: u32) -> Result<Step> {
        let window = self.window_to_synchronize(window)?;
        let targets = self.members_of(&window, targets)?;
        window.enter_start()?;
        self.synchronize(window, Operation::StartEpoch, async move |it| {
            it.start(targets).await
        })
    }

    /// `windows.complete`
    pub fn complete_epoch(&mut self, window: u32) -> Result<Step> {
        let window = self.window_to_synchronize(window)?;
        let targets = window.enter_complete()?;
        self.synchronize(window, Operation::CompleteEpoch, async move |it| {
            it.complete(targets).await
        })
    }

    /// `windows.wait`
    pub fn wait_for_origins(&mut self, block: bool, window: u32) -> Result<Step> {
        let window = self.window_to_synchronize(window)?;
        window.enter_wait()?;
        if block {
            return self.synchronize(window, Operation::WaitForOrigins, Window::wait);
        }
        Ok(match window.test() {
            None => self.finished(Status::EMPTY),
            Some(_) if self.process.upcalls.is_pending() => Step::Return(Progress::upcall(0)),
            Some(_) => Step::Return(Progress::pending(0)),
        })
    }

    /// `windows.lock`
    pub fn lock(
        &mut self,
        target: Option<i32>,
        exclusive: bool,
        no_check: bool,
        window: u32,
    ) -> Result<Step> {
        self.passively(target, window, |rank, window, target| {
            let held = window.enter_lock(target, exclusive, no_check)?;
            let operation = target.map_or(Operation::LockAll, |_| Operation::Lock);
            rank.synchronize(window, operation, async move |it| {
                it.lock(target, held).await
            })
        })
    }

    /// `windows.unlock`
    pub fn unlock(&mut self, target: Option<i32>, window: u32) -> Result<Step> {
        self.passively(target, window, |rank, window, target| {
            let held = window.enter_unlock(target)?;
            rank.synchronize(window, Operation::Unlock, async move |it| {
                it.unlock(target, held).await
            })
        })
    }

    /// `windows.flush`
    #[inline]
    pub fn flush(&mut self, target: Option<i32>, local: bool, window: u32) -> Result<Step> {
        self.passively(target, window, |rank, window, target| {
            window.enter_flush(target, local)?;
            rank.synchronize(window, Operation::Flush, async move |it| {
                it.flush(target, local).await
            })
        })
    }

    /// `windows.sync`
    pub fn sync_window(&mut self, window: u32) -> Result<Step> {
        fence(Ordering::SeqCst);
        // Its caller is most likely waiting for another rank to store something.
        self.process.port.congested.set(true);
        self.passively(None, window, |rank, _, _| Ok(rank.finished(Status::EMPTY)))
    }

    /// A synchronization with one target, or none for all. Ranks poll with these calls, so they
    /// first hand over any upcalls.
    #[inline(always)]
    fn passively(
        &mut self,
        target: Option<i32>,
        window: u32,
        call: impl FnOnce(&mut Self, Rc<Window>, Option<u32>) -> Result<Step>,
    ) -> Result<Step> {
        if self.process.upcalls.is_pending() {
            return Ok(Step::Return(Progress::upcall(0)));
        }
        let window = self.window_to_synchronize(window)?;
        if target == Some(PROC_NULL) {
            return Ok(self.finished(Status::EMPTY));
        }
        let target = target.map(|target| window.member(target)).transpose()?;
        call(self, window, target)
    }

    /// Serves the mailbox first, even if the call need not wait, since others may wait for it.
    #[inline(always)]
    fn window_to_synchronize(&mut self, window: u32) -> Result<Rc<Window>> {
        if self.has_mail() {
            self.serve_waiting();
        }
        self.windows.get(window).cloned()
    }

    #[inline(always)]
    fn synchronize(
        &mut self,
        window: Rc<Window>,
        operation: Operation,
        work: impl AsyncFnOnce(&Window) -> Result<()> + 'static,
    ) -> Result<Step> {
        let purpose = window.purpose(operation, Mode::Blocking, PROC_NULL);
        self.run(
            purpose,
            || async move { Finished::new(work(&window).await, 0) },
        )
    }

    /// The members of a window that a group lists.
    pub(super) fn members_of(&self, window: &Window, group: u32) -> Result<Group> {
        (window.communicator).members_with(self.groups.members(group)?)
    }

    /// Gives a window its packet, and lets the call that waits on it look again.
    #[inline(never)]
    pub(super) fn accept_window_packet(&mut self, packet: Packet, immediate: &[u8]) {
        let Some(window) = self.windows.with_context(packet.envelope.context) else {
            return;
        };
        if let Some((request, error)) = window.accept(packet, immediate) {
            self.requests.at(request).error = error;
            self.requests.finish_part(request);
        }
        if let Some((request, _)) = window.waiter.get() {
            self.poll_task(request);
        }
    }
}
