//! The terms of the collectives among neighbours, and of those whose receivers learn the sizes.

use wasmpi_engine::events::{Dynamic, Neighbors, Transfer};
use wasmpi_engine::{BlockLayout, Operation, Region, Shares, Target};

use super::Terms;
use super::reader::Reader;
use crate::check::payload::Side;
use crate::check::pending::Use;

impl Terms {
    pub(super) fn read_neighbors(
        &mut self,
        reader: &mut Reader<'_>,
        transfer: &Transfer,
        neighbors: &Neighbors,
    ) {
        let Neighbors {
            sends, receives, ..
        } = neighbors;
        let mut read = |outgoing: &BlockLayout, sent, incoming: &BlockLayout, received| {
            self.payload.sends = reader.addressed(outgoing, sent, sends, Use::Read);
            self.payload.receives = reader.addressed(incoming, received, receives, Use::Write);
        };
        match *transfer {
            Transfer::Blocks {
                outgoing: Some(ref outgoing),
                incoming: Some(ref incoming),
                ..
            } => {
                let is_gather = self.operation == Operation::NeighborAllGather;
                let sent = if is_gather { 1 } else { neighbors.destinations };
                read(outgoing, sent, incoming, neighbors.sources);
            }
            Transfer::Reduction {
                operands,
                shares: Shares::Even(count),
                ..
            } => {
                let datatype = operands.datatype;
                let [input, output] =
                    [operands.input.unwrap_or_default(), operands.output].map(|address| {
                        BlockLayout::Even(Region {
                            address,
                            count,
                            datatype,
                        })
                    });
                read(&input, 1, &output, 1);
            }
            _ => {}
        }
    }

    pub(super) fn read_dynamic(&mut self, reader: &mut Reader<'_>, call: &Dynamic) {
        let (sends, receives) = match self.operation {
            Operation::DynamicBroadcast => (self.is_root(), self.has_block() && !self.is_root()),
            Operation::DynamicGather => (self.has_block(), self.is_root()),
            Operation::DynamicScatter | Operation::RequestedScatter => {
                (self.is_root(), self.has_block())
            }
            _ => (true, true),
        };
        self.payload.sends = match (&call.outgoing, &call.destinations) {
            _ if !sends => Side::Nothing,
            (layout, Some(ranks)) => {
                let slots: Vec<_> = (0..).zip(ranks.iter().map(|&rank| rank as u32)).collect();
                reader.addressed(layout, slots.len(), &slots, Use::Read)
            }
            // The receivers cut it where they like, so only a single basic type is sure to match.
            (&BlockLayout::Even(all), None) if self.operation == Operation::RequestedScatter => {
                let all = reader.buffer(all, Use::Read);
                let all = all.filter(|all| all.datatype().signature().uniform().is_some());
                all.map_or(Side::Nothing, |all| reader.any(all.datatype(), Use::Read))
            }
            (layout, None) => reader.side(Some(layout), 1, Use::Read),
        };
        let datatype = match call.incoming {
            _ if !receives => None,
            Target::Exact(room) | Target::Bounded(room) => {
                let room = reader.buffer(room, Use::Write);
                room.filter(|room| !room.is_empty())
                    .map(|room| room.datatype().clone())
            }
            Target::Allocated { datatype, .. } | Target::Each { datatype, .. } => {
                reader.mpi.datatype(datatype).ok().cloned()
            }
        };
        self.payload.receives = datatype.map_or(Side::Nothing, |it| reader.any(&it, Use::Write));
    }
}
