//! Partitioned sends and receives pair up in the order in which they were made, and with nothing else.

mod harness;

use harness::*;
use wasmpi_engine::{Completion, Mode, Peer, Region};

/// Rank 0's send, or rank 1's receive.
fn make(guest: &mut Guest, data: Region, tag: i32) -> u32 {
    let peer = Peer {
        rank: 1 - guest.rank as i32,
        tag,
    };
    match guest.rank {
        0 => guest.mpi.partitioned_send(data, 1, peer, WORLD).unwrap(),
        _ => guest.mpi.partitioned_receive(data, 1, peer, WORLD).unwrap(),
    }
}

fn start(guest: &mut Guest, request: u32) {
    guest.mpi.start(request).unwrap();
    if guest.rank == 0 {
        guest.mpi.mark_ready(request, 0, 0).unwrap();
    }
}

#[test]
fn a_partitioned_message_is_not_delivered_on_a_duplicate() {
    Job::new(&[2], 1, 0).run(async |guest| {
        for _ in 0..64 {
            let (copy, step) = guest.mpi.duplicate(WORLD, Mode::Blocking).unwrap();
            guest.call(|_| Ok(step)).await;
            let peer = Peer {
                rank: 1 - guest.rank as i32,
                tag: 7,
            };
            let [parted, plain] =
                [111, 222].map(|word| guest.words(&[word * u64::from(1 - guest.rank)]));
            if guest.rank == 1 {
                guest
                    .call(|mpi| mpi.receive(plain, peer, copy, Mode::Blocking))
                    .await;
            }
            let request = make(guest, parted, 7);
            start(guest, request);
            if guest.rank == 0 {
                guest
                    .call(|mpi| mpi.send(plain, peer, copy, Completion::Standard, Mode::Blocking))
                    .await;
            }
            guest.wait(request).await;
            assert_eq!([guest.read(parted), guest.read(plain)], [[111], [222]]);
        }
    });
}

#[test]
fn pairs_form_in_order_whichever_side_comes_first() {
    for seed in 0..40 {
        Job::new([&[2][..], &[1, 1]][seed as usize % 2], 1, seed).run(async |guest| {
            let mut random = fastrand::Rng::with_seed(2 * seed + u64::from(guest.rank));
            let mut pairs = Vec::new();
            for serial in 1..=12 {
                let data = guest.words(&[serial * u64::from(1 - guest.rank)]);
                pairs.push((serial, data, make(guest, data, serial as i32 % 2)));
                if random.bool() {
                    end_turn().await;
                }
            }
            // Both free the third, unused.
            guest.mpi.free_request(pairs.remove(2).2).unwrap();
            random.shuffle(&mut pairs);
            pairs
                .iter()
                .for_each(|&(_, _, request)| start(guest, request));
            for (serial, data, request) in pairs {
                guest.wait(request).await;
                assert_eq!(guest.read(data), [serial]);
            }
        });
    }
}

#[test]
fn freed_pairs_leave_nothing_behind() {
    Job::new(&[2], 1, 0).run(async |guest| {
        let (data, before) = (guest.zeros(1), guest.node.charged(guest.rank));
        for tag in 0..5000 {
            let request = make(guest, data, tag);
            start(guest, request);
            guest.wait(request).await;
            guest.mpi.free_request(request).unwrap();
        }
        guest.call(|mpi| mpi.barrier(WORLD, Mode::Blocking)).await;
        assert!(guest.node.charged(guest.rank) < before + (8 << 10));
    });
}
