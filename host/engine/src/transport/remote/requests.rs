//! Requests to send: data that waits on another node, until it is received or withdrawn.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::frame::{Header, Kind};
use super::{FrameError, Remote};
use crate::transport::Attachment;

/// Less than a pending send is charged, so that its rank's share bounds the requests of a node.
const BYTES_PER_REQUEST: usize = 16;

/// One node's requests to send that nothing has claimed.
#[derive(Default)]
pub(super) struct Open(Mutex<FxHashSet<u64>>);

pub(crate) struct RequestToSend {
    pub(super) remote: &'static Remote,
    pub(super) node: u32,
    pub(super) id: u64,
    pub(crate) len: usize,
    claimed: AtomicBool,
    answered: AtomicBool,
}

impl RequestToSend {
    /// Makes it the receiver's; false if its sender has withdrawn it.
    pub(crate) fn claim(&self) -> bool {
        if self.remote.peer(self.node).open.0.lock().remove(&self.id) {
            self.claimed.store(true, Relaxed);
        }
        self.claimed.load(Relaxed)
    }

    pub(crate) fn is_withdrawn(&self) -> bool {
        !self.claimed.load(Relaxed) && !self.remote.peer(self.node).open.0.lock().contains(&self.id)
    }

    /// Leaves it to the caller to tell the sender how much is wanted.
    pub(super) fn accept(&self) {
        self.claim();
        self.answered.store(true, Relaxed);
    }
}

impl Drop for RequestToSend {
    /// As within a node, a sender gets back what its receiver drops.
    fn drop(&mut self) {
        if !*self.answered.get_mut() && self.claim() {
            self.remote
                .signal(self.node, Header::new(Kind::LastClearToSend, self.id, 0));
        }
    }
}

impl Remote {
    pub(super) fn accept_request_to_send(
        &'static self,
        from: u32,
        header: &Header,
        len: usize,
    ) -> Result<(), FrameError> {
        let (envelope, id) = (header.envelope, header.id);
        self.check_envelope(from, &envelope)?;
        let endpoint = self.endpoint(header.rank)?;
        let most = (self.node.config.memory_share / BYTES_PER_REQUEST)
            .saturating_mul(self.node.placement().ranks_of(from).len() + self.node.slots.len());
        let mut open = self.peer(from).open.0.lock();
        if open.len() >= most || !open.insert(id) {
            return Err("one request to send twice, or more than its ranks can make".into());
        }
        drop(open);
        let rts = RequestToSend {
            remote: self,
            node: from,
            id,
            len,
            claimed: false.into(),
            answered: false.into(),
        };
        endpoint.post(envelope, Some(Arc::new(Attachment::RequestToSend(rts))));
        Ok(())
    }

    pub(super) fn accept_withdrawal(&self, from: u32, id: u64) -> Result<(), FrameError> {
        let was_open = self.peer(from).open.0.lock().remove(&id);
        if was_open {
            self.signal(from, Header::new(Kind::Withdrawn, id, 0));
        }
        Ok(())
    }
}
