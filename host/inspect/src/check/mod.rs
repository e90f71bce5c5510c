//! `wasmpi check`: reads each rank's events, and finds the mistakes that one run can show.
//!
//! A [`Checker`] is what the ranks of a node share, and each rank has an observer that keeps the
//! rest. The checker changes one thing about a run: a standard send completes only once it is
//! matched, and a collective only once every member has joined. MPI allows both, and [`stalls`]
//! undoes them when they stop the job.

mod accesses;
mod agreement;
mod attached;
mod budget;
mod clock;
mod collectives;
mod errors;
mod files;
mod holdings;
mod inbox;
mod ledger;
mod log;
mod memory;
mod messages;
mod observer;
mod payload;
mod pending;
mod polling;
mod portability;
mod races;
mod stalls;
mod terms;
mod variables;
mod window_races;

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wasmpi_engine::Placement;
use wasmpi_engine::events::{Observer, SiteId};

use self::budget::Budget;
use self::clock::Clock;
use self::collectives::Meetings;
pub use self::errors::{classify, drop_repeated_errors};
use self::files::Writes;
use self::inbox::Inbox;
pub use self::inbox::lost_message;
pub use self::ledger::{Ledger, audit};
use self::log::Log;
pub use self::log::merge;
pub use self::memory::*;
use self::observer::RankChecker;
use self::races::Races;
pub use self::races::{Choice, Schedule, Wildcard};
pub use self::stalls::PollWatch;
use self::stalls::{Activity, Stalls};
pub use self::variables::{CType, Field, Shape};
use self::window_races::WindowRaces;
use crate::{Finding, Kind, Site};

/// How many of each kind [`Conclusion::unreceived`] holds.
const MOST_UNRECEIVED: usize = 3;

/// What the user can set.
#[derive(Clone, Debug)]
pub struct Settings {
    /// How long ranks may do nothing but poll.
    pub patience: Duration,
    /// The senders that certain wildcard receives must match.
    pub choices: Vec<Choice>,
}

/// Gives the type that a pointer points at, from the address of its type marker.
pub type TypeFinder = Box<dyn Fn(i64) -> Option<&'static CType> + Send>;

/// The checker of one node.
pub struct Checker {
    patience: Duration,
    placement: Placement,
    /// Whether the job has no other node.
    is_alone: bool,
    /// Of the ranks that this node started with, and of those that were spawned here.
    shared: Box<[Shared]>,
    spawned: RwLock<BTreeMap<u32, &'static Shared>>,
    meetings: Mutex<Meetings>,
    writes: Mutex<Writes>,
    ledger: Mutex<ledger::Draft>,
    races: Races,
    window_races: WindowRaces,
    stalls: Stalls,
    budget: Budget,
    log: Log,
}

/// The part of a rank's state that others reach.
#[derive(Default)]
#[repr(align(128))]
struct Shared {
    inbox: Mutex<Inbox>,
    clock: Mutex<Clock>,
    activity: Activity,
}

/// What a checker knows when its ranks have ended.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Conclusion {
    /// The mistakes.
    pub findings: Vec<Finding>,
    /// A few messages and collectives that still waited for a rank, in words. They often explain a deadlock.
    pub unreceived: Vec<String>,
    /// How wildcards were matched.
    pub schedule: Option<Schedule>,
    /// Whether the job was ended because its ranks only polled.
    pub is_suspected: bool,
}

impl Checker {
    /// A checker for one node of a job. With `is_repeatable` it keeps the [`Schedule`].
    pub fn new(settings: &Settings, placement: Placement, is_repeatable: bool) -> Self {
        let choices: FxHashMap<_, _> = (settings.choices.iter())
            .map(|choice| ((choice.rank, choice.index), choice.source))
            .collect();
        let checker = Self {
            patience: settings.patience,
            is_alone: placement.nodes() == 1,
            shared: placement.local_ranks().map(|_| Shared::default()).collect(),
            spawned: RwLock::default(),
            placement,
            meetings: Mutex::default(),
            writes: Mutex::default(),
            ledger: Mutex::default(),
            races: Races::new(choices, is_repeatable),
            window_races: WindowRaces::default(),
            stalls: Stalls::default(),
            budget: Budget::default(),
            log: Log::default(),
        };
        if !checker.is_alone {
            checker.log.unchecked(
                "between nodes, races of messages and in windows, endless polling and lost buffered sends are not looked for",
                "run all ranks on one node to check everything; here, a program that relies on buffering ends in a deadlock",
            );
        }
        checker
    }

    /// The reader of one rank's events.
    pub fn observer(&'static self, rank: u32, memory: Memory) -> Box<dyn Observer> {
        Box::new(RankChecker::new(self, rank, memory))
    }

    /// Ends the checks. `resolve` spells out a site.
    pub fn conclude(&self, is_deadlocked: bool, resolve: &dyn Fn(SiteId) -> Site) -> Conclusion {
        let mut unreceived = self.conclude_messages(resolve);
        unreceived.extend(self.conclude_meetings(is_deadlocked, resolve));
        self.conclude_stalls();
        let mut findings = self.log.findings(resolve);
        findings.retain(|finding| !holdings::is_the_librarys(finding));
        Conclusion {
            findings,
            unreceived,
            schedule: self.schedule(is_deadlocked),
            is_suspected: self.stalls.is_suspected(),
        }
    }

    /// None for a rank of another node.
    fn shared(&self, rank: u32) -> Option<&Shared> {
        let place = rank.wrapping_sub(self.placement.local_ranks().start);
        self.shared.get(place as usize).or_else(|| {
            // A message may be sent to a spawned rank before that has started.
            (self.placement.node_of(rank) == self.placement.here()).then(|| {
                *(self.spawned.write().entry(rank)).or_insert_with(|| Box::leak(Box::default()))
            })
        })
    }

    fn every_rank(&self) -> impl Iterator<Item = (u32, &Shared)> {
        let spawned = self.spawned.read().clone();
        let spawned = spawned
            .into_iter()
            .map(|(rank, shared)| (rank, shared as &Shared));
        self.placement
            .local_ranks()
            .zip(&self.shared)
            .chain(spawned)
    }
}

/// ` at ring.c:21`, if the line is known.
fn at(site: &Site) -> String {
    match (&site.file, site.line) {
        (Some(file), Some(line)) => format!(" at {file}:{line}"),
        _ => String::new(),
    }
}

/// A mistake that the checker can find, and what it advises.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Rule(Kind, &'static str);
