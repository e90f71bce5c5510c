//! One-sided communication.
//!
//! Within a node an origin does the work itself where it may: it reads a window at any time, and
//! writes one whose rank is waiting ([`door`], [`local`]). Any other access is a packet, which the target
//! applies on its own turn ([`queued`], [`between_nodes`]).

mod access;
mod action;
mod active;
mod between_nodes;
mod collective;
mod door;
mod enclosed;
mod epochs;
mod lifetime;
mod local;
mod locks;
mod passive;
mod queued;
mod signals;
mod site;
mod streams;
mod unfinished;
mod waiting;

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

pub use access::Place;
pub use active::Fence;
pub(crate) use door::Door;
pub(crate) use queued::Queued;
use rustc_hash::FxHashMap;
pub(crate) use site::Sites;

use crate::account::Charge;
use crate::communicator::Communicator;
use crate::error::{Class, Result, error, require};
use crate::group::Group;
use crate::handles::Kind;
use crate::rank::{PACKETS_PER_VISIT, Rank};

pub(crate) static WINDOWS: Kind = Kind {
    code: 12,
    noun: "window",
    class: Class::WIN,
    null: (0x110, "MPI_WIN_NULL"),
    weight: 0,
};

/// A rank's windows by context, from the start of their creation to the end of their release.
#[derive(Default)]
pub(crate) struct Exposed(RefCell<FxHashMap<u64, Weak<Window>>>);

impl Exposed {
    #[inline]
    fn find(&self, context: u64) -> Option<Rc<Window>> {
        self.0.borrow().get(&context)?.upgrade()
    }
}

/// One member's view of a window.
pub(crate) struct Window {
    /// Its own, which bears the window's name.
    pub(crate) communicator: Rc<Communicator>,
    site: Arc<site::Site>,
    epochs: RefCell<epochs::Epochs>,
    unfinished: RefCell<unfinished::Unfinished>,
    arriving: RefCell<between_nodes::Arriving>,
    /// Whether the lock that was last asked for has been granted.
    granted: Cell<bool>,
    /// The request that waits for this window's packets, and the member that it waits for.
    waiter: Cell<Option<(u32, u32)>>,
    /// Counts accesses, and wraps.
    accesses: Cell<u32>,
    /// Whether its session has begun to close.
    is_lingering: Cell<bool>,
    /// The name that it has until the guest gives one.
    description: String,
    _charge: Charge,
}

impl Window {
    fn name(&self) -> String {
        self.communicator.name()
    }

    /// A rank from the guest.
    #[inline]
    fn member(&self, rank: i32) -> Result<u32> {
        let size = self.communicator.members();
        require!(
            (rank as u32) < size,
            RANK,
            "rank {rank} is not in {}, whose ranks are 0 to {}",
            self.name(),
            size - 1
        );
        Ok(rank as u32)
    }

    /// The members that have these world ranks.
    fn members(&self, world_ranks: &Group) -> Result<Group> {
        let all = &self.communicator.roster.members;
        if world_ranks == all {
            return Ok(Group::range(0..all.len()));
        }
        let member = |rank| {
            all.position(rank).ok_or_else(|| {
                error!(
                    GROUP,
                    "the group has world rank {rank}, which is not in {}",
                    self.name()
                )
            })
        };
        Ok(Group::new(
            world_ranks.iter().map(member).collect::<Result<_>>()?,
        ))
    }
}

impl Rank {
    #[inline]
    pub(crate) fn has_windows(&self) -> bool {
        !self.process.exposed.0.borrow().is_empty()
    }

    /// The window of a call that synchronizes. Every access that others have completed is in this
    /// rank's memory by the time it returns.
    #[inline]
    fn enter_window(&mut self, handle: u32) -> Result<Rc<Window>> {
        if self.has_mail() {
            self.catch_up();
        }
        self.window(handle)
    }

    #[inline]
    fn window(&self, handle: u32) -> Result<Rc<Window>> {
        let window = self.windows.get(handle)?;
        require!(
            window.waiter.get().is_none(),
            RMA_SYNC,
            "an earlier call on {} has not returned",
            window.name()
        );
        Ok(window.clone())
    }

    /// Applies what others have queued, before this rank touches its own windows.
    #[inline]
    fn settle_windows(&mut self) {
        if !self.process.endpoint.door.is_settled() {
            self.catch_up();
        }
    }

    /// Serves the mailbox: under a flood, only as far as the accesses that are queued by then.
    #[inline(never)]
    fn catch_up(&mut self) {
        if (0..PACKETS_PER_VISIT).all(|_| self.serve_one()) {
            let door = &self.process.endpoint.door;
            let queued = door.queued();
            while !door.has_applied(queued) && self.serve_one() {}
        }
    }
}
