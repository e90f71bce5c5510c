//! One-sided communication.

use wasmpi_engine as engine;
use wasmpi_engine::events::{Access, Action, Call, Synchronization, Targets};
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
        local attach(mpi, base: i64, size: i64, window: u32) -> () = mpi.attach(base, size, window) => Call::Attach(window, base, size);
        local detach(mpi, base: i64, window: u32) -> () = mpi.detach(base, window) => Call::Detach(window, base);
        local members(mpi, window: u32) -> u32 = mpi.window_group(window) => Call::Make;
        local set_name(mpi, window: u32, name: String) -> () = mpi.name_window(window, &name);
        waits free(mpi, window: u32, mode: Mode) = mpi.free_window(window, mode.into()) => Call::FreeWindow(window);

        starts put(mpi, data: Buffer, target: i32, place: Place, window: u32, tracked: bool) =
            mpi.put(data.into(), to(target, place, window, tracked))
            => access(Action::Put, [Some(data), None], Targets::One(target), place, window, tracked);
        starts get(mpi, data: Buffer, target: i32, place: Place, window: u32, tracked: bool) =
            mpi.get(data.into(), to(target, place, window, tracked))
            => access(Action::Get, [None, Some(data)], Targets::One(target), place, window, tracked);
        starts accumulate(mpi, data: Buffer, target: i32, place: Place, operator: u32, window: u32, tracked: bool) =
            mpi.accumulate(data.into(), None, operator, to(target, place, window, tracked))
            => access(Action::Accumulate(operator), [Some(data), None], Targets::One(target), place, window, tracked);
        starts fetch_accumulate(mpi, data: Buffer, previous: Buffer, target: i32, place: Place, operator: u32, window: u32, tracked: bool) =
            mpi.accumulate(data.into(), Some(previous.into()), operator, to(target, place, window, tracked))
            => {
                let buffers = [(operator != Operator::NoOp.handle()).then_some(data), Some(previous)];
                access(Action::Accumulate(operator), buffers, Targets::One(target), place, window, tracked)
            };
        starts compare_and_swap(mpi, data: i64, expected: i64, previous: i64, datatype: u32, target: i32, displacement: i64, window: u32, tracked: bool) =
            mpi.compare_and_swap([data, expected, previous], to(target, Place { displacement, count: 1, datatype }, window, tracked))
            => {
                let items = [data, previous].map(|address| Some(Buffer { address, count: 1, datatype }));
                access(Action::CompareAndSwap, items, Targets::One(target), Place { displacement, count: 1, datatype }, window, tracked)
            };
        starts put_all(mpi, data: Buffer, targets: u32, place: Place, window: u32) = mpi.put_all(data.into(), targets, place.into(), window)
            => access(Action::Put, [Some(data), None], Targets::Group(targets), place, window, false);
        starts get_all(mpi, first: Buffer, targets: u32, place: Place, window: u32) = mpi.get_all(first.into(), targets, place.into(), window)
            => access(Action::Get, [None, Some(first)], Targets::Group(targets), place, window, false);

        waits fence(mpi, assertions: Assertions, window: u32) = mpi.fence(assertions.into(), window)
            => Call::Epoch(window, Synchronization::Fence);
        acts post(mpi, origins: u32, _assertions: Assertions, window: u32) -> () = mpi.post(origins, window)
            => Call::Epoch(window, Synchronization::Post);
        waits start(mpi, targets: u32, _assertions: Assertions, window: u32) = mpi.start_epoch(targets, window)
            => Call::Epoch(window, Synchronization::Start(targets));
        waits complete(mpi, window: u32) = mpi.complete_epoch(window) => Call::Epoch(window, Synchronization::Complete);
        waits wait(mpi, block: bool, window: u32) = mpi.wait_for_origins(block, window) => Call::Epoch(window, Synchronization::Wait);
        waits lock(mpi, target: Option<i32>, exclusive: bool, assertions: Assertions, window: u32) =
            mpi.lock(target, exclusive, assertions.contains(Assertions::NO_CHECK), window)
            => Call::Epoch(window, Synchronization::Lock { target, is_exclusive: exclusive });
        waits unlock(mpi, target: Option<i32>, window: u32) = mpi.unlock(target, window) => Call::Epoch(window, Synchronization::Unlock(target));
        waits flush(mpi, target: Option<i32>, local: bool, window: u32) = mpi.flush(target, local, window)
            => Call::Epoch(window, Synchronization::Flush { target, is_local: local });
        waits sync(mpi, window: u32) = mpi.sync_window(window) => Call::Epoch(window, Synchronization::Sync);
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
    action: Action,
    [outgoing, incoming]: [Option<Buffer>; 2],
    targets: Targets,
    place: Place,
    window: u32,
    has_request: bool,
) -> Call {
    Call::Access(Access {
        outgoing: outgoing.map(Into::into),
        incoming: incoming.map(Into::into),
        action,
        targets,
        place: place.into(),
        window,
        has_request,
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
