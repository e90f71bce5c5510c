//! Every collective algorithm against a plain model, on seeded random calls: in every mode, with
//! several in flight, in place or not, on shuffled and two-group communicators, on one node or many.

mod harness;

use fastrand::Rng;
use harness::*;
use wasmpi_engine::{
    BlockLayout, Class, Mode, Operands, Rank, Region, Result, Shares, Sink, Step, Target,
};

/// A communicator as one member sees it. Data depends on a member's name, its world rank.
struct View {
    handle: u32,
    rank: usize,
    own: Vec<u64>,
    peers: Vec<u64>,
    is_inter: bool,
}

/// What the members agree on for one call.
#[derive(Clone, Copy, Debug)]
struct Case {
    kind: u8,
    salt: u64,
    count: usize,
    uneven: bool,
    in_place: bool,
    operator: u32,
    mode: Mode,
    /// The name of the root.
    root: u64,
}

type Start = Box<dyn FnOnce(&mut Rank) -> Result<Step>>;

impl Case {
    fn hash(self, from: u64, to: u64) -> Rng {
        Rng::with_seed(self.salt ^ from << 20 ^ to << 40)
    }

    /// The block that one member has for another. Its length is the same in both directions.
    fn block(self, from: u64, to: u64) -> Vec<u64> {
        let count = if self.uneven {
            self.hash(from.min(to), from.max(to)).usize(..3) * self.count
        } else {
            self.count
        };
        self.words(from, to, count)
    }

    fn words(self, from: u64, to: u64, count: usize) -> Vec<u64> {
        let first = self.hash(from, to).u64(..);
        (0..count as u64)
            .map(|index| first.wrapping_mul(2 * index + 1))
            .collect()
    }

    fn reduced(self, members: &[u64], count: usize) -> Vec<u64> {
        let apply = if self.operator == SUM {
            u64::wrapping_add
        } else {
            compose
        };
        let combine = |sum: Vec<u64>, next: Vec<u64>| {
            sum.into_iter()
                .zip(next)
                .map(|(left, right)| apply(left, right))
                .collect()
        };
        members
            .iter()
            .map(|&member| self.words(member, 0, count))
            .reduce(combine)
            .unwrap_or_default()
    }

    /// A buffer of these blocks, hidden unless `shown` picks them, and its layout.
    fn layout(
        self,
        guest: &mut Guest,
        blocks: &[Vec<u64>],
        shown: impl Fn(usize) -> bool,
    ) -> (Region, BlockLayout) {
        let content = blocks.iter().enumerate().flat_map(|(index, block)| {
            block
                .iter()
                .map(|&word| if shown(index) { word } else { 0 })
                .collect::<Vec<_>>()
        });
        let whole = guest.words(&content.collect::<Vec<_>>());
        let mut address = whole.address;
        let place = |block: &Vec<u64>| {
            address += 8 * block.len() as i64;
            Region {
                address: address - 8 * block.len() as i64,
                count: block.len() as i64,
                ..whole
            }
        };
        (
            whole,
            if self.uneven {
                BlockLayout::Listed(blocks.iter().map(place).collect())
            } else {
                BlockLayout::Even(Region {
                    count: self.count as i64,
                    ..whole
                })
            },
        )
    }

