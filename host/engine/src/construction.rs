//! The collectives that make a communicator whose members or topology no one rank knows.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wasmpi_marshal::{Profile, Representation};

use crate::abi::UNDEFINED;
use crate::collective::{Call, Exchange, Pattern};
use crate::communicator::{Communicator, Shape};
use crate::context::{Domain, derive};
use crate::error::{Refusal, Result, error, rank_below, require};
use crate::group::Group;
use crate::node_map::Encodings;
use crate::operation::Operation;
use crate::topology::{EdgeLists, Layout, Neighborhood, Topology};
use crate::transport::Node;

/// The caller's new communicator; none if it is no member.
type Constructed = Result<Option<Rc<Communicator>>>;

/// The members that give the same `color`, in order of `key`.
pub(crate) async fn split(call: &Call, origin: Operation, color: i32, key: i32) -> Constructed {
    let choice = (color, key);
    let shapes = call
        .agree(&choice, |choices| Ok(split_shapes(call, &choices)))
        .await?;
    match shapes.get(&color) {
        Some(shape) => call.communicator.child(shape.clone(), origin, None),
        None => Ok(None),
    }
}

/// The communicator of each colour, from every member's colour and key.
fn split_shapes(call: &Call, choices: &[(i32, i32)]) -> FxHashMap<i32, Shape> {
    let parent = &call.communicator;
    let second_group = parent.own.start.max(parent.peers.start);
    let mut order: Vec<_> = (0..)
        .zip(choices)
        .map(|(member, &(color, key))| (color, member >= second_group, key, member))
        .collect();
    order.sort_unstable();
    let shape = |members: &[(i32, bool, i32, u32)]| {
        let (color, in_first) = (members[0].0, members.partition_point(|member| !member.1));
        let is_one_sided = parent.is_inter() && (in_first == 0 || in_first == members.len());
        if color == UNDEFINED || is_one_sided {
            return None;
        }
        let members = Group::new(members.iter().map(|member| member.3).collect());
        let mut shape = parent.subshape(call.derive_context(color as u64), &members);
        shape.first_group = parent.is_inter().then_some(in_first as u32);
        Some((color, shape))
    };
    let colors = order.chunk_by(|one, other| one.0 == other.0);
    colors.filter_map(shape).collect()
}

/// The call's members, each in the representation that its own session gives it.
pub(crate) async fn exchange_encodings(call: &Call) -> Result<Shape> {
    let members = &call.communicator;
    let own = match members.session.memory.is_big_endian() {
        true => Profile::plain(members.session.memory),
        false => members.process.profile,
    };
    let encodings = call.agree(&own, |each| Ok(Encodings::new(each))).await?;
    Ok(Shape {
        encodings: (*encodings).clone(),
        ..members.shape(call.derive_context(0))
    })
}

/// Both groups of an intercommunicator, with the one that says `high` last.
pub(crate) async fn merge(call: &Call, high: bool) -> Constructed {
    let parent = &call.communicator;
    let merged = |high: Vec<bool>| {
        let second = parent.own.start.max(parent.peers.start);
        let is_swapped = high[0] && !high[second as usize];
        let first = if is_swapped { second } else { 0 };
        let order = Group::new((first..parent.members()).chain(0..first).collect());
        Ok(parent.subshape(call.derive_context(0), &order))
    };
    let shape = call.agree(&high, merged).await?;
    parent.child((*shape).clone(), Operation::Merge, None)
}

/// One group, as its leader describes it to the other.
#[derive(Clone, Serialize, Deserialize)]
pub struct Side {
    /// Differs for every connection that the group makes.
    nonce: u64,
    members: Vec<(u32, Profile)>,
}

impl Side {
    /// The members of `own`, for the connection that `call` makes.
    pub(crate) fn of(call: &Call, own: &Shape) -> Self {
        let profiles = (0..).map(|member| own.encodings.at(member));
        Self {
            nonce: call.derive_context(1),
            members: own.node_map.members.iter().zip(profiles).collect(),
        }
    }

    /// New ranks, and whether each is a 64-bit guest.
    pub fn spawned(ranks: impl Iterator<Item = (u32, bool)>) -> Self {
        let profile = |is_64_bit| match is_64_bit {
            true => Profile::plain(Representation::WASM64),
            false => Profile::plain(Representation::WASM32),
        };
        Self {
            nonce: 0,
            members: ranks
                .map(|(rank, is_64_bit)| (rank, profile(is_64_bit)))
                .collect(),
        }
    }
}

/// An intercommunicator. Its `leaders` swap descriptions of their groups, and each tells its own.
pub(crate) async fn join(
    call: &Call,
    own: &Shape,
    leader: u32,
    leaders: Option<Rc<Communicator>>,
) -> Constructed {
    let mut sides = None;
    if let Some(leaders) = leaders {
        let both = call.nested(leaders).agree(&Side::of(call, own), Ok).await?;
        sides = Some(Ok(Vec::clone(&both)));
    }
    announce_sides(call, leader, sides, Operation::Connect).await
}

/// An intercommunicator of the two groups that `leader` has. If that has failed, all members do.
pub(crate) async fn announce_sides(
    call: &Call,
    leader: u32,
    sides: Option<Result<Vec<Side>, Refusal>>,
    origin: Operation,
) -> Constructed {
    let local = &call.communicator;
    let join = |sides: Result<Vec<Side>, Refusal>| join_sides(local.process.node, &sides?);
    let shape = call.announce(leader, sides, join).await?;
    local.child((*shape).clone(), origin, None)
}

pub(crate) fn join_sides(node: &Node, sides: &[Side]) -> Result<Shape> {
    let [first, second] = sides else {
        return Err(error!(INTERN, "an intercommunicator needs two groups"));
    };
    let (ranks, encodings): (Vec<u32>, Vec<_>) =
        first.members.iter().chain(&second.members).copied().unzip();
    let mut sorted = ranks.clone();
    sorted.sort_unstable();
    let in_world = sorted.last().is_some_and(|&last| node.is_in_job(last));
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
    let members = Group::new(ranks);
    Ok(Shape {
        // Ranks that are alone in their communicators derive the same nonces.
        context: derive(
            Domain::Joined,
            [first.nonce, second.nonce, members.fingerprint()],
        ),
        node_map: node.map_of(members),
        encodings: Encodings::new(encodings),
        first_group: Some(first.members.len() as u32),
    })
}

/// The same members with a graph, of which the caller knows these `lists` for these members.
pub(crate) async fn distributed_graph(
    call: &Call,
    lists: &BTreeMap<u32, EdgeLists>,
    weighted: bool,
) -> Constructed {
    let (parent, mut exchange) = (&call.communicator, Exchange::new(call, Pattern::Sparse));
    exchange.address(
        lists
            .iter()
            .map(|(&to, lists)| (to, Ok(call.encode(lists)))),
    )?;
    let mut neighborhood = Neighborhood {
        weighted,
        ..Neighborhood::default()
    };
    for block in exchange.finish().await?.blocks() {
        let (sources, destinations): EdgeLists = block.decode()?;
        for &(rank, _) in sources.iter().chain(&destinations) {
            rank_below(rank, parent.members())?;
        }
        neighborhood.sources.extend(sources);
        neighborhood.destinations.extend(destinations);
    }
    let layout = Layout::new(Topology::Distributed, neighborhood, parent.process.account)?;
    let shape = parent.shape(call.derive_context(0));
    parent.child(shape, Operation::CreateDistributed, Some(layout))
}
