//! The slots in which spawned ranks follow each other.
//!
//! A rank's number is never used twice, so an old group or context cannot name a new rank. It tells
//! the rank's node and slot, so no node keeps a table of where spawned ranks are.

use super::{Endpoint, Node};

impl Node {
    /// Whether a rank may have this number.
    pub(crate) fn is_in_job(&self, rank: u32) -> bool {
        rank < self.placement().world_size() || self.config.slots > 0
    }

    /// Whether the job has guests of both widths, or may come to.
    pub(crate) fn may_mix_widths(&self) -> bool {
        self.machines.has_mixed_widths() || self.config.slots > 0
    }

    /// The slot of a rank that was spawned on this node.
    #[inline]
    pub fn slot_of(&self, rank: u32) -> Option<usize> {
        let placement = self.placement();
        let slot = placement.serial_of(rank)?.checked_rem(self.config.slots)?;
        (placement.node_of(rank) == placement.here()).then_some(slot as usize)
    }

    /// Numbers this node's ranks: those that it starts with, and then its slots.
    #[inline]
    pub fn place_of(&self, rank: u32) -> usize {
        let first = self.placement().local_ranks();
        (self.slot_of(rank))
            .map_or_else(|| (rank - first.start) as usize, |slot| first.len() + slot)
    }

    /// Packets may come for a rank before it has started, so the first to ask makes its endpoint.
    #[inline(never)]
    pub(super) fn endpoint_of_spawned(&self, rank: u32) -> Option<&Endpoint> {
        let ranks = self.placement().local_ranks().len() + self.slots.len();
        let make = || Box::new(Endpoint::new(&self.config, ranks));
        Some(self.slots[self.slot_of(rank)?].get_or_init(make))
    }
}
