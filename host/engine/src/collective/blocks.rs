//! A caller's buffers in a collective, with one block for each peer.

use wasmpi_marshal::Buffer;

use super::call::{Call, Outgoing};
use super::received::{Block, Received};
use crate::account::Charge;
use crate::datatypes::Region;
use crate::error::Result;

/// Where the block for each peer lies; `collectives.wit` describes both.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum BlockLayout {
    Even(Region),
    Listed(Vec<Region>),
}

/// A layout that has been checked.
pub(crate) enum Blocks {
    /// All of them, and the count of each.
    Even(Buffer, u64),
    Listed(
        Vec<Buffer>,
        #[expect(dead_code, reason = "held for what dropping it does")] Charge,
    ),
}

impl Blocks {
    /// The block of the peer with this rank.
    #[inline(always)]
    pub(crate) fn at(&self, rank: u32) -> Buffer {
        match self {
            Self::Even(whole, count) => whole.items(u64::from(rank) * count, *count),
            Self::Listed(blocks, _) => blocks[rank as usize].clone(),
        }
    }

    /// The length of the longest.
    #[inline(always)]
    pub(super) fn longest(&self) -> usize {
        match self {
            Self::Even(whole, count) => (count * whole.datatype().size()) as usize,
            Self::Listed(blocks, _) => blocks.iter().map(|block| block.len()).max().unwrap_or(0),
        }
    }

    /// Each peer's member and block, as they leave this rank.
    #[inline]
    pub(crate) fn outgoing<'a>(
        &'a self,
        call: &'a Call,
        volatile: bool,
    ) -> impl Iterator<Item = (u32, Result<Outgoing>)> + 'a {
        let peers = call.communicator.peers.clone().zip(0..);
        peers.map(move |(member, rank)| (member, call.typed(self.at(rank), volatile)))
    }

    /// Puts each block in the place of its source. The caller's own is there if `in_place`.
    #[inline]
    pub(super) fn fill(&self, call: &Call, received: &Received<'_>, in_place: bool) {
        let communicator = &call.communicator;
        let bundle = received.bundle();
        if let (Self::Even(whole, _), Some((bundle, mine))) = (self, bundle)
            && let Some((run, stride)) = bundle.run(mine)
            && !communicator.codec.is_heterogeneous()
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
