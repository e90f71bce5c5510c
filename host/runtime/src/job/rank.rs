//! The life of one rank: instantiated, run, and accounted for.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Release};

use wasmpi_engine::events::Event;
use wasmpi_engine::{Family, Rank};
use wasmtime::{FrameInfo, Store, Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use super::deadlock::Waiter;
use super::observers::observers;
use super::sites::mirrored_site;
use super::{Cause, Job};
use crate::debugger::Debugger;
use crate::guest::{Guest, Stop};
use crate::imports::Suspension;
use crate::limits::MemoryAccount;
use crate::load::{Debuggable, Program};
use crate::memory::Tenancy;
use crate::sampling;
use crate::wasi::{Wasi, mappings};

/// The most that one call may pass by value, when no memory limit is lower.
const MOST_BYTES_BY_VALUE: u64 = 1 << 30;

/// What a rank is to run.
pub(super) struct Role {
    pub(super) rank: u32,
    pub(super) program: &'static Program,
    pub(super) arguments: Arc<[String]>,
    /// Its working folder, unless that is the job's.
    pub(super) folder: Option<PathBuf>,
    /// Its world and its parents, if it is spawned.
    pub(super) family: Option<Arc<Family>>,
}

pub(super) async fn live(job: &'static Job, role: Role) {
    let Role {
        rank,
        program,
        arguments,
        folder,
        family,
    } = role;
    let limit = job.plan.limits.memory;
    let most_bytes_by_value = limit.unwrap_or(u64::MAX).min(MOST_BYTES_BY_VALUE) as usize;
    let published = &job.guest_bytes[job.nodes.task_of(rank)];
    let node = job.nodes.of(rank);
    let tenancy = family.as_ref().map(|_| Arc::<Tenancy>::default());
    let mut guest = Guest {
        mpi: match family {
            Some(family) => Rank::spawned(node, rank, family),
            None => Rank::new(node, rank),
        },
        job,
        program,
        rank,
        wasi: Wasi::new(job, rank, arguments, folder),
        memory: MemoryAccount::new(node, rank, limit, program, published),
        tenancy: tenancy.clone(),
        suspension: Suspension::Idle,
        realloc: None,
        thrown_at: None,
        site_mirror: None,
        most_bytes_by_value,
    };
    guest.mpi.observe_with(observers(job, rank, program));
    let debugger = job.plan.debugger.filter(|debugger| debugger.rank == rank);
    let debugged = debugger.map(Debugger::code);
    let command = debugged.map_or(&program.command, |code| &code.command);
    // Unless it leaves a slot, it is never dropped: that would complete its peers' operations, and
    // the process frees it faster.
    let mut kept = ManuallyDrop::new(Store::new(command.engine(), guest));
    let store = &mut *kept;
    store.limiter(|guest| &mut guest.memory);
    store.set_hostcall_fuel(most_bytes_by_value);
    let clock = store.data().wasi.processor_clock.clone();
    if program.reads_processor_time {
        clock.start();
    }
    let outcome = match debugger {
        _ if job.is_ending() => Err(Stop::Interrupted.into()),
        // Boxed, so that it does not enlarge the task of every rank.
        Some(debugger) => Box::pin(clock.count(debugger.run(store))).await,
        None => (clock.count(sampling::attributed(rank, program, command.run(store)))).await,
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
        (Err(error), _) => account_for(store.data(), debugged, &error),
        (Ok(()), _) => {}
    }
    store.data_mut().mpi.tell(Event::Exit { is_orderly });
    store.data_mut().wasi.close();
    let tenancy = tenancy.filter(|_| is_orderly);
    if tenancy.is_some() {
        mappings::unmap_all(store.data().mpi.memory());
        store.data_mut().mpi.leave_slot();
        drop(ManuallyDrop::into_inner(kept));
    } else {
        store.data_mut().mpi.exit();
    }
    job.reporting.fetch_sub(1, Release);
    let is_slot_free = tenancy.as_ref().map(Arc::strong_count) == Some(1);
    job.rank_ended(rank, is_slot_free);
    // Its slot stays taken meanwhile, which bounds how many memories outlive their ranks.
    if let Some(tenancy) = tenancy.filter(|_| !is_slot_free) {
        tenancy.end().await;
        job.announce_vacancy(rank);
    }
}

fn account_for(guest: &Guest, debugged: Option<&Debuggable>, error: &wasmtime::Error) {
    let (job, rank, source) = (guest.job, guest.rank, &guest.program.source);
    let frames = error.downcast_ref().map_or(&[][..], WasmBacktrace::frames);
    // An interpreter's own functions are of interest only if one of them has trapped.
    let sites = || match (mirrored_site(guest), debugged) {
        (Some(site), _) if !error.is::<Trap>() => vec![site],
        (_, Some(code)) => source.sites_at(&code.usual_frames(frames)),
        (_, None) => source.sites(frames),
    };
    let innermost = frames.first().and_then(FrameInfo::func_name);
    let cause = match error.downcast_ref() {
        // Its types are looked up by an offset, which in debugged code is another.
        Some(&trap @ Trap::BadSignature) if debugged.is_some() => Some(Cause::trap(trap, None)),
        _ => Cause::of(error, innermost, job.plan),
    };
    match cause {
        Some(cause) => {
            // Reading DWARF takes a while, and the end of the job should not wait to begin.
            if let Some(culprit) = job.fail_rank(rank, cause) {
                let sites = sites();
                job.ending.lock().culprits[culprit].1 = sites;
            }
        }
        None if error.is::<Stop>() && job.wants_waiters() => {
            let stack = sites();
            job.ending
                .lock()
                .waiters
                .push(Waiter::new(rank, stack, &guest.mpi));
        }
        None => {}
    }
}