    /// How to start the call, its output buffer, and what that must hold afterwards.
    fn prepare(self, guest: &mut Guest, view: &View) -> (Start, Region, Vec<u64>) {
        let (me, comm, mode, rank) = (view.own[view.rank], view.handle, self.mode, view.rank);
        let is_root = me == self.root;
        let root = match view.peers.iter().position(|&peer| peer == self.root) {
            Some(rank) => rank as i32,
            None if is_root => ROOT,
            None => PROC_NULL,
        };
        let in_place = self.in_place && !view.is_inter;
        let each = |block: &dyn Fn(u64) -> Vec<u64>| {
            view.peers
                .iter()
                .map(|&peer| block(peer))
                .collect::<Vec<_>>()
        };
        let when = |wanted: bool, words: Vec<u64>| if wanted { words } else { Vec::new() };
        match self.kind {
            0 => (
                Box::new(move |mpi| mpi.barrier(comm, mode)),
                guest.zeros(0),
                Vec::new(),
            ),
            1 => {
                let words = self.words(self.root, 0, self.count);
                let data = if is_root {
                    guest.words(&words)
                } else {
                    guest.zeros(self.count)
                };
                (
                    Box::new(move |mpi| mpi.broadcast(data, root, comm, mode)),
                    data,
                    when(root != PROC_NULL, words),
                )
            }
            2 => {
                let (blocks, in_place) = (
                    each(&|peer| self.block(peer, self.root)),
                    in_place && is_root,
                );
                let (whole, layout) =
                    self.layout(guest, &blocks, |index| in_place && index == rank);
                let own = Some(guest.words(&self.block(me, self.root))).filter(|_| !in_place);
                (
                    Box::new(move |mpi| mpi.gather(own, layout, root, comm, mode)),
                    whole,
                    when(is_root, blocks.concat()),
                )
            }
            3 => {
                let (_, layout) =
                    self.layout(guest, &each(&|peer| self.block(self.root, peer)), |_| true);
                let (block, in_place) = (self.block(self.root, me), in_place && is_root);
                let own = guest.zeros(block.len());
                (
                    Box::new(move |mpi| {
                        mpi.scatter(layout, Some(own).filter(|_| !in_place), root, comm, mode)
                    }),
                    own,
                    when(root >= 0 && !in_place, block),
                )
            }
            4 => {
                let blocks = each(&|peer| self.block(peer, 0));
                let (whole, layout) =
                    self.layout(guest, &blocks, |index| in_place && index == rank);
                let own = Some(guest.words(&self.block(me, 0))).filter(|_| !in_place);
                (
                    Box::new(move |mpi| mpi.all_gather(own, layout, comm, mode)),
                    whole,
                    blocks.concat(),
                )
            }
            5 => {
                let expected = each(&|peer| self.block(peer, me));
                let (sent, outgoing) =
                    self.layout(guest, &each(&|peer| self.block(me, peer)), |_| true);
                if in_place {
                    return (
                        Box::new(move |mpi| mpi.all_to_all(None, outgoing, comm, mode)),
                        sent,
                        expected.concat(),
                    );
                }
                let (whole, incoming) = self.layout(guest, &expected, |_| false);
                (
                    Box::new(move |mpi| mpi.all_to_all(Some(outgoing), incoming, comm, mode)),
                    whole,
                    expected.concat(),
                )
            }
            6 => {
                let talks = |from: u64, to: u64| self.hash(from, to).u8(..4) == 0;
                let expected = each(&|peer| when(talks(peer, me), self.block(peer, me))).concat();
                let listed = (0..).zip(&view.peers).filter(|(_, peer)| talks(me, **peer));
                let outgoing = listed
                    .map(|(rank, &peer)| (rank, guest.words(&self.block(me, peer))))
                    .collect();
                let whole = guest.zeros(expected.len());
                let sink = Sink {
                    target: Target::Exact(whole),
                    receipt: false,
                };
                (
                    Box::new(move |mpi| mpi.sparse_all_to_all(outgoing, sink, comm, mode)),
                    whole,
                    expected,
                )
            }
            _ => self.prepare_reduction(guest, view, root, in_place && (self.kind != 7 || is_root)),
        }
    }

