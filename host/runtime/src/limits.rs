//! The limits that a job can hit, and the counts that enforce them.

use std::fmt;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wasmpi_engine::Node;
use wasmtime::ResourceLimiter;

use crate::load::Program;

/// A large C++ program has some ten thousand.
const MOST_TABLE_ELEMENTS: usize = 10_000_000;
/// A component that is an interpreter with its libraries has dozens.
const MOST_INSTANCES: usize = 1000;

/// A number of bytes, in the largest unit that reads well.
pub(crate) struct Size(pub(crate) u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
        match units.into_iter().find(|(shift, _)| self.0 >> shift > 0) {
            Some((shift, unit)) => write!(
                f,
                "{} {unit}",
                (self.0 as f64 / (1 << shift) as f64 * 10.0).round() / 10.0
            ),
            None => write!(f, "{} bytes", self.0),
        }
    }
}

/// The rank that has the most memory, and how much, once ranks run.
struct Largest(Option<(u32, u64)>);

impl fmt::Display for Largest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |(rank, bytes)| {
            write!(f, "; rank {rank} has the most, {}", Size(bytes))
        })
    }
}

/// A limit that was hit. Each text follows the name of whoever hit it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, thiserror::Error)]
pub enum Limit {
    /// [`Limits::time`](crate::Limits::time).
    #[error("ran past the time limit of {0:?}")]
    Time(Duration),
    /// [`Limits::memory`](crate::Limits::memory).
    #[error("went past the memory limit of {}", Size(*.0))]
    Memory(u64),
    /// The process may not reserve 4 GiB of addresses for each rank, and a rank has used its share.
    #[error("went past the {} of memory for which it has addresses", Size(*.0))]
    Addresses(u64),
    /// [`Limits::job_memory`](crate::Limits::job_memory).
    #[error("went past the job memory limit of {}{}", Size(*.0), Largest(*.1))]
    JobMemory(u64, Option<(u32, u64)>),
    /// The machine or the control group is about to run out.
    #[error("holds {} of memory and is still growing, with only {} left {}{}", Size(*.held), Size(*.left), if *.is_group { "in its control group" } else { "on this machine" }, Largest(*.largest))]
    MachineMemory {
        /// The resident memory of this process.
        held: u64,
        /// What is still available.
        left: u64,
        /// Whether a control group is short, and not the machine.
        is_group: bool,
        /// The rank that has the most, and how much.
        largest: Option<(u32, u64)>,
    },
    /// [`Limits::output`](crate::Limits::output).
    #[error("went past the output limit of {}", Size(*.0))]
    Output(u64),
    /// [`Limits::writes`](crate::Limits::writes).
    #[error("went past the write limit of {}", Size(*.0))]
    Writes(u64),
    /// What temporary files may take when [`Limits::writes`](crate::Limits::writes) is not set.
    #[error("wrote more than {} to temporary files", Size(*.0))]
    TemporaryFiles(u64),
    /// `ulimit -f`, past which Linux ends a program.
    #[error("made a file larger than {}, the most that the system allows it", Size(*.0))]
    FileSize(u64),
    /// A file that the job needs is out of its reach.
    #[error("{attempt}")]
    File {
        /// What the guest tried, and why it could not.
        attempt: String,
        /// What would let it.
        help: String,
    },
    /// A limit that no option moves.
    #[error("went past the limit of {0} {1}")]
    Fixed(usize, String),
    /// The system refused the job's output.
    #[error("cannot write its output: {0}")]
    OutputRefused(String),
}

impl Limit {
    pub(crate) fn help(&self) -> Option<&str> {
        Some(match self {
            Self::Time(_) => "--time-limit sets the limit; it includes compiling",
            Self::Memory(_) => {
                "--memory-limit sets the limit for each rank; it includes the stack, and what MPI holds for the rank"
            }
            Self::Addresses(_) => {
                "the ranks share what `ulimit -v` allows one process; raise it, or use fewer ranks"
            }
            Self::JobMemory(..) => "--job-memory-limit sets the limit for all ranks together",
            Self::MachineMemory { .. } => {
                "use fewer ranks, or find the line that allocates with --memory-limit; --job-memory-limit replaces this limit"
            }
            Self::Output(_) => "--output-limit sets the limit for all ranks together",
            Self::Writes(_) => {
                "--write-limit sets the limit on what all ranks together write to files"
            }
            Self::TemporaryFiles(_) => "--write-limit sets another limit, and `--dir /tmp` none",
            Self::FileSize(_) => "`ulimit -f` sets that limit",
            Self::File { help, .. } => help,
            Self::Fixed(..) | Self::OutputRefused(_) => return None,
        })
    }
}

