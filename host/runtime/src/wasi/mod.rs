//! What a guest sees of the system: Wasmtime's WASI with our streams, clocks and limits.

mod clocks;
mod console;
mod files;
mod lines;
mod stdio;

use rand::SeedableRng;
use rand::rngs::StdRng;
use wasmtime::component::{Linker, LinkerInstance, ResourceTable};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use self::console::Channel;
pub(crate) use self::console::Console;
pub(crate) use self::files::Files;
use self::stdio::{Input, Output};
use crate::guest::Guest;
use crate::job::Job;
use crate::plan::Plan;

/// Room for the adapter's 128 files with their streams. Each can hold a buffer of 64 KiB.
pub(crate) const MOST_RESOURCES: usize = 512;
const MOST_RANDOM_BYTES: u64 = 16 << 20;

pub(crate) struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
}

impl Wasi {
    pub(crate) fn new(job: &'static Job, rank: u32, arguments: &[String]) -> Self {
        let mut builder = WasiCtx::builder();
        builder
            .args(arguments)
            .envs(&job.plan.environment)
            .stdout(Output {
                job,
                rank,
                channel: Channel::Output,
            })
            .stderr(Output {
                job,
                rank,
                channel: Channel::Error,
            })
            .max_random_size(MOST_RANDOM_BYTES)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false);
        if rank == 0 {
            builder.stdin(Input(job));
        }
        if let Some(seed) = job.plan.seed {
            let key = blake3::Hasher::new()
                .update(&seed.to_le_bytes())
                .update(&rank.to_le_bytes())
                .finalize();
            let mut random = StdRng::from_seed(key.into());
            builder
                .insecure_random_seed(rand::RngExt::random(&mut random))
                .insecure_random(StdRng::from_rng(&mut random))
                .secure_random(random);
        }
        let mut context = builder.build();
        context.filesystem().clone_from(&job.files.directories);
        let mut table = ResourceTable::new();
        table.set_max_capacity(MOST_RESOURCES);
        Self { context, table }
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.wasi.context,
            table: &mut self.wasi.table,
        }
    }
}

pub(crate) fn add_to_linker(linker: &mut Linker<Guest>, plan: &Plan) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    linker.allow_shadowing(true);
    clocks::add_to_linker(linker)?;
    if !plan.directories.is_empty() {
        files::add_to_linker(linker)?;
    }
    linker.allow_shadowing(false);
    Ok(())
}

/// One of Wasmtime's interfaces, for replacing some of its functions. The version must be its own.
fn interface<'a>(
    linker: &'a mut Linker<Guest>,
    name: &str,
) -> wasmtime::Result<LinkerInstance<'a, Guest>> {
    linker.instance(&format!("wasi:{name}@0.2.12"))
}
