//! What a rank does, as told to the checker and the timeline.
//!
//! The engine tells of messages and collectives where they happen, and whoever calls it tells of
//! each call around them. A rank without observers pays one branch at each such place.

mod call;
mod memory;
mod queries;
mod telling;

use std::cell::Cell;

use wasmpi_marshal::PeerBuffer;

pub use call::{Access, Action, Call, Dynamic, Synchronization, Targets, Transfer};
pub use memory::{MemoryEvent, Touch};
pub use queries::{Hold, Holding, Neighbors, View};

use crate::file::Direction;
use crate::operation::{Mode, Operation};
use crate::p2p::Completion;
use crate::rank::Rank;
use crate::request::Progress;

/// A reader of one rank's events, which it gets on that rank's own turn.
pub trait Observer: Send {
    /// The rank may be halfway through a call: ask it questions, and make no MPI call.
    fn observe(&mut self, rank: &mut Rank, event: &Event<'_>);
}

/// Stands for a place in a program, which only the runtime can spell out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SiteId(pub u32);

/// One thing that a rank did.
pub enum Event<'a> {
    /// A call begins.
    Enter {
        /// Where the program made it.
        site: SiteId,
        /// Those of its arguments that no other event gives.
        call: &'a Call,
    },
    /// That call returns.
    Leave(Outcome),
    /// A message is about to leave.
    Sent(Sent<'a>),
    /// The message of this request could not leave after all.
    Unsent(u32),
    /// A receive is about to look for its message.
    Posted {
        /// The receive.
        request: u32,
        /// Where the message will go.
        data: &'a PeerBuffer,
        /// What it accepts.
        selection: Selection<'a>,
    },
    /// A probe is about to look for a message.
    Probing(Selection<'a>),
    /// A receive has found its message, whose data is not in the buffer yet.
    Matched {
        /// The receive.
        request: u32,
        /// The message, with its sender as the peer.
        message: Message,
    },
    /// The guest learns that the operation of this request is over.
    Completed(u32),
    /// The rank joins a collective, or describes a persistent one.
    Collective(Collective<'a>),
    /// A read or write of a file is about to start.
    File(FileUse<'a>),
    /// The call has made this handle, beside any that its outcome gives.
    Made(u32),
    /// The rank serves its mailbox as its turn ends, perhaps between calls.
    Served,
    /// The guest uses its memory.
    Memory(MemoryEvent),
    /// The guest is about to sleep.
    Sleeping,
    /// The guest has ended.
    Exit {
        /// Whether it returned or exited with status 0.
        is_orderly: bool,
    },
}

/// How a call returned.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    /// The handle of what it made or started, or 0.
    pub value: u32,
    /// Whether it gave an error.
    pub has_failed: bool,
    /// Whether it was a test or a probe that found nothing.
    pub is_fruitless: bool,
    /// Whether it only paused for an upcall.
    pub is_paused: bool,
}

impl From<Progress> for Outcome {
    fn from(progress: Progress) -> Self {
        Self {
            value: progress.value(),
            has_failed: progress.error() != 0,
            is_fruitless: progress.is_fruitless(),
            is_paused: progress.is_upcall(),
        }
    }
}

/// A message as one of its ends sees it. Those that agree on their ends, context and tag match in
/// the order in which they were sent.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    /// Tells its communicator from all others.
    pub context: u64,
    /// The world rank of the other end.
    pub peer: u32,
    /// Its tag.
    pub tag: i32,
    /// Its length.
    pub bytes: usize,
}

/// A send that has been checked.
pub struct Sent<'a> {
    /// The send.
    pub request: u32,
    /// The message, with its receiver as the peer.
    pub message: Message,
    /// The receiver's rank in the communicator.
    pub destination: i32,
    /// What is sent.
    pub data: &'a PeerBuffer,
    /// When the send is complete. An observer may change it.
    pub completion: &'a Cell<Completion>,
    /// Its communicator.
    pub communicator: View<'a>,
}

/// The messages that a receive or a probe accepts.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    /// Their communicator.
    pub communicator: View<'a>,
    /// Their sender's rank in it, or a negative wildcard, which an observer may replace by a rank.
    pub source: &'a Cell<i32>,
    /// Their tag, or a negative wildcard.
    pub tag: i32,
}

/// One member's part in a collective.
pub struct Collective<'a> {
    /// The member's request.
    pub request: u32,
    /// What it called.
    pub operation: Operation,
    /// In which form.
    pub mode: Mode,
    /// The root's member, if the call has a root and the member knows it.
    pub root: Option<u32>,
    /// The call's place among the communicator's collectives.
    pub sequence: u32,
    /// Its communicator.
    pub communicator: View<'a>,
}

/// A read or write that has been checked.
pub struct FileUse<'a> {
    /// The file's own communicator.
    pub file: View<'a>,
    /// Which way the data moves.
    pub direction: Direction,
    /// Its buffer.
    pub data: &'a PeerBuffer,
    /// Its bytes in the file, unless atomic mode or the shared pointer orders it among the others.
    pub unordered: Option<&'a wasmpi_marshal::Selection>,
}
