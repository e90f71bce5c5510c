//! The one step that changes a module's code before it is compiled, with the one map from the new
//! code's offsets back to those that DWARF knows.

mod accesses;
mod comparisons;
mod counting;
mod polling;
mod sections;
mod shadow;
mod spinning;
mod stubs;

use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{CodeSection, ConstExpr, Function, GlobalSection, GlobalType, Module, ValType};
use wasmparser::types::Types;
use wasmparser::{
    CustomSectionReader, FunctionBody, KnownCustom, Name, Naming, Operator, Parser, Payload,
    Validator,
};

use self::accesses::Accesses;
use self::comparisons::Comparisons;
pub(crate) use self::counting::Counted;
use self::counting::Counter;
pub(super) use self::counting::fuel_costs;
use self::polling::{PollingLoops, Polls};
use self::shadow::Instrumentation;
use self::spinning::SpinLoops;
use self::stubs::Stubs;
use super::LoadError;
use super::layout::Layout;
use crate::plan::Compute;

/// The export through which the host reads the stack pointer after a trap.
pub(super) const STACK_POINTER: &str = "wasmpi:stack-pointer";
/// Likewise, the operand of the latest call through a pointer.
pub(super) const CALLEE: &str = "wasmpi:callee";
/// What a simulated module has counted since its last import.
pub(super) const COUNTER: &str = "wasmpi:counter";

type Result<T> = std::result::Result<T, reencode::Error<LoadError>>;

/// The module that is compiled in place of `module`.
pub(super) fn rewrite(module: &[u8], layout: Layout) -> std::result::Result<Vec<u8>, LoadError> {
    Ok(Rewriter::run(module, layout, None)?.0)
}

/// Where each instruction of a rewritten module came from.
pub(super) struct Origins {
    /// The offset in the new module of the first function.
    start: usize,
    /// In order: an offset from `start`, and that in the original of what follows, or 0 for none.
    instructions: Vec<(u32, u32)>,
}

impl Origins {
    /// Rewrites the module again, which a job that ends well never needs.
    pub(super) fn of(module: &[u8], layout: Layout) -> Option<Self> {
        let (rewritten, rewriter) = Rewriter::run(module, layout, Some(Vec::new())).ok()?;
        let mut payloads = Parser::new(0).parse_all(&rewritten);
        let code_end = payloads.find_map(|payload| match payload {
            Ok(Payload::CodeSectionStart { range, .. }) => Some(range.end),
            _ => None,
        });
        Some(Self {
            start: code_end? - rewriter.code_len,
            instructions: rewriter.origins?,
        })
    }

    /// The offset in the original module; none in a function that rewriting added.
    pub(super) fn get(&self, offset: usize) -> Option<usize> {
        let offset = offset.checked_sub(self.start)?;
        let after = (self.instructions).partition_point(|&(new, _)| new as usize <= offset);
        let (_, old) = self.instructions[after.checked_sub(1)?];
        (old != 0).then_some(old as usize)
    }
}

struct Rewriter {
    layout: Layout,
    types: Types,
    stubs: Stubs,
    /// The index of [`COUNTER`], and the functions that poll.
    counter: Option<(u32, Polls)>,
    has_written_globals: bool,
    instrumentation: Option<Instrumentation>,
    /// That of the instruction that was last reencoded, if it loads or stores.
    accessed: Option<wasmparser::MemArg>,
    origins: Option<Vec<(u32, u32)>>,
    /// The bytes of all new functions.
    code_len: usize,
}

impl Rewriter {
    fn run(
        module: &[u8],
        layout: Layout,
        origins: Option<Vec<(u32, u32)>>,
    ) -> std::result::Result<(Vec<u8>, Self), LoadError> {
        // From here on, every index and operand is known to make sense.
        let types = Validator::new().validate_all(module)?;
        let counter = (layout.compute).map(|_| types.as_ref().global_count() + 1);
        let stubs = Stubs::for_imports(module, &types, counter)?;
        let first_defined = stubs.function_index(stubs.imported_functions());
        let mut this = Self {
            layout,
            stubs,
            instrumentation: (layout.is_shadowed)
                .then(|| Instrumentation::new(module, first_defined, layout)),
            counter: counter.map(|global| (global, Polls::of(module))),
            has_written_globals: false,
            types,
            accessed: None,
            origins,
            code_len: 0,
        };
        let mut rewritten = Module::new();
        match this.parse_core_module(&mut rewritten, Parser::new(0), module) {
            Ok(()) => {
                if let Some(instrumentation) = &this.instrumentation {
                    rewritten.section(&instrumentation.hints);
                }
                Ok((rewritten.finish(), this))
            }
            Err(reencode::Error::UserError(error)) => Err(error),
            Err(error) => Err(LoadError::Invalid(error.to_string())),
        }
    }

