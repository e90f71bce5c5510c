//! The collectives that move blocks whose sizes both sides know. Each root is a member.

use wasmpi_marshal::{Buffer, Representation, Source};

use super::Blocks;
use super::call::{Call, Stage};
use super::direct::{Collective, Missing};
use super::exchange::{Exchange, Pattern};
use crate::communicator::Communicator;
use crate::error::{Result, require};
use crate::group::Group;
use crate::transport::Packet;

/// From here up, a broadcast across more than two nodes is a scatter and an all-gather, so that
/// each node sends it about twice in all instead of once a round.
const SPLIT_BROADCAST_BYTES: usize = 256 << 10;
/// Marks the empty block that announces that. No data of a homogeneous communicator has it.
const SPLIT_NOTICE: Representation = Representation::OPAQUE;

const FROM_ROOT: Missing = Missing::any(Stage::Direct, 1);

pub(crate) struct Broadcast {
    pub(crate) data: Buffer,
    pub(crate) root: u32,
}

impl Collective for Broadcast {
    async fn run(&self, call: &Call) -> Result<()> {
        let (communicator, data, root) = (&call.communicator, &self.data, self.root);
        let may_split = communicator.node_map.leaders.len() > 2
            && !communicator.is_inter()
            && !communicator.codec.is_heterogeneous();
        // The root decides, since the others' buffers may be of the wrong length.
        let mut split = may_split && data.len() >= SPLIT_BROADCAST_BYTES;
        let is_root = root == communicator.me;
        let mut exchange = Exchange::new(call, Pattern::Broadcast(root));
        if is_root && split {
            let mut notice = call.raw(Buffer::empty());
            notice.representation = SPLIT_NOTICE;
            exchange.share(notice)?;
        } else if is_root {
            exchange.share(call.typed(data.clone(), false)?)?;
        }
        let received = exchange.finish().await?;
        if !is_root {
            let block = received.only()?;
            split = may_split && block.representation == SPLIT_NOTICE;
            if !split {
                block.deliver(call, data);
            }
        }
        if split {
            drop(received);
            Box::pin(broadcast_in_parts(call, data, root)).await?;
        }
        Ok(())
    }

    #[inline(always)]
    fn is_direct(&self, on: &Communicator) -> bool {
        on.copies_plainly(self.data.len())
    }

    #[inline(always)]
    fn send(&self, call: &Call) -> Result<Missing> {
        let (on, data) = (&call.communicator, call.raw(self.data.clone()));
        match (
            Pattern::Broadcast(self.root).is_in_tree(on),
            self.root == on.me,
        ) {
            (false, false) => return Ok(FROM_ROOT),
            (true, false) => return call.subscribe_for(self),
            (false, true) => {
                call.send_to_all(&Group::range(0..on.members()), Stage::Direct, &data)?
            }
            (true, true) => call.publish(&data)?,
        }
        Ok(Missing::NONE)
    }

    fn read(&self, call: &Call, packet: &Packet, data: Source<'_>) {
        call.place(data, packet.envelope.representation, &self.data);
    }
}

/// The buffers of a gather or scatter.
pub(crate) struct Rooted {
    /// None at a root whose block is in place, or that has none.
    pub(crate) own: Option<Buffer>,
    /// At the root.
    pub(crate) all: Option<Blocks>,
    pub(crate) root: u32,
}

impl Rooted {
    /// With no buffers yet.
    #[inline(always)]
    pub(crate) fn at(root: u32) -> Self {
        let (own, all) = (None, None);
        Self { own, all, root }
    }
}

pub(crate) struct Gather(pub(crate) Rooted);

impl Collective for Gather {
    async fn run(&self, call: &Call) -> Result<()> {
        let Rooted { own, all, root } = &self.0;
        let mut exchange = Exchange::new(call, Pattern::Gather(*root));
        exchange.contribute(*root, own.as_ref())?;
        let received = exchange.finish().await?;
        if let Some(all) = all {
            all.fill(call, &received, own.is_none());
        }
        Ok(())
    }

    #[inline(always)]
    fn is_direct(&self, on: &Communicator) -> bool {
        let Rooted { own, all, root } = &self.0;
        Pattern::Gather(*root).is_direct(on, longest(own, all.as_ref()))
    }

    #[inline(always)]
    fn send(&self, call: &Call) -> Result<Missing> {
        let root = self.0.root;
        match (&self.0.own, &self.0.all) {
            (Some(own), Some(all)) => call.place_own(own, &all.at(root)),
            (Some(own), None) => call.send(root, Stage::Direct, &call.raw(own.clone()))?,
            (None, _) => {}
        }
        Ok((self.0.all.as_ref()).map_or(Missing::NONE, |_| from_others(call)))
    }

    fn read(&self, call: &Call, packet: &Packet, data: Source<'_>) {
        if let Some(all) = &self.0.all {
            call.place(
                data,
                packet.envelope.representation,
                &all.at(packet.envelope.source),
            );
        }
    }
}

