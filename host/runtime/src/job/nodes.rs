//! The engine's nodes in this process: its own, or all those of a simulated cluster.

use std::ops::Range;

use wasmpi_engine::{CommunicatorTraffic, Node};

pub(crate) struct Nodes {
    /// At least one, in order.
    pub(super) all: Vec<&'static Node>,
    /// How many spawned ranks each has room for.
    pub(super) slots: usize,
}

impl Nodes {
    /// The only one, unless the job is simulated.
    pub(super) fn first(&self) -> &'static Node {
        self.all[0]
    }

    /// The one with this number in the job, if it is in this process.
    pub(super) fn get(&self, node: u32) -> Option<&'static Node> {
        let index = node.checked_sub(self.first().placement().here())?;
        self.all.get(index as usize).copied()
    }

    /// That of a world rank which runs in this process.
    pub(super) fn of(&self, rank: u32) -> &'static Node {
        self.all[self.index_of(rank)]
    }

    fn index_of(&self, rank: u32) -> usize {
        let placement = self.first().placement();
        (placement.node_of(rank) - placement.here()) as usize
    }

    /// The scheduler's task for such a rank: the first ranks come first, and then each node's slots.
    pub(super) fn task_of(&self, rank: u32) -> usize {
        let ranks = self.ranks();
        match self.first().placement().serial_of(rank) {
            None => (rank - ranks.start) as usize,
            Some(serial) => {
                ranks.len() + self.index_of(rank) * self.slots + serial as usize % self.slots
            }
        }
    }

    /// The world ranks that this process starts with.
    pub(super) fn ranks(&self) -> Range<u32> {
        let ranks = |node: &Node| node.placement().local_ranks();
        ranks(self.first()).start..ranks(self.all[self.all.len() - 1]).end
    }

    /// Whether any had deferred sends.
    pub(super) fn buffer_deferred_sends(&self) -> bool {
        (self.all.iter()).fold(false, |had, node| had | node.buffer_deferred_sends())
    }

    pub(super) fn statistics(&self) -> Vec<CommunicatorTraffic> {
        CommunicatorTraffic::merge(self.all.iter().flat_map(|node| node.statistics()))
    }
}
