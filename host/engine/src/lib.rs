//! The MPI engine of wasmpi: sessions, communicators, matching, requests and collectives.
//!
//! It has no threads, sockets or clock. A [`Node`] is what the ranks of one process share, and a
//! [`Rank`] is one MPI process, whose methods are the functions of the WIT.

mod abi;
mod account;
mod collective;
mod communicator;
mod context;
mod datatypes;
mod error;
pub mod events;
mod file;
mod group;
mod groups;
mod handles;
mod node;
mod operation;
mod p2p;
mod process;
mod process_sets;
mod rank;
mod registry;
mod remote;
mod request;
mod sessions;
mod staging;
mod statistics;
mod topology;
mod transport;
mod upcalls;
mod window;

pub use collective::{BlockLayout, Operands, Shares, Sink, Target};
pub use communicator::Description;
pub use datatypes::{Constructor, PackingCursor, Region, Unit};
pub use error::{Class, Error, Result};
pub use file::{DataRepresentation, Direction, Position, Whence};
pub use file::{Disk, Effort, Fault, Location, Opening, Storage};
pub use groups::{RankRange, SetOperation, Similarity};
pub use node::{Config, Node, Placement};
pub use operation::{Mode, Operation};
pub use p2p::{Completion, Peer};
pub use process_sets::check_set_name;
pub use rank::{FileAccess, Identity, Rank, WindowTarget};
pub use remote::{Arriving, Bulk, FrameError, Inbox, Links, MAX_FRAME, MAX_PIECE};
pub use request::{Manner, Progress, Quorum, Status, Step, Waiting};
pub use statistics::{CommunicatorTraffic, Traffic};
pub use topology::{Dimension, Edge, Graph, Neighborhood, Topology, balance};
#[cfg(debug_assertions)]
pub use transport::sync::LOCK_TRACE;
pub use transport::{Copier, CopierPolicy};
pub use upcalls::Upcall;
pub use window::{Fence, MakeShared, Part, Place, SharedMemory, SharedRequest};
