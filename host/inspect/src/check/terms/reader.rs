//! Turns the buffers that a call names into blocks, and lists them.

use wasmpi_engine::{BlockLayout, Rank, Region};
use wasmpi_marshal::{Datatype, PeerBuffer};

use crate::check::log::items;
use crate::check::payload::{Block, Side};
use crate::check::pending::Use;

pub(super) struct Reader<'a> {
    pub(super) mpi: &'a Rank,
    pub(super) buffers: Vec<(PeerBuffer, Use)>,
    /// What a report says of each.
    pub(super) words: Vec<String>,
    /// The footprint of the largest datatype.
    pub(super) largest: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn new(mpi: &'a Rank) -> Self {
        Self {
            mpi,
            buffers: Vec::new(),
            words: Vec::new(),
            largest: 0,
        }
    }

    fn say(&mut self, usage: Use, what: &str) {
        let verb = if usage == Use::Read {
            "sends"
        } else {
            "receives"
        };
        self.words.push(format!("{verb} {what}"));
    }

    pub(super) fn buffer(&mut self, region: Region, usage: Use) -> Option<PeerBuffer> {
        let buffer = self.mpi.resolve(region)?;
        self.largest = self.largest.max(buffer.datatype().footprint());
        if !buffer.is_empty() {
            self.buffers.push((buffer.clone(), usage));
        }
        Some(buffer)
    }

    /// One of so many `blocks` that lie in a row.
    pub(super) fn even(&mut self, first: Region, blocks: usize, usage: Use) -> Option<Block> {
        let count = first.count.saturating_mul(blocks as i64);
        let whole = (blocks > 0).then(|| self.buffer(Region { count, ..first }, usage))??;
        let first = whole.items(0, first.count as u64);
        self.say(usage, &items(&first));
        Some(Block::of(&first))
    }

    pub(super) fn listed(
        &mut self,
        list: impl Iterator<Item = Region>,
        usage: Use,
    ) -> Vec<Option<Block>> {
        self.say(usage, "listed blocks");
        list.map(|block| Some(Block::of(&self.buffer(block, usage)?)))
            .collect()
    }

    /// Blocks of any length.
    pub(super) fn any(&mut self, datatype: &Datatype, usage: Use) -> Side {
        self.largest = self.largest.max(datatype.footprint());
        self.say(usage, &datatype.name());
        Side::Even(Block::new(datatype, None))
    }

    pub(super) fn side(&mut self, layout: Option<&BlockLayout>, blocks: usize, usage: Use) -> Side {
        match layout {
            Some(&BlockLayout::Even(first)) => self
                .even(first, blocks, usage)
                .map_or(Side::Nothing, Side::Even),
            Some(BlockLayout::Listed(list)) if blocks > 0 => {
                Side::Listed(self.listed(list.iter().copied(), usage))
            }
            _ => Side::Nothing,
        }
    }

    /// The blocks that a scatter sends, whose root leaves its `own` in place and so never reads it.
    pub(super) fn side_without(&mut self, layout: &BlockLayout, blocks: usize, own: usize) -> Side {
        let listed = self.buffers.len();
        let side = self.side(Some(layout), blocks, Use::Read);
        let read = self
            .buffers
            .split_off(listed)
            .into_iter()
            .map(|(data, _)| data);
        let others: Vec<_> = match layout {
            BlockLayout::Even(first) => {
                let (each, own) = (first.count as u64, own as u64);
                let around = |all: PeerBuffer| {
                    [
                        all.items(0, own * each),
                        all.items((own + 1) * each, u64::MAX),
                    ]
                };
                read.flat_map(around).collect()
            }
            BlockLayout::Listed(list) => {
                let own = list.get(own).and_then(|&block| self.mpi.resolve(block));
                let own = own.filter(|own| !own.is_empty()).map(|own| own.address());
                read.filter(|data| Some(data.address()) != own).collect()
            }
        };
        let others = others.into_iter().filter(|data| !data.is_empty());
        self.buffers.extend(others.map(|data| (data, Use::Read)));
        side
    }

    /// The blocks of some `slots` among all, each with the rank that it is for.
    pub(super) fn addressed(
        &mut self,
        layout: &BlockLayout,
        all: usize,
        slots: &[(u32, u32)],
        usage: Use,
    ) -> Side {
        let blocks = match layout {
            _ if slots.is_empty() => Vec::new(),
            &BlockLayout::Even(first) if slots.len() >= all => {
                vec![self.even(first, all, usage); slots.len()]
            }
            // The slots of `MPI_PROC_NULL` are neither read nor written.
            &BlockLayout::Even(first) => {
                let extent = self
                    .mpi
                    .datatype(first.datatype)
                    .map_or(0, Datatype::extent);
                let stride = first.count.wrapping_mul(extent);
                let at = |slot: u32| first.address.wrapping_add(stride.wrapping_mul(slot.into()));
                self.listed(
                    slots.iter().map(|&(slot, _)| Region {
                        address: at(slot),
                        ..first
                    }),
                    usage,
                )
            }
            BlockLayout::Listed(list) => {
                let used = slots.iter().map_while(|&(slot, _)| list.get(slot as usize));
                self.listed(used.copied(), usage)
            }
        };
        let mut blocks: Vec<_> = slots.iter().map(|&(_, rank)| rank).zip(blocks).collect();
        blocks.sort_by_key(|&(rank, _)| rank);
        Side::Addressed(blocks)
    }
}
