//! Communicators: who the members are, where they run, and what their data looks like.
//!
//! A *member* is a place in the whole communicator. On an intercommunicator the two groups follow
//! each other, in the same order at every rank, so that one set of algorithms serves both kinds.

mod table;

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use wasmpi_marshal::{Buffer, Codec, Delivery, PeerBuffer, Profile, Representation, Source};

pub(crate) use self::table::{Communicators, World};

use crate::account::Charge;
use crate::context::{Domain, derive};
use crate::error::{Class, Error, Result, error, rank_below, require};
use crate::group::Group;
use crate::node_map::{Encodings, NodeMap};
use crate::operation::{Mode, Operation};
use crate::process::Process;
use crate::sessions::Session;
use crate::statistics::{CommunicatorTraffic, Traffic};
use crate::topology::{Grid, Layout, Topology};
use crate::transport::tree::Tree;
use crate::transport::{Endpoint, Envelope, Node, PacketType, Payload, SHORT_BYTES, Transfer};

/// `MPI_MAX_OBJECT_NAME`
const NAME_CHARACTERS: usize = 128;

/// Everything that makes a communicator, apart from which member is looking.
#[derive(Clone)]
pub(crate) struct Shape {
    pub(crate) context: u64,
    pub(crate) node_map: Arc<NodeMap>,
    pub(crate) encodings: Encodings,
    /// For an intercommunicator, how many members its first group has.
    pub(crate) first_group: Option<u32>,
}

impl Shape {
    /// An intracommunicator of these world ranks, each in its machine's representation. That of a
    /// spawned rank is not known, so with one among them it serves only for the engine's own data.
    pub(crate) fn of(node: &Node, context: u64, members: Group) -> Self {
        let is_spawned = |rank| rank >= node.placement().world_size();
        Self {
            context,
            encodings: match node.config.slots > 0 && members.iter().any(is_spawned) {
                true => Encodings::new(Vec::new()),
                false => node.machines.select(&members),
            },
            node_map: node.map_of(members),
            first_group: None,
        }
    }
}

/// One member's view of a communicator.
pub(crate) struct Communicator {
    pub(crate) context: u64,
    pub(crate) codec: Codec,
    /// Whether it is an intracommunicator of like members, all on this node.
    is_plain: bool,
    /// The caller's member.
    pub(crate) me: u32,
    /// The members of the caller's group.
    pub(crate) own: Range<u32>,
    /// The members that ranks in calls refer to.
    pub(crate) peers: Range<u32>,
    pub(crate) node_map: Arc<NodeMap>,
    pub(crate) encodings: Encodings,
    pub(crate) process: Rc<Process>,
    pub(crate) session: Rc<Session>,
    pub(crate) topology: Option<Rc<Layout>>,
    /// The number of its next collective.
    pub(crate) sequence: Cell<u64>,
    /// The start and size of the attached buffer that its buffered sends may use.
    pub(crate) attached: Cell<Option<(i64, usize)>>,
    /// Its tree on this node and the caller's place there, once a collective has needed them.
    tree: OnceCell<(Arc<Tree>, u32)>,
    origin: Operation,
    name: RefCell<Option<String>>,
    pub(crate) traffic: Cell<Traffic>,
    _charge: Charge,
}

impl Communicator {
    /// The caller's view of `shape`, or none if it is not a member.
    pub(crate) fn new(
        process: &Rc<Process>,
        session: &Rc<Session>,
        shape: Shape,
        origin: Operation,
        topology: Option<Rc<Layout>>,
    ) -> Result<Option<Rc<Self>>> {
        let Some(me) = shape.node_map.members.position(process.world_rank) else {
            return Ok(None);
        };
        let size = shape.node_map.members.len();
        let (own, peers) = match shape.first_group {
            None => (0..size, 0..size),
            Some(first) if me < first => (0..first, first..size),
            Some(first) => (first..size, 0..first),
        };
        let codec = shape.encodings.codec(Profile {
            memory: session.memory,
            ..shape.encodings.at(me)
        });
        let shared = 16 * size as usize / shape.node_map.local.len() as usize;
        Ok(Some(Rc::new(Self {
            _charge: process.account.charge(2 * size_of::<Self>() + shared)?,
            codec,
            is_plain: own == peers && !codec.is_heterogeneous() && !shape.node_map.spans_nodes(),
            context: shape.context,
            node_map: shape.node_map,
            encodings: shape.encodings,
            process: process.clone(),
            session: session.clone(),
            sequence: Cell::new(0),
            attached: Cell::new(None),
            tree: OnceCell::new(),
            name: RefCell::new(None),
            traffic: Cell::default(),
            me,
            own,
            peers,
            topology,
            origin,
        })))
    }

