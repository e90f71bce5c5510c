//! The collectives that move blocks whose sizes both sides know. Each root is a member.

use wasmpi_marshal::{Buffer, Representation};

use super::Blocks;
use super::call::Call;
use super::exchange::{Exchange, Pattern};
use crate::error::{Result, require};

/// From here up, a broadcast across more than two nodes is a scatter and an all-gather, so that
/// each node sends it about twice in all instead of once a round.
const SPLIT_BROADCAST_BYTES: usize = 256 << 10;
/// Marks the empty block that announces that. No data of a homogeneous communicator has it.
const SPLIT_NOTICE: Representation = Representation::OPAQUE;

impl Call {
    #[inline(always)]
    pub(crate) async fn broadcast(&self, data: &Buffer, root: u32) -> Result<()> {
        let communicator = &self.communicator;
        let may_split = communicator.node_map.leaders.len() > 2
            && !communicator.is_inter()
            && !communicator.codec.is_heterogeneous();
        // The root decides, since the others' buffers may be of the wrong length.
        let mut split = may_split && data.len() >= SPLIT_BROADCAST_BYTES;
        let is_root = root == communicator.me;
        let mut exchange = Exchange::new(self, Pattern::Broadcast(root));
        if is_root && split {
            let mut notice = self.raw(Buffer::empty());
            notice.representation = SPLIT_NOTICE;
            exchange.share(notice)?;
        } else if is_root {
            exchange.share(self.typed(data.clone(), false)?)?;
        }
        let received = exchange.finish().await?;
        if !is_root {
            let block = received.only()?;
            split = may_split && block.representation == SPLIT_NOTICE;
            if !split {
                block.deliver(self, data);
            }
        }
        if split {
            drop(received);
            Box::pin(broadcast_in_parts(self, data, root)).await?;
        }
        Ok(())
    }

    /// The root has `all`, and no block of its `own` if that is in place.
    #[inline(always)]
    pub(crate) async fn gather(
        &self,
        own: Option<&Buffer>,
        all: Option<&Blocks>,
        root: u32,
    ) -> Result<()> {
        let mut exchange = Exchange::new(self, Pattern::Gather(root));
        exchange.contribute(root, own)?;
        let received = exchange.finish().await?;
        if let Some(all) = all {
            all.fill(self, &received, own.is_none());
        }
        Ok(())
    }

    /// The reverse of [`Self::gather`].
    #[inline(always)]
    pub(crate) async fn scatter(
        &self,
        all: Option<&Blocks>,
        own: Option<&Buffer>,
        root: u32,
    ) -> Result<()> {
        let mut exchange = Exchange::new(self, Pattern::Scatter(root));
        if let Some(all) = all {
            exchange.address(all.outgoing(self, false))?;
        }
        let received = exchange.finish().await?;
        if let Some(own) = own {
            received.only()?.deliver(self, own);
        }
        Ok(())
    }

    /// The caller has no block of its `own` if that is in place.
    #[inline(always)]
    pub(crate) async fn all_gather(&self, own: Option<&Buffer>, all: &Blocks) -> Result<()> {
        let mut exchange = Exchange::new(self, Pattern::AllGather);
        let block = own.map_or_else(|| all.at(self.communicator.me), Buffer::clone);
        exchange.share(self.typed(block, false)?)?;
        all.fill(self, &exchange.finish().await?, own.is_none());
        Ok(())
    }

    /// Without blocks to send `from`, it is in place.
    #[inline(always)]
    pub(crate) async fn all_to_all(&self, from: Option<&Blocks>, to: &Blocks) -> Result<()> {
        let mut exchange = Exchange::new(self, Pattern::AllToAll);
        exchange.address_all(from.unwrap_or(to), from.is_none())?;
        to.fill(self, &exchange.finish().await?, from.is_none());
        Ok(())
    }
}

/// The root deals one part to each node's leader, and the leaders tell everyone.
async fn broadcast_in_parts(call: &Call, data: &Buffer, root: u32) -> Result<()> {
    let (node_map, me) = (&call.communicator.node_map, call.communicator.me);
    let part = data.len().div_ceil(node_map.leaders.len() as usize);
    let mut deal = Exchange::new(call, Pattern::Scatter(root));
    if me == root {
        call.hold(data.len())?;
        let copy = |node: usize| Buffer::from_vec(data.source().slice(node * part, part).to_vec());
        let leaders = node_map.leaders.iter().enumerate();
        deal.address(leaders.map(|(node, leader)| (leader, Ok(call.raw(copy(node))))))?;
    }
    let dealt = (deal.finish().await?.blocks().next()).map(|block| block.data.to_vec());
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
    Ok(())
}
