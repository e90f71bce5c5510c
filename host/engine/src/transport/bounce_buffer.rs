//! Long data that its receiver combines, scatters or converts, which its sender cannot do for it.
//! The sender streams it, a chunk at a time, into a bounce buffer in the receiver's cache.

use std::ops::Range;

use smallvec::SmallVec;
use wasmpi_marshal::{Buffer, Codec, Delivery, PeerBuffer, Representation, Source};

use super::Port;
use super::cooperative_copy::{Transfer, Underway};
use super::copier::Copier;
use crate::transport::Endpoint;

/// Holds two chunks from each sender, so that one is copied while the other is used.
const BOUNCE_BYTES: usize = 128 << 10;
/// With smaller chunks, asking for them costs more than it saves.
const SMALLEST_CHUNK: usize = 16 << 10;

impl Port {
    /// Does a whole transfer; none, doing nothing, if it cannot be cut into chunks.
    pub(super) fn deliver_in_chunks(
        &self,
        transfer: &Transfer,
        sender: &Endpoint,
    ) -> Option<Delivery> {
        let Transfer {
            from,
            representation,
            codec,
            to,
            ..
        } = transfer;
        let (to, sources) = (to.writable_by(self.memory())?, [(from, sender)]);
        if !codec.is_heterogeneous() {
            let scatter =
                |bytes: Range<usize>, chunks: &[Source<'_>]| to.write(bytes.start, chunks[0]);
            let is_done = self.consume_in_chunks(&sources, 0..from.len().min(to.len()), 1, scatter);
            return is_done.then(|| Delivery::of(from.len(), to.len()));
        }
        if to.datatype().is_packed() || *representation == Representation::OPAQUE {
            return None;
        }
        let item = to.datatype().size_in(*representation) as usize;
        if from.len() as u64 > to.count().saturating_mul(item as u64) {
            return None;
        }
        let mut total = Delivery::default();
        let convert = |bytes: Range<usize>, chunks: &[Source<'_>]| {
            let rest = to.items((bytes.start / item) as u64, u64::MAX);
            let delivery = codec.deliver(chunks[0], *representation, &rest);
            total.bytes += delivery.bytes;
            total.converted += delivery.converted;
            total.error = total.error.take().or(delivery.error);
        };
        let is_done = self.consume_in_chunks(&sources, 0..from.len(), item, convert);
        is_done.then_some(total)
    }

    /// Gives `consume` these `bytes` of each sender's buffer, in chunks of whole `unit`s, with the
    /// range of each among `bytes`. False, doing nothing, if they are better read where they are.
    pub(crate) fn consume_in_chunks(
        &self,
        sources: &[(&PeerBuffer, &Endpoint)],
        bytes: Range<usize>,
        unit: usize,
        mut consume: impl FnMut(Range<usize>, &[Source<'_>]),
    ) -> bool {
        let chunk = (BOUNCE_BYTES / 2)
            .checked_div(sources.len() * unit)
            .unwrap_or(0)
            * unit;
        if chunk < SMALLEST_CHUNK || self.node.copier.get() == Copier::Receiver {
            return false;
        }
        let bounce_buffer =
            (self.bounce_buffer).get_or_init(|| Buffer::from_vec(vec![0; BOUNCE_BYTES]));
        let part = |round: usize| round * chunk..bytes.len().min((round + 1) * chunk);
        let offset = |round: usize, sender: usize| (round % 2 * sources.len() + sender) * chunk;
        let order = |round: usize| -> SmallVec<[Underway<'_>; 2]> {
            let (part, unchanged) = (part(round), Representation::WASM32);
            let begin = |(index, &(from, sender)): (usize, &(&PeerBuffer, _))| {
                let transfer = Transfer {
                    from: from.clone(),
                    bytes: bytes.start + part.start..bytes.start + part.end,
                    representation: unchanged,
                    codec: Codec::new(unchanged, unchanged, false),
                    to: bounce_buffer
                        .items(offset(round, index) as u64, chunk as u64)
                        .into(),
                };
                self.begin_copy(transfer, Some(sender))
            };
            sources.iter().enumerate().map(begin).collect()
        };
        let rounds = bytes.len().div_ceil(chunk);
        let mut ordered = order(0);
        for round in 0..rounds {
            let next = (round + 1 < rounds).then(|| order(round + 1));
            for copy in std::mem::replace(&mut ordered, next.unwrap_or_default()) {
                copy.finish();
            }
            let served = |sender| {
                bounce_buffer
                    .source()
                    .slice(offset(round, sender), part(round).len())
            };
            let chunks: SmallVec<[_; 2]> = (0..sources.len()).map(served).collect();
            consume(part(round), &chunks);
        }
        true
    }
}
