//! One worker thread: it takes turns of its ready tasks, spins for a while, then sleeps.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use wasmpi_platform::{ThreadClock, Times};

use super::balance::Thief;
use super::inbox::Inbox;
use super::packing::Packing;
use super::queue::Queue;
use super::{Poller, Scheduler, Work};

/// Calls that a rank may make in one turn.
pub(crate) const TURN_BUDGET: u32 = 128;
/// A few times what it costs to sleep and be woken.
const IDLE_SPIN: Duration = Duration::from_micros(150);
/// An idle worker looks for tasks to steal at intervals that double up to this.
const LONGEST_DOZE: Duration = Duration::from_millis(4);
const TURNS_BETWEEN_POLLS: u64 = 64;

thread_local! {
    static CURRENT: Cell<Option<&'static Worker>> = const { Cell::new(None) };
}

/// The worker of this thread. Never inlined: a fiber can resume on another thread, and the compiler
/// would keep the old thread's address.
#[inline(never)]
pub(crate) fn current() -> Option<&'static Worker> {
    CURRENT.get()
}

/// What other threads read to wake a worker; it seldom changes.
pub(crate) struct Worker {
    pub(crate) index: usize,
    pub(crate) inbox: Inbox,
    pub(crate) poller: Option<&'static dyn Poller>,
    /// How long one of its ranks may spin before it parks.
    pub(crate) patience: Duration,
    is_contended: AtomicBool,
    gives_way: AtomicBool,
    thread: OnceLock<(Thread, ThreadClock)>,
    pub(crate) own: Own,
}

/// What only the worker itself writes.
#[repr(align(128))]
pub(crate) struct Own {
    pub(crate) queue: Queue,
    pub(crate) budget: AtomicU32,
    /// Stands still exactly while a task holds the worker, or it has nothing to do.
    turns: AtomicU64,
}

impl Worker {
    pub(crate) fn new(
        index: usize,
        tasks: usize,
        patience: Duration,
        poller: Option<&'static dyn Poller>,
    ) -> Self {
        let own = Own {
            queue: Queue::new(tasks),
            budget: AtomicU32::new(0),
            turns: AtomicU64::new(0),
        };
        Self {
            index,
            inbox: Inbox::new(tasks),
            poller,
            patience,
            is_contended: AtomicBool::new(false),
            gives_way: AtomicBool::new(false),
            thread: OnceLock::new(),
            own,
        }
    }

    /// Makes `task` ready on this worker, from any thread.
    pub(crate) fn wake(&self, task: usize) {
        match current() {
            Some(current) if std::ptr::eq(current, self) => self.own.queue.push(task),
            _ => self.post(task),
        }
    }

    /// As `wake`, but the calling worker keeps the task if this one is contended or gives way.
    #[inline]
    pub(crate) fn wake_or_keep(&self, task: usize) {
        match current() {
            Some(current)
                if std::ptr::eq(current, self) || self.is_contended() || self.gives_way() =>
            {
                current.own.queue.push(task)
            }
            _ => self.post(task),
        }
    }

    fn post(&self, task: usize) {
        if self.inbox.post(task) {
            match self.poller {
                Some(poller) => poller.wake(self.index),
                None => self.thread.wait().0.unpark(),
            }
        }
    }

    #[inline]
    pub(crate) fn is_contended(&self) -> bool {
        self.is_contended.load(Ordering::Relaxed)
    }

    #[inline]
    fn gives_way(&self) -> bool {
        self.gives_way.load(Ordering::Relaxed)
    }

    pub(crate) fn set_contended(&self, is_contended: bool) {
        if is_contended != self.is_contended() {
            self.is_contended.store(is_contended, Ordering::Relaxed);
        }
    }

    pub(crate) fn times(&self) -> Option<Times> {
        self.thread.get()?.1.times()
    }

    #[inline]
    pub(crate) fn has_ready_task(&self) -> bool {
        self.own.queue.len() > 0 || self.inbox.is_rung()
    }

    #[inline]
    pub(crate) fn poll_links(&self) {
        if let Some(poller) = self.poller {
            poller.poll();
        }
    }

    pub(crate) fn turns(&self) -> u64 {
        self.own.turns.load(Ordering::Relaxed)
    }

    fn count_turn(&self) {
        self.own.turns.store(self.turns() + 1, Ordering::Relaxed);
    }

