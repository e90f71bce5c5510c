//! Files: every access against plain loops, and the requests that the disk gets.

mod harness;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use harness::disk::{FakeFile, Handle};
use harness::{Guest, Job, UINT64, WORLD};
use parking_lot::Mutex;
use wasmpi_engine::DataRepresentation::{External32, Native};
use wasmpi_engine::Direction::{Read, Write};
use wasmpi_engine::{
    Class, Constructor, DataRepresentation, Direction, FileAccess, Mode, Position, Region, Status,
    Unit, Whence,
};

const READ_WRITE: u32 = 32;
const PLACEMENTS: [&[u32]; 5] = [&[1], &[3], &[7], &[2, 2], &[3, 1, 2]];
/// What the file holds where nobody writes.
const UNTOUCHED: u64 = u64::MAX;

fn words_of(file: Handle, representation: DataRepresentation) -> Vec<u64> {
    let word = |bytes: &[u8; 8]| match representation {
        External32 => u64::from_be_bytes(*bytes),
        _ => u64::from_le_bytes(*bytes),
    };
    file.0.bytes.lock().as_chunks().0.iter().map(word).collect()
}

impl Guest {
    async fn open(&mut self, file: Handle) -> u32 {
        self.call(|mpi| mpi.open_file(WORLD, Arc::new(file), READ_WRITE))
            .await
    }

    /// Runs of words, each a start and a length, that repeat every `period` words.
    fn tile(&mut self, runs: Vec<(i64, i64)>, period: i64) -> u32 {
        let (unit, extent) = (Unit::Extents, 8 * period);
        let item = (self.mpi).create_datatype(Constructor::Indexed {
            runs,
            unit,
            item: UINT64,
        });
        let resized = Constructor::Resized {
            item: item.unwrap(),
            lower_bound: 0,
            extent,
        };
        let tile = self.mpi.create_datatype(resized).unwrap();
        self.mpi.commit_datatype(tile).unwrap();
        tile
    }

    async fn view(&mut self, file: u32, filetype: u32, representation: DataRepresentation) {
        self.call(|mpi| mpi.set_view(file, Some(0), (UINT64, filetype), representation))
            .await;
    }

    /// Sees every `size`th run of `length` words.
    async fn interleave(&mut self, file: u32, length: i64, representation: DataRepresentation) {
        let (rank, size) = (i64::from(self.rank), i64::from(self.size));
        let filetype = self.tile(vec![(rank * length, length)], size * length);
        self.view(file, filetype, representation).await;
    }

    async fn access(
        &mut self,
        direction: Direction,
        (file, position): (u32, Position),
        data: Region,
        is_collective: bool,
    ) -> Status {
        let access = FileAccess {
            direction,
            file,
            position,
            data,
            is_collective,
        };
        self.try_call(|mpi| mpi.access_file(access, Mode::Blocking))
            .await;
        self.mpi.last_status()
    }

    async fn close(&mut self, file: u32) {
        self.call(|mpi| mpi.close_file(file, Mode::Blocking)).await;
    }
}

/// Deals the words of a period to the ranks, in runs, and some to nobody.
fn deal(random: &mut fastrand::Rng, ranks: u32) -> Vec<Option<u32>> {
    let (longest, has_gaps) = (random.choice([1, 5, 300]).unwrap(), random.bool());
    let owner = |random: &mut fastrand::Rng| Some(random.u32(..ranks + u32::from(has_gaps)));
    let run = |_| vec![owner(random).filter(|&rank| rank < ranks); random.usize(1..=longest)];
    (0..30).flat_map(run).collect()
}

