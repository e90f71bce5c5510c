//! One rank's MPI state, and the loop that serves its mailbox.

mod accesses;
mod epochs;
mod files;
mod windows;

pub use accesses::WindowTarget;
use std::rc::Rc;
use std::task::Waker;

use rustc_hash::FxHashMap;
use wasmpi_marshal::{Buffer, Memory};

pub use self::files::FileAccess;
use crate::account::Charge;
use crate::collective::{RECEIPTS, Receipt};
use crate::communicator::{COMMUNICATORS, Communicator};
use crate::datatypes::{DATATYPES, OwnedDatatype};
use crate::error::{Error, Result};
use crate::events::{Event, Observer};
use crate::file::Files;
use crate::groups::{GROUPS, OwnedGroup};
use crate::handles::Table;
use crate::node::Node;
use crate::p2p::{AttachedBuffers, MESSAGES, Pairings, Queue, SoleReceive, TakenMessage};
use crate::process::Process;
use crate::process_sets::Published;
use crate::request::{Goal, REQUESTS, Request, Status};
use crate::sessions::{SESSIONS, Session, World};
use crate::transport::mailbox::{Immediate, Reader};
use crate::transport::{Arrival, Packet, PacketType};
use crate::window::Windows;

/// The packets served in one go, so that a flood cannot keep a rank inside one call.
pub(crate) const PACKETS_PER_VISIT: usize = 1024;

