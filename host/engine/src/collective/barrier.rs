//! Barriers.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wasmpi_marshal::Buffer;

use super::bundle::Bundle;
use super::call::{Call, Header, Stage};
use super::exchange::{DIRECT_MEMBERS, Pattern};
use crate::error::Result;
use crate::group::Group;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Made, Step};

/// How many members have entered each nonblocking barrier that lies within this node, by context
/// and number. Until the last enters nothing is sent, so the first can still leave unnoticed.
#[derive(Default)]
pub(crate) struct BarrierLedger(Mutex<FxHashMap<(u64, u32), u32>>);

impl Call {
    /// Returns once every member has called it.
    pub(crate) async fn synchronize(&self) -> Result<()> {
        let (node_map, nothing) = (&self.communicator.node_map, self.raw(Buffer::empty()));
        let others = node_map.local.len() as usize - 1;
        if !node_map.spans_nodes() && node_map.local.len() <= DIRECT_MEMBERS {
            self.send_to_all(&node_map.local, Stage::Direct, &nothing)?;
            self.collect(Stage::Direct, others).await?;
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

    async fn synchronize_revocably(&self) -> Result<()> {
        let (members, key) = (self.communicator.members(), self.key());
        let is_last = {
            let mut ledger = self.process().node.barriers.0.lock();
            let entered = ledger.entry(key).or_default();
            *entered += 1;
            *entered == members && ledger.remove(&key).is_some()
        };
        if is_last {
            return self.send_to_all(
                &Group::range(0..members),
                Stage::Down,
                &self.raw(Buffer::empty()),
            );
        }
        self.collect(Stage::Down, 1).await.map(drop)
    }
}

impl Rank {
    /// `collectives.barrier`
    pub fn barrier(&mut self, communicator: u32, mode: Mode) -> Result<Step> {
        let (communicator, header) = (
            self.communicator(communicator)?.clone(),
            Header::new(Operation::Barrier, mode),
        );
        if mode != Mode::Nonblocking || communicator.node_map.spans_nodes() {
            return self.launch(communicator, header, async |call| {
                call.synchronize().await.map(|()| Made::Nothing)
            });
        }
        let sequence = communicator.sequence.get();
        let step = self.launch(communicator, header, async |call| {
            call.synchronize_revocably().await.map(|()| Made::Nothing)
        })?;
        if let Step::Return(pending) = step {
            self.request(pending.value()).purpose.tag = sequence as i32;
        }
        Ok(step)
    }

    /// Leaves a nonblocking barrier that is the caller's latest collective and nobody else's yet.
    pub(crate) fn cancel_barrier(&mut self, handle: u32) -> bool {
        let request = self.request(handle);
        let sequence = request.purpose.tag as u32;
        let Some(communicator) = request
            .purpose
            .communicator
            .as_ref()
            .filter(|_| request.purpose.mode == Mode::Nonblocking)
        else {
            return false;
        };
        let key = (communicator.context, sequence);
        let mut ledger = communicator.process.node.barriers.0.lock();
        if communicator.sequence.get() as u32 != sequence.wrapping_add(1)
            || ledger.get(&key) != Some(&1)
            || request.task.is_none()
        {
            return false;
        }
        ledger.remove(&key);
        communicator.sequence.update(|next| next - 1);
        request.task = None;
        true
    }
}
