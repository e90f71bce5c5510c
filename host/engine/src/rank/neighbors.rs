//! The calls of `collectives` between the neighbours of a topology.

use wasmpi_marshal::Buffer;

use super::collectives::check_in_place;
use super::{Operands, Rank};
use crate::collective::{BlockLayout, Header};
use crate::datatypes::Region;
use crate::error::Result;
use crate::operation::{Mode, Operation};
use crate::request::Step;

impl Rank {
    /// `collectives.neighbor-all-gather`
    pub fn neighbor_all_gather(
        &mut self,
        outgoing: Region,
        incoming: BlockLayout,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let outgoing = self.buffer(outgoing)?;
        let header = Header::new(Operation::NeighborAllGather, mode);
        self.launch_neighbors(communicator, header, move |_| outgoing.clone(), incoming)
    }

    /// `collectives.neighbor-all-to-all`
    pub fn neighbor_all_to_all(
        &mut self,
        outgoing: BlockLayout,
        incoming: BlockLayout,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let layout = self.communicators.get(communicator)?.layout()?;
        let outgoing = self.blocks(outgoing, layout.neighborhood.destinations.len())?;
        let header = Header::new(Operation::NeighborAllToAll, mode);
        self.launch_neighbors(communicator, header, move |at| outgoing.at(at), incoming)
    }

    /// `collectives.neighbor-all-reduce`
    pub fn neighbor_all_reduce(
        &mut self,
        operands: Operands,
        count: i64,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicators.get(communicator)?.clone();
        let layout = communicator.layout()?.clone();
        check_in_place(operands.input.is_none(), false)?;
        let input = self.buffer(operands.input(count))?;
        let buffers = [input, self.buffer(operands.output(count))?];
        let combiner = self.combiner(operands, &communicator)?;
        let header = Header::new(Operation::NeighborAllReduce, mode).combining(&combiner);
        self.launch(communicator, header, async move |call| {
            call.neighbor_reduce(&layout, &combiner, &buffers).await
        })
    }

    fn launch_neighbors(
        &mut self,
        communicator: u32,
        header: Header,
        outgoing: impl Fn(u32) -> Buffer + 'static,
        incoming: BlockLayout,
    ) -> Result<Step> {
        let communicator = self.communicators.get(communicator)?.clone();
        let layout = communicator.layout()?.clone();
        let incoming = self.blocks(incoming, layout.neighborhood.sources.len())?;
        self.launch(communicator, header, async move |call| {
            call.neighbor_exchange(&layout, &outgoing, &incoming).await
        })
    }
}
