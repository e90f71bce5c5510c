//! The clocks of preview 2, on the job's clock.

use wasmtime::component::{Linker, LinkerInstance};
use wasmtime::{AsContextMut, StoreContextMut};
use wasmtime_wasi::async_trait;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::{Pollable, subscribe};

use crate::clock::Clock;
use crate::guest::Guest;
use crate::job::{ImportKind, advance_component};
use crate::wasi::clocks::{prepare_to_sleep, watch};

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

/// One of Wasmtime's interfaces, for replacing some of its functions. The version must be its own.
fn interface<'a>(
    linker: &'a mut Linker<Guest>,
    name: &str,
) -> wasmtime::Result<LinkerInstance<'a, Guest>> {
    linker.instance(&format!("wasi:{name}@0.2.12"))
}

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    interface(linker, "clocks/wall-clock")?.func_wrap_async(
        "now",
        |mut store: StoreContextMut<'_, Guest>, ()| {
            Box::new(async move {
                advance_component(store.as_context_mut(), ImportKind::Other).await?;
                let now = watch(store.data_mut()).await?.wall();
                Ok((Datetime {
                    seconds: now.as_secs(),
                    nanoseconds: now.subsec_nanos(),
                },))
            })
        },
    )?;
    let mut monotonic = interface(linker, "clocks/monotonic-clock")?;
    monotonic.func_wrap_async("now", |mut store: StoreContextMut<'_, Guest>, ()| {
        Box::new(async move {
            advance_component(store.as_context_mut(), ImportKind::Other).await?;
            Ok((watch(store.data_mut()).await?.now(),))
        })
    })?;
    for (name, is_relative) in [("subscribe-instant", false), ("subscribe-duration", true)] {
        monotonic.func_wrap_async(
            name,
            move |mut store: StoreContextMut<'_, Guest>, (when,): (u64,)| {
                Box::new(async move {
                    advance_component(store.as_context_mut(), ImportKind::Other).await?;
                    let clock = prepare_to_sleep(store.data_mut()).await?;
                    let nanoseconds =
                        when.saturating_add(if is_relative { clock.now() } else { 0 });
                    let table = store.data_mut().wasi.table();
                    let deadline = table.push(Deadline { clock, nanoseconds })?;
                    Ok((subscribe(table, deadline)?,))
                })
            },
        )?;
    }
    Ok(())
}
