//! What the ranks of one host process share.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use wasmpi_marshal::{Profile, Representation, Source};

use super::barriers::Barriers;
use super::cooperative_copy::Invitations;
use super::copier::CopierChoice;
use super::flow_control::{Backlog, Deferred, LastLook};
use super::mailbox::{Mailbox, Reader};
use super::remote::Remote;
use super::tree::Trees;
use super::{Arrival, Attachment, Copier, CopierPolicy, EAGER_LIMIT, Envelope, Packet, PacketType};
use crate::account::{Account, Limits};
use crate::group::Group;
use crate::node_map::{Encodings, NodeMap, Spread};
use crate::placement::Placement;
use crate::process_sets::{ProcessSet, Versions, built_in_sets, set_node_members};
use crate::registry::Registry;
use crate::statistics::{CommunicatorTraffic, Ledger};

/// A job, as one node needs to know it. Ranks are world ranks, and all are within the world.
#[derive(Clone, Debug)]
pub struct Config {
    /// Which ranks run where.
    pub placement: Placement,
    /// How many of this node's ranks can run at once.
    pub workers: usize,
    /// How many spawned ranks each node has room for.
    pub slots: u32,
    /// Who copies long data between two of them.
    pub copier: CopierPolicy,
    /// The ranks of each program of the command line.
    pub applications: Vec<Vec<u32>>,
    /// The user's process sets, each of distinct ranks, with names that `check_set_name` accepts.
    pub process_sets: Vec<(String, Vec<u32>)>,
    /// Whether each rank's guest is a 64-bit one.
    pub is_64_bit: Vec<bool>,
    /// The ranks that stand for each named machine; the rest are `wasm32` or `wasm64`.
    pub machines: Vec<(String, Vec<u32>)>,
    /// The name of this node.
    pub processor: String,
    /// The bytes of host memory that each rank may hold.
    pub memory_share: usize,
    /// Whether anyone will ask for [`Node::statistics`].
    pub statistics: bool,
}

impl Config {
    /// The usual [`Self::memory_share`].
    pub const MEMORY_SHARE: usize = 1 << 30;

    /// One program on every rank, with nothing special.
    pub fn new(placement: Placement, workers: usize) -> Self {
        Self {
            applications: vec![(0..placement.world_size()).collect()],
            is_64_bit: vec![false; placement.world_size() as usize],
            placement,
            workers,
            slots: 0,
            copier: CopierPolicy::Fixed(Copier::Receiver),
            process_sets: Vec::new(),
            machines: Vec::new(),
            processor: "localhost".to_owned(),
            memory_share: Self::MEMORY_SHARE,
            statistics: false,
        }
    }

    /// The name of the machine that each rank stands for.
    fn machine_names(&self) -> Vec<&str> {
        let own = |&is_64_bit| if is_64_bit { "wasm64" } else { "wasm32" };
        let mut names: Vec<_> = self.is_64_bit.iter().map(own).collect();
        for (name, ranks) in &self.machines {
            ranks.iter().for_each(|&rank| names[rank as usize] = name);
        }
        names
    }

    pub(crate) fn limits(&self) -> Limits {
        let placement = &self.placement;
        Limits::new(self.memory_share, placement.world_size(), placement.nodes())
    }
}

/// What is the same on every node.
#[derive(Clone)]
struct Common {
    machines: Encodings,
    applications: Vec<Group>,
    process_sets: Vec<ProcessSet>,
    spreads: Arc<Registry>,
}

impl Common {
    /// Leaves the lists of `config` empty.
    fn take(config: &mut Config) -> Self {
        let machines = config.machine_names();
        let applications = Vec::from_iter(config.applications.iter().cloned().map(Group::new));
        let mut process_sets = built_in_sets(&config.placement, &applications, &machines);
        for (name, ranks) in &config.process_sets {
            process_sets.push(ProcessSet::new(name, Group::new(ranks.clone())));
        }
        let profile = |(name, &is_64_bit): (&&str, &bool)| Profile {
            memory: match is_64_bit {
                true => Representation::WASM64,
                false => Representation::WASM32,
            },
            machine: Representation::machine(name).expect("the command line checks machine names"),
        };
        let profiles = machines.iter().zip(&config.is_64_bit).map(profile);
        let machines = Encodings::new(profiles.collect());
        (config.applications, config.is_64_bit) = Default::default();
        (config.process_sets, config.machines) = Default::default();
        Self {
            machines,
            applications,
            process_sets,
            spreads: Arc::default(),
        }
    }
}

