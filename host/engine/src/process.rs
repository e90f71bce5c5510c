//! The part of a rank that its collectives share with it while they run.

use std::cell::{Cell, OnceCell, RefCell};

use wasmpi_marshal::{Buffer, Datatype, Memory, Representation};

use crate::abi::IN_PLACE;
use crate::collective::MatchQueues;
use crate::error::{Result, error, require};
use crate::node::{Endpoint, Node};
use crate::staging::{STAGED_ADDRESSES, Staging};
use crate::transport::Lease;
use crate::upcalls::Upcalls;

pub(crate) struct Process {
    pub(crate) node: &'static Node,
    pub(crate) endpoint: &'static Endpoint,
    pub(crate) world_rank: u32,
    /// What its guest's memory holds.
    pub(crate) representation: Representation,
    pub(crate) memory: OnceCell<Memory>,
    pub(crate) staging: RefCell<Staging>,
    /// Where senders put what this rank combines, scatters or converts.
    pub(crate) bounce_buffer: OnceCell<Buffer>,
    pub(crate) match_queues: RefCell<MatchQueues>,
    pub(crate) upcalls: Upcalls,
    /// The request whose task is being polled.
    pub(crate) running: Cell<u32>,
    /// The leases that it has handed out during this poll.
    pub(crate) new_leases: Cell<u32>,
    /// Set when a receiver's mailbox was full: that rank should run before this one goes on.
    pub(crate) congested: Cell<bool>,
    /// The long data that it has received since it last told the node's choice of copier.
    pub(crate) unreported_bytes: Cell<usize>,
}

impl Process {
    pub(crate) fn new(node: &'static Node, world_rank: u32) -> Self {
        Self {
            node,
            endpoint: node
                .endpoint(world_rank)
                .expect("a rank is made on its own node"),
            world_rank,
            representation: node.machines.at(world_rank).memory,
            memory: OnceCell::new(),
            staging: RefCell::default(),
            bounce_buffer: OnceCell::new(),
            match_queues: RefCell::default(),
            upcalls: Upcalls::default(),
            running: Cell::new(0),
            new_leases: Cell::new(0),
            congested: Cell::new(false),
            unreported_bytes: Cell::new(0),
        }
    }

    /// Its guest's memory, which is empty until one is bound.
    #[inline(always)]
    pub(crate) fn own_memory(&self) -> &Memory {
        self.memory.get().unwrap_or(Memory::NONE)
    }

    /// Checks an address from the guest.
    #[inline(always)]
    pub(crate) fn buffer(&self, address: i64, count: u64, datatype: &Datatype) -> Result<Buffer> {
        if address >= STAGED_ADDRESSES && count > 0 {
            return self.staging.borrow().buffer(address, count, datatype);
        }
        let memory = self.memory.get().ok_or_else(|| {
            error!(
                OTHER,
                "MPI was called while the guest was still being instantiated"
            )
        })?;
        require!(
            address != IN_PLACE || count == 0,
            BUFFER,
            "MPI_IN_PLACE is not allowed for this buffer"
        );
        Ok(Buffer::new(memory, address, count, datatype)?)
    }

    #[inline]
    pub(crate) fn bytes(&self, address: i64, len: usize) -> Result<Buffer> {
        self.buffer(address, len as u64, Datatype::byte())
    }

    /// A lease that keeps the running task's request from completing.
    pub(crate) fn lease(&self) -> Lease {
        self.new_leases.set(self.new_leases.get() + 1);
        Lease::new(self.endpoint, self.running.get())
    }
}
