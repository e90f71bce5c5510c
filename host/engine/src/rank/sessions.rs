//! The calls of `sessions`. The world model is one session with two predefined communicators.

use std::rc::Rc;

use super::Rank;
use super::tasks::Made;
use super::wait::Goal;
use crate::collective::Header;
use crate::communicator::World;
use crate::context::hash_text;
use crate::error::{Result, error, require};
use crate::operation::Operation;
use crate::process_sets::{ProcessSet, check_set_name};
use crate::request::{Status, Step};

impl Rank {
    /// `sessions.open`
    pub fn open_session(&mut self, info: &[(String, String)]) -> Result<u32> {
        self.sessions.open(self.process.profile, info)
    }

    /// `sessions.open-world`
    pub fn open_world(&mut self) -> Result<u32> {
        let is_first = matches!(self.communicators.world, World::Unopened);
        require!(is_first, OTHER, "MPI_Init can be called only once");
        let handle = self.open_session(&[("pset_versions".to_owned(), "latest".to_owned())])?;
        self.sessions.world = Some(handle);
        let spawned = self.family.as_ref().map(|family| family.world.clone());
        let session = self.sessions.handles.get(handle)?;
        self.communicators.world = World::open(&self.process, session, spawned)?;
        Ok(handle)
    }

    /// Whether the rank has called `MPI_Finalize`, and has no session left.
    pub fn has_finalized(&self) -> bool {
        matches!(self.communicators.world, World::Closed) && self.open_sessions() == 0
    }

    /// `sessions.close`
    pub fn close_session(&mut self, session: u32) -> Result<Step> {
        self.linger_for_windows(&self.sessions.handles.get(session)?.clone())?;
        Ok(self.wait_for(Goal::Close(session)))
    }

    pub(super) fn try_close(&mut self, session: u32) -> Option<Status> {
        let session = self.sessions.try_close(session)?;
        self.every_communicator()
            .filter(|communicator| Rc::ptr_eq(&communicator.session, &session))
            .for_each(|communicator| communicator.report_traffic());
        self.communicators.free_all(&session);
        Some(Status::EMPTY)
    }

    fn built_in_sets(&self) -> &[ProcessSet] {
        let family = self.family.as_ref();
        family.map_or(&self.process.node.process_sets, |family| {
            &family.process_sets
        })
    }

    /// `sessions.process-sets`
    pub fn process_sets(&self, session: u32) -> Result<Vec<String>> {
        let listed = self.sessions.handles.get(session)?.listed.borrow();
        let published = listed.iter().map(|listing| &listing.set);
        let sets = self.built_in_sets().iter().chain(published);
        Ok(sets.map(|set| set.name.clone()).collect())
    }

    /// `sessions.process-set-group`
    pub fn process_set_group(&mut self, session: u32, name: &str) -> Result<u32> {
        let session = self.sessions.handles.get(session)?;
        let listed = session.listed.borrow();
        let newest_first = listed.iter().rev().map(|listing| &listing.set);
        let mut sets = self.built_in_sets().iter().chain(newest_first);
        let set = (sets.find(|set| set.is_named(name)))
            .ok_or_else(|| error!(ARG, "this session lists no process set named {name:.1100?}"))?;
        let members = set.members_for(self.process.world_rank);
        self.groups.add(members, Some(session.clone()))
    }

    /// `sessions.publish`
    pub fn publish(&mut self, session: u32, name: String, group: u32) -> Result<Step> {
        self.sessions.handles.get(session)?;
        check_set_name(&name)?;
        let members = self
            .temporary_communicator(group, &name, Operation::Publish)?
            .ok_or_else(|| error!(GROUP, "the empty group cannot be published"))?;
        let header = Header::blocking(Operation::Publish);
        self.launch(members, header, async move |call| {
            let version = call.agree_on_version(hash_text(&name)).await?;
            let members = call.communicator.node_map.members.clone();
            let set = ProcessSet::new(format!("{name}#{version}"), members);
            Ok(Made::Published(Box::new((set, version))))
        })
    }
}
