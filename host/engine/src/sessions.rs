//! Sessions. The world model is one session with two predefined communicators.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use wasmpi_marshal::{Profile, Representation};

use crate::communicator::{Communicator, Shape};
use crate::context::{Domain, derive};
use crate::error::{Class, Result, error, require};
use crate::group::Group;
use crate::handles::Kind;
use crate::operation::Operation;
use crate::process_sets::Listing;
use crate::rank::Rank;
use crate::request::{Goal, Status, Step};

pub(crate) static SESSIONS: Kind = Kind {
    code: 1,
    noun: "session",
    class: Class::SESSION,
    null: (0x120, "MPI_SESSION_NULL"),
    weight: 128,
};

pub(crate) struct Session {
    /// What the buffers on its communicators hold.
    pub(crate) memory: Representation,
    /// The published process sets that it lists, after the built-in ones.
    pub(crate) listed: RefCell<Vec<Rc<Listing>>>,
    /// Its operations that were freed and have not finished.
    abandoned: Cell<usize>,
    open: Cell<bool>,
}

impl Session {
    pub(crate) fn abandon(&self) {
        self.abandoned.set(self.abandoned.get() + 1);
    }

    pub(crate) fn settle(&self) {
        self.abandoned.set(self.abandoned.get() - 1);
    }

    pub(crate) fn is_open(&self) -> bool {
        self.open.get()
    }
}

/// The state of the world model.
pub(crate) enum World {
    Unopened,
    Open {
        world: Rc<Communicator>,
        alone: Rc<Communicator>,
    },
    Closed,
}

/// Which of two values an info key has: false for the default.
fn choice(info: &[(String, String)], key: &str, default: &str, other: &str) -> Result<bool> {
    match info
        .iter()
        .rfind(|(name, _)| name == key)
        .map(|(_, value)| value.trim())
    {
        Some(value) if value.eq_ignore_ascii_case(other) => Ok(true),
        Some(value) if !value.eq_ignore_ascii_case(default) => Err(error!(
            INFO_VALUE,
            "{key} is {value:.80?}, but must be {default} or {other}"
        )),
        _ => Ok(false),
    }
}

impl Rank {
    /// `sessions.open`
    pub fn open_session(&mut self, info: &[(String, String)]) -> Result<u32> {
        let big_endian = choice(info, "byte_order", "little", "big")?;
        let Profile { memory, machine } = self.process.node.machines.at(self.process.world_rank);
        require!(
            !big_endian || machine == memory,
            INFO_VALUE,
            "byte_order=big cannot be used on a rank that has a --machine"
        );
        let listed = self
            .published
            .snapshot(choice(info, "pset_versions", "all", "latest")?)?;
        self.sessions.insert(Rc::new(Session {
            memory: if big_endian {
                memory.big_endian()
            } else {
                memory
            },
            listed: RefCell::new(listed),
            abandoned: Cell::new(0),
            open: Cell::new(true),
        }))
    }

    /// `sessions.open-world`
    pub fn open_world(&mut self) -> Result<u32> {
        require!(
            matches!(self.world, World::Unopened),
            OTHER,
            "MPI_Init can be called only once"
        );
        let handle = self.open_session(&[("pset_versions".to_owned(), "latest".to_owned())])?;
        let (process, session) = (&self.process, self.sessions.get(handle)?);
        let predefined = |name: &str, context: u64, members: Group| -> Result<_> {
            let shape = Shape::of(process.node, context, members);
            let communicator =
                Communicator::new(process, session, shape, Operation::FromGroup, None)?
                    .expect("a rank is in both");
            communicator.rename(name.to_owned());
            Ok(communicator)
        };
        self.world = World::Open {
            world: predefined(
                "MPI_COMM_WORLD",
                derive(Domain::World, []),
                Group::range(0..process.node.placement().world_size()),
            )?,
            alone: predefined(
                "MPI_COMM_SELF",
                derive(Domain::Alone, []),
                Group::one(process.world_rank),
            )?,
        };
        Ok(handle)
    }

    /// Whether the rank has called `MPI_Finalize`, and has no session left.
    pub fn has_finalized(&self) -> bool {
        matches!(self.world, World::Closed) && self.sessions.iter().next().is_none()
    }

    /// `sessions.close`
    pub fn close_session(&mut self, session: u32) -> Result<Step> {
        self.linger_for_windows(&self.sessions.get(session)?.clone())?;
        self.goal = Goal::Close { session };
        Ok(Step::Resume)
    }

    pub(crate) fn reach_close(&mut self, handle: u32) -> Option<Status> {
        self.sessions
            .find(handle)
            .filter(|session| session.abandoned.get() == 0)?;
        let session = self.sessions.remove(handle).ok()?;
        session.open.set(false);
        session.listed.take();
        let of_session = |communicator: &Communicator| Rc::ptr_eq(&communicator.session, &session);
        let owned: Vec<u32> = self
            .communicators
            .iter()
            .filter(|(_, communicator)| of_session(communicator))
            .map(|(handle, _)| handle)
            .collect();
        self.every_communicator()
            .filter(|communicator| of_session(communicator))
            .for_each(|communicator| communicator.report_traffic());
        owned
            .into_iter()
            .for_each(|handle| self.communicators.discard(handle));
        if matches!(&self.world, World::Open { world, .. } if of_session(world)) {
            self.world = World::Closed;
        }
        Some(Status::EMPTY)
    }
}
