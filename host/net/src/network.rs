//! One node's links, as its workers use them: sending, and polling for what has arrived.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use wasmpi_engine::{Arriving, Bulk, FrameError, Inbox, Links};
use wasmpi_marshal::Source;

use crate::events::{Event, Events, Message};
use crate::frame::Kind;
use crate::incoming::{Destination, Incoming, Notice};
use crate::outgoing::Outgoing;
use crate::progress::ProgressThread;
use crate::sleepers::Sleepers;
use crate::wire::{Fabric, Wire, Wiring};
use crate::{Lifeline, Loss, Options, StartError, heartbeat};

/// Up to this many links, reading each is quicker than first asking which have input.
const READ_BLINDLY: usize = 2;

/// A frame may wait for others only if it comes this soon after a write to its link.
const BURST: Duration = Duration::from_micros(30);

/// A longer payload is written from where it lies: copying it would cost more than a write.
const COPIED_BYTES: usize = 12 << 10;

/// Enough to make a write worth its cost.
const BATCH_BYTES: usize = 64 << 10;

/// This node's links to all the others.
pub struct Network {
    node: u32,
    links: Vec<Option<Link>>,
    pub(crate) fabric: Box<dyn Fabric>,
    engine: OnceLock<Engine>,
    /// The links that have something to write.
    unwritten: Mutex<Vec<u32>>,
    any_unwritten: AtomicBool,
    pub(crate) events: Events,
    pub(crate) loss: OnceLock<Loss>,
    pub(crate) sleepers: Sleepers,
    pub(crate) progress: ProgressThread,
    pub(crate) node_timeout: Duration,
    pub(crate) lifeline: Lifeline,
}

struct Engine {
    inbox: &'static dyn Inbox,
    more_may_follow: fn() -> bool,
}

pub(crate) struct Link {
    wire: Box<dyn Wire>,
    sending: Mutex<Sending>,
    incoming: Mutex<Incoming>,
    /// Set when bytes arrive, and cleared at each heartbeat.
    pub(crate) heard: AtomicBool,
    /// The peer has left or is lost.
    pub(crate) gone: AtomicBool,
}

#[derive(Default)]
struct Sending {
    outgoing: Outgoing,
    /// Whether it is in `Network::unwritten`.
    listed: bool,
    /// Whether the wire refused the last write.
    blocked: bool,
    last_busy_write: Option<Instant>,
}

impl Network {
    pub(crate) fn start(wiring: Wiring, options: &Options) -> Result<Arc<Self>, StartError> {
        let link = |wire| Link {
            wire,
            sending: Mutex::default(),
            incoming: Mutex::default(),
            heard: AtomicBool::new(false),
            gone: AtomicBool::new(false),
        };
        let network = Arc::new(Self {
            node: wiring.node,
            links: wiring
                .wires
                .into_iter()
                .map(|wire| wire.map(link))
                .collect(),
            fabric: wiring.fabric,
            engine: OnceLock::new(),
            unwritten: Mutex::default(),
            any_unwritten: AtomicBool::new(false),
            events: Events::default(),
            loss: OnceLock::new(),
            sleepers: Sleepers::new().map_err(StartError::during("set up the links"))?,
            progress: ProgressThread::default(),
            node_timeout: options.node_timeout,
            lifeline: options.lifeline.clone(),
        });
        // A TLS session may have read ahead during start-up, which its socket no longer shows.
        for peer in network.peers() {
            network.read(peer);
        }
        let threads =
            ProgressThread::start(network.clone()).and_then(|()| heartbeat::start(network.clone()));
        threads.map_err(StartError::during("start a thread"))?;
        Ok(network)
    }

    /// This node's number.
    pub fn node(&self) -> u32 {
        self.node
    }

    /// The number of nodes in the job.
    pub fn nodes(&self) -> u32 {
        self.links.len() as u32
    }

    /// Says where the engine's frames go. No node may send one before every node has done this.
    ///
    /// `more_may_follow` tells whether the calling thread has other ranks ready, and will poll
    /// after them. Their frames then share a write.
    pub fn attach(&self, inbox: &'static dyn Inbox, more_may_follow: fn() -> bool) {
        self.engine.get_or_init(|| Engine {
            inbox,
            more_may_follow,
        });
    }

    /// Writes what waits and delivers what has arrived, without blocking. For any thread, but not
    /// from within the inbox. True if anything had arrived.
    pub fn poll(&self) -> bool {
        self.progress.note_poll();
        self.serve()
    }

    pub(crate) fn serve(&self) -> bool {
        self.write_unwritten();
        let mut heard = false;
        if self.links.len() <= READ_BLINDLY + 1 {
            self.peers().for_each(|peer| heard |= self.read(peer));
        } else {
            self.fabric
                .each_readable(&mut |peer| heard |= self.read(peer));
        }
        self.write_unwritten();
        heard
    }

    pub(crate) fn peers(&self) -> impl Iterator<Item = u32> {
        (0..self.nodes()).filter(|&peer| peer != self.node)
    }

    pub(crate) fn link(&self, peer: u32) -> &Link {
        self.links[peer as usize]
            .as_ref()
            .expect("a node has no link to itself")
    }

