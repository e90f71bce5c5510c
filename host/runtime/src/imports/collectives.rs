//! Collectives, with sizes that are known and sizes that are not.

use wasmpi_engine as engine;
use wasmpi_engine::events::{Call, Dynamic, Transfer};

use super::wit::collectives::{Layout, Operands, Shares};
use super::wit::dynamic_collectives::{Addressed, Arrival, OnDemand, Sink, Target};
use super::wit::types::{Buffer, Mode};
use super::{convert_all, interface};

interface! {
    collectives {
        waits barrier(mpi, communicator: u32, mode: Mode) = mpi.barrier(communicator, mode.into());
        waits broadcast(mpi, data: Buffer, root: i32, communicator: u32, mode: Mode) =
            mpi.broadcast(data.into(), root, communicator, mode.into()) => Call::Transfer(Transfer::Broadcast(data.into(), root));
        waits gather(mpi, outgoing: Option<Buffer>, incoming: Layout, root: i32, communicator: u32, mode: Mode) =
            mpi.gather(outgoing.map(Into::into), incoming.into(), root, communicator, mode.into())
            => blocks(outgoing.map(Layout::Even), Some(incoming.clone()), Some(root));
        waits scatter(mpi, outgoing: Layout, incoming: Option<Buffer>, root: i32, communicator: u32, mode: Mode) =
            mpi.scatter(outgoing.into(), incoming.map(Into::into), root, communicator, mode.into())
            => blocks(Some(outgoing.clone()), incoming.map(Layout::Even), Some(root));
        waits all_gather(mpi, outgoing: Option<Buffer>, incoming: Layout, communicator: u32, mode: Mode) =
            mpi.all_gather(outgoing.map(Into::into), incoming.into(), communicator, mode.into())
            => blocks(outgoing.map(Layout::Even), Some(incoming.clone()), None);
        waits all_to_all(mpi, outgoing: Option<Layout>, incoming: Layout, communicator: u32, mode: Mode) =
            mpi.all_to_all(outgoing.map(Into::into), incoming.into(), communicator, mode.into())
            => blocks(outgoing.clone(), Some(incoming.clone()), None);
        waits reduce(mpi, operands: Operands, count: i64, root: i32, communicator: u32, mode: Mode) =
            mpi.reduce(operands.into(), count, root, communicator, mode.into()) => reduction(operands, Shares::Even(count), Some(root));
        waits all_reduce(mpi, operands: Operands, count: i64, communicator: u32, mode: Mode) =
            mpi.all_reduce(operands.into(), count, communicator, mode.into()) => reduction(operands, Shares::Even(count), None);
        waits reduce_scatter(mpi, operands: Operands, shares: Shares, communicator: u32, mode: Mode) =
            mpi.reduce_scatter(operands.into(), shares.into(), communicator, mode.into()) => reduction(operands, shares.clone(), None);
        waits scan(mpi, operands: Operands, count: i64, inclusive: bool, communicator: u32, mode: Mode) =
            mpi.scan(operands.into(), count, inclusive, communicator, mode.into()) => reduction(operands, Shares::Even(count), None);
        local reduce_local(mpi, input: i64, inout: Buffer, operator: u32) -> () = mpi.reduce_local(input, inout.into(), operator);
        waits neighbor_all_gather(mpi, outgoing: Buffer, incoming: Layout, communicator: u32, mode: Mode) =
            mpi.neighbor_all_gather(outgoing.into(), incoming.into(), communicator, mode.into())
            => blocks(Some(Layout::Even(outgoing)), Some(incoming.clone()), None);
        waits neighbor_all_to_all(mpi, outgoing: Layout, incoming: Layout, communicator: u32, mode: Mode) =
            mpi.neighbor_all_to_all(outgoing.into(), incoming.into(), communicator, mode.into())
            => blocks(Some(outgoing.clone()), Some(incoming.clone()), None);
        waits neighbor_all_reduce(mpi, operands: Operands, count: i64, communicator: u32, mode: Mode) =
            mpi.neighbor_all_reduce(operands.into(), count, communicator, mode.into()) => reduction(operands, Shares::Even(count), None);
    }
}

