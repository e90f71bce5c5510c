//! The life of one rank: instantiated, run, and accounted for.

use std::sync::atomic::Ordering::{AcqRel, Release};

use wasmpi_engine::events::Event;
use wasmpi_marshal::Memory;
use wasmtime::{FrameInfo, Store, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use super::deadlock::Waiter;
use super::observers::observers;
use super::{Cause, Job};
use crate::guest::{Guest, Stop};
use crate::limits::MemoryAccount;
use crate::load::Program;
use crate::memory::with_created_memory;
use crate::wasi::Wasi;

/// The most that one call may pass by value, when no memory limit is lower.
const MOST_BYTES_BY_VALUE: u64 = 1 << 30;

pub(super) async fn live(
    job: &'static Job,
    rank: u32,
    program: &'static Program,
    arguments: &'static [String],
) {
    let limit = job.plan.limits.memory;
    let place = rank - job.node.placement().local_ranks().start;
    let mut guest = Guest {
        mpi: wasmpi_engine::Rank::new(job.node, rank),
        job,
        program,
        rank,
        wasi: Wasi::new(job, rank, arguments),
        memory: MemoryAccount::new(job.node, rank, limit, &job.guest_bytes[place as usize]),
    };
    guest.mpi.observe_with(observers(job, rank, program));
    // Never dropped: peers may still read its buffers, and the process frees it faster.
    let store = Box::leak(Box::new(Store::new(program.command.engine(), guest)));
    store.limiter(|guest| &mut guest.memory);
    store.set_hostcall_fuel(limit.unwrap_or(u64::MAX).min(MOST_BYTES_BY_VALUE) as usize);
    let outcome = run(store, program).await;
    job.reporting.fetch_add(1, AcqRel);
    let status = match &outcome {
        Ok(()) => Some(0),
        Err(error) => error.downcast_ref().map(|&I32Exit(status)| status),
    };
    let is_orderly = status.is_some_and(|status| status == 0 || store.data().mpi.has_finalized());
    match (outcome, status) {
        (_, Some(status)) if is_orderly && status != 0 => {
            job.ending.lock().late_exits.push((rank, status));
        }
        (Err(error), _) => account_for(store.data(), program, &error),
        (Ok(()), _) => {}
    }
    store.data_mut().mpi.tell(Event::Exit { is_orderly });
    store.data_mut().mpi.exit();
    job.reporting.fetch_sub(1, Release);
    job.rank_ended(rank);
}

async fn run(store: &mut Store<Guest>, program: &Program) -> wasmtime::Result<()> {
    if store.data().job.is_ending() {
        return Err(Stop::Interrupted.into());
    }
    let (command, memory) =
        with_created_memory(program.command.instantiate_async(&mut *store)).await;
    let rank = store.data().rank;
    let command = command.map_err(|error| {
        match error.is::<WasmBacktrace>() || error.is::<crate::Limit>() {
            true => error,
            false => {
                Cause::Launch(format!("cannot start rank {rank}: {}", error.root_cause())).into()
            }
        }
    })?;
    if let Some(memory) = memory {
        store.data_mut().mpi.bind_memory(Memory::guest(memory));
    }
    let status = command.wasi_cli_run().call_run(store).await?;
    Ok(status.map_err(|()| Cause::Exit(1))?)
}

fn account_for(guest: &Guest, program: &Program, error: &wasmtime::Error) {
    let Guest { job, rank, .. } = *guest;
    let frames = error.downcast_ref().map_or(&[][..], WasmBacktrace::frames);
    match Cause::of(
        error,
        frames.first().and_then(FrameInfo::func_name),
        job.plan,
    ) {
        Some(cause) => {
            // Reading DWARF takes a while, and the end of the job should not wait to begin.
            if let Some(culprit) = job.fail_rank(rank, cause) {
                let sites = program.source.sites(frames);
                job.ending.lock().culprits[culprit].1 = sites;
            }
        }
        None if error.is::<Stop>() && job.wants_waiters() => {
            let site = program.source.sites(frames).swap_remove(0);
            job.ending
                .lock()
                .waiters
                .push(Waiter::new(rank, site, &guest.mpi.waiting_for()));
        }
        None => {}
    }
}
