//! Moving data from one rank to another, for messages and collectives alike. The transport knows
//! neither: it carries envelopes, bytes and attachments.
//!
//! Short data is copied through the receiver's mailbox. Long data goes by rendezvous: it is copied
//! once, straight from the sender's memory into the receiver's. Other nodes are [`remote`].

mod barriers;
mod bounce_buffer;
mod cooperative_copy;
mod copier;
mod flow_control;
#[cfg(all(test, loom))]
mod loom_tests;
pub(crate) mod mailbox;
mod node;
mod packet;
mod parts;
mod payload;
mod port;
pub(crate) mod remote;
mod slots;
pub(crate) mod sync;
pub(crate) mod tree;

use wasmpi_marshal::{Buffer, Codec};

pub(crate) use self::cooperative_copy::{Transfer, Underway};
pub use self::copier::{Copier, CopierPolicy};
pub(crate) use self::node::Endpoint;
pub use self::node::{Config, Node};
pub(crate) use self::packet::{Arrival, Attachment, Contents, Envelope, Packet, PacketType, Piece};
pub(crate) use self::payload::{Expense, Lease, Payload};
pub(crate) use self::port::Port;

/// The longest standard send that completes without its receive, wherever the two ranks are.
/// Programs lean on such buffering, so it is no less than Open MPI's or MPICH's.
pub(crate) const EAGER_LIMIT: usize = 128 << 10;
/// Up to here data is always copied. Longer data may go by rendezvous, and be copied only if it
/// must.
pub(crate) const SHORT_BYTES: usize = 8 << 10;

/// What the host holds for a queued message besides its data.
pub(crate) const MESSAGE_OVERHEAD: usize = 256;

/// Whether `data` may be a copy that `codec` made in host memory, which its holder is charged for.
#[inline(always)]
pub(crate) fn may_be_converted(data: &Buffer, codec: Codec) -> bool {
    codec.is_heterogeneous() && !data.is_guest()
}
