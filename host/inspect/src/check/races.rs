//! Finds the wildcard receives that could have matched another sender, and steers them there.
//!
//! A message races with a wildcard match unless its sender had heard of that match, through any
//! chain of messages and collectives. A vector clock tells. It has a place only for each rank that
//! matches wildcards, so other programs pay nothing for it.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wasmpi_engine::events::{Selection, SiteId};

use super::clock::Clock;
use super::inbox::{Channel, Letter};
use super::log::Part;
use super::observer::RankChecker;
use super::{Checker, Rule};
use crate::Kind;

const RACE: Rule = Rule(
    Kind::MessageRace,
    "if the order matters, name the source or use another tag; `wasmpi check --explore 20` tries other matches",
);
const MOST_WILDCARD_RANKS: usize = 256;
/// A message is compared with this many of its receiver's latest wildcard matches.
const REMEMBERED_DECISIONS: usize = 64;
const MOST_SCHEDULED: usize = 10_000;

/// Makes one wildcard receive or probe match one sender.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Choice {
    /// The world rank that receives.
    pub rank: u32,
    /// Which of its wildcards, from 1. A probe counts if it finds a message.
    pub index: u32,
    /// The world rank that sends.
    pub source: u32,
}

/// How one wildcard was matched.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Wildcard {
    /// The match.
    #[serde(flatten)]
    pub choice: Choice,
    /// The other senders that it could have matched.
    pub others: Vec<u32>,
}

/// The wildcard matches of a repeatable run.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Schedule {
    /// The first of them, in the order in which they happened.
    pub wildcards: Vec<Wildcard>,
    /// False if the job stopped only because a choice could not be met.
    pub is_feasible: bool,
}

pub(super) struct Races {
    choices: FxHashMap<(u32, u32), u32>,
    places: AtomicUsize,
    schedule: Option<Mutex<Vec<Wildcard>>>,
    /// Ranks can signal through any window, so each synchronization hears of all before it.
    windows: Mutex<Clock>,
}

impl Races {
    pub(super) fn new(choices: FxHashMap<(u32, u32), u32>, is_repeatable: bool) -> Self {
        Self {
            choices,
            places: AtomicUsize::new(0),
            schedule: is_repeatable.then(Mutex::default),
            windows: Mutex::default(),
        }
    }
}

/// What a receive or a probe asks for.
pub(super) struct Request {
    pub(super) site: SiteId,
    /// Its place among the rank's requests.
    pub(super) serial: u64,
    tag: i32,
    /// Its place among the rank's wildcards, if it accepts any source.
    index: Option<u32>,
    is_steered: bool,
}

/// One rank's own part.
#[derive(Default)]
pub(super) struct Wildcards {
    counted: u32,
    /// Its place in every clock.
    place: Option<usize>,
    /// The sender of its latest wildcard match.
    asker: Option<u32>,
    /// Its latest probe that has found nothing yet.
    pub(super) probe: Option<Request>,
    /// The messages that probes took, by their handles.
    pub(super) taken: FxHashMap<u32, Letter>,
}

impl Wildcards {
    pub(super) fn count(&mut self, request: &Request) {
        self.counted = self.counted.wrapping_add(request.index.is_some().into());
    }
}

/// A wildcard's match.
pub(super) struct Decision {
    site: SiteId,
    serial: u64,
    /// The tag that was asked for.
    tag: i32,
    channel: Channel,
    sent_at: SiteId,
    /// The receiver's place in clocks, and its count there.
    tick: (usize, u64),
    /// Whether the receiver replied to the sender before its next wildcard, as a server does.
    is_answered: bool,
    scheduled: Option<usize>,
}

impl RankChecker {
    /// Describes a receive or a probe, and narrows it if a choice says so.
    pub(super) fn request(&mut self, selection: Selection<'_>) -> Request {
        self.shared.activity.begin_operation();
        let index = (selection.source.get() < 0).then_some(self.wildcards.counted.wrapping_add(1));
        let chosen = index.and_then(|index| self.checker.races.choices.get(&(self.rank, index)));
        let chosen = chosen.and_then(|&source| selection.communicator.rank_of(source));
        if let Some(source) = chosen {
            selection.source.set(source);
            self.shared.activity.steered.fetch_add(1, Relaxed);
        }
        let mut inbox = self.shared.inbox.lock();
        inbox.posted += 1;
        Request {
            site: self.site,
            serial: inbox.posted,
            tag: selection.tag,
            index,
            is_steered: chosen.is_some(),
        }
    }

