//! Fuzzes what a node does with another's frames, by damaging those of a real job. A frame may be
//! refused, fail a call or leave it waiting, but nothing may panic.

mod harness;

use harness::*;
use wasmpi_engine::{BlockLayout, Completion, Manner, Mode, Operands, Peer, Region};

/// Lengths in words: in a slot, sent at once, and offered.
const LENGTHS: [usize; 4] = [1, 40, 2100, 9000];

/// One round of every protocol between nodes. It goes on after an error.
async fn converse(guest: &mut Guest, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (rank, size) = (guest.rank as i32, guest.size as i32);
    let length = LENGTHS[random.usize(..LENGTHS.len())];
    let [input, output] = [(); 2].map(|()| guest.zeros(length * size as usize));
    let first = |whole| Region {
        count: length as i64,
        ..whole
    };
    let (own, received) = (first(input), first(output));
    let operands = Operands {
        input: Some(input.address),
        output: output.address,
        datatype: UINT64,
        operator: [SUM, COMPOSE][random.usize(..2)],
    };
    for _ in 0..4 {
        let (kind, root, mode) = (
            random.u8(..11),
            random.i32(..size).rem_euclid(size),
            Mode::Blocking,
        );
        let (outgoing, incoming) = (BlockLayout::Even(own), BlockLayout::Even(received));
        let peer = |step: i32| Peer {
            rank: (rank + step).rem_euclid(size),
            tag: 0,
        };
        let call = guest.try_call(|mpi| match kind {
            0 => mpi.barrier(WORLD, mode),
            1 => mpi.broadcast(input, root, WORLD, mode),
            2 => mpi.gather(Some(own), incoming, root, WORLD, mode),
            3 => mpi.all_gather(Some(own), incoming, WORLD, mode),
            4 => mpi.all_to_all(Some(outgoing), incoming, WORLD, mode),
            5 => mpi.all_reduce(operands, own.count, WORLD, mode),
            6 => mpi.scan(operands, own.count, true, WORLD, mode),
            7 => mpi.split(WORLD, rank % 2, -rank),
            8 => mpi.send(own, peer(1), WORLD, Completion::Standard, Mode::Nonblocking),
            _ => mpi.send(
                own,
                peer(1),
                WORLD,
                Completion::Synchronous,
                Mode::Nonblocking,
            ),
        });
        let request = call.await.value();
        match kind {
            ..8 => continue,
            10 => drop(guest.mpi.cancel(request)),
            _ => drop(
                guest
                    .try_call(|mpi| mpi.receive(received, peer(-1), WORLD, mode))
                    .await,
            ),
        }
        guest
            .try_call(|mpi| mpi.complete(request, Manner::Wait))
            .await;
    }
}

#[test]
fn damaged_frames_are_refused_or_taken_without_harm() {
    const SEEDS: u64 = 1500;
    let mut refused = 0;
    for seed in 0..SEEDS {
        let shape = [&[1, 1][..], &[2, 1, 1]][seed as usize % 2];
        let machines = (seed % 3 == 0).then(|| ("s390x".to_owned(), vec![1]));
        let job = Job {
            machines: machines.into_iter().collect(),
            damages_frames: true,
            ..Job::new(shape, 1, seed)
        };
        let traffic = job.run(async |guest| converse(guest, seed).await);
        refused += u64::from(traffic.iter().any(|sent| sent.refused > 0));
    }
    assert!(
        (SEEDS / 10..SEEDS * 9 / 10).contains(&refused),
        "{refused} of {SEEDS} jobs had a frame refused"
    );
}
