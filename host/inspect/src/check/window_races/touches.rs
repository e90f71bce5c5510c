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
use crate::check::variables::heap_block;

const MOST_RUNS: usize = 4096;
const LONGEST_NUMBER: u32 = 8;

/// Memory of a window that a rank can load and store.
#[derive(Clone, Copy)]
struct Region {
    end: i64,
    member: u32,
    /// The address of that member's offset 0.
    base: i64,
    /// Whether its loads may be [`Effect::Speculative`].
    may_speculate: bool,
}

#[derive(Default)]
pub(super) struct Regions {
    /// By their first addresses. None overlaps another.
    by_start: BTreeMap<i64, Region>,
    /// Unless the window is dynamic, the one range that holds them all, and is watched for them.
    whole: Option<Range<i64>>,
}

impl Regions {
    /// Gives its addresses, unless it is empty.
    fn add(&mut self, start: i64, region: Region) -> Option<Range<i64>> {
        let bytes = Some(start..region.end).filter(|bytes| !bytes.is_empty())?;
        self.by_start.insert(start, region);
        Some(bytes)
    }

    /// Those that have some of these addresses, each with its member's offsets of them.
    fn within(&self, bytes: Range<i64>) -> impl Iterator<Item = (Region, Range<i64>)> {
        let regions = self.by_start.range(..bytes.end).rev();
        let regions = regions.take_while(move |(_, region)| region.end > bytes.start);
        regions.map(move |(&start, &region)| {
            let common = start.max(bytes.start)..region.end.min(bytes.end);
            (region, common.start - region.base..common.end - region.base)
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
                && run.effect.is_peek()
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
        let parts = (0..members).filter_map(|member| {
            let part = mpi.shared_part(member as i32, window).ok()?;
            let region = self.region(mpi, part.base, part.size, member);
            self.regions(window)?.add(part.base, region)
        });
        let whole = parts.reduce(|all, part| all.start.min(part.start)..all.end.max(part.end));
        if let Some(regions) = self.regions(window) {
            regions.whole.clone_from(&whole);
        }
        whole
            .into_iter()
            .for_each(|it| self.memory.watch_window(it));
    }

    fn region(&self, mpi: &Rank, base: i64, size: i64, member: u32) -> Region {
        let static_bytes = self
            .memory
            .shadowed
            .as_ref()
            .map_or(0, |it| it.static_bytes);
        let is_variable = || (base as u64) < static_bytes && heap_block(mpi, base).is_none();
        Region {
            end: base.saturating_add(size),
            member,
            base,
            // An optimiser may load any variable, since that cannot trap. A checked build forbids it.
            may_speculate: size > 0 && !self.accessor.is_checked_build && is_variable(),
        }
    }

    fn regions(&mut self, window: u32) -> Option<&mut Regions> {
        Some(&mut self.accessor.windows.get_mut(&window)?.regions)
    }

    pub(super) fn watch_attached(&mut self, mpi: &Rank, window: u32, start: i64, size: i64) {
        if let Some(view) = mpi.window_view(window)
            && let region = self.region(mpi, start, size, view.me())
            && let Some(regions) = self.regions(window)
            && let Some(bytes) = regions.add(start, Region { base: 0, ..region })
        {
            self.memory.watch_window(bytes);
        }
    }

    pub(super) fn forget_attached(&mut self, window: u32, start: i64) {
        if let Some(region) = self
            .regions(window)
            .and_then(|it| it.by_start.remove(&start))
        {
            self.memory.forget_window(start..region.end);
        }
    }

    /// For a window that is being freed.
    pub(super) fn part_from(&mut self, window: u32) {
        match self.accessor.windows.remove(&window).map(|own| own.regions) {
            None => {}
            Some(Regions {
                whole: Some(whole), ..
            }) => self.memory.forget_window(whole),
            Some(Regions { by_start, .. }) => (by_start.into_iter())
                .for_each(|(start, it)| self.memory.forget_window(start..it.end)),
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
            .for_each(|run| self.record_run(run, End::At(now), true));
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
                        false,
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
        is_own_code: bool,
    ) {
        let parts = self.accessor.windows.iter().flat_map(|(&window, own)| {
            (own.regions.within(bytes.clone())).map(move |part| (window, part))
        });
        for (window, (region, offsets)) in parts.collect::<Vec<_>>() {
            let effect = match effect {
                Effect::Read | Effect::Peek if is_own_code && region.may_speculate => {
                    Effect::Speculative {
                        is_peek: effect.is_peek(),
                    }
                }
                _ => effect,
            };
            let (rank, end) = (self.rank, end.clone());
            self.record(
                window,
                region.member,
                offsets,
                &Record {
                    rank,
                    site,
                    effect,
                    end,
                },
            );
        }
    }
}
