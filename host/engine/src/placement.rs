//! Which ranks of a job run on which node.

use std::ops::Range;
use std::sync::Arc;

/// Which ranks run where. World ranks are numbered node by node.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The first rank of each node, then the size of the world.
    starts: Arc<[u32]>,
    has_rank_per_node: bool,
    here: u32,
}

impl Placement {
    /// All ranks on this node.
    pub fn single(ranks: u32) -> Self {
        Self::new(&[ranks], 0)
    }

    /// So many ranks on each node, seen from node `here`.
    pub fn new(ranks_per_node: &[u32], here: u32) -> Self {
        let ends = ranks_per_node.iter().scan(0, |total, ranks| {
            *total += ranks;
            Some(*total)
        });
        Self {
            starts: std::iter::once(0).chain(ends).collect(),
            has_rank_per_node: ranks_per_node.iter().all(|&ranks| ranks == 1),
            here,
        }
    }

    /// The same, seen from another node.
    pub(crate) fn seen_from(&self, here: u32) -> Self {
        Self {
            here,
            ..self.clone()
        }
    }

    /// The number of ranks that the job starts with. Spawned ones have higher numbers.
    pub fn world_size(&self) -> u32 {
        self.starts[self.starts.len() - 1]
    }

    /// The number of nodes.
    pub fn nodes(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    /// This node's number.
    pub fn here(&self) -> u32 {
        self.here
    }

    /// The world ranks of a node.
    pub fn ranks_of(&self, node: u32) -> Range<u32> {
        self.starts[node as usize]..self.starts[node as usize + 1]
    }

    /// The world ranks of this node.
    pub fn local_ranks(&self) -> Range<u32> {
        self.ranks_of(self.here)
    }

    /// The node of a world rank.
    pub fn node_of(&self, rank: u32) -> u32 {
        match rank.checked_sub(self.world_size()) {
            Some(spawned) => spawned % self.nodes(),
            // With a rank on each node, as in most simulations, a search would only miss the cache.
            None if self.has_rank_per_node => rank,
            None => self.starts.partition_point(|&start| start <= rank) as u32 - 1,
        }
    }

    /// The world rank of the one numbered `serial` among those spawned on `node`.
    pub fn spawned_rank(&self, node: u32, serial: u32) -> Option<u32> {
        let rank = (serial.checked_mul(self.nodes())?).checked_add(self.world_size() + node)?;
        i32::try_from(rank).is_ok().then_some(rank)
    }

    /// The reverse, if the rank is a spawned one.
    #[inline]
    pub fn serial_of(&self, rank: u32) -> Option<u32> {
        Some(rank.checked_sub(self.world_size())? / self.nodes())
    }
}
