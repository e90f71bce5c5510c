//! Random epochs of one-sided accesses, checked against a model, among modules and components on
//! one node and on several.

mod harness;

use fastrand::Rng;
use harness::*;
use wasmpi_engine::{Fence, Mode, Place, Region, WindowTarget};

const REPLACE: u32 = 0x3c;
/// Lengths in words: with their description, after it, in several pieces, and by rendezvous.
const LENGTHS: [usize; 4] = [1, 40, 2100, 9000];
/// A window has a counter, words that all add to, and a slot for each origin.
const SLOT: usize = 9000;
const BASE: i64 = 64;

fn window_words(ranks: usize) -> usize {
    1 + SLOT * (1 + ranks)
}

/// What one origin does in an epoch. Only it uses its slots, so the order of origins is free.
struct Plan {
    length: usize,
    value: u64,
    /// None for every member.
    put_to: Option<usize>,
    add_to: usize,
    get_from: usize,
    tracked: bool,
}

struct Member<'a> {
    guest: &'a mut Guest,
    window: u32,
    all: u32,
    /// The displacement of the first word, and the distance to the next.
    origin: (i64, i64),
}

impl Member<'_> {
    fn place(&self, word: usize, count: usize) -> Place {
        let displacement = self.origin.0 + self.origin.1 * word as i64;
        Place {
            displacement,
            count: count as i64,
            datatype: UINT64,
        }
    }

    async fn open(&mut self, epoch: u8) {
        let Self { window, all, .. } = *self;
        match epoch {
            0 => {
                _ = self
                    .guest
                    .call(|mpi| mpi.fence(Fence::default(), window))
                    .await
            }
            1 => {
                self.guest.mpi.post(all, window).unwrap();
                self.guest.call(|mpi| mpi.start_epoch(all, window)).await;
            }
            _ => {
                self.guest
                    .call(|mpi| mpi.barrier(WORLD, Mode::Blocking))
                    .await;
                for (target, exclusive) in self.locks(epoch) {
                    self.guest
                        .call(|mpi| mpi.lock(target, exclusive, false, window))
                        .await;
                }
            }
        }
    }

    /// Some ranks lock all members at once, and the others one by one.
    fn locks(&self, epoch: u8) -> Vec<(Option<i32>, bool)> {
        let each = |exclusive| {
            (0..self.guest.size as i32)
                .map(|it| (Some(it), exclusive))
                .collect()
        };
        match (u32::from(epoch) + self.guest.rank) % 3 {
            0 => vec![(None, false)],
            kind => each(kind == 1),
        }
    }

    async fn close(&mut self, epoch: u8) {
        let window = self.window;
        match epoch {
            0 => {
                _ = self
                    .guest
                    .call(|mpi| mpi.fence(Fence::default(), window))
                    .await
            }
            1 => {
                self.guest.call(|mpi| mpi.complete_epoch(window)).await;
                self.guest
                    .call(|mpi| mpi.wait_for_origins(true, window))
                    .await;
            }
            _ => {
                for (target, _) in self.locks(epoch) {
                    self.guest.call(|mpi| mpi.unlock(target, window)).await;
                }
                let barrier = self
                    .guest
                    .call(|mpi| mpi.barrier(WORLD, Mode::Nonblocking))
                    .await;
                self.guest.wait(barrier).await;
            }
        }
    }

    /// Gives where its ticket, and what it got, will be.
    async fn access(&mut self, plan: &Plan) -> [Region; 2] {
        let (window, all, length, tracked) = (self.window, self.all, plan.length, plan.tracked);
        let slot = self.place(1 + SLOT * (1 + self.guest.rank as usize), length);
        let (sums, counter) = (self.place(1, length), self.place(0, 1));
        let (data, one) = (
            self.guest.words(&vec![plan.value; length]),
            self.guest.words(&[1]),
        );
        let (ticket, got) = (self.guest.zeros(1), self.guest.zeros(length));
        let at = |rank, place| WindowTarget {
            rank,
            place,
            window,
            tracked: false,
        };
        let guest = &mut *self.guest;
        let (from, to) = (plan.get_from as i32, plan.add_to as i32);
        let request = guest
            .call(|mpi| {
                mpi.accumulate(
                    data,
                    None,
                    SUM,
                    WindowTarget {
                        tracked,
                        ..at(to, sums)
                    },
                )
            })
            .await;
        guest
            .call(|mpi| mpi.accumulate(one, Some(ticket), SUM, at(0, counter)))
            .await;
        match plan.put_to {
            None => _ = guest.call(|mpi| mpi.put_all(data, all, slot, window)).await,
            // A long accumulate, and a short one that must not overtake it.
            Some(to) if to == plan.get_from => {
                guest
                    .call(|mpi| mpi.accumulate(data, Some(got), REPLACE, at(from, slot)))
                    .await;
                guest
                    .call(|mpi| mpi.accumulate(one, None, SUM, at(from, slot)))
                    .await;
            }
            Some(to) => {
                guest.call(|mpi| mpi.put(data, at(to as i32, slot))).await;
                guest.call(|mpi| mpi.get(got, at(from, slot))).await;
            }
        }
        if tracked {
            guest.wait(request).await;
        }
        [ticket, got]
    }
}

