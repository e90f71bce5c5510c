//! The MPI engine of wasmpi: sessions, communicators, matching, requests and collectives.
//!
//! It has no threads, sockets or clock. A [`Node`] is what the ranks of one process share, and a
//! [`Rank`] is one MPI process, whose methods are the functions of the WIT.
//!
//! Its modules lie in layers, and each imports only from those before it. `tests/layers.rs` has
//! their order.

// Objects.
mod abi;
mod account;
mod context;
mod datatypes;
mod error;
mod group;
mod handles;
mod node_map;
mod operation;
mod placement;
mod process_sets;
mod registry;
mod staging;
mod statistics;
mod topology;

mod transport;

// A rank's end of the transport, and what is built on that.
mod communicator;
mod groups;
mod process;
mod sessions;

mod request;

mod p2p;

mod collective;
mod construction;
mod family;

mod file;
mod window;

mod rank;

pub use collective::{BlockLayout, Sink, Target};
pub use construction::Side;
pub use datatypes::{Constructor, Region, Unit};
pub use error::{Class, Error, Refusal, Result};
pub use family::Family;
pub use file::{DataRepresentation, Direction, Position, Whence};
pub use file::{Disk, Effort, Fault, Location, Opening, Storage};
pub use groups::{RankRange, SetOperation, Similarity};
pub use operation::{Mode, Operation};
pub use p2p::{Completion, Peer};
pub use placement::Placement;
pub use process::Upcall;
pub use process_sets::check_set_name;
pub use rank::{Description, Operands, PackingCursor, Shares, events};
pub use rank::{FileAccess, Identity, Partner, Rank, WindowTarget};
pub use request::{Manner, Progress, Quorum, Status, Step, Waiting};
pub use statistics::{CommunicatorTraffic, Traffic};
pub use topology::{Dimension, Edge, Graph, Neighborhood, Topology, balance};
pub use transport::remote::{
    Arriving, Bulk, FrameError, Handshake, HandshakeStep, Inbox, Links, MAX_FRAME, MAX_PIECE,
};
#[cfg(debug_assertions)]
pub use transport::sync::LOCK_TRACE;
pub use transport::{Config, Node};
pub use transport::{Copier, CopierPolicy};
pub use window::{Fence, MakeShared, Part, Place, SharedMemory, SharedRequest};
