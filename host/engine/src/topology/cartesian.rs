//! Grids, in row-major order.

use super::{Layout, Neighborhood, Topology};
use crate::abi::PROC_NULL;
use crate::communicator::Communicator;
use crate::error::{Result, error, require};
use crate::group::Group;
use crate::groups::rank_below;
use crate::operation::Operation;
use crate::rank::Rank;
use crate::request::Step;

const MOST_DIMENSIONS: usize = 1024;

/// One side of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Dimension {
    pub size: i32,
    pub periodic: bool,
}

/// Sides that are positive, and that multiply to no more than a communicator's size.
#[derive(Clone, Copy)]
struct Grid<'a>(&'a [Dimension]);

impl Grid<'_> {
    fn coordinates(self, mut rank: u32) -> Vec<i32> {
        let mut coordinates = vec![0; self.0.len()];
        for (coordinate, side) in coordinates.iter_mut().zip(self.0).rev() {
            (*coordinate, rank) = ((rank % side.size as u32) as i32, rank / side.size as u32);
        }
        coordinates
    }

    /// The rank at these coordinates, or `PROC_NULL` off the grid.
    fn rank_at(self, coordinates: impl Iterator<Item = i64>) -> i32 {
        let step = |rank: i32, (side, coordinate): (&Dimension, i64)| {
            let wrapped = coordinate.rem_euclid(side.size.into());
            (side.periodic || wrapped == coordinate).then_some(rank * side.size + wrapped as i32)
        };
        self.0
            .iter()
            .zip(coordinates)
            .try_fold(0, step)
            .unwrap_or(PROC_NULL)
    }

    /// The ranks so many steps down and up one dimension.
    fn shift(self, from: &[i32], dimension: usize, steps: i32) -> [i32; 2] {
        [-i64::from(steps), steps.into()].map(|steps| {
            self.rank_at(
                from.iter()
                    .enumerate()
                    .map(|(index, &at)| i64::from(at) + if index == dimension { steps } else { 0 }),
            )
        })
    }

    fn neighborhood(self, rank: u32) -> Neighborhood {
        let at = self.coordinates(rank);
        let ranks: Vec<i32> = (0..self.0.len())
            .flat_map(|dimension| self.shift(&at, dimension, 1))
            .collect();
        Neighborhood::unweighted(ranks.clone(), ranks)
    }
}

impl Communicator {
    fn grid(&self) -> Result<Grid<'_>> {
        match &self.layout()?.topology {
            Topology::Cartesian(dimensions) => Ok(Grid(dimensions)),
            _ => Err(error!(TOPOLOGY, "{} is not Cartesian", self.name())),
        }
    }
}

impl Rank {
    /// `topologies.create-cartesian`
    pub fn create_cartesian(&mut self, parent: u32, dimensions: Vec<Dimension>) -> Result<Step> {
        let parent = self.topology_parent(parent)?;
        require!(
            dimensions.len() <= MOST_DIMENSIONS,
            DIMS,
            "{} dimensions are past the limit of {MOST_DIMENSIONS}",
            dimensions.len()
        );
        let mut size = 1u64;
        for side in &dimensions {
            require!(
                side.size > 0,
                DIMS,
                "dimension size {} is not positive",
                side.size
            );
            size = size.saturating_mul(side.size as u64);
        }
        require!(
            size <= parent.members().into(),
            ARG,
            "the grid needs {size} ranks, but {} has {}",
            parent.name(),
            parent.members()
        );
        let neighborhood = Grid(&dimensions).neighborhood(parent.me);
        let layout = Layout::new(&parent, Topology::Cartesian(dimensions), neighborhood)?;
        self.create_known(
            parent,
            Operation::CreateCartesian,
            Group::range(0..size as u32),
            layout,
        )
    }

    /// `topologies.create-subgrid`
    pub fn create_subgrid(&mut self, parent: u32, keep: &[bool]) -> Result<Step> {
        let parent = self.topology_parent(parent)?;
        let grid = parent.grid()?;
        require!(
            keep.len() == grid.0.len(),
            DIMS,
            "{} flags are given for {} dimensions",
            keep.len(),
            grid.0.len()
        );
        let (mut members, mut kept) = (vec![0u32], Vec::new());
        for ((side, &keep), at) in grid.0.iter().zip(keep).zip(grid.coordinates(parent.me)) {
            let along = if keep {
                0..side.size as u32
            } else {
                at as u32..at as u32 + 1
            };
            members = members
                .iter()
                .flat_map(|member| along.clone().map(move |at| member * side.size as u32 + at))
                .collect();
            kept.extend(keep.then_some(*side));
        }
        let members = Group::new(members);
        let neighborhood = Grid(&kept).neighborhood(
            members
                .position(parent.me)
                .expect("a rank is in its own subgrid"),
        );
        let layout = Layout::new(&parent, Topology::Cartesian(kept), neighborhood)?;
        self.create_known(parent, Operation::CreateSubgrid, members, layout)
    }

    /// `topologies.create-stencil`
    pub fn create_stencil(&mut self, parent: u32, offsets: &[Vec<i32>]) -> Result<Step> {
        let parent = self.topology_parent(parent)?;
        let grid = parent.grid()?;
        require!(
            offsets.iter().all(|offset| offset.len() == grid.0.len()),
            DIMS,
            "each offset must have {} coordinates",
            grid.0.len()
        );
        let at = grid.coordinates(parent.me);
        let toward = |sign: i64, offset: &Vec<i32>| {
            grid.rank_at(
                at.iter()
                    .zip(offset)
                    .map(|(&at, &step)| i64::from(at) + sign * i64::from(step)),
            )
        };
        let neighborhood = Neighborhood::unweighted(
            offsets.iter().map(|offset| toward(-1, offset)),
            offsets.iter().map(|offset| toward(1, offset)),
        );
        let (layout, members) = (
            Layout::new(&parent, Topology::Distributed, neighborhood)?,
            Group::range(0..parent.members()),
        );
        self.create_known(parent, Operation::CreateStencil, members, layout)
    }

    /// `topologies.coordinates`
    pub fn coordinates(&self, communicator: u32, rank: i32) -> Result<Vec<i32>> {
        let communicator = self.communicator(communicator)?;
        Ok(communicator
            .grid()?
            .coordinates(rank_below(rank, communicator.members())?))
    }

    /// `topologies.rank-at`
    pub fn rank_at(&self, communicator: u32, coordinates: &[i32]) -> Result<i32> {
        let grid = self.communicator(communicator)?.grid()?;
        require!(
            coordinates.len() == grid.0.len(),
            DIMS,
            "{} coordinates are given for {} dimensions",
            coordinates.len(),
            grid.0.len()
        );
        let rank = grid.rank_at(coordinates.iter().map(|&at| at.into()));
        require!(
            rank != PROC_NULL,
            ARG,
            "coordinates {coordinates:?} are off the grid, in a dimension that is not periodic"
        );
        Ok(rank)
    }

    /// `topologies.shift`: the source and the destination.
    pub fn shift(&self, communicator: u32, dimension: i32, steps: i32) -> Result<(i32, i32)> {
        let communicator = self.communicator(communicator)?;
        let grid = communicator.grid()?;
        require!(
            (dimension as usize) < grid.0.len(),
            ARG,
            "dimension {dimension} is not among the {} of this grid",
            grid.0.len()
        );
        Ok(grid
            .shift(
                &grid.coordinates(communicator.me),
                dimension as usize,
                steps,
            )
            .into())
    }
}
