//! The thread that serves the links while no worker does, and that sends and expects heartbeats.
//!
//! So a node whose ranks all compute is not taken for dead, its transfers go on, and a frame that
//! was left to share a write does not wait for long.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::Network;
use crate::frame::Kind;

/// How long the links may go without a poll before the keeper steps in.
const TICK: Duration = Duration::from_millis(1);

/// A node is lost when this many heartbeats in a row are missing.
const BEATS: u32 = 10;

pub(crate) struct Keeper {
    pub(crate) node_timeout: Duration,
    thread: OnceLock<Thread>,
    polled: AtomicBool,
    /// It sleeps until the next heartbeat, because a sleeping worker watches the links.
    napping: AtomicBool,
    stopped: AtomicBool,
}

impl Keeper {
    pub(crate) fn new(node_timeout: Duration) -> Self {
        Self {
            node_timeout,
            thread: OnceLock::new(),
            polled: AtomicBool::new(false),
            napping: AtomicBool::new(false),
            stopped: AtomicBool::new(false),
        }
    }

    pub(crate) fn start(network: Arc<Network>) -> std::io::Result<()> {
        let keep = move || network.keeper.run(&network);
        thread::Builder::new()
            .name("links".into())
            .spawn(keep)
            .map(drop)
    }

    #[inline]
    pub(crate) fn note_poll(&self) {
        // Spinning workers share the line, so it is written once a tick.
        if !self.polled.load(Relaxed) {
            self.polled.store(true, Relaxed);
        }
    }

    /// Called when a frame is left unwritten, or a sleeping worker stops watching the links.
    pub(crate) fn rouse(&self) {
        if self.napping.load(SeqCst)
            && let Some(thread) = self.thread.get()
        {
            thread.unpark();
        }
    }

    pub(crate) fn stop(&self) {
        self.stopped.store(true, SeqCst);
        self.rouse();
    }

    fn run(&self, network: &Network) {
        self.thread.get_or_init(thread::current);
        let interval = self.node_timeout / BEATS;
        let mut last_beat = Instant::now();
        // Silence counts from a node's first word: until then it may still be linking to others.
        let mut missed = vec![None; network.nodes() as usize];
        let may_nap = || network.sleepers.have_watcher() && !network.has_unwritten();
        while !self.stopped.load(SeqCst) {
            if self.polled.swap(false, Relaxed) {
                thread::sleep(TICK);
            } else if may_nap() {
                self.napping.store(true, SeqCst);
                if may_nap() {
                    thread::park_timeout(interval.saturating_sub(last_beat.elapsed()));
                }
                self.napping.store(false, SeqCst);
            } else if !network.serve() {
                network.fabric.wait(None, Some(TICK));
            }
            // Beats are counted, not seconds, so a job that is suspended as a whole can resume.
            if last_beat.elapsed() >= interval {
                network.serve();
                self.beat(network, &mut missed);
                last_beat = Instant::now();
            }
        }
    }

    fn beat(&self, network: &Network, missed: &mut [Option<u32>]) {
        for peer in network.peers() {
            let (link, missed) = (network.link(peer), &mut missed[peer as usize]);
            if link.gone.load(Relaxed) {
                continue;
            }
            network.write_now(peer, |outgoing| outgoing.push_bytes(Kind::Heartbeat, &[]));
            *missed = if link.heard.swap(false, Relaxed) {
                Some(0)
            } else {
                missed.map(|beats| beats + 1)
            };
            if *missed == Some(BEATS) {
                network.lose(
                    peer,
                    format!("nothing was heard from it for {:?}", self.node_timeout),
                );
            }
        }
    }
}
