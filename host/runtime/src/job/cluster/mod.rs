//! One node's part in a job of several: starting together, and ending for the same cause.
//!
//! Each node runs its own ranks to their end and sends node 0 what it knows. Node 0 makes the
//! report, and sends back the verdict with which every node exits.

mod conclusion;
mod control;
mod cores;
mod termination;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use wasmpi_engine::Placement;
use wasmpi_inspect::check::Ledger;
use wasmpi_inspect::{Ranks, Report};
use wasmpi_net::{Bootstrap, Introduction, Loss, Member, Network, Options, StartError};

pub(super) use self::conclusion::Part;
use self::control::Control;
pub(super) use self::control::Readiness;
use self::cores::Share;
use super::spawn::Notice;
use super::{Cause, Job};
use crate::scheduler::{self, Poller};
use crate::watchdog::{TICK, Watchdog};

/// This node's view of the others.
pub struct Cluster {
    network: Arc<Network>,
    members: Vec<Member>,
    pub(super) placement: Placement,
    share: Share,
    /// Whether a launcher gathers the output of all nodes, so that one speaks for all.
    is_launched: bool,
    /// The thread that waits for `state` to change.
    supervisor: Thread,
    job: OnceLock<&'static Job>,
    /// The same job from a little earlier, since other nodes' ranks may start before this one's.
    addressee: OnceLock<&'static Job>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What each node has said on loading its programs.
    loaded: Vec<Option<Readiness>>,
    /// How many other nodes can take frames.
    ready: u32,
    /// The first failure that this node learned of, and the node that had it.
    first: Option<(u32, Cause, bool)>,
    /// On node 0, what each node knew at its end.
    parts: Vec<Option<Part>>,
    /// And by node, what each has listed of a checked job.
    ledgers: BTreeMap<u32, Ledger>,
    verdict: Option<Report>,
    loss: Option<Loss>,
}

