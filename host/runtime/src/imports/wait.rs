//! How an import waits, and how it lets other ranks run.

use std::future::poll_fn;
use std::task::Poll;

use wasmpi_engine::events::Event;
use wasmpi_engine::{Progress, Step};

use super::Caller;
use crate::guest::{Guest, Stop};
use crate::scheduler::{self, Spin};

/// Follows a call to its result.
#[inline]
pub(super) async fn finish(
    mut caller: Caller<'_>,
    step: wasmpi_engine::Result<Step>,
) -> wasmtime::Result<u64> {
    let guest = caller.get();
    let progress = match guest.mpi.conclude(step) {
        Some(progress) => progress,
        None => wait(guest).await?,
    };
    if scheduler::spend() | guest.mpi.take_congestion() | progress.is_fruitless() {
        give_way(guest).await?;
    }
    guest.mpi.tell(Event::Leave(progress.into()));
    Ok(progress.0)
}

/// Spins while this worker has nothing better to do, and parks otherwise.
async fn wait(guest: &mut Guest) -> Result<Progress, Stop> {
    loop {
        let mut spin = Spin::default();
        while !guest.mpi.has_mail() && spin.again() {}
        if !guest.mpi.has_mail() {
            let (mpi, job) = (&mut guest.mpi, guest.job);
            poll_fn(|context| {
                if job.is_ending() || mpi.has_mail() || !mpi.park(context.waker()) {
                    Poll::Ready(())
                } else {
                    Poll::Pending
                }
            })
            .await;
            stop_if_ending(guest)?;
        } else if scheduler::spend() {
            give_way(guest).await?;
        }
        if let Some(progress) = guest.mpi.resume() {
            return Ok(progress);
        }
    }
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
