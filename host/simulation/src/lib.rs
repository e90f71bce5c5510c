//! What `wasmpi simulate` adds to the real engine: a description of a cluster, and links between its
//! nodes that take virtual time. Times are nanoseconds since the job started.

mod flows;
mod loads;
mod network;
mod platform;
pub mod units;

pub use flows::Flows;
pub use network::{Cause, Network};
pub use platform::{Cluster, Group, Host, Link, Mistake, Nodes, PRESETS, Platform};

/// The operations that a core of speed 1 does in a second. With it, the benchmark's kernels take on
/// average as long counted as they do on an AMD EPYC server.
pub const OPERATIONS_PER_SECOND: f64 = 12.5e9;
