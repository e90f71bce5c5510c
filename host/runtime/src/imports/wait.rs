//! How an import waits, and how it lets other ranks run.
//!
//! A call stays on its worker for as long as it can, with no future. Only to park or to end its turn
//! is it suspended, and finished by [`resume`].

use std::future::poll_fn;
use std::task::Poll;

use wasmpi_engine::events::Event;
use wasmpi_engine::{Progress, Step};

use crate::guest::{Guest, Stop};
use crate::scheduler::{self, Spin};

/// Stands for the progress of a call that is suspended. No progress has this state.
pub(crate) const SUSPENDED: u64 = u64::MAX;

/// Why a call leaves its worker.
#[derive(Clone, Copy)]
pub(crate) enum Suspension {
    /// It has nothing to do until a packet comes.
    Idle,
    /// The rank's turn is over. The call is too, if it has its progress.
    TurnOver(Option<Progress>),
}

/// Follows a call to its progress, or to [`SUSPENDED`].
#[inline]
pub(super) fn follow(guest: &mut Guest, step: wasmpi_engine::Result<Step>) -> u64 {
    let progress = guest.mpi.conclude(step);
    advance(guest, progress)
}

/// Follows a call to its progress.
pub(super) async fn finish(
    guest: &mut Guest,
    step: wasmpi_engine::Result<Step>,
) -> wasmtime::Result<u64> {
    match follow(guest, step) {
        SUSPENDED => resume(guest).await,
        progress => Ok(progress),
    }
}

/// Follows the call that was suspended to its progress.
pub(super) async fn resume(guest: &mut Guest) -> wasmtime::Result<u64> {
    loop {
        // The file layer's refusals end a rank as they do in its own file calls.
        if let Some(Ok(trap)) = guest.mpi.take_stop().map(|stop| stop.downcast()) {
            return Err(*trap);
        }
        match guest.suspension {
            Suspension::Idle => park(guest).await?,
            Suspension::TurnOver(progress) => {
                give_way(guest).await?;
                if let Some(progress) = progress {
                    return Ok(leave(guest, progress));
                }
            }
        }
        let progress = guest.mpi.resume();
        match advance(guest, progress) {
            SUSPENDED => {}
            progress => return Ok(progress),
        }
    }
}

#[inline]
fn advance(guest: &mut Guest, progress: Option<Progress>) -> u64 {
    let Some(progress) = progress.or_else(|| spin(guest)) else {
        return SUSPENDED;
    };
    let is_spent = scheduler::spend() | guest.mpi.take_congestion();
    if (is_spent | progress.is_fruitless()) && (simulate_poll(guest, progress) || is_spent) {
        guest.suspension = Suspension::TurnOver(Some(progress));
        return SUSPENDED;
    }
    leave(guest, progress)
}

/// Whether the call ends its turn. A simulated rank lets others run before each import anyway.
fn simulate_poll(guest: &mut Guest, progress: Progress) -> bool {
    let Some(simulator) = guest
        .job
        .simulator
        .as_ref()
        .filter(|_| progress.is_fruitless())
    else {
        return true;
    };
    simulator.charge_poll(guest);
    guest.mpi.serve_if_neglected();
    false
}

#[inline]
fn leave(guest: &mut Guest, progress: Progress) -> u64 {
    guest.mpi.tell(Event::Leave(progress.into()));
    progress.0
}

/// Waits while this worker has nothing better to do, and suspends the call after that.
fn spin(guest: &mut Guest) -> Option<Progress> {
    guest.suspension = loop {
        let mut spin = Spin::default();
        while !guest.mpi.has_mail() && spin.again() {}
        if !guest.mpi.has_mail() {
            break Suspension::Idle;
        }
        if scheduler::spend() {
            break Suspension::TurnOver(None);
        }
        if let Some(progress) = guest.mpi.resume() {
            return Some(progress);
        }
    };
    None
}

async fn park(guest: &mut Guest) -> Result<(), Stop> {
    let (mpi, job) = (&mut guest.mpi, guest.job);
    poll_fn(|context| {
        if job.is_ending() || mpi.has_mail() || !mpi.park(context.waker()) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
    .await;
    stop_if_ending(guest)
}

/// Ends the rank's turn, so that a loop of calls that never wait starves nobody.
pub(super) async fn give_way(guest: &mut Guest) -> Result<(), Stop> {
    guest.mpi.serve_if_neglected();
    scheduler::yield_now().await;
    stop_if_ending(guest)
}

fn stop_if_ending(guest: &Guest) -> Result<(), Stop> {
    if guest.job.is_ending() {
        Err(Stop::Interrupted)
    } else {
        Ok(())
    }
}
