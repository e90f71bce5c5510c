//! Point-to-point calls and requests.

use wasmpi_engine as engine;
use wasmpi_engine::Peer;
use wasmpi_engine::events::Call;

use super::interface;
use super::wit::point_to_point::Completion;
use super::wit::requests::{Manner, Quorum};
use super::wit::types::{Buffer, Mode, Status};

interface! {
    point_to_point {
        waits send(mpi, data: Buffer, rank: i32, tag: i32, communicator: u32, completion: Completion, mode: Mode) =
            mpi.send(data.into(), Peer { rank, tag }, communicator, completion.into(), mode.into());
        waits receive(mpi, data: Buffer, rank: i32, tag: i32, communicator: u32, mode: Mode) =
            mpi.receive(data.into(), Peer { rank, tag }, communicator, mode.into());
        starts start_send(mpi, data: Buffer, rank: i32, tag: i32, communicator: u32, completion: Completion) =
            mpi.send(data.into(), Peer { rank, tag }, communicator, completion.into(), engine::Mode::Nonblocking);
        starts start_receive(mpi, data: Buffer, rank: i32, tag: i32, communicator: u32) =
            mpi.receive(data.into(), Peer { rank, tag }, communicator, engine::Mode::Nonblocking);
        waits exchange(mpi, outgoing: Option<Buffer>, to: i32, to_tag: i32, incoming: Buffer, rank: i32, tag: i32, communicator: u32, mode: Mode) =
            mpi.exchange(outgoing.map(Into::into), Peer { rank: to, tag: to_tag }, incoming.into(), Peer { rank, tag }, communicator, mode.into())
            => outgoing.map_or(Call::Replace, |_| Call::Other);
        waits probe(mpi, rank: i32, tag: i32, communicator: u32, wait: bool, take: bool) =
            mpi.probe(Peer { rank, tag }, communicator, wait, take) => Call::Probe(communicator, take);
        local use_buffer(mpi, communicator: u32, start: i64, size: i64) -> () = mpi.use_buffer(communicator, start, size);
        waits flush_buffer(mpi, start: i64, mode: Mode) = mpi.flush_buffer(start, mode.into()) => Call::FlushBuffer(start);
        waits receive_taken(mpi, data: Buffer, message: u32, mode: Mode) = mpi.receive_taken(data.into(), message, mode.into())
            => Call::ReceiveTaken(data.into(), message);
    }
}

interface! {
    requests {
        plain last_status(mpi) -> Status = mpi.last_status().into();
        local mirror_status(mpi, address: i64) -> () = mpi.mirror_status(address);
        waits wait(mpi, request: u32) = mpi.complete(request, engine::Manner::Wait);
        waits complete(mpi, request: u32, manner: Manner) = mpi.complete(request, manner.into());
        waits complete_many(mpi, requests: i64, length: i32, quorum: Quorum, manner: Manner, outcomes: i64) =
            mpi.complete_many(requests, length, quorum.into(), manner.into(), outcomes);
        acts cancel(mpi, request: u32) -> () = mpi.cancel(request) => Call::Cancel(request);
        local free(mpi, request: u32) -> () = mpi.free_request(request) => Call::Abandon(request);
        local start_generalized(mpi) -> u32 = mpi.start_generalized() => Call::Make;
        local finish_generalized(mpi, request: u32) -> () = mpi.finish_generalized(request);
    }
}

interface! {
    persistent {
        acts start(mpi, request: u32) -> () = mpi.start(request) => Call::Start(vec![request]);
        acts start_all(mpi, requests: Vec<u32>) -> () = mpi.start_all(&requests) => Call::Start(requests.clone());
        local partitioned_send(mpi, partition: Buffer, partitions: i32, rank: i32, tag: i32, communicator: u32) -> u32 =
            mpi.partitioned_send(partition.into(), partitions, Peer { rank, tag }, communicator) => Call::Make;
        local partitioned_receive(mpi, partition: Buffer, partitions: i32, rank: i32, tag: i32, communicator: u32) -> u32 =
            mpi.partitioned_receive(partition.into(), partitions, Peer { rank, tag }, communicator) => Call::Make;
        acts mark_ready(mpi, request: u32, first: i32, last: i32) -> () = mpi.mark_ready(request, first, last) => Call::Other;
    } {
        fn has_arrived(mut caller, request: u32, partition: i32) -> wasmtime::Result<Result<bool, u32>> {
            let guest = caller.get();
            let has_arrived = guest.mpi.has_arrived(request, partition);
            if let (Ok(false), Some(simulator)) = (&has_arrived, &guest.job.simulator) {
                simulator.charge_poll(guest);
            }
            Ok(has_arrived.map_err(|error| guest.mpi.remember(error)))
        }
    }
}

super::same_cases!(Completion => engine::Completion: Standard, Synchronous, Buffered, Ready);
super::same_cases!(Manner => engine::Manner: Wait, Test, Peek);
super::same_cases!(Quorum => engine::Quorum: All, Any, Some);
