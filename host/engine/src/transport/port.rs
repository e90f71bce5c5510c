//! A rank's own end of the transport, and the choice of a path for what it sends.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use wasmpi_marshal::{Buffer, Codec, Memory, Source};

use super::mailbox::Reader;
use super::{
    Arrival, Attachment, Contents, EAGER_LIMIT, Endpoint, Envelope, Expense, Lease,
    MESSAGE_OVERHEAD, Node, Packet, Payload, Piece, SHORT_BYTES, may_be_converted,
};
use crate::account::Charge;
use crate::error::Result;

/// A sender waits for room in a mailbox until its reader has stood still for so many looks, or for
/// some milliseconds in all. Each look takes a line from that reader.
const FRUITLESS_RETRIES: u32 = 6;
const MOST_RETRIES: u32 = 4096;
const SPINS_BETWEEN_RETRIES: u32 = 64;

pub(crate) struct Port {
    pub(super) node: &'static Node,
    pub(crate) endpoint: &'static Endpoint,
    pub(super) world_rank: u32,
    /// Taken out while a packet is being dispatched.
    pub(crate) reader: RefCell<Option<Box<Reader<Packet>>>>,
    /// Set whenever a packet is read.
    pub(crate) has_read: Cell<bool>,
    /// Its guest's, once that has been instantiated.
    pub(crate) bound_memory: OnceCell<Memory>,
    /// Where senders put what this rank combines, scatters or converts.
    pub(super) bounce_buffer: OnceCell<Buffer>,
    /// Set when a receiver's mailbox was full: that rank should run before this one goes on.
    pub(crate) congested: Cell<bool>,
    /// The long data that it has received since it last told the node's choice of copier.
    unreported_bytes: Cell<usize>,
}

impl Port {
    pub(crate) fn new(node: &'static Node, world_rank: u32) -> Self {
        let endpoint = (node.endpoint(world_rank)).expect("a rank is made on its own node");
        let reader = endpoint.vacant_reader.lock().take();
        Self {
            node,
            endpoint,
            reader: (reader.or_else(|| Some(Box::new(endpoint.mailbox.reader())))).into(),
            has_read: Cell::new(false),
            world_rank,
            bound_memory: OnceCell::new(),
            bounce_buffer: OnceCell::new(),
            congested: Cell::new(false),
            unreported_bytes: Cell::new(0),
        }
    }

    /// Its guest's memory, which is empty until one is bound.
    #[inline(always)]
    pub(crate) fn memory(&self) -> &Memory {
        self.bound_memory.get().unwrap_or(Memory::NONE)
    }

    /// Sends a copy of `data` to a world rank, unless it is too long or either rank has too much
    /// unreceived. Then the caller uses a rendezvous instead.
    #[inline(always)]
    pub(crate) fn try_send_copy(&self, to: u32, envelope: Envelope, data: Source<'_>) -> bool {
        let Some(endpoint) = self.node.endpoint(to) else {
            return self.try_send_remote(to, envelope, data);
        };
        let account = &self.endpoint.account;
        if !self.is_short(data.len(), to) || !account.may_run_ahead(|| endpoint.backlog.is_full()) {
            return false;
        }
        if !endpoint.try_post(envelope, None, data) && !self.retry(endpoint, envelope, data) {
            self.overflow(to, envelope, data);
        }
        true
    }

    #[inline(always)]
    fn is_short(&self, bytes: usize, to: u32) -> bool {
        bytes <= SHORT_BYTES
            || bytes <= self.node.copier.get().ring_bytes()
                && self.node.worker_of(to) != self.node.worker_of(self.world_rank)
    }

    /// A receiver on another core is probably emptying its mailbox, and overflow would slow it down.
    #[cold]
    fn retry(&self, to: &Endpoint, envelope: Envelope, data: Source<'_>) -> bool {
        if !self.node.has_core_per_rank()
            || std::ptr::eq(to, self.endpoint)
            || to.mailbox.has_overflowed()
        {
            return false;
        }
        let (mut read, mut fruitless) = (to.mailbox.items_read(), 0);
        for _ in 0..MOST_RETRIES {
            (0..SPINS_BETWEEN_RETRIES).for_each(|_| std::hint::spin_loop());
            if to.try_post(envelope, None, data) {
                return true;
            }
            let before = std::mem::replace(&mut read, to.mailbox.items_read());
            fruitless = if read == before { fruitless + 1 } else { 0 };
            if fruitless == FRUITLESS_RETRIES {
                break;
            }
        }
        false
    }

    #[cold]
    fn overflow(&self, to: u32, envelope: Envelope, data: Source<'_>) {
        self.congested.set(true);
        self.send_attached(to, envelope, self.node.hold_copy(self.world_rank, to, data));
    }

