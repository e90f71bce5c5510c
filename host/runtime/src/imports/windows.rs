//! One-sided communication.

use wasmpi_engine as engine;
use wasmpi_engine::events::{Access, Call};
use wasmpi_marshal::Operator;

use super::interface;
use super::wit::types::{Buffer, Mode};
use super::wit::windows::{Assertions, Part, Place};

interface! {
    windows {
        waits create(mpi, base: i64, size: i64, unit: i64, communicator: u32) = mpi.create_window(base, size, unit, communicator)
            => Call::Expose(base, size);
        waits create_dynamic(mpi, communicator: u32) = mpi.create_dynamic_window(communicator);
        plain shared_domain(mpi) -> u32 = mpi.shared_domain();
        waits allocate_shared(mpi, size: i64, unit: i64, alignment: u64, contiguous: bool, communicator: u32) =
            mpi.allocate_shared(engine::SharedRequest { size, unit, alignment, contiguous }, communicator, crate::memory::share);
        local shared_part(mpi, member: i32, window: u32) -> Part = mpi.shared_part(member, window).map(Into::into);
        local attach(mpi, base: i64, size: i64, window: u32) -> () = mpi.attach(base, size, window) => Call::Other;
        local detach(mpi, base: i64, window: u32) -> () = mpi.detach(base, window) => Call::Other;
        local members(mpi, window: u32) -> u32 = mpi.window_group(window) => Call::Make;
        local set_name(mpi, window: u32, name: String) -> () = mpi.name_window(window, &name);
        waits free(mpi, window: u32, mode: Mode) = mpi.free_window(window, mode.into()) => Call::FreeWindow(window);

        starts put(mpi, data: Buffer, target: i32, place: Place, window: u32, tracked: bool) =
            mpi.put(data.into(), to(target, place, window, tracked)) => access(Some(data), None, Some(target), place, window);
        starts get(mpi, data: Buffer, target: i32, place: Place, window: u32, tracked: bool) =
            mpi.get(data.into(), to(target, place, window, tracked)) => access(None, Some(data), Some(target), place, window);
        starts accumulate(mpi, data: Buffer, target: i32, place: Place, operator: u32, window: u32, tracked: bool) =
            mpi.accumulate(data.into(), None, operator, to(target, place, window, tracked))
            => access(Some(data), None, Some(target), place, window);
        starts fetch_accumulate(mpi, data: Buffer, previous: Buffer, target: i32, place: Place, operator: u32, window: u32, tracked: bool) =
            mpi.accumulate(data.into(), Some(previous.into()), operator, to(target, place, window, tracked))
            => access((operator != Operator::NoOp.handle()).then_some(data), Some(previous), Some(target), place, window);
        starts compare_and_swap(mpi, data: i64, expected: i64, previous: i64, datatype: u32, target: i32, displacement: i64, window: u32, tracked: bool) =
            mpi.compare_and_swap([data, expected, previous], to(target, Place { displacement, count: 1, datatype }, window, tracked))
            => {
                let item = |address| Some(Buffer { address, count: 1, datatype });
                access(item(data), item(previous), Some(target), Place { displacement, count: 1, datatype }, window)
            };
        starts put_all(mpi, data: Buffer, targets: u32, place: Place, window: u32) = mpi.put_all(data.into(), targets, place.into(), window)
            => access(Some(data), None, None, place, window);
        starts get_all(mpi, first: Buffer, targets: u32, place: Place, window: u32) = mpi.get_all(first.into(), targets, place.into(), window)
            => access(None, Some(first), None, place, window);

        waits fence(mpi, assertions: Assertions, window: u32) = mpi.fence(assertions.into(), window)
            => Call::CompleteAccesses { window, target: None };
        acts post(mpi, origins: u32, _assertions: Assertions, window: u32) -> () = mpi.post(origins, window) => Call::Synchronize;
        waits start(mpi, targets: u32, _assertions: Assertions, window: u32) = mpi.start_epoch(targets, window) => Call::Synchronize;
        waits complete(mpi, window: u32) = mpi.complete_epoch(window) => Call::CompleteAccesses { window, target: None };
        waits wait(mpi, block: bool, window: u32) = mpi.wait_for_origins(block, window) => Call::Synchronize;
        waits lock(mpi, target: Option<i32>, exclusive: bool, assertions: Assertions, window: u32) =
            mpi.lock(target, exclusive, assertions.contains(Assertions::NO_CHECK), window) => Call::Synchronize;
        waits unlock(mpi, target: Option<i32>, window: u32) = mpi.unlock(target, window) => Call::CompleteAccesses { window, target };
        waits flush(mpi, target: Option<i32>, local: bool, window: u32) = mpi.flush(target, local, window)
            => Call::CompleteAccesses { window, target };
        waits sync(mpi, window: u32) = mpi.sync_window(window);
    }
}

#[inline]
fn to(rank: i32, place: Place, window: u32, tracked: bool) -> engine::WindowTarget {
    engine::WindowTarget {
        rank,
        place: place.into(),
        window,
        tracked,
    }
}

fn access(
    outgoing: Option<Buffer>,
    incoming: Option<Buffer>,
    target: Option<i32>,
    place: Place,
    window: u32,
) -> Call {
    Call::Access(Access {
        outgoing: outgoing.map(Into::into),
        incoming: incoming.map(Into::into),
        target,
        place: place.into(),
        window,
    })
}

super::same_fields!(Place => engine::Place: displacement, count, datatype);
super::same_fields!(engine::Part => Part: base, size, unit);

impl From<Assertions> for engine::Fence {
    fn from(assertions: Assertions) -> Self {
        Self {
            no_precede: assertions.contains(Assertions::NO_PRECEDE),
            no_succeed: assertions.contains(Assertions::NO_SUCCEED),
        }
    }
}
