//! What the members of a window share: their memories' shadows, and the clocks of their epochs.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::record::Completion;
use super::shadow::Shadow;
use crate::check::clock::SharedClock;
use crate::check::log::Part;

/// The bytes that all the windows of a node take.
#[derive(Default)]
pub(super) struct Footprint(AtomicUsize);

impl Footprint {
    const MOST_BYTES: usize = 256 << 20;

    /// For something that has changed its size. False if all is then too much.
    pub(super) fn resize(&self, before: usize, after: usize) -> bool {
        let change = after.wrapping_sub(before);
        self.0.fetch_add(change, Relaxed).wrapping_add(change) <= Self::MOST_BYTES
    }
}

/// What has been done to a member's memory since the window's latest fence.
#[derive(Default)]
pub(super) struct History {
    /// The number of that fence, from 1.
    pub(super) fence: u64,
    pub(super) shadow: Shadow,
    pub(super) has_overflowed: bool,
}

#[derive(Default)]
pub(super) struct Member {
    pub(super) history: Mutex<History>,
    pub(super) exclusive_unlocks: SharedClock,
    pub(super) shared_unlocks: SharedClock,
    pub(super) accumulates: SharedClock,
    pub(super) posts: SharedClock,
    /// Those of the origins that it has posted to.
    pub(super) completions: SharedClock,
    /// The writes that are complete when its wait returns.
    pub(super) arriving: Mutex<Vec<Arc<Completion>>>,
}

/// How members have been reached since the window's latest fence.
#[derive(Default)]
pub(super) struct FenceEpoch {
    pub(super) fence: u64,
    /// By target, or none for all.
    pub(super) locks: FxHashMap<Option<u32>, Part>,
    /// Those outside any other epoch, by target. The first is also under none.
    pub(super) accesses: FxHashMap<Option<u32>, Part>,
}

pub(super) struct Window {
    pub(super) members: Box<[Member]>,
    /// Of any member, for those that lock all.
    pub(super) exclusive_unlocks: SharedClock,
    pub(super) unlocks_of_all: SharedClock,
    /// Whatever may have set a flag that a rank polls.
    pub(super) flags: SharedClock,
    pub(super) fence_epoch: Mutex<FenceEpoch>,
    /// Its own bytes, without its shadows.
    bytes: usize,
    total: &'static Footprint,
}

impl Window {
    /// None if there is no room for it, with clocks of so many `places`.
    pub(super) fn new(members: usize, places: usize, total: &'static Footprint) -> Option<Self> {
        let member = size_of::<Member>() + 4 * size_of::<Part>() + 5 * (64 + 8 * places);
        let bytes = (members + 1) * member;
        if !total.resize(0, bytes) {
            total.resize(bytes, 0);
            return None;
        }
        Some(Self {
            members: (0..members).map(|_| Member::default()).collect(),
            exclusive_unlocks: SharedClock::default(),
            unlocks_of_all: SharedClock::default(),
            flags: SharedClock::default(),
            fence_epoch: Mutex::default(),
            bytes,
            total,
        })
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let shadows = (self.members.iter()).map(|member| member.history.lock().shadow.footprint());
        self.total.resize(self.bytes + shadows.sum::<usize>(), 0);
    }
}
