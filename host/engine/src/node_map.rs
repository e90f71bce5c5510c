//! Where the members of a communicator run, and what their data looks like. A node holds these
//! once for all its ranks.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wasmpi_marshal::{Codec, Differences, Profile, Representation};

use crate::group::Group;
use crate::placement::Placement;

/// The profile of each member.
#[derive(Clone)]
pub(crate) enum Encodings {
    Uniform(Profile),
    Mixed(Arc<[Profile]>, Differences),
}

impl Encodings {
    pub(crate) fn new(each: Vec<Profile>) -> Self {
        let nobody = Profile::plain(Representation::WASM32);
        match Differences::among(&each) {
            Some(differences) => Self::Mixed(each.into(), differences),
            None => Self::Uniform(each.first().copied().unwrap_or(nobody)),
        }
    }

    pub(crate) fn at(&self, member: u32) -> Profile {
        match self {
            Self::Uniform(all) => *all,
            Self::Mixed(each, _) => each[member as usize],
        }
    }

    /// The codec of a member with this profile.
    pub(crate) fn codec(&self, member: Profile) -> Codec {
        match self {
            Self::Uniform(_) => Codec::new(member.memory, member.machine, false),
            Self::Mixed(_, differences) => differences.codec(member),
        }
    }

    /// Whether some members are 32-bit guests and some 64-bit.
    pub(crate) fn has_mixed_widths(&self) -> bool {
        matches!(self, Self::Mixed(_, differences) if differences.has_mixed_widths())
    }

    pub(crate) fn select(&self, members: &Group) -> Self {
        match self {
            Self::Mixed(each, _) if *members != Group::range(0..each.len() as u32) => {
                Self::new(members.iter().map(|member| self.at(member)).collect())
            }
            _ => self.clone(),
        }
    }
}

/// The members of a communicator and the nodes that they are on. The nodes that have any are
/// numbered here in order of their first members, whatever their numbers in the job.
pub(crate) struct NodeMap {
    /// Their world ranks.
    pub(crate) members: Group,
    /// The members on this node.
    pub(crate) local: Group,
    /// The first member on each node.
    pub(crate) leaders: Group,
    /// This node's number.
    pub(crate) here: u32,
    /// None in a job of one node.
    spread: Option<Arc<Spread>>,
    /// Whether each node's members follow each other.
    pub(crate) consecutive: bool,
}

/// The part of a map that is the same on every node.
pub(crate) struct Spread {
    pub(crate) members: Group,
    leaders: Group,
    /// The node of each member.
    nodes: Box<[u32]>,
    /// The members that were spawned.
    spawned: Box<[u32]>,
    consecutive: bool,
}

impl Spread {
    pub(crate) fn new(members: Group, placement: &Placement) -> Self {
        let (mut numbers, mut leaders) = (FxHashMap::default(), Vec::new());
        let number_of = |member: u32| {
            let node = placement.node_of(members.at(member));
            *numbers.entry(node).or_insert_with(|| {
                leaders.push(member);
                leaders.len() as u32 - 1
            })
        };
        let nodes: Box<[u32]> = (0..members.len()).map(number_of).collect();
        Self {
            spawned: (0..members.len())
                .filter(|&member| members.at(member) >= placement.world_size())
                .collect(),
            consecutive: nodes.is_sorted(),
            nodes,
            leaders: Group::new(leaders),
            members,
        }
    }
}

impl NodeMap {
    /// In a job of one node.
    pub(crate) fn single(members: Group) -> Self {
        Self {
            local: Group::range(0..members.len()),
            members,
            leaders: Group::one(0),
            here: 0,
            spread: None,
            consecutive: true,
        }
    }

    /// For the node of `placement`, in a time that does not grow with the job's first ranks.
    pub(crate) fn new(spread: Arc<Spread>, placement: &Placement) -> Self {
        let ranks = placement.local_ranks();
        let mut local = Vec::from_iter(ranks.filter_map(|rank| spread.members.position(rank)));
        let is_here =
            |&&member: &&u32| placement.node_of(spread.members.at(member)) == placement.here();
        local.extend(spread.spawned.iter().filter(is_here));
        local.sort_unstable();
        Self {
            here: (local.first()).map_or(u32::MAX, |&first| spread.nodes[first as usize]),
            local: Group::new(local),
            members: spread.members.clone(),
            leaders: spread.leaders.clone(),
            consecutive: spread.consecutive,
            spread: Some(spread),
        }
    }

    #[inline]
    pub(crate) fn spans_nodes(&self) -> bool {
        self.leaders.len() > 1
    }

    #[inline]
    pub(crate) fn node_of(&self, member: u32) -> u32 {
        let node_in = |spread: &Spread| spread.nodes.get(member as usize).copied();
        self.spread.as_deref().and_then(node_in).unwrap_or(0)
    }

    /// The first member on this node.
    #[inline]
    pub(crate) fn leader(&self) -> u32 {
        self.local.at(0)
    }
}
