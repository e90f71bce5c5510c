//! Notices when a program changes, reads or frees a buffer that MPI is using.
//!
//! A guest with a shadow tells of the access itself. In any other, a change shows as a different
//! digest. MPI itself writes a rank's memory only during its calls, so a buffer that is written is
//! compared only across stretches in which MPI cannot have.

use std::hash::Hasher;

use rustc_hash::{FxHashSet, FxHasher};
use wasmpi_engine::Rank;
use wasmpi_engine::events::Touch;
use wasmpi_marshal::{PeerBuffer, Shadow, Watch};

use super::{Entry, Key, Owner, Pending, Use};
use crate::Kind;
use crate::check::Rule;
use crate::check::log::{Part, items};
use crate::check::memory::{action, is_folded};
use crate::check::observer::RankChecker;
use crate::check::variables::{bytes, heap_block};

const MODIFIED: Rule = Rule(
    Kind::BufferModified,
    "leave a buffer alone until its request is completed, or its window is synchronized",
);
const READ_EARLY: Rule = Rule(
    Kind::BufferModified,
    "the data is there only once the request is completed, or the window is synchronized",
);

/// A receive's buffer may be far longer than any message, so only its start is watched.
const DIGESTED_INCOMING_BYTES: usize = 64 << 10;
const FLAGGED_INCOMING_BYTES: u64 = 1 << 20;

impl Entry {
    fn digest(&self) -> u64 {
        let watched = if self.usage == Use::Read {
            usize::MAX
        } else {
            DIGESTED_INCOMING_BYTES
        };
        let source = self.data.source().slice(0, watched);
        let (mut hasher, mut chunk) = (FxHasher::default(), [0; 2048]);
        for offset in (0..source.len()).step_by(chunk.len()) {
            let part = source.slice(offset, chunk.len());
            part.read(&mut chunk);
            hasher.write(&chunk[..part.len()]);
        }
        hasher.finish()
    }

    /// The items that the shadow flags.
    fn flagged(&self) -> PeerBuffer {
        let count = match self.usage {
            Use::Receive => (FLAGGED_INCOMING_BYTES / self.data.datatype().size()).max(1),
            Use::Read | Use::Write => u64::MAX,
        };
        self.data.items(0, count)
    }

    fn flag(&self, shadow: Shadow<'_>) {
        if let Some(watch) = self.watch {
            set_watch(shadow, &self.flagged(), watch, true);
        }
    }
}

fn set_watch(shadow: Shadow<'_>, data: &PeerBuffer, watch: Watch, is_on: bool) {
    if is_folded(data) {
        return;
    }
    data.any_run(|run| {
        shadow.set_watch(run, watch, is_on);
        false
    });
}

impl Pending {
    pub(super) fn stop_watching(&mut self, key: Key) {
        if let Some(entry) = self.entries.get_mut(&key)
            && entry.watch.take().is_some()
        {
            self.released.push(entry.flagged());
        }
    }
}

impl RankChecker {
    /// For a rank that returns to its own code.
    pub(in crate::check) fn begin_gap(&mut self, mpi: &Rank, serves_upcall: bool) {
        self.pending.calls += 1;
        self.pending.serves_upcall = serves_upcall;
        self.clear_released();
        let Pending {
            entries,
            fresh,
            exposed,
            ..
        } = &mut self.pending;
        for key in fresh.drain(..) {
            let Some(entry) = entries.get_mut(&key) else {
                continue;
            };
            entry.is_heap_block = heap_block(mpi, entry.data.address()).is_some();
            if let Some((shadow, shadowed)) =
                self.memory.shadow().zip(self.memory.shadowed.as_ref())
            {
                // Unless it builds for checking, a compiler may load a variable before it knows
                // that the program needs it.
                let are_loads_meant = !self.descriptions.is_empty()
                    || entry.is_heap_block
                    || entry.data.span().0 as u64 >= shadowed.static_bytes;
                entry.watch = Some(match entry.usage != Use::Read && are_loads_meant {
                    true => Watch::All,
                    false => Watch::Stores,
                });
                entry.flag(shadow);
                continue;
            }
            let is_settled = match entry.usage {
                Use::Read => true,
                Use::Receive => {
                    !entry.is_filling || entry.request.is_some_and(|request| mpi.is_done(request))
                }
                Use::Write => {
                    exposed.push(key);
                    !serves_upcall
                }
            };
            entry.digest = is_settled.then(|| entry.digest());
        }
    }

