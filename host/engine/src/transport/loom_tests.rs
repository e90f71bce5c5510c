//! Every interleaving of the lock-free parts, at sizes that make the rings wrap and overflow.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::task::{Wake, Waker};

use loom::thread;

use super::mailbox::{Mailbox, Reader};
use super::parts::Parts;
use super::sync::{AtomicBool, Ordering, UnsafeCell};
use super::tree::{Tree, Visit, Visitor};
use super::{Envelope, PacketType, Piece};

fn model(test: impl Fn() + Sync + Send + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.check(test);
}

fn mailbox(slots: u32) -> &'static Mailbox<u8> {
    Box::leak(Box::new(Mailbox::new(slots, 128)))
}

fn take(reader: &mut Reader<u8>) -> (u8, Vec<u8>) {
    let mut taken = None;
    while !reader.pop(|item, immediate| taken = Some((item, immediate.bytes.to_vec()))) {
        thread::yield_now();
    }
    taken.unwrap()
}

#[test]
fn loom_order_survives_overflow() {
    model(|| {
        let mailbox = mailbox(1);
        let mut reader = mailbox.reader();
        let writer = thread::spawn(move || (0..4).for_each(|item| mailbox.push(item)));
        let items: Vec<u8> = (0..4).map(|_| take(&mut reader).0).collect();
        writer.join().unwrap();
        assert_eq!(items, [0, 1, 2, 3]);
        assert!(!reader.has_item());
    });
}

#[test]
fn loom_payloads_of_two_writers_arrive_whole() {
    model(|| {
        let mailbox = mailbox(2);
        let mut reader = mailbox.reader();
        let other = thread::spawn(move || mailbox.try_push(1, 40, |immediate| immediate.fill(1)));
        assert!(mailbox.try_push(2, 8, |immediate| immediate.fill(2)));
        let mut items = [take(&mut reader), take(&mut reader)];
        assert!(other.join().unwrap());
        items.sort();
        assert_eq!(items, [(1, vec![1; 40]), (2, vec![2; 8])]);
    });
}

#[test]
fn loom_a_pinned_payload_is_not_overwritten() {
    model(|| {
        let mailbox = mailbox(4);
        let mut reader = mailbox.reader();
        let push = |item| mailbox.try_push(item, 64, |immediate| immediate.fill(item));
        assert!(push(1));
        let mut pinned = None;
        assert!(reader.pop(|_, immediate| pinned = immediate.pin()));
        let writer = thread::spawn(move || [push(2), push(3)]);
        assert_eq!(take(&mut reader).0, 2);
        assert_eq!(writer.join().unwrap(), [true, false]);
        assert_eq!(pinned.take().unwrap().bytes(), [1; 64]);
        mailbox.push(4);
        assert_eq!(take(&mut reader).0, 4);
        assert!(push(5) && push(6));
    });
}

#[test]
fn loom_a_parked_reader_is_woken() {
    struct Flag(AtomicBool);
    impl Wake for Flag {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Ordering::Release);
        }
    }
    model(|| {
        let mailbox = mailbox(1);
        let mut reader = mailbox.reader();
        let flag = Arc::new(Flag(AtomicBool::new(false)));
        let writer = thread::spawn(move || mailbox.push(7));
        let parked = reader.park(&Waker::from(flag.clone()));
        writer.join().unwrap();
        assert_eq!(parked, flag.0.load(Ordering::Acquire));
        assert!(!mailbox.is_parked());
        assert_eq!(take(&mut reader).0, 7);
    });
}

#[test]
fn loom_each_part_is_done_once_before_the_receiver_leaves() {
    struct Job(Parts, [UnsafeCell<u8>; 4]);
    // SAFETY: this is what the test checks; loom fails it on any unordered access.
    unsafe impl Sync for Job {}
    impl Job {
        fn visit(&self, part: u32) -> u8 {
            // SAFETY: as above.
            self.1[part as usize].with_mut(|visits| unsafe { visits.replace(*visits + 1) })
        }
    }
    let run = |defers| {
        let job = Arc::new(Job(
            Parts::new(4, defers),
            std::array::from_fn(|_| UnsafeCell::new(0)),
        ));
        let shared = job.clone();
        let helper = thread::spawn(move || shared.0.help(|part| assert_eq!(shared.visit(part), 0)));
        job.0.finish(|part| assert_eq!(job.visit(part), 0), || ());
        (0..4).for_each(|part| assert_eq!(job.visit(part), 1));
        helper.join().unwrap();
    };
    model(move || run(false));
    model(move || run(true));
}

fn visit(call: u32, position: u32) -> Visit {
    let visitor = Visitor {
        world_rank: position,
        signature: 0,
        folds: false,
    };
    Visit {
        key: (0, call, 0),
        position,
        visitor,
    }
}

fn piece(byte: u32) -> Piece {
    Piece::copied(
        Envelope::control(PacketType::COLLECTIVE, 0),
        [byte as u8][..].into(),
    )
}

/// Runs three members of a tree with two levels, and returns what each came to.
fn members<T: Send + 'static>(work: impl Fn(&Tree, u32) -> T + Send + Sync + 'static) -> [T; 3] {
    let shared = Arc::new((Tree::new(3), work));
    let others = [1, 2].map(|position| {
        let shared = shared.clone();
        thread::spawn(move || shared.1(&shared.0, position))
    });
    let first = shared.1(&shared.0, 0);
    let [second, third] = others.map(|other| other.join().unwrap());
    [first, second, third]
}

#[test]
fn loom_one_climber_gets_all_the_pieces_of_each_call_in_order() {
    model(|| {
        let outcomes = members(|tree, position| {
            [0, 1].map(|call| {
                let own = [piece(10 * call + position)].into();
                let all = tree.climb(&visit(call, position), own, |_| (), |_, _| None);
                Some(
                    all.unwrap()?
                        .iter()
                        .map(|piece| piece.immediate[0])
                        .collect::<Vec<_>>(),
                )
            })
        });
        let mut totals: Vec<_> = outcomes.into_iter().flatten().flatten().collect();
        totals.sort();
        assert_eq!(totals, [[0, 1, 2], [10, 11, 12]]);
    });
}

#[test]
fn loom_each_subscriber_finds_the_piece_or_is_sent_it_once() {
    for publisher in [0, 2] {
        model(move || {
            let outcomes = members(move |tree, position| {
                let (visit, mut served) = (visit(0, position), Vec::new());
                if position == publisher {
                    tree.publish(&visit, &piece(7), || None, |to| served.push(to))
                        .unwrap();
                    return served;
                }
                let (found, vertices) = tree.subscribe(&visit).unwrap();
                served.extend(found.map(|_| position));
                // As if it had been sent already, which allows every order that waiting does.
                tree.pass_on(&visit, vertices, &piece(7), || None, |to| served.push(to));
                served
            });
            let mut served = outcomes.concat();
            served.sort_unstable();
            assert!(
                served
                    .into_iter()
                    .eq((0..3).filter(|&member| member != publisher))
            );
        });
    }
}
