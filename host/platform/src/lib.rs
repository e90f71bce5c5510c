//! Everything that the host asks of the operating system beyond POSIX, with one file for each
//! system. No other crate has code that depends on the system.

#[cfg(target_os = "linux")]
mod control_groups;
mod registers;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

use std::time::Duration;

pub use registers::{KNOWS_FRAMES, interrupted_frame};
pub use system::*;

/// How long a thread has been on a core, and ready but waiting for one.
#[derive(Clone, Copy)]
pub struct Times {
    /// On a core.
    pub running: Duration,
    /// Ready to run.
    pub waiting: Duration,
}

/// Memory that processes share, in bytes.
#[derive(Clone, Copy)]
pub struct MemoryPool {
    /// All of it.
    pub total: u64,
    /// What can still be had.
    pub left: u64,
}