    /// Clears the flags of the buffers that are no longer watched, but for those that others need.
    fn clear_released(&mut self) {
        let Some(shadow) = self.memory.shadow() else {
            return;
        };
        let released = std::mem::take(&mut self.pending.released);
        for data in &released {
            set_watch(shadow, data, Watch::All, false);
        }
        let mut flagged = FxHashSet::default();
        for data in &released {
            let (low, high) = data.span();
            self.memory.watch_windows_again(low..high);
            for is_written in [true, false] {
                for (_, entry) in self.pending.sharing(data, is_written) {
                    // One buffer is often sent to many ranks.
                    let likeness = (entry.data.span(), entry.data.len(), entry.watch);
                    if flagged.insert(likeness) {
                        entry.flag(shadow);
                    }
                }
            }
        }
    }

    /// Returns whether the bytes of `access` are near any buffer in use.
    pub(in crate::check) fn check_pending_access(&mut self, mpi: &Rank, access: Touch) -> bool {
        let (pending, range) = (&self.pending, access.range());
        let span = (range.start - Shadow::GRANULE, range.end + Shadow::GRANULE);
        let is_near = |is_written| pending.near(span, is_written).next().is_some();
        if pending.entries.is_empty() || !(is_near(true) || is_near(false)) {
            return false;
        }
        // A user's operator works on the buffers of its collective.
        let Some(touched) =
            bytes(mpi, access.address, access.bytes.into()).filter(|_| !pending.serves_upcall)
        else {
            return true;
        };
        let candidates = [true, false].into_iter();
        let found = candidates
            .flat_map(|is_written| pending.sharing(&touched, is_written))
            .find(|(_, entry)| match entry.watch {
                Some(watch) => access.is_store || watch == Watch::All,
                None => false,
            });
        let Some((&key, entry)) = found else {
            return true;
        };
        let (rule, what) = match access.is_store {
            true => (MODIFIED, "changed"),
            false => (READ_EARLY, "read"),
        };
        let parts = [
            Part::new(self.rank, entry.site, items(&entry.data)),
            Part::new(self.rank, access.site, action(access)),
        ];
        let message = format_args!("a buffer is {what} while its operation is under way");
        self.checker.log.note(rule, message, parts);
        self.pending.stop_watching(key);
        self.clear_released();
        true
    }

    /// For a rank in which MPI is about to go on.
    pub(in crate::check) fn end_gap(&mut self, mpi: &Rank) {
        while let Some(key) = self.pending.exposed.pop() {
            self.verify(mpi, key);
        }
    }

    /// For a receive whose message is about to be written.
    pub(in crate::check) fn begin_filling(&mut self, mpi: &Rank, owner: Owner) {
        let keys = self.pending.owners.get(&owner).into_iter().flatten();
        if let Some(key) = keys.copied().find(|key| key.0) {
            self.verify(mpi, key);
            self.pending
                .entries
                .entry(key)
                .and_modify(|entry| entry.is_filling = true);
        }
    }

    pub(in crate::check) fn finish_uses(&mut self, mpi: &Rank, owner: Owner) {
        for key in self.pending.owners.remove(&owner).unwrap_or_default() {
            self.verify(mpi, key);
            self.pending.remove(key);
        }
    }

    /// Sees that a buffer still exists, and compares it with its digest, which it then forgets.
    fn verify(&mut self, mpi: &Rank, key: Key) {
        let Some(entry) = self.pending.entries.get_mut(&key) else {
            return;
        };
        let digest = entry.digest.take();
        let entry = &self.pending.entries[&key];
        let lost = entry.watch.and_then(|_| self.loss_of(&entry.data));
        let (what, history) = if let Some(lost) = lost {
            lost
        } else if entry.is_heap_block && heap_block(mpi, entry.data.address()).is_none() {
            ("is freed", Vec::new())
        } else if !entry.is_shared && digest.is_some_and(|digest| digest != entry.digest()) {
            ("is changed", Vec::new())
        } else {
            return;
        };
        let started = Part::new(self.rank, entry.site, items(&entry.data));
        let noticed = history
            .is_empty()
            .then(|| self.part("where it was noticed"));
        let message = format_args!("a buffer {what} while its operation is under way");
        let parts = [started].into_iter().chain(history).chain(noticed);
        self.checker.log.note(MODIFIED, message, parts);
        self.pending.stop_watching(key);
        (self.pending.entries.entry(key)).and_modify(|entry| entry.is_heap_block = false);
    }
}
