//! Data that receivers read where it lies, and the lease that keeps its sender waiting meanwhile.

use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, OnceLock};

use wasmpi_marshal::{Buffer, PeerBuffer};

use super::flow_control::Unreceived;
use super::{Attachment, Envelope, MESSAGE_OVERHEAD, PacketType, Port};
use crate::account::{Account, Charge};
use crate::transport::Endpoint;

pub(crate) struct Payload {
    original: PeerBuffer,
    /// A copy that receivers read instead. Until the first has looked, one can still be made.
    copy: OnceLock<Option<Box<(PeerBuffer, Charge)>>>,
    /// Set by the receive that matches it, or by the sender that cancels it.
    claimed: AtomicBool,
    pub(crate) lease: Option<Lease>,
    _expense: Option<Expense>,
}

/// What pays for the memory that a payload lies in.
#[expect(dead_code, reason = "each is held for what dropping it does")]
pub(crate) enum Expense {
    Charge(Charge),
    Unreceived(Unreceived),
    /// Room in a buffer that the guest has attached.
    Room(Arc<dyn Send + Sync>),
}

impl Payload {
    /// `lease` is for data that its sender waits to have back, and `charge` for a host copy.
    pub(crate) fn wrap(
        data: impl Into<PeerBuffer>,
        lease: Option<Lease>,
        charge: Option<Charge>,
    ) -> Arc<Attachment> {
        Self::with_expense(data, lease, charge.map(Expense::Charge))
    }

    pub(crate) fn with_expense(
        data: impl Into<PeerBuffer>,
        lease: Option<Lease>,
        expense: Option<Expense>,
    ) -> Arc<Attachment> {
        Arc::new(Attachment::Payload(Self {
            original: data.into(),
            copy: OnceLock::new(),
            claimed: AtomicBool::new(false),
            lease,
            _expense: expense,
        }))
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.original.len()
    }

    /// For a receiver. Unless it has been copied, its sender now has to wait until it is dropped.
    #[inline]
    pub(crate) fn data(&self) -> &PeerBuffer {
        let copy = self.copy.get_or_init(|| None).as_ref();
        copy.map_or(&self.original, |copy| &copy.0)
    }

    /// For the sender, before its call returns.
    pub(super) fn original(&self) -> &PeerBuffer {
        &self.original
    }

    /// The rank that waits to have [`Self::data`] back.
    #[inline]
    pub(crate) fn sender(&self) -> Option<&'static Endpoint> {
        let lease = self.lease.as_ref().filter(|_| !self.is_copied());
        lease.map(|lease| lease.owner)
    }

    fn is_copied(&self) -> bool {
        matches!(self.copy.get(), Some(Some(_)))
    }

    /// Has receivers read a copy, unless one of them is already reading the original.
    pub(super) fn make_copy(&self, account: &'static Account) {
        if self.copy.get().is_none() {
            let copy = Buffer::from_vec(self.original.source().to_vec());
            let charge = account.record(copy.len() + MESSAGE_OVERHEAD);
            self.copy
                .get_or_init(|| Some(Box::new((copy.into(), charge))));
        }
    }

    /// Completes its send now, if it can be copied. Any thread may call it.
    pub(super) fn buffer(&self, account: &'static Account) {
        self.make_copy(account);
        if let Some(lease) = self.lease.as_ref().filter(|_| self.is_copied())
            && lease.change(HELD, RELEASED)
        {
            lease.tell(PacketType::RELEASED);
        }
    }

    /// Whether the caller is the first to claim it.
    pub(crate) fn claim(&self) -> bool {
        !self.claimed.swap(true, AcqRel)
    }

    pub(crate) fn is_claimed(&self) -> bool {
        self.claimed.load(Acquire)
    }
}

/// Keeps a request from completing while others may read its buffer.
pub(crate) struct Lease {
    pub(crate) owner: &'static Endpoint,
    /// Its request, and the world rank that made it.
    request: u32,
    rank: u32,
    state: AtomicU8,
}

/// The states of a lease, which tells its request of its end exactly once.
const HELD: u8 = 0;
const CANCELLING: u8 = 1;
const CANCELLED: u8 = 2;
const RELEASED: u8 = 3;

impl Lease {
    pub(crate) fn new(port: &Port, request: u32) -> Self {
        Self {
            owner: port.endpoint,
            request,
            rank: port.world_rank,
            state: AtomicU8::new(HELD),
        }
    }

    fn change(&self, from: u8, to: u8) -> bool {
        (self.state.compare_exchange(from, to, AcqRel, Acquire)).is_ok()
    }

    /// For a sender that tries to cancel. False if it has tried before, or its send is complete.
    pub(crate) fn begin_cancelling(&self) -> bool {
        self.change(HELD, CANCELLING)
    }

    /// For a cancelled send, whose request no longer waits. Its packet may stay queued for ever, so
    /// that is charged in the request's stead. False if the sender is not cancelling.
    pub(crate) fn void(&self) -> bool {
        let is_void = self.change(CANCELLING, CANCELLED);
        if is_void {
            self.owner.account.borrow(MESSAGE_OVERHEAD);
        }
        is_void
    }

    /// As [`Self::void`], from any thread: completes the request as cancelled.
    pub(crate) fn cancel(&self) -> bool {
        self.void()
            .then(|| self.tell(PacketType::WITHDRAWN))
            .is_some()
    }

    fn tell(&self, kind: PacketType) {
        let envelope = Envelope {
            sender: self.rank,
            ..Envelope::control(kind, self.request)
        };
        self.owner.post(envelope, None);
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        match *self.state.get_mut() {
            CANCELLED => self.owner.account.repay(MESSAGE_OVERHEAD),
            RELEASED => {}
            _ => self.tell(PacketType::RELEASED),
        }
    }
}
