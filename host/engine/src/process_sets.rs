//! Process sets: the built-in ones, the user's, and those published while the job runs.

use std::rc::{Rc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wasmpi_marshal::Representation;

use crate::account::{Account, Charge};
use crate::collective::Header;
use crate::context::hash_text;
use crate::error::{Result, error, require};
use crate::group::Group;
use crate::node::Config;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Made, Step};

/// `MPI_MAX_PSET_NAME_LEN`, less room for a version and the final zero.
const NAME_BYTES: usize = 1000;
const SELF: &str = "mpi://SELF";

/// A named group of world ranks.
pub(crate) struct ProcessSet {
    name: String,
    members: Group,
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
    let is_scheme = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter));
    let is_path = !path.is_empty()
        && !path
            .chars()
            .any(|letter| letter.is_whitespace() || letter.is_control());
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

/// The sets that every session on a node lists. `mpi://SELF` gets its member when it is asked for.
pub(crate) fn built_in_sets(
    config: &Config,
    applications: &[Group],
    machines: &[&str],
) -> Vec<ProcessSet> {
    let world = 0..config.placement.world_size();
    let mut sets = vec![
        ("mpi://WORLD".to_owned(), Group::range(world.clone())),
        (SELF.to_owned(), Group::EMPTY),
        (
            "wasmpi://node".to_owned(),
            Group::range(config.placement.local_ranks()),
        ),
    ];
    sets.extend(
        applications
            .iter()
            .enumerate()
            .map(|(index, ranks)| (format!("wasmpi://app/{index}"), ranks.clone())),
    );
    for (name, _) in Representation::MACHINES {
        let ranks = Group::new(
            world
                .clone()
                .filter(|&rank| machines[rank as usize] == *name)
                .collect(),
        );
        sets.extend((ranks.len() > 0).then(|| (format!("wasmpi://machine/{name}"), ranks)));
    }
    sets.extend(
        config
            .process_sets
            .iter()
            .map(|(name, ranks)| (name.clone(), Group::new(ranks.clone()))),
    );
    sets.into_iter()
        .map(|(name, members)| ProcessSet { name, members })
        .collect()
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
    set: ProcessSet,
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

    /// What a new session starts with.
    pub(crate) fn snapshot(&mut self, only_newest: bool) -> Result<Vec<Rc<Listing>>> {
        self.in_order.retain(|listing| listing.strong_count() > 0);
        // Each open session holds its own list, so its length must fit the rank's share too.
        self.account
            .charge(self.in_order.len() * size_of::<Rc<Listing>>())?;
        let is_newest = |listing: &Rc<Listing>| {
            Rc::ptr_eq(listing, &self.newest[unversioned(&listing.set.name)])
        };
        Ok(self
            .in_order
            .iter()
            .filter_map(Weak::upgrade)
            .filter(|listing| !only_newest || is_newest(listing))
            .collect())
    }
}

fn unversioned(name: &str) -> &str {
    name.split_once('#').map_or(name, |(name, _)| name)
}

impl Rank {
    /// `sessions.process-sets`
    pub fn process_sets(&self, session: u32) -> Result<Vec<String>> {
        let listed = self.sessions.get(session)?.listed.borrow();
        Ok(self
            .process
            .node
            .process_sets
            .iter()
            .chain(listed.iter().map(|listing| &listing.set))
            .map(|set| set.name.clone())
            .collect())
    }

    /// `sessions.process-set-group`
    pub fn process_set_group(&mut self, session: u32, name: &str) -> Result<u32> {
        let session = self.sessions.get(session)?.clone();
        let listed = session.listed.borrow();
        let mut built_in = self.process.node.process_sets.iter();
        // Programs write mpi://WORLD in either case, and other MPIs take both.
        let set = built_in.find(|set| {
            set.name == name || set.name.starts_with("mpi:") && set.name.eq_ignore_ascii_case(name)
        });
        let set = set.or_else(|| {
            listed
                .iter()
                .rev()
                .map(|listing| &listing.set)
                .find(|set| set.name == name)
        });
        let set = set
            .ok_or_else(|| error!(ARG, "this session lists no process set named {name:.1100?}"))?;
        let members = if set.name == SELF {
            Group::one(self.process.world_rank)
        } else {
            set.members.clone()
        };
        self.add_group(members, Some(session.clone()))
    }

    /// `sessions.publish`
    pub fn publish(&mut self, session: u32, name: String, group: u32) -> Result<Step> {
        self.sessions.get(session)?;
        check_set_name(&name)?;
        let temporary_communicator = self
            .temporary_communicator(group, &name, Operation::Publish)?
            .ok_or_else(|| error!(GROUP, "the empty group cannot be published"))?;
        self.launch(
            temporary_communicator,
            Header::new(Operation::Publish, Mode::Blocking),
            async move |call| {
                let mut version = None;
                if call.communicator.me == 0 {
                    version = Some(call.next_version(hash_text(&name)).await?);
                }
                let version: u32 = *call.announce(0, version, Ok).await?;
                let set = ProcessSet {
                    name: format!("{name}#{version}"),
                    members: call.communicator.node_map.members.clone(),
                };
                Ok(Made::Published(Box::new((set, version))))
            },
        )
    }

    pub(crate) fn list_published(&mut self, set: ProcessSet) -> Result<()> {
        // The world model's session cannot be asked for its sets, so it keeps none alive.
        let sessions: Vec<_> = self
            .sessions
            .iter()
            .map(|(_, session)| session)
            .filter(|session| !self.is_world_session(session))
            .cloned()
            .collect();
        let published = &mut self.published;
        let charge = published
            .account
            .charge(2 * set.name.len() + set.members.footprint() + 256 + 8 * sessions.len())?;
        let listing = Rc::new(Listing {
            set,
            _charge: charge,
        });
        sessions
            .iter()
            .for_each(|session| session.listed.borrow_mut().push(listing.clone()));
        if published.in_order.len() == published.in_order.capacity() {
            published
                .in_order
                .retain(|listing| listing.strong_count() > 0);
            published.in_order.reserve(published.in_order.len());
        }
        published.in_order.push(Rc::downgrade(&listing));
        published
            .newest
            .insert(unversioned(&listing.set.name).to_owned(), listing);
        Ok(())
    }

    fn is_world_session(&self, session: &Rc<crate::sessions::Session>) -> bool {
        self.communicator(crate::abi::COMM_WORLD)
            .is_ok_and(|world| Rc::ptr_eq(&world.session, session))
    }
}
