//! WASI's clocks, on the job's clock. Each call spends from the rank's turn, so that a loop that
//! watches the time lets other ranks run.

use wasmpi_engine::events::Event;
use wasmtime::StoreContextMut;
use wasmtime::component::Linker;
use wasmtime_wasi::async_trait;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::{Pollable, subscribe};

use super::interface;
use crate::clock::Clock;
use crate::guest::{Guest, Stop};
use crate::scheduler;

struct Deadline {
    clock: &'static Clock,
    nanoseconds: u64,
}

#[async_trait]
impl Pollable for Deadline {
    async fn ready(&mut self) {
        self.clock.sleep_until(self.nanoseconds).await;
    }
}

async fn spend(guest: &mut Guest) -> wasmtime::Result<&'static Clock> {
    if scheduler::spend() {
        guest.mpi.serve_if_neglected();
        scheduler::yield_now().await;
        if guest.job.is_ending() {
            return Err(Stop::Interrupted.into());
        }
    }
    Ok(&guest.job.clock)
}

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    interface(linker, "clocks/wall-clock")?.func_wrap_async(
        "now",
        |mut store: StoreContextMut<'_, Guest>, ()| {
            Box::new(async move {
                let now = spend(store.data_mut()).await?.wall();
                Ok((Datetime {
                    seconds: now.as_secs(),
                    nanoseconds: now.subsec_nanos(),
                },))
            })
        },
    )?;
    let mut monotonic = interface(linker, "clocks/monotonic-clock")?;
    monotonic.func_wrap_async("now", |mut store: StoreContextMut<'_, Guest>, ()| {
        Box::new(async move { Ok((spend(store.data_mut()).await?.now(),)) })
    })?;
    for (name, is_relative) in [("subscribe-instant", false), ("subscribe-duration", true)] {
        monotonic.func_wrap_async(
            name,
            move |mut store: StoreContextMut<'_, Guest>, (when,): (u64,)| {
                Box::new(async move {
                    let clock = spend(store.data_mut()).await?;
                    store.data_mut().mpi.tell(Event::Sleeping);
                    let nanoseconds =
                        when.saturating_add(if is_relative { clock.now() } else { 0 });
                    let table = &mut store.data_mut().wasi.table;
                    let deadline = table.push(Deadline { clock, nanoseconds })?;
                    Ok((subscribe(table, deadline)?,))
                })
            },
        )?;
    }
    Ok(())
}
