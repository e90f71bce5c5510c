//! The collectives that move blocks whose sizes both sides know.

use wasmpi_marshal::{Buffer, Representation};

use super::Role;
use super::blocks::{BlockLayout, check_in_place};
use super::call::{Call, Header, Outgoing};
use super::exchange::{Exchange, Pattern};
use crate::datatypes::Region;
use crate::error::{Result, require};
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Made, Step};

/// From here up, a broadcast across more than two nodes is a scatter and an all-gather, so that
/// each node sends it about twice in all instead of once a round.
const SPLIT_BROADCAST_BYTES: usize = 256 << 10;
/// Marks the empty block that announces that. No data of a homogeneous communicator has it.
const SPLIT_NOTICE: Representation = Representation::OPAQUE;

impl Rank {
    /// The caller's own block in a rooted call: none if it has none, or if it is in place.
    #[inline]
    fn own_block(&self, block: Option<Region>, role: Role) -> Result<Option<Buffer>> {
        check_in_place(block.is_none() && role.has_block, role.is_root)?;
        block
            .filter(|_| role.has_block)
            .map(|block| self.buffer(block))
            .transpose()
    }

    /// `collectives.broadcast`
    pub fn broadcast(
        &mut self,
        data: Region,
        root: i32,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicator(communicator)?.clone();
        let role = Role::new(&communicator, root)?;
        let data = if role.root.is_some() {
            self.buffer(data)?
        } else {
            Buffer::empty()
        };
        let may_split = communicator.node_map.leaders.len() > 2
            && !communicator.is_inter()
            && !communicator.codec.is_heterogeneous();
        self.launch(
            communicator,
            Header::rooted(Operation::Broadcast, mode, role.root),
            async move |call| {
                let Some(root) = role.root else {
                    return Ok(Made::Nothing);
                };
                // The root decides, since the others' buffers may be of the wrong length.
                let mut split = may_split && data.len() >= SPLIT_BROADCAST_BYTES;
                let mut exchange = Exchange::new(call, Pattern::Broadcast(root));
                if role.is_root && split {
                    exchange.share(Outgoing {
                        representation: SPLIT_NOTICE,
                        ..call.raw(Buffer::empty())
                    })?;
                } else if role.is_root {
                    exchange.share(call.typed(data.clone(), false)?)?;
                }
                let received = exchange.finish().await?;
                if !role.is_root {
                    let block = received.only()?;
                    split = may_split && block.representation == SPLIT_NOTICE;
                    if !split {
                        block.deliver(call, &data);
                    }
                }
                if split {
                    drop(received);
                    return Box::pin(broadcast_in_parts(call, &data, root)).await;
                }
                Ok(Made::Nothing)
            },
        )
    }

    /// `collectives.gather`
    pub fn gather(
        &mut self,
        outgoing: Option<Region>,
        incoming: BlockLayout,
        root: i32,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicator(communicator)?.clone();
        let role = Role::new(&communicator, root)?;
        let outgoing = self.own_block(outgoing, role)?;
        let incoming = role
            .is_root
            .then(|| self.blocks(incoming, communicator.peers.len()))
            .transpose()?;
        self.launch(
            communicator,
            Header::rooted(Operation::Gather, mode, role.root),
            async move |call| {
                let Some(root) = role.root else {
                    return Ok(Made::Nothing);
                };
                let mut exchange = Exchange::new(call, Pattern::Gather(root));
                exchange.address(
                    outgoing
                        .iter()
                        .map(|block| (root, call.typed(block.clone(), false))),
                )?;
                let received = exchange.finish().await?;
                incoming
                    .iter()
                    .for_each(|incoming| incoming.fill(call, &received, outgoing.is_none()));
                Ok(Made::Nothing)
            },
        )
    }

