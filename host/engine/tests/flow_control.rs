//! Senders are paced by their receivers, and programs that rely on buffering finish all the same.

mod harness;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use harness::*;
use wasmpi_engine::{BlockLayout, Completion, Manner, Mode, Operands, Peer, Region};

thread_local! {
    /// The bytes that this thread has allocated, less those that it has freed.
    static HEAP: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code)]
// SAFETY: every call goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.set(HEAP.get() + layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP.set(HEAP.get() - layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

const EAGER_LIMIT_WORDS: usize = 16 << 10;

async fn send(guest: &mut Guest, data: Region, rank: u32, mode: Mode) -> u32 {
    let to = Peer {
        rank: rank as i32,
        tag: 0,
    };
    (guest.call(|mpi| mpi.send(data, to, WORLD, Completion::Standard, mode))).await
}

async fn receive(guest: &mut Guest, data: Region, rank: u32) {
    let from = Peer {
        rank: rank as i32,
        tag: 0,
    };
    (guest.call(|mpi| mpi.receive(data, from, WORLD, Mode::Blocking))).await;
}

/// One step of a pattern in which some ranks could run ahead of the last.
async fn step(guest: &mut Guest, pattern: &str, own: Region, all: Region) {
    let (last, mode) = (guest.size - 1, Mode::Blocking);
    if pattern == "send" && guest.rank < last {
        send(guest, own, last, mode).await;
    } else if pattern == "send" {
        for sender in 0..last {
            receive(guest, own, sender).await;
        }
    } else {
        let blocks = BlockLayout::Even(Region {
            count: own.count,
            ..all
        });
        let operands = Operands {
            input: Some(own.address),
            output: all.address,
            datatype: UINT64,
            operator: SUM,
        };
        let call = guest.call(|mpi| match pattern {
            "broadcast" => mpi.broadcast(own, 0, WORLD, mode),
            "scatter" => mpi.scatter(blocks, Some(own), 0, WORLD, mode),
            "gather" => mpi.gather(Some(own), blocks, last as i32, WORLD, mode),
            "reduce" => mpi.reduce(operands, own.count, last as i32, WORLD, mode),
            _ => mpi.scan(operands, own.count, true, WORLD, mode),
        });
        call.await;
    }
}

/// Waits until every other rank has been waiting for some turns, or has ended.
async fn fall_behind(steps: &AtomicUsize) {
    let (mut seen, mut turns) = (0, 0);
    while turns < 100 {
        let now = steps.load(Relaxed);
        (seen, turns) = (now, if now == seen { turns + 1 } else { 0 });
        end_turn().await;
    }
}

/// The heap that the job has grown by, when the other ranks have got as far as they can without the last.
fn run_ahead(shape: &[u32], workers: usize, pattern: &str, words: usize, steps: usize) -> usize {
    let (done, grown) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let job = Job {
        threads: 1,
        ..Job::new(shape, workers, 0)
    };
    job.run(async |guest| {
        let (own, all) = (guest.zeros(words), guest.zeros(words * guest.size as usize));
        guest.call(|mpi| mpi.barrier(WORLD, Mode::Blocking)).await;
        if guest.rank == guest.size - 1 {
            let before = HEAP.get();
            fall_behind(&done).await;
            grown.store((HEAP.get() - before).max(0) as usize, Relaxed);
        }
        for _ in 0..steps {
            step(guest, pattern, own, all).await;
            done.fetch_add(1, Relaxed);
            end_turn().await;
        }
    });
    grown.into_inner()
}

#[test]
fn no_rank_runs_far_ahead_of_one_that_is_late() {
    for (shape, workers) in [(&[6][..], 1), (&[6], 6), (&[1, 5], 1)] {
        for pattern in ["send", "broadcast", "scatter", "gather", "reduce", "scan"] {
            let [some, more] =
                [2000, 3000].map(|steps| run_ahead(shape, workers, pattern, 1000, steps));
            assert!(
                more <= some + (64 << 10),
                "{pattern} on {shape:?}: {some}, then {more}"
            );
        }
    }
}

#[test]
fn a_late_root_costs_less_than_a_mebibyte_a_rank() {
    for pattern in ["send", "gather", "reduce"] {
        let bytes = run_ahead(&[40], 1, pattern, 1000, 1000);
        assert!(bytes < 20 << 20, "{pattern}: {bytes}");
    }
}

