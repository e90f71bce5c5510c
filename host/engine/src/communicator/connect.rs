//! Joining two groups into an intercommunicator, and merging one.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use wasmpi_marshal::Profile;

use super::create::exchange_encodings;
use super::{Communicator, Encodings, Shape};
use crate::collective::{Call, Header};
use crate::context::{Domain, derive, hash_text};
use crate::error::{Result, error, require};
use crate::group::Group;
use crate::groups::rank_below;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Made, Step};

/// One group, as its leader describes it to the other.
#[derive(Clone, Serialize, Deserialize)]
struct Side {
    /// Differs for every connection that the group makes.
    nonce: u64,
    members: Vec<(u32, Profile)>,
}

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
        let local = self.communicator(local)?.clone();
        local.require_intra()?;
        let mut leaders = None;
        if rank_below(local_leader, local.members())? == local.me {
            require!(tag >= 0, TAG, "tag {tag} is not between 0 and {}", i32::MAX);
            let bridge = self.communicator(bridge)?;
            let other = bridge.world_rank(
                bridge.peers.start + rank_below(remote_leader, bridge.peers.len() as u32)?,
            );
            leaders = Some(self.leaders_communicator(
                &local,
                other,
                derive(Domain::Bridge, [bridge.context, tag as u64]),
            )?);
        }
        self.launch(
            local,
            Header::new(Operation::Connect, Mode::Blocking),
            async move |call| {
                join(
                    call,
                    &call.communicator.shape(0),
                    local_leader as u32,
                    leaders.clone(),
                )
                .await
            },
        )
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
        if remote == crate::abi::GROUP_EMPTY {
            return self.made_no_communicator();
        }
        let Some(local) = self.temporary_communicator(local, label, Operation::Connect)? else {
            return self.made_no_communicator();
        };
        let mut leaders = None;
        if rank_below(local_leader, local.members())? == local.me {
            let (remote, _) = self.group(remote)?;
            let other = remote.at(rank_below(remote_leader, remote.len())?);
            leaders = Some(self.leaders_communicator(&local, other, hash_text(label))?);
        }
        self.launch(
            local,
            Header::new(Operation::Connect, Mode::Blocking),
            async move |call| {
                join(
                    call,
                    &exchange_encodings(call).await?,
                    local_leader as u32,
                    leaders.clone(),
                )
                .await
            },
        )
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
        let context = derive(
            Domain::Leaders,
            [
                label,
                pair.fingerprint(),
                self.occurrence(!pair.fingerprint())?,
            ],
        );
        Ok(local
            .child(
                Shape::of(self.process.node, context, pair),
                Operation::Connect,
                None,
            )?
            .expect("the caller is one of the pair"))
    }

    /// `communicators.merge`
    pub fn merge(&mut self, parent: u32, high: bool) -> Result<Step> {
        let parent = self.communicator(parent)?.clone();
        parent.require_inter()?;
        self.launch(
            parent,
            Header::new(Operation::Merge, Mode::Blocking),
            async move |call| {
                let parent = &call.communicator;
                let merged = |high: Vec<bool>| {
                    let second = parent.own.start.max(parent.peers.start);
                    let first = if high[0] && !high[second as usize] {
                        second
                    } else {
                        0
                    };
                    let order = Group::new((first..parent.members()).chain(0..first).collect());
                    Ok(parent.subshape(parent.derive_context(call.sequence, 0), &order))
                };
                let shape = call.agree(&high, merged).await?;
                Ok(Made::Communicator(parent.child(
                    (*shape).clone(),
                    Operation::Merge,
                    None,
                )?))
            },
        )
    }
}

/// The leaders swap descriptions of their groups, and each tells its own group.
async fn join(
    call: &Call,
    own: &Shape,
    leader: u32,
    leaders: Option<Rc<Communicator>>,
) -> Result<Made> {
    let local = &call.communicator;
    let mut sides = None;
    if let Some(leaders) = leaders {
        let members = (0..)
            .zip(own.node_map.members.iter())
            .map(|(member, rank)| (rank, own.encodings.at(member)))
            .collect();
        let side = Side {
            nonce: local.derive_context(call.sequence, 1),
            members,
        };
        sides = Some(Vec::clone(&*call.nested(leaders).agree(&side, Ok).await?));
    }
    let shape = call
        .announce(leader, sides, |sides| join_sides(local, &sides))
        .await?;
    Ok(Made::Communicator(local.child(
        (*shape).clone(),
        Operation::Connect,
        None,
    )?))
}

fn join_sides(local: &Communicator, sides: &[Side]) -> Result<Shape> {
    let node = local.process.node;
    let [first, second] = sides else {
        return Err(error!(INTERN, "an intercommunicator needs two groups"));
    };
    let (ranks, encodings): (Vec<u32>, Vec<_>) =
        first.members.iter().chain(&second.members).copied().unzip();
    let mut sorted = ranks.clone();
    sorted.sort_unstable();
    let in_world = sorted
        .last()
        .is_some_and(|&last| last < node.placement().world_size());
    require!(
        in_world && !first.members.is_empty() && !second.members.is_empty(),
        INTERN,
        "another node described a group that is not in this job"
    );
    require!(
        sorted.is_sorted_by(|one, next| one < next),
        GROUP,
        "the local and remote groups overlap"
    );
    Ok(Shape {
        context: derive(Domain::Joined, [first.nonce, second.nonce]),
        node_map: node.node_map(Group::new(ranks)),
        encodings: Encodings::new(encodings),
        first_group: Some(first.members.len() as u32),
    })
}
