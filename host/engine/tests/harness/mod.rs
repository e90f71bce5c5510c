//! Runs programs against the engine with no Wasm: each rank is a future, polled in a seeded order,
//! and nodes are joined in memory.
#![allow(
    dead_code,
    unreachable_pub,
    reason = "each test file uses its own part"
)]

pub mod disk;
mod guest;
mod network;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

pub use guest::*;
use network::{Network, Sent};
use wasmpi_engine::{Config, Copier, CopierPolicy, Node, Placement};

/// Only there to end a test that hangs.
const TIMEOUT: Duration = Duration::from_secs(120);
/// Both are tested on any processor, and so are changes between them during a transfer.
const COPIERS: [CopierPolicy; 3] = [
    CopierPolicy::Fixed(Copier::Sender),
    CopierPolicy::Fixed(Copier::Receiver),
    CopierPolicy::Measured(erratic_clock),
];

fn erratic_clock() -> Duration {
    static NOW: AtomicU64 = AtomicU64::new(0);
    Duration::from_micros(NOW.fetch_add(fastrand::u64(..100), Relaxed))
}

#[derive(Clone, Debug)]
pub struct Job {
    pub ranks_per_node: Vec<u32>,
    /// What the engine is told of its workers.
    pub workers: usize,
    /// The threads that poll the ranks.
    pub threads: usize,
    pub seed: u64,
    pub machines: Vec<(String, Vec<u32>)>,
    pub memory_share: usize,
    /// The size of each guest's linear memory.
    pub guest_bytes: usize,
    /// The ranks whose memory nobody else may write.
    pub components: Vec<u32>,
    /// If so, ranks may wait for ever, and the job ends once its links have long been idle.
    pub damages_frames: bool,
}

impl Job {
    pub fn new(ranks_per_node: &[u32], workers: usize, seed: u64) -> Self {
        Self {
            ranks_per_node: ranks_per_node.to_vec(),
            workers,
            threads: workers,
            seed,
            machines: Vec::new(),
            memory_share: 1 << 30,
            guest_bytes: 0,
            components: Vec::new(),
            damages_frames: false,
        }
    }

    /// Runs `program` on every rank, and returns what each node sent.
    pub fn run(&self, program: impl AsyncFn(&mut Guest) + Sync) -> Vec<Sent> {
        let node = |here| {
            let config = Config::new(Placement::new(&self.ranks_per_node, here), self.workers);
            Node::new(Config {
                copier: COPIERS[self.seed as usize % COPIERS.len()],
                machines: self.machines.clone(),
                memory_share: self.memory_share,
                ..config
            })
        };
        let nodes: Vec<_> = (0..self.ranks_per_node.len() as u32).map(node).collect();
        let network = Network::join(&nodes, self.damages_frames);
        let ranks: Vec<_> = nodes
            .iter()
            .flat_map(|&node| node.placement().local_ranks().map(move |rank| (node, rank)))
            .collect();
        let running = std::sync::atomic::AtomicUsize::new(ranks.len());
        let failed = std::sync::atomic::AtomicBool::new(false);
        let work = |worker: usize| {
            use std::sync::atomic::Ordering::SeqCst;
            let (program, start) = (&program, Instant::now());
            let live = |&(node, rank)| {
                let memory =
                    guest::linear_memory(self.guest_bytes, self.components.contains(&rank));
                Box::pin(async move { program(&mut Guest::new(node, rank, memory)).await })
            };
            let mut tasks: Vec<_> = ranks
                .iter()
                .skip(worker)
                .step_by(self.threads)
                .map(live)
                .collect();
            let mut random = fastrand::Rng::with_seed(self.seed + worker as u64);
            let mut idle_rounds = 0;
            while running.load(SeqCst) > 0 && !failed.load(SeqCst) && idle_rounds < 50 {
                idle_rounds = if self.damages_frames && network.is_idle() {
                    idle_rounds + 1
                } else {
                    0
                };
                assert!(start.elapsed() < TIMEOUT, "the ranks hang");
                network.deliver_some(&mut random);
                let parked = ranks.iter().filter(|(node, rank)| node.is_parked(*rank));
                if parked.count() == running.load(SeqCst) && network.is_idle() {
                    let buffered = nodes.iter().filter(|node| node.buffer_deferred_sends());
                    // Other threads may have moved on while the ranks were being counted.
                    let is_certain = self.threads == 1 && !self.damages_frames;
                    assert!(
                        buffered.count() > 0 || !is_certain,
                        "the ranks have deadlocked"
                    );
                }
                random.shuffle(&mut tasks);
                tasks.retain_mut(|task| {
                    let done = random.bool()
                        && task
                            .as_mut()
                            .poll(&mut Context::from_waker(Waker::noop()))
                            .is_ready();
                    running.fetch_sub(done.into(), SeqCst);
                    !done
                });
                if self.threads > 1 {
                    std::thread::yield_now();
                }
            }
        };
        std::thread::scope(|scope| {
            for worker in 0..self.threads {
                let (work, failed) = (&work, &failed);
                scope.spawn(move || {
                    if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(worker)))
                        .is_err()
                    {
                        failed.store(true, std::sync::atomic::Ordering::SeqCst);
                    }
                });
            }
        });
        assert!(!failed.into_inner(), "failed: {self:?}");
        network.drain()
    }
}
