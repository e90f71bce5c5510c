//! The messages that have been sent to a rank and not received, and those that never will be.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wasmpi_engine::Completion;
use wasmpi_engine::events::SiteId;
use wasmpi_marshal::PeerBuffer;

use super::budget::Share;
use super::clock::{Clock, SharedClock};
use super::log::{Part, items};
use super::races::Decision;
use super::stalls::{Held, Suspicion};
use super::{Checker, MOST_UNRECEIVED, Rule, at};
use crate::{Finding, Kind, Location, Site};

const LOST_MESSAGE: Rule = Rule(
    Kind::LostMessage,
    "each send needs a receive with the same tag and communicator",
);
const LOST: &str = "a message is never received: its receiver has ended";

/// Messages that agree on these match in the order in which they were sent.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Channel {
    pub(super) context: u64,
    pub(super) sender: u32,
    pub(super) tag: i32,
}

/// A message that no receive has matched.
pub(super) struct Letter {
    pub(super) channel: Channel,
    pub(super) site: SiteId,
    /// The wildcard matches that its sender had heard of.
    pub(super) clock: Clock,
    /// The same for accesses to windows.
    pub(super) accesses: Clock,
    /// What a synchronous send hears of those from its receiver.
    pub(super) reply: Option<SharedClock>,
    /// Its place among its receiver's messages.
    pub(super) serial: u64,
    pub(super) destination: i32,
    pub(super) communicator: Arc<str>,
    pub(super) data: PeerBuffer,
    pub(super) completion: Completion,
    /// How many receives its receiver had posted.
    pub(super) posted_before: u64,
    pub(super) held: Held,
    pub(super) _room: Option<super::attached::Room>,
    pub(super) _share: Share,
}

impl Letter {
    pub(super) fn part(&self) -> Part {
        let Self {
            destination,
            communicator,
            ..
        } = self;
        let (tag, items) = (self.channel.tag, items(&self.data));
        let detail = format!("to {destination}, tag {tag}, {communicator}, {items}");
        Part::new(self.channel.sender, self.site, detail)
    }
}

/// What has been sent to one rank.
#[derive(Default)]
pub(super) struct Inbox {
    letters: FxHashMap<Channel, VecDeque<Letter>>,
    sent: u64,
    /// How many receives and probes the rank has begun.
    pub(super) posted: u64,
    /// Its latest matches of a wildcard.
    pub(super) decisions: VecDeque<Decision>,
    pub(super) is_closed: bool,
}

impl Inbox {
    /// Files the message that `make` gives for the next serial number, and returns that number.
    pub(super) fn push(&mut self, make: impl FnOnce(&Self, u64) -> Letter) -> u64 {
        self.sent += 1;
        let letter = make(self, self.sent);
        let queue = self.letters.entry(letter.channel);
        queue
            .or_insert_with(|| VecDeque::with_capacity(1))
            .push_back(letter);
        self.sent
    }

    pub(super) fn oldest(&self, channel: Channel) -> Option<&Letter> {
        self.letters.get(&channel)?.front()
    }

    pub(super) fn find(&mut self, channel: Channel, serial: u64) -> Option<&mut Letter> {
        let queue = self.letters.get_mut(&channel)?;
        let place = queue.binary_search_by_key(&serial, |letter| letter.serial);
        queue.get_mut(place.ok()?)
    }

    /// The message with this serial number or, failing that, the oldest of the channel.
    pub(super) fn take(&mut self, channel: Channel, serial: u64) -> Option<Letter> {
        let Entry::Occupied(mut queue) = self.letters.entry(channel) else {
            return None;
        };
        let place = (queue.get()).binary_search_by_key(&serial, |letter| letter.serial);
        let letter = queue.get_mut().remove(place.unwrap_or(0));
        if queue.get().is_empty() {
            queue.remove();
        }
        letter
    }

    /// Nothing here will be received, so no sender should wait for that.
    pub(super) fn close(&mut self) {
        self.is_closed = true;
        (self.letters.values_mut().flatten()).for_each(|letter| letter.held.let_go());
    }

    pub(super) fn is_empty(&self) -> bool {
        self.letters.is_empty()
    }

    /// Offers each held send to `suspicion`.
    pub(super) fn release(&mut self, suspicion: &mut Suspicion<'_>) {
        for letter in self.letters.values_mut().flatten() {
            if suspicion.wants(letter.channel.sender, &letter.held) {
                let part = letter.part();
                suspicion.take(&mut letter.held, part, false);
            }
        }
    }
}

/// The finding for sends that wait for a rank that has ended.
pub fn lost_message(sends: impl IntoIterator<Item = Location>) -> Finding {
    Finding::of_kind(LOST_MESSAGE.0, LOST)
        .at(sends)
        .with_help(LOST_MESSAGE.1)
}

impl Checker {
    pub(super) fn note_lost(&self, letter: &Letter) {
        self.log.note(LOST_MESSAGE, LOST, [letter.part()]);
    }

    /// Notes the lost messages, and returns a few of those whose receiver had not ended.
    pub(super) fn conclude_messages(&self, resolve: &dyn Fn(SiteId) -> Site) -> Vec<String> {
        let mut unreceived = Vec::new();
        for (rank, shared) in self.every_rank().filter(|_| !self.budget.is_spent()) {
            let inbox = shared.inbox.lock();
            let mut oldest: Vec<&Letter> =
                inbox.letters.values().filter_map(VecDeque::front).collect();
            oldest.sort_by_key(|letter| (letter.channel.sender, letter.serial));
            for letter in oldest {
                self.note_races(rank, &inbox.decisions, letter, u64::MAX);
                if inbox.is_closed {
                    self.note_lost(letter);
                } else if unreceived.len() < MOST_UNRECEIVED {
                    let Channel { sender, tag, .. } = letter.channel;
                    unreceived.push(format!(
                        "rank {rank} has not received what rank {sender} sent with tag {tag} on {}{}",
                        letter.communicator,
                        at(&resolve(letter.site))
                    ));
                }
            }
        }
        unreceived
    }
}
