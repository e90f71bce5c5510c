//! Makes one report of what every node knows, and gives every node the same exit status.

use std::thread;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use wasmpi_engine::{CommunicatorTraffic, Placement};
use wasmpi_inspect::Report;
use wasmpi_inspect::check::audit;
use wasmpi_inspect::timeline::Recording;

use super::control::Control;
use super::{Cause, Cluster};
use crate::job::ending::{Ending, Failure};
use crate::job::launch;
use crate::limits::Limit;
use crate::plan::Plan;
use crate::watchdog::{TICK, Watchdog};

/// What one node knew when its ranks had ended.
#[derive(Clone, Deserialize, Serialize)]
pub(in crate::job) struct Part {
    pub(in crate::job) ending: Ending,
    pub(in crate::job) traffic: Vec<CommunicatorTraffic>,
    pub(in crate::job) recording: Option<Recording>,
}

impl Part {
    /// Whether it speaks of the ranks of `node` alone.
    pub(super) fn is_of(&self, node: u32, placement: &Placement) -> bool {
        let ranks = placement.ranks_of(node);
        let Ending {
            culprits,
            waiters,
            late_exits,
            ended,
            ..
        } = &self.ending;
        let mut named = culprits
            .iter()
            .map(|culprit| culprit.0)
            .chain(late_exits.iter().map(|exit| exit.0))
            .chain(self.recording.iter().flat_map(Recording::ranks))
            .chain(waiters.iter().map(|waiter| waiter.location.rank));
        ended.len() == ranks.len()
            && named.all(|rank| placement.node_of(rank) == node)
            && self
                .recording
                .iter()
                .all(|recording| recording.ranks().take(ranks.len()).eq(ranks.clone()))
    }
}

impl Cluster {
    /// Ends the job on every node, because this one cannot start its ranks.
    pub(in crate::job) fn abandon(&self, cause: Cause, plan: Option<&Plan>) -> Report {
        self.announce(&cause, false);
        let ending = Ending {
            ended: vec![true; self.placement.local_ranks().len()],
            ..Ending::default()
        };
        self.conclude(
            Part {
                ending,
                traffic: Vec::new(),
                recording: None,
            },
            plan,
            None,
        )
    }

    /// Waits for the other nodes' ranks to end too, and closes the links.
    pub(in crate::job) fn conclude(
        &self,
        mut part: Part,
        plan: Option<&Plan>,
        watchdog: Option<&Watchdog>,
    ) -> Report {
        let here = self.placement.here();
        let ledger = (self.job.get())
            .and_then(|job| Some(job.checker?.close_ledger(&|site| job.sites.resolve(site))));
        if here == 0 {
            self.state.lock().ledgers.extend(ledger.map(|it| (0, it)));
        } else {
            let recording = part.recording.take();
            self.network.tell(
                0,
                &Control::Ended(
                    Box::new(Part {
                        recording,
                        ..part.clone()
                    }),
                    ledger.map(Box::new),
                ),
            );
        }
        self.state.lock().parts[here as usize] = Some(part);

        let mut recordings = Vec::new();
        let report = loop {
            if let Some(report) = self.verdict(plan, &mut recordings) {
                break report;
            }
            if let Some(Err(cause)) =
                watchdog.map(|watchdog| watchdog.check_patience(Instant::now()))
            {
                self.announce(&cause, false);
            }
            thread::park_timeout(TICK);
        };
        self.network.close();
        Report {
            recordings,
            ..report
        }
    }

    /// Node 0's report, or this node's own once a node is lost.
    fn verdict(&self, plan: Option<&Plan>, recordings: &mut Vec<Recording>) -> Option<Report> {
        let state = &mut *self.state.lock();
        let is_whole = self.placement.here() == 0 && state.parts.iter().all(Option::is_some);
        if state.verdict.is_some() || !is_whole && state.loss.is_none() {
            return state.verdict.clone();
        }
        let first = state
            .first
            .clone()
            .map(|(_, cause, is_of_rank)| Failure::new(cause, is_of_rank, 0));
        let mut whole = Ending {
            first,
            ..Ending::default()
        };
        let mut traffic = Vec::new();
        for (node, part) in (0..).zip(&mut state.parts) {
            let Some(Part {
                ending,
                traffic: rows,
                recording,
            }) = part.take()
            else {
                // Nothing is known of these ranks, so nothing is said.
                whole
                    .ended
                    .extend(self.placement.ranks_of(node).map(|_| true));
                continue;
            };
            whole.absorb(ending);
            recordings.extend(recording);
            traffic.extend(rows);
        }
        let ledgers = Vec::from_iter(std::mem::take(&mut state.ledgers).into_values());
        whole.checked.findings.extend(audit(&ledgers));
        let traffic = CommunicatorTraffic::merge(traffic);
        let mut report = launch::report(plan, &mut whole, traffic);
        if let (Some((node, cause, false)), Some(finding)) =
            (&state.first, report.findings.first_mut())
            && !matches!(
                cause,
                Cause::Deadlock | Cause::NodeLost(_) | Cause::Limit(Limit::Time(_))
            )
        {
            finding
                .notes
                .push(format!("this happened on {}", self.describe(*node)));
        }
        if is_whole {
            // A launcher's other nodes print nothing, and there may be thousands.
            let status = Report {
                status: report.status,
                ..Report::new(report.outcome, 0, Vec::new())
            };
            self.network
                .tell_all(&Control::Verdict(Box::new(if self.is_launched {
                    status
                } else {
                    report.clone()
                })));
        }
        Some(state.verdict.insert(report).clone())
    }
}
