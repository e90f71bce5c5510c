//! Where the latest spawned ranks came from, for reports.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use wasmpi_inspect::{Finding, Ranks};

const REMEMBERED_RANKS: usize = 4096;
const MOST_NOTES: usize = 4;

/// Where some spawned ranks came from.
#[derive(Clone, Deserialize, Serialize)]
pub(in crate::job) struct Birth {
    program: String,
    parent: u32,
    ranks: Vec<u32>,
}

/// Tells the reader of `finding` what the spawned ones among `ranks` are.
pub(in crate::job) fn explain_spawned_ranks(
    finding: &mut Finding,
    ranks: &[u32],
    births: &[Birth],
) {
    let named: FxHashSet<u32> = finding.ranks.iter().chain(ranks).copied().collect();
    let is_named = |birth: &&Birth| birth.ranks.iter().any(|rank| named.contains(rank));
    for birth in births.iter().filter(is_named).take(MOST_NOTES) {
        let (parent, program, ranks) = (birth.parent, &birth.program, Ranks(&birth.ranks));
        (finding.notes).push(format!("rank {parent} spawned {program} as {ranks}"));
    }
}

#[derive(Default)]
pub(super) struct Births {
    latest: VecDeque<Birth>,
    /// The ranks in them.
    ranks: usize,
}

impl Births {
    pub(super) fn add(&mut self, parent: u32, program: &str, ranks: &[u32]) {
        if ranks.is_empty() {
            return;
        }
        while self.ranks > REMEMBERED_RANKS
            && let Some(oldest) = self.latest.pop_front()
        {
            self.ranks -= oldest.ranks.len();
        }
        self.ranks += ranks.len();
        let (program, mut ranks) = (program.to_owned(), ranks.to_vec());
        ranks.sort_unstable();
        self.latest.push_back(Birth {
            program,
            parent,
            ranks,
        });
    }

    pub(super) fn to_vec(&self) -> Vec<Birth> {
        self.latest.iter().cloned().collect()
    }
}
