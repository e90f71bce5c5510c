//! The collectives that move blocks whose sizes both sides know.

use wasmpi_marshal::Buffer;

use super::Role;
use super::call::{Call, Header, Outgoing};
use super::exchange::{Block, Exchange, Pattern, Received};
use crate::account::Charge;
use crate::datatypes::Region;
use crate::error::{Result, count, error, require};
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Made, Step};

/// From here up, a broadcast across more than two nodes is a scatter and an all-gather, so that
/// each node sends it about twice in all instead of once a round.
const SPLIT_BROADCAST_BYTES: usize = 256 << 10;

/// Where the block for each peer lies; `collectives.wit` describes both.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum BlockLayout {
    Even(Region),
    Listed(Vec<Region>),
}

/// A layout that has been checked.
pub(super) enum Blocks {
    Even {
        whole: Buffer,
        count: u64,
    },
    Listed {
        blocks: Vec<Buffer>,
        _charge: Charge,
    },
}

impl Blocks {
    /// The block of the peer with this rank.
    #[inline(always)]
    pub(super) fn at(&self, rank: u32) -> Buffer {
        match self {
            Self::Even { whole, count } => whole.items(u64::from(rank) * count, *count),
            Self::Listed { blocks, .. } => blocks[rank as usize].clone(),
        }
    }

    /// Each peer's member and block, as they leave this rank.
    #[inline]
    pub(super) fn outgoing<'a>(
        &'a self,
        call: &'a Call,
        volatile: bool,
    ) -> impl Iterator<Item = (u32, Result<Outgoing>)> + 'a {
        call.communicator
            .peers
            .clone()
            .zip(0..)
            .map(move |(member, rank)| (member, call.typed(self.at(rank), volatile)))
    }

    /// Puts each block in the place of its source. The caller's own is there if `in_place`.
    #[inline]
    fn fill(&self, call: &Call, received: &Received, in_place: bool) {
        let communicator = &call.communicator;
        if let (Self::Even { whole, .. }, Some((bundle, mine))) = (self, received.bundle())
            && let Some((run, stride)) = bundle
                .run(mine)
                .filter(|_| !communicator.codec.is_heterogeneous())
            && mine.len() == communicator.peers.len()
            && stride * mine.len() == whole.len()
        {
            communicator.count(mine.len(), run.len(), 0);
            return whole.write(0, run);
        }
        let place_of = |block: &Block<'_>| self.at(block.source - communicator.peers.start);
        // Senders work on their blocks while the caller copies its own.
        let (mut own, mut underway) = (None, Vec::new());
        for block in received.blocks() {
            if block.source == communicator.me {
                own = Some(block);
                continue;
            }
            let to = place_of(&block);
            match block.invite(call, &to) {
                Some(copy) => underway.push((copy, block.data.len())),
                None => block.deliver(call, &to),
            }
        }
        if let Some(block) = own.filter(|_| !in_place) {
            block.deliver(call, &place_of(&block));
        }
        for (copy, len) in underway {
            let delivery = copy.finish();
            communicator.count(1, len, delivery.converted);
            call.check(delivery);
        }
    }
}

/// Checks that the caller may use `MPI_IN_PLACE`, if it did.
#[inline]
pub(super) fn check_in_place(in_place: bool, allowed: bool) -> Result<()> {
    require!(
        allowed || !in_place,
        BUFFER,
        "MPI_IN_PLACE is allowed only on an intracommunicator, and in a rooted call only at the root"
    );
    Ok(())
}

impl Rank {
    #[inline(always)]
    pub(super) fn blocks(&self, layout: BlockLayout, peers: usize) -> Result<Blocks> {
        match layout {
            BlockLayout::Even(first) => {
                let total = (count(first.count)? as i64).checked_mul(peers as i64);
                let total = total.ok_or_else(|| {
                    error!(
                        COUNT,
                        "{peers} blocks of {} items are too many", first.count
                    )
                })?;
                Ok(Blocks::Even {
                    whole: self.buffer(Region {
                        count: total,
                        ..first
                    })?,
                    count: first.count as u64,
                })
            }
            BlockLayout::Listed(blocks) => {
                require!(
                    blocks.len() == peers,
                    ARG,
                    "{} blocks are listed for {peers} ranks",
                    blocks.len()
                );
                let (blocks, charge) = self.buffers(blocks.into_iter())?;
                Ok(Blocks::Listed {
                    blocks,
                    _charge: charge,
                })
            }
        }
    }

    pub(super) fn buffers(
        &self,
        regions: impl ExactSizeIterator<Item = Region>,
    ) -> Result<(Vec<Buffer>, Charge)> {
        // Every request is already charged for a short list.
        let len = regions.len();
        let account = &self.process.endpoint.account;
        let charge = if len > 8 {
            account.charge(len * size_of::<Buffer>())?
        } else {
            account.open()
        };
        let mut buffers = Vec::with_capacity(len);
        for region in regions {
            // Programs pass any type, even a null one, for a block that is empty.
            buffers.push(if region.count == 0 {
                Buffer::empty()
            } else {
                self.buffer(region)?
            });
        }
        Ok((buffers, charge))
    }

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
        let split = data.len() >= SPLIT_BROADCAST_BYTES
            && communicator.roster.leaders.len() > 2
            && !communicator.is_inter()
            && !communicator.codec.is_heterogeneous();
        self.launch(
            communicator,
            Header::rooted(Operation::Broadcast, mode, role.root),
            async move |call| {
                let Some(root) = role.root else {
                    return Ok(Made::Nothing);
                };
                if split {
                    return Box::pin(broadcast_in_parts(call, &data, root)).await;
                }
                let mut exchange = Exchange::new(call, Pattern::Broadcast(root));
                if role.is_root {
                    exchange.share(call.typed(data.clone(), false)?)?;
                }
                let received = exchange.finish().await?;
                if !role.is_root {
                    received.only()?.deliver(call, &data);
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
    let (roster, me) = (&call.communicator.roster, call.communicator.me);
    let part = data.len().div_ceil(roster.leaders.len() as usize);
    let mut deal = Exchange::new(call, Pattern::Scatter(root));
    if me == root {
        call.hold(data.len())?;
        let copy = |site: usize| {
            Ok(call.raw(Buffer::from_vec(
                data.source().slice(site * part, part).to_vec(),
            )))
        };
        deal.address(
            roster
                .leaders
                .iter()
                .enumerate()
                .map(|(site, leader)| (leader, copy(site))),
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