/// The part of a rank that other ranks reach.
pub(crate) struct Endpoint {
    pub(crate) mailbox: Mailbox<Packet>,
    pub(crate) account: CachePadded<Account>,
    pub(crate) deferred: Deferred,
    pub(crate) backlog: Backlog,
    pub(crate) invitations: CachePadded<Invitations>,
    /// What other threads are doing to its files, and will wake it for.
    pub(crate) disk_operations: AtomicUsize,
    /// The messages that the rank had not received when it ended.
    pub(crate) unreceived: Mutex<Vec<Arrival>>,
    /// The mailbox's reader, between two ranks of one slot.
    pub(crate) vacant_reader: Mutex<Option<Box<Reader<Packet>>>>,
}

impl Endpoint {
    /// One of so many in its process.
    pub(super) fn new(config: &Config, ranks: usize) -> Self {
        // Few ranks get rings long enough for a deep pipeline; many share the caches.
        let (slots, arena_bytes) = match ranks {
            _ if ranks <= config.workers.max(8) => (256, 2 * EAGER_LIMIT as u32),
            ..=256 => (128, 32 << 10),
            _ => (32, 16 << 10),
        };
        Self {
            mailbox: Mailbox::new(slots, arena_bytes),
            account: CachePadded::new(Account::new(config.memory_share, config.limits())),
            deferred: Deferred::default(),
            backlog: Backlog::default(),
            invitations: CachePadded::new(Invitations::new()),
            disk_operations: AtomicUsize::new(0),
            unreceived: Mutex::default(),
            vacant_reader: Mutex::default(),
        }
    }

    /// Sends the rank a packet without immediate data. Never fails.
    #[inline]
    pub(crate) fn post(&self, envelope: Envelope, attachment: Option<Arc<Attachment>>) {
        self.mailbox.push(Packet {
            envelope,
            attachment,
        });
    }

    /// Sends the rank a packet with a copy of `data`, if its mailbox has room.
    #[inline(always)]
    pub(super) fn try_post(
        &self,
        envelope: Envelope,
        attachment: Option<Arc<Attachment>>,
        data: Source<'_>,
    ) -> bool {
        let packet = Packet {
            envelope,
            attachment,
        };
        (self.mailbox).try_push(
            packet,
            data.len(),
            #[inline(always)]
            |immediate| data.stream(immediate),
        )
    }

    /// Tells the rank something about one of its requests.
    pub(crate) fn notify(&self, kind: PacketType, request: u32) {
        self.post(Envelope::control(kind, request), None);
    }

    /// Sends the rank a packet that means nothing, so that it wakes and looks at its goal again.
    pub(crate) fn nudge(&self) {
        self.notify(PacketType::RELEASED, 0);
    }
}

/// The engine of one host process. It lasts as long as the process, so that nothing on a message's
/// path counts references to it.
pub struct Node {
    pub(crate) config: Config,
    first_rank: u32,
    endpoints: Box<[Endpoint]>,
    /// Those of spawned ranks.
    pub(super) slots: Box<[OnceLock<Box<Endpoint>>]>,
    /// The profile of each world rank, before any session asks for another.
    pub(crate) machines: Encodings,
    pub(crate) applications: Vec<Group>,
    pub(crate) process_sets: Vec<ProcessSet>,
    pub(crate) versions: Versions,
    /// Shared by the nodes in this process.
    spreads: Arc<Registry>,
    pub(crate) registry: Registry,
    pub(crate) barriers: CachePadded<Mutex<Barriers>>,
    pub(crate) trees: Trees,
    pub(crate) copier: CopierChoice,
    pub(crate) ledger: Ledger,
    pub(crate) last_look: LastLook,
    pub(crate) remote: OnceLock<Remote>,
}

