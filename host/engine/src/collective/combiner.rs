//! Applying an operator to operands that have arrived.

use std::ops::Range;

use smallvec::SmallVec;
use wasmpi_marshal::{Buffer, Datatype, Operator, PeerBuffer, Reduction, Representation, Source};

use super::call::Call;
use super::exchange::DIRECT_MEMBERS;
use crate::abi::PREDEFINED_HANDLES;
use crate::error::{Class, Error, Result, error};
use crate::process::Upcall;
use crate::transport::{Arrival, Contents, Endpoint, Envelope};

/// The most that a user's function is given at once, since the guest must find room for two such.
const APPLIED_BYTES: u64 = 8 << 20;

/// An operator that is valid on a datatype.
#[derive(Clone)]
pub(crate) enum Combiner {
    Predefined(Reduction, Operator),
    /// The guest applies it, and is told the handle of the datatype.
    User {
        operator: u32,
        handle: u32,
        datatype: Datatype,
    },
}

impl Combiner {
    #[inline(always)]
    pub(crate) fn new(
        operator: u32,
        handle: u32,
        datatype: &Datatype,
        memory: Representation,
    ) -> Result<Self> {
        if operator >= PREDEFINED_HANDLES {
            return Ok(Self::User {
                operator,
                handle,
                datatype: datatype.clone(),
            });
        }
        match Operator::predefined(operator) {
            Some(operator @ (Operator::Replace | Operator::NoOp)) => Err(error!(
                OP,
                "{} is only for one-sided calls",
                operator.name()
            )),
            Some(operator) => Ok(Self::Predefined(
                Reduction::new(operator, datatype, memory)?,
                operator,
            )),
            None if operator == 0x20 => Err(error!(OP, "the operator is MPI_OP_NULL")),
            None => Err(error!(OP, "{operator:#x} is not an operator")),
        }
    }

    /// What tells it from other operators in a signature. Ranks number their own differently.
    #[inline]
    pub(super) fn code(&self) -> u8 {
        match self {
            Self::Predefined(_, operator) => *operator as u8,
            Self::User { .. } => 15,
        }
    }

    #[inline]
    pub(super) fn is_predefined(&self) -> bool {
        matches!(self, Self::Predefined(..))
    }

    pub(super) fn is_commutative(&self) -> bool {
        !matches!(self, Self::User { operator, .. } if operator % 2 == 0)
    }

    /// For a predefined operator, and operands that are known to fit.
    #[inline(always)]
    pub(super) fn fold_now(&self, operands: &[Source<'_>], into: &Buffer) {
        if let Self::Predefined(reduction, _) = self {
            reduction.fold(operands, into);
        }
    }

    /// As [`Self::fold`], for operands as long as `into`.
    #[inline(always)]
    pub(super) fn fold_whole(
        &self,
        call: &Call,
        operands: &mut [Arrival],
        into: &Buffer,
    ) -> impl Future<Output = Result<()>> {
        self.fold(call, operands, into.count(), 0, into)
    }

    /// Combines, in their order, the items from `first` of operands that have `count` each.
    #[inline(always)]
    pub(super) async fn fold(
        &self,
        call: &Call,
        operands: &mut [Arrival],
        count: u64,
        first: u64,
        into: &Buffer,
    ) -> Result<()> {
        if !align(call, operands, count, into)? || into.is_empty() {
            return Ok(());
        }
        let offset = (first * into.datatype().size()) as usize;
        match self {
            Self::Predefined(reduction, operator) => {
                if call.communicator.codec.is_narrower() {
                    note_overflow(call, *operator, operands, offset, into);
                }
                fold_predefined(call, reduction, operands, offset, into)
            }
            Self::User {
                operator,
                handle,
                datatype,
            } => {
                let parts = operands.iter().map(|operand| part(operand, offset, into));
                let parts = parts.collect();
                Box::pin(apply(call, *operator, *handle, datatype, parts, into)).await?
            }
        }
        Ok(())
    }
}

/// Brings the operands into the caller's representation; false if one has not `count` items.
#[inline(always)]
fn align(call: &Call, operands: &mut [Arrival], count: u64, into: &Buffer) -> Result<bool> {
    let (codec, size) = (&call.communicator.codec, into.datatype().size());
    for operand in operands {
        if codec.holds(operand.envelope.representation, into.datatype()) {
            call.communicator.count(1, into.len(), 0);
        } else {
            convert(call, operand, count, into.datatype())?;
        }
        if operand.contents.len() as u64 != count * size {
            let len = operand.contents.len();
            call.note(wrong_length(&operand.envelope, len, count * size));
            return Ok(false);
        }
    }
    Ok(true)
}

#[inline(always)]
fn part<'a>(operand: &'a Arrival, offset: usize, into: &Buffer) -> Source<'a> {
    operand.contents.source().slice(offset, into.len())
}

