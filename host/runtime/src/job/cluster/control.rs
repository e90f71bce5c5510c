//! The control messages that nodes send about the job, and the thread that receives them.

use serde::{Deserialize, Serialize};
use wasmpi_inspect::Report;
use wasmpi_inspect::check::Ledger;
use wasmpi_net::{Event, Loss};

use super::termination::{Count, TerminationDetector};
use super::{Cause, Cluster, Notice, Part};

/// What the others must know of a node before any rank starts.
#[derive(Clone, Deserialize, Serialize)]
pub(in crate::job) struct Readiness {
    /// Whether each of its programs is a 64-bit one.
    pub(in crate::job) widths: Vec<bool>,
    pub(in crate::job) can_spawn: bool,
    pub(in crate::job) cores: u32,
}

#[derive(Deserialize, Serialize)]
pub(super) enum Control {
    /// To all: the sender has loaded its programs.
    Loaded(Readiness),
    /// About spawning and ports.
    Notice(Notice),
    /// To all: the sender can take frames.
    Ready,
    /// To all: the job has failed on the sender.
    Failed { cause: Cause, is_of_rank: bool },
    /// From node 0: is every rank stuck?
    Count,
    /// The answer; none if a rank can still run.
    Counted(Option<Count>),
    /// From node 0: every rank is stuck, so deferred sends must be buffered.
    Buffer,
    /// To node 0: the sender's ranks have ended. A checked job has a ledger.
    Ended(Box<Part>, Option<Box<Ledger>>),
    /// From node 0: the job's report.
    Verdict(Box<Report>),
}

impl Cluster {
    pub(super) fn listen(&self) {
        let mut detector = TerminationDetector::default();
        loop {
            match self.network.next_event(detector.next_round(self)) {
                None => detector.look(self),
                Some(Event::Message(message)) => match message.decode() {
                    Ok(control) => self.hear(message.from, control, &mut detector),
                    Err(loss) => self.network.lose(loss.node, loss.cause),
                },
                Some(Event::Lost(loss)) => self.mourn(loss),
                // Any other node may have had the verdict before this one.
                Some(Event::Left(node)) if node == 0 || self.placement.here() == 0 => {
                    if self.state.lock().verdict.is_none() {
                        self.network
                            .lose(node, "it left before the job had ended".to_owned());
                    }
                }
                Some(Event::Left(_)) => {}
            }
        }
    }

    fn hear(&self, from: u32, control: Control, detector: &mut TerminationDetector) {
        let here = self.placement.here();
        let programs = &self.members[from as usize].introduction.programs;
        match control {
            Control::Count if from == 0 => {
                return self.network.tell(0, &Control::Counted(self.count()));
            }
            Control::Counted(count) if here == 0 => return detector.record(self, count),
            Control::Loaded(readiness) if readiness.widths.len() == programs.len() => {
                self.state.lock().loaded[from as usize] = Some(readiness)
            }
            Control::Notice(notice) if let Some(job) = self.addressee.get() => {
                return job.receive(notice);
            }
            Control::Buffer if from == 0 => return self.buffer_deferred_sends(),
            Control::Ready => self.state.lock().ready += 1,
            Control::Failed { cause, is_of_rank } => self.adopt(from, cause, is_of_rank),
            Control::Ended(part, ledger) if here == 0 && part.is_of(from, &self.placement) => {
                let mut state = self.state.lock();
                state.ledgers.extend(ledger.map(|it| (from, *it)));
                state.parts[from as usize] = Some(*part)
            }
            Control::Verdict(report) if from == 0 => self.state.lock().verdict = Some(*report),
            _ => self.network.lose(
                from,
                "it sent a control message that is not its to send".to_owned(),
            ),
        }
        self.supervisor.unpark();
    }

    fn mourn(&self, loss: Loss) {
        if self.state.lock().verdict.is_some() {
            return;
        }
        let (lost, cause) = (self.describe(loss.node), &loss.cause);
        let mut text = format!("lost {lost}: {cause}");
        if loss.reporter != self.placement.here() {
            text += &format!(", says node {}", loss.reporter);
        }
        self.adopt(loss.node, Cause::NodeLost(text), false);
        self.state.lock().loss = Some(loss);
        self.supervisor.unpark();
    }
}
