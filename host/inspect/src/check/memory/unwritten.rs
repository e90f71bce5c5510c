//! Finds the data that a program sends or reduces without having written it.
//!
//! Such data still has the pattern with which the allocator or the compiler filled it. Only the
//! numbers that a datatype names are looked at, so padding and the rest of a string do not count.

use wasmpi_engine::events::{Call, Transfer};
use wasmpi_marshal::{ElementKind, PeerBuffer};

use super::objects::Storage;
use crate::Kind;
use crate::check::Rule;
use crate::check::log::items;
use crate::check::observer::RankChecker;
use crate::check::pending::Use;

const UNWRITTEN: Rule = Rule(
    Kind::UnwrittenData,
    "give it a value on every rank first; `malloc`, `new` and local variables do not start at 0",
);

/// Each word of a new block (`guest-sdk/c/shims/checking/redzones.c`). As a `float` and as a
/// `double` it is a NaN, which arithmetic passes on.
const HEAP_WORD: u32 = 0x7ffb_adad;
/// Each word of clang's new integers, in a 64-bit guest, and of its new real numbers.
const STACK_INTEGER_WORD: u32 = 0xaaaa_aaaa;
const STACK_REAL_WORD: u32 = u32::MAX;
/// A count that starts from an unwritten integer is taken to stay this near to it.
const LARGEST_COUNT: u32 = 1 << 16;
/// So much is looked at, at each end of a buffer.
const EXAMINED_BYTES: usize = 32 << 10;
/// The compiler fills no larger variable.
const LARGEST_VARIABLE: i64 = 128 << 10;
const MPI_SUM: u32 = 0x21;

/// Who filled it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Filler {
    Allocator,
    /// Its patterns are also ordinary values, so they count only in a local variable.
    Compiler,
}

/// Whose pattern one number has. An integer that `is_summed` may be a count that started from one,
/// since adding two that are so large would overflow.
fn filler(bytes: &[u8], kind: ElementKind, is_summed: bool) -> Option<Filler> {
    use ElementKind::{Complex, Real, Signed, Untyped};
    let (first, rest) = bytes.as_chunks::<4>().0.split_first()?;
    let slack = u32::from(is_summed && kind == Signed) * LARGEST_COUNT;
    let has = |pattern: u32| {
        u32::from_le_bytes(*first).abs_diff(pattern) <= slack
            && rest.iter().all(|&word| u32::from_le_bytes(word) == pattern)
    };
    match kind {
        Untyped => None,
        _ if has(HEAP_WORD) => Some(Filler::Allocator),
        Signed if has(STACK_INTEGER_WORD) => Some(Filler::Compiler),
        Real | Complex if has(STACK_REAL_WORD) => Some(Filler::Compiler),
        _ => None,
    }
}

/// The index of the first item, among the first of `data`, that has a pattern.
fn first_filled(data: &PeerBuffer, is_summed: bool) -> Option<(u64, Filler)> {
    let bytes = data.source().slice(0, EXAMINED_BYTES).to_vec();
    let (datatype, mut position, mut found) = (data.datatype(), 0, None);
    // Most data has the upper half of no pattern.
    let is_near = |word: &[u8; 4]| {
        matches!(
            word,
            [_, _, 0xfa..=0xfc, 0x7f] | [_, _, 0xa9..=0xab, 0xaa] | [0xff, 0xff, 0xff, 0xff]
        )
    };
    if datatype.signature().uniform().is_some() && !bytes.as_chunks().0.iter().any(is_near) {
        return None;
    }
    datatype.for_each_run(bytes.len() as u64, |kind, size, count| {
        let run = &bytes[position..][..size * count];
        if found.is_none() && size >= 4 {
            found = run.chunks(size).enumerate().find_map(|(index, number)| {
                let filler = filler(number, kind, is_summed)?;
                // Among many random integers, one may be anything.
                let is_alone = size == 4
                    && kind != ElementKind::Real
                    && (1..count - 1).contains(&index)
                    && run[(index + 1) * size..][..size] != *number;
                let item = (position + index * size) as u64 / datatype.size();
                (!is_alone).then_some((item, filler))
            });
        }
        position += run.len();
    });
    found
}

impl RankChecker {
    /// For a buffer of the current call.
    pub(in crate::check) fn check_written(&mut self, data: &PeerBuffer, usage: Use) {
        let operands = match &self.call {
            Call::Transfer(Transfer::Reduction { operands, .. }) => Some(*operands),
            _ => None,
        };
        let is_summed = operands.is_some_and(|operands| operands.operator == MPI_SUM);
        let is_sent =
            usage == Use::Read || operands.is_some_and(|operands| operands.input.is_none());
        if !is_sent || self.memory.shadow().is_none() || data.datatype().signature().is_untyped() {
            return;
        }
        let at_an_end = (EXAMINED_BYTES as u64 / data.datatype().size()).max(1);
        let tail = data.count().checked_sub(at_an_end).filter(|&tail| tail > 0);
        let found = [0].into_iter().chain(tail).find_map(|first| {
            let (item, filler) = first_filled(&data.items(first, at_an_end), is_summed)?;
            Some((first + item, filler))
        });
        // What is past a buffer's end has not been written either.
        let is_known = (self.memory.known_accesses.borrow()).contains(&(self.site, false));
        let Some((item, filler)) = found.filter(|_| !is_known) else {
            return;
        };
        let start = data.span().0;
        let reach = match filler {
            Filler::Allocator => start,
            Filler::Compiler => LARGEST_VARIABLE,
        };
        let object = self.memory.object_at(start, reach);
        let is_local = (object.as_ref()).is_some_and(|object| object.storage != Storage::Heap);
        if filler == Filler::Compiler && !is_local {
            return;
        }
        self.memory
            .known_accesses
            .get_mut()
            .insert((self.site, false));
        let verb = if operands.is_some() {
            "reduced"
        } else {
            "sent"
        };
        let message = format_args!(
            "data is {verb} that was never written, or that is computed from such data"
        );
        let part = match data.count() {
            1 => self.part(items(data)),
            _ => self.part(format_args!("item {item} of {}", items(data))),
        };
        self.note_with_history(UNWRITTEN, message, part, object.as_ref());
    }
}
