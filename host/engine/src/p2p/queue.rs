//! Receives that wait for messages, or messages that wait for receives, in order of arrival.
//!
//! Most matches are at the front, and cost no hashing. Past the first few entries a search uses an
//! index that is built as needed, so a match never costs more for a longer queue.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::Peer;
use crate::abi::{ANY_SOURCE, ANY_TAG};
use crate::transport::Envelope;

const SCANNED: usize = 8;

/// What a message has, or what a receive accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pattern {
    pub(crate) context: u64,
    pub(crate) source: i32,
    pub(crate) tag: i32,
}

impl Pattern {
    #[inline]
    pub(crate) fn of(message: &Envelope) -> Self {
        Self {
            context: message.context,
            source: message.source as i32,
            tag: message.tag as i32,
        }
    }

    #[inline]
    pub(crate) fn peer(self) -> Peer {
        let (rank, tag) = (self.source, self.tag);
        Peer { rank, tag }
    }

    #[inline]
    pub(super) fn accepts(self, message: Self) -> bool {
        self == message.widen(self.wildcards())
    }

    /// One bit for each of its fields that is a wildcard.
    #[inline]
    fn wildcards(self) -> usize {
        usize::from(self.source == ANY_SOURCE) | usize::from(self.tag == ANY_TAG) << 1
    }

    #[inline]
    fn widen(mut self, wildcards: usize) -> Self {
        if wildcards & 1 != 0 {
            self.source = ANY_SOURCE;
        }
        if wildcards & 2 != 0 {
            self.tag = ANY_TAG;
        }
        self
    }
}

/// Serial numbers by widened pattern. Removed entries are dropped when a search meets them.
#[derive(Default)]
struct Index {
    serials: FxHashMap<Pattern, VecDeque<usize>>,
    len: usize,
    /// The first serial number that is not indexed yet.
    end: usize,
}

struct Entry<T> {
    /// Counts up from 1. Unlike a serial number, it stays the same when gaps are closed.
    ticket: u64,
    item: Option<(Pattern, T)>,
}

pub(crate) struct Queue<T> {
    /// An entry removed from the middle leaves a gap, so that serial numbers stay valid.
    entries: VecDeque<Entry<T>>,
    last_ticket: u64,
    first_serial: usize,
    live: usize,
    /// A bit for each set of wildcards that an entry has had since the queue was last empty.
    wildcards: u8,
    /// One for each set of wildcards.
    indexes: Option<Box<[Index; 4]>>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self {
            entries: VecDeque::new(),
            last_ticket: 0,
            first_serial: 0,
            live: 0,
            wildcards: 0,
            indexes: None,
        }
    }
}

impl<T> Queue<T> {
    /// Returns the entry's ticket.
    #[inline]
    pub(crate) fn push(&mut self, pattern: Pattern, value: T) -> u64 {
        self.last_ticket += 1;
        self.entries.push_back(Entry {
            ticket: self.last_ticket,
            item: Some((pattern, value)),
        });
        self.wildcards = if self.live == 0 { 0 } else { self.wildcards } | 1 << pattern.wildcards();
        self.live += 1;
        self.last_ticket
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.live == 0
    }

    /// In a queue of messages, the place of the oldest that `receive` accepts.
    #[inline]
    pub(crate) fn find_message(&mut self, receive: Pattern) -> Option<usize> {
        self.scan(|message| receive.accepts(message))
            .unwrap_or_else(|| self.look_up(receive.wildcards(), receive))
    }

    /// In a queue of receives, the place of the oldest that accepts `message`.
    #[inline]
    pub(crate) fn find_receive(&mut self, message: Pattern) -> Option<usize> {
        let scanned = self.scan(|receive| receive.accepts(message));
        scanned.unwrap_or_else(|| {
            let present = self.wildcards;
            (0..4)
                .filter(|wildcards| present & 1 << wildcards != 0)
                .filter_map(|wildcards| self.look_up(0, message.widen(wildcards)))
                .min()
        })
    }

    /// The answer, if the first few entries settle it.
    #[inline]
    fn scan(&self, matches: impl Fn(Pattern) -> bool) -> Option<Option<usize>> {
        let len = self.entries.len();
        let place = (0..len.min(SCANNED))
            .find(|&place| matches!(&self.entries[place].item, Some((key, _)) if matches(*key)));
        (place.is_some() || len <= SCANNED).then_some(place)
    }

