//! A long copy that its receiver invites the sender, who is waiting anyway, to work on.
//!
//! Where the sender is the better [`Copier`], a plain copy is left to it, and data that is scattered
//! or converted goes through a [bounce buffer](super::bounce_buffer). Otherwise both work on it,
//! each from its own end.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;
use wasmpi_marshal::{Buffer, Codec, Delivery, Memory, PeerBuffer, Representation, Source};

use super::Port;
use super::copier::Copier;
use super::parts::Parts;
use super::sync::{AtomicBool, Ordering, SpinLock};
use crate::transport::Endpoint;

/// From here up, it is worth waking a sender that sleeps.
const WAKING_BYTES: usize = 1 << 20;
const MOST_PARTS: usize = 1 << 12;

/// What to copy where.
pub(crate) struct Transfer {
    pub(crate) from: PeerBuffer,
    /// Which of its packed bytes.
    pub(crate) bytes: Range<usize>,
    pub(crate) representation: Representation,
    pub(crate) codec: Codec,
    pub(crate) to: PeerBuffer,
}

impl Transfer {
    pub(crate) fn whole(
        from: &PeerBuffer,
        representation: Representation,
        codec: Codec,
        to: &Buffer,
    ) -> Self {
        Self {
            from: from.clone(),
            bytes: 0..from.len(),
            representation,
            codec,
            to: to.clone().into(),
        }
    }

    fn source(&self) -> Source<'_> {
        self.from.source().slice(self.bytes.start, self.bytes.len())
    }

    fn is_plain(&self) -> bool {
        self.to.is_contiguous() && !self.codec.is_heterogeneous()
    }
}

struct CooperativeCopy {
    transfer: Transfer,
    parts: Parts,
    /// What a conversion came to: the same for every part, unless one has failed.
    converted: Mutex<Option<Delivery>>,
}

impl CooperativeCopy {
    /// For the receiver, whose memory is `own`, or for a helper.
    fn copy(&self, part: u32, own: &Memory) {
        let transfer = &self.transfer;
        let to = transfer.to.writable_by(own);
        let delivery = transfer.codec.deliver_part(
            transfer.source(),
            transfer.representation,
            to.expect("only who may write it is invited"),
            part as usize,
            self.parts.count() as usize,
        );
        if transfer.codec.is_heterogeneous() {
            let mut converted = self.converted.lock();
            if converted.is_none() || delivery.error.is_some() {
                *converted = Some(delivery);
            }
        }
    }
}

/// The copies that a rank is invited to. They bypass its mailbox, since it must see them while it
/// waits for a copy of its own, in the middle of serving a packet.
pub(crate) struct Invitations {
    are_any: AtomicBool,
    copies: SpinLock<SmallVec<[Arc<CooperativeCopy>; 2]>>,
}

impl Invitations {
    pub(crate) fn new() -> Self {
        Self {
            are_any: AtomicBool::new(false),
            copies: SpinLock::new(SmallVec::new()),
        }
    }

    #[inline]
    pub(crate) fn are_any(&self) -> bool {
        self.are_any.load(Ordering::Relaxed)
    }

    fn change<R>(&self, change: impl FnOnce(&mut SmallVec<[Arc<CooperativeCopy>; 2]>) -> R) -> R {
        self.copies.with(|copies| {
            let result = change(copies);
            self.are_any.store(!copies.is_empty(), Ordering::Relaxed);
            result
        })
    }

    /// Works on the oldest, if there is one.
    #[inline]
    pub(crate) fn accept(&self) {
        if self.are_any() {
            self.accept_oldest();
        }
    }

    #[inline(never)]
    fn accept_oldest(&self) {
        if let Some(copy) = self.change(|copies| (!copies.is_empty()).then(|| copies.remove(0))) {
            copy.parts.help(|part| copy.copy(part, Memory::NONE));
        }
    }
}

/// A copy that another rank may be working on. It must be finished before the guest goes on.
#[must_use]
pub(crate) struct Underway<'a> {
    copy: Arc<CooperativeCopy>,
    own: &'a Memory,
    /// The caller's own invitations, if they are worth stopping for.
    invitations: Option<&'a Invitations>,
    sender: Option<&'a Endpoint>,
}

impl Port {
    /// Whether a copy of so many bytes is one for [`Self::begin_copy`].
    #[inline]
    pub(crate) fn is_worth_cooperating(&self, bytes: usize) -> bool {
        bytes >= self.node.copier.get().cooperative_bytes() && self.node.has_core_per_rank()
    }

    /// Does a transfer into the caller's own memory, with the help of the rank whose data it is.
    pub(crate) fn copy_long(&self, transfer: Transfer, sender: Option<&Endpoint>) -> Delivery {
        let bounces = sender.filter(|_| !transfer.is_plain());
        bounces
            .and_then(|sender| self.deliver_in_chunks(&transfer, sender))
            .unwrap_or_else(|| self.begin_copy(transfer, sender).finish())
    }

    /// Starts a copy into memory that the caller may write. `sender` is the rank whose memory holds
    /// the data. Without one, or if it is a component, the caller works alone.
    pub(crate) fn begin_copy<'a>(
        &'a self,
        transfer: Transfer,
        sender: Option<&'a Endpoint>,
    ) -> Underway<'a> {
        let sender = sender.filter(|sender| !std::ptr::eq(*sender, self.endpoint));
        let sender = sender.filter(|_| transfer.to.writable().is_some());
        let copier = self.node.copier.get();
        let defers = copier == Copier::Sender && sender.is_some() && transfer.is_plain();
        let len = transfer.bytes.len();
        let parts = len
            .div_ceil(copier.part_bytes())
            .clamp(if transfer.is_plain() { 1 } else { 2 }, MOST_PARTS);
        let copy = Arc::new(CooperativeCopy {
            transfer,
            parts: Parts::new(parts as u32, defers),
            converted: Mutex::new(None),
        });
        if let Some(sender) = sender {
            let invitation = copy.clone();
            sender.invitations.change(|copies| copies.push(invitation));
            if len >= WAKING_BYTES {
                sender.nudge();
            }
        }
        Underway {
            copy,
            own: self.memory(),
            invitations: (copier == Copier::Sender).then_some(&*self.endpoint.invitations),
            sender,
        }
    }
}

impl Underway<'_> {
    pub(crate) fn finish(self) -> Delivery {
        let Self {
            copy,
            own,
            invitations,
            sender,
        } = self;
        let transfer = &copy.transfer;
        let meanwhile = || invitations.into_iter().for_each(Invitations::accept);
        copy.parts.finish(|part| copy.copy(part, own), meanwhile);
        if let Some(sender) = sender.filter(|_| !copy.parts.has_helper()) {
            let withdraw = |copies: &mut SmallVec<_>| copies.retain(|it| !Arc::ptr_eq(it, &copy));
            sender.invitations.change(withdraw);
        }
        let converted = transfer
            .codec
            .is_heterogeneous()
            .then(|| copy.converted.lock().take());
        converted
            .flatten()
            .unwrap_or_else(|| Delivery::of(transfer.bytes.len(), transfer.to.len()))
    }
}
