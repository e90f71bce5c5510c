//! A job as the user asked for it.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{CheckSettings, Cluster, Debugger};

/// One program of the command line.
#[derive(Clone, Debug)]
pub struct Application {
    /// How many ranks of this node run it.
    pub ranks: u32,
    /// A core module or a component.
    pub path: PathBuf,
    /// Its `argv`, starting with the name that the user gave it.
    pub arguments: Vec<String>,
    /// Named bytes that it can read, beside those in its file.
    pub resources: Vec<(String, Arc<[u8]>)>,
}

/// A directory that guests may see.
#[derive(Clone, Debug)]
pub struct Directory {
    /// Where it is.
    pub host: PathBuf,
    /// The name that guests know it by.
    pub guest: String,
    /// Whether they may change what is in it.
    pub writable: bool,
}

/// What comes of a guest's reaching for a file that it was not granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ungranted {
    /// The job stops if that can change its results.
    Stop,
    /// The call fails, and the host's files are not consulted.
    Fail,
    /// The guest is trusted as a native program is. It has been granted the root, and may make links.
    Allow,
}

/// What a job may use. Sizes are in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// A rank's memory and tables, and the host memory charged to it.
    pub memory: Option<u64>,
    /// The resident memory of this process.
    pub job_memory: Option<u64>,
    /// The time from [`Plan::started`].
    pub time: Option<Duration>,
    /// What all ranks write to standard output and standard error.
    pub output: Option<u64>,
    /// What all ranks write to files.
    pub writes: Option<u64>,
}

/// Where the time that a simulated rank computes for comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compute {
    /// The Wasm operations that it executes.
    Counted,
    /// This machine's processor.
    Measured,
}

/// The cluster that a job runs on in virtual time.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// Its nodes and links.
    pub cluster: wasmpi_simulation::Cluster,
    /// How many times as fast as the usual core each rank is.
    pub speeds: Vec<f64>,
    /// What computing costs.
    pub compute: Compute,
}

/// A job. Ranks are counted over all its nodes.
#[derive(Clone, Debug)]
pub struct Plan {
    /// When the command started.
    pub started: Instant,
    /// The programs, in the order of their ranks.
    pub applications: Vec<Application>,
    /// The only files that guests can reach.
    pub directories: Vec<Directory>,
    /// What comes of reaching for others.
    pub ungranted: Ungranted,
    /// The only variables that guests can read.
    pub environment: Vec<(String, String)>,
    /// What the job may use.
    pub limits: Limits,
    /// The most ranks that the job may have at once, spawned ones included. No less than it starts with.
    pub universe_size: Option<u32>,
    /// Whether each line of output starts with its rank.
    pub tag_output: bool,
    /// Named process sets, each of distinct ranks.
    pub process_sets: Vec<(String, Vec<u32>)>,
    /// The ranks that stand for each named machine.
    pub machines: Vec<(String, Vec<u32>)>,
    /// Fixes the schedule, the clocks and the random bytes.
    pub seed: Option<u64>,
    /// What is simulated, if the job is. It then has a seed, and no other node.
    pub simulation: Option<Simulation>,
    /// The number of worker threads; by default, one for each usable core.
    pub workers: Option<usize>,
    /// Whether the report counts traffic.
    pub statistics: bool,
    /// Whether calls and messages are recorded.
    pub timeline: bool,
    /// Whether the stacks of its ranks are sampled.
    pub profile: bool,
    /// How the job is checked, if it is.
    pub check: Option<CheckSettings>,
    /// What debugs one of its ranks. It then has no other node.
    pub debugger: Option<&'static Debugger>,
    /// What this node is called.
    pub node_name: String,
    /// The other nodes, if there are any.
    pub cluster: Option<&'static Cluster>,
    /// The user's own directory for compiled code.
    pub cache: Option<PathBuf>,
    /// Is called as a program that is not in the cache starts to compile. What it returns is dropped
    /// when that is over.
    pub on_compiling: fn() -> Box<dyn Any>,
}

impl Plan {
    /// The number of ranks on this node.
    pub fn local_ranks(&self) -> u32 {
        self.applications
            .iter()
            .map(|application| application.ranks)
            .sum()
    }

    /// The number of ranks on all nodes.
    pub fn world_size(&self) -> u32 {
        self.cluster
            .map_or_else(|| self.local_ranks(), Cluster::world_size)
    }

    /// The index of the application that the `index`-th rank of this node runs.
    pub fn application_of(&self, index: u32) -> Option<usize> {
        let mut end = 0;
        self.applications.iter().position(|application| {
            end += application.ranks;
            index < end
        })
    }

    /// For how long a debugger has held a rank stopped, which no limit counts.
    pub(crate) fn stopped_for(&self) -> Duration {
        self.debugger.map_or(Duration::ZERO, Debugger::stopped_for)
    }

    /// The number of nodes in this process.
    pub(crate) fn nodes_here(&self) -> u32 {
        (self.simulation.as_ref()).map_or(1, |simulation| simulation.cluster.hosts.len() as u32)
    }

    /// When the time limit is reached.
    pub fn deadline(&self) -> Option<Instant> {
        self.started.checked_add(self.limits.time?)
    }
}
