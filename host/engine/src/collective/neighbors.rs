//! Collectives between the neighbours of a topology: one packet an edge.
//!
//! Several edges between two ranks are told apart by their order.

use wasmpi_marshal::Buffer;

use super::call::{Call, Stage};
use super::{Blocks, Combiner};
use crate::error::Result;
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

    pub(crate) async fn neighbor_exchange(
        &self,
        layout: &Layout,
        from: impl Fn(u32) -> Buffer,
        to: &Blocks,
    ) -> Result<()> {
        for (arrival, &slot) in self.trade(layout, from).await?.iter().zip(&layout.receives) {
            self.deliver(arrival, &to.at(slot));
        }
        Ok(())
    }

    pub(crate) async fn neighbor_reduce(
        &self,
        layout: &Layout,
        combiner: &Combiner,
        [input, output]: &[Buffer; 2],
    ) -> Result<()> {
        let arrivals = self.trade(layout, |_| input.clone()).await?;
        let mut by_slot: Vec<_> = layout.receives.iter().zip(arrivals).collect();
        by_slot.sort_by_key(|(slot, _)| **slot);
        let mut operands: Vec<_> = by_slot.into_iter().map(|(_, operand)| operand).collect();
        if operands.is_empty() {
            return Ok(());
        }
        combiner.fold_whole(self, &mut operands, output).await
    }
}
