//! A guest's compiled code: linked once, then instantiated and run for each rank.

use std::fmt::Display;

use wasmparser::Parser;
use wasmpi_marshal::Memory;
use wasmtime::component::{self, Component, types::ComponentItem};
use wasmtime::{AsContextMut, Engine, Instance, InstancePre, Linker, Module, Store, WasmBacktrace};
use wasmtime_wasi::I32Exit;
use wasmtime_wasi::p2::bindings::CommandPre;

use super::layout::Layout;
use super::{LoadError, fault, rewrite};
use crate::guest::{Guest, Stop};
use crate::imports::Realloc;
use crate::job::{Cause, FULL_TANK, ImportKind, advance, advance_component};
use crate::memory::{Owner, with_created_memory};

const START: &str = "_start";
const MEMORY: &str = "memory";

pub(super) enum Compiled {
    Module(Module),
    Component(Component),
}

impl Compiled {
    pub(super) fn new(engine: &Engine, binary: &[u8], layout: Layout) -> Result<Self, LoadError> {
        Ok(match Parser::is_component(binary) {
            true => Self::Component(Component::from_binary(engine, binary)?),
            false => Self::Module(Module::from_binary(
                engine,
                &rewrite::rewrite(binary, layout)?,
            )?),
        })
    }

    /// Whether it imports a function of this name.
    pub(super) fn imports(&self, name: &str) -> bool {
        match self {
            Self::Module(module) => module.imports().any(|import| import.name() == name),
            Self::Component(component) => {
                let (engine, whole) = (component.engine(), component.component_type());
                whole.imports(engine).any(|(_, import)| {
                    matches!(import.ty, ComponentItem::ComponentInstance(interface) if interface.get_export(engine, name).is_some())
                })
            }
        }
    }

    pub(super) fn link(&self, layout: Layout) -> Result<Command, LoadError> {
        match self {
            Self::Module(module) => Ok(Command::Module(link_module(module)?, layout)),
            Self::Component(component) => link_component(component, layout).map(Command::Component),
        }
    }
}

fn link_module(module: &Module) -> Result<InstancePre<Guest>, LoadError> {
    let start = module.get_export(START);
    let start = start.as_ref().and_then(|export| export.func());
    if start.is_none_or(|start| start.params().len() + start.results().len() > 0) {
        return Err(LoadError::NotACommand);
    }
    let mut linker = Linker::new(module.engine());
    // A module may import a function twice.
    linker.allow_shadowing(true);
    crate::wasi::add_to_module_linker(&mut linker)?;
    for import in module.imports() {
        crate::imports::add_to_module_linker(&mut linker, import.module(), import.name())?;
    }
    linker.instantiate_pre(module).map_err(|error| {
        match error.downcast_ref::<wasmtime::UnknownImportError>() {
            Some(import) => LoadError::unknown_import(import.module(), import.name()),
            None => error.into(),
        }
    })
}

fn link_component(component: &Component, layout: Layout) -> Result<CommandPre<Guest>, LoadError> {
    // A component can instantiate its one module with a memory more than once.
    let resources = component.resources_required();
    if resources.is_some_and(|resources| resources.num_memories > 1) {
        return Err(LoadError::Memory("several memories"));
    }
    let mut linker = component::Linker::new(component.engine());
    crate::wasi::add_to_linker(&mut linker)?;
    crate::imports::add_to_component_linker(&mut linker, layout.compute.is_some())?;
    let linked = linker
        .instantiate_pre(component)
        .map_err(|error| LoadError::Invalid(format!("{error:#}")))?;
    CommandPre::new(linked).map_err(|_| LoadError::NotACommand)
}

pub(crate) enum Command {
    Module(InstancePre<Guest>, Layout),
    Component(CommandPre<Guest>),
}

impl Command {
    pub(crate) fn engine(&self) -> &Engine {
        match self {
            Self::Module(module, _) => module.module().engine(),
            Self::Component(component) => component.engine(),
        }
    }

    /// Runs a new instance to its end.
    pub(crate) async fn run(&self, store: &mut Store<Guest>) -> wasmtime::Result<()> {
        let tenancy = store.data_mut().tenancy.take();
        if store.data().job.simulator.is_some() && store.get_fuel().is_ok() {
            store.set_fuel(FULL_TANK)?;
        }
        match self {
            Self::Module(module, layout) => {
                let null_guard = layout.null_guard() as usize;
                let creation = module.instantiate_async(&mut *store);
                let created =
                    with_created_memory(Owner::Module { null_guard }, tenancy, creation).await;
                let instance = bind(store.data_mut(), created)?;
                start_from_image(&instance, store)?;
                store.data_mut().realloc = Realloc::of(&instance, store);
                let start = instance.get_typed_func::<(), ()>(&mut *store, START)?;
                let outcome = start.call_async(&mut *store, ()).await;
                let outcome =
                    outcome.map_err(|error| fault::explain(error, *layout, &instance, store));
                // A rank that traps has worked up to there, and other ranks act in the meantime.
                let is_settled =
                    |error: &wasmtime::Error| error.is::<Stop>() || error.is::<I32Exit>();
                if let Some(counter) = instance.get_global(&mut *store, rewrite::COUNTER)
                    && !outcome.as_ref().is_err_and(is_settled)
                {
                    let counted = counter.get(&mut *store).i64().unwrap_or(0).cast_unsigned();
                    advance(
                        store.data_mut(),
                        rewrite::Counted(counted),
                        ImportKind::Other,
                    )
                    .await?;
                }
                outcome
            }
            // Boxed, so that it does not enlarge the task of every module's rank.
            Self::Component(component) => {
                Box::pin(async {
                    let creation = component.instantiate_async(&mut *store);
                    let created = with_created_memory(Owner::Component, tenancy, creation).await;
                    let command = bind(store.data_mut(), created)?;
                    let status = command.wasi_cli_run().call_run(&mut *store).await?;
                    advance_component(store.as_context_mut(), ImportKind::Other).await?;
                    Ok(status.map_err(|()| Cause::Exit(1))?)
                })
                .await
            }
        }
    }
}

fn start_from_image(instance: &Instance, store: &mut Store<Guest>) -> wasmtime::Result<()> {
    let Guest { program, rank, .. } = *store.data();
    let Some(image) = &program.image else {
        return Ok(());
    };
    let refuse = |cause: &dyn Display| {
        Cause::Launch(format!("cannot start rank {rank} from its image: {cause}"))
    };
    let memory = instance.get_memory(&mut *store, MEMORY);
    let memory = memory.ok_or_else(|| refuse(&"the module exports no memory"))?;
    let missing = image.least_pages().saturating_sub(memory.size(&*store));
    match memory.grow(&mut *store, missing) {
        Err(error) if error.is::<crate::Limit>() => Err(error),
        Err(error) => Err(refuse(&error).into()),
        Ok(_) => Ok((image.map_into(store.data().mpi.memory())).map_err(|error| refuse(&error))?),
    }
}

/// Gives the engine a new instance's memory.
fn bind<T>(
    guest: &mut Guest,
    (instance, memory): (wasmtime::Result<T>, Option<Memory>),
) -> wasmtime::Result<T> {
    if let Some(memory) = memory {
        guest.mpi.bind_memory(memory);
    }
    instance.map_err(|error| {
        if error.is::<WasmBacktrace>() || error.is::<crate::Limit>() {
            return error;
        }
        let (rank, cause) = (guest.rank, error.root_cause());
        Cause::Launch(format!("cannot start rank {rank}: {cause}")).into()
    })
}
