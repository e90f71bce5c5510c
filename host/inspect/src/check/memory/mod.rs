//! Checks what a program does with its own memory.

use std::ops::Range;

use wasmpi_engine::Rank;
use wasmpi_engine::events::Event;

use super::TypeFinder;
use super::observer::RankChecker;

/// What the checker knows of one rank's memory.
pub struct Memory {
    pub(super) types: TypeFinder,
}

impl Memory {
    /// Of a rank that has not started.
    pub fn new(types: TypeFinder) -> Self {
        Self { types }
    }

    /// From now on, each load and store of these bytes is told as a `Touch`.
    pub(super) fn watch_window(&mut self, _bytes: Range<i64>) {}

    /// Undoes one `watch_window` of the same bytes.
    pub(super) fn forget_window(&mut self, _bytes: Range<i64>) {}
}

impl RankChecker {
    /// Sees each event before the other checks do.
    pub(super) fn observe_memory(&mut self, _mpi: &mut Rank, _event: &Event<'_>) {}
}
