//! Gathers a rank's own accesses to its windows into few `Touch`es.
//!
//! Between two calls, a second access to the same bytes can race with nothing that the first does
//! not, unless it is the first store. So bytes that have been touched are *muted* until the next call.

use std::ops::Range;

use wasmpi_engine::events::Touch;
use wasmpi_marshal::{Shadow, Watch};

/// A loop may go through this many arrays at once and still give one `Touch` for each.
const MOST_RUNS: usize = 16;
/// Past this, the next call flags all windows anew.
const MOST_MUTED: usize = 1 << 14;
/// The shadow has flags for so many bytes together.
const UNIT: i64 = Shadow::GRANULE / 2;

#[derive(Default)]
pub(super) struct Windows {
    watched: Vec<Range<i64>>,
    /// The accesses that later ones may extend, the oldest first.
    runs: Vec<Touch>,
    muted: Vec<Range<i64>>,
}

impl Windows {
    pub(super) fn add(&mut self, shadow: Shadow<'_>, bytes: Range<i64>) {
        shadow.set_watch(bytes.clone(), Watch::All, true);
        self.watched.push(bytes);
    }

    pub(super) fn remove(&mut self, shadow: Shadow<'_>, bytes: Range<i64>) {
        if let Some(index) = self.watched.iter().position(|known| *known == bytes) {
            self.watched.swap_remove(index);
            shadow.set_watch(bytes.clone(), Watch::All, false);
            self.flag(shadow, bytes);
        }
    }

    /// Flags what windows have of `bytes`, and of the bytes that share flags with those.
    pub(super) fn flag(&self, shadow: Shadow<'_>, bytes: Range<i64>) {
        let (start, end) = (
            bytes.start.saturating_sub(UNIT),
            bytes.end.saturating_add(UNIT),
        );
        for window in &self.watched {
            shadow.set_watch(
                window.start.max(start)..window.end.min(end),
                Watch::All,
                true,
            );
        }
    }

    /// Notes an access, and mutes it in `muting`. Gives the run that had to make room for it.
    pub(super) fn touch(&mut self, access: Touch, muting: Option<Shadow<'_>>) -> Option<Touch> {
        let Range { start, end } = access.range();
        (self.watched.iter()).find(|window| window.start < end && start < window.end)?;
        let is_extended = |run: &&mut Touch| {
            (run.site, run.is_store) == (access.site, access.is_store)
                && run.address <= end
                && start <= run.range().end
        };
        let (mut whole, mut ended) = (start..end, None);
        if let Some(run) = self.runs.iter_mut().rev().find(is_extended) {
            whole = start.min(run.address)..end.max(run.range().end);
            run.bytes = u32::try_from(whole.end - whole.start).unwrap_or(u32::MAX);
            run.address = whole.start;
        } else {
            ended = (self.runs.len() == MOST_RUNS).then(|| self.take_run());
            self.runs.push(access);
        }
        if let Some(shadow) = muting {
            // Only the flags whose bytes have all been touched.
            let first = (whole.start + UNIT - 1).max(start) / UNIT * UNIT;
            let last = whole.end.min(end + UNIT - 1) / UNIT * UNIT;
            let watch = if access.is_store {
                Watch::All
            } else {
                Watch::Loads
            };
            shadow.set_watch(first..last, watch, false);
        }
        ended.flatten()
    }

    /// Ends the oldest run.
    pub(super) fn take_run(&mut self) -> Option<Touch> {
        let run = (!self.runs.is_empty()).then(|| self.runs.remove(0))?;
        if self.muted.len() < MOST_MUTED {
            self.muted.push(run.range());
        }
        Some(run)
    }

    /// For a rank that makes a call, once its runs are taken.
    pub(super) fn unmute(&mut self, shadow: Shadow<'_>) {
        if self.muted.len() == MOST_MUTED {
            self.muted.clear();
            self.muted.push(0..i64::MAX);
        }
        while let Some(bytes) = self.muted.pop() {
            self.flag(shadow, bytes);
        }
    }
}
