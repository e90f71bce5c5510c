//! One-sided communication.
//!
//! An origin does an access itself, at once, when it may write the target's [`segment`]. Otherwise
//! the target is on another node, or is a component: the [`origin`] sends it the access, and the
//! [`target`] applies and answers it on its own turn. Both come to the same [`action`].

mod access;
mod action;
mod active;
mod epochs;
mod locks;
mod origin;
mod packets;
mod passive;
mod segment;
mod shared;
mod stripes;
mod target;

use std::cell::{Cell, OnceCell, RefCell};
use std::future::poll_fn;
use std::rc::{Rc, Weak};
use std::sync::{Arc, OnceLock};
use std::task::Poll;

use rustc_hash::FxHashMap;

pub use access::Place;
pub(crate) use access::{Access, Reply};
pub(crate) use action::Action;
pub use active::Fence;
pub(crate) use segment::{Exposure, Reach};
pub use shared::{MakeShared, Part, SharedMemory, SharedRequest};

use self::locks::Locks;
use self::segment::Segment;
use crate::account::{Account, Charge};
use crate::communicator::Communicator;
use crate::error::{Class, Result, require};
use crate::handles::{Kind, Table};
use crate::operation::{Mode, Operation};
use crate::process::Process;
use crate::request::Purpose;

static WINDOWS: Kind = Kind {
    code: 12,
    noun: "window",
    class: Class::WIN,
    null: (0x110, "MPI_WIN_NULL"),
    weight: 0,
};

/// What the windows of one rank have in common.
#[derive(Default)]
struct Siblings {
    /// Those that take packets, from the start of their creation to the end of their release.
    by_context: RefCell<FxHashMap<u64, Weak<Window>>>,
    stripes: OnceCell<Arc<stripes::Stripes>>,
}

/// One rank's windows.
pub(crate) struct Windows {
    pub(crate) handles: Table<Rc<Window>>,
    siblings: Rc<Siblings>,
}

impl Windows {
    pub(crate) fn new(account: &'static Account) -> Self {
        Self {
            handles: Table::new(&WINDOWS, account),
            siblings: Rc::default(),
        }
    }

    /// A window that the guest names in an access or a synchronization.
    #[inline(always)]
    pub(crate) fn get(&self, handle: u32) -> Result<&Rc<Window>> {
        let window = self.handles.get(handle)?;
        require!(
            window.waiter.get().is_none(),
            RMA_SYNC,
            "an earlier call on {} has not returned",
            window.name()
        );
        Ok(window)
    }

    pub(crate) fn with_context(&self, context: u64) -> Option<Rc<Window>> {
        self.siblings.by_context.borrow().get(&context)?.upgrade()
    }

    /// The member that `request` waits for, if it does so on the window with this context.
    pub(crate) fn awaited_by(&self, request: u32, context: u64) -> Option<u32> {
        let (waiter, member) = self.with_context(context)?.waiter.get()?;
        (waiter == request).then_some(member)
    }

    /// The window that the next collective on `parent` makes. It exposes nothing yet.
    pub(crate) fn prepare(&mut self, parent: &Communicator) -> Result<Rc<Window>> {
        self.handles.reserve()?;
        parent.require_intra()?;
        let description = format!("a window on {}", parent.name());
        let communicator = parent.private_copy(parent.sequence.get(), 0, &description)?;
        let held = 2 * size_of::<Window>() + Segment::FOOTPRINT;
        Ok(Rc::new(Window {
            _charge: parent.process.account.charge(held)?,
            local: communicator.once_a_node(communicator.context, |members| LocalMembers {
                segments: (0..members).map(|_| OnceLock::new()).collect(),
                locks: Locks::new(members),
            }),
            communicator,
            epochs: RefCell::default(),
            outstanding: RefCell::default(),
            arriving: RefCell::default(),
            pace: passive::Pace::default(),
            shared: RefCell::default(),
            waiter: Cell::new(None),
            is_lingering: Cell::new(false),
            siblings: self.siblings.clone(),
            description,
        }))
    }
}

/// A window's members on one node, by their position there.
struct LocalMembers {
    /// All are set before any can be accessed.
    segments: Box<[OnceLock<Segment>]>,
    locks: Locks,
}

