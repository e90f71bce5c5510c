//! What the ranks of one host process share.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use wasmpi_marshal::{Profile, Representation};

use crate::account::{Account, Limits};
use crate::collective::BarrierLedger;
use crate::communicator::{Encodings, NodeMaps};
use crate::group::Group;
use crate::process_sets::{ProcessSet, Versions, built_in_sets};
use crate::registry::Registry;
use crate::remote::Remote;
use crate::statistics::Ledger;
use crate::transport::mailbox::Mailbox;
use crate::transport::tree::Trees;
use crate::transport::{
    Arrival, Backlog, Copier, CopierChoice, CopierPolicy, Deferred, EAGER_LIMIT, Invitations,
    LastLook, Packet,
};

/// Which ranks run where. World ranks are numbered node by node.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The first rank of each node, then the size of the world.
    starts: Vec<u32>,
    here: u32,
}

impl Placement {
    /// All ranks on this node.
    pub fn single(ranks: u32) -> Self {
        Self::new(&[ranks], 0)
    }

    /// So many ranks on each node, seen from node `here`.
    pub fn new(ranks_per_node: &[u32], here: u32) -> Self {
        let ends = ranks_per_node.iter().scan(0, |total, ranks| {
            *total += ranks;
            Some(*total)
        });
        Self {
            starts: std::iter::once(0).chain(ends).collect(),
            here,
        }
    }

    /// The number of ranks in the job.
    pub fn world_size(&self) -> u32 {
        self.starts[self.starts.len() - 1]
    }

    /// The number of nodes.
    pub fn nodes(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    /// This node's number.
    pub fn here(&self) -> u32 {
        self.here
    }

    /// The world ranks of a node.
    pub fn ranks_of(&self, node: u32) -> Range<u32> {
        self.starts[node as usize]..self.starts[node as usize + 1]
    }

    /// The world ranks of this node.
    pub fn local_ranks(&self) -> Range<u32> {
        self.ranks_of(self.here)
    }

    /// The node of a world rank.
    pub fn node_of(&self, rank: u32) -> u32 {
        self.starts.partition_point(|&start| start <= rank) as u32 - 1
    }
}

/// A job, as one node needs to know it. Ranks are world ranks, and all are within the world.
#[derive(Clone, Debug)]
pub struct Config {
    /// Which ranks run where.
    pub placement: Placement,
    /// How many of this node's ranks can run at once.
    pub workers: usize,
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
}

/// The engine of one host process. It lasts as long as the process, so that nothing on a message's
/// path counts references to it.
pub struct Node {
    pub(crate) config: Config,
    first_rank: u32,
    endpoints: Box<[Endpoint]>,
    /// The profile of each world rank, before any session asks for another.
    pub(crate) machines: Encodings,
    pub(crate) applications: Vec<Group>,
    pub(crate) process_sets: Vec<ProcessSet>,
    pub(crate) versions: Versions,
    pub(crate) node_maps: NodeMaps,
    pub(crate) registry: Registry,
    pub(crate) barriers: BarrierLedger,
    pub(crate) trees: Trees,
    pub(crate) copier: CopierChoice,
    pub(crate) ledger: Ledger,
    pub(crate) last_look: LastLook,
    pub(crate) remote: OnceLock<Remote>,
}

impl Node {
    /// Makes the node, with a mailbox for each of its ranks.
    pub fn new(config: Config) -> &'static Self {
        let local = config.placement.local_ranks();
        // Few ranks get rings long enough for a deep pipeline; many share the caches.
        let (slots, arena_bytes) = match local.len() {
            ranks if ranks <= config.workers.max(8) => (256, 2 * EAGER_LIMIT as u32),
            ..=256 => (128, 32 << 10),
            _ => (32, 16 << 10),
        };
        let endpoint = |_| Endpoint {
            mailbox: Mailbox::new(slots, arena_bytes),
            account: CachePadded::new(Account::new(config.memory_share, config.limits())),
            deferred: Deferred::default(),
            backlog: Backlog::default(),
            invitations: CachePadded::new(Invitations::new()),
            disk_operations: AtomicUsize::new(0),
            unreceived: Mutex::default(),
        };
        let machines = config.machine_names();
        let profiles = machines
            .iter()
            .zip(&config.is_64_bit)
            .map(|(name, &is_64_bit)| Profile {
                memory: if is_64_bit {
                    Representation::WASM64
                } else {
                    Representation::WASM32
                },
                machine: Representation::machine(name)
                    .expect("the command line checks machine names"),
            });
        let applications: Vec<Group> = config
            .applications
            .iter()
            .cloned()
            .map(Group::new)
            .collect();
        Box::leak(Box::new(Self {
            first_rank: local.start,
            endpoints: local.map(endpoint).collect(),
            process_sets: built_in_sets(&config, &applications, &machines),
            machines: Encodings::new(profiles.collect()),
            applications,
            versions: Versions::default(),
            node_maps: NodeMaps::default(),
            registry: Registry::default(),
            barriers: BarrierLedger::default(),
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

    pub(crate) fn endpoints(&self) -> &[Endpoint] {
        &self.endpoints
    }

    /// The endpoint of a world rank, if that is on this node.
    #[inline]
    pub(crate) fn endpoint(&self, rank: u32) -> Option<&Endpoint> {
        self.endpoints
            .get(rank.wrapping_sub(self.first_rank) as usize)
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
