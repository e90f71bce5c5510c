//! What is known of how a job ends. The first cause counts.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use wasmpi_inspect::check::Conclusion;
use wasmpi_inspect::{Finding, Location, Profile, Site};

use super::callers;
use super::cause::Cause;
use super::deadlock::{self, Waiter};
use super::spawn::Birth;

#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Ending {
    pub(super) first: Option<Failure>,
    /// The ranks that failed for the first cause, each with the functions that it was in.
    pub(super) culprits: Vec<(u32, Vec<Site>)>,
    pub(super) waiters: Vec<Waiter>,
    /// Where ranks were last seen computing, when the job was stopped.
    pub(super) computing: BTreeMap<u32, Vec<Site>>,
    pub(super) profile: Profile,
    /// The ranks that exited with a status after `MPI_Finalize`. Nobody needs them any more, so the
    /// others go on: one may still be writing the results.
    pub(super) late_exits: Vec<(u32, i32)>,
    /// Whether each of the ranks that this node started with has ended.
    pub(super) ended: Vec<bool>,
    /// How many ranks have been spawned, those that have not ended, and where the latest came from.
    pub(super) spawned: u64,
    pub(super) running_spawned: BTreeSet<u32>,
    pub(super) births: Vec<Birth>,
    pub(super) checked: Conclusion,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Failure {
    pub(super) cause: Cause,
    /// Whether a rank failed, rather than the job as a whole.
    pub(super) is_of_rank: bool,
    #[serde(skip, default = "Instant::now")]
    pub(super) at: Instant,
    /// The same moment on the job's clock.
    pub(super) nanoseconds: u64,
}

impl Failure {
    pub(super) fn new(cause: Cause, is_of_rank: bool, nanoseconds: u64) -> Self {
        Self {
            cause,
            is_of_rank,
            at: Instant::now(),
            nanoseconds,
        }
    }
}

impl Ending {
    pub(super) fn add_spawned(&mut self, rank: u32) {
        self.spawned += 1;
        self.running_spawned.insert(rank);
    }

    pub(super) fn note_end(&mut self, rank: u32, task: usize) {
        match self.ended.get_mut(task) {
            Some(ended) => *ended = true,
            None => _ = self.running_spawned.remove(&rank),
        }
    }

    /// The ranks that have not ended, given the first that it speaks of.
    pub(super) fn running(&self, first: u32) -> impl Iterator<Item = u32> {
        let running = (first..).zip(&self.ended).filter(|(_, ended)| !**ended);
        (running.map(|(rank, _)| rank)).chain(self.running_spawned.iter().copied())
    }

    /// Adds what the next node knows.
    pub(super) fn absorb(&mut self, other: Self) {
        if other.cause() == self.cause() {
            self.culprits.extend(other.culprits);
        }
        self.waiters.extend(other.waiters);
        self.computing.extend(other.computing);
        self.profile.0.extend(other.profile.0);
        self.late_exits.extend(other.late_exits);
        self.ended.extend(other.ended);
        self.spawned += other.spawned;
        self.running_spawned.extend(other.running_spawned);
        self.births.extend(other.births);
        self.checked.findings.extend(other.checked.findings);
        self.checked.unreceived.extend(other.checked.unreceived);
    }

    /// Gives a job that nothing else has ended the status of its lowest rank that has one.
    pub(super) fn count_late_exits(&mut self) {
        if self.first.is_none()
            && let Some(&(_, status)) = self.late_exits.iter().min()
        {
            self.first = Some(Failure::new(Cause::Exit(status), true, 0));
            let alike = self.late_exits.iter().filter(|exit| exit.1 == status);
            self.culprits = alike.map(|&(rank, _)| (rank, Vec::new())).collect();
        }
    }

    pub(super) fn cause(&self) -> Cause {
        self.first
            .as_ref()
            .map_or(Cause::Exit(0), |failure| failure.cause.clone())
    }

    /// For an ending that speaks of all ranks of the job.
    pub(super) fn findings(&mut self) -> Vec<Finding> {
        let Some(failure) = &self.first else {
            return Vec::new();
        };
        self.culprits.sort_by_key(|&(rank, _)| rank);
        self.waiters.sort_by_key(|waiter| waiter.location.rank);
        if failure.cause == Cause::Deadlock {
            // Among several worlds, a rank that has exited may have nothing to do with those that wait.
            let suspects = match self.spawned {
                0 => (0..self.ended.len() as u32).collect(),
                _ => deadlock::partners(&self.waiters),
            };
            return vec![self.with_callers(deadlock::explain(&self.waiters, suspects))];
        }
        let Some(finding) = failure.cause.finding(&self.culprits) else {
            return Vec::new();
        };
        if failure.is_of_rank {
            return vec![finding];
        }
        // Nobody in particular failed, so the user will want to know what each rank was doing.
        let running = self.running(0).map(|rank| Location {
            rank,
            site: (self.computing_stack(rank).first())
                .cloned()
                .unwrap_or_default(),
            detail: Some("running outside MPI".to_owned()),
        });
        let waiting = self.waiters.iter().map(|waiter| waiter.location.clone());
        vec![self.with_callers(finding.at(running.chain(waiting)))]
    }

    fn computing_stack(&self, rank: u32) -> &[Site] {
        self.computing.get(&rank).map_or(&[], Vec::as_slice)
    }

    /// Of a rank that did not fail itself. Needs the waiters in order.
    fn callers_of(&self, rank: u32) -> &[Site] {
        match (self.waiters).binary_search_by_key(&rank, |waiter| waiter.location.rank) {
            Ok(index) => &self.waiters[index].callers,
            Err(_) => callers::of(self.computing_stack(rank)),
        }
    }

    fn with_callers(&self, mut finding: Finding) -> Finding {
        let each = (finding.ranks.iter()).map(|&rank| (rank, self.callers_of(rank)));
        finding.notes.extend(callers::notes(each));
        finding
    }
}
