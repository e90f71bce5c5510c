//! Synchronization in which the target takes part: fences, post, start, complete and wait, and the
//! end of the window. An origin tells its targets that its accesses are over once they all are.

use super::epochs::{AccessEpoch, RollCall};
use super::packets::Signal;
use super::{Attempt, Synchronization, Window};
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
        self.until(Self::catch_up).await?;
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

    pub(crate) fn start(&self, targets: Group) -> Result<impl Synchronization + use<>> {
        self.epochs.borrow().require_no_access("start an epoch")?;
        let mut unposted = RollCall::new(targets.clone());
        Ok(move |window: &Self| {
            let mut epochs = window.epochs.borrow_mut();
            if let Some(target) = unposted.absentee(&mut epochs.posted) {
                return Attempt::Awaiting(target);
            }
            epochs.access = AccessEpoch::Started(targets.clone());
            Attempt::Done(Ok(()))
        })
    }

    pub(crate) fn complete(&self) -> Result<impl Synchronization + use<>> {
        let AccessEpoch::Started(targets) = &self.epochs.borrow().access else {
            let name = self.name();
            return Err(error!(
                RMA_SYNC,
                "there is no MPI_Win_start to complete on {name}"
            ));
        };
        let targets = targets.clone();
        Ok(move |window: &Self| {
            if let Some(target) = window.awaited(None, false) {
                return Attempt::Awaiting(target);
            }
            targets
                .iter()
                .for_each(|target| window.signal(target, Signal::Complete, 0));
            window.epochs.borrow_mut().access = AccessEpoch::None;
            Attempt::Done(window.take_failure())
        })
    }

    pub(crate) fn wait(&self) -> Result<impl Synchronization + use<>> {
        require!(
            self.epochs.borrow().exposure.is_some(),
            RMA_SYNC,
            "there is no MPI_Win_post to wait for on {}",
            self.name()
        );
        Ok(|window: &Self| {
            let epochs = &mut *window.epochs.borrow_mut();
            let origins = epochs.exposure.as_mut();
            if let Some(origin) =
                origins.and_then(|origins| origins.absentee(&mut epochs.completed))
            {
                return Attempt::Awaiting(origin);
            }
            epochs.exposure = None;
            Attempt::Done(Ok(()))
        })
    }
}
