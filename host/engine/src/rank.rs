//! One rank: it puts the engine's parts together, and hands each packet to the part that it is for.
//! Its methods, in the files below, are the WIT's functions: they look up handles, check arguments
//! and delegate.

mod accesses;
mod collectives;
mod communicators;
mod constructors;
mod datatypes;
mod deadlock;
mod dynamic;
mod epochs;
pub mod events;
mod files;
mod groups;
mod intercommunicators;
mod messages;
mod neighbors;
mod persistent;
mod probes;
mod reductions;
mod requests;
mod sessions;
mod spawn;
mod staging;
mod tasks;
mod topologies;
mod wait;
mod windows;

use std::rc::Rc;
use std::sync::Arc;
use std::task::Waker;

use wasmpi_marshal::{Buffer, Memory};

pub use self::accesses::WindowTarget;
pub use self::communicators::Description;
pub use self::datatypes::PackingCursor;
use self::events::{Event, Observer};
pub use self::files::FileAccess;
use self::persistent::Template;
use self::probes::{MESSAGES, TakenMessage};
pub use self::reductions::{Operands, Shares};
pub use self::spawn::Partner;
use self::tasks::Finished;
use self::wait::Goal;
use crate::collective::{MatchQueues, RECEIPTS, Receipt};
use crate::communicator::Communicators;
use crate::datatypes::Datatypes;
use crate::error::Error;
use crate::family::Family;
use crate::file::Files;
use crate::groups::Groups;
use crate::handles::{SideTable, Table};
use crate::p2p;
use crate::p2p::{AttachedBuffers, Matcher, Pairings};
use crate::process::Process;
use crate::request::{Frame, Manner, Many, Requests, Status, Task};
use crate::sessions::Sessions;
use crate::transport::mailbox::Immediate;
use crate::transport::{Envelope, Node, Packet, PacketType};
use crate::window::Windows;

/// The packets served in one go, so that a flood cannot keep a rank inside one call.
const PACKETS_PER_VISIT: usize = 1024;

/// One MPI process. Its methods are the WIT's functions.
///
/// No method waits. One that would returns [`Step::Resume`](crate::Step); the caller then calls
/// [`Rank::resume`] until that gives a result, spinning on [`Rank::has_mail`] or using
/// [`Rank::park`] in between.
pub struct Rank {
    process: Rc<Process>,
    /// Its world and its parents, if it was spawned.
    family: Option<Arc<Family>>,
    has_taken_parent: bool,
    observers: Vec<Box<dyn Observer>>,

    // The current call.
    goal: Option<Goal>,
    manner: Manner,
    many: Many,
    last_status: Status,
    status_mirror: Option<Buffer>,
    last_error: Option<Error>,

    // Operations in flight.
    requests: Requests,
    tasks: SideTable<Task<Finished>>,
    spare_frame: Frame,
    templates: SideTable<Template>,
    matcher: Matcher,
    pairings: Pairings,
    attached: AttachedBuffers,
    match_queues: Rc<MatchQueues>,

    // What the guest holds.
    sessions: Sessions,
    groups: Groups,
    communicators: Communicators,
    datatypes: Datatypes,
    messages: Table<TakenMessage>,
    receipts: Table<Receipt>,
    windows: Windows,
    files: Files,
}

// SAFETY: what is not `Send` here are `Rc`s, writable buffers and the tasks that hold them. All their
// clones are inside this one value: no public method hands one out, and none goes into a packet or the node.
// So they change threads together.
#[allow(unsafe_code)]
unsafe impl Send for Rank {}

/// Where a rank runs; `job.wit` describes the fields.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Identity {
    pub rank: u32,
    pub size: u32,
    pub application: u32,
    pub processor: String,
}

impl Rank {
    /// Makes one of the node's ranks, once.
    pub fn new(node: &'static Node, world_rank: u32) -> Self {
        let profile = node.machines.at(world_rank);
        Self::of(Process::new(node, world_rank, profile), None)
    }

    fn of(process: Process, family: Option<Arc<Family>>) -> Self {
        let process = Rc::new(process);
        let account = process.account;
        Self {
            family,
            has_taken_parent: false,
            observers: Vec::new(),
            goal: None,
            manner: Manner::Wait,
            many: Many::default(),
            last_status: Status::EMPTY,
            status_mirror: None,
            last_error: None,
            requests: Requests::new(account),
            tasks: SideTable::new(),
            spare_frame: Frame::default(),
            templates: SideTable::new(),
            matcher: Matcher::default(),
            pairings: Pairings::default(),
            attached: AttachedBuffers::default(),
            match_queues: Rc::default(),
            sessions: Sessions::new(account),
            groups: Groups::new(account),
            communicators: Communicators::new(account),
            datatypes: Datatypes::new(process.profile.memory, account),
            messages: Table::new(&MESSAGES, account),
            receipts: Table::new(&RECEIPTS, account),
            windows: Windows::new(account),
            files: Files::new(&process),
            process,
        }
    }

