//! Point-to-point ordering, flow control and cancellation, with several ranks at once.

mod harness;

use harness::*;
use wasmpi_engine::{Class, Completion, Manner, Mode, Peer, Quorum, Region};

/// Lengths in words: in a slot, in the arena, by rendezvous when ranks share a core, and always so.
const LENGTHS: [usize; 6] = [1, 3, 4, 500, 1100, 17_000];

/// The tag and length of each message that a sender has for rank 0.
fn script(seed: u64, sender: u32) -> Vec<(i32, usize)> {
    let mut random = fastrand::Rng::with_seed(seed * 100 + u64::from(sender));
    (0..400)
        .map(|_| {
            (
                random.i32(0..5),
                LENGTHS[random.usize(..6).min(random.usize(..6))],
            )
        })
        .collect()
}

#[test]
fn a_receive_gets_the_oldest_message_of_its_sender_that_it_accepts() {
    for (seed, shape, workers) in [
        (1, &[4][..], 1),
        (2, &[4], 4),
        (3, &[2], 2),
        (4, &[2, 2], 2),
    ] {
        Job::new(shape, workers, seed).run(async |guest| {
            let mut random = fastrand::Rng::with_seed(seed);
            if guest.rank > 0 {
                let mut requests = Vec::new();
                for (serial, (tag, length)) in script(seed, guest.rank).into_iter().enumerate() {
                    let data = guest.words(&vec![serial as u64; length]);
                    let completion = [
                        Completion::Standard,
                        Completion::Synchronous,
                        Completion::Buffered,
                    ][random.usize(..3)];
                    requests.push(
                        guest
                            .call(|mpi| {
                                mpi.send(
                                    data,
                                    Peer { rank: 0, tag },
                                    WORLD,
                                    completion,
                                    Mode::Nonblocking,
                                )
                            })
                            .await,
                    );
                }
                for request in requests {
                    guest.wait(request).await;
                }
                return;
            }
            let unreceived = |sender| {
                script(seed, sender)
                    .into_iter()
                    .enumerate()
                    .filter(|_| sender > 0)
                    .collect::<Vec<_>>()
            };
            let mut model: Vec<_> = (0..guest.size).map(unreceived).collect();
            let data = guest.zeros(LENGTHS[LENGTHS.len() - 1]);
            while let Some(sender) = random.choice(
                (0..model.len())
                    .filter(|&sender| !model[sender].is_empty())
                    .collect::<Vec<_>>(),
            ) {
                let (_, (tag, _)) = model[sender][random.usize(..model[sender].len())];
                let from = Peer {
                    rank: if random.bool() {
                        sender as i32
                    } else {
                        ANY_SOURCE
                    },
                    tag: if random.bool() { tag } else { ANY_TAG },
                };
                if random.bool() {
                    guest
                        .call(|mpi| mpi.receive(data, from, WORLD, Mode::Blocking))
                        .await;
                } else {
                    let message = guest.call(|mpi| mpi.probe(from, WORLD, true, true)).await;
                    guest
                        .call(|mpi| mpi.receive_taken(data, message, Mode::Blocking))
                        .await;
                }
                let status = guest.mpi.last_status();
                assert!(from.rank == ANY_SOURCE || from.rank == status.source);
                let waiting = &mut model[status.source as usize];
                let (serial, (tag, length)) = waiting.remove(
                    waiting
                        .iter()
                        .position(|(_, (tag, _))| from.tag == ANY_TAG || from.tag == *tag)
                        .unwrap(),
                );
                assert_eq!((status.tag, status.bytes), (tag, 8 * length as u64));
                assert!(
                    guest.read(Region {
                        count: length as i64,
                        ..data
                    }) == vec![serial as u64; length]
                );
            }
        });
    }
}

