//! A second compilation of a program, for the one rank that is debugged. Wasmtime can stop this
//! code at any instruction and read its locals; the other ranks keep the fast code.

mod debug_info;
mod null_checks;

use std::time::Instant;

use wasmtime::{AsContextMut, Engine, Error, FrameInfo, Instance, Module, OptLevel, Store};

pub(crate) use self::debug_info::{DebugInfo, Reader};
use self::null_checks::{Checked, Kind};
use super::command::{Command, Compiled};
use super::layout::Layout;
use super::rewrite::{Origins, rewrite};
use super::source::Frame;
use super::{LoadError, Program, compiled, fault};
use crate::guest::Guest;
use crate::job::Cause;
use crate::plan::{Application, Plan};
use crate::watchdog::Watchdog;

/// An instruction of the user's module.
#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    /// Where the code for it starts in the module that was compiled.
    pub(crate) offset: u32,
    /// Where DWARF has it.
    pub(crate) address: u32,
    /// Whether it only opens a function or a block. A loop that comes round again does not pass it.
    pub(crate) is_label: bool,
}

pub(crate) struct Debuggable {
    pub(crate) command: Command,
    pub(crate) module: Module,
    pub(crate) is_64_bit: bool,
    /// In order. What rewriting has added comes after the last, from `added_from` on.
    pub(crate) instructions: Vec<Instruction>,
    added_from: u32,
    /// The offsets of each call by which the rank leaves its worker, and of what follows it.
    pub(crate) suspensions: Vec<(u32, u32)>,
    checked: Checked,
}

impl Debuggable {
    pub(crate) fn of(
        program: &Program,
        application: &Application,
        plan: &Plan,
        watchdog: &mut Watchdog,
    ) -> Result<Self, Cause> {
        let refuse = |error: LoadError| error.of(application);
        let Command::Module(_, layout) = program.command else {
            return Err(refuse(debug_info::no_component()));
        };
        let mut config = program.command.engine().config().clone();
        config
            .guest_debug(true)
            .epoch_interruption(true)
            .cranelift_opt_level(OptLevel::None);
        let engine = Engine::new(&config).map_err(|error| refuse(error.into()))?;
        let file = &program.resources.file;
        let watch = || watchdog.check(Instant::now(), 0, || None);
        let compiled = compiled(&engine, file, layout, plan, watch)?;
        (compiled.and_then(|compiled| Self::new(compiled.link(layout)?, &file.binary)))
            .map_err(refuse)
    }

    fn new(command: Command, binary: &[u8]) -> Result<Self, LoadError> {
        let Command::Module(linked, layout) = &command else {
            return Err(debug_info::no_component());
        };
        let checked = Checked::new(&rewrite(binary, *layout)?, layout.null_guard())?;
        let origins = Origins::of(binary, *layout).ok_or(LoadError::NotACommand)?;
        let code = debug_info::code_section(binary)?;
        let (mut instructions, mut suspensions) = (Vec::<Instruction>::new(), Vec::new());
        let mut added_from = u32::MAX;
        for (moved, next) in checked.moves.iter().zip(checked.moves.iter().skip(1)) {
            let Some(origin) = origins.get(moved.from as usize) else {
                added_from = added_from.min(moved.to);
                suspensions.extend((moved.kind == Kind::Suspension).then_some((moved.to, next.to)));
                continue;
            };
            let address = (origin - code.start) as u32;
            if instructions
                .last()
                .is_none_or(|last| last.address != address)
            {
                instructions.push(Instruction {
                    offset: moved.to,
                    address,
                    is_label: moved.kind == Kind::Label,
                });
            }
        }
        Ok(Self {
            module: linked.module().clone(),
            is_64_bit: layout.is_64_bit,
            command,
            instructions,
            added_from,
            suspensions,
            checked,
        })
    }

    /// The index of the instruction that the compiled code at `offset` belongs to.
    pub(crate) fn instruction_at(&self, offset: u32) -> Option<usize> {
        let after = (self.instructions).partition_point(|instruction| instruction.offset <= offset);
        after.checked_sub(1).filter(|_| offset < self.added_from)
    }

    pub(crate) fn is_null_trap(&self, offset: u32) -> bool {
        self.checked.is_null_trap(offset)
    }

    /// Explains a trap for a null pointer to `address` as in the program's usual code.
    pub(crate) fn explain(&self, error: Error, address: u64, store: &mut Store<Guest>) -> Error {
        let (Command::Module(_, layout), Some(instance)) =
            (&self.command, Self::instance(&mut *store))
        else {
            return error;
        };
        let error = error.context(format!("memory fault at wasm address {address:#x}"));
        fault::explain(error, *layout, &instance, store)
    }

    /// The rank's own, once it has one.
    pub(crate) fn instance(mut store: impl AsContextMut) -> Option<Instance> {
        let mut instances = store.as_context_mut().debug_all_instances().into_iter();
        instances.rfind(|instance| instance.debug_memory(&mut store, 0).is_some())
    }

    /// A backtrace of this code, as it would be in the program's usual code.
    pub(crate) fn usual_frames<'a>(&self, frames: &'a [FrameInfo]) -> Vec<Frame<'a>> {
        let usual = |frame: Frame<'a>| Frame {
            offset: frame.offset.and_then(|offset| self.checked.origin(offset)),
            ..frame
        };
        frames.iter().map(Frame::from).map(usual).collect()
    }
}

/// What [`Compiled::new`] is to an engine that does not debug.
pub(super) fn compile(
    engine: &Engine,
    binary: &[u8],
    layout: Layout,
) -> Result<Compiled, LoadError> {
    let checked = Checked::new(&rewrite(binary, layout)?, layout.null_guard())?;
    Ok(Compiled::Module(Module::from_binary(
        engine,
        &checked.module,
    )?))
}
