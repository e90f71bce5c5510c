//! A node's slots for spawned ranks. Each is a task of the scheduler that runs one rank after another.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::Poll;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use wasmpi_engine::{Family, Node, Side};

use super::exchange::Change;
use super::{Birth, Job, Notice};
use crate::job::Cause;
use crate::job::rank::{self, Role};

/// A new world, and how one node starts its part of it.
#[derive(Deserialize, Serialize)]
pub(in crate::job) struct Start {
    pub(super) parents: Side,
    pub(super) children: Side,
    /// How many of the children run each command.
    pub(super) counts: Vec<u32>,
    /// By command.
    pub(super) launches: BTreeMap<usize, Launch>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Launch {
    pub(super) program: usize,
    pub(super) arguments: Vec<String>,
    pub(super) folder: Option<OsString>,
}

/// The rank that is to run there next.
#[derive(Default)]
pub(super) struct Slot(Mutex<Option<Box<Role>>>);

impl Job {
    pub(super) fn start_ranks(&'static self, node: &Node, start: Start) {
        if self.try_start_ranks(node, start).is_none() {
            self.fail(Cause::Launch(
                "another node asked for ranks that cannot start here".to_owned(),
            ));
        }
    }

    fn try_start_ranks(&'static self, node: &Node, start: Start) -> Option<()> {
        let family = Family::new(node, start.parents, start.children, &start.counts);
        let family = Arc::new(family.ok()?);
        for (application, launch) in start.launches {
            let program = self.program(launch.program)?;
            let arguments = Arc::<[String]>::from(launch.arguments);
            for rank in family.ranks_of(application) {
                if node.slot_of(rank).is_none() {
                    continue;
                }
                let task = self.nodes.task_of(rank);
                let slot = task - self.nodes.ranks().len();
                self.live.fetch_add(1, AcqRel);
                self.ending.lock().add_spawned(rank);
                *self.spawner.slots[slot].0.lock() = Some(Box::new(Role {
                    rank,
                    program,
                    arguments: arguments.clone(),
                    folder: launch.folder.clone().map(Into::into),
                    family: Some(family.clone()),
                }));
                self.scheduler.wake(task);
            }
        }
        Some(())
    }

    pub(in crate::job) async fn serve_slot(&'static self, slot: usize) {
        let Slot(next) = &self.spawner.slots[slot];
        loop {
            let role = poll_fn(|_| next.lock().take().map_or(Poll::Pending, Poll::Ready)).await;
            Box::pin(rank::live(self, *role)).await;
        }
    }

    /// Tells node 0 of a rank's end, if that can matter there.
    pub(in crate::job) fn announce_end(&'static self, rank: u32, is_slot_free: bool) {
        if !self.spawner.slots.is_empty() || self.spawner.has_opened_port.load(Relaxed) {
            self.spawner.started.lock().remove(&rank);
            self.tell(0, Notice::Change(Change::Ended { rank, is_slot_free }));
        }
    }

    /// For a rank whose slot was not free at its end.
    pub(in crate::job) fn announce_vacancy(&'static self, rank: u32) {
        if self.may_get_ranks() {
            self.tell(0, Notice::Change(Change::Vacated(rank)));
        }
    }

    pub(in crate::job) fn may_get_ranks(&self) -> bool {
        self.spawner.is_needed.load(Acquire)
    }

    /// Where the latest spawned ranks came from, which only node 0 knows.
    pub(in crate::job) fn births(&self) -> Vec<Birth> {
        self.spawner.universe.lock().births.to_vec()
    }
}
