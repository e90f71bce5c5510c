//! Dynamic processes: starting ranks while the job runs, and the ports at which groups meet.
//!
//! Node 0 keeps what must be decided in one place: the [`Universe`] of slots for spawned ranks, and
//! the [`Directory`] of ports and names. A spawning root has it reserve slots, has their nodes load
//! the programs, and then has them start the ranks.

mod births;
mod counts;
mod directory;
mod exchange;
mod programs;
mod slots;
mod universe;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wasmpi_engine::{Class, Refusal, Side};

pub(super) use self::births::{Birth, explain_spawned_ranks};
use self::directory::Directory;
pub(crate) use self::directory::Request;
pub(super) use self::exchange::Notice;
use self::exchange::{Answer, Change, Exchange, Question};
use self::programs::{Loaded, Lookup};
use self::slots::{Launch, Slot, Start};
pub(super) use self::universe::Host;
use self::universe::{Demand, Universe};
use super::{Job, Nodes};
use crate::plan::Plan;

/// How many spawned ranks a node has room for, unless `--universe-size` asks for more.
const USUAL_SLOTS: u32 = 256;
/// With the usual `vm.max_map_count`, these leave mappings for as many ranks of the command line.
const MOST_SLOTS: u32 = 8192;
/// Linux's usual `ARG_MAX`.
const MOST_COMMAND_BYTES: usize = 2 << 20;

/// One program to start; `processes.wit` describes the fields.
pub(crate) struct Command {
    pub(crate) program: String,
    pub(crate) arguments: Vec<String>,
    pub(crate) ranks: i32,
    pub(crate) info: Vec<(String, String)>,
}

impl Command {
    fn hint(&self, key: &str) -> Option<String> {
        let found = self.info.iter().rfind(|(name, _)| name == key);
        found.map(|(_, value)| value.clone())
    }

    fn bytes(&self) -> usize {
        let values = self.info.iter().map(|(_, value)| value);
        let texts = values.chain(&self.arguments).chain([&self.program]);
        texts.map(|text| size_of::<String>() + text.len()).sum()
    }
}

/// One node's part in dynamic processes.
pub(super) struct Spawner {
    /// On all nodes.
    cores: u32,
    slots: Box<[Slot]>,
    /// Whether a rank of this node has opened a port, which closes when it ends.
    has_opened_port: AtomicBool,
    /// Whether ranks may yet be spawned here, even when this node's own have ended.
    is_needed: AtomicBool,
    /// How many ranks each command got in the latest spawn of each root here.
    started: Mutex<FxHashMap<u32, Vec<u32>>>,
    loaded: Loaded,
    exchange: Exchange,
    /// Only node 0's are used.
    universe: Mutex<Universe>,
    directory: Mutex<Directory>,
}

impl Spawner {
    /// The slots of each node, in a job where some program can spawn.
    pub(super) fn slots(plan: &Plan) -> u32 {
        match plan.universe_size.map(|size| size - plan.world_size()) {
            Some(0) => 0,
            // The nodes of a simulated job share the mappings of one process.
            spare => (spare.unwrap_or(0).clamp(USUAL_SLOTS, MOST_SLOTS))
                .min(MOST_SLOTS.div_ceil(plan.nodes_here())),
        }
    }

    pub(super) fn new(plan: &Plan, nodes: &Nodes, hosts: Vec<Host>) -> Self {
        let (placement, slots) = (nodes.first().placement(), nodes.slots as u32);
        Self {
            cores: hosts
                .iter()
                .map(|host| host.cores)
                .fold(0, u32::saturating_add),
            slots: (0..slots * plan.nodes_here())
                .map(|_| Slot::default())
                .collect(),
            has_opened_port: AtomicBool::new(false),
            is_needed: AtomicBool::new(slots > 0),
            started: Mutex::default(),
            loaded: Loaded::default(),
            exchange: Exchange::default(),
            universe: Mutex::new(Universe::new(placement, hosts, slots, plan.universe_size)),
            directory: Mutex::default(),
        }
    }
}

fn cannot_spawn(cause: String) -> Refusal {
    Refusal::new(Class::SPAWN, cause)
}

fn check(commands: &[Command]) -> Result<(), Refusal> {
    let bytes: usize = commands.iter().map(Command::bytes).sum();
    if bytes > MOST_COMMAND_BYTES {
        return Err(cannot_spawn(format!(
            "the commands and their arguments take {bytes} bytes, and may take {MOST_COMMAND_BYTES}"
        )));
    }
    let cause = match commands.iter().find(|command| command.ranks < 0) {
        Some(Command { ranks, .. }) => format!("the number of ranks is {ranks}, which is negative"),
        None if commands.iter().all(|command| command.ranks == 0) => {
            "the number of ranks is 0, and must be 1 or more".to_owned()
        }
        None => return Ok(()),
    };
    Err(Refusal::new(Class::ARG, cause))
}

