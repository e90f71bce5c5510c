//! Finds the deadlocks that a plain run does not: those that buffering hides, and endless polling.
//!
//! When no rank can go on and some wait only for a [`Held`] request, the holds are let go. If all
//! those operations then find their partners, the program works only thanks to buffering. If not,
//! the cause is another, which a later finding names.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};
use wasmpi_engine::events::{Hold, SiteId};

use super::log::Part;
use super::observer::RankChecker;
use super::polling::Verdict;
use super::{Checker, Rule};
use crate::Kind;

const NEEDS_BUFFERING: Rule = Rule(
    Kind::Deadlock,
    "a send may wait for its receive, and a long one does; receive first on one side, or use MPI_Sendrecv or MPI_Isend",
);
const NEEDS_EARLY_RETURN: Rule = Rule(
    Kind::Deadlock,
    "any collective may wait for all members; order the calls so that they would work if it did",
);

/// A rank that takes longer than this between two polls is doing work of its own.
const LONGEST_IDLE_GAP: Duration = Duration::from_micros(100);
/// How often ranks are looked at during the time that they may poll.
const SAMPLES: u32 = 4;

/// What keeps one operation from completing before its partners have started.
pub(super) struct Held {
    hold: Option<Hold>,
    is_blocking: bool,
    /// Shared by the operations that one stall let go, for as long as they lack their partners.
    _unresolved: Option<Arc<()>>,
}

impl Held {
    pub(super) fn new(hold: Option<Hold>, is_blocking: bool) -> Self {
        Self {
            hold,
            is_blocking,
            _unresolved: None,
        }
    }

    pub(super) fn let_go(&mut self) {
        self.hold = None;
    }
}

/// What a rank is doing, for other threads to see.
#[derive(Default)]
pub(super) struct Activity {
    site: AtomicU32,
    /// Whether its call started nothing, and so waits for what earlier ones did.
    is_completing: AtomicBool,
    /// Its unmatched receives that a choice has narrowed.
    pub(super) steered: AtomicU32,
    has_ended: AtomicBool,
    has_ended_orderly: AtomicBool,
    calls: AtomicU64,
    /// Its sends, matches and collectives.
    traffic: AtomicU64,
    polls: AtomicU64,
    /// The polls after which it did work of its own.
    busy_polls: AtomicU64,
    pub(super) verdict: Mutex<Verdict>,
}

/// Only the rank itself writes its counts.
fn count(counter: &AtomicU64) {
    counter.store(counter.load(Relaxed) + 1, Relaxed);
}

impl Activity {
    pub(super) fn begin_operation(&self) {
        self.is_completing.store(false, Relaxed);
    }

    pub(super) fn count_traffic(&self) {
        count(&self.traffic);
    }

    pub(super) fn end(&self, is_orderly: bool) {
        self.has_ended_orderly.store(is_orderly, Relaxed);
        self.has_ended.store(true, Relaxed);
    }

    pub(super) fn has_left(&self, site: SiteId) -> bool {
        self.has_ended_orderly() || self.site.load(Relaxed) != site.0
    }

    pub(super) fn has_ended_orderly(&self) -> bool {
        self.has_ended_orderly.load(Relaxed)
    }
}

impl RankChecker {
    pub(super) fn count_entry(&mut self) {
        let activity = &self.shared.activity;
        activity.site.store(self.site.0, Relaxed);
        activity.is_completing.store(true, Relaxed);
        if (self.polled_at.take()).is_some_and(|at| at.elapsed() > LONGEST_IDLE_GAP) {
            count(&activity.busy_polls);
        }
    }

    pub(super) fn count_traffic(&self) {
        self.shared.activity.begin_operation();
        self.shared.activity.count_traffic();
    }

    pub(super) fn count_exit(&mut self, is_fruitless: bool) {
        let activity = &self.shared.activity;
        count(if is_fruitless {
            &activity.polls
        } else {
            &activity.calls
        });
        self.polled_at = is_fruitless.then(Instant::now);
    }
}

#[derive(Default)]
pub(super) struct Stalls {
    /// The sites whose operations are no longer held, because they have stalled once.
    lenient: RwLock<FxHashSet<SiteId>>,
    records: Mutex<Vec<Record>>,
    is_suspected: AtomicBool,
}

impl Stalls {
    pub(super) fn is_strict(&self, site: SiteId) -> bool {
        !self.lenient.read().contains(&site)
    }

    pub(super) fn is_suspected(&self) -> bool {
        self.is_suspected.load(Relaxed)
    }
}

#[derive(Default)]
struct Record {
    parts: Vec<Part>,
    has_send: bool,
    unresolved: Arc<()>,
}

/// One stall, while its holds are being gathered.
pub(super) struct Suspicion<'a> {
    checker: &'a Checker,
    record: Record,
    /// Dropped last, so that no rank moves before all have been looked at.
    holds: Vec<Hold>,
    takes_all: bool,
}

impl Suspicion<'_> {
    /// Whether `rank` may be waiting for this hold.
    pub(super) fn wants(&self, rank: u32, held: &Held) -> bool {
        let is_completing = |shared: &super::Shared| shared.activity.is_completing.load(Relaxed);
        held.hold.is_some()
            && (self.takes_all
                || held.is_blocking
                || self.checker.shared(rank).is_some_and(is_completing))
    }

    pub(super) fn take(&mut self, held: &mut Held, part: Part, is_collective: bool) {
        self.holds.extend(held.hold.take());
        held._unresolved = Some(self.record.unresolved.clone());
        self.record.has_send |= !is_collective;
        self.record.parts.push(part);
    }
}

