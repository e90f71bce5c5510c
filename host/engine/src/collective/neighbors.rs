//! Collectives between the neighbours of a topology: one packet an edge.
//!
//! Several edges between two ranks are told apart by their order.

use std::rc::Rc;

use wasmpi_marshal::Buffer;

use super::blocks::{BlockLayout, check_in_place};
use super::call::{Call, Header, Stage};
use super::reductions::Operands;
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::Result;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Made, Step};
use crate::topology::Layout;
use crate::transport::Arrival;

impl Call {
    /// Sends each destination slot its block, and returns what came for each source slot that has
    /// a rank, in the order of `Layout::receives`.
    async fn trade(&self, layout: &Layout, block: impl Fn(u32) -> Buffer) -> Result<Vec<Arrival>> {
        for &(slot, member) in &layout.sends {
            self.send(member, Stage::Direct, &self.typed(block(slot), false)?)?;
        }
        self.collect(Stage::Direct, layout.receives.len()).await
    }
}

impl Rank {
    fn neighborhood_of(&self, communicator: u32) -> Result<(Rc<Communicator>, Rc<Layout>)> {
        let communicator = self.communicator(communicator)?;
        Ok((communicator.clone(), communicator.layout()?.clone()))
    }

    fn launch_neighbors(
        &mut self,
        communicator: u32,
        header: Header,
        outgoing: impl Fn(u32) -> Buffer + 'static,
        incoming: BlockLayout,
    ) -> Result<Step> {
        let (communicator, layout) = self.neighborhood_of(communicator)?;
        let incoming = self.blocks(incoming, layout.neighborhood.sources.len())?;
        self.launch(communicator, header, async move |call| {
            for (arrival, &slot) in call
                .trade(&layout, &outgoing)
                .await?
                .iter()
                .zip(&layout.receives)
            {
                call.deliver(arrival, &incoming.at(slot));
            }
            Ok(Made::Nothing)
        })
    }

    /// `collectives.neighbor-all-gather`
    pub fn neighbor_all_gather(
        &mut self,
        outgoing: Region,
        incoming: BlockLayout,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let outgoing = self.buffer(outgoing)?;
        self.launch_neighbors(
            communicator,
            Header::new(Operation::NeighborAllGather, mode),
            move |_| outgoing.clone(),
            incoming,
        )
    }

    /// `collectives.neighbor-all-to-all`
    pub fn neighbor_all_to_all(
        &mut self,
        outgoing: BlockLayout,
        incoming: BlockLayout,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let outgoing = self.blocks(
            outgoing,
            self.communicator(communicator)?
                .layout()?
                .neighborhood
                .destinations
                .len(),
        )?;
        self.launch_neighbors(
            communicator,
            Header::new(Operation::NeighborAllToAll, mode),
            move |slot| outgoing.at(slot),
            incoming,
        )
    }

    /// `collectives.neighbor-all-reduce`
    pub fn neighbor_all_reduce(
        &mut self,
        operands: Operands,
        count: i64,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let (communicator, layout) = self.neighborhood_of(communicator)?;
        check_in_place(operands.input.is_none(), false)?;
        let (input, output) = (
            self.buffer(operands.input(count))?,
            self.buffer(operands.output(count))?,
        );
        let combiner = self.combiner(operands, &communicator)?;
        let header = Header {
            operator: combiner.code(),
            ..Header::new(Operation::NeighborAllReduce, mode)
        };
        self.launch(communicator, header, async move |call| {
            let mut by_slot: Vec<_> = layout
                .receives
                .iter()
                .zip(call.trade(&layout, |_| input.clone()).await?)
                .collect();
            by_slot.sort_by_key(|(slot, _)| **slot);
            let mut operands: Vec<_> = by_slot.into_iter().map(|(_, operand)| operand).collect();
            if !operands.is_empty() {
                combiner.fold_whole(call, &mut operands, &output).await?;
            }
            Ok(Made::Nothing)
        })
    }
}
