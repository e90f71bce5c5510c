//! Explains a deadlock from what each rank waits for.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wasmpi_engine::{Operation, Rank, Waiting};
use wasmpi_inspect::{Finding, Kind, Location, Ranks, Site};

const MOST_OPERATIONS: usize = 3;
const MOST_PARTNERS: usize = 64;

/// A rank that was still in a call when the job ended.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Waiter {
    pub(super) location: Location,
    /// The functions that led there, the innermost first.
    pub(super) callers: Vec<Site>,
    /// A rank that it waits for.
    peer: Option<u32>,
    is_sending: bool,
    /// In a job that can spawn, some members of the communicators that it waits on.
    partners: Vec<u32>,
    /// What would end its wait, or why it has not ended, if the rank alone can tell.
    help: Option<String>,
}

fn operation_help(waiting: &Waiting) -> Option<&'static str> {
    match waiting.operation {
        Operation::Lock | Operation::LockAll => Some(
            "a rank that holds the lock is waiting too; unlock before waiting, and take several locks in one order",
        ),
        Operation::StartEpoch => {
            Some("MPI_Win_start waits until each target has called MPI_Win_post; post first")
        }
        Operation::WaitForOrigins => Some(
            "MPI_Win_wait waits until each origin has called MPI_Win_start and MPI_Win_complete",
        ),
        Operation::Accept => {
            Some("MPI_Comm_accept waits until another group calls MPI_Comm_connect with its port")
        }
        _ => None,
    }
}

impl Waiter {
    pub(super) fn new(rank: u32, stack: Vec<Site>, mpi: &Rank) -> Self {
        let mut stack = stack.into_iter();
        let site = stack.next().unwrap_or_default();
        let operations = mpi.waiting_for();
        let mut details: Vec<String> = operations
            .iter()
            .take(MOST_OPERATIONS)
            .map(|operation| operation.detail.clone())
            .collect();
        if operations.len() > MOST_OPERATIONS {
            details.push(format!("and {} more", operations.len() - MOST_OPERATIONS));
        }
        let detail = Some(details.join("; ")).filter(|detail| !detail.is_empty());
        let sends = |waiting: &Waiting| {
            matches!(
                waiting.operation,
                Operation::Send | Operation::SynchronousSend | Operation::PartitionedSend
            )
        };
        let first = operations.iter().find(|operation| operation.peer.is_some());
        Self {
            location: Location { rank, site, detail },
            callers: stack.collect(),
            peer: first.and_then(|first| first.peer),
            partners: mpi.awaited_members(MOST_PARTNERS),
            is_sending: first.is_some_and(sends),
            help: (operations
                .iter()
                .find_map(operation_help)
                .map(str::to_owned))
            .or_else(|| mpi.cause_of_wait()),
        }
    }

    fn rank(&self) -> u32 {
        self.location.rank
    }
}

/// The ranks that `waiters` may be waiting for, in order.
pub(super) fn partners(waiters: &[Waiter]) -> Vec<u32> {
    let each = waiters
        .iter()
        .flat_map(|waiter| waiter.partners.iter().chain(&waiter.peer));
    Vec::from_iter(BTreeSet::from_iter(each.copied()))
}

