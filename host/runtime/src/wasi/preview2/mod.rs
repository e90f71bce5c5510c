//! WASI preview 2, for components: Wasmtime's, with our files, streams and clocks.

mod clocks;
mod filesystem;
mod streams;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime_wasi::p2::bindings::filesystem::{preopens, types};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::console::Channel;
use super::stdio::{Input, Output};
use super::{MOST_RANDOM_BYTES, MOST_RESOURCES, Wasi};
use crate::guest::Guest;

pub(super) struct Context {
    wasmtime: WasiCtx,
    table: ResourceTable,
}

impl Context {
    fn new(wasi: &mut Wasi) -> Self {
        let (job, rank) = (wasi.job, wasi.rank);
        let output = |channel| Output { job, rank, channel };
        let mut builder = WasiCtx::builder();
        builder
            .args(&wasi.arguments)
            .envs(&job.plan.environment)
            .stdout(output(Channel::Output))
            .stderr(output(Channel::Error))
            .max_random_size(MOST_RANDOM_BYTES)
            .insecure_random_seed(wasi.random().random())
            .insecure_random(StdRng::from_rng(wasi.random()))
            .secure_random(StdRng::from_rng(wasi.random()))
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false);
        if rank == 0 {
            builder.stdin(Input(job));
        }
        let mut table = ResourceTable::new();
        table.set_max_capacity(MOST_RESOURCES);
        Self {
            wasmtime: builder.build(),
            table,
        }
    }
}

impl Wasi {
    fn context(&mut self) -> &mut Context {
        let context = self.preview2.take();
        let context = context.unwrap_or_else(|| Box::new(Context::new(self)));
        self.preview2.insert(context)
    }

    fn table(&mut self) -> &mut ResourceTable {
        &mut self.context().table
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let Context { wasmtime, table } = self.wasi.context();
        WasiCtxView {
            ctx: wasmtime,
            table,
        }
    }
}

pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    linker.allow_shadowing(true);
    clocks::add_to_linker(linker)?;
    types::add_to_linker::<_, HasSelf<Wasi>>(linker, |guest| &mut guest.wasi)?;
    preopens::add_to_linker::<_, HasSelf<Wasi>>(linker, |guest| &mut guest.wasi)?;
    linker.allow_shadowing(false);
    Ok(())
}