/// Applies an origin's plan to every member's words, and gives what the origin gets.
fn follow(plan: &Plan, origin: usize, model: &mut [Vec<u64>]) -> Vec<u64> {
    let first = 1 + SLOT * (1 + origin);
    let slot = first..first + plan.length;
    model[0][0] += 1;
    (model[plan.add_to][1..=plan.length].iter_mut()).for_each(|sum| *sum += plan.value);
    let Some(to) = plan.put_to else {
        model
            .iter_mut()
            .for_each(|words| words[slot.clone()].fill(plan.value));
        return vec![0; plan.length];
    };
    let got = model[plan.get_from][slot.clone()].to_vec();
    model[to][slot].fill(plan.value);
    model[to][first] += u64::from(to == plan.get_from);
    got
}

async fn epochs(guest: &mut Guest, seed: u64) {
    let (mut random, rank, ranks) = (
        Rng::with_seed(seed),
        guest.rank as usize,
        guest.size as usize,
    );
    let bytes = 8 * window_words(ranks) as i64;
    let (window, origin) = if random.bool() {
        (
            guest
                .call(|mpi| mpi.create_window(BASE, bytes, 8, WORLD))
                .await,
            (0, 1),
        )
    } else {
        let window = guest.call(|mpi| mpi.create_dynamic_window(WORLD)).await;
        guest.mpi.attach(BASE, bytes, window).unwrap();
        (window, (BASE, 8))
    };
    let all = guest.mpi.window_group(window).unwrap();
    let mut member = Member {
        guest,
        window,
        all,
        origin,
    };
    let mut model = vec![vec![0; window_words(ranks)]; ranks];
    for _ in 0..5 {
        let plan = |_| Plan {
            length: LENGTHS[random.usize(..LENGTHS.len())],
            value: random.u64(..1 << 40),
            put_to: Some(random.usize(..=ranks)).filter(|&to| to < ranks),
            add_to: random.usize(..ranks),
            get_from: random.usize(..ranks),
            tracked: random.bool(),
        };
        let plans: Vec<_> = (0..ranks).map(plan).collect();
        let (epoch, first_ticket) = (random.u8(..5), model[0][0]);
        member.open(epoch).await;
        let [ticket, got] = member.access(&plans[rank]).await;
        member.close(epoch).await;

        let follow = |(origin, plan)| follow(plan, origin, &mut model);
        let expected: Vec<_> = plans.iter().enumerate().map(follow).collect();
        let guest = &mut *member.guest;
        assert!(
            guest.read(got) == expected[rank],
            "rank {rank} got other words"
        );
        assert!((first_ticket..model[0][0]).contains(&guest.read(ticket)[0]));
        let held = guest
            .mpi
            .memory()
            .to_vec(BASE as u64, bytes as usize)
            .unwrap();
        let held = held
            .as_chunks()
            .0
            .iter()
            .map(|word| u64::from_le_bytes(*word));
        assert!(
            held.eq(model[rank].iter().copied()),
            "rank {rank} holds other words"
        );
    }
    member
        .guest
        .call(|mpi| mpi.free_window(window, Mode::Blocking))
        .await;
}

#[test]
fn random_epochs_do_what_a_model_does() {
    let shapes = [&[1][..], &[2], &[5], &[1, 1], &[3, 2], &[1, 2, 2]];
    for seed in 0..72 {
        let shape = shapes[seed as usize % shapes.len()];
        let (ranks, mut random) = (shape.iter().sum::<u32>(), Rng::with_seed(seed));
        let job = Job {
            guest_bytes: BASE as usize + 8 * window_words(ranks as usize),
            components: (0..ranks).filter(|_| random.u8(..3) == 0).collect(),
            machines: Vec::from_iter((random.u8(..3) == 0).then(|| ("s390x".to_owned(), vec![0]))),
            ..Job::new(shape, random.usize(1..=2), seed)
        };
        job.run(async |guest| epochs(guest, seed).await);
    }
}