    pub(crate) fn has_unwritten(&self) -> bool {
        self.any_unwritten.load(SeqCst)
    }

    fn read(&self, from: u32) -> bool {
        let link = self.link(from);
        let Some(mut incoming) = link
            .incoming
            .try_lock()
            .filter(|incoming| !incoming.has_ended())
        else {
            return false;
        };
        let notify = &mut |notice| self.note(from, notice);
        let result = incoming.read(
            &*link.wire,
            &mut Destination {
                from,
                inbox: self,
                notify,
            },
        );
        if incoming.has_ended() {
            self.fabric.watch(from, false, false);
        }
        match result {
            Ok(false) => return false,
            Ok(true) => link.heard.store(true, Relaxed),
            Err(broken) => self.lose(from, broken.to_string()),
        }
        true
    }

    fn note(&self, from: u32, notice: Notice) {
        match notice {
            Notice::Control(bytes) => self.events.push(Event::Message(Message {
                from,
                to: self.node,
                bytes,
            })),
            Notice::Lost(loss) if loss.node.max(loss.reporter) < self.nodes() => self.record(loss),
            Notice::Lost(_) => self.lose(from, "it named a node that is not in the job".into()),
            Notice::Goodbye => {
                self.link(from).gone.store(true, Relaxed);
                self.events.push(Event::Left(from));
            }
        }
    }

    /// Queues what `add` adds, and writes all that the link will take.
    pub(crate) fn write_now(&self, peer: u32, add: impl FnOnce(&mut Outgoing)) {
        let mut sending = self.link(peer).sending.lock();
        add(&mut sending.outgoing);
        self.write(peer, sending);
    }

    fn write(&self, peer: u32, mut sending: MutexGuard<'_, Sending>) {
        let link = self.link(peer);
        let mut returned = Vec::new();
        let blocked = !sending.outgoing.write(&*link.wire, &mut returned);
        if blocked != std::mem::replace(&mut sending.blocked, blocked) {
            self.fabric.watch(peer, !link.gone.load(Relaxed), blocked);
        }
        if blocked {
            self.list(peer, &mut sending);
        }
        // Dropping bulk data calls into the engine, which may send.
        drop(sending);
        drop(returned);
    }

    fn list(&self, peer: u32, sending: &mut Sending) {
        if !std::mem::replace(&mut sending.listed, true) {
            let mut unwritten = self.unwritten.lock();
            unwritten.push(peer);
            self.any_unwritten.store(true, SeqCst);
            self.progress.rouse();
        }
    }

    fn write_unwritten(&self) {
        if !self.has_unwritten() {
            return;
        }
        let peers = {
            let mut unwritten = self.unwritten.lock();
            self.any_unwritten.store(false, Relaxed);
            std::mem::take(&mut *unwritten)
        };
        for peer in peers {
            let mut sending = self.link(peer).sending.lock();
            sending.listed = false;
            self.write(peer, sending);
        }
    }

    /// Whether all that was queued for `peer` has been written.
    pub(crate) fn is_flushed(&self, peer: u32) -> bool {
        let sending = self.link(peer).sending.lock();
        !sending.listed && !sending.blocked
    }
}

impl Links for Network {
    fn send(&self, node: u32, header: &[u8], payload: Source<'_>) {
        let busy = self
            .engine
            .get()
            .is_some_and(|engine| (engine.more_may_follow)());
        let mut sending = self.link(node).sending.lock();
        let wire = &*self.link(node).wire;
        let in_place = payload
            .span()
            .filter(|span| span.len() > COPIED_BYTES && wire.gathers());
        if in_place.is_some_and(|span| {
            !sending.blocked && sending.outgoing.write_through(wire, header, span)
        }) {
            return self.write(node, sending);
        }
        sending
            .outgoing
            .push(Kind::Data, header.len() + payload.len(), |queue| {
                queue.extend_from_slice(header);
                payload.append_to(queue);
            });
        if sending.blocked {
            return;
        }
        if busy {
            let now = Instant::now();
            let in_burst = sending.listed
                || sending
                    .last_busy_write
                    .is_some_and(|then| now - then < BURST);
            if in_burst && sending.outgoing.queued() < BATCH_BYTES {
                return self.list(node, &mut sending);
            }
            sending.last_busy_write = Some(now);
        }
        self.write(node, sending);
    }

    fn send_bulk(&self, node: u32, bulk: Box<dyn Bulk>) {
        self.write_now(node, |outgoing| outgoing.send_bulk(bulk));
    }
}

/// Looks for the engine at each frame, since the frame may be the answer to its being attached.
impl Inbox for Network {
    fn receive(&self, from: u32, frame: &[u8]) -> Result<(), FrameError> {
        self.inbox()?.receive(from, frame)
    }

    fn receive_piece(&self, from: u32, piece: &mut dyn Arriving) -> Result<(), FrameError> {
        self.inbox()?.receive_piece(from, piece)
    }
}

impl Network {
    fn inbox(&self) -> Result<&'static dyn Inbox, FrameError> {
        let engine = self.engine.get();
        engine
            .map(|engine| engine.inbox)
            .ok_or_else(|| FrameError("data before the job had started".into()))
    }
}
