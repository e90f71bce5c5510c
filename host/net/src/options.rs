//! What a user chooses about the links of a job.

use std::path::PathBuf;
use std::time::Duration;

use crate::{Lifeline, Token};

/// The most nodes that a job may have.
pub const MAX_NODES: u32 = 16_384;

pub(crate) const MAX_RANKS: u64 = 1 << 24;

/// How this node finds the others.
#[derive(Debug)]
pub enum Bootstrap {
    /// This is node 0, and the others join it.
    Listen {
        /// A socket that is already bound, so that the caller can tell the user its address.
        listener: std::net::TcpListener,
        /// The number of nodes, this one included.
        nodes: u32,
        /// The secret that the others must know.
        token: Token,
    },
    /// Node 0 listens at `address`.
    Join {
        /// `HOST:PORT`.
        address: String,
        /// The secret that node 0 knows.
        token: Token,
    },
    /// A launcher started every node and answers PMI-1.
    Pmi(crate::PmiLaunch),
    /// A launcher started every node, and the site's MPI library connects them.
    SiteMpi {
        /// The library, by path or by a name for the dynamic loader, unless it has a usual name.
        library: Option<PathBuf>,
        /// The number of nodes, if the launcher says.
        nodes: Option<u32>,
    },
}

/// Settings of this node's links.
#[derive(Clone, Debug)]
pub struct Options {
    /// Whether TCP links are encrypted. They are authenticated either way.
    pub encrypt: bool,
    /// The network interface to be reached at, by name or by address.
    pub interface: Option<String>,
    /// How long the other nodes may take to arrive.
    pub start_timeout: Duration,
    /// How long a node may be silent before it counts as lost.
    pub node_timeout: Duration,
    /// Told why a connection was turned away during start-up, a few times at most.
    pub on_refusal: fn(&str),
    /// Gets tied to the launcher.
    pub lifeline: Lifeline,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            encrypt: true,
            interface: None,
            start_timeout: Duration::from_secs(120),
            node_timeout: Duration::from_secs(20),
            on_refusal: |_| {},
            lifeline: Lifeline::default(),
        }
    }
}
