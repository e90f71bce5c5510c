//! Process sets: the built-in ones, the user's, and those published while the job runs.

use std::rc::{Rc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wasmpi_marshal::Representation;

use crate::account::{Account, Charge};
use crate::error::{Result, require};
use crate::group::Group;
use crate::placement::Placement;

/// `MPI_MAX_PSET_NAME_LEN`, less room for a version and the final zero.
const NAME_BYTES: usize = 1000;
const SELF: &str = "mpi://SELF";
const NODE: &str = "wasmpi://node";

/// A named group of world ranks.
#[derive(Clone)]
pub(crate) struct ProcessSet {
    pub(crate) name: String,
    members: Group,
}

impl ProcessSet {
    pub(crate) fn new(name: impl Into<String>, members: Group) -> Self {
        let name = name.into();
        Self { name, members }
    }

    /// Programs write mpi://WORLD in either case, and other MPIs take both.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.name == name || self.name.starts_with("mpi:") && self.name.eq_ignore_ascii_case(name)
    }

    /// Its members, as this world rank sees them.
    pub(crate) fn members_for(&self, rank: u32) -> Group {
        match &self.name[..] {
            SELF => Group::one(rank),
            _ => self.members.clone(),
        }
    }
}

/// Checks a name that a user gives to a process set.
pub fn check_set_name(name: &str) -> Result<()> {
    require!(
        name.len() <= NAME_BYTES,
        ARG,
        "a process set name of {} bytes is past the limit of {NAME_BYTES}",
        name.len()
    );
    let (scheme, path) = name.split_once("://").unwrap_or_default();
    let fits_scheme = |letter: char| letter.is_ascii_alphanumeric() || "+-.".contains(letter);
    let is_scheme = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme.chars().all(fits_scheme);
    let is_blank = |letter: char| letter.is_whitespace() || letter.is_control();
    let is_path = !path.is_empty() && !path.contains(is_blank);
    require!(
        is_scheme && is_path,
        ARG,
        "process set name {name:?} is not of the form scheme://path, such as app://ocean"
    );
    require!(
        !path.contains('#'),
        ARG,
        "process set name {name:?} contains #, which is reserved for versions"
    );
    let reserved = ["mpi", "wasmpi"]
        .iter()
        .any(|reserved| scheme.eq_ignore_ascii_case(reserved));
    require!(
        !reserved,
        ARG,
        "process set name {name:?} uses the reserved scheme {scheme}://"
    );
    Ok(())
}

/// The sets that every world has, spawned or not.
pub(crate) fn sets_of_world(world: Group, local: Group, applications: &[Group]) -> Vec<ProcessSet> {
    let mut sets = vec![
        ProcessSet::new("mpi://WORLD", world),
        ProcessSet::new(SELF, Group::EMPTY),
        ProcessSet::new(NODE, local),
    ];
    for (index, ranks) in applications.iter().cloned().enumerate() {
        sets.push(ProcessSet::new(format!("wasmpi://app/{index}"), ranks));
    }
    sets
}

/// The sets that every session on a node lists before the user's. `machines` has each rank's.
pub(crate) fn built_in_sets(
    placement: &Placement,
    applications: &[Group],
    machines: &[&str],
) -> Vec<ProcessSet> {
    let world = 0..placement.world_size();
    let local = Group::range(placement.local_ranks());
    let mut sets = sets_of_world(Group::range(world.clone()), local, applications);
    for (name, _) in Representation::MACHINES {
        let is_such = |&rank: &u32| machines[rank as usize] == *name;
        let ranks = Group::new(world.clone().filter(is_such).collect());
        if ranks.len() > 0 {
            sets.push(ProcessSet::new(format!("wasmpi://machine/{name}"), ranks));
        }
    }
    sets
}

/// Makes the built-in `sets` those of the node of `placement`.
pub(crate) fn set_node_members(sets: &mut [ProcessSet], placement: &Placement) {
    if let Some(set) = sets.iter_mut().find(|set| set.name == NODE) {
        set.members = Group::range(placement.local_ranks());
    }
}

/// The last version of each published name, by its hash. Node 0's is the one that counts.
#[derive(Default)]
pub(crate) struct Versions(Mutex<FxHashMap<u64, u32>>);

impl Versions {
    pub(crate) fn next(&self, name: u64) -> u32 {
        let mut versions = self.0.lock();
        let version = versions.entry(name).or_default();
        *version = version.saturating_add(1);
        *version
    }
}

/// One version of a published set, which lasts while a session lists it or it is the newest.
pub(crate) struct Listing {
    pub(crate) set: ProcessSet,
    _charge: Charge,
}

/// The published sets that a rank is a member of.
pub(crate) struct Published {
    account: &'static Account,
    newest: FxHashMap<String, Rc<Listing>>,
    in_order: Vec<Weak<Listing>>,
}

impl Published {
    pub(crate) fn new(account: &'static Account) -> Self {
        Self {
            account,
            newest: FxHashMap::default(),
            in_order: Vec::new(),
        }
    }

    /// Adds the newest version of a set, which so many sessions are about to list.
    pub(crate) fn add(&mut self, set: ProcessSet, sessions: usize) -> Result<Rc<Listing>> {
        let held = 2 * set.name.len() + set.members.footprint() + 256 + 8 * sessions;
        let _charge = self.account.charge(held)?;
        let listing = Rc::new(Listing { set, _charge });
        if self.in_order.len() == self.in_order.capacity() {
            self.in_order.retain(|listing| listing.strong_count() > 0);
            self.in_order.reserve(self.in_order.len());
        }
        self.in_order.push(Rc::downgrade(&listing));
        let name = unversioned(&listing.set.name).to_owned();
        self.newest.insert(name, listing.clone());
        Ok(listing)
    }

    /// What a new session starts with.
    pub(crate) fn snapshot(&mut self, only_newest: bool) -> Result<Vec<Rc<Listing>>> {
        self.in_order.retain(|listing| listing.strong_count() > 0);
        // Each open session holds its own list, so its length must fit the rank's share too.
        self.account
            .charge(self.in_order.len() * size_of::<Rc<Listing>>())?;
        let is_newest = |listing: &Rc<Listing>| {
            Rc::ptr_eq(listing, &self.newest[unversioned(&listing.set.name)])
        };
        let listed = self.in_order.iter().filter_map(Weak::upgrade);
        Ok(listed.filter(|it| !only_newest || is_newest(it)).collect())
    }
}

fn unversioned(name: &str) -> &str {
    name.split_once('#').map_or(name, |(name, _)| name)
}
