//! A rank's own use of the memory of windows: its loads and stores, and the buffers of its calls.
//!
//! A rank hears nothing between two calls, so its loads and stores are recorded together, when the
//! next call begins.

use std::collections::BTreeMap;
use std::ops::Range;

use wasmpi_engine::Rank;
use wasmpi_engine::events::{SiteId, Touch};
use wasmpi_marshal::PeerBuffer;

use super::for_each_run;
use super::record::{Effect, End, Record};
use crate::check::observer::RankChecker;

const MOST_RUNS: usize = 4096;
const LONGEST_NUMBER: u32 = 8;

/// Memory of a window that a rank can load and store.
struct Region {
    end: i64,
    member: u32,
    /// The address of that member's offset 0.
    base: i64,
}

/// By their first addresses. None overlaps another.
#[derive(Default)]
pub(super) struct Regions(BTreeMap<i64, Region>);

impl Regions {
    /// The members that have some of these addresses, each with its offsets.
    fn within(&self, bytes: Range<i64>) -> impl Iterator<Item = (u32, Range<i64>)> {
        let regions = self.0.range(..bytes.end).rev();
        let regions = regions.take_while(move |(_, region)| region.end > bytes.start);
        regions.map(move |(&start, &Region { end, member, base })| {
            (
                member,
                start.max(bytes.start) - base..end.min(bytes.end) - base,
            )
        })
    }
}

struct Run {
    bytes: Range<i64>,
    effect: Effect,
    site: SiteId,
}

/// The loads and stores since the last call.
#[derive(Default)]
pub(super) struct Touches {
    runs: Vec<Run>,
    /// Whether the first came right after `MPI_Win_sync`.
    follows_sync: bool,
}

impl Touches {
    /// MPI lets a rank wait for a flag by loading it in turn with `MPI_Win_sync`. Returns whether
    /// it may have.
    fn mark_polls(&mut self, precedes_sync: bool) -> bool {
        let follows_sync = std::mem::replace(&mut self.follows_sync, precedes_sync);
        let mut has_polled = false;
        for index in [
            follows_sync.then_some(0),
            self.runs.len().checked_sub(1).filter(|_| precedes_sync),
        ] {
            if let Some(run) = index.and_then(|index| self.runs.get_mut(index))
                && run.effect == Effect::Peek
            {
                (run.effect, has_polled) = (Effect::Poll, true);
            }
        }
        has_polled
    }
}

fn plain(is_store: bool) -> Effect {
    if is_store {
        Effect::Write
    } else {
        Effect::Read
    }
}

impl RankChecker {
    /// For a new window. Only a shared one has parts of other members here.
    pub(super) fn watch_parts(&mut self, mpi: &Rank, window: u32, members: u32) {
        for member in 0..members {
            if let Ok(part) = mpi.shared_part(member as i32, window) {
                self.watch(window, part.base, part.size, member, part.base);
            }
        }
    }

    pub(super) fn watch_attached(&mut self, mpi: &Rank, window: u32, start: i64, size: i64) {
        if let Some(view) = mpi.window_view(window) {
            self.watch(window, start, size, view.me(), 0);
        }
    }

    fn watch(&mut self, window: u32, start: i64, size: i64, member: u32, base: i64) {
        if let Some(own) = self.accessor.windows.get_mut(&window).filter(|_| size > 0) {
            let end = start.saturating_add(size);
            own.regions.0.insert(start, Region { end, member, base });
            self.memory.watch_window(start..end);
        }
    }

    pub(super) fn forget_attached(&mut self, window: u32, start: i64) {
        let own = self.accessor.windows.get_mut(&window);
        if let Some(region) = own.and_then(|own| own.regions.0.remove(&start)) {
            self.memory.forget_window(start..region.end);
        }
    }

    /// For a window that is being freed.
    pub(super) fn part_from(&mut self, window: u32) {
        let own = self.accessor.windows.remove(&window);
        for (start, region) in own.into_iter().flat_map(|own| own.regions.0) {
            self.memory.forget_window(start..region.end);
        }
    }

    pub(super) fn touch(&mut self, touch: Touch) {
        let effect = match plain(touch.is_store) {
            Effect::Read if touch.bytes <= LONGEST_NUMBER => Effect::Peek,
            effect => effect,
        };
        let (bytes, site) = (touch.range(), touch.site);
        let runs = &mut self.accessor.touches.runs;
        runs.push(Run {
            bytes,
            effect,
            site,
        });
        if runs.len() == MOST_RUNS {
            self.record_touches(false);
        }
    }

    pub(super) fn record_touches(&mut self, precedes_sync: bool) {
        let accessor = &mut self.accessor;
        if accessor.touches.mark_polls(precedes_sync) {
            (accessor.windows.values())
                .for_each(|own| own.window.flags.acquire(&mut accessor.clock));
        }
        if accessor.touches.runs.is_empty() {
            return;
        }
        let (mut runs, now) = (std::mem::take(&mut accessor.touches.runs), accessor.now());
        runs.drain(..)
            .for_each(|run| self.record_run(run, End::At(now)));
        self.accessor.touches.runs = runs;
    }

    pub(super) fn is_in_window(&self, data: &PeerBuffer) -> bool {
        let mut windows = self.accessor.windows.values();
        !data.is_empty()
            && data.is_guest()
            && windows.any(|own| {
                let (low, high) = data.span();
                own.regions.within(low..high).next().is_some()
            })
    }

    /// For the first `len` bytes of a buffer that MPI reads or writes for the rank.
    pub(in crate::check) fn touch_buffer(
        &mut self,
        data: &PeerBuffer,
        len: usize,
        is_store: bool,
        site: SiteId,
    ) {
        if self.is_in_window(data) {
            let (now, effect) = (self.accessor.now(), plain(is_store));
            for_each_run(
                data.address(),
                data.datatype(),
                len.min(data.len()),
                |bytes| {
                    self.record_run(
                        Run {
                            bytes,
                            effect,
                            site,
                        },
                        End::At(now),
                    );
                },
            );
        }
    }

    fn record_run(
        &mut self,
        Run {
            bytes,
            effect,
            site,
        }: Run,
        end: End,
    ) {
        let parts = self.accessor.windows.iter().flat_map(|(&window, own)| {
            (own.regions.within(bytes.clone())).map(move |part| (window, part))
        });
        let rank = self.rank;
        let record = Record {
            rank,
            site,
            effect,
            end,
        };
        for (window, (member, offsets)) in parts.collect::<Vec<_>>() {
            self.record(window, member, offsets, &record);
        }
    }
}
