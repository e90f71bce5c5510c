//! The calls of `topologies`.

use std::rc::Rc;

use super::Rank;
use crate::abi::PROC_NULL;
use crate::collective::Header;
use crate::construction;
use crate::error::{Result, rank_below, require};
use crate::group::Group;
use crate::operation::Operation;
use crate::request::Step;
use crate::topology::{Dimension, Edge, Graph, Grid, Layout, Neighborhood, Topology, sort_edges};

impl Rank {
    /// `topologies.describe`
    pub fn topology(&self, communicator: u32) -> Result<Option<Topology>> {
        let layout = self.communicators.get(communicator)?.topology.as_ref();
        Ok(layout.map(|layout| layout.topology.clone()))
    }

    /// `topologies.neighbors`
    pub fn neighbors(&self, communicator: u32) -> Result<Neighborhood> {
        let layout = self.communicators.get(communicator)?.layout()?;
        Ok(layout.neighborhood.clone())
    }

    /// `topologies.create-cartesian`
    pub fn create_cartesian(&mut self, parent: u32, dimensions: Vec<Dimension>) -> Result<Step> {
        let parent = self.intracommunicator(parent)?;
        let (size, ranks) = (Grid::checked_size(&dimensions)?, parent.members());
        require!(
            size <= ranks.into(),
            ARG,
            "the grid needs {size} ranks, but {} has {ranks}",
            parent.name()
        );
        let neighborhood = Grid(&dimensions).neighborhood(parent.me);
        let layout = self.layout(Topology::Cartesian(dimensions), neighborhood)?;
        let members = Group::range(0..size as u32);
        self.create_known(parent, Operation::CreateCartesian, members, layout)
    }

    /// `topologies.create-subgrid`
    pub fn create_subgrid(&mut self, parent: u32, keep: &[bool]) -> Result<Step> {
        let parent = self.intracommunicator(parent)?;
        let (members, kept) = parent.grid()?.subgrid(parent.me, keep)?;
        let rank = members.position(parent.me);
        let neighborhood = Grid(&kept).neighborhood(rank.expect("a rank is in its own subgrid"));
        let layout = self.layout(Topology::Cartesian(kept), neighborhood)?;
        self.create_known(parent, Operation::CreateSubgrid, members, layout)
    }

    /// `topologies.create-stencil`
    pub fn create_stencil(&mut self, parent: u32, offsets: &[Vec<i32>]) -> Result<Step> {
        let parent = self.intracommunicator(parent)?;
        let neighborhood = parent.grid()?.stencil(parent.me, offsets)?;
        let layout = self.layout(Topology::Distributed, neighborhood)?;
        let members = Group::range(0..parent.members());
        self.create_known(parent, Operation::CreateStencil, members, layout)
    }

    /// `topologies.create-graph`
    pub fn create_graph(&mut self, parent: u32, graph: Graph) -> Result<Step> {
        let parent = self.intracommunicator(parent)?;
        let (size, ranks) = (graph.ends.len(), parent.members());
        require!(
            size <= ranks as usize,
            ARG,
            "the graph has {size} nodes, but {} has {ranks} ranks",
            parent.name()
        );
        let neighborhood = graph.neighborhood(parent.me)?;
        let layout = self.layout(Topology::Graph(graph), neighborhood)?;
        let members = Group::range(0..size as u32);
        self.create_known(parent, Operation::CreateGraph, members, layout)
    }

    /// `topologies.create-adjacent`
    pub fn create_adjacent(&mut self, parent: u32, neighborhood: Neighborhood) -> Result<Step> {
        let parent = self.intracommunicator(parent)?;
        neighborhood.check(parent.members())?;
        let layout = self.layout(Topology::Distributed, neighborhood)?;
        let members = Group::range(0..parent.members());
        self.create_known(parent, Operation::CreateAdjacent, members, layout)
    }

    /// `topologies.create-distributed`
    pub fn create_distributed(
        &mut self,
        parent: u32,
        edges: &[Edge],
        weighted: bool,
    ) -> Result<Step> {
        let parent = self.intracommunicator(parent)?;
        let _charge = self.process.account.charge(4 * size_of_val(edges))?;
        let lists = sort_edges(edges, weighted, parent.members())?;
        let header = Header::blocking(Operation::CreateDistributed);
        self.launch(parent, header, async move |call| {
            construction::distributed_graph(call, &lists, weighted).await
        })
    }

    /// `topologies.coordinates`
    pub fn coordinates(&self, communicator: u32, rank: i32) -> Result<Vec<i32>> {
        let communicator = self.communicators.get(communicator)?;
        let grid = communicator.grid()?;
        Ok(grid.coordinates(rank_below(rank, communicator.members())?))
    }

    /// `topologies.rank-at`
    pub fn rank_at(&self, communicator: u32, coordinates: &[i32]) -> Result<i32> {
        let grid = self.communicators.get(communicator)?.grid()?;
        grid.require_each(coordinates.len(), "coordinates")?;
        let rank = grid.rank_at(coordinates, |_| 0);
        require!(
            rank != PROC_NULL,
            ARG,
            "coordinates {coordinates:?} are off the grid, in a dimension that is not periodic"
        );
        Ok(rank)
    }

    /// `topologies.shift`: the source and the destination.
    pub fn shift(&self, communicator: u32, dimension: i32, steps: i32) -> Result<(i32, i32)> {
        let communicator = self.communicators.get(communicator)?;
        let grid = communicator.grid()?;
        let (start, count) = (grid.coordinates(communicator.me), grid.0.len());
        require!(
            (dimension as usize) < count,
            ARG,
            "dimension {dimension} is not among the {count} of this grid"
        );
        Ok(grid.shift(&start, dimension as usize, steps).into())
    }

    fn layout(&self, topology: Topology, neighborhood: Neighborhood) -> Result<Option<Rc<Layout>>> {
        Layout::new(topology, neighborhood, self.process.account).map(Some)
    }
}
