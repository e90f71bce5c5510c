//! Making a communicator from another, or from a group.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use wasmpi_marshal::Profile;

use super::{Communicator, Encodings, Shape};
use crate::abi::UNDEFINED;
use crate::collective::{Call, Header};
use crate::context::{Domain, derive, hash_text};
use crate::error::{Result, error, require};
use crate::group::Group;
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Made, Step};
use crate::topology::Layout;

impl Rank {
    /// `communicators.duplicate`: the new handle, and the operation.
    pub fn duplicate(&mut self, parent: u32, mode: Mode) -> Result<(u32, Step)> {
        require!(
            mode != Mode::Persistent,
            ARG,
            "a communicator cannot be duplicated persistently"
        );
        let parent = self.communicator(parent)?.clone();
        let shape = parent.shape(parent.derive_context(parent.sequence.get(), 0));
        let copy = parent.child(shape, Operation::Duplicate, parent.topology.clone())?;
        let handle = self.adopt(Made::Communicator(copy))?;
        let step = self.launch(
            parent,
            Header::new(Operation::Duplicate, mode),
            async |_| Ok(Made::Nothing),
        );
        Ok((
            handle,
            step.inspect_err(|_| self.communicators.discard(handle))?,
        ))
    }

    /// A collective that makes a communicator of `members`, which each caller can name by itself.
    pub(crate) fn create_known(
        &mut self,
        parent: Rc<Communicator>,
        operation: Operation,
        members: Group,
        topology: Option<Rc<Layout>>,
    ) -> Result<Step> {
        self.launch(
            parent,
            Header::new(operation, Mode::Blocking),
            async move |call| {
                let parent = &call.communicator;
                if !members.contains(parent.me) {
                    return Ok(Made::Communicator(None));
                }
                let shape = parent.subshape(
                    parent.derive_context(call.sequence, members.fingerprint()),
                    &members,
                );
                Ok(Made::Communicator(parent.child(
                    shape,
                    operation,
                    topology.clone(),
                )?))
            },
        )
    }

    /// `communicators.split`
    pub fn split(&mut self, parent: u32, color: i32, key: i32) -> Result<Step> {
        let parent = self.communicator(parent)?.clone();
        require!(
            color >= 0 || color == UNDEFINED,
            ARG,
            "colour {color} is negative, and not MPI_UNDEFINED"
        );
        self.split_as(Operation::Split, parent, color, key)
    }

    fn split_as(
        &mut self,
        operation: Operation,
        parent: Rc<Communicator>,
        color: i32,
        key: i32,
    ) -> Result<Step> {
        self.launch(
            parent,
            Header::new(operation, Mode::Blocking),
            async move |call| {
                let shapes = call
                    .agree(&(color, key), |choices| Ok(split_shapes(call, &choices)))
                    .await?;
                let Some(shape) = shapes.get(&color) else {
                    return Ok(Made::Communicator(None));
                };
                Ok(Made::Communicator(call.communicator.child(
                    shape.clone(),
                    operation,
                    None,
                )?))
            },
        )
    }

    /// `communicators.create`
    pub fn create(&mut self, parent: u32, group: u32) -> Result<Step> {
        let parent = self.communicator(parent)?.clone();
        let members = self.members_in(&parent, group)?;
        if !parent.is_inter() {
            return self.create_known(parent, Operation::Create, members, None);
        }
        let (color, key) = members
            .position(parent.me)
            .map_or((UNDEFINED, 0), |rank| (0, rank as i32));
        self.split_as(Operation::Create, parent, color, key)
    }

    /// `communicators.create-among`
    pub fn create_among(&mut self, parent: u32, group: u32, tag: i32) -> Result<Step> {
        let parent = self.communicator(parent)?.clone();
        parent.require_intra()?;
        require!(tag >= 0, TAG, "tag {tag} is not between 0 and {}", i32::MAX);
        let members = self.members_in(&parent, group)?;
        if !members.contains(parent.me) {
            return self.made_no_communicator();
        }
        let nth = self.occurrence(parent.node_map.members.select(&members).fingerprint())?;
        let shape = parent.subshape(
            derive(
                Domain::Subgroup,
                [parent.context, members.fingerprint(), tag as u64, nth],
            ),
            &members,
        );
        let child = parent
            .child(shape, Operation::CreateAmong, None)?
            .expect("the caller is a member");
        self.launch(
            child,
            Header::new(Operation::CreateAmong, Mode::Blocking),
            async |call| Ok(Made::Communicator(Some(call.communicator.clone()))),
        )
    }

