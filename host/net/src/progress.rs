//! The thread that serves the links while no worker does.
//!
//! So a node whose ranks all compute still hears the others, its transfers go on, and a frame that
//! was left to share a write does not wait for long.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::Network;

/// How long the links may go without a poll before this thread steps in.
const TICK: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(crate) struct ProgressThread {
    thread: OnceLock<Thread>,
    polled: AtomicBool,
    /// It sleeps until it is roused, because a sleeping worker watches the links.
    napping: AtomicBool,
    stopped: AtomicBool,
}

impl ProgressThread {
    pub(crate) fn start(network: Arc<Network>) -> std::io::Result<()> {
        let serve = move || network.progress.run(&network);
        thread::Builder::new()
            .name("links".into())
            .spawn(serve)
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

    pub(crate) fn has_stopped(&self) -> bool {
        self.stopped.load(SeqCst)
    }

    fn run(&self, network: &Network) {
        self.thread.get_or_init(thread::current);
        let may_nap = || network.sleepers.have_watcher() && !network.has_unwritten();
        while !self.has_stopped() {
            if self.polled.swap(false, Relaxed) {
                thread::sleep(TICK);
            } else if may_nap() {
                self.napping.store(true, SeqCst);
                if may_nap() && !self.has_stopped() {
                    thread::park();
                }
                self.napping.store(false, SeqCst);
            } else if !network.serve() {
                network.fabric.wait(None, Some(TICK));
            }
        }
    }
}
