//! Moves ready tasks away from a worker that cannot get to them.
//!
//! A migration is temporary: the task goes home once its worker takes turns again, so neighbouring
//! ranks stay together.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::contention::Contention;
use super::worker::Worker;
use super::{Scheduler, Work};

/// Each look takes a cache line from the worker that is looked at.
const LOOK_INTERVAL: Duration = Duration::from_micros(15);
/// A task that would wait less than this is better left with its cache.
const WORTH_STEALING: Duration = Duration::from_micros(40);
const VICTIMS_IN_A_LOOK: usize = 8;
const LARGEST_HAUL: usize = 64;
/// After this, a held worker's tasks go even to a busy worker, or to a new one.
const HELD_TOO_LONG: Duration = Duration::from_millis(100);

impl Scheduler {
    /// Moves up to `most` ready tasks of `from` to `to`.
    fn migrate(&self, from: &Worker, to: &'static Worker, most: usize) {
        let is_free = |task: &usize| !self.tasks[*task].is_running();
        let posted = from
            .inbox
            .peek()
            .filter(is_free)
            .filter(|&task| from.inbox.steal(task));
        let queue = &from.own.queue;
        let queued = queue
            .peek()
            .filter(is_free)
            .filter(|&task| queue.steal(task));
        for index in posted.chain(queued).take(most) {
            let task = &self.tasks[index];
            task.migrated_at.store(task.home.turns(), Ordering::Relaxed);
            self.addresses[index].worker.store(to);
            to.wake(index);
        }
    }

    /// How many tasks seem to wait for `worker`, counting up to twice the largest haul.
    fn backlog(&self, worker: &Worker) -> usize {
        let ready = worker.inbox.peek().chain(worker.own.queue.peek());
        ready
            .filter(|&task| !self.tasks[task].is_running())
            .take(2 * LARGEST_HAUL)
            .count()
    }
}

/// A worker's count of turns, and when it was read.
#[derive(Clone, Copy)]
struct Sighting {
    turns: u64,
    at: Instant,
}

/// What an idle worker knows of the others.
#[derive(Default)]
pub(crate) struct Thief {
    victim: usize,
    sighting: Option<Sighting>,
    last_look: Option<Instant>,
}

impl Thief {
    /// Steals for `idle` if the worker that it watches works off its backlog too slowly.
    pub(crate) fn prowl(
        &mut self,
        scheduler: &Scheduler,
        idle: &'static Worker,
        since: Instant,
        now: Instant,
    ) {
        if now - self.last_look.map_or(since, |last| last.max(since)) < LOOK_INTERVAL {
            return;
        }
        self.last_look = Some(now);
        if let Some(sighting) = self.sighting.take() {
            let victim = scheduler.worker(self.victim);
            let turns = victim.turns() - sighting.turns;
            let backlog = scheduler.backlog(victim);
            let wait = (now - sighting.at).mul_f64(backlog as f64 / (turns + 1) as f64);
            // An old sighting says nothing of the present, unless that turn is still going on.
            if wait >= WORTH_STEALING && (turns == 0 || sighting.at >= since) {
                scheduler.migrate(victim, idle, backlog.div_ceil(2));
            }
            if turns == 0 && backlog > 0 {
                self.sighting = Some(sighting);
                return;
            }
        }
        for _ in 0..scheduler.regular.min(VICTIMS_IN_A_LOOK) {
            self.victim = (self.victim + 1) % scheduler.regular;
            let victim = scheduler.worker(self.victim);
            if self.victim != idle.index && victim.has_ready_task() {
                self.sighting = Some(Sighting {
                    turns: victim.turns(),
                    at: now,
                });
                return;
            }
        }
    }
}

/// Sees to it, from outside the workers, that no ready task starves.
#[derive(Default)]
pub struct Rescuer {
    /// When each worker was last seen to be free or to have ended a turn.
    progress: Vec<Sighting>,
    contention: Contention,
}

impl Rescuer {
    /// To be called every few milliseconds.
    pub fn tick(&mut self, scheduler: &'static Scheduler, work: &'static dyn Work, now: Instant) {
        if scheduler.seed.is_some() {
            return;
        }
        self.contention.tick(scheduler, now);
        for worker in scheduler.workers() {
            let sighting = Sighting {
                turns: worker.turns(),
                at: now,
            };
            match self.progress.get_mut(worker.index) {
                Some(last) if last.turns != sighting.turns || worker.inbox.is_asleep() => {
                    *last = sighting
                }
                Some(_) => {}
                // A new worker counts as held, so that a row of endless ranks is passed quickly.
                None if worker.index >= scheduler.regular => self.progress.push(Sighting {
                    turns: 0,
                    ..self.progress[0]
                }),
                None => self.progress.push(sighting),
            }
        }
        let held_for = |worker: &Worker| self.progress.get(worker.index).map(|last| now - last.at);
        for held in scheduler.workers().take(self.progress.len()) {
            if held_for(held) == Some(Duration::ZERO) || scheduler.backlog(held) == 0 {
                continue;
            }
            let is_asleep = |worker: &&Worker| worker.inbox.is_asleep();
            let mut helper = scheduler.workers().take(scheduler.regular).find(is_asleep);
            if helper.is_none() && held_for(held) >= Some(HELD_TOO_LONG) {
                let is_moving =
                    |worker: &&Worker| held_for(worker) < Some(HELD_TOO_LONG) && !is_asleep(worker);
                helper = (scheduler.workers().find(is_moving))
                    .or_else(|| scheduler.workers().find(is_asleep))
                    .or_else(|| scheduler.add_worker(work));
            }
            if let Some(helper) = helper {
                scheduler.migrate(held, helper, scheduler.backlog(held).div_ceil(2));
            }
        }
    }
}
