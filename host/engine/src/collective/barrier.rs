//! Barriers.

use wasmpi_marshal::{Buffer, Source};

use super::bundle::Bundle;
use super::call::{Call, Stage};
use super::direct::{Collective, Missing};
use super::exchange::{DIRECT_MEMBERS, Pattern};
use crate::communicator::Communicator;
use crate::error::Result;
use crate::group::Group;
use crate::transport::Packet;

pub(crate) struct Barrier;

impl Collective for Barrier {
    /// Across nodes: in through each one's tree, between their leaders, and out again.
    async fn run(&self, call: &Call) -> Result<()> {
        let leader = call.communicator.node_map.leader();
        if call.fan_in(None, Some(leader), None).await?.is_none() {
            return call.subscribe().await.map(drop);
        }
        Box::pin(async { call.route(Pattern::AllGather, &mut Bundle::default()).await }).await?;
        call.publish(&call.raw(Buffer::empty()))
    }

    #[inline(always)]
    fn is_direct(&self, on: &Communicator) -> bool {
        !on.node_map.spans_nodes()
    }

    #[inline(always)]
    fn send(&self, call: &Call) -> Result<Missing> {
        let members = call.communicator.members();
        if members <= DIRECT_MEMBERS {
            call.send_each(0..members, Stage::Direct, false, |_| Buffer::empty())?;
            return Ok(Missing::any(Stage::Direct, members - 1));
        }
        if call.climb(None, None)?.is_none() {
            return call.subscribe_for(self);
        }
        call.publish(&call.raw(Buffer::empty()))?;
        Ok(Missing::NONE)
    }

    fn read(&self, _: &Call, _: &Packet, _: Source<'_>) {}
}

impl Call {
    /// A barrier as a part of another call.
    #[inline(always)]
    pub(crate) async fn synchronize(&self) -> Result<()> {
        self.perform(&Barrier).await?;
        self.next_phase();
        Ok(())
    }

    /// A barrier within this node. Until the last member enters nothing is sent, so the first can
    /// still [leave](leave_barrier) unnoticed.
    pub(crate) async fn synchronize_revocably(&self) -> Result<()> {
        let (members, key) = (self.communicator.members(), self.key());
        if self.process().node.barriers.lock().enter(key, members) {
            let nothing = self.raw(Buffer::empty());
            return self.send_to_all(&Group::range(0..members), Stage::Down, &nothing);
        }
        self.collect(Stage::Down, 1).await.map(drop)
    }
}

/// Leaves the revocable barrier with this number, if it is the caller's latest collective and
/// nobody else's yet.
pub(crate) fn leave_barrier(communicator: &Communicator, sequence: u32) -> bool {
    let key = (communicator.context, sequence);
    let is_latest = communicator.sequence.get() as u32 == sequence.wrapping_add(1);
    if !is_latest || !communicator.process.node.barriers.lock().leave(key) {
        return false;
    }
    communicator.sequence.update(|next| next - 1);
    true
}
