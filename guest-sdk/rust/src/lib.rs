//! Safe MPI for Rust programs that run on wasmpi.
//!
//! ```
//! # use wasmpi_sdk::*;
//! use wasmpi_sdk::op::Sum;
//!
//! fn main() -> wasmpi_sdk::Result<()> {
//!    let world = wasmpi_sdk::world()?;
//!    let total = world.all_reduce_value(world.rank(), Sum)?;
//!    assert_eq!(total, (0..world.size()).sum());
//!    Ok(())
//! }
//! ```
//!
//! Build with `cargo build --release --target wasm32-wasip1`, and start the result with
//! `wasmpi run -n 4`. Each example in these pages runs on four ranks; in it, `world` is a
//! communicator of all four and `rank` is the caller's rank there.
//!
//! Every operation is one method of [`Communicator`], and three independent choices give its forms:
//!
//! | Choice | Made by |
//! |---|---|
//! | when it runs | the communicator's [`mode`]: blocking, nonblocking or persistent |
//! | which memory | the [`Buffer`]: a value, slice or `Vec`, a [`View`], [`Varying`] blocks, [`in_place`] |
//! | what it does with it | an [`op::Operator`], or a [`Sink`] for data of unknown size |
//!
//! A blocking call borrows its buffers. A pending operation owns them and hands them back, so no
//! mistake, [`std::mem::forget`] included, lets a program touch memory that MPI is using.

mod access;
mod blocks;
mod buffer;
mod collectives;
mod communicator;
mod construction;
mod data;
mod datatype;
#[doc(hidden)]
pub mod derived;
mod dynamic;
mod encoded;
mod epoch;
mod error;
pub mod external32;
mod file;
mod file_access;
mod group;
pub mod job;
pub mod mode;
pub mod op;
mod operation;
mod packing;
mod partitioned;
mod peer;
mod persistent;
mod point_to_point;
mod probe;
mod processes;
mod progress;
mod reductions;
mod request;
mod request_set;
mod serialized;
mod session;
mod shared_window;
mod sink;
mod topology;
mod unobserved;
mod upcalls;
mod view;
mod volatile;
mod window;
mod wit;

pub use access::Place;
pub use blocks::{Blocks, BlocksMut, Varying};
pub use buffer::{Buffer, BufferMut, Contiguous, InPlace, Items, Lent, Owned, in_place};
pub use communicator::{ByteOrder, Communicator, Representation};
pub use data::{Byte, Data, Located};
pub use datatype::{Datatype, Distribution};
pub use encoded::Encoded;
pub use epoch::{Epoch, Lock};
pub use error::{Error, ErrorKind, Failed, Result};
pub use file::{File, Format, Open};
pub use file_access::At;
pub use group::{Group, Similarity};
pub use packing::Packed;
pub use partitioned::{PartitionedReceive, PartitionedSend};
pub use peer::{Any, Destination, Here, Root, Source, Tag};
pub use persistent::PersistentRequest;
pub use point_to_point::{Completion, Status, Tags};
pub use probe::{Envelope, Message};
pub use processes::{Command, Port, parent};
pub use reductions::reduce_local;
pub use request::{Finisher, Request};
pub use request_set::RequestSet;
pub use serialized::{deserialize, serialize};
pub use session::{Session, world};
pub use shared_window::SharedWindow;
pub use sink::{Allocate, Block, Bounded, Each, Exact, Received, Sink};
pub use topology::{Dimension, Neighborhood, Topology, balance};
pub use view::View;
pub use volatile::Volatile;
pub use wasmpi_sdk_derive::Data;
pub use window::{Attached, Window};

mod sealed {
    /// Keeps other crates from implementing a trait whose promises `unsafe` code relies on.
    pub trait Sealed {}
}
