//! Leads from a module's machine code back to its Wasm, as Wasmtime does for a backtrace.

use std::ops::Range;

use wasmtime::ModuleFunction;

use super::command::Command;
use super::source::Frame;

#[derive(Default)]
pub(crate) struct MachineCode {
    /// Both in the order of their machine code.
    functions: Vec<ModuleFunction>,
    instructions: Vec<(usize, u32)>,
}

impl MachineCode {
    /// The addresses of a module's functions, without the trampolines that follow them. Wasmtime
    /// does not tell those of a component.
    pub(super) fn addresses(command: &Command) -> Range<usize> {
        let Command::Module(linked, _) = command else {
            return 0..0;
        };
        let (module, start) = (linked.module(), linked.module().text().as_ptr().addr());
        let last = module.functions().last();
        start..start + last.map_or(0, |function| function.offset + function.len)
    }

    pub(crate) fn of(command: &Command) -> Self {
        let Command::Module(linked, _) = command else {
            return Self::default();
        };
        let map = linked.module().address_map().into_iter().flatten();
        Self {
            functions: linked.module().functions().collect(),
            instructions: map.filter_map(|(code, wasm)| Some((code, wasm?))).collect(),
        }
    }

    pub(crate) fn frame(&self, offset: u32) -> Frame<'_> {
        let offset = offset as usize;
        let after = self
            .functions
            .partition_point(|function| function.offset <= offset);
        let function = self.functions[..after].last();
        // A prologue counts for the first instruction after it.
        let start = function.map_or(0, |function| function.offset);
        let first = self.instructions.partition_point(|&(code, _)| code < start);
        let after = self
            .instructions
            .partition_point(|&(code, _)| code <= offset);
        let instruction = self.instructions.get(after.saturating_sub(1).max(first));
        Frame {
            offset: instruction.map(|&(_, wasm)| wasm as usize),
            function: function.and_then(|function| function.name.as_deref()),
        }
    }
}
