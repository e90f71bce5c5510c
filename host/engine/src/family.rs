//! The world that one spawn makes.

use crate::communicator::Shape;
use crate::construction::{Side, join_sides};
use crate::context::{Domain, derive};
use crate::error::{Result, require};
use crate::group::Group;
use crate::process_sets::{ProcessSet, sets_of_world};
use crate::transport::Node;

/// What the ranks of one spawn share on a node.
pub struct Family {
    pub(crate) world: Shape,
    /// The intercommunicator to their parents.
    pub(crate) parent: Shape,
    pub(crate) applications: Vec<Group>,
    pub(crate) process_sets: Vec<ProcessSet>,
}

impl Family {
    /// A new world, of whose ranks `counts` run each command.
    pub fn new(node: &Node, parents: Side, children: Side, counts: &[u32]) -> Result<Self> {
        let parent = join_sides(node, &[parents, children])?;
        let everyone = &parent.node_map.members;
        let (mut next, end) = (parent.first_group.unwrap_or(0), everyone.len());
        let children = Group::range(next..end);
        let members = everyone.select(&children);
        let world = Shape {
            context: derive(Domain::World, [parent.context]),
            node_map: node.map_of(members.clone()),
            encodings: parent.encodings.select(&children),
            first_group: None,
        };
        let mut applications = Vec::new();
        for &count in counts {
            require!(
                count <= end - next,
                INTERN,
                "another node miscounted a new world"
            );
            applications.push(everyone.select(&Group::range(next..next + count)));
            next += count;
        }
        let local = members.select(&world.node_map.local);
        Ok(Self {
            process_sets: sets_of_world(members, local, &applications),
            world,
            parent,
            applications,
        })
    }

    /// The world ranks that run one of its commands.
    pub fn ranks_of(&self, application: usize) -> impl Iterator<Item = u32> {
        self.applications
            .get(application)
            .into_iter()
            .flat_map(Group::iter)
    }
}
