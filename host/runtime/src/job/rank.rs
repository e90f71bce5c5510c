//! The life of one rank: instantiated, run, and accounted for.

use std::sync::atomic::Ordering::{AcqRel, Release};

use wasmpi_engine::events::Event;
use wasmtime::{FrameInfo, Store, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use super::deadlock::Waiter;
use super::observers::observers;
use super::{Cause, Job};
use crate::guest::{Guest, Stop};
use crate::imports::Suspension;
use crate::limits::MemoryAccount;
use crate::load::Program;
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
    let most_bytes_by_value = limit.unwrap_or(u64::MAX).min(MOST_BYTES_BY_VALUE) as usize;
    let published = &job.guest_bytes[place as usize];
    let mut guest = Guest {
        mpi: wasmpi_engine::Rank::new(job.node, rank),
        job,
        program,
        rank,
        wasi: Wasi::new(job, rank, arguments),
        memory: MemoryAccount::new(job.node, rank, limit, program.memory_capacity, published),
        suspension: Suspension::Idle,
        realloc: None,
        thrown_at: None,
        most_bytes_by_value,
    };
    guest.mpi.observe_with(observers(job, rank, program));
    // Never dropped: peers may still read its buffers, and the process frees it faster.
    let store = Box::leak(Box::new(Store::new(program.command.engine(), guest)));
    store.limiter(|guest| &mut guest.memory);
    store.set_hostcall_fuel(most_bytes_by_value);
    let clock = store.data().wasi.processor_clock.clone();
    if program.reads_processor_time {
        clock.start();
    }
    let outcome = match job.is_ending() {
        true => Err(Stop::Interrupted.into()),
        false => clock.count(program.command.run(store)).await,
    };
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
    store.data_mut().wasi.close();
    job.reporting.fetch_sub(1, Release);
    job.rank_ended(rank);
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
                .push(Waiter::new(rank, site, &guest.mpi));
        }
        None => {}
    }
}
