//! One-sided communication.

use wasmpi_engine as engine;

use super::interface;
use super::wit::types::{Buffer, Mode};
use super::wit::windows::{Assertions, Place};

interface! {
    windows {
        waits create(mpi, base: i64, size: i64, unit: i64, communicator: u32) = mpi.create_window(base, size, unit, communicator);
        waits create_dynamic(mpi, communicator: u32) = mpi.create_dynamic_window(communicator);
        local attach(mpi, base: i64, size: i64, window: u32) -> () = mpi.attach(base, size, window);
        local detach(mpi, base: i64, window: u32) -> () = mpi.detach(base, window);
        local members(mpi, window: u32) -> u32 = mpi.window_group(window);
        local set_name(mpi, window: u32, name: String) -> () = mpi.name_window(window, &name);
        waits free(mpi, window: u32, mode: Mode) = mpi.free_window(window, mode.into());

        starts put(mpi, data: Buffer, target: i32, place: Place, window: u32, tracked: bool) =
            mpi.put(data.into(), target, place.into(), window, tracked);
        starts get(mpi, data: Buffer, target: i32, place: Place, window: u32, tracked: bool) =
            mpi.get(data.into(), target, place.into(), window, tracked);
        starts accumulate(mpi, data: Buffer, target: i32, place: Place, operator: u32, window: u32, tracked: bool) =
            mpi.accumulate((data.into(), None), target, place.into(), operator, window, tracked);
        starts fetch_accumulate(mpi, data: Buffer, previous: Buffer, target: i32, place: Place, operator: u32, window: u32, tracked: bool) =
            mpi.accumulate((data.into(), Some(previous.into())), target, place.into(), operator, window, tracked);
        starts compare_and_swap(mpi, data: i64, expected: i64, previous: i64, datatype: u32, target: i32, displacement: i64, window: u32, tracked: bool) =
            mpi.compare_and_swap([data, expected, previous], datatype, target, displacement, window, tracked);
        starts put_all(mpi, data: Buffer, targets: u32, place: Place, window: u32) = mpi.put_all(data.into(), targets, place.into(), window);
        starts get_all(mpi, first: Buffer, targets: u32, place: Place, window: u32) = mpi.get_all(first.into(), targets, place.into(), window);

        waits fence(mpi, assertions: Assertions, window: u32) = mpi.fence(assertions.into(), window);
        local post(mpi, origins: u32, _assertions: Assertions, window: u32) -> () = mpi.post(origins, window);
        waits start(mpi, targets: u32, _assertions: Assertions, window: u32) = mpi.start_epoch(targets, window);
        waits complete(mpi, window: u32) = mpi.complete_epoch(window);
        waits wait(mpi, block: bool, window: u32) = mpi.wait_for_origins(block, window);
        waits lock(mpi, target: Option<i32>, exclusive: bool, assertions: Assertions, window: u32) =
            mpi.lock(target, exclusive, assertions.contains(Assertions::NO_CHECK), window);
        waits unlock(mpi, target: Option<i32>, window: u32) = mpi.unlock(target, window);
        waits flush(mpi, target: Option<i32>, local: bool, window: u32) = mpi.flush(target, local, window);
        waits sync(mpi, window: u32) = mpi.sync_window(window);
    }
}

super::same_fields!(Place => engine::Place: displacement, count, datatype);

impl From<Assertions> for engine::Fence {
    fn from(assertions: Assertions) -> Self {
        Self {
            no_precede: assertions.contains(Assertions::NO_PRECEDE),
            no_succeed: assertions.contains(Assertions::NO_SUCCEED),
        }
    }
}
