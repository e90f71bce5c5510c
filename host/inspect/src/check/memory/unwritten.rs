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
/// A sum that starts from an unwritten integer is taken to stay this near to it.
const LARGEST_SUM: u64 = 1 << 16;
/// So much is looked at, at each end of a buffer.
const EXAMINED_BYTES: usize = 32 << 10;
/// The compiler fills no larger variable.
const LARGEST_VARIABLE: i64 = 128 << 10;

/// Who filled it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Filler {
    Allocator,
    /// Its patterns are also ordinary values, so they count only in a local variable.
    Compiler,
}

/// Whose pattern one number has.
fn filler(bytes: &[u8], kind: ElementKind, is_reduced: bool) -> Option<Filler> {
    let (words, _) = bytes.as_chunks::<4>();
    let is_all = |pattern| {
        words
            .iter()
            .all(|&word| u32::from_le_bytes(word) == pattern)
    };
    let first = u32::from_le_bytes(*words.first()?);
    let is_sum = || {
        let distance = u64::from(first.abs_diff(STACK_INTEGER_WORD));
        let is_pattern = |&word| u32::from_le_bytes(word) == STACK_INTEGER_WORD;
        is_reduced && distance < LARGEST_SUM && words[1..].iter().all(is_pattern)
    };
    match kind {
        ElementKind::Untyped => None,
        _ if is_all(HEAP_WORD) => Some(Filler::Allocator),
        ElementKind::Signed if is_all(STACK_INTEGER_WORD) || is_sum() => Some(Filler::Compiler),
        ElementKind::Real | ElementKind::Complex if is_all(STACK_REAL_WORD) => {
            Some(Filler::Compiler)
        }
        _ => None,
    }
}

/// The index of the first item, among the first of `data`, that has a pattern.
fn first_filled(data: &PeerBuffer, is_reduced: bool) -> Option<(u64, Filler)> {
    let bytes = data.source().slice(0, EXAMINED_BYTES).to_vec();
    let (datatype, mut position, mut found) = (data.datatype(), 0, None);
    // Most data has none of the bytes that the patterns have in common.
    let has_pair = |pair: &[u8; 2]| matches!(pair, [0xad, 0xad] | [0xaa, 0xaa] | [0xff, 0xff]);
    let (pairs, _) = bytes.as_chunks::<2>();
    if datatype.signature().uniform().is_some() && !pairs.iter().any(has_pair) {
        return None;
    }
    datatype.for_each_run(bytes.len() as u64, |kind, size, count| {
        let run = &bytes[position..][..size * count];
        if found.is_none() && size >= 4 {
            found = run.chunks(size).enumerate().find_map(|(index, number)| {
                let filler = filler(number, kind, is_reduced)?;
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
        let (is_reduced, is_in_place) = match &self.call {
            Call::Transfer(Transfer::Reduction { operands, .. }) => {
                (true, operands.input.is_none())
            }
            _ => (false, false),
        };
        let is_sent = usage == Use::Read || is_in_place;
        if !is_sent || self.memory.shadow().is_none() || data.datatype().signature().is_untyped() {
            return;
        }
        let at_an_end = (EXAMINED_BYTES as u64 / data.datatype().size()).max(1);
        let tail = data.count().checked_sub(at_an_end).filter(|&tail| tail > 0);
        let found = [0].into_iter().chain(tail).find_map(|first| {
            let (item, filler) = first_filled(&data.items(first, at_an_end), is_reduced)?;
            Some((first + item, filler))
        });
        let is_known = self.memory.known_objects.contains(&(UNWRITTEN, self.site));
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
        self.memory.known_objects.insert((UNWRITTEN, self.site));
        let verb = if is_reduced { "reduced" } else { "sent" };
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
