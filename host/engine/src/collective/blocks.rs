//! A caller's buffers in a collective, with one block for each peer.

use wasmpi_marshal::Buffer;

use super::call::{Call, Outgoing};
use super::received::{Block, Received};
use crate::account::Charge;
use crate::datatypes::Region;
use crate::error::{Result, count, error, require};
use crate::rank::Rank;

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
    pub(super) fn fill(&self, call: &Call, received: &Received, in_place: bool) {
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
}