/// Bytes that all ranks draw from.
pub(crate) struct Allowance {
    used: AtomicU64,
    limit: Option<u64>,
    hit: fn(u64) -> Limit,
}

impl Allowance {
    pub(crate) fn new(limit: Option<u64>, hit: fn(u64) -> Limit) -> Self {
        Self {
            used: AtomicU64::new(0),
            limit,
            hit,
        }
    }

    pub(crate) fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    pub(crate) fn is_limited(&self) -> bool {
        self.limit.is_some()
    }

    /// Draws `bytes`. Gives how many of them fit, and the limit if not all did.
    pub(crate) fn draw(&self, bytes: u64) -> (u64, Result<(), Limit>) {
        let before = self
            .used
            .update(Relaxed, Relaxed, |used| used.saturating_add(bytes));
        match self.limit {
            Some(limit) if bytes > limit.saturating_sub(before) => {
                (limit.saturating_sub(before), Err((self.hit)(limit)))
            }
            _ => (bytes, Ok(())),
        }
    }
}

/// Holds one rank's memory, tables and share of the engine to their common limit.
pub(crate) struct MemoryAccount {
    node: &'static Node,
    rank: u32,
    limit: Option<u64>,
    /// The size to which its memory can grow.
    capacity: usize,
    /// The part of its memory that is only addresses.
    null_guard: usize,
    /// Of its memory and its heap of exceptions, and what the latest of them to grow added.
    memory_bytes: usize,
    latest_growth: usize,
    table_elements: usize,
    /// Where the job reads the bytes of both.
    published: &'static AtomicUsize,
}

impl MemoryAccount {
    pub(crate) fn new(
        node: &'static Node,
        rank: u32,
        limit: Option<u64>,
        program: &Program,
        published: &'static AtomicUsize,
    ) -> Self {
        Self {
            node,
            rank,
            limit,
            capacity: program.memory_capacity,
            null_guard: program.null_guard,
            memory_bytes: 0,
            latest_growth: 0,
            table_elements: 0,
            published,
        }
    }

    /// Traps past the limit: few programs check what `malloc` returns.
    fn settle(&self) -> wasmtime::Result<bool> {
        let in_guest = self.memory_bytes.saturating_sub(self.null_guard)
            + self.table_elements * size_of::<usize>();
        self.published.store(in_guest, Relaxed);
        let Some(limit) = self.limit else {
            // A call may need a few copies of its buffer, however long that is.
            let share = wasmpi_engine::Config::MEMORY_SHARE + 3 * in_guest;
            self.node.set_memory_share(self.rank, share);
            return Ok(true);
        };
        match (limit as usize).checked_sub(in_guest) {
            Some(share) if share >= self.node.charged(self.rank) => {
                self.node.set_memory_share(self.rank, share);
                Ok(true)
            }
            _ => Err(Limit::Memory(limit).into()),
        }
    }
}

impl ResourceLimiter for MemoryAccount {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.latest_growth = 0;
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.latest_growth = desired - current;
        self.memory_bytes += self.latest_growth;
        self.settle()?;
        match desired > self.capacity {
            true => Err(Limit::Addresses((self.capacity - self.null_guard) as u64).into()),
            false => Ok(true),
        }
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        self.memory_bytes -= std::mem::take(&mut self.latest_growth);
        self.settle().map(drop)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.table_elements = self.table_elements.saturating_add(desired - current);
        if self.table_elements > MOST_TABLE_ELEMENTS {
            return Err(Limit::Fixed(MOST_TABLE_ELEMENTS, "table elements".into()).into());
        }
        self.settle()
    }

    fn instances(&self) -> usize {
        MOST_INSTANCES
    }

    fn tables(&self) -> usize {
        MOST_INSTANCES
    }

    fn memories(&self) -> usize {
        1
    }
}