    /// Gives the rank its guest's memory. Calls that take a buffer fail until then.
    pub fn bind_memory(&mut self, memory: Memory) {
        self.process.port.bound_memory.get_or_init(|| memory);
    }

    /// Its guest's memory, which is empty until one is bound.
    #[inline]
    pub fn memory(&self) -> &Memory {
        self.process.port.memory()
    }

    /// Its rank in the world.
    pub fn world_rank(&self) -> u32 {
        self.process.world_rank
    }

    /// `job.identify`
    pub fn identify(&self) -> Identity {
        let (node, rank) = (self.process.node, self.process.world_rank);
        let (own, size, applications) = match self.family.as_deref() {
            Some(Family {
                world,
                applications,
                ..
            }) => {
                let members = &world.node_map.members;
                (
                    members.position(rank).unwrap_or(0),
                    members.len(),
                    applications,
                )
            }
            None => (rank, node.placement().world_size(), &node.applications),
        };
        let application = applications.iter().position(|it| it.contains(rank));
        Identity {
            rank: own,
            size,
            application: application.unwrap_or(0) as u32,
            processor: node.config.processor.clone(),
        }
    }

    /// `job.last-error`
    pub fn last_error(&self) -> String {
        (self.last_error.as_ref()).map_or_else(String::new, Error::to_string)
    }

    /// Keeps an error for `job.last-error`, and returns its class.
    #[cold]
    pub fn remember(&mut self, error: Error) -> u32 {
        self.last_error.insert(error).class().0
    }

    /// Whether a packet or an invitation is waiting. Cheap enough to spin on.
    #[inline]
    pub fn has_mail(&self) -> bool {
        let port = &self.process.port;
        (port.reader.borrow().as_ref()).is_some_and(|reader| reader.has_item())
            || port.endpoint.invitations.are_any()
    }

    /// Arranges for the next packet to call `waker`; false, arranging nothing, if one is waiting.
    pub fn park(&mut self, waker: &Waker) -> bool {
        let mut reader = self.process.port.reader.borrow_mut();
        !self.files.dispatcher.must_stop() && reader.as_mut().is_some_and(|it| it.park(waker))
    }

    /// Whether a receiver has fallen behind since this was last asked, so that it should run first.
    #[inline]
    pub fn take_congestion(&mut self) -> bool {
        self.process.port.congested.take()
    }

    /// The bytes that it has converted between representations since this was last asked.
    pub fn take_converted_bytes(&mut self) -> u64 {
        self.process.converted_bytes.take()
    }

    /// Serves waiting packets, unless the rank's calls have served some since this was last called.
    pub fn serve_if_neglected(&mut self) {
        self.tell(Event::Served);
        if !self.process.port.has_read.get() {
            self.serve_waiting();
        }
        self.process.port.has_read.set(false);
    }

    fn serve_waiting(&mut self) {
        for _ in 0..PACKETS_PER_VISIT {
            if !self.serve_one() {
                break;
            }
        }
    }

    #[inline]
    fn serve_one(&mut self) -> bool {
        self.process.port.endpoint.invitations.accept();
        if let Some(request) = self.match_queues.next_reader(&self.process.port) {
            self.process.port.has_read.set(false);
            self.poll_task(request);
            if self.process.port.has_read.get() {
                return true;
            }
        }
        let Some(mut reader) = self.process.port.reader.take() else {
            return false;
        };
        let served = reader.pop(|packet, immediate| self.dispatch(packet, immediate));
        self.process.port.reader.replace(Some(reader));
        self.process.port.has_read.set(true);
        served
    }

    #[inline]
    fn dispatch(&mut self, packet: Packet, immediate: Immediate<'_>) {
        let Envelope { tag, sender, .. } = packet.envelope;
        match packet.envelope.kind {
            PacketType::MESSAGE => self.accept_message(packet, immediate.bytes),
            PacketType::PAIRING => self.accept_pairing(packet),
            // The request was one of an earlier rank in this slot.
            PacketType::RELEASED | PacketType::FETCHED | PacketType::WITHDRAWN
                if sender != self.process.world_rank => {}
            PacketType::RELEASED => self.requests.finish_part(tag),
            PacketType::FETCHED => p2p::accept_fetched(&mut self.requests, packet),
            PacketType::WITHDRAWN => self.requests.finish_cancelled(tag),
            PacketType::WINDOW => self.accept_window_packet(packet, immediate.bytes),
            PacketType::FILE => self.accept_file_packet(packet, immediate.bytes),
            _ => {
                let port = &self.process.port;
                if let Some(request) = self.match_queues.accept(port, packet, immediate) {
                    self.poll_task(request);
                }
            }
        }
    }

    /// For a rank whose guest has ended, or whose job is ending: hands its statistics to the node,
    /// and what it never received too, so that dropping it completes nobody's send.
    pub fn exit(&mut self) {
        self.every_communicator()
            .for_each(|communicator| communicator.report_traffic());
        let mut unreceived = self.process.port.endpoint.unreceived.lock();
        unreceived.extend(self.matcher.drain());
        unreceived.extend(self.match_queues.drain());
    }
}
