//! The buffers that MPI is using: no two may overlap if one is written, and the program may not
//! change or free any, nor read one that is written.

mod changes;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use wasmpi_engine::events::SiteId;
use wasmpi_engine::{Mode, Rank};
use wasmpi_marshal::{PeerBuffer, Watch};

use super::Rule;
use super::log::{Part, items};
use super::observer::RankChecker;
use crate::Kind;

const OVERLAP: Rule = Rule(
    Kind::BufferOverlap,
    "give each operation its own buffer, or complete the first before starting the second",
);
pub(super) const ALIAS: Rule = Rule(
    Kind::BufferOverlap,
    "use separate buffers, or else MPI_IN_PLACE or MPI_Sendrecv_replace",
);
const FOLDED: Rule = Rule(
    Kind::BufferOverlap,
    "check the strides, displacements and extent of the datatype",
);

const MOST_BUFFERS: usize = 1 << 14;
/// A new buffer is compared with this many that start before its end.
const NEIGHBOURS: usize = 32;
/// Comparing buffers with gaps takes memory in proportion to their span.
const LONGEST_SPAN_WITH_GAPS: i64 = 256 << 20;

/// What MPI does with a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read,
    /// Writes it once a message has matched.
    Receive,
    /// Writes it during any call.
    Write,
}

/// What ends the use of a buffer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Request(u32),
    /// A synchronization of this window and target.
    Window(u32, i32),
}

/// Whether it is written, its lowest address, and a serial number.
type Key = (bool, i64, u64);

struct Entry {
    data: PeerBuffer,
    usage: Use,
    site: SiteId,
    /// The number of the call that began it.
    call: u64,
    /// Whether a message has matched it.
    is_filling: bool,
    request: Option<u32>,
    is_heap_block: bool,
    /// Whether it overlaps another, which may be what changes it.
    is_shared: bool,
    /// How a change is noticed: by what the shadow flags, or else by its digest.
    watch: Option<Watch>,
    digest: Option<u64>,
}

#[derive(Default)]
pub(super) struct Pending {
    entries: BTreeMap<Key, Entry>,
    owners: BTreeMap<Owner, Vec<Key>>,
    /// The longest span among the entries since there last were none.
    longest: i64,
    serial: u64,
    calls: u64,
    /// The entries that the current call began.
    fresh: Vec<Key>,
    /// Those of the last call that MPI may write during the next.
    exposed: Vec<Key>,
    /// The buffers whose flags are to be cleared.
    released: Vec<PeerBuffer>,
    /// Whether the last call only paused for an upcall.
    serves_upcall: bool,
}

impl Pending {
    pub(super) fn forget(&mut self, owner: Owner) {
        for key in self.owners.remove(&owner).unwrap_or_default() {
            self.remove(key);
        }
    }

    /// Lets a request also end the uses that the current call began.
    pub(super) fn share_with(&mut self, request: u32) {
        self.owners
            .insert(Owner::Request(request), self.fresh.clone());
    }

    pub(super) fn owners_in(&self, range: RangeInclusive<Owner>) -> Vec<Owner> {
        self.owners.range(range).map(|(&owner, _)| owner).collect()
    }

    pub(super) fn sites_of(&self, owner: Owner) -> impl Iterator<Item = SiteId> {
        let keys = self.owners.get(&owner).into_iter().flatten();
        keys.filter_map(|key| Some(self.entries.get(key)?.site))
    }

    fn remove(&mut self, key: Key) {
        self.stop_watching(key);
        self.entries.remove(&key);
    }

    /// Some of the entries whose spans meet `(low, high)`, the highest first.
    fn near(
        &self,
        (low, high): (i64, i64),
        is_written: bool,
    ) -> impl Iterator<Item = (&Key, &Entry)> {
        let candidates =
            (self.entries).range((is_written, low - self.longest, 0)..(is_written, high, 0));
        (candidates.rev().take(NEIGHBOURS)).filter(move |(_, entry)| entry.data.span().1 > low)
    }

    /// Those of them that share a byte with `data`.
    fn sharing(&self, data: &PeerBuffer, is_written: bool) -> impl Iterator<Item = (&Key, &Entry)> {
        (self.near(data.span(), is_written))
            .filter(move |(_, entry)| is_comparable(&entry.data) && entry.data.overlaps(data))
    }

    fn overlapping(&self, data: &PeerBuffer, is_written: bool) -> Option<Key> {
        self.sharing(data, is_written).next().map(|(&key, _)| key)
    }
}

fn is_comparable(data: &PeerBuffer) -> bool {
    let (low, high) = data.span();
    data.is_contiguous() || high - low <= LONGEST_SPAN_WITH_GAPS
}

impl RankChecker {
    pub(super) fn begin_use(&mut self, mpi: &Rank, owner: Owner, data: &PeerBuffer, usage: Use) {
        // Staged buffers are the host's, and their addresses say nothing.
        if data.is_empty() || !data.is_guest() {
            return;
        }
        self.check_written(data, usage);
        let is_written = usage != Use::Read;
        let is_shared = is_comparable(data) && self.check_overlap(data, is_written);
        let pending = &mut self.pending;
        if pending.entries.is_empty() {
            pending.longest = 0;
        }
        // The keys of a window outlive the entries that requests have ended.
        let listed = pending.owners.get(&owner).map_or(0, Vec::len);
        if pending.entries.len().max(listed) >= MOST_BUFFERS {
            return self.checker.log.unchecked(
                "a rank had more than 16384 buffers in use at once, and the rest were not watched",
                "check a problem with fewer operations under way",
            );
        }
        let (low, high) = data.span();
        pending.longest = pending.longest.max(high - low);
        pending.serial += 1;
        let key = (is_written, low, pending.serial);
        let request = match owner {
            Owner::Request(request) => Some(request),
            Owner::Window(..) => None,
        };
        let entry = Entry {
            data: data.clone(),
            usage,
            site: self.site,
            call: pending.calls,
            is_filling: false,
            request,
            is_heap_block: false,
            is_shared,
            watch: None,
            digest: None,
        };
        pending.entries.insert(key, entry);
        pending.owners.entry(owner).or_default().push(key);
        if request.and_then(|request| mpi.mode_of(request)) != Some(Mode::Blocking) {
            pending.fresh.push(key);
        }
    }

    /// For a buffer that is compared only with those already in use.
    pub(super) fn check_unwatched(&mut self, data: &PeerBuffer, is_written: bool) {
        if !data.is_empty() && data.is_guest() && is_comparable(data) {
            self.check_overlap(data, is_written);
        }
    }

    /// Returns whether it overlaps another buffer.
    fn check_overlap(&mut self, data: &PeerBuffer, is_written: bool) -> bool {
        if is_written && data.overlaps_itself() {
            self.note(
                FOLDED,
                "a datatype for receiving names some bytes twice",
                items(data),
            );
        }
        let pending = &mut self.pending;
        let key = pending.overlapping(data, true);
        let key = key.or_else(|| is_written.then(|| pending.overlapping(data, false))?);
        let Some(other) = key.and_then(|key| pending.entries.get_mut(&key)) else {
            return false;
        };
        other.is_shared = true;
        if other.call == pending.calls {
            self.note(ALIAS, "two buffers of one call overlap", "");
        } else {
            let first = Part::new(self.rank, other.site, items(&other.data));
            let message = "a buffer overlaps that of an operation which is still under way";
            self.checker
                .log
                .note(OVERLAP, message, [first, self.part(items(data))]);
        }
        true
    }
}
