//! Finds the accesses to a window's memory that conflict, in no defined order.
//!
//! Each access leaves a [`record`] in its target's [`shadow`], which says when it was over: a load
//! or a store at once, and a one-sided access when a synchronization completed it. A later access
//! races with it unless its rank has heard of that moment, through messages and collectives
//! ([`order`]) or through the window's own [`epochs`].

mod epochs;
mod order;
mod record;
mod remote;
mod shadow;
mod touches;
mod window;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use wasmpi_engine::Rank;
use wasmpi_engine::events::{Call, Event, MemoryEvent, Outcome, SiteId, Synchronization};
use wasmpi_marshal::{Datatype, Tiling};

use self::epochs::Membership;
use self::order::Awaited;
pub(super) use self::order::Exchange;
use self::record::{Conflict, Effect, Record, Stamp};
use self::shadow::{Race, Shadow};
use self::touches::Touches;
use self::window::{Footprint, Window};
use super::clock::{Clock, SharedClock};
use super::log::Part;
use super::observer::RankChecker;
use super::{Checker, Rule};
use crate::Kind;

const UNORDERED: Rule = Rule(
    Kind::WindowRace,
    "put a fence between them, or complete the first and then tell the other rank by a message or a barrier, or hold exclusive locks",
);
const INCOMPLETE: Rule = Rule(
    Kind::WindowRace,
    "the accesses of one epoch happen in any order; complete the first with a fence, MPI_Win_flush or MPI_Win_unlock",
);
const UNLIKE_ELEMENTS: Rule = Rule(
    Kind::WindowRace,
    "accumulates are atomic only among those with the same predefined datatype, whose elements coincide",
);
const UNLIKE_OPERATORS: Rule = Rule(
    Kind::WindowRace,
    "accumulates from several ranks at once must have the same operator, or MPI_NO_OP",
);
const POLLING: Rule = Rule(
    Kind::NonPortable,
    "to wait for a flag, call MPI_Win_sync between the loads, or use MPI_Fetch_and_op with MPI_NO_OP; to read a result, wait for the other rank by a barrier",
);

/// A clock has a place for each rank that has a window.
const MOST_RANKS: usize = 1024;

/// What the ranks of a node share.
#[derive(Default)]
pub(super) struct WindowRaces {
    /// The windows that not all members have got yet, by context, with how many have.
    new_windows: Mutex<FxHashMap<u64, (Arc<Window>, u32)>>,
    places: AtomicUsize,
    footprint: Footprint,
    /// Ranks can also signal by publishing names.
    names: SharedClock,
    has_given_up: AtomicBool,
}

/// One rank's own part.
#[derive(Default)]
pub(super) struct Accessor {
    pub(super) clock: Clock,
    place: Option<usize>,
    /// By handle.
    windows: FxHashMap<u32, Membership>,
    touches: Touches,
    /// Only such a build describes its buffers, as it does that of a window.
    is_checked_build: bool,
    /// By request.
    awaited: FxHashMap<u32, Awaited>,
    persistent: FxHashMap<u32, Exchange>,
    /// What the request of the current access is to complete.
    issued: Option<Awaited>,
    reported: FxHashSet<(SiteId, SiteId, Conflict)>,
}

impl Accessor {
    /// A moment of which no other rank has heard.
    fn now(&mut self) -> Stamp {
        (self.place).map_or(Stamp::PAST, |it| Stamp::new(it, self.clock.tick(it)))
    }
}

/// Visits the runs of the first `len` bytes of items from `start`, unless they are out of all range.
fn for_each_run(start: i64, datatype: &Datatype, len: usize, mut visit: impl FnMut(Range<i64>)) {
    // Items may start below 0, which a file's may not.
    const BIAS: i64 = 1 << 60;
    let tiling = Tiling::new(start.saturating_add(BIAS) as u64, datatype);
    if let Ok(selection) = tiling.select(0, len) {
        selection.for_each_run(|start, len| {
            let start = start as i64 - BIAS;
            visit(start..start + len as i64);
        });
    }
}

impl Checker {
    /// Where a way of hearing is not followed, accesses that are in order would seem to race.
    fn finds_window_races(&self) -> bool {
        self.is_alone && !self.budget.is_spent() && !self.window_races.has_given_up.load(Relaxed)
    }
}

impl RankChecker {
    /// Sees each event before the checks that pass the rank's clock on.
    pub(super) fn observe_windows(&mut self, mpi: &Rank, event: &Event<'_>) {
        match *event {
            Event::Memory(MemoryEvent::Touch(touch)) => self.touch(touch),
            Event::Enter {
                call: Call::Describe { .. },
                ..
            } => self.accessor.is_checked_build = true,
            Event::Enter { call, .. } if call.is_local() => {}
            Event::Enter { site, call } => self.enter_windows(mpi, site, call),
            Event::Leave(outcome) => self.leave_windows(mpi, outcome),
            Event::Completed(request) => self.hear_from(mpi, request),
            Event::Exit { .. } => self.record_touches(false),
            _ => {}
        }
    }

