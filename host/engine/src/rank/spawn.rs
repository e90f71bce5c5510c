//! The calls of `processes`. The host finds programs, slots and ports; this makes the communicators.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};

use super::Rank;
use crate::abi::{COMM_NULL, COMM_WORLD};
use crate::collective::{Call, Header};
use crate::communicator::{Communicator, Shape};
use crate::construction::{Side, announce_sides};
use crate::context::{Domain, derive};
use crate::error::{Class, Refusal, Result};
use crate::family::Family;
use crate::group::Group;
use crate::operation::Operation;
use crate::process::Process;
use crate::request::Step;
use crate::transport::Node;

/// The root of the other group at a port.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Partner {
    /// Its world rank.
    pub rank: u32,
    /// The same for both, and for no other two.
    pub connection: u64,
}

impl Rank {
    /// Makes one of `family`, in a slot that is new or that [`Self::leave_slot`] has freed.
    pub fn spawned(node: &'static Node, world_rank: u32, family: Arc<Family>) -> Self {
        let member = family.world.node_map.members.position(world_rank);
        let profile = family
            .world
            .encodings
            .at(member.expect("a rank is in its world"));
        Self::of(Process::new(node, world_rank, profile), Some(family))
    }

    /// `processes.spawn`. The root gives its own group to `start`, and gets the children.
    pub fn spawn_ranks<F: Future<Output = Result<Side, Refusal>>>(
        &mut self,
        communicator: u32,
        root: i32,
        start: impl FnOnce(Side) -> F + Send + 'static,
    ) -> Result<Step> {
        let find = async move |call: &Call, own: Side| {
            let children = call.attend(start(own.clone())).await??;
            Ok(vec![own, children])
        };
        self.extend(Operation::Spawn, communicator, root, find)
    }

    /// `processes.accept` and `processes.connect`. Only the root awaits `partner`.
    pub fn meet_at_port(
        &mut self,
        operation: Operation,
        communicator: u32,
        root: i32,
        partner: impl Future<Output = Result<Partner, Refusal>> + Send + 'static,
    ) -> Result<Step> {
        let queues = self.match_queues.clone();
        let find = async move |call: &Call, own: Side| {
            let Partner { rank, connection } = call.attend(partner).await??;
            let local = &call.communicator;
            let (node, me) = (local.process.node, local.process.world_rank);
            if local.node_map.members.contains(rank) || !node.is_in_job(rank) {
                return Err(Refusal::new(
                    Class::PORT,
                    format!("rank {rank} is on both sides"),
                ));
            }
            let pair = Group::new(vec![me.min(rank), me.max(rank)]);
            let shape = Shape::of(node, derive(Domain::Port, [connection]), pair);
            let roots = local.child(shape, operation, None)?;
            // One root accepts and the other connects, which is no mismatch.
            let header = Header::blocking(Operation::Accept);
            let roots = Call::next(
                roots.expect("the caller is one of the pair"),
                &queues,
                header,
            );
            Ok(Vec::clone(&*roots.agree(&own, Ok).await?))
        };
        self.extend(operation, communicator, root, find)
    }

    /// A collective whose root finds a second group, and which gives an intercommunicator to that.
    fn extend(
        &mut self,
        operation: Operation,
        communicator: u32,
        root: i32,
        find: impl AsyncFnOnce(&Call, Side) -> Result<Vec<Side>, Refusal> + 'static,
    ) -> Result<Step> {
        let local = self.intracommunicator(communicator)?;
        let root = (local.peer(root)).map_err(|_| local.no_such_peer(Class::ROOT, "root", root))?;
        let find = Cell::new((root == local.me).then_some(find));
        let header = Header::blocking(operation).rooted(Some(root));
        self.launch(local, header, async move |call| {
            let sides = match find.take() {
                Some(find) => Some(find(call, Side::of(call, &call.communicator.shape(0))).await),
                None => None,
            };
            announce_sides(call, root, sides, operation).await
        })
    }

    /// `processes.parent`
    pub fn take_parent(&mut self) -> Result<u32> {
        let world = self.communicators.get(COMM_WORLD)?;
        let Some(family) = self.family.as_ref().filter(|_| !self.has_taken_parent) else {
            return Ok(COMM_NULL);
        };
        let parent = world.child(family.parent.clone(), Operation::Spawn, None)?;
        (parent.iter()).for_each(|parent| parent.rename("MPI_COMM_PARENT"));
        self.has_taken_parent = true;
        self.communicators.add(parent)
    }

    /// Leaves its mailbox to the next rank, which ignores what still comes for its operations. It
    /// stands for [`Self::exit`], and the rank is then dropped.
    pub fn leave_slot(&mut self) {
        let (endpoint, me) = (self.process.port.endpoint, self.process.world_rank);
        self.serve_waiting();
        self.exit();
        // Dropping any other arrival completes nobody's send.
        endpoint.unreceived.lock().retain(|arrival| {
            arrival.contents.attachment().is_some() && arrival.envelope.sender != me
        });
        endpoint.disk_operations.store(0, Relaxed);
        *endpoint.vacant_reader.lock() = self.process.port.reader.take();
    }

    /// In a job that can spawn, up to `most` world ranks of each communicator that it waits on.
    pub fn awaited_members(&self, most: usize) -> Vec<u32> {
        let purposes = self.awaited_purposes().into_iter();
        let mut awaited: Vec<_> = purposes
            .filter_map(|purpose| purpose.communicator)
            .collect();
        awaited.retain(|_| self.process.node.config.slots > 0);
        awaited.truncate(most);
        let members = |one: &Communicator| Vec::from_iter(one.node_map.members.iter().take(most));
        awaited.iter().flat_map(|one| members(one)).collect()
    }
}
