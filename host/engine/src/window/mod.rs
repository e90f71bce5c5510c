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

pub use access::Place;
pub(crate) use access::{Access, Reply};
pub(crate) use action::Action;
pub use active::Fence;
use rustc_hash::FxHashMap;
pub(crate) use segment::{Exposure, Reach};
pub use shared::{MakeShared, Part, SharedMemory, SharedRequest};

use self::locks::Locks;
use self::segment::Segment;
use crate::account::{Account, Charge};
use crate::communicator::{Communicator, NAME_CHARACTERS};
use crate::error::{Class, Result, error, require};
use crate::group::Group;
use crate::handles::{Kind, Table};
use crate::operation::Operation;
use crate::process::Process;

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

    /// The window that the next collective on `parent` makes. It exposes nothing yet.
    pub(crate) fn prepare(&mut self, parent: &Communicator) -> Result<Rc<Window>> {
        self.handles.reserve()?;
        parent.require_intra()?;
        let context = parent.derive_context(parent.sequence.get(), 0);
        let communicator = parent
            .child(parent.shape(context), Operation::CreateWindow, None)?
            .expect("the caller is a member");
        let description = format!("a window on {}", parent.name());
        communicator.rename(description.clone());
        let held = 2 * size_of::<Window>() + Segment::FOOTPRINT;
        Ok(Rc::new(Window {
            _charge: parent.process.endpoint.account.charge(held)?,
            local: communicator.once_a_node(context, |members| LocalMembers {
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

/// How far a synchronization has come.
pub(crate) enum Attempt {
    Done(Result<()>),
    /// It needs a packet from this member, or about it.
    Awaiting(u32),
}

/// The rest of a synchronization. One that is done at the first attempt needs no task.
pub(crate) trait Synchronization: FnMut(&Window) -> Attempt + 'static {}

impl<F: FnMut(&Window) -> Attempt + 'static> Synchronization for F {}

impl Window {
    /// Repeats `attempt` after each of the window's packets, as part of the running task.
    pub(crate) async fn until(&self, mut attempt: impl Synchronization) -> Result<()> {
        poll_fn(|_| {
            self.waiter.set(None);
            match attempt(self) {
                Attempt::Done(outcome) => Poll::Ready(outcome),
                Attempt::Awaiting(member) => {
                    let request = self.process().running.get();
                    self.waiter.set(Some((request, member)));
                    Poll::Pending
                }
            }
        })
        .await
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
        self.communicator.rename(match name {
            "" => self.description.clone(),
            name => name.chars().take(NAME_CHARACTERS).collect(),
        });
    }

    /// The first time, a communicator on which the members can meet as their sessions close. It has
    /// a context of its own, so that this is never taken for a call that the program made.
    pub(crate) fn linger(&self) -> Result<Option<Rc<Communicator>>> {
        if self.is_lingering.replace(true) {
            return Ok(None);
        }
        let own = &self.communicator;
        let shape = own.shape(own.derive_context(0, 1));
        let last = own.child(shape, Operation::CreateWindow, None)?;
        Ok(last.inspect(|last| last.rename(format!("{}, which was not freed", self.name()))))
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
        let size = self.communicator.own.end;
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
    pub(crate) fn members(&self, world_ranks: &Group) -> Result<Group> {
        let all = &self.communicator.node_map.members;
        if world_ranks == all {
            return Ok(Group::range(0..all.len()));
        }
        let member = |rank| {
            all.position(rank).ok_or_else(|| {
                let name = self.name();
                error!(
                    GROUP,
                    "the group has world rank {rank}, which is not in {name}"
                )
            })
        };
        let members = world_ranks.iter().map(member).collect::<Result<_>>()?;
        Ok(Group::new(members))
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
