//! One-sided communication: the memory of windows, and the buffers of accesses.

use wasmpi_engine::events::{Access, Outcome, SiteId, Targets};
use wasmpi_engine::{Rank, Region};
use wasmpi_marshal::PeerBuffer;

use super::Rule;
use super::log::{Part, items};
use super::messages::{UNTYPED_BYTES, describe_mismatch};
use super::observer::RankChecker;
use super::pending::{Owner, Use};
use super::variables::{bytes, heap_block};
use crate::Kind;

const TYPE_MISMATCH: Rule = Rule(
    Kind::TypeMismatch,
    "the origin's and the target's datatypes must have the same basic datatypes, in the same order",
);
const FREED_MEMORY: Rule = Rule(
    Kind::Lifecycle,
    "call MPI_Win_free before freeing the memory",
);
const OPEN_EPOCH: Rule = Rule(
    Kind::Lifecycle,
    "end the epoch with MPI_Win_fence, MPI_Win_complete or MPI_Win_unlock, and free the window",
);
/// Stands for the target of an access to a whole group.
const SEVERAL: i32 = i32::MAX;

/// A window over a block of the heap.
pub(super) struct Exposure {
    address: i64,
    site: SiteId,
}

impl RankChecker {
    pub(super) fn check_exposed(&self, mpi: &Rank, address: i64, size: i64) {
        if let Some(memory) = bytes(mpi, address, size) {
            self.check_variable(mpi, &memory);
        }
    }

    pub(super) fn expose(&mut self, mpi: &Rank, window: u32, address: i64) {
        if mpi.window_view(window).is_some() && heap_block(mpi, address).is_some() {
            let site = self.site;
            self.windows.insert(window, Exposure { address, site });
        }
    }

    pub(super) fn release_window(&mut self, mpi: &Rank, window: u32) {
        self.complete_accesses(mpi, window, None);
        if let Some(Exposure { address, site }) = self.windows.remove(&window)
            && heap_block(mpi, address).is_none()
        {
            let parts = [Part::new(self.rank, site, ""), self.part("")];
            (self.checker.log).note(
                FREED_MEMORY,
                "a window's memory is freed before the window",
                parts,
            );
        }
    }

    /// For an access that the engine has accepted.
    pub(super) fn access(&mut self, mpi: &Rank, access: Access, outcome: Outcome) {
        let (target, blocks) = match access.targets {
            Targets::One(target) => (target, 1),
            Targets::Group(group) => (
                SEVERAL,
                mpi.window_members(access.window, group)
                    .map_or(0, |it| it.len()),
            ),
        };
        let Some(window) = mpi.window_view(access.window).filter(|_| target >= 0) else {
            return;
        };
        let incoming = access.incoming.map(|first| Region {
            count: first.count.saturating_mul(blocks as i64),
            ..first
        });
        for (region, usage) in [(access.outgoing, Use::Read), (incoming, Use::Write)] {
            let Some(data) = region.and_then(|region| mpi.resolve(region)) else {
                continue;
            };
            self.check_variable(mpi, &data);
            self.compare_with_target(mpi, &data, access, usage);
            self.begin_use(mpi, Owner::Window(access.window, target), &data, usage);
            if window.is_unlike(target)
                && !data.is_empty()
                && data.datatype().signature().is_untyped()
            {
                let detail = format_args!("on {target}, {}", items(&data));
                self.note(
                    UNTYPED_BYTES,
                    "raw bytes cross to a window with another representation",
                    detail,
                );
            }
        }
        if mpi.mode_of(outcome.value).is_some() && !outcome.is_paused {
            self.pending.share_with(outcome.value);
        }
    }

    fn compare_with_target(
        &self,
        mpi: &Rank,
        data: &PeerBuffer,
        Access { place, .. }: Access,
        usage: Use,
    ) {
        let Ok(datatype) = mpi.datatype(place.datatype) else {
            return;
        };
        let mut ends = [
            (data.datatype().signature(), data.count()),
            (datatype.signature(), place.count as u64),
        ];
        if usage != Use::Read {
            ends.reverse();
        }
        let [(from, sent), (to, received)] = ends;
        if let Some(mismatch) = from.mismatch(sent, &to, received) {
            self.note(TYPE_MISMATCH, describe_mismatch(mismatch), items(data));
        }
    }

    pub(super) fn complete_accesses(&mut self, mpi: &Rank, window: u32, target: Option<i32>) {
        let (first, last) = target.map_or((0, SEVERAL), |target| (target, target));
        for owner in self
            .pending
            .owners_in(Owner::Window(window, first)..=Owner::Window(window, last))
        {
            self.finish_uses(mpi, owner);
        }
        // An access to a group may have had no other target.
        self.pending.forget(Owner::Window(window, SEVERAL));
    }

    /// For a rank that finalizes.
    pub(super) fn check_epochs_closed(&self) {
        for owner in self
            .pending
            .owners_in(Owner::Window(0, 0)..=Owner::Window(u32::MAX, SEVERAL))
        {
            if let Some(site) = self.pending.sites_of(owner).next() {
                let parts = [Part::new(self.rank, site, ""), self.part("")];
                (self.checker.log).note(OPEN_EPOCH, "a one-sided access is never completed", parts);
            }
        }
    }
}