    /// `communicators.from-group`
    pub fn create_from_group(&mut self, group: u32, label: &str) -> Result<Step> {
        let Some(temporary_communicator) =
            self.temporary_communicator(group, label, Operation::FromGroup)?
        else {
            return self.made_no_communicator();
        };
        self.launch(
            temporary_communicator,
            Header::new(Operation::FromGroup, Mode::Blocking),
            async |call| {
                let shape = exchange_encodings(call).await?;
                Ok(Made::Communicator(call.communicator.child(
                    shape,
                    Operation::FromGroup,
                    None,
                )?))
            },
        )
    }

    /// A communicator on which the members of a group can talk once; none for the empty group.
    pub(crate) fn temporary_communicator(
        &mut self,
        group: u32,
        label: &str,
        origin: Operation,
    ) -> Result<Option<Rc<Communicator>>> {
        let (members, Some(session)) = self.group(group)? else {
            return Ok(None);
        };
        let (members, session) = (members.clone(), session.clone());
        require!(
            session.is_open(),
            SESSION,
            "the group's session has been finalized"
        );
        require!(
            members.contains(self.process.world_rank),
            GROUP,
            "the caller is not a member of the group"
        );
        let context = derive(
            Domain::Labelled,
            [
                hash_text(label),
                members.fingerprint(),
                self.occurrence(members.fingerprint())?,
            ],
        );
        Communicator::new(
            &self.process,
            &session,
            Shape::of(self.process.node, context, members),
            origin,
            None,
        )
    }

    pub(super) fn made_no_communicator(&mut self) -> Result<Step> {
        let value = self.adopt(Made::Communicator(None))?;
        Ok(Step::Return(self.done(crate::Status {
            value,
            ..crate::Status::EMPTY
        })))
    }

    /// The members of the caller's own group of `parent` that `group` lists.
    fn members_in(&self, parent: &Communicator, group: u32) -> Result<Group> {
        let member = |rank: u32| {
            let member = parent
                .node_map
                .members
                .position(rank)
                .filter(|member| parent.own.contains(member));
            member.ok_or_else(|| {
                error!(
                    GROUP,
                    "the group has world rank {rank}, which is not in {}",
                    parent.name()
                )
            })
        };
        Ok(Group::new(
            self.group(group)?
                .0
                .iter()
                .map(member)
                .collect::<Result<_>>()?,
        ))
    }
}

/// The forum's members, each in the representation that its own session gives it.
pub(super) async fn exchange_encodings(call: &Call) -> Result<Shape> {
    let temporary_communicator = &call.communicator;
    let own = match temporary_communicator.session.memory.is_big_endian() {
        true => Profile::plain(temporary_communicator.session.memory),
        false => temporary_communicator
            .encodings
            .at(temporary_communicator.me),
    };
    let encodings = call.agree(&own, |each| Ok(Encodings::new(each))).await?;
    Ok(Shape {
        encodings: (*encodings).clone(),
        ..temporary_communicator.shape(temporary_communicator.derive_context(call.sequence, 0))
    })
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
        let color = members[0].0;
        let first_group = parent
            .is_inter()
            .then(|| members.partition_point(|member| !member.1) as u32);
        let one_sided =
            first_group.is_some_and(|first| first == 0 || first as usize == members.len());
        let members = Group::new(members.iter().map(|member| member.3).collect());
        let context = parent.derive_context(call.sequence, color as u64);
        (color != UNDEFINED && !one_sided).then(|| {
            (
                color,
                Shape {
                    first_group,
                    ..parent.subshape(context, &members)
                },
            )
        })
    };
    order
        .chunk_by(|one, other| one.0 == other.0)
        .filter_map(shape)
        .collect()
}
