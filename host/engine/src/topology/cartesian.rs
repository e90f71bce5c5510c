//! Grids, in row-major order.

use super::Neighborhood;
use crate::abi::PROC_NULL;
use crate::error::{Result, require};
use crate::group::Group;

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
pub(crate) struct Grid<'a>(pub(crate) &'a [Dimension]);

impl Grid<'_> {
    /// Checks the sides that a guest has given, and returns how many ranks they need.
    pub(crate) fn checked_size(dimensions: &[Dimension]) -> Result<u64> {
        let count = dimensions.len();
        require!(
            count <= MOST_DIMENSIONS,
            DIMS,
            "{count} dimensions are past the limit of {MOST_DIMENSIONS}"
        );
        dimensions
            .iter()
            .try_fold(1_u64, |ranks, &Dimension { size, .. }| {
                require!(size > 0, DIMS, "dimension size {size} is not positive");
                Ok(ranks.saturating_mul(size as u64))
            })
    }

    /// Checks that the guest has given one of `what` for each dimension.
    pub(crate) fn require_each(self, given: usize, what: &str) -> Result<()> {
        let count = self.0.len();
        require!(
            given == count,
            DIMS,
            "{given} {what} are given for {count} dimensions"
        );
        Ok(())
    }

    pub(crate) fn coordinates(self, mut rank: u32) -> Vec<i32> {
        let mut coordinates = vec![0; self.0.len()];
        for (coordinate, side) in coordinates.iter_mut().zip(self.0).rev() {
            (*coordinate, rank) = ((rank % side.size as u32) as i32, rank / side.size as u32);
        }
        coordinates
    }

    /// The rank that is `offset` of each dimension away from `start`, or `PROC_NULL` off the grid.
    pub(crate) fn rank_at(self, start: &[i32], offset: impl Fn(usize) -> i64) -> i32 {
        let step = |rank: i32, (dimension, side): (usize, &Dimension)| {
            let coordinate = i64::from(start[dimension]) + offset(dimension);
            let wrapped = coordinate.rem_euclid(side.size.into());
            (side.periodic || wrapped == coordinate).then_some(rank * side.size + wrapped as i32)
        };
        let rank = self.0.iter().enumerate().try_fold(0, step);
        rank.unwrap_or(PROC_NULL)
    }

    /// The ranks so many steps down and up one dimension.
    pub(crate) fn shift(self, start: &[i32], dimension: usize, steps: i32) -> [i32; 2] {
        let along = |steps| self.rank_at(start, |each| if each == dimension { steps } else { 0 });
        [along(-i64::from(steps)), along(steps.into())]
    }

    pub(crate) fn neighborhood(self, rank: u32) -> Neighborhood {
        let start = self.coordinates(rank);
        let ranks = (0..self.0.len()).flat_map(|dimension| self.shift(&start, dimension, 1));
        Neighborhood::unweighted(ranks.clone(), ranks)
    }

    /// The neighbours of a rank that sends along each of `offsets`.
    pub(crate) fn stencil(self, rank: u32, offsets: &[Vec<i32>]) -> Result<Neighborhood> {
        let (start, count) = (self.coordinates(rank), self.0.len());
        let are_whole = offsets.iter().all(|offset| offset.len() == count);
        require!(are_whole, DIMS, "each offset must have {count} coordinates");
        let toward =
            |sign: i64, offset: &[i32]| self.rank_at(&start, |at| sign * i64::from(offset[at]));
        Ok(Neighborhood::unweighted(
            offsets.iter().map(|offset| toward(-1, offset)),
            offsets.iter().map(|offset| toward(1, offset)),
        ))
    }

    /// The ranks that differ from `rank` only in the dimensions to `keep`, and those dimensions.
    pub(crate) fn subgrid(self, rank: u32, keep: &[bool]) -> Result<(Group, Vec<Dimension>)> {
        self.require_each(keep.len(), "flags")?;
        let (mut members, mut kept) = (vec![0], Vec::new());
        for ((side, &keep), at) in self.0.iter().zip(keep).zip(self.coordinates(rank)) {
            let (size, at) = (side.size as u32, at as u32);
            let along = if keep { 0..size } else { at..at + 1 };
            let extend = |member: u32| along.clone().map(move |at| member * size + at);
            members = members.into_iter().flat_map(extend).collect();
            kept.extend(keep.then_some(*side));
        }
        Ok((Group::new(members), kept))
    }
}
