//! The short paths allocate nothing, once a rank has taken them before.

mod harness;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use harness::*;
use wasmpi_engine::{BlockLayout, Completion, Mode, Operands, Peer, Region};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does the work.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const CALLS: [&str; 9] = [
    "send",
    "receive",
    "broadcast",
    "gather",
    "allgather",
    "alltoall",
    "scan",
    "allreduce",
    "barrier",
];

async fn call(guest: &mut Guest, name: &str, own: Region, all: Region) {
    let (mode, blocks) = (
        Mode::Blocking,
        BlockLayout::Even(Region { count: 1, ..all }),
    );
    let operands = Operands {
        input: Some(own.address),
        output: all.address,
        datatype: UINT64,
        operator: SUM,
    };
    let rank = guest.rank as i32 ^ 1;
    let (mpi, peer) = (&mut guest.mpi, Peer { rank, tag: 0 });
    let step = match name {
        "send" => mpi.send(own, peer, WORLD, Completion::Standard, mode),
        "receive" => mpi.receive(own, peer, WORLD, mode),
        "broadcast" => mpi.broadcast(own, 1, WORLD, mode),
        "gather" => mpi.gather(Some(own), blocks, 1, WORLD, mode),
        "allgather" => mpi.all_gather(Some(own), blocks, WORLD, mode),
        "alltoall" => mpi.all_to_all(None, blocks, WORLD, mode),
        "scan" => mpi.scan(operands, 1, true, WORLD, mode),
        "allreduce" => mpi.all_reduce(operands, 1, WORLD, mode),
        "barrier" => mpi.barrier(WORLD, mode),
        _ => unreachable!(),
    };
    guest.call(|_| step).await;
}

#[test]
fn short_calls_between_two_ranks_allocate_nothing() {
    // On one thread, whose count is then that of both ranks.
    Job::new(&[2], 1, 0).run(async |guest| {
        let (own, all) = (guest.zeros(1), guest.zeros(2));
        for round in 0..100 {
            for name in CALLS {
                let before = ALLOCATIONS.get();
                call(guest, name, own, all).await;
                assert!(round < 2 || ALLOCATIONS.get() == before, "{name}");
            }
        }
        // The other rank must not count what this one allocates as it ends.
        call(guest, "barrier", own, all).await;
    });
}
