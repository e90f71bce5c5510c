//! Long lent data that its receiver combines, scatters or converts, which its lender cannot do for
//! it. The lender streams it, a helping at a time, onto a tray in the receiver's cache.

use std::ops::Range;

use smallvec::SmallVec;
use wasmpi_marshal::{Buffer, Codec, Delivery, PeerBuffer, Representation, Source};

use super::copier::Copier;
use super::shared_copy::{Transfer, Underway};
use crate::node::Endpoint;
use crate::process::Process;

/// Holds two helpings from each lender, so that one is copied while the other is used.
const TRAY_BYTES: usize = 128 << 10;
/// With smaller helpings, asking for them costs more than it saves.
const SMALLEST_HELPING: usize = 16 << 10;

impl Process {
    /// Does a whole transfer; none, doing nothing, if it cannot be cut into helpings.
    pub(super) fn deliver_from_tray(
        &self,
        transfer: &Transfer,
        lender: &Endpoint,
    ) -> Option<Delivery> {
        let Transfer {
            from,
            representation,
            codec,
            to,
            ..
        } = transfer;
        let (to, lent) = (to.writable_by(self.own_memory())?, [(from, lender)]);
        if !codec.is_heterogeneous() {
            let scatter =
                |bytes: Range<usize>, helpings: &[Source<'_>]| to.write(bytes.start, helpings[0]);
            let is_done = self.consume_lent(&lent, 0..from.len().min(to.len()), 1, scatter);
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
        let convert = |bytes: Range<usize>, helpings: &[Source<'_>]| {
            let rest = to.items((bytes.start / item) as u64, u64::MAX);
            let delivery = codec.deliver(helpings[0], *representation, &rest);
            total.bytes += delivery.bytes;
            total.converted += delivery.converted;
            total.error = total.error.take().or(delivery.error);
        };
        let is_done = self.consume_lent(&lent, 0..from.len(), item, convert);
        is_done.then_some(total)
    }

    /// Gives `consume` these `bytes` of each lent buffer, in helpings of whole `unit`s, with the
    /// range of each among `bytes`. False, doing nothing, if they are better read where they are.
    pub(crate) fn consume_lent(
        &self,
        lent: &[(&PeerBuffer, &Endpoint)],
        bytes: Range<usize>,
        unit: usize,
        mut consume: impl FnMut(Range<usize>, &[Source<'_>]),
    ) -> bool {
        let helping = (TRAY_BYTES / 2).checked_div(lent.len() * unit).unwrap_or(0) * unit;
        if helping < SMALLEST_HELPING || self.node.copier.get() == Copier::Receiver {
            return false;
        }
        let tray = (self.tray).get_or_init(|| Buffer::from_vec(vec![0; TRAY_BYTES]));
        let part = |round: usize| round * helping..bytes.len().min((round + 1) * helping);
        let plate = |round: usize, lender: usize| (round % 2 * lent.len() + lender) * helping;
        let order = |round: usize| -> SmallVec<[Underway<'_>; 2]> {
            let (part, unchanged) = (part(round), Representation::WASM32);
            let begin = |(index, &(from, lender)): (usize, &(&PeerBuffer, _))| {
                let transfer = Transfer {
                    from: from.clone(),
                    bytes: bytes.start + part.start..bytes.start + part.end,
                    representation: unchanged,
                    codec: Codec::new(unchanged, unchanged, false),
                    to: tray
                        .items(plate(round, index) as u64, helping as u64)
                        .into(),
                };
                self.begin_copy(transfer, Some(lender))
            };
            lent.iter().enumerate().map(begin).collect()
        };
        let rounds = bytes.len().div_ceil(helping);
        let mut ordered = order(0);
        for round in 0..rounds {
            let next = (round + 1 < rounds).then(|| order(round + 1));
            for copy in std::mem::replace(&mut ordered, next.unwrap_or_default()) {
                copy.finish();
            }
            let served = |lender| tray.source().slice(plate(round, lender), part(round).len());
            let helpings: SmallVec<[_; 2]> = (0..lent.len()).map(served).collect();
            consume(part(round), &helpings);
        }
        true
    }
}
