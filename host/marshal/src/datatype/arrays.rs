//! Datatypes for parts of multidimensional arrays.

use super::Parts;
use crate::limits::check_bytes;
use crate::{Cause, Datatype, Error};

/// Part of one dimension of an array.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    /// The items in the whole dimension.
    pub size: i64,
    /// The items taken.
    pub length: i64,
    /// The index of the first item taken.
    pub start: i64,
}

/// One dimension of an array that is dealt out to a grid of processes.
#[derive(Clone, Copy, Debug)]
pub struct DistributedDimension {
    /// The items in the whole dimension.
    pub size: i64,
    /// The grid's size in this dimension.
    pub processes: i32,
    /// Which items each of them gets.
    pub distribution: Distribution,
}

/// How a dimension is dealt out. A block size of none is the standard's default.
#[derive(Clone, Copy, Debug)]
pub enum Distribution {
    /// Not at all.
    Whole,
    /// At most one block each.
    Block(Option<i64>),
    /// Block by block, in turns.
    Cyclic(Option<i64>),
}

fn check(
    what: &str,
    dimension: Option<usize>,
    value: i128,
    lowest: i64,
    highest: i64,
) -> Result<(), Error> {
    if (lowest.into()..=highest.into()).contains(&value) {
        return Ok(());
    }
    let what = match dimension {
        Some(dimension) => format!("the {what} of dimension {dimension}"),
        None => format!("the {what}"),
    };
    Err(Cause::Argument {
        what,
        value,
        lowest,
        highest,
    }
    .into())
}

/// Blocks of `block` items, `period` items apart, from `start` until `end`, out of `size`.
struct Selection {
    size: i64,
    start: i128,
    end: i128,
    block: i128,
    period: i128,
}

impl Selection {
    fn of(&self, item: &Datatype) -> Result<Datatype, Error> {
        let bytes = |items: i128| check_bytes(items * i128::from(item.extent()));
        let span = (self.end - self.start).max(0);
        let mut blocks = span / self.period;
        let mut rest = span % self.period;
        if rest >= self.block {
            (blocks, rest) = (blocks + 1, 0);
        }
        let mut pieces = Vec::new();
        if blocks != 0 {
            let stride = if blocks == 1 { 0 } else { bytes(self.period)? };
            let whole = item
                .block(self.block as u64)?
                .repeated(blocks as u64, stride)?;
            pieces.push(whole.shifted(bytes(self.start)?)?);
        }
        if rest != 0 {
            pieces.push(item.block(rest as u64)?.shifted(bytes(self.end - rest)?)?);
        }
        Datatype::derived(Parts::list(pieces)?.with_bounds(0, bytes(self.size.into())?.into())?)
    }
}

fn array(
    mut selections: Vec<Selection>,
    column_major: bool,
    item: &Datatype,
) -> Result<Datatype, Error> {
    check(
        "number of dimensions",
        None,
        selections.len() as i128,
        1,
        i32::MAX.into(),
    )?;
    if !column_major {
        selections.reverse();
    }
    selections
        .iter()
        .try_fold(item.clone(), |inner, selection| selection.of(&inner))
}

impl Slice {
    fn selection(self, dimension: Option<usize>) -> Result<Selection, Error> {
        let Self {
            size,
            length,
            start,
        } = self;
        check("size", dimension, size.into(), 0, i64::MAX)?;
        check("subarray size", dimension, length.into(), 0, size)?;
        check("start", dimension, start.into(), 0, size - length)?;
        let block = length.max(1).into();
        Ok(Selection {
            size,
            start: start.into(),
            end: (start + length).into(),
            block,
            period: block,
        })
    }
}

impl DistributedDimension {
    fn selection(self, dimension: Option<usize>, coordinate: i32) -> Result<Selection, Error> {
        let Self {
            size,
            processes,
            distribution,
        } = self;
        check("size", dimension, size.into(), 0, i64::MAX)?;
        let share = ((size as u64).div_ceil(processes as u64) as i64).max(1);
        let (block, smallest) = match distribution {
            Distribution::Whole => {
                check("number of processes", dimension, processes.into(), 1, 1)?;
                (share, 1)
            }
            Distribution::Block(block) => (block.unwrap_or(share), share),
            Distribution::Cyclic(block) => (block.unwrap_or(1), 1),
        };
        let block = i128::from(block);
        check("block size", dimension, block, smallest, i64::MAX)?;
        let (start, period) = (
            block * i128::from(coordinate),
            block * i128::from(processes),
        );
        Ok(Selection {
            size,
            start,
            end: size.into(),
            block,
            period,
        })
    }
}

impl Datatype {
    /// Part of an array whose last dimension varies fastest, or the first when `column_major`.
    pub fn subarray(dimensions: &[Slice], column_major: bool, item: &Self) -> Result<Self, Error> {
        let selections = dimensions
            .iter()
            .enumerate()
            .map(|(index, slice)| slice.selection(Some(index)));
        array(selections.collect::<Result<_, _>>()?, column_major, item)
    }

    /// The part of an array that `process` holds, of `processes` in a row-major grid.
    pub fn distributed_array(
        processes: i32,
        process: i32,
        dimensions: &[DistributedDimension],
        column_major: bool,
        item: &Self,
    ) -> Result<Self, Error> {
        let most = i64::from(processes);
        check(
            "number of processes",
            None,
            processes.into(),
            1,
            i32::MAX.into(),
        )?;
        check("rank", None, process.into(), 0, most - 1)?;
        let (mut selections, mut grid, mut rest) = (Vec::new(), 1_i128, process);
        for (index, dimension) in dimensions.iter().enumerate().rev() {
            check(
                "number of processes",
                Some(index),
                dimension.processes.into(),
                1,
                most,
            )?;
            selections.push(dimension.selection(Some(index), rest % dimension.processes)?);
            rest /= dimension.processes;
            grid = grid.saturating_mul(dimension.processes.into());
        }
        check("number of processes in the grid", None, grid, most, most)?;
        selections.reverse();
        array(selections, column_major, item)
    }
}
