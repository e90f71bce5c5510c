//! Links between the nodes of a wasmpi job.
//!
//! [`connect`] finds the other nodes and makes one link to each, over TCP or the site's MPI. The
//! [`Network`] that it returns carries the engine's frames and the runtime's control messages.
//! Whichever thread sends a frame writes it, and workers read while they wait, so a message
//! crosses no thread. One more thread serves the links while every worker computes.

mod closing;
mod error;
mod events;
mod frame;
mod heartbeat;
mod incoming;
mod lifeline;
mod network;
mod options;
mod outgoing;
mod progress;
mod sleepers;
mod start;
mod token;
mod wire;

pub use error::{Loss, Refusal, StartError};
pub use events::{Event, Message};
pub use lifeline::Lifeline;
pub use network::Network;
pub use options::{Bootstrap, MAX_NODES, Options};
pub use start::{Introduction, Launcher, Member, PmiLaunch, connect};
pub use token::Token;

/// Changes whenever anything that crosses a link does, in this crate or above it.
pub const PROTOCOL_VERSION: u32 = 1;