    #[inline(never)]
    fn look_up(&mut self, wildcards: usize, key: Pattern) -> Option<usize> {
        let (entries, first) = (&self.entries, self.first_serial);
        let index = &mut self.indexes.get_or_insert_default()[wildcards];
        if index.len > 4 * entries.len() {
            *index = Index::default();
        }
        for serial in index.end.max(first)..first + entries.len() {
            if let Some((pattern, _)) = &entries[serial - first].item {
                let serials = index.serials.entry(pattern.widen(wildcards)).or_default();
                serials.push_back(serial);
                index.len += 1;
            }
        }
        index.end = first + entries.len();
        let serials = index.serials.get_mut(&key)?;
        while let Some(&serial) = serials.front() {
            if serial >= first && entries[serial - first].item.is_some() {
                return Some(serial - first);
            }
            serials.pop_front();
        }
        None
    }

    /// The place of the entry with this ticket, if it is still there.
    pub(crate) fn find_ticket(&self, ticket: u64) -> Option<usize> {
        let place = (self.entries).binary_search_by_key(&ticket, |entry| entry.ticket);
        place
            .ok()
            .filter(|&place| self.entries[place].item.is_some())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        (self.entries.iter()).filter_map(|entry| Some(&entry.item.as_ref()?.1))
    }

    /// The entry at a place that a search has just given.
    pub(crate) fn get(&self, place: usize) -> &(Pattern, T) {
        (self.entries[place].item.as_ref()).expect("searches give live places")
    }

    #[inline]
    pub(crate) fn remove(&mut self, place: usize) -> T {
        let (_, value) = (self.entries[place].item.take()).expect("searches give live places");
        self.live -= 1;
        while let Some(Entry { item: None, .. }) = self.entries.front() {
            self.entries.pop_front();
            self.first_serial += 1;
        }
        if self.entries.len() > 4 * self.live + SCANNED / 2 {
            self.close_gaps();
        }
        value
    }

    #[cold]
    fn close_gaps(&mut self) {
        self.entries.retain(|entry| entry.item.is_some());
        self.indexes = None;
    }

    pub(crate) fn drain(&mut self) -> impl Iterator<Item = T> + use<T> {
        std::mem::take(self)
            .entries
            .into_iter()
            .filter_map(|entry| Some(entry.item?.1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take_first(list: &mut Vec<(Pattern, u32)>, test: impl Fn(Pattern) -> bool) -> Option<u32> {
        let place = list.iter().position(|&(pattern, _)| test(pattern))?;
        Some(list.remove(place).1)
    }

    /// Posts and matches at random on both queues, against lists that are searched from the front.
    #[test]
    fn matches_as_a_plain_list_does() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut messages, mut receives) = (Queue::default(), Queue::default());
            let (mut plain_messages, mut plain_receives) = (Vec::new(), Vec::new());
            let values = random.i32(1..12);
            for id in 0..3000 {
                let exact = Pattern {
                    context: random.u64(0..2),
                    source: random.i32(0..values),
                    tag: random.i32(0..values),
                };
                // Each side leads in turn, so that both queues get long and drain again.
                if random.u32(0..10) < if id / 300 % 2 == 0 { 8 } else { 2 } {
                    let expected = take_first(&mut plain_receives, |it| it.accepts(exact));
                    let found = receives.find_receive(exact);
                    assert_eq!(found.map(|at| receives.remove(at)), expected, "seed {seed}");
                    if expected.is_none() {
                        messages.push(exact, id);
                        plain_messages.push((exact, id));
                    }
                } else {
                    let receive = exact.widen(random.usize(0..12).saturating_sub(8));
                    let expected = take_first(&mut plain_messages, |it| receive.accepts(it));
                    let found = messages.find_message(receive);
                    assert_eq!(found.map(|at| messages.remove(at)), expected, "seed {seed}");
                    if expected.is_none() {
                        receives.push(receive, id);
                        plain_receives.push((receive, id));
                    }
                }
            }
        }
    }
}