    pub(super) fn end_request(&self, request: &Request) {
        if request.is_steered {
            self.shared.activity.steered.fetch_sub(1, Relaxed);
        }
    }

    /// Learns what the sender of a message knew, and counts the match if it is a wildcard's.
    pub(super) fn hear(
        &mut self,
        clock: &Clock,
        request: &Request,
        channel: Channel,
        sent_at: SiteId,
    ) {
        let Checker {
            races,
            log,
            is_alone,
            ..
        } = self.checker;
        self.shared.clock.lock().join(clock);
        // What ranks hear through another node is not known.
        let Some(index) = request.index.filter(|_| *is_alone) else {
            return;
        };
        let place =
            *(self.wildcards.place).get_or_insert_with(|| races.places.fetch_add(1, Relaxed));
        if place >= MOST_WILDCARD_RANKS {
            return log.unchecked(
                "message races are looked for on only 256 of the ranks that receive from any source",
                "check with fewer ranks",
            );
        }
        let scheduled = races.schedule.as_ref().and_then(|schedule| {
            let mut schedule = schedule.lock();
            (schedule.len() < MOST_SCHEDULED).then(|| {
                let choice = Choice {
                    rank: self.rank,
                    index,
                    source: channel.sender,
                };
                schedule.push(Wildcard {
                    choice,
                    others: Vec::new(),
                });
                schedule.len() - 1
            })
        });
        let decision = Decision {
            site: request.site,
            serial: request.serial,
            tag: request.tag,
            channel,
            sent_at,
            tick: (place, self.shared.clock.lock().tick(place)),
            is_answered: false,
            scheduled,
        };
        self.wildcards.asker = Some(channel.sender);
        let decisions = &mut self.shared.inbox.lock().decisions;
        if decisions.len() == REMEMBERED_DECISIONS {
            decisions.pop_front();
        }
        decisions.push_back(decision);
    }

    /// For a rank that sends to `receiver`.
    pub(super) fn answer(&mut self, receiver: u32) {
        if self
            .wildcards
            .asker
            .take_if(|asker| *asker == receiver)
            .is_some()
            && let Some(latest) = self.shared.inbox.lock().decisions.back_mut()
        {
            latest.is_answered = true;
        }
    }

    pub(super) fn look_for_races(&self, letter: &Letter, request: &Request) {
        if self.wildcards.place.is_some() {
            let inbox = self.shared.inbox.lock();
            (self.checker).note_races(self.rank, &inbox.decisions, letter, request.serial);
        }
    }

    pub(super) fn share_window_clock(&self) {
        let (mut windows, mut own) = (self.checker.races.windows.lock(), self.shared.clock.lock());
        windows.join(&own);
        own.join(&windows);
    }
}

impl Checker {
    /// Notes the earlier matches that `letter` could have had, in place of the request numbered
    /// `serial`.
    pub(super) fn note_races(
        &self,
        rank: u32,
        decisions: &VecDeque<Decision>,
        letter: &Letter,
        serial: u64,
    ) {
        let Channel {
            context,
            sender,
            tag,
        } = letter.channel;
        let unheard = (decisions.iter().rev())
            .take_while(|Decision { tick, .. }| letter.clock.at(tick.0) < tick.1);
        let rivals = unheard.filter(|decision| {
            decision.serial < serial
                && decision.channel.context == context
                && decision.channel.sender != sender
                && (decision.tag < 0 || decision.tag == tag)
        });
        let mut noted = None;
        for decision in rivals {
            if let (Some(schedule), Some(place)) = (&self.races.schedule, decision.scheduled) {
                let others = &mut schedule.lock()[place].others;
                if !others.contains(&sender) {
                    others.push(sender);
                }
            }
            let sites = Some((decision.site, decision.sent_at));
            if !decision.is_answered && std::mem::replace(&mut noted, sites) != sites {
                let parts = [
                    Part::new(rank, decision.site, "from any rank"),
                    Part::new(decision.channel.sender, decision.sent_at, ""),
                    Part::new(sender, letter.site, ""),
                ];
                let message = "a receive from any source could have matched another sender";
                self.log.note(RACE, message, parts);
            }
        }
    }

    pub(super) fn schedule(&self, is_deadlocked: bool) -> Option<Schedule> {
        let is_starved = |(_, shared): (u32, &super::Shared)| {
            shared.activity.steered.load(Relaxed) > 0 && !shared.inbox.lock().is_empty()
        };
        let is_feasible = !(is_deadlocked && self.every_rank().any(is_starved));
        let wildcards = self.races.schedule.as_ref()?.lock().clone();
        Some(Schedule {
            wildcards,
            is_feasible,
        })
    }
}
