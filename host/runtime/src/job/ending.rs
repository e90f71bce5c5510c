//! What is known of how a job ends. The first cause counts.

use std::time::Instant;

use wasmpi_inspect::{Finding, Location, Site};

use super::cause::Cause;
use super::deadlock::{self, Waiter};

#[derive(Default)]
pub(super) struct Ending {
    pub(super) first: Option<Failure>,
    /// The ranks that failed for the first cause, each with the functions that it was in.
    pub(super) culprits: Vec<(u32, Vec<Site>)>,
    pub(super) waiters: Vec<Waiter>,
    /// Whether each of this node's ranks has ended.
    pub(super) ended: Vec<bool>,
}

pub(super) struct Failure {
    pub(super) cause: Cause,
    /// Whether a rank failed, rather than the job as a whole.
    pub(super) is_of_rank: bool,
    pub(super) at: Instant,
    /// The same moment on the job's clock.
    pub(super) nanoseconds: u64,
}

impl Ending {
    pub(super) fn cause(&self) -> Cause {
        self.first
            .as_ref()
            .map_or(Cause::Exit(0), |failure| failure.cause.clone())
    }

    pub(super) fn findings(&mut self, first_rank: u32, world_size: u32) -> Vec<Finding> {
        let Some(failure) = &self.first else {
            return Vec::new();
        };
        self.culprits.sort_by_key(|&(rank, _)| rank);
        self.waiters.sort_by_key(|waiter| waiter.location.rank);
        if failure.cause == Cause::Deadlock {
            return vec![deadlock::explain(&self.waiters, world_size)];
        }
        let Some(finding) = failure.cause.finding(&self.culprits) else {
            return Vec::new();
        };
        if failure.is_of_rank {
            return vec![finding];
        }
        // Nobody in particular failed, so the user will want to know what each rank was doing.
        let running = (first_rank..)
            .zip(&self.ended)
            .filter(|(_, ended)| !**ended)
            .map(|(rank, _)| Location {
                rank,
                site: Site::default(),
                detail: Some("running outside MPI".to_owned()),
            });
        vec![finding.at(running.chain(self.waiters.iter().map(|waiter| waiter.location.clone())))]
    }
}
