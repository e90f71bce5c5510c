//! Counts the longest chain of transfers between workers in a short collective, with a worker for each
//! rank. A transfer is a rank's taking a mailbox or a vertex that another had last. It follows all
//! that either has been through before, so a rank that serves the others one by one makes a long chain.
#![cfg(debug_assertions)]

mod harness;

use std::collections::HashMap;
use std::pin::Pin;
use std::task::{Context, Waker};

use harness::*;
use wasmpi_engine::{BlockLayout, Config, LOCK_TRACE, Mode, Node, Operands, Placement, Region};
use wasmpi_marshal::Memory;

async fn collective(guest: &mut Guest, name: &str, mode: Mode) {
    let (own, all) = (guest.zeros(1), guest.zeros(guest.size as usize));
    let blocks = BlockLayout::Even(Region { count: 1, ..all });
    let operands = Operands {
        input: Some(own.address),
        output: all.address,
        datatype: UINT64,
        operator: SUM,
    };
    let mpi = &mut guest.mpi;
    let step = match name {
        "barrier" => mpi.barrier(WORLD, mode),
        "broadcast" => mpi.broadcast(own, 1, WORLD, mode),
        "gather" => mpi.gather(Some(own), blocks, 1, WORLD, mode),
        "scatter" => mpi.scatter(blocks, Some(own), 1, WORLD, mode),
        "allgather" => mpi.all_gather(Some(own), blocks, WORLD, mode),
        "reduce" => mpi.reduce(operands, 1, 1, WORLD, mode),
        "allreduce" => mpi.all_reduce(operands, 1, WORLD, mode),
        "scan" => mpi.scan(operands, 1, true, WORLD, mode),
        _ => unreachable!(),
    };
    // Its first turn only starts the call, and reads no mail.
    end_turn().await;
    let request = guest.call(|_| step).await;
    if mode == Mode::Nonblocking {
        guest.wait(request).await;
    }
}

/// A node with a worker for each rank, and each rank's call until it has ended.
fn job(workers: u32, name: &str, mode: Mode) -> (&'static Node, Vec<Option<impl Future + Unpin>>) {
    let node = Node::new(Config::new(Placement::single(workers), workers as usize));
    let live = |rank| {
        let mut guest = Guest::new(node, rank, Memory::host(Vec::new()));
        let call = async move { collective(&mut guest, name, mode).await };
        Some(Box::pin(call))
    };
    (node, (0..workers).map(live).collect())
}

fn take_turn(rank: &mut Option<impl Future + Unpin>) {
    let context = &mut Context::from_waker(Waker::noop());
    rank.take_if(|call| Pin::new(call).poll(context).is_ready());
}

fn longest_chain(workers: u32, name: &str, mode: Mode) -> u32 {
    let (node, mut ranks) = job(workers, name, mode);
    // The longest chain that ends at each rank; and at each lock, with who had that last.
    let (mut chains, mut locks) = (vec![0; ranks.len()], HashMap::new());
    let mut has_started = vec![false; ranks.len()];
    let can_run = |rank: &usize| !node.is_parked(*rank as u32);
    // Ranks run in the order of their chains, as they would side by side.
    while let Some(rank) = (0..ranks.len())
        .filter(|rank| ranks[*rank].is_some() && can_run(rank))
        .min_by_key(|&rank| chains[rank])
    {
        LOCK_TRACE.set(Some(Vec::new()));
        // Reading its mailbox takes no lock, so this stands for that.
        if std::mem::replace(&mut has_started[rank], true) {
            can_run(&rank);
        }
        take_turn(&mut ranks[rank]);
        for lock in LOCK_TRACE.take().unwrap() {
            let (chain, holder) = locks.get(&lock).copied().unwrap_or((0, usize::MAX));
            chains[rank] = chains[rank].max(chain) + u32::from(holder != rank);
            locks.insert(lock, (chains[rank], rank));
        }
    }
    assert!(ranks.iter().all(Option::is_none), "{name} has deadlocked");
    chains.into_iter().max().unwrap()
}

#[test]
fn the_longest_chain_grows_as_the_logarithm_of_the_workers() {
    let blocking = [
        "barrier",
        "broadcast",
        "gather",
        "scatter",
        "allgather",
        "reduce",
        "allreduce",
    ];
    let calls = blocking.map(|name| (name, Mode::Blocking));
    for (name, mode) in calls.into_iter().chain([("allreduce", Mode::Nonblocking)]) {
        let chains = [16, 64, 256].map(|workers| longest_chain(workers, name, mode));
        println!("{name}, {mode:?}: {chains:?}");
        // Four times the workers are one more level of the tree, with four transfers
        // each to climb, to subscribe and to send.
        for (chain, levels) in chains.into_iter().zip(2..) {
            assert!(chain <= 13 * levels, "{name}, {mode:?}: {chains:?}");
        }
    }
}

/// The rounds of a scan overlap, so a chain through its mailboxes would count packets that no rank
/// waits for. But its packets only go to later ranks: when those run first, a sweep is one hop.
#[test]
fn a_scan_takes_a_hop_for_each_doubling_of_the_workers() {
    for workers in [16, 64, 256] {
        let (_, mut ranks) = job(workers, "scan", Mode::Blocking);
        let (mut sweeps, mut most_transfers) = (0, 0);
        while ranks.iter().any(Option::is_some) && sweeps <= workers {
            for rank in ranks.iter_mut().rev() {
                LOCK_TRACE.set(Some(Vec::new()));
                take_turn(rank);
                most_transfers = most_transfers.max(LOCK_TRACE.take().unwrap().len());
            }
            sweeps += 1;
        }
        assert_eq!(sweeps, workers.ilog2() + 1);
        assert!(
            most_transfers <= workers.ilog2() as usize,
            "{most_transfers}"
        );
    }
}