    /// Another communicator of this rank's, in the same session.
    pub(crate) fn child(
        &self,
        shape: Shape,
        origin: Operation,
        topology: Option<Rc<Layout>>,
    ) -> Result<Option<Rc<Self>>> {
        Self::new(&self.process, &self.session, shape, origin, topology)
    }

    /// The same members under a context that is derived from the collective numbered `sequence`,
    /// for a window, a file or a part of a call.
    pub(crate) fn private_copy(&self, sequence: u64, which: u64, name: &str) -> Result<Rc<Self>> {
        let shape = self.shape(self.derive_context(sequence, which));
        let copy = (self.child(shape, self.origin, None)?).expect("the caller is a member");
        copy.name.replace(Some(name.to_owned()));
        Ok(copy)
    }

    /// The same members under another context.
    pub(crate) fn shape(&self, context: u64) -> Shape {
        let first_group = self.is_inter().then(|| self.own.end.min(self.peers.end));
        Shape {
            context,
            node_map: self.node_map.clone(),
            encodings: self.encodings.clone(),
            first_group,
        }
    }

    /// Some of the members, in this order, as an intracommunicator.
    pub(crate) fn subshape(&self, context: u64, members: &Group) -> Shape {
        Shape {
            context,
            node_map: (self.process.node).map_of(self.node_map.members.select(members)),
            encodings: self.encodings.select(members),
            first_group: None,
        }
    }

    /// The context of what the collective numbered `sequence` makes.
    pub(crate) fn derive_context(&self, sequence: u64, which: u64) -> u64 {
        derive(Domain::Child, [self.context, sequence, which])
    }

    #[inline]
    pub(crate) fn tree(&self) -> (&Tree, u32) {
        let (tree, position) = self.tree.get_or_init(|| {
            let (local, process) = (&self.node_map.local, &self.process);
            let tree = (process.node.trees).join(self.context, local.len(), process.account);
            let position = local.position(self.me);
            (tree, position.expect("a member is on its own node"))
        });
        (tree, *position)
    }

    /// What `make` gives for the number of members on this node, held once between them under
    /// `context`: its own, or one derived from that.
    pub(crate) fn once_a_node<T: Any + Send + Sync>(
        &self,
        context: u64,
        make: impl FnOnce(u32) -> T,
    ) -> Arc<T> {
        match self.node_map.local.len() {
            1 => Arc::new(make(1)),
            members => self.process.node.registry.join(context, || make(members)),
        }
    }

    /// The caller's rank in its own group.
    #[inline]
    pub(crate) fn rank(&self) -> u32 {
        self.me - self.own.start
    }

    /// Whether blocks of up to so many bytes need nothing but a copy by their receiver.
    #[inline(always)]
    pub(crate) fn copies_plainly(&self, bytes: usize) -> bool {
        self.is_plain && !self.process.port.is_worth_cooperating(bytes)
    }

    /// The number of members.
    #[inline]
    pub(crate) fn members(&self) -> u32 {
        self.own.end.max(self.peers.end)
    }

    #[inline]
    pub(crate) fn world_rank(&self, member: u32) -> u32 {
        self.node_map.members.at(member)
    }

    /// The world rank of a rank in a call, if it is one.
    pub(crate) fn world_rank_of_peer(&self, rank: i32) -> Option<u32> {
        let member = self.peers.clone().nth(usize::try_from(rank).ok()?)?;
        Some(self.world_rank(member))
    }

    /// The member that is a rank in a call.
    pub(crate) fn peer(&self, rank: i32) -> Result<u32> {
        Ok(self.peers.start + rank_below(rank, self.peers.len() as u32)?)
    }

    /// For a `role`, such as root, that the guest has given to a rank which does not exist.
    #[cold]
    pub(crate) fn no_such_peer(&self, class: Class, role: &str, rank: i32) -> Error {
        let (name, last) = (self.name(), self.peers.len() - 1);
        let cause = format_args!("{role} {rank} is not in {name}, whose ranks are 0 to {last}");
        Error::new(class, cause)
    }

    /// The members of the caller's own group that have these world ranks.
    pub(crate) fn members_with(&self, world_ranks: &Group) -> Result<Group> {
        let all = &self.node_map.members;
        if world_ranks == all && !self.is_inter() {
            return Ok(Group::range(0..all.len()));
        }
        let member = |rank| match all.position(rank) {
            Some(member) if self.own.contains(&member) => Ok(member),
            _ => Err(error!(
                GROUP,
                "the group has world rank {rank}, which is not in {}",
                self.name()
            )),
        };
        let members = world_ranks.iter().map(member).collect::<Result<_>>()?;
        Ok(Group::new(members))
    }

    pub(crate) fn layout(&self) -> Result<&Rc<Layout>> {
        (self.topology.as_ref()).ok_or_else(|| error!(TOPOLOGY, "{} has no topology", self.name()))
    }

