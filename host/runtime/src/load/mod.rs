//! From a `.wasm` file to a program that is ready to be instantiated for each rank.

mod cache;
mod command;
mod debuggable;
mod declarations;
mod fault;
mod file;
mod functions;
mod layout;
mod machine_code;
mod mismatch;
mod resources;
mod rewrite;
mod source;
mod symbols;
mod type_markers;

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::panic;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, ScopedJoinHandle};
use std::time::Instant;

use wasmparser::Parser;
use wasmpi_inspect::Escaped;
use wasmtime::{Config, Engine};

use self::cache::Entry;
use self::command::{Command, Compiled};
pub(crate) use self::debuggable::{DebugInfo, Debuggable, Reader};
pub(crate) use self::declarations::Declaration;
use self::declarations::Variables;
pub use self::file::MODULE_SECTION;
use self::file::{LARGEST_FILE, WasmFile};
pub use self::functions::Functions;
use self::layout::Layout;
pub use self::layout::{NULL_GUARD, NULL_GUARD_SECTION};
pub(crate) use self::machine_code::MachineCode;
use self::resources::Resources;
pub use self::resources::{COMMANDS_RESOURCE, RESOURCE_SECTION};
pub(crate) use self::rewrite::Counted;
pub(crate) use self::source::Source;
use self::type_markers::BufferTypes;
use crate::job::Cause;
use crate::limits::Size;
use crate::memory::{Allocator, Image, has_shadows};
use crate::plan::{Application, Compute, Plan};
use crate::watchdog::{TICK, Watchdog};

pub(crate) const BACKTRACE_FRAMES: usize = 100;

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
    #[error("has {0}, but a guest must have one unshared memory")]
    Memory(&'static str),
    #[error("is a component with a 64-bit memory, which only a core module may have")]
    Component64,
    #[error(
        "is a component, which a simulated job must know of from its start; add `: -n 0 PROGRAM`"
    )]
    Uncounted,
    #[error("has {} of static data and stack, but a rank's memory is at most 4 GiB", Size(*.0))]
    TooMuchData(u64),
    #[error("imports `{0}`, which this wasmpi does not provide; {1}")]
    UnknownImport(String, &'static str),
    #[error("is not a command: it exports neither `_start` nor `wasi:cli/run`")]
    NotACommand,
    #[error("has an image of its memory that cannot be used: {0}")]
    Image(std::io::Error),
    #[error("cannot be loaded: {0}")]
    Invalid(String),
}

impl LoadError {
    fn of(self, application: &Application) -> Cause {
        Cause::Launch(Escaped(&format!("{} {self}", application.arguments[0])).to_string())
    }

    fn unknown_import(module: &str, name: &str) -> Self {
        let help = match module.split_once(':') {
            Some(("wasmpi", _)) => "it may need a later release",
            Some(("wasi", _)) => "make it a component, with `wasm-tools component new`",
            _ => "a guest can import WASI and wasmpi:mpi",
        };
        Self::UnknownImport(format!("{module}.{name}"), help)
    }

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

pub(crate) struct Program {
    pub(crate) command: Command,
    /// The addresses of its compiled functions.
    pub(crate) machine_code: Range<usize>,
    pub(crate) source: Source,
    pub(crate) resources: Resources,
    image: Option<Image>,
    pub(crate) buffer_types: BufferTypes,
    pub(crate) variables: Variables,
    /// If its code tests a shadow, the size with which its memory starts.
    pub(crate) shadowed_static_bytes: Option<u64>,
    /// Whether its `long` and its pointers have 8 bytes.
    pub(crate) is_64_bit: bool,
    /// Whether it may ask for the processor time that a rank has used since it started.
    pub(crate) reads_processor_time: bool,
    /// The size to which the memory of each of its ranks can grow.
    pub(crate) memory_capacity: usize,
    /// The bytes at the start of that memory which it can never touch.
    pub(crate) null_guard: usize,
    pub(crate) can_spawn: bool,
}

impl Program {
    /// `watch` is called while it compiles, and can end the job.
    fn new(
        engine: &Engine,
        memory_capacity: usize,
        file: WasmFile,
        given: Vec<(String, Arc<[u8]>)>,
        plan: &Plan,
        watch: impl FnMut() -> Result<(), Cause>,
    ) -> Result<Result<Self, LoadError>, Cause> {
        let file = Arc::new(file);
        let layout = match Layout::of(&file.binary) {
            Ok(_) if needs_fuel(&file, plan) && !engine.get_consume_fuel() => {
                return Ok(Err(LoadError::Uncounted));
            }
            Ok(layout) => Layout {
                compute: (plan.simulation.as_ref()).map(|simulation| simulation.compute),
                // An interpreter's accesses say nothing of its user's lines, and it is slow to compile.
                is_shadowed: layout.is_shadowed
                    && has_shadows(plan, memory_capacity)
                    && file.image().is_none(),
                ..layout
            },
            Err(error) => return Ok(Err(error)),
        };
        // Copying an image takes about as long as reading the code from the cache.
        let (compiled, image) = thread::scope(|scope| {
            let copying = file.image().map(|section| {
                thread::Builder::new().spawn_scoped(scope, || Image::read(&file.file, section))
            });
            let compiled = compiled(engine, &file, layout, plan, watch);
            let join = |copying: ScopedJoinHandle<'_, _>| {
                copying
                    .join()
                    .unwrap_or_else(|cause| panic::resume_unwind(cause))
            };
            (compiled, copying.map(|copying| copying.and_then(join)))
        });
        Ok(compiled?.and_then(|compiled| {
            let command = compiled.link(layout)?;
            Ok(Self {
                image: image.transpose().map_err(LoadError::Image)?,
                resources: Resources {
                    file: Arc::clone(&file),
                    given,
                },
                machine_code: MachineCode::addresses(&command),
                command,
                buffer_types: BufferTypes::new(Arc::clone(&file)),
                variables: Variables::new(Arc::clone(&file)),
                shadowed_static_bytes: layout.is_shadowed.then_some(layout.static_bytes),
                source: Source::new(file, layout),
                is_64_bit: layout.is_64_bit,
                reads_processor_time: compiled.imports("processor-time"),
                memory_capacity,
                null_guard: layout.null_guard() as usize,
                can_spawn: compiled.imports("spawn"),
            })
        }))
    }

