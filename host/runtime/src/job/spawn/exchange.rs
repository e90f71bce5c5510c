//! The questions that ranks put to nodes, and what else nodes tell each other about spawning.
//!
//! A notice to the sender's own node is dealt with at once, so one node needs no thread for this.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wasmpi_engine::{Class, Node, Partner, Refusal};

use super::programs::{Found, Lookup};
use super::slots::Start;
use super::universe::Demand;
use super::{Job, Request};

#[derive(Deserialize, Serialize)]
pub(in crate::job) enum Notice {
    Question(Asker, Question),
    Answer(Asker, Outcome),
    /// To a node that has some of a new world's ranks.
    Start(Box<Start>),
    /// To node 0, about the ranks and slots that it counts.
    Change(Change),
    /// From node 0: every rank has ended, so none will be spawned.
    Over,
}

#[derive(Deserialize, Serialize)]
pub(in crate::job) enum Change {
    /// The spawn that was given this rank has started its ranks, or never will.
    Settled { rank: u32, has_started: bool },
    /// Its slot is not free while others may still reach its memory.
    Ended { rank: u32, is_slot_free: bool },
    /// The slot of this rank, which has ended earlier, is free.
    Vacated(u32),
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(in crate::job) struct Asker {
    pub(super) rank: u32,
    ticket: u64,
}

#[derive(Deserialize, Serialize)]
pub(in crate::job) enum Question {
    Directory(Request),
    Reserve(Vec<Demand>),
    Load(Lookup),
}

#[derive(Deserialize, Serialize)]
pub(in crate::job) enum Answer {
    Port(String),
    Partner(Partner),
    /// By command.
    Ranks(Vec<Vec<u32>>),
    Program(Found),
}

pub(super) type Outcome = Result<Answer, Refusal>;
/// Answers are sent once the lock under which they were decided is released.
pub(super) type Answers = Vec<(Asker, Outcome)>;

pub(super) fn confusion() -> Refusal {
    let cause = "another node answered what it was not asked";
    Refusal::new(Class::INTERN, cause.to_owned())
}

/// A question that has been asked on this node.
#[derive(Default)]
struct Open {
    outcome: Option<Outcome>,
    waker: Option<Waker>,
}

#[derive(Default)]
pub(super) struct Exchange {
    tickets: AtomicU64,
    open: Mutex<FxHashMap<u64, Open>>,
    /// Notices to and from other nodes. One that is in flight keeps the job from looking stuck.
    sent: AtomicU64,
    received: AtomicU64,
}

/// An answer that may not have come yet.
pub(super) struct Awaited(&'static Exchange, u64);

impl Future for Awaited {
    type Output = Outcome;

    fn poll(self: std::pin::Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Outcome> {
        let mut open = self.0.open.lock();
        let Open { outcome, waker } = open.entry(self.1).or_default();
        *waker = Some(context.waker().clone());
        outcome.take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        self.0.open.lock().remove(&self.1);
    }
}

impl Job {
    /// The question is sent whether or not its answer is awaited.
    pub(super) fn ask(&'static self, node: u32, rank: u32, question: Question) -> Awaited {
        let exchange = &self.spawner.exchange;
        let ticket = exchange.tickets.fetch_add(1, Relaxed);
        exchange.open.lock().insert(ticket, Open::default());
        self.tell(node, Notice::Question(Asker { rank, ticket }, question));
        Awaited(exchange, ticket)
    }

    /// For a request that is answered at once, with a port.
    pub(crate) async fn consult(
        &'static self,
        rank: u32,
        request: Request,
    ) -> Result<String, Refusal> {
        request.check()?;
        (self.spawner.has_opened_port).fetch_or(matches!(request, Request::Open), Relaxed);
        match self.ask(0, rank, Question::Directory(request)).await? {
            Answer::Port(port) => Ok(port),
            _ => Err(confusion()),
        }
    }

    /// For a request to accept or to connect.
    pub(crate) async fn meet(
        &'static self,
        rank: u32,
        request: Request,
    ) -> Result<Partner, Refusal> {
        request.check()?;
        match self.ask(0, rank, Question::Directory(request)).await? {
            Answer::Partner(partner) => Ok(partner),
            _ => Err(confusion()),
        }
    }

    pub(super) fn tell(&'static self, node: u32, notice: Notice) {
        match self.nodes.get(node) {
            Some(node) => self.read(node, notice),
            None => self.post(node, notice),
        }
    }

    fn post(&self, node: u32, notice: Notice) {
        if let Some(cluster) = self.plan.cluster {
            self.spawner.exchange.sent.fetch_add(1, SeqCst);
            cluster.post(node, notice);
        }
    }

    pub(super) fn answer_all(&self, answers: Answers) {
        let placement = self.nodes.first().placement();
        for (asker, outcome) in answers {
            let node = placement.node_of(asker.rank);
            if self.nodes.get(node).is_none() {
                self.post(node, Notice::Answer(asker, outcome));
                continue;
            }
            let mut open = self.spawner.exchange.open.lock();
            if let Some(place) = open.get_mut(&asker.ticket) {
                place.outcome = Some(outcome);
                let waker = place.waker.take();
                drop(open);
                waker.into_iter().for_each(Waker::wake);
            }
        }
    }

    /// For a notice from another node.
    pub(in crate::job) fn receive(&'static self, notice: Notice) {
        let is_slow = matches!(notice, Notice::Question(_, Question::Load(_)));
        let read = move || {
            self.read(self.nodes.first(), notice);
            self.spawner.exchange.received.fetch_add(1, SeqCst);
        };
        if !is_slow {
            read();
        } else if let Err(error) = std::thread::Builder::new().spawn(read) {
            self.fail(crate::Cause::no_thread(error));
        }
    }

    /// How many notices this node has sent to others.
    pub(in crate::job) fn notices_sent(&self) -> u64 {
        self.spawner.exchange.sent.load(SeqCst)
    }

    /// How many of theirs it has finished acting on.
    pub(in crate::job) fn notices_received(&self) -> u64 {
        self.spawner.exchange.received.load(SeqCst)
    }

    fn read(&'static self, node: &Node, notice: Notice) {
        let spawner = &self.spawner;
        let answers = match notice {
            Notice::Question(asker, Question::Directory(request)) => {
                (spawner.directory.lock()).serve(asker, request, self.clock.now())
            }
            Notice::Question(asker, Question::Reserve(demands)) => {
                (spawner.universe.lock()).reserve(asker, demands, self.clock.now())
            }
            Notice::Question(asker, Question::Load(lookup)) => {
                vec![(asker, self.load(&lookup).map(Answer::Program))]
            }
            Notice::Answer(asker, outcome) => vec![(asker, outcome)],
            Notice::Start(start) => return self.start_ranks(node, *start),
            Notice::Change(change) => return self.note(change),
            Notice::Over => {
                spawner.is_needed.store(false, Release);
                return self.supervisor.unpark();
            }
        };
        self.answer_all(answers);
    }

    fn note(&'static self, change: Change) {
        let spawner = &self.spawner;
        if let Change::Ended { rank, .. } = change {
            let refusals = spawner.directory.lock().forget(rank);
            self.answer_all(refusals);
        }
        if !self.may_get_ranks() {
            return;
        }
        let mut universe = spawner.universe.lock();
        match change {
            Change::Settled { rank, has_started } => universe.settle(rank, has_started),
            Change::Ended { rank, is_slot_free } => {
                universe.end(rank);
                if is_slot_free {
                    universe.vacate(rank);
                }
            }
            Change::Vacated(rank) => universe.vacate(rank),
        }
        let (admitted, is_empty) = (universe.retry(self.clock.now()), universe.is_empty());
        drop(universe);
        self.answer_all(admitted);
        if is_empty {
            // Node 0 is last, since it then goes on to end the job.
            let nodes = (0..self.nodes.first().placement().nodes()).rev();
            nodes.for_each(|node| self.tell(node, Notice::Over));
        }
    }
}
