//! Datatypes and packing.

use wasmpi_engine::events::Call;
use wasmpi_engine::{Constructor, PackingCursor, Region, Unit};
use wasmpi_marshal as marshal;

use super::wit::datatypes::{
    Description, DistributedDimension, Distribution, Field, Measurement, Run, Slice,
};
use super::wit::packing::{Cursor, Format};
use super::wit::types::Buffer;
use super::{convert_all, interface};

interface! {
    datatypes {
        local strided(mpi, blocks: i64, length: i64, stride: i64, item: u32) -> u32 =
            mpi.create_datatype(Constructor::Strided { blocks, length, stride, unit: Unit::Bytes, item }) => Call::Make;
        local strided_in_extents(mpi, blocks: i64, length: i64, stride: i64, item: u32) -> u32 =
            mpi.create_datatype(Constructor::Strided { blocks, length, stride, unit: Unit::Extents, item }) => Call::Make;
        local indexed(mpi, runs: Vec<Run>, item: u32) -> u32 =
            mpi.create_datatype(Constructor::Indexed { runs: convert_all(runs), unit: Unit::Bytes, item }) => Call::Make;
        local indexed_in_extents(mpi, runs: Vec<Run>, item: u32) -> u32 =
            mpi.create_datatype(Constructor::Indexed { runs: convert_all(runs), unit: Unit::Extents, item }) => Call::Make;
        local structure(mpi, fields: Vec<Field>) -> u32 = mpi.create_datatype(Constructor::Structure { fields: convert_all(fields) })
            => Call::Make;
        local subarray(mpi, dimensions: Vec<Slice>, column_major: bool, item: u32) -> u32 =
            mpi.create_datatype(Constructor::Subarray { dimensions: convert_all(dimensions), column_major, item }) => Call::Make;
        local distributed_array(mpi, processes: i32, process: i32, dimensions: Vec<DistributedDimension>, column_major: bool, item: u32) -> u32 =
            mpi.create_datatype(Constructor::DistributedArray { processes, process, dimensions: convert_all(dimensions), column_major, item })
            => Call::Make;
        local resized(mpi, item: u32, lower_bound: i64, extent: i64) -> u32 = mpi.create_datatype(Constructor::Resized { item, lower_bound, extent })
            => Call::Make;
        local duplicate(mpi, item: u32) -> u32 = mpi.create_datatype(Constructor::Duplicate { item }) => Call::Make;
        local commit(mpi, datatype: u32) -> () = mpi.commit_datatype(datatype);
        local free(mpi, datatype: u32) -> () = mpi.free_datatype(datatype);
        local describe(mpi, datatype: u32) -> Description = mpi.datatype(datatype).map(describe);
        local measure(mpi, datatype: u32, bytes: u64, encoding: u8) -> Measurement =
            mpi.measure(datatype, bytes, encoding).map(|(items, elements)| Measurement { items, elements });
        local bytes_of_elements(mpi, datatype: u32, elements: i64) -> u64 = mpi.bytes_of_elements(datatype, elements);
    }
}

interface! {
    packing {
        local pack(mpi, data: Buffer, unit: Cursor, format: Format) -> i64 = mpi.pack(data.into(), cursor(unit, format))
            => Call::Pack(data.into());
        local unpack(mpi, unit: Cursor, data: Buffer, format: Format) -> i64 = mpi.unpack(cursor(unit, format), data.into())
            => Call::Pack(data.into());
        local packed_size(mpi, count: i64, datatype: u32, format: Format) -> i64 = mpi.packed_size(count, datatype, communicator(format));
    }
}

fn describe(datatype: &marshal::Datatype) -> Description {
    Description {
        size: datatype.size(),
        lower_bound: datatype.lower_bound(),
        extent: datatype.extent(),
        true_lower_bound: datatype.true_lower_bound(),
        true_extent: datatype.true_extent(),
    }
}

fn communicator(format: Format) -> Option<u32> {
    match format {
        Format::Native(communicator) => Some(communicator),
        Format::External32 => None,
    }
}

fn cursor(
    Cursor {
        address,
        size,
        position,
    }: Cursor,
    format: Format,
) -> PackingCursor {
    PackingCursor {
        address,
        size,
        position,
        communicator: communicator(format),
    }
}

super::same_fields!(Slice => marshal::Slice: size, length, start);

impl From<Run> for (i64, i64) {
    fn from(run: Run) -> Self {
        (run.displacement, run.length)
    }
}

impl From<Field> for Region {
    fn from(field: Field) -> Self {
        Self {
            address: field.displacement,
            count: field.length,
            datatype: field.datatype,
        }
    }
}

impl From<DistributedDimension> for marshal::DistributedDimension {
    fn from(
        DistributedDimension {
            size,
            processes,
            distribution,
        }: DistributedDimension,
    ) -> Self {
        let distribution = match distribution {
            Distribution::Whole => marshal::Distribution::Whole,
            Distribution::Block(size) => marshal::Distribution::Block(size),
            Distribution::Cyclic(size) => marshal::Distribution::Cyclic(size),
        };
        Self {
            size,
            processes,
            distribution,
        }
    }
}
