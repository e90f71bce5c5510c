//! From a `.wasm` file to a program that is ready to be instantiated for each rank.

mod cache;
mod file;
mod source;
mod symbols;
mod witnesses;
mod wrap;

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use wasmparser::Parser;
use wasmpi_inspect::Escaped;
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Engine};
use wasmtime_wasi::p2::bindings::CommandPre;

use self::cache::Entry;
use self::file::{LARGEST_FILE, WasmFile};
pub(crate) use self::source::Source;
use self::witnesses::BufferTypes;
use crate::guest::Guest;
use crate::job::Cause;
use crate::limits::Size;
use crate::memory::Allocator;
use crate::plan::{Application, Plan};
use crate::watchdog::{TICK, Watchdog};

/// As deep as a native program's recursion usually may go. Only what is touched costs memory.
const GUEST_STACK: usize = 8 << 20;
const HOST_STACK: usize = 1 << 20;
const BACKTRACE_FRAMES: usize = 48;

/// Why a file cannot be run. Each text follows the file's name.
#[derive(Debug, thiserror::Error)]
enum LoadError {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("is not a regular file")]
    NotAFile,
    #[error("is not a WebAssembly file: {0}")]
    NotWasm(&'static str),
    #[error("is too large: {}, where the limit is {}", Size(*.0), Size(LARGEST_FILE))]
    TooLarge(u64),
    #[error("has {0}, but a guest must have one unshared 32-bit memory")]
    Memory(&'static str),
    #[error("imports `{0}`, which wasmpi does not provide; a guest can import WASI and wasmpi:mpi")]
    UnknownImport(String),
    #[error("is not a command: it exports neither `_start` nor `wasi:cli/run`")]
    NotACommand,
    #[error("cannot be loaded: {0}")]
    Invalid(String),
}

impl LoadError {
    /// One line from a chain of causes, whose last links are the ones that name the fault.
    fn invalid(chain: impl Iterator<Item: Display>) -> Self {
        let links: Vec<_> = chain.map(|link| link.to_string()).collect();
        let text = links[links.len().saturating_sub(2)..].join(": ");
        Self::Invalid(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

impl From<wasmparser::BinaryReaderError> for LoadError {
    fn from(error: wasmparser::BinaryReaderError) -> Self {
        Self::invalid(std::iter::once(error))
    }
}

impl From<wasmtime::Error> for LoadError {
    fn from(error: wasmtime::Error) -> Self {
        Self::invalid(error.chain())
    }
}

struct Compiled {
    component: Component,
    /// Where the code section of a wrapped module starts in the component.
    code_start: u64,
}

pub(crate) struct Program {
    pub(crate) command: CommandPre<Guest>,
    pub(crate) source: Source,
    pub(crate) buffer_types: BufferTypes,
    /// Whether its `long` and its pointers have 8 bytes.
    pub(crate) is_64_bit: bool,
}

/// The program of each application.
pub(crate) fn programs(plan: &Plan, watchdog: &mut Watchdog) -> Result<Vec<Program>, Cause> {
    let linker = linker(plan)
        .map_err(|error| Cause::Launch(format!("cannot set up Wasmtime: {error:#}")))?;
    let load = |application: &Application| {
        let named = |error: LoadError| {
            Cause::Launch(Escaped(&format!("{} {error}", application.arguments[0])).to_string())
        };
        let file = Arc::new(WasmFile::read(&application.path).map_err(named)?);
        let compiled = compiled(linker.engine(), &file, plan, watchdog)?.map_err(named)?;
        let command = link(&linker, &compiled.component).map_err(named)?;
        Ok(Program {
            command,
            is_64_bit: false,
            buffer_types: BufferTypes::new(Arc::clone(&file)),
            source: Source::new(file, compiled.code_start),
        })
    };
    plan.applications.iter().map(load).collect()
}

fn linker(plan: &Plan) -> wasmtime::Result<Linker<Guest>> {
    let allocator = Arc::new(Allocator::new(plan.local_ranks()));
    let mut config = Config::new();
    config
        .concurrency_support(false)
        .with_host_memory(allocator.clone())
        .with_host_stack(allocator)
        .memory_may_move(false)
        .memory_init_cow(false)
        .max_wasm_stack(GUEST_STACK)
        .async_stack_size(GUEST_STACK + HOST_STACK)
        .native_unwind_info(false)
        .wasm_backtrace_max_frames(NonZeroUsize::new(BACKTRACE_FRAMES));
    let mut linker = Linker::new(&Engine::new(&config)?);
    crate::wasi::add_to_linker(&mut linker, plan)?;
    crate::imports::add_to_linker(&mut linker)?;
    Ok(linker)
}

/// Compiles on another thread, so that the watchdog can end the job meanwhile.
fn compiled(
    engine: &Engine,
    file: &Arc<WasmFile>,
    plan: &Plan,
    watchdog: &mut Watchdog,
) -> Result<Result<Compiled, LoadError>, Cause> {
    let cache = plan.cache.as_deref();
    let entry = cache.and_then(|directory| Entry::new(directory, engine, &file.binary));
    if let Some(compiled) = entry.as_ref().and_then(|entry| entry.load(engine)) {
        return Ok(Ok(compiled));
    }
    let _shown = (plan.on_compiling)();
    let (engine, file) = (engine.clone(), Arc::clone(file));
    let (sender, receiver) = mpsc::channel();
    let compiler = move || {
        let compiled = compile(&engine, &file.binary);
        if let (Some(entry), Ok(compiled)) = (entry, &compiled) {
            // A full or read-only cache only costs time.
            let _ = entry.store(compiled);
        }
        let _ = sender.send(compiled);
    };
    // Wasmtime would use the global pool, which panics if it cannot start its threads.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(plan.workers.unwrap_or(0));
    let pool = pool.build().map_err(Cause::no_thread)?;
    pool.spawn(compiler);
    loop {
        match receiver.recv_timeout(TICK) {
            Ok(compiled) => return Ok(compiled),
            Err(RecvTimeoutError::Timeout) => watchdog.check(Instant::now(), 0, || None)?,
            Err(RecvTimeoutError::Disconnected) => {
                return Ok(Err(LoadError::Invalid("the compiler failed".to_owned())));
            }
        }
    }
}

fn compile(engine: &Engine, binary: &[u8]) -> Result<Compiled, LoadError> {
    wrap::check_memories(binary)?;
    if Parser::is_component(binary) {
        return Ok(Compiled {
            component: Component::from_binary(engine, binary)?,
            code_start: 0,
        });
    }
    let (component, code_start) = wrap::wrap(binary)?;
    Ok(Compiled {
        component: Component::from_binary(engine, &component)?,
        code_start,
    })
}

fn link(linker: &Linker<Guest>, component: &Component) -> Result<CommandPre<Guest>, LoadError> {
    // A component can instantiate its one module with a memory more than once.
    if component
        .resources_required()
        .is_some_and(|resources| resources.num_memories > 1)
    {
        return Err(LoadError::Memory("several memories"));
    }
    let linked = linker
        .instantiate_pre(component)
        .map_err(|error| LoadError::Invalid(format!("{error:#}")))?;
    CommandPre::new(linked).map_err(|_| LoadError::NotACommand)
}
