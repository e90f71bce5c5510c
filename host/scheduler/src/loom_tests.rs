//! Every interleaving of the wake-up protocol.

use loom::sync::Arc;
use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::thread;

use super::inbox::Inbox;
use super::queue::Queue;

#[test]
fn an_owner_that_lies_down_is_woken_for_every_post() {
    loom::model(|| {
        let inbox = Arc::new(Inbox::new(70));
        let posters = [1, 69].map(|task| {
            let (inbox, owner) = (Arc::clone(&inbox), thread::current());
            thread::spawn(move || inbox.post(task).then(|| owner.unpark()))
        });
        let mut seen = Vec::new();
        while seen.len() < 2 {
            if inbox.lie_down() {
                thread::park();
                inbox.get_up();
            }
            inbox.drain(|task| seen.push(task));
        }
        seen.sort_unstable();
        assert_eq!(seen, [1, 69]);
        for poster in posters {
            poster.join().unwrap();
        }
    });
}

#[test]
fn a_posted_task_goes_to_the_owner_or_a_thief_with_what_woke_it() {
    loom::model(|| {
        let (inbox, message) = (Arc::new(Inbox::new(1)), Arc::new(AtomicBool::new(false)));
        let poster = thread::spawn({
            let (inbox, message) = (Arc::clone(&inbox), Arc::clone(&message));
            move || {
                message.store(true, Relaxed);
                inbox.post(0)
            }
        });
        let thief = thread::spawn({
            let (inbox, message) = (Arc::clone(&inbox), Arc::clone(&message));
            move || inbox.steal(0).then(|| message.load(Relaxed))
        });
        let mut turns = Vec::new();
        inbox.drain(|_| turns.push(message.load(Relaxed)));
        assert!(!poster.join().unwrap());
        turns.extend(thief.join().unwrap());
        inbox.drain(|_| turns.push(message.load(Relaxed)));
        assert_eq!(turns, [true]);
    });
}

#[test]
fn a_wake_that_races_with_a_theft_is_followed_by_a_turn() {
    loom::model(|| {
        let (queue, message) = (Arc::new(Queue::new(2)), Arc::new(AtomicBool::new(false)));
        queue.push(1);
        let thief = thread::spawn({
            let (queue, message) = (Arc::clone(&queue), Arc::clone(&message));
            move || queue.peek().any(|task| queue.steal(task)) && message.load(Relaxed)
        });
        message.store(true, Relaxed);
        queue.push(1);
        let owner_runs_it = queue.pop() == Some(1);
        assert!(thief.join().unwrap() || owner_runs_it);
        assert_eq!(queue.pop(), None);
    });
}
