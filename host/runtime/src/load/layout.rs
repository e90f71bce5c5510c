//! What a program declares about its memory, and which of that wasmpi refuses.

use wasmparser::{ConstExpr, DataKind, MemoryType, Operator, Parser, Payload, TypeRef};
use wasmpi_marshal::Shadow;

use super::LoadError;
use crate::plan::Compute;

/// So many of a guest's lowest bytes are unmapped where nothing lives there: one Wasm page.
const SMALL_NULL_GUARD: u64 = 64 << 10;
/// The same in a module that has [`NULL_GUARD_SECTION`].
pub const NULL_GUARD: u64 = 16 << 20;
/// An empty custom section, by which our linker says that it has added [`NULL_GUARD`] to the stack.
pub const NULL_GUARD_SECTION: &str = "wasmpi:null-guard";
/// A guest has 4 GiB, whatever the width of its pointers.
pub(super) const MOST_PAGES: u64 = 1 << 16;
/// A smaller stack cannot spare the guard.
const SMALLEST_GUARDED_STACK: u64 = 8 * SMALL_NULL_GUARD;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Layout {
    /// Whether its pointers and its `long` have 8 bytes.
    pub(crate) is_64_bit: bool,
    /// Where its stack starts, if that lies below all data and grows down towards address 0, as
    /// our linker's and Rust's do. The end of such a stack becomes the null guard.
    pub(crate) stack_top: Option<u64>,
    /// The part of that stack which is there only to be the guard.
    pub(super) added_to_stack: u64,
    /// In a simulated job, where the time of its computing comes from.
    pub(crate) compute: Option<Compute>,
    /// The size with which its memory starts.
    pub(super) static_bytes: u64,
    /// Whether its code is to test a shadow, or before that is decided, whether it could.
    pub(super) is_shadowed: bool,
}

impl Layout {
    /// Linkers make the stack pointer the first global.
    pub(super) const STACK_POINTER: u32 = 0;

    /// The layout of a module, or of all the modules in a component.
    pub(super) fn of(binary: &[u8]) -> Result<Self, LoadError> {
        let is_module = Parser::is_core_wasm(binary);
        let (mut memories, mut stack_top, mut lowest_data) = (Vec::new(), None, None);
        let (mut is_padded, mut has_imports) = (false, false);
        for payload in Parser::new(0).parse_all(binary) {
            match payload? {
                Payload::ImportSection(imports) if is_module => {
                    has_imports = true;
                    for import in imports.into_imports() {
                        if let TypeRef::Memory(memory) = import?.ty {
                            check(memory, is_module)?;
                        }
                    }
                }
                Payload::MemorySection(section) => {
                    for memory in section.into_iter().take(2) {
                        memories.push(check(memory?, is_module)?);
                    }
                }
                Payload::GlobalSection(globals) => {
                    let first = globals.into_iter().next().transpose()?;
                    stack_top = first
                        .filter(|global| global.ty.mutable)
                        .and_then(|global| constant(&global.init_expr));
                }
                Payload::DataSection(segments) => {
                    for segment in segments {
                        if let DataKind::Active { offset_expr, .. } = segment?.kind {
                            let address = constant(&offset_expr).unwrap_or(0);
                            lowest_data = Some(address.min(lowest_data.unwrap_or(address)));
                        }
                    }
                }
                Payload::CustomSection(section) => {
                    is_padded |= section.name() == NULL_GUARD_SECTION;
                }
                _ => {}
            }
        }
        let memory = match memories[..] {
            [] => return Ok(Self::default()),
            [memory] => memory,
            _ => return Err(LoadError::Memory("several memories")),
        };
        // Wasmtime reads a component's memory itself, and would not survive an unmapped page.
        let is_stack_first = |&top: &u64| {
            is_module
                && lowest_data.is_some_and(|data| top <= data)
                && (SMALLEST_GUARDED_STACK..=memory.initial << 16).contains(&top)
        };
        let stack_top = stack_top.filter(is_stack_first);
        Ok(Self {
            is_64_bit: memory.memory64,
            stack_top,
            added_to_stack: NULL_GUARD * u64::from(is_padded && stack_top >= Some(NULL_GUARD)),
            compute: None,
            static_bytes: memory.initial << 16,
            is_shadowed: has_imports && memory.initial << 16 <= Shadow::START,
        })
    }

    /// The lowest address that the guest may touch.
    pub(crate) fn null_guard(&self) -> u64 {
        (self.stack_top).map_or(0, |_| SMALL_NULL_GUARD.max(self.added_to_stack))
    }
}

fn check(memory: MemoryType, is_module: bool) -> Result<MemoryType, LoadError> {
    if memory.shared {
        Err(LoadError::Memory("a shared memory (threads)"))
    } else if memory.memory64 && !is_module {
        Err(LoadError::Component64)
    } else if memory.initial > MOST_PAGES {
        Err(LoadError::TooMuchData(
            memory.initial.saturating_mul(1 << 16),
        ))
    } else {
        Ok(memory)
    }
}

/// The value of an address that is one constant.
pub(super) fn constant(expression: &ConstExpr<'_>) -> Option<u64> {
    let mut operators = expression.get_operators_reader();
    let value = address_constant(&operators.read().ok()?)?;
    matches!(operators.read().ok()?, Operator::End).then_some(value)
}

/// What `operator` pushes, if it is an integer constant, as an unsigned number.
pub(super) fn address_constant(operator: &Operator<'_>) -> Option<u64> {
    match *operator {
        Operator::I32Const { value } => Some(value.cast_unsigned().into()),
        Operator::I64Const { value } => Some(value.cast_unsigned()),
        _ => None,
    }
}
