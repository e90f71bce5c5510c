//! Graphs, whole or distributed.

use std::collections::BTreeMap;

use super::{Layout, Neighborhood, Topology};
use crate::abi::PROC_NULL;
use crate::collective::{Exchange, Header, Pattern};
use crate::error::{Result, require};
use crate::group::Group;
use crate::groups::rank_below;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Made, Step};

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

/// The sources and destinations that one rank tells another of.
type Told = (Vec<(i32, i32)>, Vec<(i32, i32)>);

fn check_weight(weight: i32, weighted: bool) -> Result<()> {
    require!(weight >= 0 || !weighted, ARG, "weight {weight} is negative");
    Ok(())
}

impl Rank {
    /// `topologies.create-graph`
    pub fn create_graph(&mut self, parent: u32, graph: Graph) -> Result<Step> {
        let parent = self.topology_parent(parent)?;
        let Graph { ends, edges } = &graph;
        require!(
            ends.len() <= parent.members() as usize,
            ARG,
            "the graph has {} nodes, but {} has {} ranks",
            ends.len(),
            parent.name(),
            parent.members()
        );
        let ordered = ends.is_sorted()
            && ends.first().is_none_or(|&first| first >= 0)
            && ends.last().map_or(0, |&last| last as usize) == edges.len();
        require!(
            ordered,
            ARG,
            "the graph's index must not decrease, and must end at its number of edges"
        );
        let (size, me) = (ends.len() as u32, parent.me as usize);
        edges
            .iter()
            .try_for_each(|&rank| rank_below(rank, size).map(drop))?;
        let start = me
            .checked_sub(1)
            .and_then(|before| ends.get(before))
            .map_or(0, |&end| end as usize);
        let own = ends
            .get(me)
            .map_or(&[][..], |&end| &edges[start..end as usize]);
        let neighborhood = Neighborhood::unweighted(own.iter().copied(), own.iter().copied());
        let layout = Layout::new(&parent, Topology::Graph(graph), neighborhood)?;
        self.create_known(
            parent,
            Operation::CreateGraph,
            Group::range(0..size),
            layout,
        )
    }

    /// `topologies.create-adjacent`
    pub fn create_adjacent(&mut self, parent: u32, neighborhood: Neighborhood) -> Result<Step> {
        let parent = self.topology_parent(parent)?;
        for &(rank, weight) in neighborhood
            .sources
            .iter()
            .chain(&neighborhood.destinations)
            .filter(|(rank, _)| *rank != PROC_NULL)
        {
            rank_below(rank, parent.members())?;
            check_weight(weight, neighborhood.weighted)?;
        }
        let (layout, members) = (
            Layout::new(&parent, Topology::Distributed, neighborhood)?,
            Group::range(0..parent.members()),
        );
        self.create_known(parent, Operation::CreateAdjacent, members, layout)
    }

    /// `topologies.create-distributed`
    pub fn create_distributed(
        &mut self,
        parent: u32,
        edges: &[Edge],
        weighted: bool,
    ) -> Result<Step> {
        let parent = self.topology_parent(parent)?;
        let _charge = self
            .process
            .endpoint
            .account
            .charge(4 * size_of_val(edges))?;
        let mut news = BTreeMap::<u32, Told>::new();
        for &Edge {
            source,
            destination,
            weight,
        } in edges
        {
            check_weight(weight, weighted)?;
            news.entry(rank_below(destination, parent.members())?)
                .or_default()
                .0
                .push((source, weight));
            news.entry(rank_below(source, parent.members())?)
                .or_default()
                .1
                .push((destination, weight));
        }
        self.launch(
            parent,
            Header::new(Operation::CreateDistributed, Mode::Blocking),
            async move |call| {
                let parent = &call.communicator;
                let mut exchange = Exchange::new(call, Pattern::Sparse);
                exchange.address(
                    news.iter()
                        .map(|(&member, told)| (member, Ok(call.encode(told)))),
                )?;
                let mut neighborhood = Neighborhood {
                    weighted,
                    ..Neighborhood::default()
                };
                for block in exchange.finish().await?.blocks() {
                    let (sources, destinations): Told = block.decode()?;
                    sources
                        .iter()
                        .chain(&destinations)
                        .try_for_each(|&(rank, _)| rank_below(rank, parent.members()).map(drop))?;
                    neighborhood.sources.extend(sources);
                    neighborhood.destinations.extend(destinations);
                }
                let shape = parent.shape(parent.derive_context(call.sequence, 0));
                Ok(Made::Communicator(parent.child(
                    shape,
                    Operation::CreateDistributed,
                    Layout::new(parent, Topology::Distributed, neighborhood)?,
                )?))
            },
        )
    }
}
