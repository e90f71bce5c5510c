//! Collectives. Each algorithm is one async function of a [`Call`], which serves the blocking,
//! nonblocking and persistent forms, on intra- and intercommunicators.
//!
//! Everything that only moves data is an [`exchange`]; everything that combines it is a [`reduce`]
//! or a [`scan`]. Where one round of packets will do, [`direct`] runs that instead. A rank only ever
//! copies into its own memory.

mod agreement;
mod barrier;
mod between_nodes;
mod blocks;
mod bundle;
mod call;
mod combiner;
mod direct;
mod dynamic;
mod exchange;
mod fan;
mod host;
mod match_queues;
mod movement;
mod neighbors;
mod received;
mod reduce;
mod scan;
mod sink;

pub(crate) use self::barrier::{Barrier, leave_barrier};
pub use self::blocks::BlockLayout;
pub(crate) use self::blocks::Blocks;
pub(crate) use self::call::{Call, Header};
pub(crate) use self::combiner::Combiner;
pub(crate) use self::direct::{Collective, Missing};
pub(crate) use self::exchange::{Exchange, Pattern};
pub(crate) use self::match_queues::MatchQueues;
pub(crate) use self::movement::{AllGather, AllToAll, Broadcast, Gather, Rooted, Scatter};
pub(crate) use self::received::Received;
pub(crate) use self::reduce::{Audience, Reduce};
pub(crate) use self::scan::Scan;
pub(crate) use self::sink::{CheckedSink, RECEIPTS, Receipt};
pub use self::sink::{Sink, Target};
