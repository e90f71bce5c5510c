//! The communicators that a guest holds.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Communicator, Shape};
use crate::abi::{COMM_NULL, COMM_SELF, COMM_WORLD};
use crate::account::{Account, Charge};
use crate::context::{Domain, derive};
use crate::error::{Class, Result, error};
use crate::group::Group;
use crate::handles::{Kind, Table};
use crate::node_map::Encodings;
use crate::operation::Operation;
use crate::process::Process;
use crate::sessions::Session;

static COMMUNICATORS: Kind = Kind {
    code: 3,
    noun: "communicator",
    class: Class::COMM,
    null: (COMM_NULL, "MPI_COMM_NULL"),
    weight: 0,
};

/// The state of the world model.
pub(crate) enum World {
    Unopened,
    /// With `MPI_COMM_WORLD` and `MPI_COMM_SELF`.
    Open([Rc<Communicator>; 2]),
    Closed,
}

impl World {
    /// `spawned` is the world of a rank that the job did not start with.
    pub(crate) fn open(
        process: &Rc<Process>,
        session: &Rc<Session>,
        spawned: Option<Shape>,
    ) -> Result<Self> {
        let predefined = |name: &str, shape: Shape| -> Result<_> {
            let made = Communicator::new(process, session, shape, Operation::FromGroup, None)?;
            let made = made.expect("a rank is in both");
            made.rename(name);
            Ok(made)
        };
        let (node, rank) = (process.node, process.world_rank);
        // A slot's mailbox may still hold what an earlier rank sent to itself.
        let context = derive(Domain::Alone, spawned.as_ref().map(|_| rank.into()));
        let alone = Shape {
            encodings: Encodings::Uniform(process.profile),
            ..Shape::of(node, context, Group::one(rank))
        };
        let all = Group::range(0..node.placement().world_size());
        let world = spawned.unwrap_or_else(|| Shape::of(node, derive(Domain::World, []), all));
        Ok(Self::Open([
            predefined("MPI_COMM_WORLD", world)?,
            predefined("MPI_COMM_SELF", alone)?,
        ]))
    }
}

/// One rank's communicators.
pub(crate) struct Communicators {
    pub(crate) world: World,
    pub(crate) handles: Table<Rc<Communicator>>,
    occurrences: FxHashMap<u64, u64>,
    occurrences_charge: Charge,
}

impl Communicators {
    pub(crate) fn new(account: &'static Account) -> Self {
        Self {
            world: World::Unopened,
            handles: Table::new(&COMMUNICATORS, account),
            occurrences: FxHashMap::default(),
            occurrences_charge: account.open(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, handle: u32) -> Result<&Rc<Communicator>> {
        match (handle, &self.world) {
            (COMM_WORLD, World::Open([world, _])) => Ok(world),
            (COMM_SELF, World::Open([_, alone])) => Ok(alone),
            (COMM_WORLD | COMM_SELF, _) => Err(error!(
                COMM,
                "MPI_COMM_WORLD and MPI_COMM_SELF exist only between MPI_Init and MPI_Finalize"
            )),
            _ => self.handles.get(handle),
        }
    }

    /// The handle of a new communicator, of which the caller may be no member.
    pub(crate) fn add(&mut self, communicator: Option<Rc<Communicator>>) -> Result<u32> {
        communicator.map_or(Ok(COMM_NULL), |made| self.handles.insert(made))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Rc<Communicator>> {
        let predefined = match &self.world {
            World::Open(both) => &both[..],
            _ => &[],
        };
        predefined
            .iter()
            .chain(self.handles.iter().map(|(_, made)| made))
    }

    /// Frees those of a session that has closed.
    pub(crate) fn free_all(&mut self, session: &Rc<Session>) {
        let is_its = |communicator: &Communicator| Rc::ptr_eq(&communicator.session, session);
        let owned = self.handles.iter().filter(|(_, made)| is_its(made));
        for handle in Vec::from_iter(owned.map(|(handle, _)| handle)) {
            self.handles.discard(handle);
        }
        if matches!(&self.world, World::Open([world, _]) if is_its(world)) {
            self.world = World::Closed;
        }
    }

    /// How often this rank has asked about `key` before. Ranks that make the same calls among
    /// themselves get the same number, and so can name a context without talking.
    pub(crate) fn occurrence(&mut self, key: u64) -> Result<u64> {
        if !self.occurrences.contains_key(&key) {
            self.occurrences_charge.grow(4 * size_of::<u64>())?;
        }
        let count = self.occurrences.entry(key).or_default();
        *count += 1;
        Ok(*count - 1)
    }
}
