//! The calls that make a communicator from another, or from a group.

use std::rc::Rc;

use super::Rank;
use crate::abi::{COMM_NULL, UNDEFINED};
use crate::collective::Header;
use crate::communicator::{Communicator, Shape};
use crate::construction;
use crate::context::{Domain, derive, hash_text};
use crate::error::{Result, check_tag, require};
use crate::group::Group;
use crate::operation::{Mode, Operation};
use crate::request::{Status, Step};
use crate::topology::Layout;

impl Rank {
    /// `communicators.duplicate`: the new handle, and the operation.
    pub fn duplicate(&mut self, parent: u32, mode: Mode) -> Result<(u32, Step)> {
        mode.require_once("a communicator cannot be duplicated persistently")?;
        let parent = self.communicators.get(parent)?.clone();
        let shape = parent.shape(parent.derive_context(parent.sequence.get(), 0));
        let copy = parent.child(shape, Operation::Duplicate, parent.topology.clone())?;
        let handle = self.communicators.add(copy)?;
        let header = Header::new(Operation::Duplicate, mode);
        let step = self.launch(parent, header, async |_| Ok(()));
        let step = step.inspect_err(|_| self.communicators.handles.discard(handle))?;
        Ok((handle, step))
    }

    /// A collective that makes a communicator of `members`, which each caller can name by itself.
    pub(super) fn create_known(
        &mut self,
        parent: Rc<Communicator>,
        operation: Operation,
        members: Group,
        topology: Option<Rc<Layout>>,
    ) -> Result<Step> {
        self.launch(parent, Header::blocking(operation), async move |call| {
            let parent = &call.communicator;
            if !members.contains(parent.me) {
                return Ok(None);
            }
            let shape = parent.subshape(call.derive_context(members.fingerprint()), &members);
            parent.child(shape, operation, topology.clone())
        })
    }

    /// `communicators.split`
    pub fn split(&mut self, parent: u32, color: i32, key: i32) -> Result<Step> {
        let parent = self.communicators.get(parent)?.clone();
        require!(
            color >= 0 || color == UNDEFINED,
            ARG,
            "colour {color} is negative, and not MPI_UNDEFINED"
        );
        let header = Header::blocking(Operation::Split);
        self.launch(parent, header, async move |call| {
            construction::split(call, Operation::Split, color, key).await
        })
    }

    /// `communicators.create`
    pub fn create(&mut self, parent: u32, group: u32) -> Result<Step> {
        let parent = self.communicators.get(parent)?.clone();
        let members = parent.members_with(self.groups.members(group)?)?;
        if !parent.is_inter() {
            return self.create_known(parent, Operation::Create, members, None);
        }
        let rank = members.position(parent.me);
        let (color, key) = rank.map_or((UNDEFINED, 0), |rank| (0, rank as i32));
        let header = Header::blocking(Operation::Create);
        self.launch(parent, header, async move |call| {
            construction::split(call, Operation::Create, color, key).await
        })
    }

    /// `communicators.create-among`
    pub fn create_among(&mut self, parent: u32, group: u32, tag: i32) -> Result<Step> {
        let parent = self.intracommunicator(parent)?;
        check_tag(tag)?;
        let world_ranks = self.groups.members(group)?;
        let members = parent.members_with(world_ranks)?;
        if !members.contains(parent.me) {
            return Ok(self.made_no_communicator());
        }
        let nth = self.communicators.occurrence(world_ranks.fingerprint())?;
        let name = [parent.context, members.fingerprint(), tag as u64, nth];
        let shape = parent.subshape(derive(Domain::Subgroup, name), &members);
        let child = parent.child(shape, Operation::CreateAmong, None)?;
        let child = child.expect("the caller is a member");
        let header = Header::blocking(Operation::CreateAmong);
        self.launch(child, header, async |call| {
            Ok(Some(call.communicator.clone()))
        })
    }

    /// `communicators.from-group`
    pub fn create_from_group(&mut self, group: u32, label: &str) -> Result<Step> {
        let operation = Operation::FromGroup;
        let Some(members) = self.temporary_communicator(group, label, operation)? else {
            return Ok(self.made_no_communicator());
        };
        self.launch(members, Header::blocking(operation), async move |call| {
            let shape = construction::exchange_encodings(call).await?;
            call.communicator.child(shape, operation, None)
        })
    }

    /// A communicator on which the members of a group can talk once; none for the empty group.
    pub(super) fn temporary_communicator(
        &mut self,
        group: u32,
        label: &str,
        origin: Operation,
    ) -> Result<Option<Rc<Communicator>>> {
        let (members, Some(session)) = self.groups.get(group)? else {
            return Ok(None);
        };
        require!(
            session.is_open(),
            SESSION,
            "the group's session has been finalized"
        );
        let is_member = members.contains(self.process.world_rank);
        require!(is_member, GROUP, "the caller is not a member of the group");
        let fingerprint = members.fingerprint();
        let nth = self.communicators.occurrence(fingerprint)?;
        let context = derive(Domain::Labelled, [hash_text(label), fingerprint, nth]);
        let shape = Shape::of(self.process.node, context, members.clone());
        Communicator::new(&self.process, session, shape, origin, None)
    }

    pub(super) fn made_no_communicator(&mut self) -> Step {
        self.finished(Status::with_value(COMM_NULL))
    }
}
