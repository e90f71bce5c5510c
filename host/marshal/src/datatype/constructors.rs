//! MPI's type constructors, all made of three steps: repeat, shift and list.

use super::Parts;
use crate::layout::Layout;
use crate::limits::{check_bytes, repeated_bounds, shifted_bounds};
use crate::{Datatype, Error, Signature};

impl Parts {
    pub(super) fn repeated(&self, count: u64, stride: i64) -> Result<Self, Error> {
        let bounds = self.bounds.filter(|_| count != 0);
        Ok(Self {
            layout: self.layout.repeated(count, stride)?,
            signature: self.signature.repeated(count)?,
            bounds: bounds
                .map(|bounds| repeated_bounds(bounds, count, stride))
                .transpose()?,
            resized: self.resized && bounds.is_some(),
            ..*self
        })
    }

    pub(super) fn shifted(&self, by: i64) -> Result<Self, Error> {
        Ok(Self {
            layout: self.layout.shifted(by)?,
            bounds: self
                .bounds
                .map(|bounds| shifted_bounds(bounds, by))
                .transpose()?,
            ..self.clone()
        })
    }

    pub(super) fn list(fields: Vec<Self>) -> Result<Self, Error> {
        let resized = fields.iter().any(|field| field.resized);
        let listed = fields.iter().any(|field| field.listed);
        let bounding = fields.iter().filter(|field| field.resized == resized);
        let bounds = bounding.filter_map(|field| field.bounds).reduce(union);
        let with_data = || fields.iter().filter(|field| field.layout.size() != 0);
        let alignment = with_data().map(|field| field.alignment).max().unwrap_or(1);
        let units = with_data().map(|field| field.unit);
        let unit = units
            .reduce(|one, other| one.filter(|_| one == other))
            .flatten();
        let (layouts, signatures): (_, Vec<_>) = fields
            .into_iter()
            .map(|field| (field.layout, field.signature))
            .unzip();
        let (layout, signature) = (Layout::list(layouts)?, Signature::sequence(&signatures)?);
        Ok(Self {
            layout,
            signature,
            bounds,
            resized,
            listed,
            alignment,
            unit,
        })
    }

    /// Rounds the extent up to the alignment, as C does for a structure.
    pub(super) fn padded(mut self) -> Self {
        if let Some((low, high)) = &mut self.bounds
            && !self.resized
        {
            *high += (*low - *high).rem_euclid(self.alignment.into());
        }
        self
    }

    pub(super) fn with_bounds(self, lower_bound: i64, extent: i128) -> Result<Self, Error> {
        let bounds = Some(shifted_bounds((0, check_bytes(extent)?), lower_bound)?);
        Ok(Self {
            bounds,
            resized: true,
            ..self
        })
    }
}

fn union(one: (i64, i64), other: (i64, i64)) -> (i64, i64) {
    (one.0.min(other.0), one.1.max(other.1))
}

impl Datatype {
    /// `length` consecutive items.
    pub(super) fn block(&self, length: u64) -> Result<Parts, Error> {
        self.node().parts.repeated(length, self.extent())
    }

    /// `blocks` blocks of `length` items, `stride` bytes apart.
    pub fn strided(blocks: u64, length: u64, stride: i64, item: &Self) -> Result<Self, Error> {
        let block = item.block(if blocks == 0 { 0 } else { length })?;
        Self::derived(block.repeated(blocks, stride)?)
    }

    /// Runs of items, each given by its displacement in bytes and its length.
    pub fn indexed(runs: &[(i64, u64)], item: &Self) -> Result<Self, Error> {
        // Every run has the same signature, so only layouts are listed.
        let mut layouts = Vec::with_capacity(runs.len());
        let (mut items, mut bounds) = (0_u64, None);
        for &(displacement, length) in runs {
            let run = item.block(length)?.shifted(displacement)?;
            items = items.saturating_add(length);
            bounds = bounds.into_iter().chain(run.bounds).reduce(union);
            layouts.push(run.layout);
        }
        let layout = Layout::list(layouts)?;
        Self::derived(Parts {
            layout,
            bounds,
            listed: true,
            ..item.node().parts.repeated(items, 0)?
        })
    }

    /// Fields, each given by its displacement in bytes, its length and its type. The extent is
    /// padded as in C.
    pub fn structure(fields: &[(i64, u64, Self)]) -> Result<Self, Error> {
        let fields = fields
            .iter()
            .map(|(displacement, length, item)| item.block(*length)?.shifted(*displacement));
        Self::derived(Parts {
            listed: true,
            ..Parts::list(fields.collect::<Result<_, _>>()?)?.padded()
        })
    }

    /// The data of `item`, with other bounds.
    pub fn resized(item: &Self, lower_bound: i64, extent: i64) -> Result<Self, Error> {
        Self::derived(
            item.node()
                .parts
                .clone()
                .with_bounds(lower_bound, extent.into())?,
        )
    }
}
