//! The calls of `dynamic-collectives`, whose receivers learn the sizes. They are the same exchanges
//! as the fixed ones, since every block carries its length, with a sink in place of a layout.

use std::rc::Rc;

use super::collectives::check_in_place;
use super::tasks::Made;
use super::{Operands, Rank};
use crate::collective::{Audience, Call, CheckedSink, Exchange, Header, Pattern, Reduce, Sink};
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::{Result, count, error, require};
use crate::operation::{Mode, Operation};
use crate::request::Step;

impl Rank {
    /// `dynamic-collectives.broadcast`
    pub fn dynamic_broadcast(
        &mut self,
        outgoing: Region,
        incoming: Sink,
        root: i32,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let (communicator, role) = self.rooted(communicator, root)?;
        let outgoing = self.buffer_if(role.is_root, outgoing)?;
        let sink = self.sink_if(role.has_block && !role.is_root, incoming)?;
        let header = Header::new(Operation::DynamicBroadcast, mode).rooted(role.root);
        let give = move |call: &Call, exchange: &mut Exchange<'_>| match &outgoing {
            Some(data) => exchange.share(call.typed(data.clone(), false)?),
            None => Ok(()),
        };
        let pattern = role.root.map(Pattern::Broadcast);
        self.launch_dynamic(communicator, header, pattern, sink, give)
    }

    /// `dynamic-collectives.gather`
    pub fn dynamic_gather(
        &mut self,
        outgoing: Region,
        incoming: Sink,
        root: i32,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let (communicator, role) = self.rooted(communicator, root)?;
        let outgoing = self.buffer_if(role.has_block, outgoing)?;
        let sink = self.sink_if(role.is_root, incoming)?;
        let header = Header::new(Operation::DynamicGather, mode).rooted(role.root);
        let pattern = role.root.map(Pattern::Gather);
        self.launch_dynamic(communicator, header, pattern, sink, move |_, exchange| {
            (role.root).map_or(Ok(()), |root| exchange.contribute(root, outgoing.as_ref()))
        })
    }

    /// `dynamic-collectives.all-gather`
    pub fn dynamic_all_gather(
        &mut self,
        outgoing: Region,
        incoming: Sink,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicators.get(communicator)?.clone();
        let (outgoing, sink) = (self.buffer(outgoing)?, self.sink_if(true, incoming)?);
        let header = Header::new(Operation::DynamicAllGather, mode);
        let give = move |call: &Call, exchange: &mut Exchange<'_>| {
            exchange.share(call.typed(outgoing.clone(), false)?)
        };
        self.launch_dynamic(communicator, header, Some(Pattern::AllGather), sink, give)
    }

    /// `dynamic-collectives.scatter`
    pub fn dynamic_scatter(
        &mut self,
        outgoing: Vec<Region>,
        incoming: Sink,
        root: i32,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let (communicator, role) = self.rooted(communicator, root)?;
        let blocks = || self.listed_blocks(&outgoing, communicator.peers.len());
        let blocks = role.is_root.then(blocks).transpose()?;
        let sink = self.sink_if(role.has_block, incoming)?;
        let header = Header::new(Operation::DynamicScatter, mode).rooted(role.root);
        let give = move |call: &Call, exchange: &mut Exchange<'_>| match &blocks {
            Some(blocks) => exchange.address(blocks.outgoing(call, false)),
            None => Ok(()),
        };
        let pattern = role.root.map(Pattern::Scatter);
        self.launch_dynamic(communicator, header, pattern, sink, give)
    }

    /// `dynamic-collectives.all-to-all`
    pub fn sparse_all_to_all(
        &mut self,
        mut outgoing: Vec<(i32, Region)>,
        incoming: Sink,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicators.get(communicator)?.clone();
        outgoing.sort_unstable_by_key(|(rank, _)| *rank);
        let (ranks, regions): (Vec<_>, Vec<_>) = outgoing.into_iter().unzip();
        let members = ranks.iter().map(|&rank| communicator.peer(rank));
        let members = members.collect::<Result<Vec<_>>>()?;
        if let Some(pair) = ranks.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(error!(RANK, "destination {} is listed twice", pair[0]));
        }
        let blocks = self.listed_blocks(&regions, members.len())?;
        let sink = self.sink_if(true, incoming)?;
        let header = Header::new(Operation::SparseAllToAll, mode);
        let give = move |call: &Call, exchange: &mut Exchange<'_>| {
            let block = |(&member, place)| (member, call.typed(blocks.at(place), false));
            exchange.address(members.iter().zip(0..).map(block))
        };
        self.launch_dynamic(communicator, header, Some(Pattern::Sparse), sink, give)
    }

    /// `dynamic-collectives.scatter-requested`
    pub fn requested_scatter(
        &mut self,
        outgoing: Region,
        incoming: Region,
        root: i32,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let (communicator, role) = self.rooted(communicator, root)?;
        let all = self.buffer_if(role.is_root, outgoing)?;
        let own = self.buffer_if(role.has_block, incoming)?;
        let header = Header::new(Operation::RequestedScatter, mode).rooted(role.root);
        self.launch(communicator, header, async move |call| match role.root {
            Some(root) => (call.scatter_requested(all.as_ref(), own.as_ref(), root)).await,
            None => Ok(()),
        })
    }

    /// `dynamic-collectives.reduce-scatter-requested`
    pub fn requested_reduce_scatter(
        &mut self,
        operands: Operands,
        items: i64,
        available: Option<u64>,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicators.get(communicator)?.clone();
        check_in_place(operands.input.is_none(), !communicator.is_inter())?;
        let (items, output) = (count(items)?, self.buffer(operands.output(items))?);
        let combiner = self.combiner(operands, &communicator)?;
        let header = Header::new(Operation::RequestedReduceScatter, mode).combining(&combiner);
        self.launch(communicator, header, async move |call| {
            let (first, count) = call.sum_counts(items).await?;
            require!(
                available.is_none_or(|available| count <= available),
                COUNT,
                "the counts add up to {count}, which is more than the input holds"
            );
            let address = operands.input(0).address;
            let reduce = Reduce {
                combiner: combiner.clone(),
                audience: Audience::Parts,
                input: Some(call.process().buffer(address, count, output.datatype())?),
                output: output.clone(),
                count,
                first,
                in_place: operands.input.is_none(),
                parts: None,
            };
            call.perform(&reduce).await
        })
    }

    /// `dynamic-collectives.take-receipt`
    pub fn take_receipt(&mut self, receipt: u32) -> Result<Vec<(i32, i64)>> {
        Ok(self.receipts.remove(receipt)?.arrivals)
    }

    fn sink_if(&self, is_used: bool, sink: Sink) -> Result<Option<CheckedSink>> {
        let check = || CheckedSink::new(sink, |region| self.buffer(region));
        is_used.then(check).transpose()
    }

    /// `pattern` is none for a bystander, and `sink` for a rank that receives nothing.
    fn launch_dynamic(
        &mut self,
        communicator: Rc<Communicator>,
        header: Header,
        pattern: Option<Pattern>,
        sink: Option<CheckedSink>,
        give: impl Fn(&Call, &mut Exchange<'_>) -> Result<()> + 'static,
    ) -> Result<Step> {
        require!(
            header.mode != Mode::Persistent,
            ARG,
            "{} has no persistent form",
            header.operation.name(Mode::Blocking)
        );
        self.launch(communicator, header, async move |call| {
            let Some(pattern) = pattern else {
                return Ok(Made::Nothing);
            };
            let mut exchange = Exchange::new(call, pattern);
            give(call, &mut exchange)?;
            let received = exchange.finish().await?;
            let receipt = match &sink {
                Some(sink) => sink.fill(call, &received).await?,
                None => None,
            };
            Ok(receipt.map_or(Made::Nothing, Made::Receipt))
        })
    }
}
