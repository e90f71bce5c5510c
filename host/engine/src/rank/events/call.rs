//! The arguments of a call, as the guest gave them. Nothing here has been checked.

use crate::collective::BlockLayout;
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
    /// A collective whose sizes are not known beforehand, with its root argument.
    Rooted(i32),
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
    /// Opens an epoch on a window, or waits for its origins.
    Synchronize,
    /// Completes the accesses through a window, to one target or to all.
    CompleteAccesses {
        /// The window.
        window: u32,
        /// The target's rank in it.
        target: Option<i32>,
    },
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
}

/// A one-sided access.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// What goes to the target.
    pub outgoing: Option<Region>,
    /// Where what comes from the target goes.
    pub incoming: Option<Region>,
    /// The target's rank in the window; none for a group of them.
    pub target: Option<i32>,
    /// The items there.
    pub place: Place,
    /// The window.
    pub window: u32,
}
