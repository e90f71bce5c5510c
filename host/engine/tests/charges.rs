//! Host memory that waiting or cancelled operations hold is on some rank's account.

mod harness;

use harness::*;
use wasmpi_engine::{BlockLayout, Class, Completion, Mode, Operands, Peer, Region};

const LONG: u32 = 0x20a;

async fn signal(guest: &mut Guest, rank: i32) {
    let (nothing, to) = (guest.zeros(0), Peer { rank, tag: 9 });
    guest
        .call(|mpi| mpi.send(nothing, to, WORLD, Completion::Standard, Mode::Blocking))
        .await;
}

async fn await_signal(guest: &mut Guest, rank: i32) {
    let (nothing, from) = (guest.zeros(0), Peer { rank, tag: 9 });
    guest
        .call(|mpi| mpi.receive(nothing, from, WORLD, Mode::Blocking))
        .await;
}

#[test]
fn a_cancelled_send_is_charged_until_its_receiver_drops_it() {
    let job = Job {
        memory_share: 1 << 20,
        ..Job::new(&[2], 1, 0)
    };
    job.run(async |guest| {
        let data = guest.zeros(1);
        let peer = Peer {
            rank: 1 - guest.rank as i32,
            tag: 0,
        };
        if guest.rank == 1 {
            await_signal(guest, 0).await;
            guest
                .call(|mpi| mpi.receive(data, peer, WORLD, Mode::Blocking))
                .await;
            return;
        }
        let (before, synchronous) = (guest.node.charged(0), Completion::Synchronous);
        // Keeps room for the request of the signal.
        let spare = guest.mpi.start_generalized().unwrap();
        for _ in 0..10_000 {
            let request = guest
                .call(|mpi| mpi.send(data, peer, WORLD, synchronous, Mode::Nonblocking))
                .await;
            let Err(error) = guest.mpi.cancel(request) else {
                assert!(guest.wait(request).await.cancelled);
                continue;
            };
            assert_eq!(error.class(), Class::NO_MEM);
            guest.mpi.finish_generalized(spare).unwrap();
            guest.wait(spare).await;
            let go = Peer { tag: 9, ..peer };
            let nothing = Region { count: 0, ..data };
            guest
                .call(|mpi| mpi.send(nothing, go, WORLD, synchronous, Mode::Blocking))
                .await;
            assert!(!guest.wait(request).await.cancelled);
            return assert!(guest.node.charged(0) < before + (16 << 10));
        }
        panic!("10,000 cancelled sends fit in 1 MiB");
    });
}

#[test]
fn operands_that_wait_for_a_late_rank_are_charged_to_their_sender() {
    const CALLS: usize = 50;
    const WORDS: usize = 1000;
    Job::new(&[3], 1, 0).run(async |guest| {
        let (own, sum) = (guest.zeros(WORDS), guest.zeros(WORDS));
        let operands = Operands {
            input: Some(own.address),
            output: sum.address,
            datatype: UINT64,
            operator: SUM,
        };
        if guest.rank > 0 {
            await_signal(guest, 0).await;
        }
        let mut requests = Vec::new();
        for _ in 0..CALLS {
            let reduce =
                guest.call(|mpi| mpi.reduce(operands, own.count, 0, WORLD, Mode::Nonblocking));
            requests.push(reduce.await);
        }
        if guest.rank == 0 {
            let before = guest.node.charged(1);
            signal(guest, 1).await;
            await_signal(guest, 1).await;
            assert!(guest.node.charged(1) >= before + (CALLS - 1) * 8 * WORDS);
            signal(guest, 2).await;
        } else if guest.rank == 1 {
            signal(guest, 0).await;
        }
        for request in requests {
            guest.wait(request).await;
        }
    });
}

#[test]
fn a_converted_block_is_charged_while_its_collective_waits() {
    const RANKS: usize = 5;
    const LONGS: usize = 10_000;
    let job = Job {
        machines: vec![("x86_64".to_owned(), vec![1])],
        ..Job::new(&[RANKS as u32], 1, 0)
    };
    job.run(async |guest| {
        let [input, output] = [(); 2].map(|()| Region {
            count: LONGS as i64,
            datatype: LONG,
            ..guest.zeros(RANKS * LONGS)
        });
        let operands = Operands {
            input: Some(input.address),
            output: output.address,
            datatype: LONG,
            operator: SUM,
        };
        let (mode, even) = (Mode::Nonblocking, BlockLayout::Even);
        for (kind, blocks) in [1, 1, 1, RANKS].into_iter().enumerate() {
            if guest.rank != 1 {
                await_signal(guest, 1).await;
            }
            let before = guest.node.charged(1);
            let request = guest
                .call(|mpi| match kind {
                    0 => mpi.reduce(operands, input.count, 1, WORLD, mode),
                    1 => mpi.scan(operands, input.count, true, WORLD, mode),
                    2 => mpi.gather(Some(input), even(output), 1, WORLD, mode),
                    _ => mpi.all_to_all(Some(even(input)), even(output), WORLD, mode),
                })
                .await;
            if guest.rank == 1 {
                let charged = guest.node.charged(1) - before;
                assert!(charged >= blocks * 8 * LONGS, "kind {kind}: {charged}");
                for rank in [0, 2, 3, 4] {
                    signal(guest, rank).await;
                }
            }
            guest.wait(request).await;
        }
    });
}
