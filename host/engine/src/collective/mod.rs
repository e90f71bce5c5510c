//! Collectives. Each algorithm is one async function of a [`Call`], which serves the blocking,
//! nonblocking and persistent forms, on intra- and intercommunicators.
//!
//! Everything that only moves data is an [`exchange`]; everything that combines it is a [`reduce`]
//! or a [`scan`]. A rank only ever copies into its own memory.

mod agreement;
mod barrier;
mod between_nodes;
mod blocks;
mod bundle;
mod call;
mod combiner;
mod dynamic;
mod exchange;
mod fan;
mod match_queues;
mod movement;
mod neighbors;
mod received;
mod reduce;
mod reductions;
mod scan;
mod sink;

use std::rc::Rc;

pub(crate) use barrier::BarrierLedger;
pub use blocks::BlockLayout;
pub(crate) use bundle::Bundle;
pub(crate) use call::{Call, Header, Stage};
pub(crate) use exchange::{Exchange, Pattern};
pub(crate) use match_queues::MatchQueues;
pub(crate) use received::Received;
pub use reductions::{Operands, Shares};
pub(crate) use sink::{RECEIPTS, Receipt};
pub use sink::{Sink, Target};

use crate::abi::{PROC_NULL, ROOT};
use crate::communicator::Communicator;
use crate::context::{Domain, derive};
use crate::error::{Result, require};
use crate::operation::Mode;
use crate::rank::Rank;
use crate::request::{Made, Purpose, Step, Task, Template};

/// A rank's part in a rooted collective.
#[derive(Clone, Copy)]
pub(crate) struct Role {
    /// The root's member; none for a bystander in the root's group of an intercommunicator.
    pub(crate) root: Option<u32>,
    pub(crate) is_root: bool,
    /// Whether it has a block of its own, as the root of an intracommunicator does too.
    pub(crate) has_block: bool,
}

impl Role {
    #[inline]
    pub(crate) fn new(communicator: &Communicator, root: i32) -> Result<Self> {
        let (inter, size) = (communicator.is_inter(), communicator.peers.len() as u32);
        let valid = (root as u32) < size || root == ROOT || inter && root == PROC_NULL;
        require!(
            valid,
            ROOT,
            "root {root} is not in {}, whose ranks are 0 to {}",
            communicator.name(),
            size - 1
        );
        let member = match root {
            ROOT => Some(communicator.me),
            PROC_NULL => None,
            rank => Some(communicator.peers.start + rank as u32),
        };
        Ok(Self {
            root: member,
            is_root: member == Some(communicator.me),
            has_block: !inter || root >= 0,
        })
    }
}

impl Rank {
    /// Starts the communicator's next collective, or describes it if it is persistent.
    #[inline(always)]
    pub(crate) fn launch<F>(
        &mut self,
        communicator: Rc<Communicator>,
        header: Header,
        algorithm: F,
    ) -> Result<Step>
    where
        F: AsyncFn(&Call) -> Result<Made> + 'static,
    {
        let root = header
            .root
            .filter(|root| communicator.peers.contains(root))
            .map(|root| root - communicator.peers.start);
        let purpose = Purpose::new(header.operation, header.mode, Some(communicator.clone()));
        let request = self.add_request(Purpose {
            peer: root.map_or(PROC_NULL, |root| root as i32),
            ..purpose
        })?;
        if self.is_observed() {
            self.tell_collective(request, &communicator.clone(), header.root);
        }
        let sequence = communicator
            .sequence
            .replace(communicator.sequence.get().wrapping_add(1));
        let call = Call::new(communicator, sequence, header);
        if header.mode == Mode::Persistent {
            self.request(request).template = Some(Box::new(repeat(call, algorithm)));
        } else {
            // Allocating first lets the future, which is mostly room for later, be made in place.
            let room = Box::new_uninit();
            let task = Box::write(room, async move { call.finish(algorithm(&call).await) });
            self.spawn(request, Box::into_pin(task));
        }
        Ok(self.started(request, header.mode))
    }
}

/// Runs the algorithm at each start. The first run has the place of the `_init` call among the
/// communicator's collectives, so that a rank which made another call there is noticed. Later runs
/// have a context of their own.
#[cold]
fn repeat<F: AsyncFn(&Call) -> Result<Made> + 'static>(mut next: Call, algorithm: F) -> Template {
    let (algorithm, context) = (
        Rc::new(algorithm),
        derive(Domain::Persistent, [next.context, next.sequence]),
    );
    Template::Collective(Box::new(move || -> Task {
        let successor = next.successor(context);
        let (call, algorithm) = (std::mem::replace(&mut next, successor), algorithm.clone());
        Box::pin(async move { call.finish(algorithm(&call).await) })
    }))
}
