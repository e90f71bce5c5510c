//! Records the one-sided accesses at their targets.
//!
//! An access is recorded before it takes effect, since a rank that sees the effect may act on it.

use wasmpi_engine::Rank;
use wasmpi_engine::events::{Access, Action, Outcome, SiteId, Targets};
use wasmpi_marshal::{Datatype, Operator};

use super::for_each_run;
use super::order::Awaited;
use super::record::{Atomic, Completion, Effect, End, Record, Stamp};
use crate::check::observer::RankChecker;

fn effect(access: Access, datatype: &Datatype, is_passive: bool) -> Effect {
    let atomic = |operator| {
        Effect::Atomic(Atomic {
            unit: datatype.unit(),
            phase: 0,
            is_passive,
            operator,
            fetches: access.incoming.is_some(),
        })
    };
    match access.action {
        Action::Put => Effect::Write,
        Action::Get => Effect::Read,
        Action::Accumulate(operator) => atomic(Operator::predefined(operator)),
        Action::CompareAndSwap => atomic(None),
    }
}

/// The members that an access names, if they are any.
fn targets(mpi: &Rank, access: Access) -> Vec<u32> {
    let members = mpi.window_view(access.window).map_or(0, |it| it.members());
    match access.targets {
        Targets::One(rank) => Vec::from_iter(Some(rank as u32).filter(|&rank| rank < members)),
        Targets::Group(group) => (mpi.window_members(access.window, group)).unwrap_or_default(),
    }
}

impl RankChecker {
    pub(super) fn record_access(&mut self, mpi: &Rank, site: SiteId, access: Access) {
        let targets = targets(mpi, access);
        for (region, is_store) in [(access.outgoing, false), (access.incoming, true)] {
            if let Some(data) = region
                .filter(|_| !targets.is_empty())
                .and_then(|it| mpi.resolve(it))
            {
                self.touch_buffer(&data, data.len(), is_store, site);
            }
        }
        for target in targets {
            self.record_access_to(mpi, site, access, target);
        }
    }

    fn record_access_to(
        &mut self,
        mpi: &Rank,
        site: SiteId,
        access: Access,
        target: u32,
    ) -> Option<()> {
        let Access { place, window, .. } = access;
        let datatype = mpi.datatype(place.datatype).ok()?;
        // Such a type has another layout at the target.
        if datatype.depends_on_width() && mpi.window_view(window)?.is_unlike(target as i32) {
            return None;
        }
        let origin = mpi.resolve(access.incoming.or(access.outgoing)?)?;
        let len = (u64::try_from(place.count)
            .ok()?
            .checked_mul(datatype.size())?)
        .min(origin.len() as u64);
        let start = match mpi.shared_part(target as i32, window) {
            Ok(part) => place.displacement.checked_mul(part.unit)?,
            // In a dynamic window it is an address, which a 32-bit `MPI_Aint` may show as negative.
            Err(_) => i32::try_from(place.displacement)
                .map_or(place.displacement, |low| (low as u32).into()),
        };

        let accessor = &mut self.accessor;
        let own = accessor.windows.get_mut(&window)?;
        let effect = effect(access, datatype, own.has_lock());
        if effect.writes() {
            own.release_flags(&accessor.clock);
        }
        let accumulates = &own.window.members.get(target as usize)?.accumulates;
        if effect.writes() && effect != Effect::Write {
            accumulates.release(&accessor.clock);
        }
        let outstanding = own.outstanding.entry(target).or_default();
        outstanding.has_fetches |= effect.is_fetch();
        let epoch = match access.incoming {
            Some(_) => &mut outstanding.reads,
            None => &mut outstanding.writes,
        };
        let mut completion = epoch
            .get_or_insert_with(|| Completion::pending(None))
            .clone();
        // The request of a put or an accumulate says only that its buffer is free.
        if access.has_request && access.incoming.is_some() {
            completion = Completion::pending(Some(completion));
            accessor.issued = Some(Awaited {
                heard: effect.is_fetch().then(|| accumulates.clone()),
                access: Some(completion.clone()),
                ..Awaited::default()
            });
        }
        let (rank, end) = (self.rank, End::With(completion));
        let mut record = Record {
            rank,
            site,
            effect,
            end,
        };
        for_each_run(start, datatype, len as usize, |bytes| {
            record.effect = effect.from(bytes.start);
            self.record(window, target, bytes, &record);
        });
        Some(())
    }

    /// For an access whose call returns.
    pub(super) fn settle_access(&mut self, mpi: &Rank, access: Access, outcome: Outcome) {
        let issued = self.accessor.issued.take();
        if let Some(issued) = issued.filter(|_| !outcome.has_failed) {
            self.accessor.awaited.insert(outcome.value, issued);
        }
        for target in targets(mpi, access) {
            // It never happened. Those that were to end with it are forgotten too.
            if outcome.has_failed
                && let Some(own) = self.accessor.windows.get_mut(&access.window)
                && let Some(outstanding) = own.outstanding.get_mut(&target)
            {
                let completions = [outstanding.reads.take(), outstanding.writes.take()];
                (completions.iter().flatten()).for_each(|it| it.complete(Stamp::PAST));
            } else if let Some(own) = self.accessor.windows.get(&access.window)
                && !outcome.has_failed
            {
                self.use_fence_epoch(own, target);
            }
        }
    }
}
