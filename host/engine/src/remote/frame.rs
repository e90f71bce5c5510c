//! The header of what one node sends another, in little-endian order on every host.

use wasmpi_marshal::Representation;

use crate::transport::{Envelope, Lane};

pub(super) const HEADER_BYTES: usize = 45;

/// A frame that no node of this job would have sent.
#[derive(Debug, thiserror::Error)]
#[error("malformed frame: {0}")]
pub struct FrameError(pub(super) &'static str);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A packet for `rank`, with its payload.
    Data,
    /// A packet for `rank`, whose `len` bytes wait at the sender under `id`.
    Offer,
    /// Send offer `id` to `rank`, in this envelope.
    Fetch,
    /// Send the next version of the name that hashes to `id` to `rank`, in this envelope.
    Version,
}

pub(super) struct Header {
    pub(super) kind: Kind,
    pub(super) rank: u32,
    pub(super) envelope: Envelope,
    pub(super) id: u64,
    pub(super) len: u64,
}

impl Header {
    pub(super) fn encode(&self) -> [u8; HEADER_BYTES] {
        let Envelope {
            context,
            source,
            tag,
            sender,
            signature,
            lane,
            representation,
        } = self.envelope;
        let mut bytes = [0; HEADER_BYTES];
        let mut rest = &mut bytes[..];
        let mut put = |field: &[u8]| {
            rest.split_off_mut(..field.len())
                .expect("the fields fill the header")
                .copy_from_slice(field)
        };
        put(&[self.kind as u8, lane.0, representation.to_byte()]);
        put(&signature.to_le_bytes());
        [self.rank, source, tag, sender]
            .iter()
            .for_each(|field| put(&field.to_le_bytes()));
        [context, self.id, self.len]
            .iter()
            .for_each(|field| put(&field.to_le_bytes()));
        bytes
    }

    /// The header and what follows it.
    pub(super) fn decode(mut frame: &[u8]) -> Option<(Self, &[u8])> {
        fn take<const N: usize>(frame: &mut &[u8]) -> Option<[u8; N]> {
            frame.split_off(..N)?.try_into().ok()
        }
        let [kind, lane, representation] = take(&mut frame)?;
        let signature = u16::from_le_bytes(take(&mut frame)?);
        let mut word = || take(&mut frame).map(u32::from_le_bytes);
        let (rank, source, tag, sender) = (word()?, word()?, word()?, word()?);
        let mut long = || take(&mut frame).map(u64::from_le_bytes);
        let (context, id, len) = (long()?, long()?, long()?);
        let kind = *[Kind::Data, Kind::Offer, Kind::Fetch, Kind::Version].get(usize::from(kind))?;
        let envelope = Envelope {
            context,
            source,
            tag,
            sender,
            signature,
            lane: Lane(lane),
            representation: Representation::from_byte(representation)?,
        };
        Some((
            Self {
                kind,
                rank,
                envelope,
                id,
                len,
            },
            frame,
        ))
    }
}
