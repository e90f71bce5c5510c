//! The part of a rank that its operations share with it while they run: its end of the transport,
//! and its ways to the guest.

mod upcalls;

use std::cell::{Cell, RefCell};

use wasmpi_marshal::{Buffer, Datatype, Memory, Profile};

pub use self::upcalls::Upcall;
use self::upcalls::Upcalls;
use crate::abi::IN_PLACE;
use crate::account::Account;
use crate::error::{Result, error, require};
use crate::staging::{STAGED_ADDRESSES, Staging};
use crate::transport::{Lease, Node, Port};

pub(crate) struct Process {
    pub(crate) node: &'static Node,
    pub(crate) account: &'static Account,
    pub(crate) world_rank: u32,
    /// How it holds and sends data, before any session asks for another way.
    pub(crate) profile: Profile,
    pub(crate) port: Port,
    pub(crate) staging: RefCell<Staging>,
    pub(crate) upcalls: Upcalls,
    /// The request whose task is being polled.
    pub(crate) running: Cell<u32>,
    /// The leases that it has handed out during this poll.
    pub(crate) new_leases: Cell<u32>,
    /// What it has converted since the runtime last asked.
    pub(crate) converted_bytes: Cell<u64>,
}

impl Process {
    pub(crate) fn new(node: &'static Node, world_rank: u32, profile: Profile) -> Self {
        let port = Port::new(node, world_rank);
        Self {
            node,
            account: &port.endpoint.account,
            world_rank,
            profile,
            port,
            staging: RefCell::default(),
            upcalls: Upcalls::default(),
            running: Cell::new(0),
            new_leases: Cell::new(0),
            converted_bytes: Cell::new(0),
        }
    }

    /// Checks an address from the guest.
    #[inline(always)]
    pub(crate) fn buffer(&self, address: i64, count: u64, datatype: &Datatype) -> Result<Buffer> {
        // The buffer is made in one place, or else it would be copied through the stack.
        let staged;
        let (memory, address) = if address >= STAGED_ADDRESSES && count > 0 {
            staged = self.staging.borrow().area(address)?;
            (&staged.0, staged.1)
        } else {
            (self.guest_memory(address, count)?, address)
        };
        Ok(Buffer::new(memory, address, count, datatype)?)
    }

    #[inline(always)]
    fn guest_memory(&self, address: i64, count: u64) -> Result<&Memory> {
        let memory = self.port.bound_memory.get().ok_or_else(|| {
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
        Ok(memory)
    }

    #[inline]
    pub(crate) fn bytes(&self, address: i64, len: usize) -> Result<Buffer> {
        self.buffer(address, len as u64, Datatype::byte())
    }

    /// A lease that keeps the running task's request from completing.
    pub(crate) fn lease(&self) -> Lease {
        self.new_leases.set(self.new_leases.get() + 1);
        Lease::new(&self.port, self.running.get())
    }
}
