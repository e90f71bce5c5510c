//! Numbers the places from which ranks make calls, so that an event carries four bytes and only
//! the places that a report names are looked up in DWARF.

mod accesses;

use std::hash::{BuildHasher, Hash, Hasher};

use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};
use wasmpi_engine::events::SiteId;
use wasmpi_inspect::Site;
use wasmtime::WasmBacktrace;

use self::accesses::Instructions;
use crate::guest::Guest;
use crate::load::Source;

/// Enough to get through the MPI library to the user's line, without every path of a recursion
/// being a site of its own.
const TELLING_FRAMES: usize = 12;
/// Calls from any further place have no line.
const MOST_SITES: usize = 1 << 14;
/// The rest of a mirrored name is cut off.
const LONGEST_NAME: usize = 512;

#[derive(Default)]
pub(crate) struct Sites {
    known: RwLock<Known>,
    instructions: Instructions,
}

#[derive(Default)]
struct Known {
    ids: FxHashMap<u64, SiteId>,
    /// From id 1 on; 0 is a place that is not known.
    places: Vec<Place>,
}

enum Place {
    Backtrace(&'static Source, WasmBacktrace),
    Line(Site),
}

impl Sites {
    pub(crate) fn intern(&self, guest: &Guest, capture: impl FnOnce() -> WasmBacktrace) -> SiteId {
        self.intern_place(place(guest, capture), MOST_SITES)
    }

    /// A program may allocate from many more places than it calls MPI from, and must leave room for those.
    pub(crate) fn of_allocation(
        &self,
        guest: &Guest,
        capture: impl FnOnce() -> WasmBacktrace,
    ) -> SiteId {
        self.intern_place(place(guest, capture), MOST_SITES / 2)
    }

    pub(super) fn intern_line(&self, site: Site) -> SiteId {
        self.intern_place(Place::Line(site), MOST_SITES)
    }

    fn intern_place(&self, place: Place, most_sites: usize) -> SiteId {
        let mut hasher = FxBuildHasher.build_hasher();
        match &place {
            Place::Line(site) => site.hash(&mut hasher),
            Place::Backtrace(source, backtrace) => {
                std::ptr::hash(*source, &mut hasher);
                for frame in backtrace.frames().iter().take(TELLING_FRAMES) {
                    frame.module_offset().hash(&mut hasher);
                }
            }
        }
        let key = hasher.finish();
        if let Some(&id) = self.known.read().ids.get(&key) {
            return id;
        }
        let Known { ids, places } = &mut *self.known.write();
        if places.len() >= most_sites {
            return SiteId::default();
        }
        *ids.entry(key).or_insert_with(|| {
            places.push(place);
            SiteId(places.len() as u32)
        })
    }

    /// The user's line, and the MPI call that was made there.
    pub(crate) fn resolve(&self, SiteId(id): SiteId) -> Site {
        let known = self.known.read();
        match known.places.get((id as usize).wrapping_sub(1)) {
            Some(Place::Backtrace(source, backtrace)) => {
                source.sites(backtrace.frames()).swap_remove(0)
            }
            Some(Place::Line(site)) => site.clone(),
            None => Site::default(),
        }
    }
}

fn place(guest: &Guest, capture: impl FnOnce() -> WasmBacktrace) -> Place {
    match mirrored_site(guest) {
        Some(site) => Place::Line(site),
        None => Place::Backtrace(&guest.program.source, capture()),
    }
}

/// Where an interpreter says that it is, as `job.mirror-site` lays that out.
pub(super) fn mirrored_site(guest: &Guest) -> Option<Site> {
    let memory = guest.mpi.memory();
    let mut words = [[0; 4]; 4];
    memory
        .read(guest.site_mirror?, words.as_flattened_mut())
        .ok()?;
    let [call, file, function, line] = words.map(u32::from_le_bytes);
    let text = |address: u32| {
        let mut bytes = [0; LONGEST_NAME];
        let len = (memory.len().checked_sub(address as usize)).filter(|_| address != 0)?;
        let bytes = &mut bytes[..len.min(LONGEST_NAME)];
        memory.read(address.into(), bytes).ok()?;
        Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into_owned())
    };
    let file = text(file);
    Some(Site {
        call: text(call),
        function: file.as_ref().and_then(|_| text(function)),
        line: file.as_ref().map(|_| line),
        file,
    })
}