/// One MPI process. Its methods are the WIT's functions.
///
/// No method waits. One that would returns [`Step::Resume`](crate::Step); the caller then calls
/// [`Rank::resume`] until that gives a result, spinning on [`Rank::has_mail`] or using
/// [`Rank::park`] in between.
pub struct Rank {
    pub(crate) process: Rc<Process>,
    /// Taken out while a packet is being served.
    reader: Option<Box<Reader<Packet>>>,
    has_served: bool,
    pub(crate) goal: Goal,
    /// The request handles of a `Goal::Many`.
    pub(crate) awaited: Vec<u32>,
    /// Counts finished operations, so that a wait on many looks again only after one.
    pub(crate) completions: u64,
    pub(crate) requests: Table<Request>,
    pub(crate) posted: Queue<u32>,
    /// The receive of a `Goal::SoleReceive`.
    pub(crate) sole_receive: Option<SoleReceive>,
    pub(crate) unexpected: Queue<Arrival>,
    pub(crate) pairings: Pairings,
    pub(crate) attached: AttachedBuffers,
    pub(crate) last_status: Status,
    pub(crate) status_mirror: Option<Buffer>,
    pub(crate) last_error: Option<Error>,
    pub(crate) world: World,
    pub(crate) sessions: Table<Rc<Session>>,
    pub(crate) groups: Table<OwnedGroup>,
    pub(crate) communicators: Table<Rc<Communicator>>,
    pub(crate) datatypes: Table<OwnedDatatype>,
    pub(crate) messages: Table<TakenMessage>,
    pub(crate) receipts: Table<Receipt>,
    pub(crate) windows: Windows,
    pub(crate) files: Files,
    pub(crate) published: Published,
    pub(crate) observers: Vec<Box<dyn Observer>>,
    occurrences: FxHashMap<u64, u64>,
    occurrences_charge: Charge,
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
        let process = Rc::new(Process::new(node, world_rank));
        let endpoint = process.endpoint;
        let account = &*endpoint.account;
        Self {
            files: Files::new(&process),
            process,
            reader: Some(Box::new(endpoint.mailbox.reader())),
            has_served: false,
            goal: Goal::None,
            awaited: Vec::new(),
            completions: 0,
            requests: Table::new(&REQUESTS, account),
            posted: Queue::default(),
            sole_receive: None,
            unexpected: Queue::default(),
            pairings: Pairings::default(),
            attached: AttachedBuffers::default(),
            last_status: Status::EMPTY,
            status_mirror: None,
            last_error: None,
            world: World::Unopened,
            sessions: Table::new(&SESSIONS, account),
            groups: Table::new(&GROUPS, account),
            communicators: Table::new(&COMMUNICATORS, account),
            datatypes: Table::new(&DATATYPES, account),
            messages: Table::new(&MESSAGES, account),
            receipts: Table::new(&RECEIPTS, account),
            windows: Windows::new(account),
            published: Published::new(account),
            observers: Vec::new(),
            occurrences: FxHashMap::default(),
            occurrences_charge: account.open(),
        }
    }

    /// Gives the rank its guest's memory. Calls that take a buffer fail until then.
    pub fn bind_memory(&mut self, memory: Memory) {
        self.process.memory.get_or_init(|| memory);
    }

    /// Its guest's memory, which is empty until one is bound.
    #[inline]
    pub fn memory(&self) -> &Memory {
        self.process.own_memory()
    }

    /// Its rank in the world.
    pub fn world_rank(&self) -> u32 {
        self.process.world_rank
    }

    /// `job.identify`
    pub fn identify(&self) -> Identity {
        let Process {
            node,
            world_rank: rank,
            ..
        } = *self.process;
        Identity {
            rank,
            size: node.placement().world_size(),
            application: node
                .applications
                .iter()
                .position(|ranks| ranks.contains(rank))
                .unwrap_or(0) as u32,
            processor: node.config.processor.clone(),
        }
    }

    /// `job.last-error`
    pub fn last_error(&self) -> String {
        self.last_error
            .as_ref()
            .map(Error::to_string)
            .unwrap_or_default()
    }

    /// Keeps an error for `job.last-error`, and returns its class.
    #[cold]
    pub fn remember(&mut self, error: Error) -> u32 {
        self.last_error.insert(error).class().0
    }

    /// Whether a packet or an invitation is waiting. Cheap enough to spin on.
    #[inline]
    pub fn has_mail(&self) -> bool {
        self.reader.as_ref().is_some_and(|reader| reader.has_item())
            || self.process.endpoint.invitations.are_any()
    }

    /// Arranges for the next packet to call `waker`; false, arranging nothing, if one is waiting.
    pub fn park(&mut self, waker: &Waker) -> bool {
        !self.files.dispatcher.must_stop()
            && (self.reader.as_mut()).is_some_and(|reader| reader.park(waker))
    }

    /// Whether a receiver has fallen behind since this was last asked, so that it should run first.
    #[inline]
    pub fn take_congestion(&mut self) -> bool {
        self.process.congested.take()
    }

    /// Serves waiting packets, unless the rank's calls have served some since this was last called.
    pub fn serve_if_neglected(&mut self) {
        self.tell(Event::Served);
        if !self.has_served {
            self.serve_waiting();
        }
        self.has_served = false;
    }

    pub(crate) fn serve_waiting(&mut self) {
        for _ in 0..PACKETS_PER_VISIT {
            if !self.serve_one() {
                break;
            }
        }
    }

    #[inline]
    pub(crate) fn serve_one(&mut self) -> bool {
        self.process.endpoint.invitations.accept();
        let Some(mut reader) = self.reader.take() else {
            return false;
        };
        let served = reader.pop(|packet, immediate| self.dispatch(packet, immediate));
        (self.reader, self.has_served) = (Some(reader), true);
        served
    }

    #[inline]
    fn dispatch(&mut self, packet: Packet, immediate: Immediate<'_>) {
        match packet.envelope.kind {
            PacketType::MESSAGE => self.accept_message(packet, immediate.bytes),
            PacketType::PAIRING => self.accept_pairing(packet),
            PacketType::RELEASED => self.finish_part(packet.envelope.tag),
            PacketType::FETCHED => self.accept_fetched(packet),
            PacketType::WITHDRAWN => self.accept_withdrawn(packet.envelope.tag),
            PacketType::WINDOW => self.accept_window_packet(packet, immediate.bytes),
            PacketType::FILE => self.accept_file_packet(packet, immediate.bytes),
            _ => {
                if let Some(request) = self.process.accept_piece(packet, immediate) {
                    self.poll_task(request);
                }
            }
        }
    }

    /// How often this rank has asked about `key` before. Ranks that make the same calls among
    /// themselves get the same number, and so can name a context without talking.
    pub(crate) fn occurrence(&mut self, key: u64) -> Result<u64> {
        if !self.occurrences.contains_key(&key) {
            self.occurrences_charge.grow(4 * size_of::<u64>())?;
        }
        let count = self.occurrences.entry(key).or_default();
        *count += 1;
        Ok(*count - 1)
    }

    /// For a rank whose guest has ended, or whose job is ending: hands its statistics to the node,
    /// and what it never received too, so that dropping it completes nobody's send.
    pub fn exit(&mut self) {
        self.every_communicator()
            .for_each(|communicator| communicator.report_traffic());
        let mut unreceived = self.process.endpoint.unreceived.lock();
        unreceived.extend(self.unexpected.drain());
        unreceived.extend(self.process.match_queues.borrow_mut().drain());
    }
}
