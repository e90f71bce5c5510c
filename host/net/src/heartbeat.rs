//! The thread that sends and expects heartbeats.
//!
//! It never reads a link, since the site's MPI can hold a reader for as long as a sender is frozen.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use crate::Network;
use crate::frame::Kind;

/// A node is lost when this many heartbeats in a row are missing. Beats are counted, not seconds,
/// so a job that is suspended as a whole can resume.
const BEATS: u32 = 10;

pub(crate) fn start(network: Arc<Network>) -> std::io::Result<()> {
    let run = move || {
        // Silence counts from a node's first word: until then it may still be linking to others.
        let mut missed = vec![None; network.nodes() as usize];
        loop {
            thread::sleep(network.node_timeout / BEATS);
            if network.progress.has_stopped() {
                return;
            }
            for peer in network.peers() {
                beat(&network, peer, &mut missed[peer as usize]);
            }
        }
    };
    let thread = thread::Builder::new().name("heartbeat".into());
    thread.spawn(run).map(drop)
}

fn beat(network: &Network, peer: u32, missed: &mut Option<u32>) {
    let link = network.link(peer);
    if link.gone.load(Relaxed) {
        return;
    }
    network.write_now(peer, |outgoing| outgoing.push_bytes(Kind::Heartbeat, &[]));
    *missed = match link.heard.swap(false, Relaxed) {
        true => Some(0),
        false => missed.map(|beats| beats + 1),
    };
    if *missed == Some(BEATS) {
        let silence = network.node_timeout;
        network.lose(peer, format!("nothing was heard from it for {silence:?}"));
    }
}