    fn prepare_reduction(
        self,
        guest: &mut Guest,
        view: &View,
        root: i32,
        in_place: bool,
    ) -> (Start, Region, Vec<u64>) {
        let (me, comm, mode, count) = (view.own[view.rank], view.handle, self.mode, self.count);
        let input = guest.words(&self.words(me, 0, count));
        let output = if in_place { input } else { guest.zeros(count) };
        let operands = Operands {
            input: Some(input.address).filter(|_| !in_place),
            output: output.address,
            datatype: UINT64,
            operator: self.operator,
        };
        let all = self.reduced(&view.peers, count);
        let (start, expected): (Start, _) = match self.kind {
            7 => (
                Box::new(move |mpi| mpi.reduce(operands, count as i64, root, comm, mode)),
                if me == self.root { all } else { Vec::new() },
            ),
            8 => {
                let boundary = |rank: usize| count * rank / view.own.len();
                let shares = Shares::Listed(
                    (0..view.own.len())
                        .map(|rank| (boundary(rank + 1) - boundary(rank)) as i64)
                        .collect(),
                );
                (
                    Box::new(move |mpi| mpi.reduce_scatter(operands, shares, comm, mode)),
                    all[boundary(view.rank)..boundary(view.rank + 1)].to_vec(),
                )
            }
            9 | 10 if !view.is_inter => {
                let inclusive = self.kind == 9;
                let expected = self.reduced(&view.own[..view.rank + usize::from(inclusive)], count);
                (
                    Box::new(move |mpi| mpi.scan(operands, count as i64, inclusive, comm, mode)),
                    expected,
                )
            }
            _ => (
                Box::new(move |mpi| mpi.all_reduce(operands, count as i64, comm, mode)),
                all,
            ),
        };
        (start, output, expected)
    }
}

/// The world, the world shuffled, and an intercommunicator between two shuffled parts of it.
async fn views(guest: &mut Guest, random: &mut Rng) -> Vec<View> {
    let (me, world): (u64, Vec<u64>) = (guest.rank.into(), (0..guest.size.into()).collect());
    let view = |handle, own: &[u64], peers: &[u64]| View {
        handle,
        rank: own.iter().position(|&member| member == me).unwrap(),
        own: own.to_vec(),
        peers: peers.to_vec(),
        is_inter: own != peers,
    };
    let mut order = world.clone();
    random.shuffle(&mut order);
    let key = order.iter().position(|&member| member == me).unwrap();
    let mut views = vec![
        view(WORLD, &world, &world),
        view(
            guest.call(|mpi| mpi.split(WORLD, 0, key as i32)).await,
            &order,
            &order,
        ),
    ];
    if world.len() > 1 {
        let (low, high) = order.split_at(random.usize(1..world.len()));
        let (own, peers) = if key < low.len() {
            (low, high)
        } else {
            (high, low)
        };
        let local = guest
            .call(|mpi| mpi.split(WORLD, own[0] as i32, key as i32))
            .await;
        views.push(view(
            guest
                .call(|mpi| mpi.connect(local, 0, WORLD, peers[0] as i32, 5))
                .await,
            own,
            peers,
        ));
    }
    views
}

fn check(job: &Job, calls: usize) {
    job.run(async |guest| {
        let mut random = Rng::with_seed(job.seed);
        let views = views(guest, &mut random).await;
        let mut in_flight = Vec::new();
        for call in 0..calls {
            let kind = (call % 12) as u8;
            // Counts on both sides of each threshold, the long ones only where the test stays quick.
            let longest = if matches!(kind, 1 | 7..) {
                300_000 / guest.size as usize
            } else {
                200_000 / (guest.size as usize).pow(2)
            };
            let count = [0, 1, 1, 3, 4, 17, 40, 130, 1025, 2100, 9000, 17_000, 70_000]
                [random.usize(..13)]
            .min(longest);
            let mode = [Mode::Blocking, Mode::Nonblocking, Mode::Persistent]
                [random.usize(..if kind == 6 { 2 } else { 3 })];
            let case = Case {
                kind,
                count,
                mode,
                salt: random.u64(..),
                uneven: random.bool(),
                in_place: random.bool(),
                operator: if random.u8(..3) == 0 { COMPOSE } else { SUM },
                root: random.u32(..guest.size).into(),
            };
            let view = random.usize(..views.len());
            let (start, output, expected) = case.prepare(guest, &views[view]);
            let initial = guest.read(output);
            let request = guest.call(start).await;
            if mode == Mode::Persistent {
                guest.mpi.start(request).unwrap();
                guest.wait(request).await;
                guest.write(output, &initial);
                guest.mpi.start(request).unwrap();
            }
            in_flight.push((
                case,
                view,
                request,
                Region {
                    count: expected.len() as i64,
                    ..output
                },
                expected,
            ));
            if random.u8(..3) == 0 || call + 1 == calls {
                while let Some((case, view, request, output, expected)) = in_flight.pop() {
                    if case.mode != Mode::Blocking {
                        guest.wait(request).await;
                    }
                    assert!(
                        guest.read(output) == expected,
                        "rank {}, communicator {view}: {case:?}",
                        guest.rank
                    );
                }
            }
        }
    });
}

