//! How much each communicator carried. Receivers count, once for each message or block.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Communicators past this many are counted together, so that a long job's table stays small.
const MOST_ROWS: usize = 1024;

/// Counts of received data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// Messages, and blocks of collectives.
    pub messages: u64,
    /// Their bytes, as sent.
    pub bytes: u64,
    /// The bytes among those that changed representation.
    pub converted_bytes: u64,
}

impl std::ops::AddAssign for Traffic {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.messages += other.messages;
        self.bytes += other.bytes;
        self.converted_bytes += other.converted_bytes;
    }
}

/// What one node's ranks received on one communicator.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommunicatorTraffic {
    /// Names the communicator on every node; 0 for the row of all those past the table's limit.
    pub context: u64,
    /// Its name, which a guest may have chosen.
    pub name: String,
    /// Its number of members.
    pub size: u32,
    /// Whether they differ in representation.
    pub heterogeneous: bool,
    /// The counts.
    pub traffic: Traffic,
}

impl CommunicatorTraffic {
    /// One row for each communicator among those of several nodes, the busiest first.
    pub fn merge(rows: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut merged = FxHashMap::default();
        for mut row in rows {
            let traffic = std::mem::take(&mut row.traffic);
            merged.entry(row.context).or_insert(row).traffic += traffic;
        }
        let mut rows: Vec<Self> = merged.into_values().collect();
        rows.sort_by_key(|row| (std::cmp::Reverse(row.traffic.bytes), row.context));
        rows
    }
}

#[derive(Default)]
pub(crate) struct Ledger(Mutex<FxHashMap<u64, CommunicatorTraffic>>);

impl Ledger {
    pub(crate) fn add(&self, mut row: CommunicatorTraffic) {
        let mut rows = self.0.lock();
        if rows.len() >= MOST_ROWS && !rows.contains_key(&row.context) {
            row = CommunicatorTraffic {
                context: 0,
                name: "other communicators".to_owned(),
                size: 0,
                ..row
            };
        }
        let traffic = std::mem::take(&mut row.traffic);
        rows.entry(row.context).or_insert(row).traffic += traffic;
    }

    pub(crate) fn busiest_first(&self) -> Vec<CommunicatorTraffic> {
        CommunicatorTraffic::merge(self.0.lock().values().cloned())
    }
}
