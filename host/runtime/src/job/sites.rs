//! Numbers the places from which ranks make calls, so that an event carries four bytes and only
//! the places that a report names are looked up in DWARF.

use std::hash::{BuildHasher, Hash, Hasher};

use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};
use wasmpi_engine::events::SiteId;
use wasmpi_inspect::Site;
use wasmtime::WasmBacktrace;

use crate::load::Source;

/// Enough to get through the MPI library to the user's line, without every path of a recursion
/// being a site of its own.
const TELLING_FRAMES: usize = 12;
/// Calls from any further place have no line.
const MOST_SITES: usize = 1 << 14;

#[derive(Default)]
pub(crate) struct Sites(RwLock<Known>);

#[derive(Default)]
struct Known {
    ids: FxHashMap<u64, SiteId>,
    /// From id 1 on; 0 is a place that is not known.
    backtraces: Vec<(&'static Source, WasmBacktrace)>,
}

impl Sites {
    pub(crate) fn intern(&self, source: &'static Source, backtrace: WasmBacktrace) -> SiteId {
        let mut hasher = FxBuildHasher.build_hasher();
        std::ptr::hash(source, &mut hasher);
        for frame in backtrace.frames().iter().take(TELLING_FRAMES) {
            frame.module_offset().hash(&mut hasher);
        }
        let key = hasher.finish();
        if let Some(&id) = self.0.read().ids.get(&key) {
            return id;
        }
        let Known { ids, backtraces } = &mut *self.0.write();
        if backtraces.len() == MOST_SITES {
            return SiteId::default();
        }
        *ids.entry(key).or_insert_with(|| {
            backtraces.push((source, backtrace));
            SiteId(backtraces.len() as u32)
        })
    }

    /// The user's line, and the MPI call that was made there.
    pub(crate) fn resolve(&self, SiteId(id): SiteId) -> Site {
        let known = self.0.read();
        let found = known.backtraces.get((id as usize).wrapping_sub(1));
        found.map_or_else(Site::default, |(source, backtrace)| {
            source.sites(backtrace.frames()).swap_remove(0)
        })
    }
}
