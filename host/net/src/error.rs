//! Why a job's nodes could not be linked, and why a link ended.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::options::MAX_RANKS;
use crate::{MAX_NODES, PROTOCOL_VERSION};

/// Why the nodes of a job could not be linked.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its case")]
pub enum StartError {
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
    #[error("the system gave no random numbers: {0}")]
    Random(getrandom::Error),
    #[error("cannot set up TLS: {0}")]
    Tls(String),
    #[error("a job has 1 to {MAX_NODES} nodes, not {0}")]
    NodeCount(u32),
    #[error("a job has at most {MAX_RANKS} ranks, and at least one on each node; this one has {0}")]
    RankCount(u64),
    #[error("the launcher set {variable} to {value:?}, which is not {expected}")]
    Environment {
        variable: &'static str,
        value: String,
        expected: String,
    },
    #[error("the launcher's PMI-1 service {0}")]
    Pmi(String),
    #[error("no network interface is called {wanted:?} or has that address; there are {known}")]
    Interface { wanted: String, known: String },
    #[error("the job spans several hosts, but this one has no address besides loopback")]
    NoAddress,
    #[error("node {0} has no address to be reached at")]
    Unreachable(usize),
    #[error("cannot link to {peer}: {refusal}")]
    Refused { peer: String, refusal: Refusal },
    #[error("{missing} within {waited:?}")]
    Absent { missing: String, waited: Duration },
    #[error(
        "nodes disagree about {setting}: {first} has {first_value}, {second} has {second_value}"
    )]
    Disagreement {
        setting: String,
        first: String,
        first_value: String,
        second: String,
        second_value: String,
    },
    #[error("lost node {} during start-up: {}", .0.node, .0.cause)]
    Lost(Loss),
    #[error("the site's MPI library {0}")]
    SiteMpi(String),
}

impl StartError {
    /// For `map_err`: says what was being done when the system refused.
    pub(crate) fn during<E: Into<io::Error>>(action: impl ToString) -> impl FnOnce(E) -> Self {
        move |cause| Self::Io {
            action: action.to_string(),
            cause: cause.into(),
        }
    }
}

/// Why a connection did not become a link.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its case")]
pub enum Refusal {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it did not answer in time")]
    Silent,
    #[error("it does not speak wasmpi's protocol")]
    Garbage,
    #[error(
        "it speaks protocol version {0} and this node version {PROTOCOL_VERSION}; \
         run the same wasmpi on every node"
    )]
    Version(u32),
    #[error("only one of the two nodes has --plaintext; give it to all or to none")]
    Encryption,
    #[error("the two nodes have different tokens; set WASMPI_TOKEN to the same value on each")]
    Token,
    #[error("it is not the node that was expected")]
    Unexpected,
}

/// A node that the job can no longer count on.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Loss {
    /// The node that was lost.
    pub node: u32,
    /// The node that noticed.
    pub reporter: u32,
    /// What it noticed.
    pub cause: String,
}
