//! Compares the datatypes and counts of what passes between nodes.
//!
//! Nothing is added to a message. Each node lists what its own ranks sent and expected, and the
//! lists are compared when the job has ended. What a loop repeats is described once.

mod audit;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use wasmpi_engine::events::SiteId;
use wasmpi_marshal::PeerBuffer;

pub use self::audit::audit;
use super::Checker;
use super::collectives::Member;
use super::inbox::Channel;
use super::payload::{Block, Payload};
use crate::Site;

/// For one node, as they are sent.
const MOST_BYTES: usize = 4 << 20;
/// What one more entry of a list takes at most.
const ENTRY_BYTES: usize = 16;

/// One end of a message.
#[derive(Clone, Debug, Deserialize, Serialize)]
struct End {
    site: u32,
    block: Block,
    words: String,
}

/// A node's members in a collective.
#[derive(Clone, Debug, Deserialize, Serialize)]
struct Party {
    operation: u8,
    root: Option<u32>,
    /// Each with its site, and what a report says of it.
    members: Vec<(Payload, u32, String)>,
}

/// A context, a sender, a receiver and a tag, within which messages match in order.
type Route = (u64, u32, u32, i32);
/// The ends of a route's messages, each with how often it repeats. One that is none is not known.
type Runs = Vec<(Option<u32>, u64)>;

/// What one node's ranks passed to other nodes, and expected from them.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Ledger {
    sites: BTreeMap<u32, Site>,
    ends: Vec<End>,
    sent: Vec<(Route, Runs)>,
    received: Vec<(Route, Runs)>,
    parties: Vec<Party>,
    /// A context, a number among its collectives, and a party.
    collectives: Vec<(u64, u32, u32)>,
}

/// A ledger while it is being written.
#[derive(Default)]
pub(super) struct Draft {
    ledger: Ledger,
    /// The index of each end and party, by its encoding.
    known: FxHashMap<Vec<u8>, u32>,
    /// What was received, and what was sent.
    routes: [FxHashMap<Route, Runs>; 2],
    /// Those on which a send was taken back, so that the rest would be paired wrongly.
    broken: FxHashSet<Route>,
    bytes: usize,
}

impl Draft {
    fn intern<T: Serialize>(
        &mut self,
        item: T,
        list: fn(&mut Ledger) -> &mut Vec<T>,
    ) -> Option<u32> {
        let (key, list) = (serde_json::to_vec(&item).ok()?, list(&mut self.ledger));
        if key.len() >= MOST_BYTES {
            self.bytes += key.len();
            return None;
        }
        Some(*self.known.entry(key).or_insert_with_key(|key| {
            self.bytes += key.len();
            list.push(item);
            list.len() as u32 - 1
        }))
    }
}

fn route(channel: Channel, receiver: u32) -> Route {
    (channel.context, channel.sender, receiver, channel.tag)
}

impl Checker {
    fn write_ledger(&self, write: impl FnOnce(&mut Draft)) {
        let mut draft = self.ledger.lock();
        if draft.bytes < MOST_BYTES {
            write(&mut draft);
            if draft.bytes >= MOST_BYTES {
                self.log.unchecked(
                    "the list of what passes between nodes reached 4 MiB, and later datatypes and counts were not compared",
                    "check a shorter run, or one on a single node",
                );
            }
        }
    }

    /// For a message between this node and another, with its buffer here if that is known.
    pub(super) fn list_message(
        &self,
        channel: Channel,
        receiver: u32,
        end: Option<(&PeerBuffer, SiteId)>,
    ) {
        let end = end.map(|(data, SiteId(site))| {
            // The engine finds truncation, so most counts do not matter here.
            let is_uniform = data.datatype().signature().uniform().is_some();
            let count = data.count().min(if is_uniform { 1 } else { u64::MAX });
            let (block, words) = (
                Block::new(data.datatype(), Some(count)),
                data.datatype().name(),
            );
            End { site, block, words }
        });
        let is_sent = self.shared(channel.sender).is_some();
        self.write_ledger(|draft| {
            let end = end.and_then(|end| draft.intern(end, |ledger| &mut ledger.ends));
            let runs = draft.routes[usize::from(is_sent)]
                .entry(route(channel, receiver))
                .or_default();
            match runs.last_mut() {
                Some((last, repeats)) if *last == end => *repeats += 1,
                last => {
                    draft.bytes += ENTRY_BYTES * if last.is_some() { 1 } else { 3 };
                    runs.push((end, 1));
                }
            }
        });
    }

    /// For a send to another node that is taken back.
    pub(super) fn unlist_message(&self, channel: Channel, receiver: u32) {
        let (mut draft, route) = (self.ledger.lock(), route(channel, receiver));
        if draft.routes[1].contains_key(&route) {
            draft.broken.insert(route);
        }
    }

    /// For this node's members, who agree, of a collective that has others too.
    pub(super) fn list_collective(
        &self,
        (context, number): (u64, u32),
        name: &str,
        members: &[Member],
    ) {
        let Some(first) = members.first() else {
            return;
        };
        self.write_ledger(|draft| {
            let listed =
                |it: &Member| (it.terms.payload.clone(), it.site.0, it.terms.describe(name));
            let party = Party {
                operation: first.terms.operation as u8,
                root: members.iter().find_map(|member| member.terms.root),
                members: members.iter().map(listed).collect(),
            };
            let party = draft.intern(party, |ledger| &mut ledger.parties);
            draft
                .ledger
                .collectives
                .extend(party.map(|party| (context, number, party)));
            draft.bytes += ENTRY_BYTES;
        });
    }

    /// For a node whose ranks have ended. `resolve` spells out a site.
    pub fn close_ledger(&self, resolve: &dyn Fn(SiteId) -> Site) -> Ledger {
        let Draft {
            ledger,
            routes: [received, mut sent],
            broken,
            ..
        } = std::mem::take(&mut *self.ledger.lock());
        sent.retain(|route, _| !broken.contains(route));
        let members = ledger.parties.iter().flat_map(|party| &party.members);
        let sites = (ledger.ends.iter().map(|end| end.site)).chain(members.map(|member| member.1));
        let sites: FxHashSet<u32> = sites.collect();
        Ledger {
            sites: (sites.into_iter().map(|site| (site, resolve(SiteId(site))))).collect(),
            sent: sent.into_iter().collect(),
            received: received.into_iter().collect(),
            ..ledger
        }
    }
}