impl Cluster {
    /// Links to the other nodes, and moves this thread to this node's share of the host's cores.
    /// The same thread must go on to [`run`](crate::run) the job, or to [`fail`](crate::fail) it.
    pub fn join(
        bootstrap: Bootstrap,
        introduction: Introduction,
        options: &Options,
    ) -> Result<&'static Self, StartError> {
        let is_launched = matches!(bootstrap, Bootstrap::Pmi(_) | Bootstrap::SiteMpi { .. });
        let (network, members) = wasmpi_net::connect(bootstrap, introduction, options)?;
        let count = |member: &Member| member.introduction.programs.iter().sum();
        let counts: Vec<u32> = members.iter().map(count).collect();
        let cluster: &Self = Box::leak(Box::new(Self {
            placement: Placement::new(&counts, network.node()),
            share: Share::take(&members, network.node() as usize),
            state: Mutex::new(State {
                parts: members.iter().map(|_| None).collect(),
                loaded: vec![None; members.len()],
                ..State::default()
            }),
            network,
            members,
            is_launched,
            supervisor: thread::current(),
            job: OnceLock::new(),
            addressee: OnceLock::new(),
        }));
        let listener = thread::Builder::new()
            .name("cluster".into())
            .spawn(|| cluster.listen());
        listener.map_err(|cause| StartError::Io {
            action: "start a thread".into(),
            cause,
        })?;
        Ok(cluster)
    }

    /// The number of ranks on all nodes.
    pub fn world_size(&self) -> u32 {
        self.placement.world_size()
    }

    /// Whether any node was asked for the job's traffic, which all must then count.
    pub fn wants_statistics(&self) -> bool {
        self.members
            .iter()
            .any(|member| member.introduction.statistics)
    }

    /// Whether this is the node to which the others send what they know.
    pub fn is_first(&self) -> bool {
        self.placement.here() == 0
    }

    /// Whether this node should print the report. After a loss, each says what it knows.
    pub fn prints_report(&self) -> bool {
        self.writes_report() || self.state.lock().loss.is_some()
    }

    /// Whether this node should write the report's file, which a launcher's nodes may all name.
    pub fn writes_report(&self) -> bool {
        let lost_first = self
            .state
            .lock()
            .loss
            .as_ref()
            .is_some_and(|loss| loss.node == 0);
        !self.is_launched || self.placement.here() == u32::from(lost_first)
    }

    pub(super) fn workers(&self) -> usize {
        self.share.workers
    }

    /// The ranks that run the first program of their node's command line, the second, and so on.
    pub(super) fn applications(&self) -> Vec<Vec<u32>> {
        let mut applications: Vec<Vec<u32>> = Vec::new();
        let mut ranks = 0..;
        for Member { introduction, .. } in &self.members {
            applications.resize(
                applications.len().max(introduction.programs.len()),
                Vec::new(),
            );
            for (application, &count) in applications.iter_mut().zip(&introduction.programs) {
                application.extend(ranks.by_ref().take(count as usize));
            }
        }
        applications
    }

    fn describe(&self, node: u32) -> String {
        let ranks: Vec<u32> = self.placement.ranks_of(node).collect();
        let name = &self.members[node as usize].introduction.name;
        format!("node {node} ({name}, {})", Ranks(&ranks))
    }

    /// Each node's readiness, its name, and how many of its ranks run each of its programs.
    pub(super) fn exchange_readiness(
        &self,
        own: Readiness,
        watchdog: &Watchdog,
    ) -> Result<Vec<(Readiness, String, Vec<u32>)>, Cause> {
        self.network.tell_all(&Control::Loaded(own.clone()));
        self.state.lock().loaded[self.placement.here() as usize] = Some(own);
        let state = self.wait_until(watchdog, |state| state.loaded.iter().all(Option::is_some))?;
        let nodes = state.loaded.iter().flatten().zip(&self.members);
        let nodes = nodes.map(|(readiness, Member { introduction, .. })| {
            (
                readiness.clone(),
                introduction.name.clone(),
                introduction.programs.clone(),
            )
        });
        Ok(nodes.collect())
    }

    pub(super) fn post(&self, node: u32, notice: Notice) {
        self.network.tell(node, &Control::Notice(notice));
    }

    /// Opens the job to the other nodes' frames, and waits until they can all take this one's.
    pub(super) fn start(
        &'static self,
        job: &'static Job,
        watchdog: &Watchdog,
    ) -> Result<(), Cause> {
        self.network.attach(
            job.nodes.first().link(&*self.network),
            scheduler::has_other_work,
        );
        self.addressee.get_or_init(|| job);
        self.network.tell_all(&Control::Ready);
        let _state =
            self.wait_until(watchdog, |state| state.ready + 1 >= self.placement.nodes())?;
        // Under the lock, so that no failure slips in between.
        self.job.get_or_init(|| job);
        Ok(())
    }

    /// Waits for a step of the start, unless a node fails.
    fn wait_until(
        &self,
        watchdog: &Watchdog,
        is_done: impl Fn(&State) -> bool,
    ) -> Result<MutexGuard<'_, State>, Cause> {
        loop {
            let state = self.state.lock();
            if let Some((_, cause, _)) = &state.first {
                return Err(cause.clone());
            }
            if is_done(&state) {
                return Ok(state);
            }
            drop(state);
            watchdog.check_patience(std::time::Instant::now())?;
            thread::park_timeout(TICK);
        }
    }

    /// Tells the other nodes of this one's first failure.
    pub(super) fn announce(&self, cause: &Cause, is_of_rank: bool) {
        let mut state = self.state.lock();
        if state.first.is_none() {
            state.first = Some((self.placement.here(), cause.clone(), is_of_rank));
            self.network.tell_all(&Control::Failed {
                cause: cause.clone(),
                is_of_rank,
            });
        }
    }

    /// Ends this node's ranks for a failure on `node`, as if it had been here.
    fn adopt(&self, node: u32, cause: Cause, is_of_rank: bool) {
        self.state
            .lock()
            .first
            .get_or_insert_with(|| (node, cause.clone(), is_of_rank));
        if let Some(job) = self.job.get() {
            job.ending
                .lock()
                .first
                .get_or_insert_with(|| job.failure(cause, is_of_rank));
            if !is_of_rank {
                job.end();
            }
        }
    }
}

impl Poller for Cluster {
    fn poll(&self) {
        if !self.network.poll() && self.share.is_contended {
            // The node that this one waits for may need the core.
            thread::yield_now();
        }
    }

    fn sleep(&self, worker: usize, timeout: Option<Duration>) {
        self.network.sleep(worker, timeout);
    }

    fn wake(&self, worker: usize) {
        self.network.wake(worker);
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.placement.fmt(formatter)
    }
}
