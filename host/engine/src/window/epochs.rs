//! Which epochs a member has open, and which calls they allow.

use rustc_hash::{FxHashMap, FxHashSet};

use super::waiting::{Attempt, Halt};
use crate::error::{Error, Result, error, require};
use crate::group::Group;

#[derive(Default)]
pub(super) struct Epochs {
    pub(super) access: AccessEpoch,
    /// The origins of an open `post`.
    pub(super) exposure: Option<RollCall>,
    /// The kind of each lock that is held, by target or none for all. One taken with `no-check` has none.
    pub(super) locks: FxHashMap<Option<u32>, Option<u32>>,
    /// The targets whose posts no `start` has used.
    pub(super) posted: FxHashSet<u32>,
    /// The origins whose completions no `wait` has used.
    pub(super) completed: FxHashSet<u32>,
}

#[derive(Default)]
pub(super) enum AccessEpoch {
    #[default]
    None,
    /// After a fence. It is an epoch only once there has been an access.
    Fenced {
        used: bool,
    },
    Started(Group),
    Passive,
}

/// Members from each of which a signal is due.
pub(super) struct RollCall {
    members: Group,
    heard: u32,
}

impl RollCall {
    pub(super) fn new(members: Group) -> Self {
        Self { members, heard: 0 }
    }

    /// Uses up their signals, and halts at the first that is missing.
    pub(super) fn call(&mut self, signals: &mut FxHashSet<u32>) -> Attempt {
        while self.heard < self.members.len() {
            let member = self.members.at(self.heard);
            if !signals.remove(&member) {
                return Err(Halt::Awaiting(member));
            }
            self.heard += 1;
        }
        Ok(())
    }
}

impl Epochs {
    /// Counts an access to `target`, if it is allowed.
    #[inline]
    pub(super) fn admit(&mut self, target: u32) -> Result<()> {
        let is_allowed = match &mut self.access {
            AccessEpoch::Passive => self.is_locked(target),
            AccessEpoch::Fenced { used } => {
                *used = true;
                true
            }
            AccessEpoch::Started(targets) => targets.contains(target),
            AccessEpoch::None => false,
        };
        if is_allowed {
            Ok(())
        } else {
            Err(self.refuse(target))
        }
    }

    #[inline]
    pub(super) fn is_passive(&self) -> bool {
        matches!(self.access, AccessEpoch::Passive)
    }

    #[inline]
    pub(super) fn is_locked(&self, target: u32) -> bool {
        self.locks.contains_key(&None) || self.locks.contains_key(&Some(target))
    }

    #[cold]
    fn refuse(&self, target: u32) -> Error {
        let cause = match self.access {
            AccessEpoch::Passive => "it is not among the ranks that the caller has locked",
            AccessEpoch::Started(_) => "it is not in the group given to MPI_Win_start",
            _ => "no epoch is open; call MPI_Win_fence, MPI_Win_start or MPI_Win_lock first",
        };
        error!(RMA_SYNC, "cannot access rank {target}: {cause}")
    }

    /// Fails if an access epoch is open, naming the `intent` that it prevents.
    pub(super) fn require_no_access(&self, intent: &str) -> Result<()> {
        let cause = match self.access {
            AccessEpoch::None | AccessEpoch::Fenced { used: false } => return Ok(()),
            AccessEpoch::Fenced { used: true } => {
                "the accesses since the last MPI_Win_fence need another fence to complete them"
                    .to_owned()
            }
            AccessEpoch::Started(_) => "MPI_Win_start has had no MPI_Win_complete".to_owned(),
            AccessEpoch::Passive => match self.locks.keys().min() {
                Some(Some(target)) => {
                    format!("MPI_Win_lock of rank {target} has had no MPI_Win_unlock")
                }
                _ => "MPI_Win_lock_all has had no MPI_Win_unlock_all".to_owned(),
            },
        };
        Err(error!(RMA_SYNC, "cannot {intent}: {cause}"))
    }

    pub(super) fn require_no_exposure(&self, intent: &str) -> Result<()> {
        require!(
            self.exposure.is_none(),
            RMA_SYNC,
            "cannot {intent}: MPI_Win_post has had no MPI_Win_wait"
        );
        Ok(())
    }

    pub(super) fn require_none(&self, intent: &str) -> Result<()> {
        self.require_no_access(intent)?;
        self.require_no_exposure(intent)
    }
}