    pub(crate) fn grid(&self) -> Result<Grid<'_>> {
        match &self.layout()?.topology {
            Topology::Cartesian(dimensions) => Ok(Grid(dimensions)),
            _ => Err(error!(TOPOLOGY, "{} is not Cartesian", self.name())),
        }
    }

    #[inline]
    pub(crate) fn is_inter(&self) -> bool {
        self.own.start != self.peers.start
    }

    pub(crate) fn require_intra(&self) -> Result<()> {
        require!(
            !self.is_inter(),
            COMM,
            "{} is an intercommunicator, which this call does not take",
            self.name()
        );
        Ok(())
    }

    pub(crate) fn require_inter(&self) -> Result<()> {
        require!(
            self.is_inter(),
            COMM,
            "{} is not an intercommunicator",
            self.name()
        );
        Ok(())
    }

    /// The world ranks of a run of members.
    pub(crate) fn group(&self, members: &Range<u32>) -> Group {
        self.node_map.members.select(&Group::range(members.clone()))
    }

    pub(crate) fn name(&self) -> String {
        self.name
            .borrow()
            .clone()
            .unwrap_or_else(|| format!("a communicator from {}", self.origin.name(Mode::Blocking)))
    }

    /// Gives it a name that a guest has chosen.
    pub(crate) fn rename(&self, name: &str) {
        let name = (!name.is_empty()).then(|| name.chars().take(NAME_CHARACTERS).collect());
        self.name.replace(name);
    }

    /// The envelope of a packet from the caller, in the representation of its memory.
    #[inline(always)]
    pub(crate) fn envelope(&self, kind: PacketType, tag: u32) -> Envelope {
        Envelope {
            context: self.context,
            source: self.me,
            tag,
            sender: self.process.world_rank,
            signature: 0,
            kind,
            representation: self.codec.memory(),
        }
    }

    /// Sends a member `data`, which stays as it is until the member has acted on it.
    pub(crate) fn send(&self, member: u32, envelope: Envelope, data: PeerBuffer) {
        let (port, to) = (&self.process.port, self.world_rank(member));
        if !port.try_send_copy(to, envelope, data.source()) {
            port.send_attached(to, envelope, Payload::wrap(data, None, None));
        }
    }

    /// The caller's data, in the representation in which it leaves this rank.
    #[inline(always)]
    pub(crate) fn outgoing(&self, data: Buffer) -> Result<(Buffer, Representation)> {
        if self.codec.is_heterogeneous() {
            return self.encode(data);
        }
        Ok((data, self.codec.memory()))
    }

    #[inline(never)]
    fn encode(&self, data: Buffer) -> Result<(Buffer, Representation)> {
        let copied = self.codec.outgoing_cost(&data);
        if copied > 0 {
            // Only a check, before the copy is made. Whatever keeps it charges for it.
            self.process.account.charge(copied)?;
        }
        self.count(0, 0, self.codec.converted_on_sending(&data));
        Ok(self.codec.outgoing(data)?)
    }

    /// Puts received data into the caller's buffer, converting it if need be.
    #[inline(always)]
    pub(crate) fn deliver(
        &self,
        from: Source<'_>,
        representation: Representation,
        to: &Buffer,
    ) -> Delivery {
        let delivery = self.codec.deliver(from, representation, to);
        self.count(1, from.len(), delivery.converted);
        delivery
    }

    /// As [`Self::deliver`], for data that may be long, and that `sender` may help with.
    pub(crate) fn unload(
        &self,
        from: &PeerBuffer,
        sender: Option<&Endpoint>,
        representation: Representation,
        to: &Buffer,
    ) -> Delivery {
        if !self
            .process
            .port
            .is_worth_cooperating(from.len().min(to.len()))
        {
            return self.deliver(from.source(), representation, to);
        }
        let transfer = Transfer::whole(from, representation, self.codec, to);
        let delivery = self.process.port.copy_long(transfer, sender);
        self.count(1, from.len(), delivery.converted);
        delivery
    }

    #[inline]
    pub(crate) fn count(&self, messages: usize, bytes: usize, converted: usize) {
        if bytes > SHORT_BYTES {
            self.process.port.count_long(bytes);
        }
        if converted > 0 {
            (self.process.converted_bytes).update(|bytes| bytes + converted as u64);
        }
        let mut traffic = self.traffic.get();
        traffic += Traffic {
            messages: messages as u64,
            bytes: bytes as u64,
            converted_bytes: converted as u64,
        };
        self.traffic.set(traffic);
    }

    pub(crate) fn report_traffic(&self) {
        let (node, traffic) = (self.process.node, self.traffic.take());
        if node.config.statistics && traffic.messages > 0 {
            let heterogeneous = self.codec.is_heterogeneous();
            node.ledger.add(CommunicatorTraffic {
                context: self.context,
                name: self.name(),
                size: self.members(),
                heterogeneous,
                traffic,
            });
        }
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        self.report_traffic();
    }
}