#[test]
fn on_one_node() {
    for (seed, ranks) in (0..).zip([1, 2, 3, 4, 7, 16, 33]) {
        for workers in [1, 3] {
            check(
                &Job::new(&[ranks], workers, 10 * seed + workers as u64),
                4800 / (ranks as usize + 6),
            );
        }
    }
}

#[test]
fn with_a_worker_for_each_rank() {
    for (seed, ranks) in [(400, 4), (401, 6), (402, 4)] {
        check(&Job::new(&[ranks], ranks as usize, seed), 240);
    }
}

#[test]
fn in_trees_of_uneven_shape() {
    for (ranks, workers) in [(5, 5), (6, 1), (17, 17), (23, 2)] {
        check(
            &Job {
                threads: workers.min(2),
                ..Job::new(&[ranks], workers, ranks.into())
            },
            120,
        );
    }
}

#[test]
fn across_nodes() {
    let shapes: [&[u32]; 6] = [
        &[1, 1],
        &[3, 2],
        &[1, 4, 2],
        &[1; 5],
        &[2, 1, 1, 3, 1, 1, 2],
        &[2; 8],
    ];
    for (seed, shape) in (100..).zip(shapes) {
        check(&Job::new(shape, 1 + seed as usize % 2, seed), 360);
    }
}

#[test]
fn across_64_nodes() {
    let uneven: Vec<u32> = (0..64).map(|node| 1 + u32::from(node % 5 == 0)).collect();
    for (seed, shape) in [(300, &[1; 64][..]), (301, &uneven), (302, &uneven[..61])] {
        check(&Job::new(shape, 1, seed), 36);
    }
}

/// The most messages and the most bytes that any node sends for one collective on the world.
fn busiest_node(shape: &[u32], kind: u8, count: usize) -> (usize, usize) {
    let case = Case {
        kind,
        count,
        mode: Mode::Blocking,
        salt: 1,
        uneven: false,
        in_place: false,
        operator: SUM,
        root: 3,
    };
    let sent = Job::new(shape, 1, kind.into()).run(async |guest| {
        let world: Vec<u64> = (0..guest.size.into()).collect();
        let view = View {
            handle: WORLD,
            rank: guest.rank as usize,
            own: world.clone(),
            peers: world,
            is_inter: false,
        };
        let (start, output, expected) = case.prepare(guest, &view);
        guest.call(start).await;
        assert!(guest.read(output).starts_with(&expected), "{case:?}");
    });
    sent.iter().fold((0, 0), |(messages, bytes), sent| {
        (messages.max(sent.messages), bytes.max(sent.bytes))
    })
}

#[test]
fn a_node_sends_log_nodes_messages_for_a_short_collective_whatever_its_ranks() {
    for (nodes, ranks) in [(4, 1), (4, 8), (16, 3), (64, 1), (64, 2)] {
        for kind in 0..12 {
            let (messages, _) = busiest_node(&vec![ranks; nodes], kind, 1);
            // Nodes that gather or reduce pass on once what they have, and no more.
            let expected = if matches!(kind, 2 | 7) {
                1
            } else {
                nodes.ilog2() as usize
            };
            assert_eq!(messages, expected, "kind {kind}, {nodes} nodes of {ranks}");
        }
    }
}

