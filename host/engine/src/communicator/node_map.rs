//! What the members of a communicator on one node hold once between them.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wasmpi_marshal::{Codec, Differences, Profile, Representation};

use crate::group::Group;
use crate::node::{Node, Placement};

/// Everything that makes a communicator, apart from which member is looking.
#[derive(Clone)]
pub(crate) struct Shape {
    pub(crate) context: u64,
    pub(crate) node_map: Arc<NodeMap>,
    pub(crate) encodings: Encodings,
    /// For an intercommunicator, how many members its first group has.
    pub(crate) first_group: Option<u32>,
}

impl Shape {
    /// An intracommunicator of these world ranks, each in its machine's representation.
    pub(crate) fn of(node: &Node, context: u64, members: Group) -> Self {
        Self {
            context,
            encodings: node.machines.select(&members),
            node_map: node.node_map(members),
            first_group: None,
        }
    }

    /// Some of the members, in this order, as an intracommunicator.
    pub(crate) fn select(&self, node: &Node, members: &Group) -> Self {
        let node_map = node.node_map(self.node_map.members.select(members));
        Self {
            context: self.context,
            node_map,
            encodings: self.encodings.select(members),
            first_group: None,
        }
    }
}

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

    fn select(&self, members: &Group) -> Self {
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
    /// The node of each member; empty when there is only one.
    nodes: Box<[u32]>,
    /// Whether each site's members follow each other.
    pub(crate) consecutive: bool,
}

impl NodeMap {
    fn new(members: Group, placement: &Placement) -> Self {
        if placement.nodes() == 1 {
            let local = Group::range(0..members.len());
            return Self {
                members,
                local,
                leaders: Group::one(0),
                here: 0,
                nodes: Box::default(),
                consecutive: true,
            };
        }
        let (mut number_of_node, mut leaders) = (FxHashMap::default(), Vec::new());
        let node_of = |member: u32| {
            *number_of_node
                .entry(placement.node_of(members.at(member)))
                .or_insert_with(|| {
                    leaders.push(member);
                    leaders.len() as u32 - 1
                })
        };
        let nodes: Box<[u32]> = (0..members.len()).map(node_of).collect();
        let here = number_of_node
            .get(&placement.here())
            .copied()
            .unwrap_or(u32::MAX);
        Self {
            local: Group::new(
                (0..members.len())
                    .filter(|&member| nodes[member as usize] == here)
                    .collect(),
            ),
            consecutive: nodes.is_sorted(),
            nodes: if leaders.len() > 1 {
                nodes
            } else {
                Box::default()
            },
            leaders: Group::new(leaders),
            members,
            here,
        }
    }

    #[inline]
    pub(crate) fn spans_nodes(&self) -> bool {
        !self.nodes.is_empty()
    }

    #[inline]
    pub(crate) fn node_of(&self, member: u32) -> u32 {
        self.nodes.get(member as usize).copied().unwrap_or(0)
    }

    /// The first member on this node.
    #[inline]
    pub(crate) fn leader(&self) -> u32 {
        self.local.at(0)
    }
}

/// The node maps in use on a node, so that ranks which name one group share one map.
#[derive(Default)]
pub(crate) struct NodeMaps(Mutex<FxHashMap<u64, Weak<NodeMap>>>);

impl Node {
    pub(crate) fn node_map(&self, members: Group) -> Arc<NodeMap> {
        if self.placement().nodes() == 1 && matches!(members, Group::Strided { .. }) {
            return Arc::new(NodeMap::new(members, self.placement()));
        }
        let mut known = self.node_maps.0.lock();
        if known.len() == known.capacity() {
            known.retain(|_, node_map| node_map.strong_count() > 0);
            let room = known.len();
            known.reserve(room);
        }
        let entry = known.entry(members.fingerprint()).or_default();
        entry
            .upgrade()
            .filter(|node_map| node_map.members == members)
            .unwrap_or_else(|| {
                let node_map = Arc::new(NodeMap::new(members, self.placement()));
                *entry = Arc::downgrade(&node_map);
                node_map
            })
    }
}
