//! Barriers.

use wasmpi_marshal::Buffer;

use super::bundle::Bundle;
use super::call::{Call, Stage};
use super::exchange::{DIRECT_MEMBERS, Pattern};
use crate::communicator::Communicator;
use crate::error::Result;
use crate::group::Group;

impl Call {
    /// Returns once every member has called it.
    pub(crate) async fn synchronize(&self) -> Result<()> {
        let (node_map, nothing) = (&self.communicator.node_map, self.raw(Buffer::empty()));
        let others = node_map.local.len() as usize - 1;
        if !node_map.spans_nodes() && node_map.local.len() <= DIRECT_MEMBERS {
            self.send_to_all(&node_map.local, Stage::Direct, &nothing)?;
            self.recycle(self.collect(Stage::Direct, others).await?);
        } else {
            Box::pin(self.synchronize_through_tree()).await?;
        }
        self.next_phase();
        Ok(())
    }

    async fn synchronize_through_tree(&self) -> Result<()> {
        let node_map = &self.communicator.node_map;
        let leader = node_map.spans_nodes().then(|| node_map.leader());
        if self.fan_in(None, leader, None).await?.is_none() {
            return self.subscribe().await.map(drop);
        }
        if node_map.spans_nodes() {
            Box::pin(async { self.route(Pattern::AllGather, &mut Bundle::default()).await })
                .await?;
        }
        self.publish(&self.raw(Buffer::empty()))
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