#[test]
fn a_receiver_bounds_what_all_its_senders_have_sent_it() {
    // Their own limits would let them send over 25 MiB.
    for shape in [&[100][..], &[1; 100]] {
        let bytes = run_ahead(shape, 1, "send", 1000, 40);
        assert!((2 << 20..10 << 20).contains(&bytes), "{shape:?}: {bytes}");
    }
}

#[test]
fn a_program_that_relies_on_buffering_finishes_wherever_its_ranks_are() {
    // The seed chooses who copies.
    for (shape, workers, seed) in [
        (&[2][..], 1, 0),
        (&[2], 2, 0),
        (&[2], 2, 1),
        (&[1, 1], 1, 0),
    ] {
        for (words, messages) in [(1, 40_000), (EAGER_LIMIT_WORDS, 1), (5000, 300)] {
            Job::new(shape, workers, seed).run(async |guest| {
                let (data, other) = (guest.zeros(words), 1 - guest.rank);
                let end = Region {
                    address: data.address + 8 * (data.count - 1),
                    count: 1,
                    ..data
                };
                for serial in 0..messages {
                    guest.write(end, &[serial]);
                    send(guest, data, other, Mode::Blocking).await;
                }
                for serial in 0..messages {
                    receive(guest, data, other).await;
                    assert_eq!(guest.read(end), [serial]);
                }
            });
        }
    }
}

#[test]
fn a_root_that_relies_on_leaving_its_collectives_early_finishes() {
    for shape in [&[3][..], &[6], &[2, 2]] {
        for pattern in ["broadcast", "scatter", "scan"] {
            Job::new(shape, 1, 0).run(async |guest| {
                let (own, all, last) = (guest.zeros(16), guest.zeros(96), guest.size - 1);
                if guest.rank == last {
                    receive(guest, own, 0).await;
                }
                for _ in 0..25_000 {
                    step(guest, pattern, own, all).await;
                }
                if guest.rank == 0 {
                    send(guest, own, last, Mode::Blocking).await;
                }
            });
        }
    }
}

#[test]
fn only_a_send_within_the_eager_limit_completes_while_its_rank_polls() {
    Job::new(&[1], 1, 0).run(async |guest| {
        let [within, past] = [0, 1].map(|more| guest.zeros(EAGER_LIMIT_WORDS + more));
        let mut requests = Vec::new();
        for data in [within, past] {
            requests.push(send(guest, data, 0, Mode::Nonblocking).await);
        }
        (1..10).for_each(|now| guest.node.buffer_stalled_sends(Duration::from_secs(now)));
        for (request, is_pending) in requests.into_iter().zip([false, true]) {
            let progress = guest.try_call(|mpi| mpi.complete(request, Manner::Test));
            assert_eq!(progress.await.is_pending(), is_pending);
        }
    });
}

#[test]
fn a_rank_that_is_short_of_memory_buffers_sends_in_what_it_has_attached() {
    const WORDS: usize = 100_000;
    let job = Job {
        memory_share: 1 << 20,
        guest_bytes: 8 + 4 * 8 * WORDS,
        ..Job::new(&[1], 1, 0)
    };
    job.run(async |guest| {
        let memory = guest.mpi.memory().clone();
        let data = Region {
            address: 8,
            count: WORDS as i64,
            datatype: UINT64,
        };
        let (start, me) = (8 + 8 * WORDS as i64, Peer { rank: 0, tag: 0 });
        guest
            .mpi
            .use_buffer(WORLD, start, 3 * 8 * WORDS as i64)
            .unwrap();
        let last_word = 8 * WORDS as u64;
        for serial in 0..10 {
            if serial >= 3 {
                receive(guest, data, 0).await;
                assert_eq!(memory.to_vec(last_word, 1).unwrap(), [serial - 3]);
            }
            memory.write(last_word, &[serial]).unwrap();
            let buffered = Completion::Buffered;
            (guest.call(|mpi| mpi.send(data, me, WORLD, buffered, Mode::Blocking))).await;
        }
        let flush = guest
            .call(|mpi| mpi.flush_buffer(start, Mode::Nonblocking))
            .await;
        for _ in 0..3 {
            let progress = guest.try_call(|mpi| mpi.complete(flush, Manner::Test));
            assert!(progress.await.is_pending());
            receive(guest, data, 0).await;
        }
        guest.wait(flush).await;
    });
}
