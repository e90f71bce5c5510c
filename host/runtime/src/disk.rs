//! The threads that wait for the disk, so that the other ranks of a worker need not.
//!
//! Handing work over costs more than a short access to the page cache. So that is done in place
//! until the disk is seen to be slow; the scheduler takes ranks away from a worker that it holds.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};
use wasmpi_engine::Effort;

/// From these lengths an access goes to a thread: one that its rank waits for, and one that it
/// could overlap with computing.
const LONG_BLOCKING_BYTES: usize = 1 << 20;
const LONG_NONBLOCKING_BYTES: usize = 128 << 10;
/// No access to the page cache takes longer than this, and this for each byte.
const CACHE_LATENCY: Duration = Duration::from_micros(200);
const CACHE_NANOSECONDS_PER_BYTE: u64 = 4;

pub(crate) struct Disk {
    /// Under a seed nothing may depend on how long the disk takes.
    is_seeded: bool,
    shares_workers: bool,
    /// Whether the latest access was.
    is_slow: AtomicBool,
    width: usize,
    /// Started on first use. There are none if the system has no thread left.
    threads: OnceLock<Option<ThreadPool>>,
}

impl Disk {
    pub(crate) fn new(ranks: usize, workers: usize, is_seeded: bool) -> Self {
        Self {
            is_seeded,
            shares_workers: ranks > workers,
            is_slow: AtomicBool::new(false),
            width: (2 * workers).clamp(8, 64),
            threads: OnceLock::new(),
        }
    }

    /// Makes one system call that moves `bytes`, and notes whether it was slow.
    pub(crate) fn time<T>(&self, bytes: usize, call: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let outcome = call();
        let expected = Duration::from_nanos(bytes as u64 * CACHE_NANOSECONDS_PER_BYTE);
        let is_slow = start.elapsed() > CACHE_LATENCY + expected;
        // Storing only a change leaves the cache line with every core.
        if self.is_slow.load(Relaxed) != is_slow {
            self.is_slow.store(is_slow, Relaxed);
        }
        outcome
    }
}

impl wasmpi_engine::Disk for Disk {
    fn is_worth_a_thread(&self, Effort { bytes, is_blocking }: Effort) -> bool {
        let long = match is_blocking {
            _ if self.is_seeded => return false,
            true if !self.shares_workers => return false,
            true => LONG_BLOCKING_BYTES,
            false => LONG_NONBLOCKING_BYTES,
        };
        bytes >= long || self.is_slow.load(Relaxed)
    }

    fn spawn(&'static self, work: Box<dyn FnOnce() + Send>) {
        let threads = self.threads.get_or_init(|| {
            let builder = ThreadPoolBuilder::new().thread_name(|index| format!("disk {index}"));
            builder.num_threads(self.width).build().ok()
        });
        match threads {
            Some(threads) => threads.spawn_fifo(work),
            None => work(),
        }
    }
}
