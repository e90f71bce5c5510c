//! Termination detection: confirms a deadlock across nodes, by two rounds of counting frames.
//!
//! While its own ranks are stuck, node 0 asks every node whether its ranks are too, and how many
//! frames it has sent and dealt with. If all are stuck twice running, and as many frames had been
//! dealt with by the first round as had been sent by the second, none was in flight in between.

use std::sync::atomic::Ordering::Acquire;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::control::Control;
use super::{Cause, Cluster};

/// Node 0 looks at itself this often, and at intervals that double while only others are running.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(800);

/// A node on which no rank can run, or the sum of several.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Count {
    sent: u64,
    received: u64,
    has_live_ranks: bool,
    has_deferred_sends: bool,
}

pub(super) struct TerminationDetector {
    /// The answers that the current round still needs, and the sum of those that it has.
    awaited: u32,
    sum: Option<Count>,
    first_round: Option<Count>,
    /// This node's count when it last looked.
    own: Option<Count>,
    pause: Duration,
    last_look: Instant,
}

impl Default for TerminationDetector {
    fn default() -> Self {
        Self {
            awaited: 0,
            sum: None,
            first_round: None,
            own: None,
            pause: SHORTEST_PAUSE,
            last_look: Instant::now(),
        }
    }
}

impl TerminationDetector {
    /// When to call `look`.
    pub(super) fn next_round(&self, cluster: &Cluster) -> Option<Instant> {
        (cluster.placement.here() == 0 && self.awaited == 0).then(|| self.last_look + self.pause)
    }

    /// Starts counting, if this node has stood still since the last look.
    pub(super) fn look(&mut self, cluster: &Cluster) {
        self.last_look = Instant::now();
        let earlier = std::mem::replace(&mut self.own, cluster.count());
        if self.own.is_some() && self.own == earlier {
            self.pause = LONGEST_PAUSE.min(2 * self.pause);
            self.ask(cluster, None);
        } else {
            self.pause = SHORTEST_PAUSE;
        }
    }

    fn ask(&mut self, cluster: &Cluster, first_round: Option<Count>) {
        (self.awaited, self.sum, self.first_round) = (
            cluster.placement.nodes(),
            Some(Count::default()),
            first_round,
        );
        cluster.network.tell_all(&Control::Count);
        self.record(cluster, cluster.count());
    }

    pub(super) fn record(&mut self, cluster: &Cluster, count: Option<Count>) {
        let Some(awaited) = self.awaited.checked_sub(1) else {
            return;
        };
        self.awaited = awaited;
        self.sum = self.sum.zip(count).map(|(sum, count)| Count {
            sent: sum.sent.wrapping_add(count.sent),
            received: sum.received.wrapping_add(count.received),
            has_live_ranks: sum.has_live_ranks || count.has_live_ranks,
            has_deferred_sends: sum.has_deferred_sends || count.has_deferred_sends,
        });
        let is_stuck = |sum: &Count| awaited == 0 && sum.has_live_ranks && sum.sent == sum.received;
        match (
            self.first_round,
            self.sum.filter(is_stuck),
            cluster.job.get(),
        ) {
            (None, Some(sum), _) => self.ask(cluster, Some(sum)),
            (Some(first), Some(second), Some(job)) if first == second => {
                if second.has_deferred_sends {
                    cluster.network.tell_all(&Control::Buffer);
                    cluster.buffer_deferred_sends();
                } else if !job.give_up_waiting() {
                    return job.fail(Cause::Deadlock);
                }
                self.pause = SHORTEST_PAUSE;
            }
            _ => {}
        }
    }
}

impl Cluster {
    pub(super) fn buffer_deferred_sends(&self) {
        if let Some(job) = self.job.get() {
            job.nodes.first().buffer_deferred_sends();
        }
    }

    /// None if a rank of this node can run.
    pub(super) fn count(&self) -> Option<Count> {
        let job = self.job.get()?;
        // In this order: a frame that has been counted has already woken its rank.
        let received = job.nodes.first().frames_received() + job.notices_received();
        let has_live_ranks = job.live.load(Acquire) > 0;
        let is_stuck =
            !has_live_ranks || job.scheduler.while_stalled(|| job.is_stuck()) == Some(true);
        is_stuck.then(|| Count {
            sent: job.nodes.first().frames_sent() + job.notices_sent(),
            received,
            has_live_ranks,
            has_deferred_sends: job.nodes.first().has_deferred_sends(),
        })
    }
}
