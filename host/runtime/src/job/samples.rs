//! Keeps the samples of a job's ranks: all of them for a profile, and the last of each rank for the
//! report of a job that is stopped.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wasmpi_inspect::{Profile, Site};

use crate::load::{MachineCode, Program};
use crate::sampling::{self, Sample};

/// Further stacks count for their innermost function alone.
const MOST_STACKS: usize = 1 << 16;

#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Profile,
    Stacks,
}

#[derive(Default)]
pub(super) struct Samples {
    purpose: Option<Purpose>,
    /// By the address of the program.
    counts: FxHashMap<(usize, Vec<u32>), (&'static Program, u64)>,
    latest: BTreeMap<u32, Sample>,
}

impl Samples {
    /// Keeps samples for this purpose alone from now on.
    pub(super) fn start(&mut self, purpose: Purpose) {
        self.purpose = Some(purpose);
        sampling::start();
    }

    pub(super) fn collect(&mut self) {
        let Some(purpose) = self.purpose else { return };
        for sample in sampling::drain() {
            match purpose {
                Purpose::Profile => self.count(sample),
                Purpose::Stacks if sample.offsets.is_empty() => {}
                Purpose::Stacks => _ = self.latest.insert(sample.rank, sample),
            }
        }
    }

    fn count(&mut self, sample: Sample) {
        let mut key = (std::ptr::from_ref(sample.program).addr(), sample.offsets);
        if self.counts.len() >= MOST_STACKS && !self.counts.contains_key(&key) {
            key.1.truncate(1);
        }
        self.counts.entry(key).or_insert((sample.program, 0)).1 += 1;
    }

    /// How many ranks have been seen computing.
    pub(super) fn ranks_seen(&self) -> usize {
        self.latest.len()
    }

    /// The stack of each of those.
    pub(super) fn stacks(&self) -> BTreeMap<u32, Vec<Site>> {
        let mut resolve = resolver();
        let stack =
            |(&rank, sample): (_, &Sample)| (rank, resolve(sample.program, &sample.offsets));
        self.latest.iter().map(stack).collect()
    }

    pub(super) fn profile(&self) -> Profile {
        let mut resolve = resolver();
        let stacks = self.counts.iter();
        Profile(
            stacks
                .map(|((_, offsets), &(program, count))| (resolve(program, offsets), count))
                .collect(),
        )
    }
}

/// Gives the user's functions among offsets in machine code, and reads each program's map once.
fn resolver() -> impl FnMut(&'static Program, &[u32]) -> Vec<Site> {
    let mut maps = FxHashMap::default();
    move |program, offsets| {
        if offsets.is_empty() {
            return Vec::new();
        }
        let map = maps.entry(std::ptr::from_ref(program));
        let map = map.or_insert_with(|| MachineCode::of(&program.command));
        let frames: Vec<_> = offsets.iter().map(|&offset| map.frame(offset)).collect();
        program.source.sites_at(&frames)
    }
}