    /// Sends a message by rendezvous. Short data for another core goes through the mailbox too,
    /// which a receive that is already posted reads instead.
    pub(crate) fn send_rendezvous(&self, to: u32, envelope: Envelope, attachment: Arc<Attachment>) {
        if let Some(endpoint) = self.node.endpoint(to)
            && let Some(data) = attachment.payload().map(Payload::original)
            && self.node.has_core_per_rank()
            && self.is_short(data.len(), to)
            && endpoint.try_post(envelope, Some(attachment.clone()), data.source())
        {
            return;
        }
        self.send_attached(to, envelope, attachment);
    }

    /// Sends a piece to a rank of this node that is waiting for it, and so needs no pacing.
    pub(crate) fn forward(&self, to: u32, Piece { packet, immediate }: &Piece) {
        let Some(endpoint) = self.node.endpoint(to) else {
            return;
        };
        if packet.attachment.is_some() {
            endpoint.mailbox.push(packet.clone());
        } else if !endpoint.try_post(packet.envelope, None, immediate[..].into()) {
            self.overflow(to, packet.envelope, immediate[..].into());
        }
    }

    pub(crate) fn send_attached(&self, to: u32, envelope: Envelope, attachment: Arc<Attachment>) {
        match self.node.endpoint(to) {
            Some(endpoint) => endpoint.post(envelope, Some(attachment)),
            None => self.node.remote().request_to_send(to, envelope, attachment),
        }
    }

    /// A copy of `data` in host memory, which nothing waits for.
    pub(crate) fn snapshot(&self, data: &Buffer) -> Result<Arc<Attachment>> {
        let (copy, charge) = self.copy(data)?;
        Ok(Payload::wrap(copy, None, Some(charge)))
    }

    fn copy(&self, data: &Buffer) -> Result<(Buffer, Charge)> {
        let held = data.len().saturating_add(MESSAGE_OVERHEAD);
        let charge = self.endpoint.account.charge(held)?;
        Ok((Buffer::from_vec(data.source().to_vec()), charge))
    }

    /// A payload that its sender waits for: a copy of `data` if that is `volatile`, about to be
    /// overwritten. What `codec` may have converted into host memory is charged too.
    pub(crate) fn leased(
        &self,
        data: Buffer,
        volatile: bool,
        codec: Codec,
        lease: impl FnOnce() -> Lease,
    ) -> Result<Arc<Attachment>> {
        let (data, charge) = if volatile {
            self.copy(&data)?
        } else if may_be_converted(&data, codec) {
            let charge = self.endpoint.account.charge(data.len())?;
            (data, charge)
        } else {
            return Ok(Payload::wrap(data, Some(lease()), None));
        };
        Ok(Payload::wrap(data, Some(lease()), Some(charge)))
    }

    /// The same for a send that need not wait for its receiver. Within the eager limit it is only
    /// deferred.
    pub(crate) fn deferrable(
        &self,
        data: Buffer,
        volatile: bool,
        codec: Codec,
        lease: impl FnOnce() -> Lease,
    ) -> Result<Arc<Attachment>> {
        let account = &self.endpoint.account;
        let is_eager = data.len() <= EAGER_LIMIT && account.may_buffer();
        // Careless programs reuse a short buffer before its send is complete.
        let is_copied = is_eager && (volatile || data.len() <= SHORT_BYTES);
        let attachment = self.leased(data, volatile && !is_copied, codec, lease)?;
        if let Some(payload) = attachment.payload().filter(|_| is_copied) {
            payload.make_copy(account);
        }
        if is_eager {
            self.endpoint.defer(&attachment);
        }
        Ok(attachment)
    }

    /// Keeps a packet that no operation wants yet, at its sender's expense.
    pub(crate) fn keep(&self, packet: Packet, immediate: &[u8]) -> Arrival {
        let (node, envelope) = (self.node, packet.envelope);
        let charge = || node.unreceived(envelope.sender, self.world_rank, immediate.len());
        Arrival {
            envelope,
            _charge: packet.attachment.is_none().then(charge),
            contents: Contents::new(packet.attachment, immediate),
        }
    }

    /// Counts long data that has come, by whose pace the node chooses its copier.
    #[inline(never)]
    pub(crate) fn count_long(&self, bytes: usize) {
        let bytes = self.unreported_bytes.get().saturating_add(bytes);
        let unreported = self.node.copier.report(self.world_rank, bytes);
        self.unreported_bytes.set(unreported);
    }
}

impl Node {
    /// A host copy of short data that did not fit the mailbox of a rank of this node.
    pub(super) fn hold_copy(
        &'static self,
        from: u32,
        to: u32,
        data: Source<'_>,
    ) -> Arc<Attachment> {
        let expense = Expense::Unreceived(self.unreceived(from, to, data.len()));
        Payload::with_expense(Buffer::from_vec(data.to_vec()), None, Some(expense))
    }
}
