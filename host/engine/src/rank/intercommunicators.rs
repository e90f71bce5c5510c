//! The calls that join two groups into an intercommunicator, and that merge one.

use std::rc::Rc;

use super::Rank;
use crate::abi::GROUP_EMPTY;
use crate::collective::Header;
use crate::communicator::{Communicator, Shape};
use crate::construction;
use crate::context::{Domain, derive, hash_text};
use crate::error::{Result, check_tag, rank_below, require};
use crate::group::Group;
use crate::operation::Operation;
use crate::request::Step;

impl Rank {
    /// `communicators.connect`
    pub fn connect(
        &mut self,
        local: u32,
        local_leader: i32,
        bridge: u32,
        remote_leader: i32,
        tag: i32,
    ) -> Result<Step> {
        let local = self.intracommunicator(local)?;
        let (leader, mut leaders) = (local.peer(local_leader)?, None);
        if leader == local.me {
            check_tag(tag)?;
            let bridge = self.communicators.get(bridge)?;
            let other = bridge.world_rank(bridge.peer(remote_leader)?);
            let label = derive(Domain::Bridge, [bridge.context, tag as u64]);
            leaders = Some(self.leaders_communicator(&local, other, label)?);
        }
        let header = Header::blocking(Operation::Connect);
        self.launch(local, header, async move |call| {
            construction::join(call, &call.communicator.shape(0), leader, leaders.clone()).await
        })
    }

    /// `communicators.connect-groups`
    pub fn connect_groups(
        &mut self,
        local: u32,
        local_leader: i32,
        remote: u32,
        remote_leader: i32,
        label: &str,
    ) -> Result<Step> {
        if remote == GROUP_EMPTY {
            return Ok(self.made_no_communicator());
        }
        let Some(local) = self.temporary_communicator(local, label, Operation::Connect)? else {
            return Ok(self.made_no_communicator());
        };
        let (leader, mut leaders) = (local.peer(local_leader)?, None);
        if leader == local.me {
            let remote = self.groups.members(remote)?;
            let other = remote.at(rank_below(remote_leader, remote.len())?);
            leaders = Some(self.leaders_communicator(&local, other, hash_text(label))?);
        }
        let header = Header::blocking(Operation::Connect);
        self.launch(local, header, async move |call| {
            let own = construction::exchange_encodings(call).await?;
            construction::join(call, &own, leader, leaders.clone()).await
        })
    }

    /// A communicator of the two leaders, for one exchange.
    fn leaders_communicator(
        &mut self,
        local: &Communicator,
        other: u32,
        label: u64,
    ) -> Result<Rc<Communicator>> {
        require!(
            !local.node_map.members.contains(other),
            RANK,
            "the remote leader, world rank {other}, is in the local group"
        );
        let me = self.process.world_rank;
        let pair = Group::new(vec![me.min(other), me.max(other)]);
        let nth = self.communicators.occurrence(!pair.fingerprint())?;
        let context = derive(Domain::Leaders, [label, pair.fingerprint(), nth]);
        let shape = Shape::of(self.process.node, context, pair);
        let leaders = local.child(shape, Operation::Connect, None)?;
        Ok(leaders.expect("the caller is one of the pair"))
    }

    /// `communicators.merge`
    pub fn merge(&mut self, parent: u32, high: bool) -> Result<Step> {
        let parent = self.communicators.get(parent)?.clone();
        parent.require_inter()?;
        let header = Header::blocking(Operation::Merge);
        self.launch(parent, header, async move |call| {
            construction::merge(call, high).await
        })
    }
}