    pub(crate) fn run(&'static self, scheduler: &'static Scheduler, work: &'static dyn Work) -> ! {
        self.thread
            .get_or_init(|| (thread::current(), ThreadClock::current()));
        CURRENT.set(Some(self));
        let queue = &self.own.queue;
        let mut order = scheduler.seed.map(fastrand::Rng::with_seed);
        let (mut thief, mut packing) = (Thief::default(), Packing::default());
        loop {
            // Once a round is fair enough, and leaves the inbox's line to those who post.
            self.inbox.drain(|task| {
                packing.count_post();
                queue.push(task);
            });
            let mut round = queue.len();
            if let Some(order) = &mut order {
                work.between_seeded_turns(round == 0);
                round = queue.len().min(1);
                if round > 0 {
                    queue.promote(order.u32(..queue.len() as u32) as usize);
                }
            }
            if round == 0 {
                self.count_turn();
                self.idle(scheduler, work, &mut thief, &mut packing);
            }
            for task in (0..round).map_while(|_| queue.pop()) {
                self.take_turn(scheduler, work, task);
            }
        }
    }

    #[inline]
    fn take_turn(&self, scheduler: &Scheduler, work: &'static dyn Work, index: usize) {
        let task = &scheduler.tasks[index];
        self.own.budget.store(TURN_BUDGET, Ordering::Relaxed);
        if let Err(runner) = task.poll(self.index, || work.begin(index)) {
            scheduler.worker(runner).wake(index);
        }
        self.count_turn();
        if !std::ptr::eq(task.home, self)
            && task.home.turns() != task.migrated_at.load(Ordering::Relaxed)
        {
            scheduler.addresses[index].worker.store(task.home);
        }
        if self.turns().is_multiple_of(TURNS_BETWEEN_POLLS) {
            self.poll_links();
        }
    }

    /// Returns when a task may be ready.
    #[cold]
    fn idle(
        &'static self,
        scheduler: &Scheduler,
        work: &dyn Work,
        thief: &mut Thief,
        packing: &mut Packing,
    ) {
        // An added worker has no core of its own, so it neither spins nor steals.
        let is_regular = self.index < scheduler.regular && scheduler.seed.is_none();
        let steals = is_regular && scheduler.regular > 1;
        let since = Instant::now();
        let may_give_way = steals && self.index > 0 && scheduler.tasks.len() > scheduler.regular;
        if may_give_way && !self.gives_way() && packing.should_give_way(since, self.turns()) {
            self.gives_way.store(true, Ordering::Relaxed);
        }
        let mut look_around = |now| {
            if self.gives_way() && packing.should_return(now, || scheduler.worker(0).turns()) {
                self.gives_way.store(false, Ordering::Relaxed);
            }
            if steals && !self.gives_way() {
                thief.prowl(scheduler, self, since, now);
            }
        };
        let mut now = since;
        while is_regular && !self.is_contended() && now - since < IDLE_SPIN && !self.spin_for_task()
        {
            now = Instant::now();
            look_around(now);
        }
        let mut doze = steals.then_some(IDLE_SPIN);
        while !self.has_ready_task() {
            self.sleep(scheduler, work, doze);
            now = Instant::now();
            if !self.has_ready_task() {
                look_around(now);
            }
            doze = doze
                .map(|doze| doze * 2)
                .filter(|&doze| doze <= LONGEST_DOZE);
            if self.gives_way() {
                doze = Some(IDLE_SPIN);
            }
        }
        if may_give_way {
            packing.resume(Instant::now(), self.turns());
        }
    }

    fn spin_for_task(&self) -> bool {
        (0..16).any(|_| {
            self.poll_links();
            let is_ready = self.has_ready_task();
            if !is_ready {
                std::hint::spin_loop();
            }
            is_ready
        })
    }

    fn sleep(&'static self, scheduler: &Scheduler, work: &dyn Work, timeout: Option<Duration>) {
        if !self.inbox.lie_down() {
            return;
        }
        // What this thread wakes from here on has to ring the doorbell.
        CURRENT.set(None);
        {
            let mut sleepers = scheduler.sleepers.lock();
            *sleepers += 1;
            if scheduler.is_stalled(*sleepers) {
                work.stalled();
            }
        }
        match (self.poller, timeout) {
            (Some(poller), _) => poller.sleep(self.index, timeout),
            (None, Some(timeout)) => thread::park_timeout(timeout),
            (None, None) => thread::park(),
        }
        *scheduler.sleepers.lock() -= 1;
        self.inbox.get_up();
        CURRENT.set(Some(self));
    }
}