#[test]
fn a_node_sends_long_data_about_twice_however_many_nodes_there_are() {
    const WORDS: usize = 40_000;
    for (nodes, kind) in [(8, 1), (5, 7), (7, 7), (8, 11), (64, 7), (64, 1), (64, 11)] {
        let (_, bytes) = busiest_node(&vec![1; nodes], kind, WORDS);
        assert!(
            (8 * WORDS..17 * WORDS).contains(&bytes),
            "kind {kind}, {nodes} nodes: {bytes} bytes"
        );
    }
}

#[test]
fn between_unlike_machines() {
    for (seed, shape, workers) in [
        (200, &[3][..], 2),
        (201, &[7], 2),
        (202, &[3, 1, 3], 2),
        (203, &[3], 3),
        (204, &[3], 3),
    ] {
        let machines = vec![("s390x".to_owned(), vec![1]), ("mips".to_owned(), vec![2])];
        check(
            &Job {
                machines,
                ..Job::new(shape, workers, seed)
            },
            360,
        );
    }
}

#[test]
fn a_floating_point_sum_has_the_same_bits_whatever_the_workers() {
    let terms = |rank: u32| {
        (0..20_000)
            .map(move |index| f64::from(index + 1).powi(rank as i32 % 5 - 2) / f64::from(rank + 3))
    };
    let expected = (0..7)
        .map(|rank| terms(rank).collect::<Vec<_>>())
        .reduce(|sum, next| {
            sum.iter()
                .zip(next)
                .map(|(left, right)| left + right)
                .collect()
        });
    let expected: Vec<u64> = expected.unwrap().into_iter().map(f64::to_bits).collect();
    for workers in 1..=4 {
        Job::new(&[7], workers, workers as u64).run(async |guest| {
            let data = guest.words(&terms(guest.rank).map(f64::to_bits).collect::<Vec<_>>());
            let operands = Operands {
                input: None,
                output: data.address,
                datatype: DOUBLE,
                operator: SUM,
            };
            guest
                .call(|mpi| mpi.all_reduce(operands, data.count, WORLD, Mode::Blocking))
                .await;
            assert!(guest.read(data) == expected);
        });
    }
}

#[test]
fn a_short_sum_has_the_same_bits_in_every_call_whatever_the_workers() {
    let term = |rank: u32| f64::from(u8::from(rank == 0)) * 1e15 + 1.0 / f64::from(rank + 3);
    let sum = |terms: &[f64]| terms.iter().sum::<f64>();
    let terms: Vec<f64> = (0..22).map(term).collect();
    let mut level = terms.clone();
    while level.len() > 1 {
        level = level.chunks(4).map(sum).collect();
    }
    assert_ne!(level[0], sum(&terms), "the order matters for these terms");
    for (seed, workers) in (0..).zip([1, 1, 2, 3, 22]) {
        let job = Job {
            threads: workers.min(2),
            ..Job::new(&[22], workers, seed)
        };
        job.run(async |guest| {
            let input = guest.words(&[term(guest.rank).to_bits()]);
            for (root, mode) in [
                (None, Mode::Blocking),
                (None, Mode::Nonblocking),
                (Some(9), Mode::Blocking),
            ] {
                let output = guest.zeros(1);
                let operands = Operands {
                    input: Some(input.address),
                    output: output.address,
                    datatype: DOUBLE,
                    operator: SUM,
                };
                let request = guest
                    .call(|mpi| match root {
                        Some(root) => mpi.reduce(operands, 1, root, WORLD, mode),
                        None => mpi.all_reduce(operands, 1, WORLD, mode),
                    })
                    .await;
                if mode == Mode::Nonblocking {
                    guest.wait(request).await;
                }
                if root.is_none_or(|root| root == guest.rank as i32) {
                    assert_eq!(guest.read(output), [level[0].to_bits()]);
                }
            }
        });
    }
}

