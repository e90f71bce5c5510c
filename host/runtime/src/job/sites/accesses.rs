//! Finds the sites of loads and stores, of which a loop may make millions that the checker hears of.
//!
//! An instruction of the user's own has its line in DWARF. One of a library needs a backtrace, which
//! takes a hundred times as long as the rest, so only so many of its accesses get their own.

use std::ops::Range;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wasmpi_engine::events::SiteId;
use wasmtime::WasmBacktrace;

use super::Sites;
use crate::guest::Guest;

/// For each rank and instruction. Later accesses get the site of the last.
const MOST_BACKTRACES: u32 = 256;
/// An access that starts within so many bytes of the last one's end belongs to the same call.
const LONGEST_STRIDE: u64 = 64;
/// Past this, a shard starts again.
const MOST_INSTRUCTIONS: usize = 1 << 16;

/// By rank and offset, in shards so that workers seldom share a lock.
#[derive(Default)]
pub(super) struct Instructions([Shard; 32]);

#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<FxHashMap<(u32, u32), Instruction>>);

struct Instruction {
    site: SiteId,
    backtraces_left: u32,
    /// Where its last access ended.
    end: u64,
}

impl Sites {
    /// For the instruction at `offset` in the guest's file, which touches `bytes`.
    pub(crate) fn of_access(
        &self,
        guest: &Guest,
        offset: u32,
        bytes: Range<u64>,
        capture: impl FnOnce() -> WasmBacktrace,
    ) -> SiteId {
        let shards = &self.instructions.0;
        let known = &mut *shards[guest.rank as usize % shards.len()].0.lock();
        if known.len() == MOST_INSTRUCTIONS {
            known.clear();
        }
        let instruction = known.entry((guest.rank, offset)).or_insert_with(|| {
            let line = guest.program.source.user_line(offset as usize);
            Instruction {
                backtraces_left: if line.is_some() { 0 } else { MOST_BACKTRACES },
                site: line.map_or(SiteId::default(), |line| self.intern_line(line)),
                end: 0,
            }
        });
        let goes_on = bytes.start.wrapping_sub(instruction.end) <= LONGEST_STRIDE;
        if instruction.backtraces_left > 0 && !goes_on {
            instruction.backtraces_left -= 1;
            instruction.site = self.intern(guest, capture);
        }
        instruction.end = bytes.end;
        instruction.site
    }
}
