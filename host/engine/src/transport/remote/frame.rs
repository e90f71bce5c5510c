//! The header of what one node sends another, in little-endian order on every host.

use wasmpi_marshal::Representation;

use crate::transport::{Envelope, PacketType};

pub(super) const HEADER_BYTES: usize = 45;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A packet for `rank`, with its immediate data.
    Data,
    /// This node no longer holds `len` bytes of what `rank` sent it.
    Credit,
    /// A packet for `rank`, whose `len` bytes wait at the sender under `id`.
    RequestToSend,
    /// Send the next `len` bytes of request `id`.
    ClearToSend,
    /// The same, and no more of it is wanted.
    LastClearToSend,
    /// Forget request `id`, unless a receive has matched it.
    Withdraw,
    /// Request `id` is forgotten.
    Withdrawn,
    /// Which is the next version of the name that hashes to `id`? `rank` asks, in this envelope.
    AskVersion,
    /// It is `id`.
    Version,
    /// Whether `rank` has too much unreceived, in `id`.
    Backlog,
}

impl Kind {
    pub(super) const ALL: [Self; 10] = [
        Self::Data,
        Self::Credit,
        Self::RequestToSend,
        Self::ClearToSend,
        Self::LastClearToSend,
        Self::Withdraw,
        Self::Withdrawn,
        Self::AskVersion,
        Self::Version,
        Self::Backlog,
    ];
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) kind: Kind,
    pub(super) rank: u32,
    pub(super) envelope: Envelope,
    pub(super) id: u64,
    pub(super) len: u64,
}

impl Header {
    /// For a frame that carries no packet.
    pub(super) fn new(kind: Kind, id: u64, len: usize) -> Self {
        Self {
            kind,
            rank: 0,
            envelope: Envelope::control(PacketType::MESSAGE, 0),
            id,
            len: len as u64,
        }
    }

    /// The same, for one that carries a packet to `rank`.
    #[inline]
    pub(super) fn to(mut self, rank: u32, envelope: Envelope) -> Self {
        (self.rank, self.envelope) = (rank, envelope);
        self
    }

    #[inline]
    pub(super) fn encode(&self) -> [u8; HEADER_BYTES] {
        let envelope = &self.envelope;
        let mut bytes = [0; HEADER_BYTES];
        let mut rest = &mut bytes[..];
        let mut put = |field: &[u8]| {
            rest.split_off_mut(..field.len())
                .expect("the fields fill the header")
                .copy_from_slice(field)
        };
        put(&[self.kind as u8, envelope.kind.0]);
        put(&[envelope.representation.to_byte()]);
        put(&envelope.signature.to_le_bytes());
        for field in [self.rank, envelope.source, envelope.tag, envelope.sender] {
            put(&field.to_le_bytes());
        }
        for field in [envelope.context, self.id, self.len] {
            put(&field.to_le_bytes());
        }
        bytes
    }

    /// The header and what follows it.
    #[inline]
    pub(super) fn decode(mut frame: &[u8]) -> Option<(Self, &[u8])> {
        fn take<const N: usize>(frame: &mut &[u8]) -> Option<[u8; N]> {
            frame.split_off(..N)?.try_into().ok()
        }
        let [kind, packet_type, representation] = take(&mut frame)?;
        let signature = u16::from_le_bytes(take(&mut frame)?);
        let mut word = || take(&mut frame).map(u32::from_le_bytes);
        let (rank, source, tag, sender) = (word()?, word()?, word()?, word()?);
        let mut long = || take(&mut frame).map(u64::from_le_bytes);
        let (context, id, len) = (long()?, long()?, long()?);
        let kind = *Kind::ALL.get(usize::from(kind))?;
        let envelope = Envelope {
            context,
            source,
            tag,
            sender,
            signature,
            kind: PacketType(packet_type),
            representation: Representation::from_byte(representation)?,
        };
        let header = Self::new(kind, id, 0).to(rank, envelope);
        Some((Self { len, ..header }, frame))
    }
}

/// A frame of the rendezvous that `id` names at its sender.
pub struct Handshake {
    /// It is unique among the requests from one node to another.
    pub id: u64,
    /// Which frame it is.
    pub step: HandshakeStep,
}

/// The frames of a rendezvous.
pub enum HandshakeStep {
    /// A request to send, with its length if it is for a point-to-point message.
    Request(Option<u64>),
    /// A clear to send.
    Clear,
}

impl Handshake {
    /// None for any other frame.
    pub fn of(frame: &[u8]) -> Option<Self> {
        let (
            Header {
                kind,
                id,
                len,
                envelope,
                ..
            },
            _,
        ) = Header::decode(frame)?;
        let step = match kind {
            Kind::RequestToSend => {
                HandshakeStep::Request((envelope.kind == PacketType::MESSAGE).then_some(len))
            }
            Kind::ClearToSend | Kind::LastClearToSend => HandshakeStep::Clear,
            _ => return None,
        };
        Some(Self { id, step })
    }
}
