//! Synchronization in which the target takes part: fences, post, start, complete and wait, and the
//! end of the window. An origin tells its targets that its accesses are over once they all are.

use super::Window;
use super::epochs::{AccessEpoch, RollCall};
use super::packets::Signal;
use crate::collective::Call;
use crate::error::{Result, error, require};
use crate::group::Group;

/// What the caller of a fence promises; `windows.wit` describes each.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Fence {
    pub no_precede: bool,
    pub no_succeed: bool,
}

impl Window {
    /// Comes before [`Self::fence`].
    pub(crate) fn enter_fence(&self, promises: Fence) -> Result<()> {
        let mut epochs = self.epochs.borrow_mut();
        match epochs.access {
            AccessEpoch::Fenced { .. } if promises.no_precede => {
                epochs.require_no_access("assert MPI_MODE_NOPRECEDE")?;
            }
            AccessEpoch::Fenced { .. } => {}
            _ => epochs.require_no_access("fence")?,
        }
        epochs.require_no_exposure("fence")?;
        epochs.access = match promises.no_succeed {
            true => AccessEpoch::None,
            false => AccessEpoch::Fenced { used: false },
        };
        Ok(())
    }

    pub(crate) async fn fence(&self, call: &Call) -> Result<()> {
        self.catch_up().await;
        let failure = self.take_failure();
        call.synchronize().await.and(failure)
    }

    /// Comes before [`Self::free`].
    pub(crate) fn enter_free(&self) -> Result<()> {
        let epochs = self.epochs.borrow();
        epochs.require_no_access("free the window")?;
        epochs.require_no_exposure("free the window")
    }

    /// Others may access the window until they too are here.
    pub(crate) async fn free(&self, call: &Call) -> Result<()> {
        call.synchronize().await?;
        self.release_shared().await;
        Ok(())
    }

    pub(crate) fn post(&self, origins: Group) -> Result<()> {
        let mut epochs = self.epochs.borrow_mut();
        epochs.require_no_exposure("post again")?;
        if let AccessEpoch::Fenced { .. } = epochs.access {
            epochs.require_no_access("post")?;
        }
        origins
            .iter()
            .for_each(|origin| self.signal(origin, Signal::Post, 0));
        epochs.exposure = Some(RollCall::new(origins));
        Ok(())
    }

    /// Comes before [`Self::start`].
    pub(crate) fn enter_start(&self) -> Result<()> {
        self.epochs.borrow().require_no_access("start an epoch")
    }

    pub(crate) async fn start(&self, targets: Group) -> Result<()> {
        let mut unposted = RollCall::new(targets.clone());
        let absentee = || unposted.absentee(&mut self.epochs.borrow_mut().posted);
        self.until_none(absentee).await;
        self.epochs.borrow_mut().access = AccessEpoch::Started(targets);
        Ok(())
    }

    /// Comes before [`Self::complete`], and gives its targets.
    pub(crate) fn enter_complete(&self) -> Result<Group> {
        match &self.epochs.borrow().access {
            AccessEpoch::Started(targets) => Ok(targets.clone()),
            _ => Err(error!(
                RMA_SYNC,
                "there is no MPI_Win_start to complete on {}",
                self.name()
            )),
        }
    }

    pub(crate) async fn complete(&self, targets: Group) -> Result<()> {
        self.catch_up().await;
        for target in targets.iter() {
            self.signal(target, Signal::Complete, 0);
        }
        self.epochs.borrow_mut().access = AccessEpoch::None;
        self.take_failure()
    }

    /// Comes before [`Self::test`] or [`Self::wait`].
    pub(crate) fn enter_wait(&self) -> Result<()> {
        require!(
            self.epochs.borrow().exposure.is_some(),
            RMA_SYNC,
            "there is no MPI_Win_post to wait for on {}",
            self.name()
        );
        Ok(())
    }

    /// Ends the exposure epoch, or else gives an origin that has not completed.
    pub(crate) fn test(&self) -> Option<u32> {
        let epochs = &mut *self.epochs.borrow_mut();
        let absentee = epochs.exposure.as_mut()?.absentee(&mut epochs.completed);
        epochs.exposure.take_if(|_| absentee.is_none());
        absentee
    }

    pub(crate) async fn wait(&self) -> Result<()> {
        self.until_none(|| self.test()).await;
        Ok(())
    }
}
