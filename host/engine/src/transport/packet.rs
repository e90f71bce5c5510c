//! What travels between the ranks of a node.

use std::any::Any;
use std::sync::Arc;

use smallvec::SmallVec;
use wasmpi_marshal::{PeerBuffer, Representation, Source};

use super::Payload;
use super::flow_control::Unreceived;
use super::mailbox::{INLINE_BYTES, Pinned};
use super::tree::Deposit;
use crate::transport::Endpoint;
use crate::transport::remote::{Landing, RequestToSend};

/// Which part of the receiving rank a packet is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PacketType(pub(crate) u8);

impl PacketType {
    /// A point-to-point message.
    pub(crate) const MESSAGE: Self = Self(0);
    /// Nobody reads the buffer of the request in the tag any more.
    pub(crate) const RELEASED: Self = Self(1);
    /// The data of a remote message, for the receive in the tag.
    pub(crate) const FETCHED: Self = Self(2);
    /// Between the members of a window.
    pub(crate) const WINDOW: Self = Self(4);
    /// A partitioned send has been made, which the receiver pairs with a partitioned receive.
    pub(crate) const PAIRING: Self = Self(3);
    /// Between the members of a file, and from the disk.
    pub(crate) const FILE: Self = Self(5);
    /// Another node has forgotten the message of the send in the tag.
    pub(crate) const WITHDRAWN: Self = Self(15);
    /// From here up, the steps of a collective.
    pub(crate) const COLLECTIVE: Self = Self(16);

    /// Whether another node may send on it.
    #[inline]
    pub(crate) fn crosses_nodes(self) -> bool {
        matches!(
            self,
            Self::MESSAGE | Self::PAIRING | Self::WINDOW | Self::FILE
        ) || self.0 >= Self::COLLECTIVE.0
    }
}

/// Whom a packet is from and what it is about.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Envelope {
    pub(crate) context: u64,
    /// The sender's place in the communicator.
    pub(crate) source: u32,
    /// The user's tag, a collective's number, or a request, by packet type.
    pub(crate) tag: u32,
    /// The sender's rank in the world, or that of the rank whose request is in the tag.
    pub(crate) sender: u32,
    /// Which collective call the sender is in.
    pub(crate) signature: u16,
    pub(crate) kind: PacketType,
    pub(crate) representation: Representation,
}

impl Envelope {
    /// For a packet that belongs to no communicator.
    pub(crate) fn control(kind: PacketType, tag: u32) -> Self {
        Self {
            context: 0,
            source: 0,
            tag,
            sender: 0,
            signature: 0,
            kind,
            representation: Representation::WASM32,
        }
    }
}

/// One item of a mailbox. Its data is immediate, in the mailbox itself, or attached, or both.
#[derive(Clone)]
pub(crate) struct Packet {
    pub(crate) envelope: Envelope,
    pub(crate) attachment: Option<Arc<Attachment>>,
}

impl Packet {
    /// The data that came with it from this node.
    #[inline(always)]
    pub(crate) fn source<'a>(&'a self, immediate: &'a [u8]) -> Source<'a> {
        let payload = self.attachment.as_deref().and_then(Attachment::payload);
        payload.map_or(immediate.into(), |payload| payload.data().source())
    }
}

const _: () = assert!(
    size_of::<Packet>() == 32,
    "a packet, its flag and short immediate data share a cache line"
);

/// A packet with its immediate data, outside any mailbox.
#[derive(Clone)]
pub(crate) struct Piece {
    pub(crate) packet: Packet,
    pub(crate) immediate: SmallVec<[u8; INLINE_BYTES]>,
}

impl Piece {
    pub(crate) fn copied(envelope: Envelope, data: Source<'_>) -> Self {
        let attachment = None;
        Self {
            packet: Packet {
                envelope,
                attachment,
            },
            immediate: small_copy(data),
        }
    }

    /// A packet that has left its mailbox, with the `data` that came either way.
    pub(crate) fn of(packet: &Packet, data: Source<'_>) -> Self {
        match &packet.attachment {
            Some(attachment) => Self::attached(packet.envelope, attachment.clone()),
            None => Self::copied(packet.envelope, data),
        }
    }

    #[inline]
    pub(crate) fn source(&self) -> Source<'_> {
        self.packet.source(&self.immediate)
    }

    pub(crate) fn attached(envelope: Envelope, attachment: Arc<Attachment>) -> Self {
        let attachment = Some(attachment);
        Self {
            packet: Packet {
                envelope,
                attachment,
            },
            immediate: SmallVec::new(),
        }
    }
}

impl From<&Arrival> for Piece {
    fn from(arrival: &Arrival) -> Self {
        Self::of(&arrival.packet(), arrival.contents.source())
    }
}

