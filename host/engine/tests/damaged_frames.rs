//! Fuzzes what a node does with another's frames, by damaging those of a real job. A frame may be
//! refused, fail a call or leave it waiting, but nothing may panic.

mod harness;

use std::sync::Arc;

use harness::*;
use parking_lot::Mutex;
use wasmpi_engine::{
    BlockLayout, Bulk, Completion, Config, Constructor, DataRepresentation, Direction, Fence,
    FileAccess, Links, Manner, Mode, Node, Operands, Peer, Place, Placement, Position, Region,
    WindowTarget,
};
use wasmpi_marshal::{Memory, Source};

/// Lengths in words: in a slot, sent eagerly, and by rendezvous.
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

/// Every kind of access to the next rank, in every kind of epoch. It goes on after an error.
async fn access(guest: &mut Guest, seed: u64) {
    const MARK: u64 = 77;
    let mut random = fastrand::Rng::with_seed(seed);
    let (length, target) = (
        LENGTHS[random.usize(..LENGTHS.len())],
        ((guest.rank + 1) % guest.size) as i32,
    );
    let (memory, data, result) = (
        guest.words(&vec![MARK; length + 2]),
        guest.zeros(length),
        guest.zeros(length),
    );
    let made = guest
        .try_call(|mpi| mpi.create_window(memory.address + 8, 8 * data.count, 8, WORLD))
        .await;
    let (window, place) = (
        made.value(),
        Place {
            displacement: 0,
            count: data.count,
            datatype: UINT64,
        },
    );
    let all = guest.mpi.window_group(window).unwrap_or_default();
    for _ in 0..3 {
        let (epoch, locked) = (random.u8(..4), Some(target).filter(|_| random.bool()));
        if epoch == 1 {
            drop(guest.mpi.post(all, window));
        }
        guest
            .try_call(|mpi| match epoch {
                0 => mpi.fence(Fence::default(), window),
                1 => mpi.start_epoch(all, window),
                _ => mpi.lock(locked, locked.is_some(), false, window),
            })
            .await;
        let kind = random.u8(..5);
        let to = WindowTarget {
            rank: target,
            place,
            window,
            tracked: epoch == 3,
        };
        let first = WindowTarget {
            place: Place { count: 1, ..place },
            ..to
        };
        guest
            .try_call(|mpi| match kind {
                0 => mpi.put(data, to),
                1 => mpi.get(result, to),
                2 => mpi.accumulate(data, Some(result), SUM, to),
                3 => mpi.put_all(data, all, place, window),
                _ => mpi.compare_and_swap([data, data, result].map(|it| it.address), first),
            })
            .await;
        guest
            .try_call(|mpi| match epoch {
                0 => mpi.fence(Fence::default(), window),
                1 => mpi.complete_epoch(window),
                _ => mpi.unlock(locked, window),
            })
            .await;
        guest
            .try_call(|mpi| mpi.wait_for_origins(true, window))
            .await;
        let words = guest.read(memory);
        assert_eq!(
            [words[0], words[length + 1]],
            [MARK; 2],
            "outside the window"
        );
    }
    guest
        .try_call(|mpi| mpi.free_window(window, Mode::Blocking))
        .await;
}

/// Every form of access to a file whose words the ranks take in turn.
async fn use_file(guest: &mut Guest, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let fake = disk::FakeFile {
        capacity: 1 << 20,
        ..Default::default()
    }
    .leak();
    let file = guest
        .try_call(|mpi| mpi.open_file(WORLD, Arc::new(fake), 32))
        .await
        .value();
    let (start, extent) = (Some(8 * i64::from(guest.rank)), 8 * i64::from(guest.size));
    let spaced = Constructor::Resized {
        item: UINT64,
        lower_bound: 0,
        extent,
    };
    let types = (UINT64, guest.mpi.create_datatype(spaced).unwrap());
    guest
        .try_call(|mpi| mpi.set_view(file, start, types, DataRepresentation::Native))
        .await;
    guest
        .try_call(|mpi| mpi.set_atomic(file, seed.is_multiple_of(4)))
        .await;
    let data = guest.zeros(LENGTHS[random.usize(..3)]);
    for direction in [Direction::Write, Direction::Read] {
        let position = [Position::Explicit(0), Position::Shared][random.usize(..2)];
        let access = FileAccess {
            direction,
            file,
            position,
            data,
            is_collective: random.u8(..4) > 0,
        };
        guest
            .try_call(|mpi| mpi.access_file(access, Mode::Blocking))
            .await;
    }
    guest
        .try_call(|mpi| mpi.close_file(file, Mode::Blocking))
        .await;
}

fn survives(seeds: u64, program: impl AsyncFn(&mut Guest, u64) + Sync) {
    let mut refused = 0;
    for seed in 0..seeds {
        let shape = [&[1, 1][..], &[2, 1, 1]][seed as usize % 2];
        let machines = (seed % 3 == 0).then(|| ("s390x".to_owned(), vec![1]));
        let job = Job {
            machines: machines.into_iter().collect(),
            damages_frames: true,
            components: vec![1],
            ..Job::new(shape, 1, seed)
        };
        let traffic = job.run(async |guest| program(guest, seed).await);
        refused += u64::from(traffic.iter().any(|sent| sent.refused > 0));
    }
    assert!(
        (seeds / 10..seeds * 9 / 10).contains(&refused),
        "{refused} of {seeds} jobs had a frame refused"
    );
}

#[test]
fn damaged_frames_are_refused_or_taken_without_harm() {
    survives(1500, converse);
}

#[test]
fn damaged_accesses_touch_nothing_outside_a_window() {
    survives(1500, access);
}

#[test]
fn damaged_requests_for_a_file_do_no_harm() {
    survives(500, use_file);
}

/// Keeps what a node sends.
#[derive(Default)]
struct Outbox(Mutex<Vec<Vec<u8>>>);

impl Links for Outbox {
    fn send(&self, _: u32, header: &[u8], _: Source<'_>) {
        self.0.lock().push(header.to_vec());
    }

    fn send_bulk(&self, _: u32, _: Box<dyn Bulk>) {}
}

#[test]
fn a_send_that_was_not_cancelled_cannot_be_withdrawn() {
    const WITHDRAWN: u8 = 6;
    let node = Node::new(Config::new(Placement::new(&[1, 2], 0), 1));
    let outbox: &Outbox = Box::leak(Box::default());
    let (inbox, mut guest) = (
        node.link(outbox),
        Guest::new(node, 0, Memory::host(Vec::new())),
    );
    let (data, to) = (guest.zeros(50_000), Peer { rank: 1, tag: 0 });
    let (mpi, mode) = (&mut guest.mpi, Mode::Nonblocking);
    let send = mpi.send(data, to, WORLD, Completion::Standard, mode);
    let broadcast = mpi.broadcast(data, 0, WORLD, mode);
    assert!(send.is_ok() && broadcast.is_ok());
    // The root hands its data to itself first, as its node's leader.
    mpi.serve_if_neglected();
    let requests = std::mem::take(&mut *outbox.0.lock());
    assert_eq!(requests.len(), 2);
    for mut frame in requests {
        frame[0] = WITHDRAWN;
        let refusal = inbox.receive(1, &frame).unwrap_err();
        assert_eq!(refusal.0, "an answer to a cancellation that was not made");
    }
}
