//! What the host keeps for one rank, and the reasons for which an import ends it.

use std::sync::Arc;

use crate::imports::{Realloc, Suspension};
use crate::job::Job;
use crate::limits::MemoryAccount;
use crate::load::Program;
use crate::memory::Tenancy;
use crate::wasi::Wasi;

/// The data of a rank's `Store`.
pub(crate) struct Guest {
    pub(crate) mpi: wasmpi_engine::Rank,
    pub(crate) job: &'static Job,
    pub(crate) program: &'static Program,
    /// Its rank in `mpi://WORLD`.
    pub(crate) rank: u32,
    pub(crate) wasi: Wasi,
    pub(crate) memory: MemoryAccount,
    /// For the memory of a spawned rank, until that is made.
    pub(crate) tenancy: Option<Arc<Tenancy>>,
    /// Why its latest call left the worker.
    pub(crate) suspension: Suspension,
    /// A module's allocator, when it is not running.
    pub(crate) realloc: Option<Realloc>,
    /// Where its latest exception was thrown.
    pub(crate) thrown_at: Option<Box<wasmtime::WasmBacktrace>>,
    /// Where it keeps its place in the user's source, if it is an interpreter.
    pub(crate) site_mirror: Option<u64>,
    /// The most that the lists and strings of one call may take.
    pub(crate) most_bytes_by_value: usize,
}

/// Ends a rank. An import returns it as a trap, which brings the guest's backtrace with it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Stop {
    #[error("aborted with code {code}")]
    Abort { code: i32 },
    #[error("{call} failed: {cause}")]
    Fatal {
        class: u32,
        call: String,
        cause: String,
    },
    /// The job is ending for another reason.
    #[error("interrupted")]
    Interrupted,
}