impl Job {
    /// What a world of so many ranks is told. Programs spawn only if that is more than they have.
    pub(crate) fn universe_size(&self, world_size: u32) -> u32 {
        (self.plan.universe_size).unwrap_or(self.spawner.cores.max(world_size + 1))
    }

    /// Starts `commands` for `parents`, whose root is `rank` and may have changed to `folder`.
    pub(crate) async fn spawn(
        &'static self,
        rank: u32,
        folder: Option<OsString>,
        commands: Vec<Command>,
        parents: Side,
    ) -> Result<Side, Refusal> {
        check(&commands)?;
        let demands = commands.iter().map(Demand::of).collect::<Result<_, _>>()?;
        let Answer::Ranks(ranks) = self.ask(0, rank, Question::Reserve(demands)).await? else {
            return Err(exchange::confusion());
        };
        let counts = Vec::from_iter(ranks.iter().map(|own| own.len() as u32));
        let ranks = ranks.concat();
        let Some(&first) = ranks.first().filter(|_| counts.len() == commands.len()) else {
            return Err(exchange::confusion());
        };
        let applications = (0..).zip(&counts);
        let applications = applications.flat_map(|(index, &count)| (0..count).map(move |_| index));
        let placement = self.nodes.first().placement();
        let places: Vec<(u32, usize)> = (ranks.iter().map(|&rank| placement.node_of(rank)))
            .zip(applications)
            .collect();
        let launches = self.load_everywhere(rank, folder, &commands, &places).await;
        let settled = Change::Settled {
            rank: first,
            has_started: launches.is_ok(),
        };
        self.tell(0, Notice::Change(settled));
        let launches = launches?;
        let widths = places.iter().map(|place| launches[place].1);
        let children = Side::spawned(ranks.iter().copied().zip(widths));
        let mut by_node: BTreeMap<u32, BTreeMap<usize, Launch>> = BTreeMap::new();
        for ((node, application), (launch, _)) in launches {
            by_node.entry(node).or_default().insert(application, launch);
        }
        for (node, launches) in by_node {
            let start = Start {
                parents: parents.clone(),
                children: children.clone(),
                counts: counts.clone(),
                launches,
            };
            self.tell(node, Notice::Start(Box::new(start)));
        }
        self.spawner.started.lock().insert(rank, counts);
        Ok(children)
    }

    /// `processes.started`
    pub(crate) fn started_by(&self, rank: u32) -> Vec<u32> {
        let started = self.spawner.started.lock();
        started.get(&rank).cloned().unwrap_or_default()
    }

    /// For each node and command among `places`: how to start it there, and whether it is 64-bit.
    async fn load_everywhere(
        &'static self,
        rank: u32,
        folder: Option<OsString>,
        commands: &[Command],
        places: &[(u32, usize)],
    ) -> Result<BTreeMap<(u32, usize), (Launch, bool)>, Refusal> {
        let mut asked = BTreeMap::new();
        for &(node, application) in places {
            let question = || Question::Load(Lookup::new(&commands[application], folder.clone()));
            (asked.entry((node, application))).or_insert_with(|| self.ask(node, rank, question()));
        }
        let mut launches = BTreeMap::new();
        for (place, answer) in asked {
            let Answer::Program(found) = answer.await? else {
                return Err(exchange::confusion());
            };
            let Command {
                program, arguments, ..
            } = &commands[place.1];
            let launch = Launch {
                program: found.index,
                arguments: [program].into_iter().chain(arguments).cloned().collect(),
                folder: found.folder,
            };
            launches.insert(place, (launch, found.is_64_bit));
        }
        Ok(launches)
    }

    /// Fails the spawns that have waited long enough for room, and the connections past their timeouts.
    pub(super) fn expire_waits(&self, now: u64) {
        let mut overdue = self.spawner.directory.lock().expire(now);
        if !self.spawner.slots.is_empty() {
            overdue.extend(self.spawner.universe.lock().retry(now));
        }
        self.answer_all(overdue);
    }

    /// For a job in which no rank can go on: fails the spawns that wait for room, or else the calls
    /// that wait to be accepted. False if there are none.
    pub(super) fn give_up_waiting(&self) -> bool {
        let mut refusals = self.spawner.universe.lock().retry(u64::MAX);
        if refusals.is_empty() {
            refusals = self.spawner.directory.lock().give_up();
        }
        let has_any = !refusals.is_empty();
        self.answer_all(refusals);
        has_any
    }
}
