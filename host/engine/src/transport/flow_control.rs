//! Keeps senders from running far ahead of their receivers.
//!
//! A standard send of up to [`EAGER_LIMIT`] never needs its receive. But it is *deferred*, and
//! waits for that receive anyway, while its sender or its receiver has much unreceived, or if it is
//! faster by rendezvous. A program that works with synchronous sends is only paced by that.
//! One that relies on buffering stalls; its deferred sends are then buffered after all, and each of
//! their senders is granted room for more.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Weak};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use super::{Attachment, EAGER_LIMIT};
use crate::account::{Account, Charge};
use crate::transport::remote::Hold;
use crate::transport::{Endpoint, Node};

/// What one rank may have been sent and not have received, before sends to it are deferred.
const BACKLOG_BYTES: usize = 4 << 20;

/// A rank's deferred sends, oldest first.
#[derive(Default)]
pub(crate) struct Deferred(Mutex<Sends>);

#[derive(Default)]
struct Sends {
    payloads: VecDeque<Weak<Attachment>>,
    /// For how many looks none of the rank's messages has been received.
    stalled: usize,
    /// What it had unreceived at the last look; none if a deferred send has been received since.
    unreceived: Option<usize>,
}

impl Sends {
    fn oldest(&mut self) -> Option<Arc<Attachment>> {
        loop {
            if let Some(payload) = self.payloads.front()?.upgrade() {
                return Some(payload);
            }
            self.payloads.pop_front();
            self.unreceived = None;
        }
    }

    /// Completes sends, for as long as they are within what their rank has been granted.
    fn buffer_granted(&mut self, account: &'static Account) {
        while account.is_within_grant()
            && let Some(oldest) = self.oldest()
        {
            self.payloads.pop_front();
            (oldest.payload().into_iter()).for_each(|payload| payload.buffer(account));
        }
    }
}

impl Endpoint {
    /// Notes a send that waits for its receiver although it need not.
    pub(super) fn defer(&'static self, payload: &Arc<Attachment>) {
        let mut sends = self.deferred.0.lock();
        sends.oldest();
        // An old send that stays must not make the list grow with those that have ended.
        if sends.payloads.len() == sends.payloads.capacity() {
            sends.payloads.retain(|payload| payload.strong_count() > 0);
            let room = sends.payloads.len();
            sends.payloads.reserve(room);
        }
        sends.payloads.push_back(Arc::downgrade(payload));
        sends.buffer_granted(&self.account);
    }

    fn has_deferred_sends(&self) -> bool {
        self.account.may_buffer() && self.deferred.0.lock().oldest().is_some()
    }
}

/// The whole seconds of the job's time at which stalled senders were last looked for.
#[derive(Default)]
pub(crate) struct LastLook(AtomicU64);

impl Node {
    /// Whether [`Self::buffer_deferred_sends`] would do anything.
    pub fn has_deferred_sends(&self) -> bool {
        self.endpoints().any(Endpoint::has_deferred_sends)
    }

    /// For a job in which no rank can go on: lets each rank that has deferred sends have twice as
    /// much unreceived. False if there is none, so that the job has deadlocked.
    pub fn buffer_deferred_sends(&'static self) -> bool {
        let senders = self.endpoints();
        let senders = senders.filter(|sender| sender.has_deferred_sends());
        let buffer = |sender: &'static Endpoint| {
            let account = &sender.account;
            account.grant(2 * account.unreceived().max(EAGER_LIMIT));
            sender.deferred.0.lock().buffer_granted(account);
        };
        senders.map(buffer).count() > 0
    }

    /// To be called often with the job's time. Ranks that poll, or that wait for each other outside
    /// MPI, never look stuck, so a sender is also granted room for each second in which none of its
    /// messages is received. That depends on its longest wait, not on how many it has had.
    pub fn buffer_stalled_sends(&'static self, now: Duration) {
        if self.last_look.0.swap(now.as_secs(), Relaxed) == now.as_secs() {
            return;
        }
        for sender in self.endpoints() {
            let (account, mut sends) = (&sender.account, sender.deferred.0.lock());
            let unreceived = sends.oldest().map(|_| account.unreceived());
            let is_stalled = sends.unreceived.is_some() && unreceived >= sends.unreceived;
            sends.stalled = if is_stalled { sends.stalled + 1 } else { 0 };
            sends.unreceived = unreceived;
            account.grant(sends.stalled * account.limits.run_ahead / 2);
            sends.buffer_granted(account);
        }
    }
}

/// The copies that wait for one rank to receive them.
#[derive(Default)]
pub(crate) struct Backlog {
    bytes: CachePadded<AtomicUsize>,
    /// Senders read this, which seldom changes.
    is_full: AtomicBool,
    /// The other nodes that have been told that it is full.
    warned: Mutex<Vec<u32>>,
}

impl Backlog {
    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.is_full.load(Relaxed)
    }
}

/// Keeps a copy of a message on its sender's account and in its receiver's backlog.
pub(crate) struct Unreceived {
    node: &'static Node,
    receiver: u32,
    bytes: u32,
    _debit: Debit,
}

#[expect(dead_code, reason = "each is held for what dropping it does")]
enum Debit {
    Local(Charge),
    Remote(Hold),
}

impl Node {
    /// Accounts for a copy of `len` bytes, at most [`EAGER_LIMIT`], for a rank of this node.
    pub(crate) fn unreceived(&'static self, sender: u32, receiver: u32, len: usize) -> Unreceived {
        let (backlog, bytes) = (self.backlog(receiver), len + super::MESSAGE_OVERHEAD);
        if backlog.bytes.fetch_add(bytes, AcqRel) > BACKLOG_BYTES && !backlog.is_full() {
            backlog.is_full.store(true, Relaxed);
        }
        let debit = match self.endpoint(sender) {
            Some(sender) => Debit::Local(sender.account.record(bytes)),
            None => {
                if backlog.is_full() {
                    self.warn(self.placement().node_of(sender), receiver);
                }
                Debit::Remote(self.remote().hold(sender, bytes))
            }
        };
        Unreceived {
            node: self,
            receiver,
            bytes: bytes as u32,
            _debit: debit,
        }
    }

    fn backlog(&self, rank: u32) -> &Backlog {
        let endpoint = self.endpoint(rank);
        &endpoint
            .expect("a copy is kept where it is received")
            .backlog
    }

    #[cold]
    fn warn(&self, node: u32, receiver: u32) {
        let backlog = self.backlog(receiver);
        let mut warned = backlog.warned.lock();
        if backlog.is_full() && !warned.contains(&node) {
            warned.push(node);
            self.remote().tell_backlog(node, receiver, true);
        }
    }
}

impl Drop for Unreceived {
    fn drop(&mut self) {
        let (backlog, bytes) = (self.node.backlog(self.receiver), self.bytes as usize);
        let left = backlog.bytes.fetch_sub(bytes, AcqRel) - bytes;
        if left < BACKLOG_BYTES / 2 && backlog.is_full() {
            let mut warned = backlog.warned.lock();
            backlog.is_full.store(false, Relaxed);
            for node in warned.drain(..) {
                self.node.remote().tell_backlog(node, self.receiver, false);
            }
        }
    }
}