impl Node {
    /// Makes the node, with a mailbox for each of its ranks.
    pub fn new(mut config: Config) -> &'static Self {
        let ranks = config.placement.local_ranks().len();
        Self::with(Common::take(&mut config), config, ranks)
    }

    /// Makes all of a job's nodes in this process, one for each name. They hold once between them
    /// whatever grows with the job.
    pub fn all(mut config: Config, names: impl Iterator<Item = String>) -> Vec<&'static Self> {
        let (common, ranks) = (Common::take(&mut config), config.placement.world_size());
        let node = |(here, processor)| {
            let placement = config.placement.seen_from(here);
            Self::with(
                common.clone(),
                Config {
                    placement,
                    processor,
                    ..config.clone()
                },
                ranks as usize,
            )
        };
        (0..).zip(names).map(node).collect()
    }

    fn with(mut common: Common, config: Config, ranks_in_process: usize) -> &'static Self {
        set_node_members(&mut common.process_sets, &config.placement);
        let local = config.placement.local_ranks();
        let endpoint = |_| Endpoint::new(&config, ranks_in_process);
        Box::leak(Box::new(Self {
            first_rank: local.start,
            endpoints: local.map(endpoint).collect(),
            slots: (0..config.slots).map(|_| OnceLock::new()).collect(),
            process_sets: common.process_sets,
            machines: common.machines,
            applications: common.applications,
            versions: Versions::default(),
            spreads: common.spreads,
            registry: Registry::default(),
            barriers: CachePadded::default(),
            trees: Trees::default(),
            copier: CopierChoice::new(config.copier),
            ledger: Ledger::default(),
            last_look: LastLook::default(),
            remote: OnceLock::new(),
            config,
        }))
    }

    /// Which ranks run where.
    pub fn placement(&self) -> &Placement {
        &self.config.placement
    }

    /// Whether a rank of this node is parked in MPI, with nothing in its mailbox or at the disk.
    pub fn is_parked(&self, rank: u32) -> bool {
        self.endpoint(rank).is_some_and(|endpoint| {
            endpoint.mailbox.is_parked() && endpoint.disk_operations.load(Relaxed) == 0
        })
    }

    /// The bytes of host memory charged to a rank of this node.
    pub fn charged(&self, rank: u32) -> usize {
        self.endpoint(rank)
            .map_or(0, |endpoint| endpoint.account.used())
    }

    /// Changes how much host memory a rank of this node may hold.
    pub fn set_memory_share(&self, rank: u32, bytes: usize) {
        self.endpoint(rank)
            .iter()
            .for_each(|endpoint| endpoint.account.set_share(bytes));
    }

    /// The traffic of the ranks that have called `exit`, busiest communicator first.
    pub fn statistics(&self) -> Vec<CommunicatorTraffic> {
        self.ledger.busiest_first()
    }

    /// Where these world ranks run. Ranks that name one group share one map.
    pub(crate) fn map_of(&self, members: Group) -> Arc<NodeMap> {
        let make = || match self.placement().nodes() {
            1 => NodeMap::single(members.clone()),
            _ => NodeMap::new(self.spread_of(&members), self.placement()),
        };
        if self.placement().nodes() == 1 && matches!(members, Group::Strided { .. }) {
            return Arc::new(make());
        }
        let shared = Some(self.registry.join(members.fingerprint(), make));
        (shared.filter(|map| map.members == members)).unwrap_or_else(|| Arc::new(make()))
    }

    fn spread_of(&self, members: &Group) -> Arc<Spread> {
        let make = || Spread::new(members.clone(), self.placement());
        let shared = Some(self.spreads.join(members.fingerprint(), make));
        (shared.filter(|spread| spread.members == *members)).unwrap_or_else(|| Arc::new(make()))
    }

    pub(crate) fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        let used = self.slots.iter().filter_map(|slot| Some(&**slot.get()?));
        self.endpoints.iter().chain(used)
    }

    /// The endpoint of a world rank, if that is on this node.
    #[inline]
    pub(crate) fn endpoint(&self, rank: u32) -> Option<&Endpoint> {
        self.endpoints
            .get(rank.wrapping_sub(self.first_rank) as usize)
            .or_else(|| (!self.slots.is_empty()).then(|| self.endpoint_of_spawned(rank))?)
    }

    /// The worker that a rank of this node is dealt to, and mostly runs on.
    #[inline]
    pub(crate) fn worker_of(&self, rank: u32) -> usize {
        (rank - self.first_rank) as usize * self.config.workers / self.endpoints.len()
    }

    #[inline]
    pub(crate) fn has_core_per_rank(&self) -> bool {
        self.endpoints.len() <= self.config.workers
    }
}
