//! Decides where spawned ranks run, and counts them against the job's limit.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use wasmpi_engine::Placement;
use wasmpi_inspect::{Finding, Ranks};

use super::exchange::{Answer, Answers, Asker};
use super::{Command, cannot_spawn};

/// How long a spawn waits for room. A parent cannot tell when its children have quite ended.
const PATIENCE_NANOSECONDS: u64 = 1_000_000_000;
/// Of how many of the latest spawned ranks a report can say where they came from.
const REMEMBERED_RANKS: usize = 4096;
const LONGEST_PROGRAM_NAME: usize = 200;
const MOST_NOTES: usize = 4;

/// A node, as a place to run ranks.
pub(in crate::job) struct Host {
    pub(in crate::job) name: String,
    pub(in crate::job) cores: u32,
}

struct Room {
    host: Host,
    running: u32,
    next_serial: u32,
    taken: FxHashSet<u32>,
}

/// What one command asks for.
#[derive(Deserialize, Serialize)]
pub(in crate::job) struct Demand {
    program: String,
    ranks: u32,
    hosts: Option<String>,
}

impl From<&Command> for Demand {
    fn from(command: &Command) -> Self {
        Self {
            program: command.program.chars().take(LONGEST_PROGRAM_NAME).collect(),
            ranks: command.ranks as u32,
            hosts: command.hint("host"),
        }
    }
}

/// Where some spawned ranks came from.
#[derive(Clone, Deserialize, Serialize)]
pub(in crate::job) struct Birth {
    program: String,
    parent: u32,
    ranks: Vec<u32>,
}

/// Tells the reader of `finding` what the spawned ones among `ranks` are.
pub(in crate::job) fn explain_spawned_ranks(
    finding: &mut Finding,
    ranks: &[u32],
    births: &[Birth],
) {
    let named: FxHashSet<u32> = finding.ranks.iter().chain(ranks).copied().collect();
    let is_named = |birth: &&Birth| birth.ranks.iter().any(|rank| named.contains(rank));
    for birth in births.iter().filter(is_named).take(MOST_NOTES) {
        let (parent, program, ranks) = (birth.parent, &birth.program, Ranks(&birth.ranks));
        (finding.notes).push(format!("rank {parent} spawned {program} as {ranks}"));
    }
}

enum Shortage {
    /// It would not fit even if every spawned rank ended.
    Lasting(String),
    Passing(String),
}

pub(super) struct Universe {
    placement: Placement,
    rooms: Vec<Room>,
    slots: u32,
    limit: Option<u32>,
    /// The spawned ranks that run, and those that ended without leaving their slots.
    spawned: u32,
    abandoned: u32,
    waiting: Vec<(Asker, Vec<Demand>, u64)>,
    births: VecDeque<Birth>,
    remembered: usize,
}

