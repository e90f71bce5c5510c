//! How many of a job's ranks each host gets, by Open MPI's rules.

use anyhow::{Result, ensure};

#[derive(Clone, Copy, Default)]
pub(super) enum Mapping {
    /// Fills one host after another.
    #[default]
    BySlot,
    /// Deals to the hosts in turn.
    ByNode,
    /// Gives each host this many, whatever its slots.
    PerNode(u32),
}

impl Mapping {
    /// The ranks of hosts that have these `slots`. Without a number of `ranks`, all are filled.
    pub(super) fn place(self, ranks: Option<u32>, slots: &[u32]) -> Result<Vec<u32>> {
        let slots = match self {
            Self::PerNode(count) => &vec![count; slots.len()],
            _ => slots,
        };
        let filled_to = |level: u32| {
            let counts = slots.iter().map(|&slots| slots.min(level));
            counts.fold(0, u32::saturating_add)
        };
        let all = filled_to(u32::MAX);
        ensure!((1..u32::MAX).contains(&all), "the hosts have {all} slots");
        let ranks = ranks.unwrap_or(all);
        let mut left = ranks.min(all);
        // Each host is first filled to the level that whole rounds of dealing reach.
        let (mut level, mut most) = (0, u32::MAX);
        if let Self::ByNode = self {
            let highest = slots.iter().copied().max().unwrap_or(0);
            let rounds = (1..=highest).take_while(|&level| filled_to(level) <= left);
            (level, most) = (rounds.last().unwrap_or(0), 1);
            left -= filled_to(level);
        }
        let fill = |&slots: &u32| {
            let more = slots.saturating_sub(level).min(most).min(left);
            left -= more;
            slots.min(level) + more
        };
        let mut counts: Vec<_> = slots.iter().map(fill).collect();
        // Ranks beyond the slots are shared evenly.
        let excess = ranks.saturating_sub(all);
        let mut open: Vec<_> = counts.iter_mut().filter(|count| **count > 0).collect();
        let hosts = open.len() as u32;
        for (index, count) in (0..).zip(&mut open) {
            **count += excess / hosts + u32::from(index < excess % hosts);
        }
        Ok(counts)
    }
}

#[cfg(test)]
mod tests {
    use super::Mapping::*;

    #[test]
    fn hosts_get_the_ranks_that_open_mpi_gives_them() {
        for (mapping, ranks, counts) in [
            (BySlot, None, [4, 1, 4]),
            (BySlot, Some(3), [3, 0, 0]),
            (BySlot, Some(6), [4, 1, 1]),
            (BySlot, Some(14), [6, 3, 5]),
            (ByNode, None, [4, 1, 4]),
            (ByNode, Some(2), [1, 1, 0]),
            (ByNode, Some(6), [3, 1, 2]),
            (PerNode(2), None, [2, 2, 2]),
            (PerNode(2), Some(3), [2, 1, 0]),
        ] {
            assert_eq!(mapping.place(ranks, &[4, 1, 4]).unwrap(), counts);
        }
    }
}
