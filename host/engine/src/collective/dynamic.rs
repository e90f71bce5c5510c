//! Collectives whose receivers learn the sizes: the same exchanges as the fixed ones, since every
//! block carries its length, with a sink in place of a layout.

use std::rc::Rc;

use wasmpi_marshal::Buffer;

use super::Role;
use super::blocks::{BlockLayout, check_in_place};
use super::call::{Call, Header};
use super::exchange::{Exchange, Pattern};
use super::reduce::{Audience, Reduce};
use super::reductions::Operands;
use super::sink::{CheckedSink, Sink};
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::{Result, count, error, require};
use crate::groups::rank_below;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Made, Step};

impl Rank {
    /// `pattern` is none for a bystander, and `checked_sink` for a rank that receives nothing.
    fn launch_dynamic(
        &mut self,
        communicator: Rc<Communicator>,
        header: Header,
        pattern: Option<Pattern>,
        checked_sink: Option<CheckedSink>,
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
            match &checked_sink {
                Some(checked_sink) => checked_sink.fill(call, &received).await,
                None => Ok(Made::Nothing),
            }
        })
    }

    fn rooted(&self, communicator: u32, root: i32) -> Result<(Rc<Communicator>, Role)> {
        let communicator = self.communicator(communicator)?;
        Ok((communicator.clone(), Role::new(communicator, root)?))
    }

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
        let outgoing = role.is_root.then(|| self.buffer(outgoing)).transpose()?;
        let checked_sink = (role.has_block && !role.is_root)
            .then(|| self.checked_sink(incoming))
            .transpose()?;
        let header = Header::rooted(Operation::DynamicBroadcast, mode, role.root);
        self.launch_dynamic(
            communicator,
            header,
            role.root.map(Pattern::Broadcast),
            checked_sink,
            move |call, exchange| {
                outgoing
                    .iter()
                    .try_for_each(|data| exchange.share(call.typed(data.clone(), false)?))
            },
        )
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
        let outgoing = role.has_block.then(|| self.buffer(outgoing)).transpose()?;
        let checked_sink = role
            .is_root
            .then(|| self.checked_sink(incoming))
            .transpose()?;
        let header = Header::rooted(Operation::DynamicGather, mode, role.root);
        self.launch_dynamic(
            communicator,
            header,
            role.root.map(Pattern::Gather),
            checked_sink,
            move |call, exchange| {
                exchange.address(
                    role.root
                        .zip(outgoing.clone())
                        .into_iter()
                        .map(|(root, data)| (root, call.typed(data, false))),
                )
            },
        )
    }

    /// `dynamic-collectives.all-gather`
    pub fn dynamic_all_gather(
        &mut self,
        outgoing: Region,
        incoming: Sink,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let (communicator, outgoing, checked_sink) = (
            self.communicator(communicator)?.clone(),
            self.buffer(outgoing)?,
            self.checked_sink(incoming)?,
        );
        let header = Header::new(Operation::DynamicAllGather, mode);
        self.launch_dynamic(
            communicator,
            header,
            Some(Pattern::AllGather),
            Some(checked_sink),
            move |call, exchange| exchange.share(call.typed(outgoing.clone(), false)?),
        )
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
        let outgoing = role
            .is_root
            .then(|| self.blocks(BlockLayout::Listed(outgoing), communicator.peers.len()))
            .transpose()?;
        let checked_sink = role
            .has_block
            .then(|| self.checked_sink(incoming))
            .transpose()?;
        let header = Header::rooted(Operation::DynamicScatter, mode, role.root);
        self.launch_dynamic(
            communicator,
            header,
            role.root.map(Pattern::Scatter),
            checked_sink,
            move |call, exchange| {
                outgoing
                    .iter()
                    .try_for_each(|blocks| exchange.address(blocks.outgoing(call, false)))
            },
        )
    }

    /// `dynamic-collectives.all-to-all`
    pub fn sparse_all_to_all(
        &mut self,
        mut outgoing: Vec<(i32, Region)>,
        incoming: Sink,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicator(communicator)?.clone();
        let peers = &communicator.peers;
        outgoing.sort_unstable_by_key(|(rank, _)| *rank);
        let members = outgoing
            .iter()
            .map(|(rank, _)| Ok(peers.start + rank_below(*rank, peers.len() as u32)?))
            .collect::<Result<Vec<_>>>()?;
        if let Some(pair) = outgoing.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(error!(RANK, "destination {} is listed twice", pair[0].0));
        }
        let (blocks, checked_sink) = (
            self.buffers(outgoing.into_iter().map(|(_, region)| region))?,
            self.checked_sink(incoming)?,
        );
        let header = Header::new(Operation::SparseAllToAll, mode);
        self.launch_dynamic(
            communicator,
            header,
            Some(Pattern::Sparse),
            Some(checked_sink),
            move |call, exchange| {
                let (blocks, _charge) = &blocks;
                exchange.address(
                    members
                        .iter()
                        .zip(blocks)
                        .map(|(&member, data)| (member, call.typed(data.clone(), false))),
                )
            },
        )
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
        let outgoing = role.is_root.then(|| self.buffer(outgoing)).transpose()?;
        let incoming = role.has_block.then(|| self.buffer(incoming)).transpose()?;
        self.launch(
            communicator,
            Header::rooted(Operation::RequestedScatter, mode, role.root),
            async move |call| {
                let Some(root) = role.root else {
                    return Ok(Made::Nothing);
                };
                let mut ask = Exchange::new(call, Pattern::Gather(root));
                let bytes = |data: &Buffer| {
                    data.count() * call.communicator.codec.agreed_size(data.datatype())
                };
                ask.address(
                    incoming
                        .iter()
                        .map(|data| (root, Ok(call.encode(&bytes(data))))),
                )?;
                let asked = ask.finish().await?;
                let mut deal = Exchange::new(call, Pattern::Scatter(root));
                if let Some(outgoing) = &outgoing {
                    let wanted = asked
                        .blocks()
                        .map(|block| Ok((block.source, block.decode()?)))
                        .collect::<Result<Vec<_>>>()?;
                    deal_in_order(call, &mut deal, outgoing, &wanted)?;
                }
                let dealt = deal.finish().await?;
                incoming.iter().try_for_each(|incoming| {
                    dealt.only().map(|block| block.deliver(call, incoming))
                })?;
                Ok(Made::Nothing)
            },
        )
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
        let communicator = self.communicator(communicator)?.clone();
        check_in_place(operands.input.is_none(), !communicator.is_inter())?;
        let (items, output) = (count(items)?, self.buffer(operands.output(items))?);
        let combiner = self.combiner(operands, &communicator)?;
        let header = Header {
            operator: combiner.code(),
            ..Header::new(Operation::RequestedReduceScatter, mode)
        };
        self.launch(communicator, header, async move |call| {
            let running_totals = |counts: Vec<u64>| {
                let mut totals = vec![0u64];
                counts
                    .into_iter()
                    .for_each(|count| totals.push(totals[totals.len() - 1].saturating_add(count)));
                Ok(totals)
            };
            let (totals, communicator) = (
                call.agree(&items, running_totals).await?,
                &call.communicator,
            );
            let before =
                |member: u32| totals[member as usize] - totals[communicator.own.start as usize];
            let count = before(communicator.own.end);
            require!(
                available.is_none_or(|available| count <= available),
                COUNT,
                "the counts add up to {count}, which is more than the input holds"
            );
            let input = Some(call.process().buffer(
                operands.input(0).address,
                count,
                output.datatype(),
            )?);
            let (combiner, output, in_place) =
                (combiner.clone(), output.clone(), operands.input.is_none());
            Reduce {
                combiner,
                audience: Audience::Parts,
                input,
                output,
                count,
                first: before(communicator.me),
                in_place,
                parts: None,
            }
            .run(call)
            .await?;
            Ok(Made::Nothing)
        })
    }
}

/// Gives each member the next so many bytes of `data`.
fn deal_in_order(
    call: &Call,
    deal: &mut Exchange<'_>,
    data: &Buffer,
    wanted: &[(u32, u64)],
) -> Result<()> {
    let size = call.communicator.codec.agreed_size(data.datatype());
    let mut next = 0u64;
    deal.address(wanted.iter().map(|&(member, bytes)| {
        let first = next;
        next = next.saturating_add(bytes.div_ceil(size.max(1)));
        (member, call.typed(data.items(first, next - first), false))
    }))?;
    if next != if size == 0 { 0 } else { data.count() } {
        call.note(error!(
            COUNT,
            "the ranks asked for {next} items, but the total was given as {}",
            data.count()
        ));
    }
    Ok(())
}
