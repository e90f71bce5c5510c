//! Graphs, whole or distributed.

use std::collections::BTreeMap;

use super::Neighborhood;
use crate::abi::PROC_NULL;
use crate::error::{Result, rank_below, require};

/// The neighbours of rank `r` are `edges[ends[r - 1]..ends[r]]`.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Graph {
    pub ends: Vec<i32>,
    pub edges: Vec<i32>,
}

/// One edge of a distributed graph.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Edge {
    pub source: i32,
    pub destination: i32,
    pub weight: i32,
}

fn check_weight(weight: i32, weighted: bool) -> Result<()> {
    require!(weight >= 0 || !weighted, ARG, "weight {weight} is negative");
    Ok(())
}

impl Graph {
    /// Checks it, and gives the neighbours of a rank, which has none if it is not in the graph.
    pub(crate) fn neighborhood(&self, rank: u32) -> Result<Neighborhood> {
        let Self { ends, edges } = self;
        let is_ordered = ends.is_sorted()
            && ends.first().is_none_or(|&first| first >= 0)
            && ends.last().map_or(0, |&last| last as usize) == edges.len();
        require!(
            is_ordered,
            ARG,
            "the graph's index must not decrease, and must end at its number of edges"
        );
        for &neighbor in edges {
            rank_below(neighbor, ends.len() as u32)?;
        }
        let end_of = |rank: u32| {
            ends.get(rank as usize)
                .map_or(edges.len(), |&end| end as usize)
        };
        let own = &edges[rank.checked_sub(1).map_or(0, end_of)..end_of(rank)];
        Ok(Neighborhood::unweighted(own.to_vec(), own.to_vec()))
    }
}

impl Neighborhood {
    /// Checks it, for a communicator of `size` ranks.
    pub(crate) fn check(&self, size: u32) -> Result<()> {
        let edges = self.sources.iter().chain(&self.destinations);
        for &(rank, weight) in edges.filter(|(rank, _)| *rank != PROC_NULL) {
            rank_below(rank, size)?;
            check_weight(weight, self.weighted)?;
        }
        Ok(())
    }
}

/// The sources and destinations that one rank tells another of, each with its weight.
pub(crate) type EdgeLists = (Vec<(i32, i32)>, Vec<(i32, i32)>);

/// Checks the edges that one of `size` ranks has given, and sorts them by whom they concern.
pub(crate) fn sort_edges(
    edges: &[Edge],
    weighted: bool,
    size: u32,
) -> Result<BTreeMap<u32, EdgeLists>> {
    let mut lists = BTreeMap::<u32, EdgeLists>::new();
    for edge in edges {
        check_weight(edge.weight, weighted)?;
        let (sources, _) = lists
            .entry(rank_below(edge.destination, size)?)
            .or_default();
        sources.push((edge.source, edge.weight));
        let (_, destinations) = lists.entry(rank_below(edge.source, size)?).or_default();
        destinations.push((edge.destination, edge.weight));
    }
    Ok(lists)
}