pub(crate) struct Scatter(pub(crate) Rooted);

impl Collective for Scatter {
    async fn run(&self, call: &Call) -> Result<()> {
        let mut exchange = Exchange::new(call, Pattern::Scatter(self.0.root));
        if let Some(all) = &self.0.all {
            exchange.address(all.outgoing(call, false))?;
        }
        let received = exchange.finish().await?;
        if let Some(own) = &self.0.own {
            received.only()?.deliver(call, own);
        }
        Ok(())
    }

    #[inline(always)]
    fn is_direct(&self, on: &Communicator) -> bool {
        let Rooted { own, all, root } = &self.0;
        Pattern::Scatter(*root).is_direct(on, longest(own, all.as_ref()))
    }

    #[inline(always)]
    fn send(&self, call: &Call) -> Result<Missing> {
        let Some(all) = &self.0.all else {
            return Ok(FROM_ROOT);
        };
        send_to_others(call, false, |to| all.at(to))?;
        if let Some(own) = &self.0.own {
            call.place_own(&all.at(self.0.root), own);
        }
        Ok(Missing::NONE)
    }

    fn read(&self, call: &Call, packet: &Packet, data: Source<'_>) {
        if let Some(own) = &self.0.own {
            call.place(data, packet.envelope.representation, own);
        }
    }
}

pub(crate) struct AllGather {
    /// None if it is in place.
    pub(crate) own: Option<Buffer>,
    pub(crate) all: Blocks,
}

impl AllGather {
    #[inline(always)]
    fn block(&self, call: &Call) -> Buffer {
        (self.own.clone()).unwrap_or_else(|| self.all.at(call.communicator.me))
    }
}

impl Collective for AllGather {
    async fn run(&self, call: &Call) -> Result<()> {
        let mut exchange = Exchange::new(call, Pattern::AllGather);
        exchange.share(call.typed(self.block(call), false)?)?;
        (self.all).fill(call, &exchange.finish().await?, self.own.is_none());
        Ok(())
    }

    #[inline(always)]
    fn is_direct(&self, on: &Communicator) -> bool {
        Pattern::AllGather.is_direct(on, longest(&self.own, Some(&self.all)))
    }

    #[inline(always)]
    fn send(&self, call: &Call) -> Result<Missing> {
        let members = Group::range(0..call.communicator.members());
        call.send_to_all(&members, Stage::Direct, &call.raw(self.block(call)))?;
        if let Some(own) = &self.own {
            call.place_own(own, &self.all.at(call.communicator.me));
        }
        Ok(from_others(call))
    }

    fn read(&self, call: &Call, packet: &Packet, data: Source<'_>) {
        call.place(
            data,
            packet.envelope.representation,
            &self.all.at(packet.envelope.source),
        );
    }
}

pub(crate) struct AllToAll {
    /// None if it is in place.
    pub(crate) from: Option<Blocks>,
    pub(crate) to: Blocks,
}

impl AllToAll {
    #[inline(always)]
    fn sent(&self) -> &Blocks {
        self.from.as_ref().unwrap_or(&self.to)
    }
}

impl Collective for AllToAll {
    async fn run(&self, call: &Call) -> Result<()> {
        let mut exchange = Exchange::new(call, Pattern::AllToAll);
        exchange.address_all(self.sent(), self.from.is_none())?;
        (self.to).fill(call, &exchange.finish().await?, self.from.is_none());
        Ok(())
    }

    #[inline(always)]
    fn is_direct(&self, on: &Communicator) -> bool {
        Pattern::AllToAll.is_direct(on, self.sent().longest().max(self.to.longest()))
    }

    #[inline(always)]
    fn send(&self, call: &Call) -> Result<Missing> {
        send_to_others(call, self.from.is_none(), |to| self.sent().at(to))?;
        if let Some(from) = &self.from {
            let me = call.communicator.me;
            call.place_own(&from.at(me), &self.to.at(me));
        }
        Ok(from_others(call))
    }

    fn read(&self, call: &Call, packet: &Packet, data: Source<'_>) {
        call.place(
            data,
            packet.envelope.representation,
            &self.to.at(packet.envelope.source),
        );
    }
}

#[inline(always)]
fn send_to_others(call: &Call, volatile: bool, block: impl Fn(u32) -> Buffer) -> Result<()> {
    call.send_each(
        0..call.communicator.members(),
        Stage::Direct,
        volatile,
        block,
    )
}

#[inline(always)]
fn from_others(call: &Call) -> Missing {
    Missing::any(Stage::Direct, call.communicator.members() - 1)
}

#[inline(always)]
fn longest(own: &Option<Buffer>, all: Option<&Blocks>) -> usize {
    (own.as_ref().map_or(0, |own| own.len())).max(all.map_or(0, Blocks::longest))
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