    /// Loads another program for a job that runs. The error follows the file's name.
    pub(crate) fn load_beside(&self, file: std::fs::File, plan: &Plan) -> Result<Self, String> {
        let file = WasmFile::of(file).map_err(|error| error.to_string())?;
        let program = Self::new(
            self.command.engine(),
            self.memory_capacity,
            file,
            Vec::new(),
            plan,
            || Ok(()),
        );
        let program = program.map_err(|cause| format!("cannot be compiled: {cause}"))?;
        program.map_err(|error| error.to_string())
    }
}

/// The program of each application.
pub(crate) fn programs(plan: &Plan, watchdog: &mut Watchdog) -> Result<Vec<Program>, Cause> {
    let allocator = Allocator::new(plan).map_err(Cause::Launch)?;
    let memory_capacity = allocator.capacity();
    let read = |application: &Application| {
        WasmFile::read(&application.path).map_err(|error| error.of(application))
    };
    let files: Vec<_> = plan
        .applications
        .iter()
        .map(read)
        .collect::<Result<_, _>>()?;
    let uses_fuel = files.iter().any(|file| needs_fuel(file, plan));
    let engine = engine(allocator, uses_fuel)
        .map_err(|error| Cause::Launch(format!("cannot set up Wasmtime: {error:#}")))?;
    let load = |(application, file): (&Application, WasmFile)| {
        let watch = || watchdog.check(Instant::now(), 0, || None);
        let given = application.resources.clone();
        Program::new(&engine, memory_capacity, file, given, plan, watch)?
            .map_err(|error| error.of(application))
    };
    plan.applications.iter().zip(files).map(load).collect()
}

/// A component is not rewritten, so Wasmtime must count its operations.
fn needs_fuel(file: &WasmFile, plan: &Plan) -> bool {
    let is_counted =
        (plan.simulation.as_ref()).is_some_and(|simulation| simulation.compute == Compute::Counted);
    is_counted && Parser::is_component(&file.binary)
}

fn engine(allocator: Allocator, uses_fuel: bool) -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    allocator.configure(&mut config);
    if uses_fuel {
        config
            .consume_fuel(true)
            .operator_cost(rewrite::fuel_costs());
    }
    config
        .concurrency_support(false)
        // The collected heap is only for exceptions.
        .wasm_gc(false)
        .native_unwind_info(false)
        .wasm_backtrace_max_frames(NonZeroUsize::new(BACKTRACE_FRAMES));
    Engine::new(&config)
}

/// Compiles on another thread, so that the watchdog can end the job meanwhile.
fn compiled(
    engine: &Engine,
    file: &Arc<WasmFile>,
    layout: Layout,
    plan: &Plan,
    mut watch: impl FnMut() -> Result<(), Cause>,
) -> Result<Result<Compiled, LoadError>, Cause> {
    let cache = plan.cache.as_deref();
    let entry = cache.and_then(|directory| Entry::new(directory, engine, &file.binary, layout));
    if let Some(compiled) = entry.as_ref().and_then(|entry| entry.load(engine)) {
        return Ok(Ok(compiled));
    }
    let _shown = (plan.on_compiling)();
    let (engine, file) = (engine.clone(), Arc::clone(file));
    let (sender, receiver) = mpsc::channel();
    let compiler = move || {
        let compiled = match engine.get_guest_debug() {
            true => debuggable::compile(&engine, &file.binary, layout),
            false => Compiled::new(&engine, &file.binary, layout),
        };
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
            Err(RecvTimeoutError::Timeout) => watch()?,
            Err(RecvTimeoutError::Disconnected) => {
                return Ok(Err(LoadError::Invalid("the compiler failed".to_owned())));
            }
        }
    }
}
