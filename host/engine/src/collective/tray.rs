//! Combining long operands that other ranks have lent. Each lender copies its operand, a helping at
//! a time, onto the combining rank's tray, for the reason that `transport::shared_copy` gives.

use smallvec::SmallVec;
use wasmpi_marshal::{Buffer, Codec, Reduction};

use super::call::Call;
use crate::node::Endpoint;
use crate::transport::{Arrival, Transfer, Underway};

/// Holds two helpings of each operand, so that one is copied while the other is combined, and stays
/// in the second-level cache.
const TRAY_BYTES: usize = 256 << 10;
/// With smaller helpings, asking for them costs more than it saves.
const SMALLEST_HELPING: usize = 16 << 10;

fn lent(operand: &Arrival) -> Option<(&Buffer, &'static Endpoint)> {
    let (data, lender) = operand.contents.buffer()?;
    data.is_contiguous().then_some((data, lender?))
}

/// Sets `into` to the combination of the operands' bytes from `offset`; false, doing nothing, if
/// the caller had better read them where they are.
#[inline(never)]
pub(super) fn fold(
    call: &Call,
    reduction: &Reduction,
    operands: &[Arrival],
    offset: usize,
    into: &Buffer,
) -> bool {
    let (process, size) = (call.process(), into.datatype().size() as usize);
    let lenders = operands.iter().filter_map(lent).count();
    let items = (TRAY_BYTES / 2).checked_div(lenders * size).unwrap_or(0);
    let helping = items * size;
    if helping < SMALLEST_HELPING {
        return false;
    }
    let tray = (process.tray).get_or_init(|| Buffer::from_vec(vec![0; TRAY_BYTES]));
    let memory = call.communicator.codec.memory();
    let bytes =
        |round: usize| offset + round * helping..offset + into.len().min((round + 1) * helping);
    let plate = |round: usize, lender: usize| (round % 2 * lenders + lender) * helping;
    let order = |round: usize| -> SmallVec<[Underway<'_>; 2]> {
        let lenders = operands.iter().filter_map(lent).enumerate();
        let begin = |(index, (from, lender)): (usize, (&Buffer, _))| {
            let transfer = Transfer {
                from: from.clone(),
                bytes: bytes(round),
                representation: memory,
                codec: Codec::new(memory, memory, false),
                to: tray.items(plate(round, index) as u64, helping as u64),
            };
            process.begin_copy(transfer, Some(lender))
        };
        lenders.map(begin).collect()
    };
    let rounds = into.len().div_ceil(helping);
    let mut ordered = order(0);
    for round in 0..rounds {
        let next = (round + 1 < rounds).then(|| order(round + 1));
        for copy in std::mem::replace(&mut ordered, next.unwrap_or_default()) {
            copy.finish();
        }
        let (bytes, mut plates) = (bytes(round), (0..).map(|lender| plate(round, lender)));
        let parts =
            operands
                .iter()
                .map(|operand| match lent(operand).and_then(|_| plates.next()) {
                    Some(plate) => tray.source().slice(plate, bytes.len()),
                    None => operand.contents.source().slice(bytes.start, bytes.len()),
                });
        let result = into.items((round * items) as u64, items as u64);
        reduction.fold(&parts.collect::<SmallVec<[_; 4]>>(), &result);
    }
    true
}