#[test]
fn accesses_through_any_view_do_what_plain_loops_do() {
    for (seed, placement) in (0..60).zip(PLACEMENTS.iter().cycle()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let owners = deal(&mut random, placement.iter().sum());
        let words = random.usize(1..20_000);
        let kept = random.usize(words / 2..=words);
        let (is_collective, is_spaced) = (random.u8(..4) > 0, random.bool());
        let representation = random.choice([Native, External32]).unwrap();
        let fake = FakeFile {
            bytes: Mutex::new(vec![0xff; 8 * words]),
            longest_request: random.choice([1001, usize::MAX]).unwrap(),
            has_threads: random.bool(),
            ..FakeFile::default()
        }
        .leak();
        let owner = |word: usize| owners[word % owners.len()];
        let expected: Vec<u64> = (0..words)
            .map(|word| owner(word).map_or(UNTOUCHED, |_| word as u64))
            .collect();
        Job::new(placement, 2, seed).run(async |guest| {
            let is_mine = |word: &usize| owner(*word) == Some(guest.rank);
            let runs = (0..owners.len())
                .filter(is_mine)
                .map(|word| (word as i64, 1));
            let mine: Vec<u64> = (0..words).filter(is_mine).map(|word| word as u64).collect();
            let runs = runs.collect();
            let (file, filetype) = (
                guest.open(fake).await,
                guest.tile(runs, owners.len() as i64),
            );
            guest.view(file, filetype, representation).await;
            let step = 1 + usize::from(is_spaced);
            let datatype = guest.tile(vec![(0, 1)], step as i64);
            let spaced = |word: &u64| [*word, 0].into_iter().take(step);
            let held = guest.words(&mine.iter().flat_map(spaced).collect::<Vec<_>>());
            let data = Region {
                count: mine.len() as i64,
                datatype,
                ..held
            };
            let status = guest
                .access(Write, (file, Position::Individual), data, is_collective)
                .await;
            assert_eq!((status.error, status.bytes), (0, 8 * mine.len() as u64));
            guest.call(|mpi| mpi.sync_file(file)).await;
            assert!(words_of(fake, representation) == expected);

            guest
                .call(|mpi| mpi.resize_file(file, 8 * kept as i64, false))
                .await;
            guest.write(held, &vec![0; mine.len() * step]);
            let status = guest
                .access(Read, (file, Position::Explicit(0)), data, is_collective)
                .await;
            let found = mine.partition_point(|&word| word < kept as u64);
            assert_eq!((status.error, status.bytes), (0, 8 * found as u64));
            let mut read: Vec<u64> = mine[..found].iter().flat_map(spaced).collect();
            read.resize(mine.len() * step, 0);
            assert!(guest.read(held) == read);
            guest.call(|mpi| mpi.seek(file, 0, Whence::End)).await;
            assert_eq!(guest.mpi.last_status().bytes, found as u64);
            guest.close(file).await;
        });
    }
}

#[test]
fn interleaved_words_reach_the_disk_a_mebibyte_at_a_time() {
    // Enough for several stages of conversion, and for two rounds between two nodes.
    const MEBIBYTES: usize = 20;
    for (placement, representation) in [
        (&[4][..], External32),
        (&[2, 2], Native),
        (&[1, 3], External32),
    ] {
        let fake = FakeFile::default().leak();
        Job::new(placement, 2, 1).run(async |guest| {
            let file = guest.open(fake).await;
            guest.interleave(file, 1, representation).await;
            let mine: Vec<u64> = (guest.rank.into()..MEBIBYTES as u64 * (1 << 17))
                .step_by(4)
                .collect();
            let (outgoing, incoming) = (guest.words(&mine), guest.zeros(mine.len()));
            for (direction, data) in [(Write, outgoing), (Read, incoming)] {
                let status = guest
                    .access(direction, (file, Position::Explicit(0)), data, true)
                    .await;
                assert_eq!((status.error, status.bytes), (0, 8 * mine.len() as u64));
            }
            assert!(guest.read(incoming) == mine);
            guest.close(file).await;
        });
        assert_eq!(fake.0.requests.load(Relaxed), 2 * MEBIBYTES);
        assert!(
            (0..)
                .zip(words_of(fake, representation))
                .all(|(index, word)| index == word)
        );
    }
}

#[test]
fn a_full_disk_fails_every_member_whose_data_may_be_lost() {
    for placement in PLACEMENTS {
        let fake = FakeFile {
            capacity: 5000,
            ..FakeFile::default()
        }
        .leak();
        Job::new(placement, 2, 2).run(async |guest| {
            let (file, data) = (guest.open(fake).await, guest.zeros(1000));
            guest.interleave(file, 3, Native).await;
            for is_collective in [true, false] {
                let status = guest
                    .access(Write, (file, Position::Explicit(0)), data, is_collective)
                    .await;
                assert_eq!((status.error, status.bytes), (Class::NO_SPACE.0, 0));
                assert!(guest.mpi.last_error().starts_with("cannot write fake: "));
            }
            guest.close(file).await;
        });
    }
}