#[test]
fn past_its_share_a_sender_waits_and_then_gets_its_share_back() {
    Job {
        memory_share: 1 << 20,
        ..Job::new(&[2], 1, 0)
    }
    .run(async |guest| {
        let data = guest.zeros(512);
        let before = guest.node.charged(0);
        let mut sent = 0;
        while guest.rank == 0 {
            let request = guest
                .call(|mpi| {
                    mpi.send(
                        data,
                        Peer { rank: 1, tag: 0 },
                        WORLD,
                        Completion::Standard,
                        Mode::Nonblocking,
                    )
                })
                .await;
            sent += 1;
            if guest
                .try_call(|mpi| mpi.complete(request, Manner::Test))
                .await
                .is_pending()
            {
                assert!(
                    (64..256).contains(&sent),
                    "{sent} messages of 4 KiB were buffered in half of 1 MiB"
                );
                guest
                    .call(|mpi| {
                        mpi.send(
                            data,
                            Peer { rank: 1, tag: 1 },
                            WORLD,
                            Completion::Standard,
                            Mode::Blocking,
                        )
                    })
                    .await;
                guest.wait(request).await;
                break;
            }
        }
        if guest.rank == 1 {
            guest
                .call(|mpi| mpi.receive(data, Peer { rank: 0, tag: 1 }, WORLD, Mode::Blocking))
                .await;
            while !guest
                .try_call(|mpi| mpi.probe(Peer { rank: 0, tag: 0 }, WORLD, false, false))
                .await
                .is_pending()
            {
                guest
                    .call(|mpi| mpi.receive(data, Peer { rank: 0, tag: 0 }, WORLD, Mode::Blocking))
                    .await;
            }
        }
        guest.call(|mpi| mpi.barrier(WORLD, Mode::Blocking)).await;
        assert!(guest.rank == 1 || guest.node.charged(0) < before + 4096);
    });
}

#[test]
fn short_sends_are_buffered_however_many_receives_are_pending() {
    Job::new(&[1], 1, 0).run(async |guest| {
        let (data, peer) = (guest.zeros(1), |tag| Peer { rank: 0, tag });
        while guest.node.charged(0) < 64 << 20 {
            guest
                .call(|mpi| mpi.receive(data, peer(0), WORLD, Mode::Nonblocking))
                .await;
        }
        let send = guest
            .call(|mpi| {
                mpi.send(
                    data,
                    peer(1),
                    WORLD,
                    Completion::Standard,
                    Mode::Nonblocking,
                )
            })
            .await;
        let progress = guest.try_call(|mpi| mpi.complete(send, Manner::Test)).await;
        assert!(!progress.is_pending());
    });
}

#[test]
fn a_cancelled_send_is_never_received() {
    Job::new(&[2], 1, 0).run(async |guest| {
        let (first, second, peer) = (
            guest.words(&[1]),
            guest.words(&[2]),
            Peer {
                rank: 1 - guest.rank as i32,
                tag: 0,
            },
        );
        if guest.rank == 0 {
            let request = guest
                .call(|mpi| {
                    mpi.send(
                        first,
                        peer,
                        WORLD,
                        Completion::Synchronous,
                        Mode::Nonblocking,
                    )
                })
                .await;
            guest.mpi.cancel(request).unwrap();
            assert!(guest.wait(request).await.cancelled);
            guest
                .call(|mpi| mpi.send(second, peer, WORLD, Completion::Standard, Mode::Blocking))
                .await;
        } else {
            guest
                .call(|mpi| mpi.receive(first, peer, WORLD, Mode::Blocking))
                .await;
            assert_eq!(guest.read(first), [2]);
        }
    });
}

#[test]
fn a_cancelled_barrier_is_as_if_never_called() {
    for seed in 0..20 {
        Job::new(&[3], 1, seed).run(async |guest| {
            let data = guest.words(&[u64::from(guest.rank) + 7]);
            if guest.rank == 1 {
                let request = guest
                    .call(|mpi| mpi.barrier(WORLD, Mode::Nonblocking))
                    .await;
                assert!(
                    guest
                        .try_call(|mpi| mpi.complete(request, Manner::Test))
                        .await
                        .is_pending()
                );
                guest.mpi.cancel(request).unwrap();
                assert!(guest.wait(request).await.cancelled);
            }
            guest
                .call(|mpi| mpi.broadcast(data, 0, WORLD, Mode::Blocking))
                .await;
            assert_eq!(guest.read(data), [7]);
        });
    }
}

