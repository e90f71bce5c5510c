//! Which epochs a member has open, and which calls they allow.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, Result, error, require};
use crate::group::Group;

#[derive(Default)]
pub(super) struct Epochs {
    pub(super) access: AccessEpoch,
    /// The origins of an open `post`.
    pub(super) exposure: Option<RollCall>,
    /// The locks of a `Locked` epoch, by target.
    pub(super) locks: FxHashMap<u32, Held>,
    /// Whether the lock that was last asked for has been granted.
    pub(super) is_granted: bool,
    /// The targets whose posts no `start` has used.
    pub(super) posted: FxHashSet<u32>,
    /// The origins whose completions no `wait` has used.
    pub(super) completed: FxHashSet<u32>,
}

/// The kind of a lock that is held. One taken with `no-check` has none.
pub(crate) type Held = Option<u32>;

#[derive(Default)]
pub(super) enum AccessEpoch {
    #[default]
    None,
    /// After a fence. It is an epoch only once there has been an access.
    Fenced {
        used: bool,
    },
    Started(Group),
    Locked,
    AllLocked(Held),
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

    /// Uses up their signals, as far as the first member whose signal is missing.
    pub(super) fn absentee(&mut self, signals: &mut FxHashSet<u32>) -> Option<u32> {
        while self.heard < self.members.len() {
            let member = self.members.at(self.heard);
            if !signals.remove(&member) {
                return Some(member);
            }
            self.heard += 1;
        }
        None
    }
}

impl Epochs {
    /// Counts an access to `target`, if it is allowed.
    #[inline(always)]
    pub(super) fn admit(&mut self, target: u32) -> Result<()> {
        match &mut self.access {
            AccessEpoch::AllLocked(_) => {}
            AccessEpoch::Fenced { used } => *used = true,
            AccessEpoch::Locked if self.locks.contains_key(&target) => {}
            AccessEpoch::Started(targets) if targets.contains(target) => {}
            _ => return Err(self.refuse(target)),
        }
        Ok(())
    }

    /// Whether the caller has locked `target` or, without one, any member.
    #[inline(always)]
    pub(super) fn has_locked(&self, target: Option<u32>) -> bool {
        match self.access {
            AccessEpoch::AllLocked(_) => true,
            AccessEpoch::Locked => target.is_none_or(|target| self.locks.contains_key(&target)),
            _ => false,
        }
    }

    #[cold]
    fn refuse(&self, target: u32) -> Error {
        let cause = match self.access {
            AccessEpoch::Locked => "it is not among the ranks that the caller has locked",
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
            }
            AccessEpoch::Started(_) => "MPI_Win_start has had no MPI_Win_complete",
            AccessEpoch::AllLocked(_) => "MPI_Win_lock_all has had no MPI_Win_unlock_all",
            AccessEpoch::Locked => {
                let target = self.locks.keys().min().unwrap_or(&0);
                &format!("MPI_Win_lock of rank {target} has had no MPI_Win_unlock")
            }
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
}
