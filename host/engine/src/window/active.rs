//! Synchronization in which the target takes part: fences, and post, start, complete and wait.
//!
//! An origin tells a target that its accesses are over as soon as they are in the target's mailbox,
//! and only then waits to have its buffers back.

use super::Window;
use super::epochs::{AccessEpoch, RollCall};
use super::signals::Signal;
use super::unfinished::Stage;
use super::waiting::Attempt;
use crate::collective::Header;
use crate::error::{Result, error, require};
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Made, Progress, Status, Step};

/// What the caller of a fence promises; `windows.wit` describes each.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Fence {
    pub no_precede: bool,
    pub no_succeed: bool,
}

impl Window {
    fn finish_accesses(&self) -> Attempt {
        self.reach_stage(None, Stage::Answered)?;
        self.report_failure()
    }

    fn end_exposure(&self) -> Attempt {
        let epochs = &mut *self.epochs.borrow_mut();
        if let Some(origins) = &mut epochs.exposure {
            origins.call(&mut epochs.completed)?;
        }
        epochs.exposure = None;
        Ok(())
    }
}

impl Rank {
    /// `windows.fence`
    pub fn fence(&mut self, promises: Fence, window: u32) -> Result<Step> {
        // Its barrier serves the mailbox, where a packet that came early costs least.
        let window = self.window(window)?;
        {
            let mut epochs = window.epochs.borrow_mut();
            match epochs.access {
                AccessEpoch::Fenced { used: true } if promises.no_precede => {
                    epochs.require_no_access("assert MPI_MODE_NOPRECEDE")?;
                }
                AccessEpoch::Fenced { .. } => {}
                _ => epochs.require_no_access("fence")?,
            }
            epochs.require_no_exposure("fence")?;
            epochs.access = if promises.no_succeed {
                AccessEpoch::None
            } else {
                AccessEpoch::Fenced { used: false }
            };
        }
        let header = Header::new(Operation::Fence, Mode::Blocking);
        self.launch(window.communicator.clone(), header, async move |call| {
            window
                .until(|window| window.reach_stage(None, Stage::Ordered))
                .await?;
            let met = call.synchronize().await;
            let finished = window.until(Window::finish_accesses).await;
            met.and(finished).map(|()| Made::Nothing)
        })
    }

    /// `windows.post`
    pub fn post(&mut self, origins: u32, window: u32) -> Result<()> {
        let window = self.enter_window(window)?;
        let origins = window.members(self.group(origins)?.0)?;
        let mut epochs = window.epochs.borrow_mut();
        epochs.require_no_exposure("post again")?;
        if let AccessEpoch::Fenced { .. } = epochs.access {
            epochs.require_no_access("post")?;
        }
        origins
            .iter()
            .for_each(|origin| window.signal(origin, Signal::Post, 0));
        epochs.exposure = Some(RollCall::new(origins));
        Ok(())
    }

    /// `windows.start`
    pub fn start_epoch(&mut self, targets: u32, window: u32) -> Result<Step> {
        let window = self.enter_window(window)?;
        let targets = window.members(self.group(targets)?.0)?;
        window.epochs.borrow().require_no_access("start an epoch")?;
        let mut unposted = RollCall::new(targets.clone());
        self.attempt(window, Operation::StartEpoch, move |window| {
            let mut epochs = window.epochs.borrow_mut();
            unposted.call(&mut epochs.posted)?;
            epochs.access = AccessEpoch::Started(targets.clone());
            Ok(())
        })
    }

    /// `windows.complete`
    pub fn complete_epoch(&mut self, window: u32) -> Result<Step> {
        let window = self.enter_window(window)?;
        let mut untold = match &window.epochs.borrow().access {
            AccessEpoch::Started(targets) => Some(targets.clone()),
            _ => {
                return Err(error!(
                    RMA_SYNC,
                    "there is no MPI_Win_start to complete on {}",
                    window.name()
                ));
            }
        };
        self.attempt(window, Operation::CompleteEpoch, move |window| {
            window.reach_stage(None, Stage::Ordered)?;
            if let Some(targets) = untold.take() {
                targets
                    .iter()
                    .for_each(|target| window.signal(target, Signal::Complete, 0));
                window.epochs.borrow_mut().access = AccessEpoch::None;
            }
            window.finish_accesses()
        })
    }

    /// `windows.wait`
    pub fn wait_for_origins(&mut self, block: bool, window: u32) -> Result<Step> {
        let window = self.enter_window(window)?;
        require!(
            window.epochs.borrow().exposure.is_some(),
            RMA_SYNC,
            "there is no MPI_Win_post to wait for on {}",
            window.name()
        );
        if block {
            return self.attempt(window, Operation::WaitForOrigins, Window::end_exposure);
        }
        Ok(Step::Return(match window.end_exposure() {
            Ok(()) => self.done(Status::EMPTY),
            Err(_) if self.process.upcalls.is_pending() => Progress::upcall(0),
            Err(_) => Progress::pending(0),
        }))
    }
}