#[test]
fn a_failure_that_only_closing_shows_reaches_every_member() {
    for placement in PLACEMENTS {
        let fake = FakeFile {
            fails_late: true,
            ..FakeFile::default()
        }
        .leak();
        Job::new(placement, 2, 2).run(async |guest| {
            let file = guest.open(fake).await;
            let closed = guest.try_call(|mpi| mpi.close_file(file, Mode::Blocking));
            assert_eq!(closed.await.error(), Class::QUOTA.0);
            assert!(guest.mpi.last_error().starts_with("cannot write fake: "));
        });
    }
}

#[test]
fn the_shared_pointer_gives_each_access_a_place_of_its_own() {
    for (seed, placement) in (0..10).zip(PLACEMENTS.iter().cycle()) {
        let fake = FakeFile {
            has_threads: seed > 4,
            ..FakeFile::default()
        }
        .leak();
        Job::new(placement, 2, seed).run(async |guest| {
            let (file, rank, size) = (
                guest.open(fake).await,
                u64::from(guest.rank),
                u64::from(guest.size),
            );
            guest.view(file, UINT64, Native).await;
            let mut requests = Vec::new();
            for round in 0..20 {
                let (direction, position) = (Write, Position::Shared);
                let data = guest.words(&[round * size + rank]);
                let access = FileAccess {
                    direction,
                    file,
                    position,
                    data,
                    is_collective: false,
                };
                requests.push(
                    guest
                        .call(|mpi| mpi.access_file(access, Mode::Nonblocking))
                        .await,
                );
            }
            for request in requests {
                guest.wait(request).await;
            }
            let data = guest.words(&vec![rank; rank as usize]);
            guest
                .access(Write, (file, Position::Shared), data, true)
                .await;
            guest.call(|mpi| mpi.shared_position(file)).await;
            assert_eq!(
                guest.mpi.last_status().bytes,
                20 * size + (0..size).sum::<u64>()
            );
            guest.close(file).await;
        });
        let (mut words, size) = (
            words_of(fake, Native),
            u64::from(placement.iter().sum::<u32>()),
        );
        let ordered = words.split_off(20 * size as usize);
        assert!(
            ordered
                .into_iter()
                .eq((0..size).flat_map(|rank| vec![rank; rank as usize]))
        );
        for rank in 0..size {
            let own = words.iter().copied().filter(|word| word % size == rank);
            assert!(own.eq((0..20).map(|round| round * size + rank)));
        }
    }
}

#[test]
fn in_atomic_mode_nobody_sees_part_of_a_write() {
    for (seed, placement) in (0..).zip(PLACEMENTS) {
        let fake = FakeFile {
            longest_request: 64,
            has_threads: true,
            ..FakeFile::default()
        }
        .leak();
        Job::new(placement, 2, seed).run(async |guest| {
            let (file, filetype) = (guest.open(fake).await, guest.tile(vec![(0, 20)], 30));
            guest.view(file, filetype, Native).await;
            guest.call(|mpi| mpi.set_atomic(file, true)).await;
            for round in 0..10 {
                let data = guest.words(&[u64::from(guest.rank) << 32 | round; 200]);
                for direction in [Write, Read] {
                    guest
                        .access(
                            direction,
                            (file, Position::Explicit(0)),
                            data,
                            round % 2 == 0,
                        )
                        .await;
                }
                let read = guest.read(data);
                assert!(read.iter().all(|word| *word == read[0]), "{read:x?}");
            }
            guest.close(file).await;
        });
    }
}

#[test]
fn a_component_reads_into_its_own_memory_beside_modules() {
    const WORDS: u64 = 300_000;
    let bytes = Mutex::new((0..3 * WORDS).flat_map(u64::to_le_bytes).collect());
    let fake = FakeFile {
        bytes,
        has_threads: true,
        ..FakeFile::default()
    }
    .leak();
    let job = Job {
        guest_bytes: 8 + 8 * WORDS as usize,
        components: vec![1],
        ..Job::new(&[3], 2, 0)
    };
    job.run(async |guest| {
        let file = guest.open(fake).await;
        guest.interleave(file, 1, Native).await;
        let data = Region {
            address: 8,
            count: WORDS as i64,
            datatype: UINT64,
        };
        guest
            .access(Read, (file, Position::Individual), data, true)
            .await;
        let read = guest.mpi.memory().to_vec(8, 8 * WORDS as usize).unwrap();
        let mine = (guest.rank.into()..3 * WORDS).step_by(3);
        assert!(read.into_iter().eq(mine.flat_map(u64::to_le_bytes)));
        guest.close(file).await;
    });
}
