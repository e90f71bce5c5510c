//! Spawning, ports and names.

use wasmpi_engine::events::Call;
use wasmpi_engine::{Operation, Refusal};

use super::interface;
use super::wit::processes;
use crate::guest::Guest;
use crate::job::{Command, Request};

interface! {
    processes {
        locates spawn(guest, communicator: u32, root: i32, commands: Vec<processes::Command>) = {
            let (job, rank, folder) = (guest.job, guest.rank, guest.wasi.own_folder());
            let start = move |parents| job.spawn(rank, folder, super::convert_all(commands), parents);
            guest.mpi.spawn_ranks(communicator, root, start)
        };
        locates accept(guest, communicator: u32, root: i32, port: String) = {
            let partner = guest.job.meet(guest.rank, Request::Accept(port));
            guest.mpi.meet_at_port(Operation::Accept, communicator, root, partner)
        } => Call::Synchronize;
        locates connect(guest, communicator: u32, root: i32, port: String, timeout: Option<u64>) = {
            let partner = guest.job.meet(guest.rank, Request::Connect(port, timeout));
            guest.mpi.meet_at_port(Operation::ConnectToPort, communicator, root, partner)
        } => Call::Synchronize;
        local parent(mpi) -> u32 = mpi.take_parent() => Call::Make;
    } {
        fn universe_size(mut caller) -> wasmtime::Result<u32> {
            let Guest { job, mpi, .. } = caller.get();
            Ok(job.universe_size(mpi.identify().size))
        }

        fn started(mut caller) -> wasmtime::Result<Vec<u32>> {
            let Guest { job, rank, .. } = caller.get();
            Ok(job.started_by(*rank))
        }

        async fn open_port(mut caller) -> wasmtime::Result<Result<String, u32>> {
            Ok(consult(caller.get(), Request::Open).await)
        }

        async fn close_port(mut caller, port: String) -> wasmtime::Result<Result<(), u32>> {
            Ok(consult(caller.get(), Request::Close(port)).await.map(drop))
        }

        async fn publish_name(mut caller, service: String, port: String) -> wasmtime::Result<Result<(), u32>> {
            Ok(consult(caller.get(), Request::Publish { service, port }).await.map(drop))
        }

        async fn unpublish_name(mut caller, service: String, port: String) -> wasmtime::Result<Result<(), u32>> {
            Ok(consult(caller.get(), Request::Unpublish { service, port }).await.map(drop))
        }

        async fn lookup_name(mut caller, service: String) -> wasmtime::Result<Result<String, u32>> {
            let port = consult(caller.get(), Request::Lookup(service)).await;
            // A rank may ask until another has published.
            super::wait::give_way(caller.get()).await?;
            Ok(port)
        }
    }
}

async fn consult(guest: &mut Guest, request: Request) -> Result<String, u32> {
    let answer = guest.job.consult(guest.rank, request).await;
    answer.map_err(|refusal: Refusal| guest.mpi.remember(refusal.into()))
}

super::same_fields!(processes::Command => Command: program, arguments, ranks, info);
