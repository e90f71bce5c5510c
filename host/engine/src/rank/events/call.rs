//! The arguments of a call, as the guest gave them. Nothing here has been checked.

use crate::collective::{BlockLayout, Target};
use crate::datatypes::Region;
use crate::rank::{Operands, Shares};
use crate::window::Place;

/// What an observer needs to know of a call that is about to begin.
#[derive(Clone, Debug, Default)]
pub enum Call {
    /// One that communicates or can wait, of which later events say enough.
    #[default]
    Other,
    /// A collective that moves or combines data.
    Transfer(Transfer),
    /// Sends a buffer and receives into it.
    Replace,
    /// A probe on this communicator, and whether it takes the message.
    Probe(u32, bool),
    /// A receive into this buffer of the message with this handle.
    ReceiveTaken(Region, u32),
    /// Waits until the attached buffer at this address is empty.
    FlushBuffer(i64),
    /// Starts these persistent requests.
    Start(Vec<u32>),
    /// Cancels this request.
    Cancel(u32),
    /// Frees this request.
    Abandon(u32),
    /// Makes an object that the program has to free.
    Make,
    /// Packs or unpacks this buffer.
    Pack(Region),
    /// Closes a session.
    Close,
    /// Exposes this many bytes from this address in a window.
    Expose(i64, i64),
    /// Frees this window.
    FreeWindow(u32),
    /// A one-sided access.
    Access(Access),
    /// Attaches to this window so many bytes from this address.
    Attach(u32, i64, i64),
    /// Detaches from this window the memory at this address.
    Detach(u32, i64),
    /// Synchronizes this window.
    Epoch(u32, Synchronization),
    /// Publishes or looks up a name, by which ranks can signal.
    Synchronize,
    /// Tells what the compiler knew about a buffer of the next call.
    Describe {
        /// Where it starts.
        address: i64,
        /// The bytes from there to the end of its variable or allocation.
        size: Option<u64>,
        /// The address of a variable that has the type of the pointer.
        marker: i64,
    },
    /// Tells of an error that the program was given as a return code.
    Failed {
        /// Its class.
        class: u32,
        /// The function that the user called.
        call: String,
        /// What was wrong.
        cause: String,
    },
}

impl Call {
    /// Whether it neither communicates nor waits.
    pub fn is_local(&self) -> bool {
        matches!(
            self,
            Self::Cancel(_)
                | Self::Abandon(_)
                | Self::Make
                | Self::Pack(_)
                | Self::Describe { .. }
                | Self::Failed { .. }
        )
    }
}

/// The data of a collective. A buffer that is none is in place.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Transfer {
    Broadcast(Region, i32),
    /// A single block counts as an even layout.
    Blocks {
        outgoing: Option<BlockLayout>,
        incoming: Option<BlockLayout>,
        root: Option<i32>,
    },
    /// Only a reduce-scatter has shares that are listed, or that are a part of the input.
    Reduction {
        operands: Operands,
        shares: Shares,
        root: Option<i32>,
    },
    Dynamic(Dynamic),
}

impl Transfer {
    /// Its root argument, if it has one.
    pub fn root(&self) -> Option<i32> {
        match *self {
            Self::Broadcast(_, root) => Some(root),
            Self::Blocks { root, .. }
            | Self::Reduction { root, .. }
            | Self::Dynamic(Dynamic { root, .. }) => root,
        }
    }
}

/// The data of a collective whose sizes are known at one end only.
#[derive(Clone, Debug)]
pub struct Dynamic {
    /// A single block counts as an even layout.
    pub outgoing: BlockLayout,
    /// The rank that each is for, if the call names them.
    pub destinations: Option<Vec<i32>>,
    /// Where the blocks that come are to go.
    pub incoming: Target,
    /// Its root argument.
    pub root: Option<i32>,
}

/// A one-sided access.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// What it does at its target.
    pub action: Action,
    /// What goes to the target.
    pub outgoing: Option<Region>,
    /// Where what comes from the target goes; for a group, from the first.
    pub incoming: Option<Region>,
    /// Whom it is to.
    pub targets: Targets,
    /// The items there.
    pub place: Place,
    /// The window.
    pub window: u32,
    /// Whether it gives a request.
    pub has_request: bool,
}

/// What an access does at its target.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Action {
    Put,
    Get,
    /// With this operator.
    Accumulate(u32),
    CompareAndSwap,
}

/// Whom an access is to.
#[derive(Clone, Copy, Debug)]
pub enum Targets {
    /// This rank of the window.
    One(i32),
    /// Each member of this group.
    Group(u32),
}

/// A synchronization of a window. A target that is none stands for all.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Synchronization {
    Fence,
    Post,
    /// To this group.
    Start(u32),
    Complete,
    /// Or a test.
    Wait,
    Lock {
        target: Option<i32>,
        is_exclusive: bool,
    },
    Unlock(Option<i32>),
    Flush {
        target: Option<i32>,
        is_local: bool,
    },
    Sync,
}

impl Synchronization {
    /// The target whose accesses it completes at their origin, if it completes any.
    pub fn completes(self) -> Option<Option<i32>> {
        match self {
            Self::Fence | Self::Complete => Some(None),
            Self::Unlock(target) | Self::Flush { target, .. } => Some(target),
            _ => None,
        }
    }
}