    fn body(&mut self, code: &mut CodeSection, index: u32, body: &FunctionBody<'_>) -> Result<()> {
        let types = self.types.as_ref();
        let parameters = types[types.core_function_at(index)].unwrap_func().params();
        let parameters = self.val_types(parameters.to_vec())?;
        let (mut count, mut locals) = (parameters.len() as u32, Vec::new());
        for group in body.get_locals_reader()? {
            let (number, kind) = group?;
            locals.push((number, self.val_type(kind)?));
            count += number;
        }
        let tests = (self.instrumentation.as_ref()).and_then(|added| added.tests(index, body));
        let mut accesses = Accesses::new(self.layout, tests, count, &mut locals);
        let mut counting = match &self.counter {
            Some((global, polls)) => Some((
                (self.layout.compute == Some(Compute::Counted))
                    .then(|| Counter::new(*global, add_local(&parameters, &mut locals))),
                PollingLoops::find(body, polls, *global, &parameters, &mut locals)?,
                SpinLoops::find(
                    body,
                    (*global, self.stubs.advance()),
                    &parameters,
                    &mut locals,
                )?,
            )),
            None => None,
        };
        let comparisons = Comparisons::new(parameters.len(), &mut locals);
        let mut function = Function::new(locals);
        let first = self.origins.as_ref().map_or(0, Vec::len);
        self.note_origin(0, body.range().start);
        let mut operators = body.get_operators_reader()?;
        while !operators.eof() {
            let (operator, offset) = operators.read_with_offset()?;
            self.note_origin(function.byte_len(), offset);
            let instruction = self.instruction(operator.clone())?;
            if let Some((counter, loops, _)) = &mut counting {
                if let Some(counter) = counter {
                    counter.before(&operator, &mut function.instructions());
                }
                loops.before(&operator, offset, &mut function.instructions());
            }
            accesses.before(&operator, offset, self.accessed.take(), &mut function);
            if let Operator::CallIndirect { table_index, .. } = operator
                && let Some(callee) = self.callee_global()
                && self.types.as_ref().table_at(table_index).table64 == self.layout.is_64_bit
            {
                (function.instructions().global_set(callee)).global_get(callee);
            }
            let instruction = comparisons.turned(instruction, &mut function.instructions());
            function.instruction(&instruction);
            accesses.after(&operator, &mut function.instructions());
            if let Some((counter, loops, spins)) = &mut counting {
                if let (Some(counter), Some(length)) = (&counter, accesses.bulk_length(&operator)) {
                    counter.after_bulk(length, &mut function.instructions());
                }
                loops.after(offset, &mut function.instructions());
                if let Some(spins) = spins {
                    spins.after(offset, counter.as_ref(), &mut function.instructions());
                }
            }
        }
        code.function(&function);
        let index = self.function_index(index)?;
        if let Some((added, tests)) = self.instrumentation.as_mut().zip(accesses.tests) {
            added.hints.function_hints(index, tests.hints);
        }
        let start = (code.byte_len() - function.byte_len()) as u32;
        if let Some(origins) = &mut self.origins {
            origins[first..]
                .iter_mut()
                .for_each(|(new, _)| *new += start);
        }
        Ok(())
    }

    /// The index of [`CALLEE`], in a module whose stack is known.
    fn callee_global(&self) -> Option<u32> {
        (self.layout.stack_top).map(|_| self.types.as_ref().global_count())
    }

    /// [`CALLEE`], and then [`COUNTER`].
    fn add_globals(&mut self, globals: &mut GlobalSection) {
        self.has_written_globals = true;
        let counter = self.counter.as_ref().map(|_| true);
        for is_64_bit in [self.layout.is_64_bit].into_iter().chain(counter) {
            let (val_type, zero) = match is_64_bit {
                true => (ValType::I64, ConstExpr::i64_const(0)),
                false => (ValType::I32, ConstExpr::i32_const(0)),
            };
            let (mutable, shared) = (true, false);
            globals.global(
                GlobalType {
                    val_type,
                    mutable,
                    shared,
                },
                &zero,
            );
        }
    }

    fn note_origin(&mut self, new: usize, old: usize) {
        if let Some(origins) = &mut self.origins {
            origins.push((new as u32, old as u32));
        }
    }
}

/// Gives a function another 64-bit local, and returns its index.
fn add_local(parameters: &[ValType], locals: &mut Vec<(u32, ValType)>) -> u32 {
    let index = parameters.len() as u32 + locals.iter().map(|group| group.0).sum::<u32>();
    locals.push((1, ValType::I64));
    index
}

/// Those that `section` gives, as far as they can be read.
fn function_names<'a>(
    section: &CustomSectionReader<'a>,
) -> impl Iterator<Item = Naming<'a>> + use<'a> {
    let subsections = match section.as_known() {
        KnownCustom::Name(subsections) => Some(subsections),
        _ => None,
    };
    let subsections = subsections
        .into_iter()
        .flatten()
        .map_while(std::result::Result::ok);
    let maps = subsections.filter_map(|subsection| match subsection {
        Name::Function(names) => Some(names),
        _ => None,
    });
    maps.flat_map(|names| names.into_iter().map_while(std::result::Result::ok))
}