impl Universe {
    pub(super) fn new(
        placement: &Placement,
        hosts: Vec<Host>,
        slots: u32,
        limit: Option<u32>,
    ) -> Self {
        let room = |(node, host)| Room {
            host,
            running: placement.ranks_of(node).len() as u32,
            next_serial: 0,
            taken: FxHashSet::default(),
        };
        Self {
            placement: placement.clone(),
            rooms: (0..).zip(hosts).map(room).collect(),
            slots,
            limit,
            spawned: 0,
            abandoned: 0,
            waiting: Vec::new(),
            births: VecDeque::new(),
            remembered: 0,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.spawned == 0 && self.rooms.iter().all(|room| room.running == 0)
    }

    pub(super) fn births(&self) -> Vec<Birth> {
        self.births.iter().cloned().collect()
    }

    /// Numbers the ranks of `demands`, now or once there is room.
    pub(super) fn reserve(&mut self, asker: Asker, demands: Vec<Demand>, now: u64) -> Answers {
        (self.waiting).push((asker, demands, now + PATIENCE_NANOSECONDS));
        self.retry(now)
    }

    /// Answers the spawns that now fit, and those whose time is up.
    pub(super) fn retry(&mut self, now: u64) -> Answers {
        let mut answers = Answers::new();
        for (asker, demands, deadline) in std::mem::take(&mut self.waiting) {
            match self.admit(asker.rank, &demands) {
                Ok(ranks) => answers.push((asker, Ok(Answer::Ranks(ranks)))),
                Err(Shortage::Passing(_)) if now < deadline => {
                    self.waiting.push((asker, demands, deadline));
                }
                Err(Shortage::Passing(cause) | Shortage::Lasting(cause)) => {
                    answers.push((asker, Err(cannot_spawn(cause))));
                }
            }
        }
        answers
    }

    pub(super) fn release(&mut self, rank: u32, is_slot_free: bool) {
        let room = &mut self.rooms[self.placement.node_of(rank) as usize];
        room.running = room.running.saturating_sub(1);
        if let Some(serial) = self.placement.serial_of(rank) {
            self.spawned = self.spawned.saturating_sub(1);
            match is_slot_free {
                true => _ = room.taken.remove(&(serial % self.slots)),
                false => self.abandoned += 1,
            }
        }
    }

    fn admit(&mut self, parent: u32, demands: &[Demand]) -> Result<Vec<u32>, Shortage> {
        let wanted: u64 = demands.iter().map(|demand| u64::from(demand.ranks)).sum();
        let (world, spawned) = (self.placement.world_size(), self.spawned);
        if let Some(limit) = self
            .limit
            .filter(|&limit| u64::from(world + spawned) + wanted > limit.into())
        {
            let cause = format!(
                "--universe-size is {limit}, which leaves no room for {wanted} more beside the job's {}",
                world + spawned
            );
            return Err(match u64::from(world) + wanted > limit.into() {
                true => Shortage::Lasting(cause),
                false => Shortage::Passing(cause),
            });
        }
        let free = self
            .rooms
            .iter()
            .map(|room| u64::from(self.slots) - room.taken.len() as u64);
        if wanted > free.sum() {
            return Err(self.lack_of_slots(wanted));
        }
        let nodes = self.place(self.placement.node_of(parent), demands, wanted)?;
        let mut ranks = Vec::new();
        for node in nodes {
            let Some(rank) = self.take_slot(node) else {
                ranks.iter().for_each(|&rank| self.release(rank, true));
                return Err(Shortage::Lasting(
                    "the job has run out of numbers for ranks".to_owned(),
                ));
            };
            ranks.push(rank);
        }
        self.remember(parent, demands, &ranks);
        Ok(ranks)
    }

    /// The node of each rank: the parent's while that has an idle core, and then the least busy.
    fn place(&self, home: u32, demands: &[Demand], wanted: u64) -> Result<Vec<u32>, Shortage> {
        let (mut added, mut nodes) = (vec![0; self.rooms.len()], Vec::new());
        for demand in demands {
            let (allowed, first) = (self.allowed(home, demand)?, nodes.len());
            for _ in 0..demand.ranks {
                let has_slot = |&&node: &&u32| {
                    self.rooms[node as usize].taken.len() as u32 + added[node as usize] < self.slots
                };
                let crowding = |&&node: &&u32| {
                    let Room { host, running, .. } = &self.rooms[node as usize];
                    (
                        (running + added[node as usize]) / host.cores.max(1),
                        node != home,
                    )
                };
                let node = allowed.iter().filter(has_slot).min_by_key(crowding);
                let &node = node.ok_or_else(|| self.lack_of_slots(wanted))?;
                added[node as usize] += 1;
                nodes.push(node);
            }
            // Neighbours in the new world should share a node.
            nodes[first..].sort_by_key(|&node| (node != home, node));
        }
        Ok(nodes)
    }

    fn allowed(&self, home: u32, demand: &Demand) -> Result<Vec<u32>, Shortage> {
        let nodes = 0..self.placement.nodes();
        let Some(hosts) = &demand.hosts else {
            return Ok(nodes.collect());
        };
        let mut allowed = Vec::new();
        for name in hosts.split(',').map(str::trim) {
            let before = allowed.len();
            allowed.extend(nodes.clone().filter(|&node| {
                self.rooms[node as usize].host.name == name || name == "localhost" && node == home
            }));
            if allowed.len() == before {
                return Err(Shortage::Lasting(format!(
                    "the job has no node named {name:?}"
                )));
            }
        }
        allowed.sort_unstable();
        allowed.dedup();
        Ok(allowed)
    }

    fn lack_of_slots(&self, wanted: u64) -> Shortage {
        let mut cause = format!(
            "there is no room for {wanted} more ranks: a node holds {} spawned ones, unless --universe-size asks for more",
            self.slots
        );
        if self.abandoned > 0 {
            cause += &format!(
                "; {} keep their room, since they ended with a request, window or file open",
                self.abandoned
            );
        }
        match self.spawned > 0 && wanted <= u64::from(self.slots) * self.rooms.len() as u64 {
            true => Shortage::Passing(cause),
            false => Shortage::Lasting(cause),
        }
    }

    /// A rank's number tells its node and its slot, and is never used again.
    fn take_slot(&mut self, node: u32) -> Option<u32> {
        let room = &mut self.rooms[node as usize];
        let serial =
            (room.next_serial..).find(|serial| !room.taken.contains(&(serial % self.slots)))?;
        let rank = self.placement.spawned_rank(node, serial)?;
        room.taken.insert(serial % self.slots);
        room.next_serial = serial + 1;
        room.running += 1;
        self.spawned += 1;
        Some(rank)
    }

    fn remember(&mut self, parent: u32, demands: &[Demand], mut ranks: &[u32]) {
        while self.remembered > REMEMBERED_RANKS
            && let Some(oldest) = self.births.pop_front()
        {
            self.remembered -= oldest.ranks.len();
        }
        self.remembered += ranks.len();
        for demand in demands.iter().filter(|demand| demand.ranks > 0) {
            let mut own = ranks
                .split_off(..demand.ranks as usize)
                .unwrap_or_default()
                .to_vec();
            own.sort_unstable();
            self.births.push_back(Birth {
                program: demand.program.clone(),
                parent,
                ranks: own,
            });
        }
    }
}