impl From<Piece> for Arrival {
    fn from(Piece { packet, immediate }: Piece) -> Self {
        let contents = (packet.attachment).map_or(Contents::Bytes(immediate), Contents::Attached);
        Self::free(packet.envelope, contents)
    }
}

#[inline]
fn small_copy(data: Source<'_>) -> SmallVec<[u8; INLINE_BYTES]> {
    if data.len() > INLINE_BYTES {
        return data.to_vec().into();
    }
    let mut inline = [0; INLINE_BYTES];
    data.read(&mut inline);
    SmallVec::from_buf_and_len(inline, data.len())
}

/// What a packet carries by reference.
pub(crate) enum Attachment {
    Payload(Payload),
    RequestToSend(RequestToSend),
    Landing(Landing),
    /// What a higher layer shares between the ranks of a node.
    Opaque(Arc<dyn Any + Send + Sync>),
    /// A piece from each member of a tree, or for each.
    Pieces(
        Vec<Piece>,
        #[expect(dead_code, reason = "held for what dropping it does")] Deposit,
    ),
}

impl Attachment {
    #[inline]
    pub(crate) fn payload(&self) -> Option<&Payload> {
        match self {
            Self::Payload(payload) => Some(payload),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn request_to_send(&self) -> Option<&RequestToSend> {
        match self {
            Self::RequestToSend(request) => Some(request),
            _ => None,
        }
    }

    /// Makes a message its receiver's; false if its sender has cancelled it.
    #[inline]
    pub(crate) fn claim(&self) -> bool {
        match self {
            Self::Payload(payload) => payload.claim(),
            Self::RequestToSend(request) => request.claim(),
            _ => true,
        }
    }

    /// The length of its data, wherever that is.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Payload(payload) => payload.len(),
            Self::RequestToSend(request) => request.len,
            _ => 0,
        }
    }
}

/// A packet that waits for the operation that wants it.
pub(crate) struct Arrival {
    pub(crate) envelope: Envelope,
    pub(crate) contents: Contents,
    pub(crate) _charge: Option<Unreceived>,
}

impl Arrival {
    /// What it came as, without any immediate data.
    pub(crate) fn packet(&self) -> Packet {
        let attachment = match &self.contents {
            Contents::Attached(attachment) => Some(attachment.clone()),
            _ => None,
        };
        Packet {
            envelope: self.envelope,
            attachment,
        }
    }

    /// One that nobody is charged for.
    #[inline(always)]
    pub(crate) fn free(envelope: Envelope, contents: Contents) -> Self {
        Self {
            envelope,
            contents,
            _charge: None,
        }
    }
}

/// The data of a packet that has left its mailbox.
pub(crate) enum Contents {
    Bytes(SmallVec<[u8; INLINE_BYTES]>),
    Pinned(Pinned),
    Attached(Arc<Attachment>),
    /// What a rank gives itself in a collective.
    Own(PeerBuffer),
}

impl Contents {
    #[inline]
    pub(crate) fn new(attachment: Option<Arc<Attachment>>, immediate: &[u8]) -> Self {
        match attachment {
            Some(attachment) => Self::Attached(attachment),
            None => Self::Bytes(small_copy(immediate.into())),
        }
    }

    #[inline]
    pub(crate) fn payload(&self) -> Option<&Payload> {
        self.attachment()?.payload()
    }

    #[inline]
    pub(crate) fn attachment(&self) -> Option<&Attachment> {
        match self {
            Self::Attached(attachment) => Some(attachment),
            _ => None,
        }
    }

    /// Whether its sender has cancelled it, for a message that no receive has matched.
    pub(crate) fn is_cancelled(&self) -> bool {
        match self.attachment() {
            Some(Attachment::Payload(payload)) => payload.is_claimed(),
            Some(Attachment::RequestToSend(rts)) => rts.is_withdrawn(),
            _ => false,
        }
    }

    /// The bytes that came through the mailbox.
    #[inline]
    pub(crate) fn immediate(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Pinned(pinned) => pinned.bytes(),
            _ => &[],
        }
    }

    /// The buffer that it is read from, and the other rank that waits for that, if any.
    #[inline]
    pub(crate) fn buffer(&self) -> Option<(&PeerBuffer, Option<&'static Endpoint>)> {
        match self {
            Self::Own(data) => Some((data, None)),
            _ => self
                .payload()
                .map(|payload| (payload.data(), payload.sender())),
        }
    }

    /// The bytes that are on this node.
    #[inline(always)]
    pub(crate) fn source(&self) -> Source<'_> {
        self.buffer()
            .map_or_else(|| self.immediate().into(), |(data, _)| data.source())
    }

    /// Its length, wherever it is.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        (self.attachment()).map_or_else(|| self.source().len(), Attachment::len)
    }
}