#[test]
fn a_root_may_free_its_communicator_before_the_others_have_made_it() {
    Job::new(&[6], 1, 0).run(async |guest| {
        let data = guest.words(&[u64::from(guest.rank) + 7]);
        if guest.rank > 0 {
            for _ in 0..50 {
                end_turn().await;
            }
        }
        let (copy, step) = guest.mpi.duplicate(WORLD, Mode::Blocking).unwrap();
        guest.call(|_| Ok(step)).await;
        guest
            .call(|mpi| mpi.broadcast(data, 0, copy, Mode::Blocking))
            .await;
        guest.mpi.free_communicator(copy).unwrap();
        assert_eq!(guest.read(data), [7]);
    });
}

#[test]
fn only_the_rank_whose_buffer_is_short_fails_in_a_broadcast_between_nodes() {
    // The root's length and rank 2's lie on either side of where the algorithm changes.
    for (words, at_two, class) in [(50_000, 25_000, Class::TRUNCATE.0), (25_000, 50_000, 0)] {
        Job::new(&[1, 1, 1, 2], 1, 0).run(async |guest| {
            let (count, class) = if guest.rank == 2 {
                (at_two, class)
            } else {
                (words, 0)
            };
            let data = guest.words(&vec![u64::from(guest.rank) + 9; count]);
            let call = guest.try_call(|mpi| mpi.broadcast(data, 0, WORLD, Mode::Blocking));
            assert_eq!(call.await.error(), class);
            assert!(
                guest.read(data)[..count.min(words)]
                    .iter()
                    .all(|&word| word == 9)
            );
        });
    }
}

#[test]
fn the_root_of_a_short_reduction_fails_whichever_member_gives_another_count() {
    for ranks in [2, 3, 6, 18] {
        for (odd, seed) in (0..ranks).zip(0..) {
            Job::new(&[ranks], 1, seed).run(async |guest| {
                let (data, sum) = (guest.words(&[1, 2]), guest.zeros(2));
                let operands = Operands {
                    input: Some(data.address),
                    output: sum.address,
                    datatype: UINT64,
                    operator: SUM,
                };
                let count = 1 + i64::from(guest.rank == odd);
                let call =
                    guest.try_call(|mpi| mpi.reduce(operands, count, 1, WORLD, Mode::Blocking));
                let expected = match (call.await.error(), odd) {
                    (error, _) if guest.rank != 1 => error == 0,
                    (error, 1) => error == Class::COUNT.0,
                    (error, _) => error == Class::TRUNCATE.0,
                };
                assert!(expected, "{ranks} ranks, {odd}: {}", guest.mpi.last_error());
            });
        }
    }
}

#[test]
fn a_long_reduction_reaches_the_users_operator_in_parts() {
    const WORDS: u64 = (1 << 20) + 3;
    // Room for the buffer and a workspace of two parts, but not for one of two buffers.
    let job = Job {
        memory_share: 40 << 20,
        ..Job::new(&[2], 1, 0)
    };
    job.run(async |guest| {
        let words = |rank: u64| (0..2 * WORDS).map(move |index| (index + rank) << 32 | index);
        let data = guest.words(&words(guest.rank.into()).collect::<Vec<_>>());
        let operands = Operands {
            input: None,
            output: data.address,
            datatype: UINT64,
            operator: COMPOSE,
        };
        guest
            .call(|mpi| mpi.all_reduce(operands, data.count, WORLD, Mode::Blocking))
            .await;
        let expected = words(0)
            .zip(words(1))
            .map(|(first, second)| compose(first, second));
        assert!(guest.read(data).into_iter().eq(expected));
    });
}