#[test]
fn a_mix_of_modes_is_an_error_that_names_both_calls() {
    Job::new(&[2], 1, 0).run(async |guest| {
        let data = guest.zeros(1);
        if guest.rank == 0 {
            let request = guest
                .call(|mpi| mpi.broadcast(data, 0, WORLD, Mode::Persistent))
                .await;
            return guest.mpi.start(request).unwrap();
        }
        assert_eq!(
            guest
                .try_call(|mpi| mpi.broadcast(data, 0, WORLD, Mode::Blocking))
                .await
                .error(),
            Class::NOT_SAME.0
        );
        assert_eq!(
            guest.mpi.last_error(),
            "this rank called MPI_Bcast on MPI_COMM_WORLD, but world rank 0 called MPI_Bcast_init"
        );
    });
}

#[test]
fn waiting_for_some_requests_completes_all_whose_messages_have_come() {
    const BURST: i32 = 100;
    Job::new(&[1], 1, 0).run(async |guest| {
        let (data, me) = (guest.zeros(1), Peer { rank: 0, tag: 0 });
        let mut handles = Vec::new();
        for _ in 0..BURST {
            let receive = guest.call(|mpi| mpi.receive(data, me, WORLD, Mode::Nonblocking));
            handles.extend(receive.await.to_le_bytes());
            guest
                .call(|mpi| mpi.send(data, me, WORLD, Completion::Standard, Mode::Blocking))
                .await;
        }
        let requests = guest.mpi.stage(handles, 4 * BURST as u64).unwrap();
        let outcomes = guest.zeros(5 * BURST as usize).address;
        let completed = guest
            .call(|mpi| mpi.complete_many(requests, BURST, Quorum::Some, Manner::Wait, outcomes))
            .await;
        assert_eq!(completed, BURST as u32);
    });
}

#[test]
fn each_of_many_receives_can_be_cancelled_in_any_order() {
    Job::new(&[1], 1, 0).run(async |guest| {
        let (data, me) = (guest.zeros(1), Peer { rank: 0, tag: 0 });
        let mut requests = Vec::new();
        for _ in 0..100_000 {
            requests.push(
                guest
                    .call(|mpi| mpi.receive(data, me, WORLD, Mode::Nonblocking))
                    .await,
            );
        }
        fastrand::Rng::with_seed(0).shuffle(&mut requests);
        let kept = requests.pop().unwrap();
        for request in requests {
            guest.mpi.cancel(request).unwrap();
            assert!(guest.wait(request).await.cancelled);
        }
        guest
            .call(|mpi| mpi.send(data, me, WORLD, Completion::Standard, Mode::Blocking))
            .await;
        assert!(!guest.wait(kept).await.cancelled);
    });
}

#[test]
fn a_receive_that_waits_says_how_the_closest_message_differs() {
    let waits = "rank 0 waits for a message";
    for (source, tag, on_copy, cause) in [
        (1, 8, false, "with tag 8, but rank 1 sent it one with tag 7"),
        (
            ANY_SOURCE,
            8,
            false,
            "with tag 8, but rank 1 sent it one with tag 7",
        ),
        (0, 7, false, "from rank 0, but it was sent one from rank 1"),
        (
            1,
            7,
            true,
            "on a communicator from MPI_Comm_dup, but rank 1 sent it one on MPI_COMM_WORLD",
        ),
        (0, 8, false, ""),
    ] {
        Job::new(&[2], 1, 0).run(async |guest| {
            let (copy, step) = guest.mpi.duplicate(WORLD, Mode::Blocking).unwrap();
            guest.call(|_| Ok(step)).await;
            let (data, to, mode) = (guest.zeros(1), Peer { rank: 0, tag: 7 }, Mode::Blocking);
            if guest.rank == 1 {
                guest
                    .call(|mpi| mpi.send(data, to, WORLD, Completion::Standard, mode))
                    .await;
                return;
            }
            guest
                .call(|mpi| mpi.probe(Peer { rank: 1, ..to }, WORLD, true, false))
                .await;
            let communicator = if on_copy { copy } else { WORLD };
            let step = guest
                .mpi
                .receive(data, Peer { rank: source, tag }, communicator, mode);
            assert_eq!(guest.mpi.conclude(step), None);
            let cause = (!cause.is_empty()).then(|| format!("{waits} {cause}"));
            assert_eq!(guest.mpi.cause_of_wait(), cause);
        });
    }
}
