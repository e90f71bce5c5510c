//! The scheduler under stress, with plain futures in place of ranks.

use std::future::poll_fn;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Poll, Waker};
use std::time::Instant;

use super::*;

/// Only there to end a test that has lost a wake.
const TIMEOUT: Duration = Duration::from_secs(120);

/// A count that one task waits on.
#[derive(Default)]
struct Tokens(Mutex<(usize, Option<Waker>)>);

impl Tokens {
    fn give(&self) {
        let mut state = self.0.lock();
        state.0 += 1;
        let waker = state.1.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }

    async fn take(&self) {
        poll_fn(|context| match &mut *self.0.lock() {
            (0, waker) => {
                *waker = Some(context.waker().clone());
                Poll::Pending
            }
            (count, _) => {
                *count -= 1;
                Poll::Ready(())
            }
        })
        .await;
    }
}

struct Scenario {
    body: fn(&'static Scenario, usize) -> TaskFuture,
    tokens: Vec<Tokens>,
    finished: AtomicUsize,
    is_released: AtomicBool,
    /// How many tasks had finished at the first stall.
    first_stall: OnceLock<usize>,
    order: Mutex<Vec<usize>>,
}

impl Work for Scenario {
    fn begin(&'static self, task: usize) -> TaskFuture {
        Box::pin(async move {
            (self.body)(self, task).await;
            self.finished.fetch_add(1, SeqCst);
        })
    }

    fn stalled(&self) {
        self.first_stall.get_or_init(|| self.finished.load(SeqCst));
    }

    fn between_seeded_turns(&self, _: bool) {}
}

/// Runs until the first stall.
fn run(
    tasks: usize,
    workers: usize,
    seed: Option<u64>,
    body: fn(&'static Scenario, usize) -> TaskFuture,
) -> &'static Scenario {
    let scenario = Box::leak(Box::new(Scenario {
        body,
        tokens: (0..tasks).map(|_| Tokens::default()).collect(),
        finished: AtomicUsize::new(0),
        is_released: AtomicBool::new(false),
        first_stall: OnceLock::new(),
        order: Mutex::default(),
    }));
    let scheduler = Scheduler::new(tasks, 0, workers, seed, None);
    scheduler.start(scenario).unwrap();
    let (mut rescuer, start) = (Rescuer::default(), Instant::now());
    while scenario.first_stall.get().is_none() {
        assert!(start.elapsed() < TIMEOUT, "the workers never went idle");
        std::thread::sleep(Duration::from_millis(1));
        rescuer.tick(scheduler, scenario, Instant::now());
    }
    scenario
}

#[test]
fn no_wake_is_lost_and_no_stall_is_seen_early() {
    for (tasks, workers) in [(2, 2), (3, 2), (7, 3), (64, 4), (1100, 3)] {
        let scenario = run(tasks, workers, None, |scenario, task| {
            Box::pin(async move {
                let tasks = scenario.tokens.len();
                let mut random = fastrand::Rng::with_seed(task as u64);
                for round in 0..4000 / tasks + 3 {
                    scenario.tokens[(task + 1 + round * 7) % tasks].give();
                    match random.u8(..40) {
                        // Long enough for others to steal, and to fall asleep.
                        0 => std::thread::sleep(Duration::from_micros(random.u64(..400))),
                        1..8 => yield_now().await,
                        _ => {}
                    }
                    scenario.tokens[task].take().await;
                }
            })
        });
        assert_eq!(
            scenario.first_stall.get(),
            Some(&tasks),
            "{tasks} tasks on {workers} workers"
        );
    }
}

#[test]
fn tasks_that_wait_for_ever_are_a_stall() {
    let scenario = run(5, 2, None, |scenario, task| {
        Box::pin(async move {
            if task > 1 {
                scenario.tokens[task].take().await;
            }
        })
    });
    assert_eq!(scenario.first_stall.get(), Some(&2));
}

#[test]
fn a_task_runs_though_others_hold_every_worker() {
    let scenario = run(9, 2, None, |scenario, task| {
        Box::pin(async move {
            if task == 2 {
                for _ in 1..scenario.tokens.len() {
                    scenario.tokens[2].take().await;
                }
                return scenario.is_released.store(true, SeqCst);
            }
            scenario.tokens[2].give();
            while !scenario.is_released.load(SeqCst) {
                std::thread::sleep(Duration::from_millis(1));
            }
        })
    });
    assert_eq!(scenario.first_stall.get(), Some(&9));
}

#[test]
fn a_task_behind_a_held_worker_runs_though_the_other_never_idles() {
    let scenario = run(3, 2, None, |scenario, task| {
        Box::pin(async move {
            while !scenario.is_released.fetch_or(task == 1, SeqCst) {
                match task {
                    0 => std::thread::sleep(Duration::from_millis(1)),
                    _ => yield_now().await,
                }
            }
        })
    });
    assert_eq!(scenario.first_stall.get(), Some(&3));
}

fn order_of_turns(seed: Option<u64>) -> Vec<usize> {
    let scenario = run(4, 1, seed, |scenario, task| {
        Box::pin(async move {
            for _ in 0..5 {
                scenario.order.lock().push(task);
                yield_now().await;
            }
        })
    });
    scenario.order.lock().clone()
}

#[test]
fn turns_come_in_order_unless_a_seed_draws_them() {
    assert_eq!(order_of_turns(None), [0, 1, 2, 3].repeat(5));
    assert_eq!(order_of_turns(Some(1)), order_of_turns(Some(1)));
    assert_ne!(order_of_turns(Some(1)), order_of_turns(Some(2)));
}