    /// `collectives.scatter`
    pub fn scatter(
        &mut self,
        outgoing: BlockLayout,
        incoming: Option<Region>,
        root: i32,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicator(communicator)?.clone();
        let role = Role::new(&communicator, root)?;
        let incoming = self.own_block(incoming, role)?;
        let outgoing = role
            .is_root
            .then(|| self.blocks(outgoing, communicator.peers.len()))
            .transpose()?;
        self.launch(
            communicator,
            Header::rooted(Operation::Scatter, mode, role.root),
            async move |call| {
                let Some(root) = role.root else {
                    return Ok(Made::Nothing);
                };
                let mut exchange = Exchange::new(call, Pattern::Scatter(root));
                outgoing
                    .iter()
                    .try_for_each(|outgoing| exchange.address(outgoing.outgoing(call, false)))?;
                let received = exchange.finish().await?;
                if let Some(incoming) = &incoming {
                    received.only()?.deliver(call, incoming);
                }
                Ok(Made::Nothing)
            },
        )
    }

    /// `collectives.all-gather`
    pub fn all_gather(
        &mut self,
        outgoing: Option<Region>,
        incoming: BlockLayout,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicator(communicator)?.clone();
        let in_place = outgoing.is_none();
        check_in_place(in_place, !communicator.is_inter())?;
        let incoming = self.blocks(incoming, communicator.peers.len())?;
        let outgoing = outgoing.map_or_else(
            || Ok(incoming.at(communicator.me)),
            |block| self.buffer(block),
        )?;
        self.launch(
            communicator,
            Header::new(Operation::AllGather, mode),
            async move |call| {
                let mut exchange = Exchange::new(call, Pattern::AllGather);
                exchange.share(call.typed(outgoing.clone(), false)?)?;
                incoming.fill(call, &exchange.finish().await?, in_place);
                Ok(Made::Nothing)
            },
        )
    }

    /// `collectives.all-to-all`
    pub fn all_to_all(
        &mut self,
        outgoing: Option<BlockLayout>,
        incoming: BlockLayout,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicator(communicator)?.clone();
        let in_place = outgoing.is_none();
        check_in_place(in_place, !communicator.is_inter())?;
        let outgoing = outgoing
            .map(|layout| self.blocks(layout, communicator.peers.len()))
            .transpose()?;
        let incoming = self.blocks(incoming, communicator.peers.len())?;
        self.launch(
            communicator,
            Header::new(Operation::AllToAll, mode),
            async move |call| {
                let mut exchange = Exchange::new(call, Pattern::AllToAll);
                exchange.address(
                    outgoing
                        .as_ref()
                        .unwrap_or(&incoming)
                        .outgoing(call, in_place),
                )?;
                incoming.fill(call, &exchange.finish().await?, in_place);
                Ok(Made::Nothing)
            },
        )
    }
}

/// The root deals one part to each node's leader, and the leaders tell everyone.
async fn broadcast_in_parts(call: &Call, data: &Buffer, root: u32) -> Result<Made> {
    let (node_map, me) = (&call.communicator.node_map, call.communicator.me);
    let part = data.len().div_ceil(node_map.leaders.len() as usize);
    let mut deal = Exchange::new(call, Pattern::Scatter(root));
    if me == root {
        call.hold(data.len())?;
        let copy = |node: usize| {
            Ok(call.raw(Buffer::from_vec(
                data.source().slice(node * part, part).to_vec(),
            )))
        };
        deal.address(
            node_map
                .leaders
                .iter()
                .enumerate()
                .map(|(node, leader)| (leader, copy(node))),
        )?;
    }
    let dealt = deal
        .finish()
        .await?
        .blocks()
        .next()
        .map(|block| block.data.to_vec());
    let mut tell = Exchange::new(call, Pattern::AllGather);
    tell.share(call.raw(Buffer::from_vec(dealt.unwrap_or_default())))?;
    let mut offset = 0;
    for block in tell.finish().await?.blocks().filter(|_| me != root) {
        data.write(offset, block.data);
        offset += block.data.len();
    }
    call.communicator.count(usize::from(me != root), offset, 0);
    require!(
        offset <= data.len(),
        TRUNCATE,
        "the root sent {offset} bytes, but the buffer holds {}",
        data.len()
    );
    Ok(Made::Nothing)
}