interface! {
    dynamic_collectives {
        waits broadcast(mpi, outgoing: Buffer, incoming: Sink, root: i32, communicator: u32, mode: Mode) =
            mpi.dynamic_broadcast(outgoing.into(), incoming.into(), root, communicator, mode.into())
            => dynamic(Layout::Even(outgoing), None, incoming.target, Some(root));
        waits gather(mpi, outgoing: Buffer, incoming: Sink, root: i32, communicator: u32, mode: Mode) =
            mpi.dynamic_gather(outgoing.into(), incoming.into(), root, communicator, mode.into())
            => dynamic(Layout::Even(outgoing), None, incoming.target, Some(root));
        waits all_gather(mpi, outgoing: Buffer, incoming: Sink, communicator: u32, mode: Mode) =
            mpi.dynamic_all_gather(outgoing.into(), incoming.into(), communicator, mode.into())
            => dynamic(Layout::Even(outgoing), None, incoming.target, None);
        waits scatter(mpi, outgoing: Vec<Buffer>, incoming: Sink, root: i32, communicator: u32, mode: Mode) =
            mpi.dynamic_scatter(convert_all(outgoing), incoming.into(), root, communicator, mode.into())
            => dynamic(Layout::Listed(outgoing.clone()), None, incoming.target, Some(root));
        waits scatter_requested(mpi, outgoing: Buffer, incoming: Buffer, root: i32, communicator: u32, mode: Mode) =
            mpi.requested_scatter(outgoing.into(), incoming.into(), root, communicator, mode.into())
            => dynamic(Layout::Even(outgoing), None, Target::Exact(incoming), Some(root));
        waits reduce_scatter_requested(mpi, operands: Operands, count: i64, available: i64, communicator: u32, mode: Mode) =
            mpi.requested_reduce_scatter(operands.into(), count, available.try_into().ok(), communicator, mode.into())
            => reduction(operands, Shares::Even(count), None);
        waits all_to_all(mpi, outgoing: Vec<Addressed>, incoming: Sink, communicator: u32, mode: Mode) = {
            let outgoing = outgoing.into_iter().map(|block| (block.destination, block.data.into())).collect();
            mpi.sparse_all_to_all(outgoing, incoming.into(), communicator, mode.into())
        } => {
            let (destinations, blocks) = outgoing.iter().map(|block| (block.destination, block.data)).unzip();
            dynamic(Layout::Listed(blocks), Some(destinations), incoming.target, None)
        };
        local take_receipt(mpi, receipt: u32) -> Vec<Arrival> =
            mpi.take_receipt(receipt).map(|arrivals| arrivals.into_iter().map(|(source, count)| Arrival { source, count }).collect());
    }
}

fn blocks(outgoing: Option<Layout>, incoming: Option<Layout>, root: Option<i32>) -> Call {
    Call::Transfer(Transfer::Blocks {
        outgoing: outgoing.map(Into::into),
        incoming: incoming.map(Into::into),
        root,
    })
}

fn reduction(operands: Operands, shares: Shares, root: Option<i32>) -> Call {
    Call::Transfer(Transfer::Reduction {
        operands: operands.into(),
        shares: shares.into(),
        root,
    })
}

fn dynamic(
    outgoing: Layout,
    destinations: Option<Vec<i32>>,
    incoming: Target,
    root: Option<i32>,
) -> Call {
    Call::Transfer(Transfer::Dynamic(Dynamic {
        outgoing: outgoing.into(),
        destinations,
        incoming: incoming.into(),
        root,
    }))
}

impl From<Layout> for engine::BlockLayout {
    fn from(layout: Layout) -> Self {
        match layout {
            Layout::Even(first) => Self::Even(first.into()),
            Layout::Listed(blocks) => Self::Listed(convert_all(blocks)),
        }
    }
}

impl From<Shares> for engine::Shares {
    fn from(shares: Shares) -> Self {
        match shares {
            Shares::Even(count) => Self::Even(count),
            Shares::Listed(counts) => Self::Listed(counts),
        }
    }
}

super::same_fields!(Operands => engine::Operands: input, output, datatype, operator);

impl From<Sink> for engine::Sink {
    fn from(Sink { target, receipt }: Sink) -> Self {
        let target = target.into();
        Self { target, receipt }
    }
}

impl From<Target> for engine::Target {
    fn from(target: Target) -> Self {
        match target {
            Target::Exact(buffer) => engine::Target::Exact(buffer.into()),
            Target::Bounded(buffer) => engine::Target::Bounded(buffer.into()),
            Target::Allocated(OnDemand { datatype, token }) => {
                engine::Target::Allocated { datatype, token }
            }
            Target::Each(OnDemand { datatype, token }) => engine::Target::Each { datatype, token },
        }
    }
}