/// One member's view of a window.
pub(crate) struct Window {
    /// Its own, which bears the window's name.
    pub(crate) communicator: Rc<Communicator>,
    local: Arc<LocalMembers>,
    epochs: RefCell<epochs::Epochs>,
    outstanding: RefCell<origin::Outstanding>,
    arriving: RefCell<target::Arriving>,
    pace: passive::Pace,
    shared: RefCell<Option<shared::Block>>,
    /// The request that waits for this window's packets, and the member that it waits for.
    pub(crate) waiter: Cell<Option<(u32, u32)>>,
    /// Whether its session has begun to close.
    is_lingering: Cell<bool>,
    siblings: Rc<Siblings>,
    /// The name that it has until the guest gives one.
    description: String,
    _charge: Charge,
}

impl Window {
    /// Has the running task wait while `awaited` names a member that a packet must come from, or
    /// be about. It is asked again after each of the window's packets.
    #[inline(always)]
    fn until_none(&self, mut awaited: impl FnMut() -> Option<u32>) -> impl Future<Output = ()> {
        poll_fn(move |_| {
            let waiter = awaited().map(|member| (self.process().running.get(), member));
            self.waiter.set(waiter);
            waiter.map_or(Poll::Ready(()), |_| Poll::Pending)
        })
    }

    /// Lets the members reach `memory`. They may do so before the caller has left the barrier that
    /// follows.
    pub(crate) fn expose(self: &Rc<Self>, memory: Exposure) -> Result<()> {
        let own = &self.communicator;
        let stripes = self.siblings.stripes.get_or_init(Arc::default);
        let segment = Segment::new(own, memory, stripes.clone());
        let slot = (self.position(own.me)).and_then(|me| self.local.segments.get(me as usize));
        require!(
            slot.is_some_and(|slot| slot.set(segment).is_ok()),
            NOT_SAME,
            "the ranks disagree on the members of {}",
            self.name()
        );
        let mut known = self.siblings.by_context.borrow_mut();
        known.insert(own.context, Rc::downgrade(self));
        Ok(())
    }

    pub(crate) fn rename(&self, name: &str) {
        let name = if name.is_empty() {
            &self.description
        } else {
            name
        };
        self.communicator.rename(name);
    }

    /// The first time, a communicator on which the members can meet as their sessions close. It has
    /// a context of its own, so that this is never taken for a call that the program made.
    pub(crate) fn linger(&self) -> Result<Option<Rc<Communicator>>> {
        if self.is_lingering.replace(true) {
            return Ok(None);
        }
        let name = format!("{}, which was not freed", self.name());
        self.communicator.private_copy(0, 1, &name).map(Some)
    }

    #[inline(always)]
    pub(crate) fn purpose(&self, operation: Operation, mode: Mode, peer: i32) -> Purpose {
        let purpose = Purpose::new(operation, mode, Some(self.communicator.clone()));
        Purpose { peer, ..purpose }
    }

    fn name(&self) -> String {
        self.communicator.name()
    }

    #[inline(always)]
    fn process(&self) -> &Process {
        &self.communicator.process
    }

    /// A rank from the guest.
    #[inline(always)]
    pub(crate) fn member(&self, rank: i32) -> Result<u32> {
        match (rank as u32) < self.communicator.own.end {
            true => Ok(rank as u32),
            false => Err(self.communicator.no_such_peer(Class::RANK, "rank", rank)),
        }
    }

    /// A member's place among those on this node, if it is one.
    #[inline(always)]
    fn position(&self, member: u32) -> Option<u32> {
        self.communicator.node_map.local.position(member)
    }

    /// A member's segment, if it is on this node.
    #[inline(always)]
    fn segment(&self, member: u32) -> Option<&Segment> {
        let position = self.position(member)?;
        self.local.segments.get(position as usize)?.get()
    }

    pub(crate) fn own_segment(&self) -> &Segment {
        self.segment(self.communicator.me)
            .expect("a window is exposed before a handle or a packet can find it")
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let own = &self.communicator;
        self.segment(own.me).into_iter().for_each(Segment::close);
        self.siblings.by_context.borrow_mut().remove(&own.context);
    }
}
