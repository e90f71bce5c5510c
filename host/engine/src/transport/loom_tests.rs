//! Every interleaving of the lock-free parts, at sizes that make the rings wrap and overflow.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::task::{Wake, Waker};

use loom::thread;

use super::mailbox::{Mailbox, Reader};
use super::parts::Parts;
use super::sync::{AtomicBool, Ordering, UnsafeCell};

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
    while !reader.pop(|item, payload| taken = Some((item, payload.bytes.to_vec()))) {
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
        let other = thread::spawn(move || mailbox.try_push(1, 40, |payload| payload.fill(1)));
        assert!(mailbox.try_push(2, 8, |payload| payload.fill(2)));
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
        let push = |item| mailbox.try_push(item, 64, |payload| payload.fill(item));
        assert!(push(1));
        let mut pinned = None;
        assert!(reader.pop(|_, payload| pinned = payload.pin()));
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
