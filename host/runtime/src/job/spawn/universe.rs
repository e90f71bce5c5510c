//! Decides where spawned ranks run, and counts them against the job's limit.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use wasmpi_engine::{Class, Placement, Refusal};

use super::births::Births;
use super::counts::Counts;
use super::exchange::{Answer, Answers, Asker};
use super::{Command, cannot_spawn};

/// How long a spawn waits for room. A parent cannot tell when its children have quite ended.
const PATIENCE_NANOSECONDS: u64 = 1_000_000_000;
const LONGEST_PROGRAM_NAME: usize = 200;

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
    counts: Counts,
    hosts: Option<String>,
}

impl Demand {
    pub(super) fn of(command: &Command) -> Result<Self, Refusal> {
        let most = command.ranks as u32;
        let counts = match command.hint("soft") {
            None => Counts::exactly(most),
            Some(soft) => Counts::soft(&soft, most).ok_or_else(|| {
                let cause = format!(
                    "`soft` is {soft:.200?}, and must be a list such as 1:4,8 with a number up to {most}"
                );
                Refusal::new(Class::INFO_VALUE, cause)
            })?,
        };
        Ok(Self {
            program: command.program.chars().take(LONGEST_PROGRAM_NAME).collect(),
            counts,
            hosts: command.hint("host"),
        })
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
    /// The spawned ranks that run or are about to.
    spawned: u32,
    waiting: Vec<(Asker, Vec<Demand>, u64)>,
    /// The ranks that each root has been given, and has yet to start.
    promised: Vec<(u32, Vec<u32>)>,
    pub(super) births: Births,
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
            waiting: Vec::new(),
            promised: Vec::new(),
            births: Births::default(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.spawned == 0 && self.rooms.iter().all(|room| room.running == 0)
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

    /// For the spawn that was given `rank`, which has started its ranks or never will.
    pub(super) fn settle(&mut self, rank: u32, has_started: bool) {
        let place = self.promised.iter().position(|it| it.1.contains(&rank));
        let ranks = place.map(|place| self.promised.swap_remove(place).1);
        if let Some(ranks) = ranks.filter(|_| !has_started) {
            self.take_back(&ranks);
        }
    }

    /// For a rank that has ended, perhaps in the middle of a spawn. Its slot stays taken.
    pub(super) fn end(&mut self, rank: u32) {
        self.stop_counting(rank);
        self.waiting.retain(|(asker, ..)| asker.rank != rank);
        for (_, ranks) in Vec::from_iter(self.promised.extract_if(.., |it| it.0 == rank)) {
            self.take_back(&ranks);
        }
    }

    pub(super) fn vacate(&mut self, rank: u32) {
        if let Some(serial) = self.placement.serial_of(rank) {
            let room = &mut self.rooms[self.placement.node_of(rank) as usize];
            room.taken.remove(&(serial % self.slots));
        }
    }

    fn stop_counting(&mut self, rank: u32) {
        let room = &mut self.rooms[self.placement.node_of(rank) as usize];
        room.running = room.running.saturating_sub(1);
        if self.placement.serial_of(rank).is_some() {
            self.spawned = self.spawned.saturating_sub(1);
        }
    }

    fn take_back(&mut self, ranks: &[u32]) {
        for &rank in ranks {
            self.stop_counting(rank);
            self.vacate(rank);
        }
    }

    fn free_slots(&self, nodes: impl IntoIterator<Item = u32>) -> u32 {
        let free = |node: u32| self.slots - self.rooms[node as usize].taken.len() as u32;
        nodes.into_iter().map(free).fold(0, u32::saturating_add)
    }

    /// The ranks of each command.
    fn admit(&mut self, parent: u32, demands: &[Demand]) -> Result<Vec<Vec<u32>>, Shortage> {
        let (world, spawned) = (self.placement.world_size(), self.spawned);
        let home = self.placement.node_of(parent);
        let allowed = demands.iter().map(|demand| self.allowed(home, demand));
        let allowed = allowed.collect::<Result<Vec<_>, _>>()?;
        let free = self.free_slots(0..self.placement.nodes());
        let unused = (self.limit).map_or(free, |limit| limit.saturating_sub(world + spawned));
        let counts = self.share(free.min(unused), demands, &allowed);
        let wanted: u64 = counts.iter().copied().map(u64::from).sum();
        if let Some(limit) = self.limit.filter(|_| wanted.max(1) > unused.into()) {
            let (wanted, running) = (wanted.max(1), world + spawned);
            let cause = format!(
                "--universe-size is {limit}, which leaves no room for {wanted} more beside the job's {running}"
            );
            return Err(match u64::from(world) + wanted > limit.into() {
                true => Shortage::Lasting(cause),
                false => Shortage::Passing(cause),
            });
        }
        if !(1..=free.into()).contains(&wanted) {
            return Err(self.lack_of_slots(wanted.max(1)));
        }
        let mut ranks = Vec::new();
        for node in self.place(home, &counts, &allowed, wanted)? {
            let Some(rank) = self.take_slot(node) else {
                self.take_back(&ranks);
                return Err(Shortage::Lasting(
                    "the job has run out of numbers for ranks".to_owned(),
                ));
            };
            ranks.push(rank);
        }
        let mut rest = ranks.iter().copied();
        let own = |count: &u32| rest.by_ref().take(*count as usize).collect();
        let by_command: Vec<Vec<u32>> = counts.iter().map(own).collect();
        for (demand, own) in demands.iter().zip(&by_command) {
            self.births.add(parent, &demand.program, own);
        }
        self.promised.push((parent, ranks));
        Ok(by_command)
    }

    /// Each command gets the least that it takes, and what is left of `room` goes to them in order.
    fn share(&self, room: u32, demands: &[Demand], allowed: &[Vec<u32>]) -> Vec<u32> {
        let least = demands.iter().map(|demand| demand.counts.least());
        let mut spare = least.fold(room, u32::saturating_sub);
        let count = |(Demand { counts, .. }, nodes): (&Demand, &Vec<u32>)| {
            let free = self.free_slots(nodes.iter().copied());
            let count = counts.best_for(free.min(counts.least().saturating_add(spare)));
            spare -= count - counts.least();
            count
        };
        demands.iter().zip(allowed).map(count).collect()
    }

    /// The node of each rank: the parent's while that has an idle core, and then the least busy.
    fn place(
        &self,
        home: u32,
        counts: &[u32],
        allowed: &[Vec<u32>],
        wanted: u64,
    ) -> Result<Vec<u32>, Shortage> {
        let (mut added, mut nodes) = (vec![0; self.rooms.len()], Vec::new());
        for (&count, allowed) in counts.iter().zip(allowed) {
            let first = nodes.len();
            for _ in 0..count {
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
        let taken: usize = self.rooms.iter().map(|room| room.taken.len()).sum();
        if let ended @ 1.. = taken.saturating_sub(self.spawned as usize) {
            cause += &format!(
                "; {ended} have ended, but keep their room until their messages are received and their windows freed"
            );
        }
        match taken > 0 && wanted <= u64::from(self.slots) * self.rooms.len() as u64 {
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
}
