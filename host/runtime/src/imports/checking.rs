//! What a guest tells the checker.

use wasmpi_engine::events::{Call, Event, MemoryEvent, Outcome, SiteId, Touch};
use wasmpi_marshal::Shadow;
use wasmtime::WasmBacktrace;

use super::{Caller, interface};
use crate::guest::Guest;

interface! {
    checking {} {
        fn describe_buffer(caller, address: i64, size: Option<u64>, marker: i64) -> wasmtime::Result<()> {
            tell(caller, Call::Describe { address, size, marker })
        }

        fn note_error(caller, class: u32, call: String, cause: String) -> wasmtime::Result<()> {
            tell(caller, Call::Failed { class, call, cause })
        }

        fn shadow(mut caller) -> wasmtime::Result<i64> {
            Ok((caller.get().program.shadowed_static_bytes).map_or(0, |_| Shadow::START as i64))
        }

        fn site(caller) -> wasmtime::Result<u32> {
            let guest = caller.store.data();
            let capture = || WasmBacktrace::capture(&caller.store);
            Ok(guest.job.plan.check.as_ref().map_or(0, |_| guest.job.sites.of_allocation(guest, capture).0))
        }

        fn note_bad_free(mut caller, address: i64) -> wasmtime::Result<()> {
            let site = site(&caller);
            caller.get().mpi.tell(Event::Memory(MemoryEvent::BadFree { address, site }));
            Ok(())
        }

        fn note_overflow(mut caller, operator: u32, left: i64, right: i64, bits: u32) -> wasmtime::Result<()> {
            let (operator, site) = (char::from(operator as u8), site(&caller));
            let event = MemoryEvent::Overflow { operator, operands: [left, right], bits: bits as u8, site };
            if operator.is_ascii_punctuation() {
                caller.get().mpi.tell(Event::Memory(event));
            }
            Ok(())
        }
    }
}

fn tell(mut caller: Caller<'_>, call: Call) -> wasmtime::Result<()> {
    interface!(@enter caller, call);
    caller.get().mpi.tell(Event::Leave(Outcome::default()));
    Ok(())
}

fn site(caller: &Caller<'_>) -> SiteId {
    let guest = caller.store.data();
    match guest.job.plan.check {
        Some(_) => (guest.job.sites).intern(guest, || WasmBacktrace::capture(&caller.store)),
        None => SiteId::default(),
    }
}

/// The handler of [`SUSPECT`](super::SUSPECT).
pub(super) fn suspect(
    mut caller: wasmtime::Caller<'_, Guest>,
    address: u32,
    bytes: u32,
    origin: u32,
) {
    let guest = caller.data();
    if guest.program.shadowed_static_bytes.is_none() {
        return;
    }
    let range = address.into()..u64::from(address) + u64::from(bytes);
    let capture = || WasmBacktrace::capture(&caller);
    let access = Touch {
        address: address.into(),
        bytes,
        is_store: origin & 1 != 0,
        site: guest
            .job
            .sites
            .of_access(guest, origin >> 1, range, capture),
    };
    (caller.data_mut().mpi).tell(Event::Memory(MemoryEvent::Suspect(access)));
}