#[inline]
fn fold_predefined(
    call: &Call,
    reduction: &Reduction,
    operands: &[Arrival],
    offset: usize,
    into: &Buffer,
) {
    if call.process().port.is_worth_cooperating(into.len())
        && fold_in_chunks(call, reduction, operands, offset, into)
    {
        return;
    }
    let part = |operand| part(operand, offset, into);
    match operands {
        [left, right] => reduction.fold(&[part(left), part(right)], into),
        _ => {
            let parts: SmallVec<[_; DIRECT_MEMBERS as usize]> = operands.iter().map(part).collect();
            reduction.fold(&parts, into)
        }
    }
}

/// Through the bounce buffer. False, doing nothing, if no sender can help.
#[inline(never)]
fn fold_in_chunks(
    call: &Call,
    reduction: &Reduction,
    operands: &[Arrival],
    offset: usize,
    into: &Buffer,
) -> bool {
    fn at_sender(operand: &Arrival) -> Option<(&PeerBuffer, &Endpoint)> {
        let (data, sender) = operand.contents.buffer()?;
        Some((data, sender?))
    }
    let size = into.datatype().size() as usize;
    let fold = |bytes: Range<usize>, chunks: &[Source<'_>]| {
        let result = into.items((bytes.start / size) as u64, (bytes.len() / size) as u64);
        let mut chunks = chunks.iter().copied();
        let parts = operands.iter().map(|operand| {
            let chunk = at_sender(operand).and_then(|_| chunks.next());
            chunk.unwrap_or_else(|| part(operand, offset + bytes.start, &result))
        });
        reduction.fold(&parts.collect::<Vec<_>>(), &result);
    };
    let in_place: Vec<_> = operands.iter().filter_map(at_sender).collect();
    (call.process())
        .port
        .consume_in_chunks(&in_place, offset..offset + into.len(), size, fold)
}

/// A `long` that is right for the 64-bit members must not wrap here without a word.
#[cold]
fn note_overflow(
    call: &Call,
    operator: Operator,
    operands: &[Arrival],
    offset: usize,
    into: &Buffer,
) {
    let parts: Vec<_> = operands
        .iter()
        .map(|operand| part(operand, offset, into))
        .collect();
    let memory = call.communicator.codec.memory();
    if let Err(error) = operator.check_overflow(into.datatype(), memory, &parts) {
        call.note(error.into());
    }
}

#[cold]
fn convert(call: &Call, operand: &mut Arrival, count: u64, datatype: &Datatype) -> Result<()> {
    let converted = call.scratch(count, datatype)?;
    let delivery = call.communicator.deliver(
        operand.contents.source(),
        operand.envelope.representation,
        &converted,
    );
    let items = (delivery.bytes as u64)
        .checked_div(datatype.size())
        .unwrap_or(count);
    call.check(delivery);
    operand.contents = Contents::Own(converted.items(0, items).into());
    operand.envelope.representation = call.communicator.codec.memory();
    Ok(())
}

#[cold]
pub(super) fn wrong_length(operand: &Envelope, len: usize, expected: u64) -> Error {
    let class = if len as u64 > expected {
        Class::TRUNCATE
    } else {
        Class::COUNT
    };
    Error::new(
        class,
        format_args!(
            "world rank {} gave {len} bytes to a reduction of {expected}",
            operand.sender
        ),
    )
}

/// Has the guest fold from the right, which is how a user's function takes its operands.
async fn apply(
    call: &Call,
    operator: u32,
    handle: u32,
    datatype: &Datatype,
    mut operands: Vec<Source<'_>>,
    into: &Buffer,
) -> Result<()> {
    let Some(last) = operands.pop() else {
        return Ok(());
    };
    if operands.is_empty() {
        into.write(0, last);
        return Ok(());
    }
    let (process, size) = (call.process(), datatype.size() as usize);
    let item = datatype.size().max(datatype.extent().unsigned_abs());
    let step = (APPLIED_BYTES / item).clamp(1, into.count());
    let workspace = process.workspace(2, step, datatype).await?;
    let ((input_address, input), (inout_address, inout)) =
        (&workspace.buffers[0], &workspace.buffers[1]);
    for first in (0..into.count()).step_by(step as usize) {
        let result = into.items(first, step.min(into.count() - first));
        let (offset, len) = (first as usize * size, result.len());
        inout.write(0, last.slice(offset, len));
        for operand in operands.iter().rev() {
            input.write(0, operand.slice(offset, len));
            let apply = Upcall::Apply {
                operator,
                input: *input_address,
                inout: *inout_address,
                count: result.count() as i64,
                datatype: handle,
            };
            process.upcall(apply).await;
        }
        result.write(0, inout.source().slice(0, len));
    }
    process.release(workspace).await;
    Ok(())
}
