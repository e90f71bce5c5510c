//! The calls of `collectives` that only move data.

use std::rc::Rc;

use wasmpi_marshal::Buffer;

use super::Rank;
use crate::abi::{PROC_NULL, ROOT};
use crate::collective::{BlockLayout, Blocks, Header, leave_barrier};
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::{Class, Result, require};
use crate::operation::{Mode, Operation};
use crate::request::Step;

/// A rank's part in a rooted collective.
#[derive(Clone, Copy)]
pub(super) struct Role {
    /// The root's member; none for a bystander in the root's group of an intercommunicator.
    pub(super) root: Option<u32>,
    pub(super) is_root: bool,
    /// Whether it has a block of its own, as the root of an intracommunicator does too.
    pub(super) has_block: bool,
}

impl Role {
    #[inline]
    pub(super) fn new(communicator: &Communicator, root: i32) -> Result<Self> {
        let (inter, size) = (communicator.is_inter(), communicator.peers.len() as u32);
        let valid = (root as u32) < size || root == ROOT || inter && root == PROC_NULL;
        if !valid {
            return Err(communicator.no_such_peer(Class::ROOT, "root", root));
        }
        let member = match root {
            ROOT => Some(communicator.me),
            PROC_NULL => None,
            rank => Some(communicator.peers.start + rank as u32),
        };
        Ok(Self {
            root: member,
            is_root: member == Some(communicator.me),
            has_block: !inter || root >= 0,
        })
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
    /// `collectives.barrier`
    pub fn barrier(&mut self, communicator: u32, mode: Mode) -> Result<Step> {
        let communicator = self.communicators.get(communicator)?.clone();
        let header = Header::new(Operation::Barrier, mode);
        if mode != Mode::Nonblocking || communicator.node_map.spans_nodes() {
            return self.launch(communicator, header, async |call| call.synchronize().await);
        }
        let request = self.requests.handles.reserve()?;
        let sequence = communicator.sequence.get();
        let step = self.launch(communicator, header, async |call| {
            call.synchronize_revocably().await
        })?;
        self.requests.at(request).purpose.tag = sequence as i32;
        Ok(step)
    }

    pub(super) fn cancel_barrier(&mut self, request: u32) -> bool {
        let purpose = &self.requests.at(request).purpose;
        purpose.mode == Mode::Nonblocking
            && self.tasks.find(request).is_some()
            && (purpose.communicator.as_ref())
                .is_some_and(|on| leave_barrier(on, purpose.tag as u32))
            && self.tasks.remove(request).is_some()
    }

    /// `collectives.broadcast`
    pub fn broadcast(
        &mut self,
        data: Region,
        root: i32,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let (communicator, role) = self.rooted(communicator, root)?;
        let data = self.buffer_if(role.root.is_some(), data)?;
        let header = Header::new(Operation::Broadcast, mode).rooted(role.root);
        self.launch(communicator, header, async move |call| {
            match (&data, role.root) {
                (Some(data), Some(root)) => call.broadcast(data, root).await,
                _ => Ok(()),
            }
        })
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
        let (communicator, role) = self.rooted(communicator, root)?;
        let (own, all) = self.own_and_all(outgoing, incoming, &communicator, role)?;
        let header = Header::new(Operation::Gather, mode).rooted(role.root);
        self.launch(communicator, header, async move |call| match role.root {
            Some(root) => call.gather(own.as_ref(), all.as_ref(), root).await,
            None => Ok(()),
        })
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
        let (communicator, role) = self.rooted(communicator, root)?;
        let (own, all) = self.own_and_all(incoming, outgoing, &communicator, role)?;
        let header = Header::new(Operation::Scatter, mode).rooted(role.root);
        self.launch(communicator, header, async move |call| match role.root {
            Some(root) => call.scatter(all.as_ref(), own.as_ref(), root).await,
            None => Ok(()),
        })
    }

    /// `collectives.all-gather`
    pub fn all_gather(
        &mut self,
        outgoing: Option<Region>,
        incoming: BlockLayout,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicators.get(communicator)?.clone();
        check_in_place(outgoing.is_none(), !communicator.is_inter())?;
        let all = self.blocks(incoming, communicator.peers.len())?;
        let own = outgoing.map(|block| self.buffer(block)).transpose()?;
        let header = Header::new(Operation::AllGather, mode);
        self.launch(communicator, header, async move |call| {
            call.all_gather(own.as_ref(), &all).await
        })
    }

    /// `collectives.all-to-all`
    pub fn all_to_all(
        &mut self,
        outgoing: Option<BlockLayout>,
        incoming: BlockLayout,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicators.get(communicator)?.clone();
        check_in_place(outgoing.is_none(), !communicator.is_inter())?;
        let blocks = |layout| self.blocks(layout, communicator.peers.len());
        let (from, to) = (outgoing.map(blocks).transpose()?, blocks(incoming)?);
        let header = Header::new(Operation::AllToAll, mode);
        self.launch(communicator, header, async move |call| {
            call.all_to_all(from.as_ref(), &to).await
        })
    }

    #[inline(always)]
    pub(super) fn rooted(&self, communicator: u32, root: i32) -> Result<(Rc<Communicator>, Role)> {
        let communicator = self.communicators.get(communicator)?;
        Ok((communicator.clone(), Role::new(communicator, root)?))
    }

    /// Checks a buffer that only some members use.
    #[inline(always)]
    pub(super) fn buffer_if(&self, is_used: bool, region: Region) -> Result<Option<Buffer>> {
        is_used.then(|| self.buffer(region)).transpose()
    }

    /// In a gather or scatter: the caller's block unless it has none or that is in place, and at the
    /// root those of all.
    #[inline(always)]
    fn own_and_all(
        &self,
        own: Option<Region>,
        all: BlockLayout,
        on: &Communicator,
        role: Role,
    ) -> Result<(Option<Buffer>, Option<Blocks>)> {
        check_in_place(own.is_none() && role.has_block, role.is_root)?;
        let own = own.map_or(Ok(None), |own| self.buffer_if(role.has_block, own))?;
        let all = role.is_root.then(|| self.blocks(all, on.peers.len()));
        Ok((own, all.transpose()?))
    }

    #[inline(always)]
    pub(super) fn blocks(&self, layout: BlockLayout, peers: usize) -> Result<Blocks> {
        match layout {
            BlockLayout::Even(first) => {
                let whole = self.buffer(first.times(peers as i64, "blocks")?)?;
                Ok(Blocks::Even(whole, first.count as u64))
            }
            BlockLayout::Listed(blocks) => self.listed_blocks(&blocks, peers),
        }
    }

    pub(super) fn listed_blocks(&self, regions: &[Region], peers: usize) -> Result<Blocks> {
        let len = regions.len();
        require!(
            len == peers,
            ARG,
            "{len} blocks are listed for {peers} ranks"
        );
        let (mut blocks, mut charge) = (Vec::with_capacity(len), self.process.account.open());
        // Every request is already charged for a short list.
        if len > 8 {
            charge.grow(len * size_of::<Buffer>())?;
        }
        for &region in regions {
            // Programs pass any type, even a null one, for a block that is empty.
            let block = self.buffer_if(region.count != 0, region)?;
            blocks.push(block.unwrap_or_else(Buffer::empty));
        }
        Ok(Blocks::Listed(blocks, charge))
    }
}
