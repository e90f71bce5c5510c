//! The standard's portable format, for `MPI_Pack_external`. Typed data is in Wasm's order.

use crate::packing::{self, Packing};
use crate::{Buffer, Datatype, Error, Representation};

fn at<'a>(unit: &'a Buffer, position: usize, data: &Buffer) -> Packing<'a> {
    Packing {
        unit,
        position,
        packed: Representation::EXTERNAL32,
        memory: data.datatype().guest(),
    }
}

/// Writes `data` at `position` in `unit`, and gives the position after it.
pub fn pack(data: &Buffer, unit: &Buffer, position: usize) -> Result<usize, Error> {
    at(unit, position, data).pack(data)
}

/// Fills `data` from `position` in `unit`, and gives the position after what it took.
pub fn unpack(unit: &Buffer, position: usize, data: &Buffer) -> Result<usize, Error> {
    at(unit, position, data).unpack(data)
}

/// How far [`pack`] advances for `count` items.
pub fn packed_size(count: u64, datatype: &Datatype) -> Result<u64, Error> {
    packing::packed_size(count, datatype, Representation::EXTERNAL32)
}
