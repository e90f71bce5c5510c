//! Tells a rank's observers of the calls that it makes.

use wasmpi_engine::events::{Call, Event, Outcome, SiteId};
use wasmtime::WasmBacktrace;

use super::Caller;

#[cold]
#[inline(never)]
pub(super) fn enter(caller: &mut Caller<'_>, call: Call) {
    // The call that follows a description has the same site.
    let site = if matches!(call, Call::Describe { .. }) {
        SiteId::default()
    } else {
        let guest = caller.store.data();
        (guest.job.sites).intern(guest, || WasmBacktrace::capture(&caller.store))
    };
    caller.get().mpi.tell(Event::Enter { site, call: &call });
}

/// What a call that neither waits nor starts anything can return.
pub(super) trait Returned {
    /// The handle among it, or 0.
    fn handle(&self) -> u32 {
        0
    }
}

impl Returned for () {}
impl Returned for i64 {}
impl Returned for u32 {
    fn handle(&self) -> u32 {
        *self
    }
}

pub(super) fn outcome(result: &wasmpi_engine::Result<impl Returned>) -> Outcome {
    Outcome {
        value: result.as_ref().map_or(0, Returned::handle),
        has_failed: result.is_err(),
        ..Outcome::default()
    }
}
