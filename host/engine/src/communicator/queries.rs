//! Finding a communicator by its handle, and the local calls on it.

use std::rc::Rc;

use super::Communicator;
use crate::abi::{COMM_SELF, COMM_WORLD};
use crate::error::{Result, error, require};
use crate::groups::{Similarity, rank_below};
use crate::rank::Rank;
use crate::sessions::World;
use crate::statistics::Traffic;

/// `MPI_MAX_OBJECT_NAME`
pub(crate) const NAME_CHARACTERS: usize = 128;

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
    #[inline]
    pub(crate) fn communicator(&self, handle: u32) -> Result<&Rc<Communicator>> {
        match (handle, &self.world) {
            (COMM_WORLD, World::Open { world, .. }) => Ok(world),
            (COMM_SELF, World::Open { alone, .. }) => Ok(alone),
            (COMM_WORLD | COMM_SELF, _) => Err(error!(
                COMM,
                "MPI_COMM_WORLD and MPI_COMM_SELF exist only between MPI_Init and MPI_Finalize"
            )),
            _ => self.communicators.get(handle),
        }
    }

    pub(crate) fn every_communicator(&self) -> impl Iterator<Item = &Rc<Communicator>> {
        let predefined = [COMM_WORLD, COMM_SELF]
            .into_iter()
            .filter_map(|handle| self.communicator(handle).ok());
        let made = self.communicators.iter().map(|(_, made)| made);
        let windows = self
            .windows
            .handles
            .iter()
            .map(|(_, window)| &window.communicator);
        predefined.chain(made).chain(windows)
    }

    /// `communicators.describe`
    pub fn describe_communicator(&self, communicator: u32) -> Result<Description> {
        let communicator = self.communicator(communicator)?;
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
        let Communicator {
            peers, encodings, ..
        } = &**self.communicator(communicator)?;
        Ok(encodings
            .at(peers.start + rank_below(rank, peers.len() as u32)?)
            .machine
            .info())
    }

    /// `communicators.traffic`
    pub fn traffic(&self, communicator: u32) -> Result<Traffic> {
        Ok(self.communicator(communicator)?.traffic.get())
    }

    /// `communicators.local-group`, or `remote-group`.
    pub fn group_of(&mut self, communicator: u32, remote: bool) -> Result<u32> {
        let communicator = self.communicator(communicator)?;
        if remote {
            communicator.require_inter()?;
        }
        let members = communicator.group(if remote {
            &communicator.peers
        } else {
            &communicator.own
        });
        self.add_group(members, Some(communicator.session.clone()))
    }

    /// `communicators.compare`
    pub fn compare_communicators(&self, first: u32, second: u32) -> Result<Similarity> {
        let (first, second) = (self.communicator(first)?, self.communicator(second)?);
        if Rc::ptr_eq(first, second) {
            return Ok(Similarity::Identical);
        }
        let own = Similarity::of(&first.group(&first.own), &second.group(&second.own));
        let peers = Similarity::of(&first.group(&first.peers), &second.group(&second.peers));
        Ok(own.max(peers).max(Similarity::Congruent))
    }

    /// `communicators.set-name`
    pub fn name_communicator(&mut self, communicator: u32, name: &str) -> Result<()> {
        self.communicator(communicator)?
            .rename(name.chars().take(NAME_CHARACTERS).collect());
        Ok(())
    }

    /// `communicators.free`
    pub fn free_communicator(&mut self, communicator: u32) -> Result<()> {
        require!(
            !matches!(communicator, COMM_WORLD | COMM_SELF),
            COMM,
            "MPI_COMM_WORLD and MPI_COMM_SELF cannot be freed"
        );
        self.communicators.remove(communicator).map(drop)
    }
}