    fn enter_windows(&mut self, mpi: &Rank, site: SiteId, call: &Call) {
        self.record_touches(matches!(call, Call::Epoch(_, Synchronization::Sync)));
        match *call {
            Call::Epoch(window, step) => self.release(window, step),
            Call::Access(access) => self.record_access(mpi, site, access),
            Call::FreeWindow(window) => self.part_from(window),
            Call::Start(ref requests) => self.start_exchanges(requests),
            Call::Synchronize => (self.checker.window_races.names).release(&self.accessor.clock),
            _ => {}
        }
    }

    fn leave_windows(&mut self, mpi: &Rank, outcome: Outcome) {
        match self.call {
            Call::Access(access) => self.settle_access(mpi, access, outcome),
            _ if outcome.has_failed || outcome.is_fruitless => {}
            Call::Epoch(window, step) if outcome.is_paused => {
                self.acquire_after(outcome.value, window, step)
            }
            _ if outcome.is_paused => {}
            Call::Epoch(window, step) => self.acquire(mpi, self.site, window, step),
            Call::Attach(window, start, size) => self.watch_attached(mpi, window, start, size),
            Call::Detach(window, start) => self.forget_attached(window, start),
            Call::Abandon(request) => self.forget_request(request),
            Call::Synchronize => {
                (self.checker.window_races.names).acquire(&mut self.accessor.clock)
            }
            // The call that gives a shared window only resumes the one that asked for it.
            _ => self.adopt(mpi, outcome.value),
        }
    }

    /// For any value that a call returns, which may be a new window.
    fn adopt(&mut self, mpi: &Rank, handle: u32) {
        let (checker, races) = (self.checker, &self.checker.window_races);
        let Some(view) = mpi.window_view(handle) else {
            return;
        };
        if self.accessor.windows.contains_key(&handle) || !checker.finds_window_races() {
            return;
        }
        let place =
            *(self.accessor.place).get_or_insert_with(|| races.places.fetch_add(1, Relaxed));
        let (context, members) = (view.context(), view.members());
        let places = checker.shared.len().max(members as usize).min(MOST_RANKS);
        let mut new_windows = races.new_windows.lock();
        let window = new_windows.remove(&context).or_else(|| {
            let window = Window::new(members as usize, places, &races.footprint)?;
            Some((Arc::new(window), 0))
        });
        let Some((window, adopted)) = window.filter(|_| place < MOST_RANKS) else {
            races.has_given_up.store(true, Relaxed);
            return checker.log.unchecked(
                "races in windows are looked for on only 1024 ranks, and in 256 MiB",
                "check with fewer ranks or fewer windows",
            );
        };
        if adopted + 1 < members {
            new_windows.insert(context, (window.clone(), adopted + 1));
        }
        drop(new_windows);
        (self.accessor.windows).insert(handle, Membership::new(window, view.me()));
        self.watch_parts(mpi, handle, members);
    }

    /// Adds an access to the bytes of a member, and notes a race that it is in.
    fn record(&mut self, window: u32, member: u32, bytes: Range<i64>, new: &Record) {
        let (checker, accessor) = (self.checker, &mut self.accessor);
        let Some(own) = accessor.windows.get(&window) else {
            return;
        };
        let target = own.window.members.get(member as usize);
        let Some(target) = target.filter(|_| checker.finds_window_races()) else {
            return;
        };
        let mut history = target.history.lock();
        let (before, footprint) = (history.shadow.footprint(), &checker.window_races.footprint);
        // Nobody leaves a fence before all have entered it, so all earlier accesses are over.
        if history.fence < own.fence {
            (history.fence, history.shadow) = (own.fence, Shadow::default());
        }
        let race = history.shadow.add(bytes, new, &accessor.clock);
        if let Some(race) = &race
            && race.conflict == Conflict::Polling
            && new.effect.is_peek()
        {
            let poll = Record {
                effect: Effect::Poll,
                ..new.clone()
            };
            history
                .shadow
                .add(race.bytes.clone(), &poll, &accessor.clock);
            own.window.flags.acquire(&mut accessor.clock);
        }
        let after = history.shadow.footprint();
        if after != before && !footprint.resize(before, after) {
            footprint.resize(after, 0);
            history.shadow = Shadow::default();
            if !std::mem::replace(&mut history.has_overflowed, true) {
                checker.log.unchecked(
                    "the records of accesses to windows passed 256 MiB, and some were forgotten",
                    "check a problem with fewer scattered accesses",
                );
            }
        }
        drop(history);
        if let Some(race) = race
            && (accessor.reported).insert((race.earlier.site, new.site, race.conflict))
        {
            self.note_race(&race, new, member);
        }
    }

    fn note_race(&self, race: &Race, later: &Record, member: u32) {
        let (rule, how) = match race.conflict {
            Conflict::Plain if race.earlier.rank == later.rank => {
                (INCOMPLETE, "before an earlier access is complete")
            }
            Conflict::Plain => (UNORDERED, "by two ranks in no defined order"),
            Conflict::Polling => (POLLING, "by a load while an accumulate may be under way"),
            Conflict::Elements => (UNLIKE_ELEMENTS, "as unlike elements at once"),
            Conflict::Operators => (UNLIKE_OPERATORS, "with two operators at once"),
        };
        let (first, last) = (race.bytes.start, race.bytes.end - 1);
        let message =
            format_args!("bytes {first} to {last} of rank {member}'s window are accessed {how}");
        let parts = [&race.earlier, later].map(|it| Part::new(it.rank, it.site, it.effect));
        self.checker.log.note(rule, message, parts);
    }
}