impl Checker {
    /// For a job in which no rank can go on. Returns whether some now can.
    pub fn relieve(&self) -> bool {
        let is_steered = self
            .every_rank()
            .any(|(_, shared)| shared.activity.steered.load(Relaxed) > 0);
        self.release(!is_steered)
    }

    fn release(&self, blames_program: bool) -> bool {
        let mut suspicion = Suspicion {
            checker: self,
            record: Record::default(),
            holds: Vec::new(),
            takes_all: !blames_program,
        };
        self.every_rank()
            .for_each(|(_, shared)| shared.inbox.lock().release(&mut suspicion));
        self.meetings.lock().release(&mut suspicion);
        let Suspicion {
            mut record, holds, ..
        } = suspicion;
        let mut lenient = self.stalls.lenient.write();
        let known = lenient.len();
        lenient.extend(
            record
                .parts
                .iter()
                .map(|part| part.site)
                .filter(|_| blames_program),
        );
        if lenient.len() > known {
            record.parts.sort_by_key(|part| (part.rank, part.site));
            record.parts.dedup_by_key(|part| (part.rank, part.site));
            let held: FxHashSet<u32> = record.parts.iter().map(|part| part.rank).collect();
            let others = (self.every_rank())
                .filter(|(rank, shared)| {
                    !held.contains(rank) && !shared.activity.has_ended.load(Relaxed)
                })
                .map(|(rank, shared)| {
                    Part::new(rank, SiteId(shared.activity.site.load(Relaxed)), "")
                });
            record.parts.extend(others);
            self.stalls.records.lock().push(record);
        }
        !holds.is_empty()
    }

    pub(super) fn conclude_stalls(&self) {
        for record in std::mem::take(&mut *self.stalls.records.lock()) {
            if Arc::strong_count(&record.unresolved) == 1 && !self.budget.is_spent() {
                let (rule, message) = if record.has_send {
                    (
                        NEEDS_BUFFERING,
                        "these calls return only if MPI buffers a send",
                    )
                } else {
                    (
                        NEEDS_EARLY_RETURN,
                        "these calls return only if a collective does not wait for all its members",
                    )
                };
                self.log.note(rule, message, record.parts);
            }
        }
    }
}

/// Looks at the ranks from time to time, for those that spin instead of waiting.
pub struct PollWatch {
    checker: &'static Checker,
    looked_at: Instant,
    /// Each rank's calls, traffic, polls and busy polls at that time.
    counts: FxHashMap<u32, [u64; 4]>,
    /// For how many samples ranks have made calls but no traffic, have only waited or polled, and
    /// have not even worked between polls.
    streaks: [u32; 3],
}

impl PollWatch {
    /// Starts to watch.
    pub fn new(checker: &'static Checker) -> Self {
        Self {
            checker,
            looked_at: Instant::now(),
            counts: FxHashMap::default(),
            streaks: [0; 3],
        }
    }

    /// Whether the job should be ended as deadlocked. It may be asked as often as one likes.
    pub fn suspects_deadlock(&mut self, now: Instant, is_parked: impl Fn(u32) -> bool) -> bool {
        let checker = self.checker;
        if now.saturating_duration_since(self.looked_at) < checker.patience / SAMPLES {
            return false;
        }
        self.looked_at = now;
        let (mut has_calls, mut has_traffic) = (false, false);
        let (mut all_wait, mut all_idle, mut pollers) = (true, true, Vec::new());
        for (rank, shared) in checker.every_rank() {
            let before = self.counts.entry(rank).or_default();
            let Activity {
                calls,
                traffic,
                polls,
                busy_polls,
                has_ended,
                ..
            } = &shared.activity;
            let now = [calls, traffic, polls, busy_polls].map(|count| count.load(Relaxed));
            let [calls, traffic, polls, busy_polls] = std::array::from_fn(|i| now[i] - before[i]);
            *before = now;
            has_calls |= calls > 0;
            has_traffic |= traffic > 0;

            // One that has been asked may need a while for each look at its memory.
            let is_polling = polls > 0 || *shared.activity.verdict.lock() == Verdict::Asked;
            pollers.extend(is_polling.then_some(&shared.activity.verdict));
            all_wait &= is_polling || has_ended.load(Relaxed) || is_parked(rank);
            all_idle &= 4 * busy_polls <= polls;
        }
        let only_polls =
            checker.is_alone && !pollers.is_empty() && all_wait && !has_calls && !has_traffic;
        let holds = [
            has_calls && !has_traffic,
            only_polls,
            only_polls && all_idle,
        ];
        for (streak, holds) in self.streaks.iter_mut().zip(holds) {
            *streak = if holds { streak.saturating_add(1) } else { 0 };
        }
        let [spins, polls, _] = self.streaks.map(|streak| streak >= SAMPLES);
        // A rank may spin on a window, for something that a held rank is to store there.
        if spins && checker.release(false) || polls && checker.relieve() {
            self.streaks = [0; 3];
        }
        if pollers
            .iter()
            .any(|verdict| *verdict.lock() == Verdict::Works)
        {
            self.streaks[2] = 0;
        }
        if self.streaks[2] < SAMPLES {
            for (_, shared) in checker.every_rank() {
                *shared.activity.verdict.lock() = Verdict::NotAsked;
            }
            return false;
        }
        let mut all_repeat = true;
        for mut verdict in pollers.into_iter().map(Mutex::lock) {
            if *verdict == Verdict::NotAsked {
                *verdict = Verdict::Asked;
            }
            all_repeat &= *verdict == Verdict::Repeats;
        }
        checker.stalls.is_suspected.fetch_or(all_repeat, Relaxed);
        all_repeat
    }
}
