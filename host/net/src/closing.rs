//! How links end: in good order, or with the loss of a node.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use wasmpi_engine::MAX_FRAME;

use crate::frame::Kind;
use crate::{Event, Loss, Network};

/// How long the news of a loss may take to leave this node.
const FLUSH_AFTER_LOSS: Duration = Duration::from_millis(500);

impl Network {
    /// Gives up on `node`, and tells every other, so that all name the same one.
    pub fn lose(&self, node: u32, cause: String) {
        let reporter = self.node();
        self.record(Loss {
            node,
            reporter,
            cause,
        });
    }

    pub(crate) fn record(&self, mut loss: Loss) {
        if loss.node != self.node() {
            self.link(loss.node).gone.store(true, Relaxed);
        }
        loss.cause
            .truncate(loss.cause.floor_char_boundary(MAX_FRAME / 2));
        if self.loss.set(loss.clone()).is_err() {
            return;
        }
        self.lifeline.note_stray();
        // Each node repeats it, so that none takes the end of this node for the first loss.
        let body = rmp_serde::to_vec(&loss).expect("a loss is plain data");
        for peer in self.peers() {
            self.write_now(peer, |outgoing| outgoing.push_bytes(Kind::Lost, &body));
        }
        self.events.push(Event::Lost(loss));
    }

    /// Says goodbye, and waits for every other node to do so: closing a socket with input still
    /// to come would throw away this node's last output. After a loss it does not wait.
    pub fn close(&self) {
        for peer in self.peers() {
            self.write_now(peer, |outgoing| outgoing.push_bytes(Kind::Goodbye, &[]));
        }
        let began = Instant::now();
        let in_good_order = loop {
            self.serve();
            let lost = self.loss.get().map(|loss| loss.node);
            let has_left = |peer| lost.is_some() || self.link(peer).gone.load(Relaxed);
            let mut peers = self.peers().filter(|&peer| Some(peer) != lost);
            if peers.all(|peer| has_left(peer) && self.is_flushed(peer)) {
                break lost.is_none();
            }
            if began.elapsed() > lost.map_or(self.node_timeout, |_| FLUSH_AFTER_LOSS) {
                break false;
            }
            self.fabric.wait(None, Some(Duration::from_millis(1)));
        };
        self.progress.stop();
        if in_good_order {
            self.fabric.finish(self.node_timeout);
        }
    }
}