/// `waiters` are all the ranks that have not exited, and `suspects` those that they may wait for.
/// Both are in order.
pub(super) fn explain(waiters: &[Waiter], suspects: Vec<u32>) -> Finding {
    let by_rank = by_rank(waiters);
    let everyone: Vec<u32> = waiters.iter().map(Waiter::rank).collect();
    let exited: Vec<u32> = suspects
        .into_iter()
        .filter(|rank| !by_rank.contains_key(rank))
        .collect();
    let wait = |ranks: &[u32]| {
        format!(
            "{} {}",
            Ranks(ranks),
            if ranks.len() == 1 { "waits" } else { "wait" }
        )
    };
    let gone = |ranks: &[u32]| {
        format!(
            "{}, which {} exited",
            Ranks(ranks),
            if ranks.len() == 1 { "has" } else { "have" }
        )
    };
    let missed =
        (waiters.iter()).find_map(|waiter| waiter.peer.filter(|peer| !by_rank.contains_key(peer)));
    let circle = cycle(waiters, &by_rank);
    let is_circle = circle.is_some();
    let (first, message, help) = if let Some(cycle) = circle {
        let senders = cycle.iter().filter(|rank| by_rank[rank].is_sending).count();
        let help = match (cycle.len(), senders) {
            (1, _) => {
                "start one half of a message to oneself with MPI_Isend or MPI_Irecv, or use MPI_Sendrecv"
            }
            (2, 0) => "neither has sent yet; let one send first, or use MPI_Sendrecv",
            (_, 0) => "none has sent yet; let one send first, or use MPI_Sendrecv",
            (len, _) if senders == len => {
                "a send may wait for its receive; let one rank receive first, or use MPI_Sendrecv"
            }
            _ => "a send and a receive match only with the same tag and communicator",
        };
        let whom = if cycle.len() == 1 {
            "itself"
        } else {
            "each other"
        };
        let message = format!("{} for {whom}", wait(&cycle));
        (cycle, message, help)
    } else if let Some(peer) = missed {
        let help =
            "each send needs a receive with the same tag and communicator, and each receive a send";
        let abandoned = waiters.iter().filter(|waiter| waiter.peer == Some(peer));
        let abandoned: Vec<u32> = abandoned.map(Waiter::rank).collect();
        let message = format!("{} for {}", wait(&abandoned), gone(&[peer]));
        (abandoned, message, help)
    } else if !exited.is_empty() {
        let help = "every member of a communicator must make each collective call, and each receive needs a send";
        (
            Vec::new(),
            format!("{} for {}", wait(&everyone), gone(&exited)),
            help,
        )
    } else {
        let help = "all members of a communicator must make the same collective calls in the same order and with matching counts, and each receive needs a send";
        (
            Vec::new(),
            format!("{}, and no rank is left to act", wait(&everyone)),
            help,
        )
    };
    // A rank that merely waits behind the circle says nothing about its cause.
    let own_help = (waiters.iter())
        .filter(|waiter| !is_circle || first.binary_search(&waiter.rank()).is_ok())
        .find_map(|waiter| waiter.help.as_deref());
    let mut locations: Vec<Location> = waiters
        .iter()
        .map(|waiter| waiter.location.clone())
        .collect();
    locations.sort_by_key(|location| first.binary_search(&location.rank).is_err());
    Finding::error(Kind::Deadlock, format!("deadlock: {message}"))
        .at(locations)
        .with_help(own_help.unwrap_or(help))
}

/// The sends that wait for a rank that has exited, unless a circle explains the deadlock.
pub(super) fn unheard_sends(waiters: &[Waiter]) -> Vec<Location> {
    let by_rank = by_rank(waiters);
    if cycle(waiters, &by_rank).is_some() {
        return Vec::new();
    }
    let is_unheard = |waiter: &&Waiter| {
        waiter.is_sending && waiter.peer.is_some_and(|peer| !by_rank.contains_key(&peer))
    };
    waiters
        .iter()
        .filter(is_unheard)
        .map(|waiter| waiter.location.clone())
        .collect()
}

fn by_rank(waiters: &[Waiter]) -> FxHashMap<u32, &Waiter> {
    waiters
        .iter()
        .map(|waiter| (waiter.rank(), waiter))
        .collect()
}

/// Ranks that wait for each other in a circle, in ascending order.
fn cycle(waiters: &[Waiter], by_rank: &FxHashMap<u32, &Waiter>) -> Option<Vec<u32>> {
    let next = |rank: &u32| by_rank.get(rank)?.peer;
    let mut reached_from = FxHashMap::default();
    for start in waiters.iter().map(Waiter::rank) {
        for rank in std::iter::successors(Some(start), next) {
            match reached_from.insert(rank, start) {
                None => {}
                Some(earlier) if earlier != start => break,
                Some(_) => {
                    let others =
                        std::iter::successors(next(&rank), next).take_while(|&other| other != rank);
                    let mut cycle: Vec<u32> = others.chain([rank]).collect();
                    cycle.sort_unstable();
                    return Some(cycle);
                }
            }
        }
    }
    None
}
