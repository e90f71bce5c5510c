//! The calls of `collectives` that only move data.

use std::rc::Rc;

use wasmpi_marshal::Buffer;

use super::Rank;
use crate::abi::{PROC_NULL, ROOT};
use crate::account::Charge;
use crate::collective::{
    AllGather, AllToAll, Barrier, BlockLayout, Blocks, Broadcast, Gather, Header, Rooted, Scatter,
    leave_barrier,
};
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
            return self.launch_collective(communicator, header, Barrier);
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
        let header = Header::new(Operation::Broadcast, mode).rooted(role.root);
        let Some(root) = role.root else {
            return self.stand_by(communicator, header);
        };
        let data = self.buffer(data)?;
        self.launch_collective(communicator, header, Broadcast { data, root })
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
        let header = Header::new(Operation::Gather, mode).rooted(role.root);
        let Some(root) = role.root else {
            return self.stand_by(communicator, header);
        };
        let mut gather = Gather(Rooted::at(root));
        self.check_rooted(&mut gather.0, outgoing, incoming, &communicator, role)?;
        self.launch_collective(communicator, header, gather)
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
        let header = Header::new(Operation::Scatter, mode).rooted(role.root);
        let Some(root) = role.root else {
            return self.stand_by(communicator, header);
        };
        let mut scatter = Scatter(Rooted::at(root));
        self.check_rooted(&mut scatter.0, incoming, outgoing, &communicator, role)?;
        self.launch_collective(communicator, header, scatter)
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
        let mut all_gather = AllGather { own: None, all };
        if let Some(own) = outgoing {
            all_gather.own = Some(self.buffer(own)?);
        }
        let header = Header::new(Operation::AllGather, mode);
        self.launch_collective(communicator, header, all_gather)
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
        let to = self.blocks(incoming, communicator.peers.len())?;
        let mut all_to_all = AllToAll { from: None, to };
        if let Some(from) = outgoing {
            all_to_all.from = Some(self.blocks(from, communicator.peers.len())?);
        }
        let header = Header::new(Operation::AllToAll, mode);
        self.launch_collective(communicator, header, all_to_all)
    }

    /// The call of a bystander in the root's group of an intercommunicator.
    #[cold]
    pub(super) fn stand_by(&mut self, on: Rc<Communicator>, header: Header) -> Result<Step> {
        self.launch(on, header, async |_| Ok(()))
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

    /// Fills in the buffers of a gather or scatter where they lie. A wide copy of what narrow stores
    /// have just written would stall the processor.
    #[inline(always)]
    fn check_rooted(
        &self,
        buffers: &mut Rooted,
        own: Option<Region>,
        all: BlockLayout,
        on: &Communicator,
        role: Role,
    ) -> Result<()> {
        check_in_place(own.is_none() && role.has_block, role.is_root)?;
        if let Some(own) = own.filter(|_| role.has_block) {
            buffers.own = Some(self.buffer(own)?);
        }
        if role.is_root {
            buffers.all = Some(self.blocks(all, on.peers.len())?);
        }
        Ok(())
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

    #[inline(always)]
    pub(super) fn listed_blocks(&self, regions: &[Region], peers: usize) -> Result<Blocks> {
        let (blocks, charge) = self.listed_buffers(regions, peers)?;
        Ok(Blocks::Listed(blocks, charge))
    }

    fn listed_buffers(&self, regions: &[Region], peers: usize) -> Result<(Vec<Buffer>, Charge)> {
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
            match region.count {
                0 => blocks.push(Buffer::empty()),
                _ => blocks.push(self.buffer(region)?),
            }
        }
        Ok((blocks, charge))
    }
}
