//! The calls of `communicators` that need no other rank.

use std::rc::Rc;

use crate::abi::{COMM_SELF, COMM_WORLD};
use crate::communicator::Communicator;
use crate::error::{Result, require};
use crate::groups::Similarity;
use crate::rank::Rank;
use crate::statistics::Traffic;

/// What never changes about a communicator; `communicators.wit` describes the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Description {
    pub rank: u32,
    pub size: u32,
    pub remote_size: u32,
    pub heterogeneous: bool,
}

impl Rank {
    /// A communicator for a call that takes no intercommunicator.
    pub(super) fn intracommunicator(&self, handle: u32) -> Result<Rc<Communicator>> {
        let communicator = self.communicators.get(handle)?;
        communicator.require_intra()?;
        Ok(communicator.clone())
    }

    /// The guest's, and those of its windows.
    pub(super) fn every_communicator(&self) -> impl Iterator<Item = &Rc<Communicator>> {
        let windows = self.windows.handles.iter().map(|it| &it.1.communicator);
        self.communicators.iter().chain(windows)
    }

    /// `communicators.describe`
    pub fn describe_communicator(&self, communicator: u32) -> Result<Description> {
        let communicator = self.communicators.get(communicator)?;
        Ok(Description {
            rank: communicator.rank(),
            size: communicator.own.len() as u32,
            remote_size: if communicator.is_inter() {
                communicator.peers.len() as u32
            } else {
                0
            },
            heterogeneous: communicator.codec.is_heterogeneous(),
        })
    }

    /// `communicators.representation`
    pub fn representation(
        &self,
        communicator: u32,
        rank: i32,
    ) -> Result<[(&'static str, &'static str); 3]> {
        let communicator = self.communicators.get(communicator)?;
        let profile = communicator.encodings.at(communicator.peer(rank)?);
        Ok(profile.machine.info())
    }

    /// `communicators.traffic`
    pub fn traffic(&self, communicator: u32) -> Result<Traffic> {
        Ok(self.communicators.get(communicator)?.traffic.get())
    }

    /// `communicators.local-group`, or `remote-group`.
    pub fn group_of(&mut self, communicator: u32, remote: bool) -> Result<u32> {
        let communicator = self.communicators.get(communicator)?;
        let members = match remote {
            true => communicator.require_inter().map(|()| &communicator.peers)?,
            false => &communicator.own,
        };
        let members = communicator.group(members);
        self.groups.add(members, Some(communicator.session.clone()))
    }

    /// `communicators.compare`
    pub fn compare_communicators(&self, first: u32, second: u32) -> Result<Similarity> {
        let first = self.communicators.get(first)?;
        let second = self.communicators.get(second)?;
        if Rc::ptr_eq(first, second) {
            return Ok(Similarity::Identical);
        }
        let own = Similarity::of(&first.group(&first.own), &second.group(&second.own));
        let peers = Similarity::of(&first.group(&first.peers), &second.group(&second.peers));
        Ok(own.max(peers).max(Similarity::Congruent))
    }

    /// `communicators.set-name`
    pub fn name_communicator(&mut self, communicator: u32, name: &str) -> Result<()> {
        self.communicators.get(communicator)?.rename(name);
        Ok(())
    }

    /// `communicators.free`
    pub fn free_communicator(&mut self, communicator: u32) -> Result<()> {
        require!(
            !matches!(communicator, COMM_WORLD | COMM_SELF),
            COMM,
            "MPI_COMM_WORLD and MPI_COMM_SELF cannot be freed"
        );
        self.communicators.handles.remove(communicator).map(drop)
    }
}
