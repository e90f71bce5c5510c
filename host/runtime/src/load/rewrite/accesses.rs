//! Rewrites the instructions that touch memory.
//!
//! A 64-bit module is lowered to a 32-bit memory, where guard pages check every access at no cost.
//! Its values keep 64 bits; an address loses its upper half only as it is used.
//!
//! Wasmtime copies and fills memory in the host's own code, where a fault would end the process. So
//! under a null guard the guest first touches the lowest byte of each range itself.

use wasm_encoder::{BlockType, Function, InstructionSink, MemArg, ValType};
use wasmparser::Operator;

use super::shadow::{Access, Tests};
use crate::load::layout::{Layout, address_constant};

/// A length or an offset of 4 GiB and more must fail, and so cannot wrap round.
pub(super) fn saturated(value: u64) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}

/// The locals that hold operands while those below them are converted.
#[derive(Clone, Copy)]
enum Scratch {
    Destination,
    /// Also the byte of a fill, and any 32-bit value that is stored.
    Source,
    Length,
    I64,
    F32,
    F64,
    V128,
}

const SCRATCH_TYPES: [(u32, ValType); 5] = [
    (3, ValType::I32),
    (1, ValType::I64),
    (1, ValType::F32),
    (1, ValType::F64),
    (1, ValType::V128),
];

const BYTE: MemArg = MemArg {
    offset: 0,
    align: 0,
    memory_index: 0,
};

/// Rewrites one function.
pub(super) struct Accesses {
    layout: Layout,
    pub(super) tests: Option<Tests>,
    first_scratch: u32,
    /// What the previous instruction pushed, if it was a constant.
    constant: Option<u64>,
}

impl Accesses {
    /// Adds to the `locals` of a function that has `count` of them, its parameters included.
    pub(super) fn new(
        layout: Layout,
        tests: Option<Tests>,
        count: u32,
        locals: &mut Vec<(u32, ValType)>,
    ) -> Self {
        locals.extend(SCRATCH_TYPES);
        Self {
            layout,
            tests,
            first_scratch: count,
            constant: None,
        }
    }

    /// Prepares the operands of `operator`, which is at `offset` in the original, and has an
    /// `argument` if it loads or stores.
    pub(super) fn before(
        &mut self,
        operator: &Operator<'_>,
        offset: usize,
        argument: Option<wasmparser::MemArg>,
        function: &mut Function,
    ) {
        let (is_64_bit, code) = (self.layout.is_64_bit, &mut function.instructions());
        match (operator, argument) {
            _ if is_bulk(operator) => self.before_bulk(operator, offset, code),
            (Operator::MemoryGrow { .. }, _) if is_64_bit => self.saturate(code),
            (_, Some(argument)) if is_64_bit || self.tests.is_some() => {
                let operand = operand_above_address(operator).map(|operand| self.local(operand));
                if let Some(operand) = operand {
                    code.local_set(operand);
                }
                if is_64_bit {
                    code.i32_wrap_i64();
                }
                let address = self.local(Scratch::Destination);
                if let Some(tests) = &mut self.tests {
                    code.local_tee(address);
                    let is_store = operand.is_some() && !is_lane_load(operator);
                    let access = Access {
                        argument,
                        is_store,
                        offset,
                    };
                    tests.one(&access, address, function);
                }
                if let Some(operand) = operand {
                    function.instructions().local_get(operand);
                }
            }
            _ => {}
        }
    }

    /// Converts the result of `operator`.
    pub(super) fn after(&mut self, operator: &Operator<'_>, code: &mut InstructionSink<'_>) {
        self.constant = address_constant(operator);
        let gives_pages = matches!(
            operator,
            Operator::MemoryGrow { .. } | Operator::MemorySize { .. }
        );
        if gives_pages && self.layout.is_64_bit {
            // A failure is -1.
            code.i64_extend_i32_s();
        }
    }

    /// If `operator` has copied or filled, the local that says how many bytes.
    pub(super) fn bulk_length(&self, operator: &Operator<'_>) -> Option<u32> {
        is_bulk(operator).then(|| self.local(Scratch::Length))
    }

    fn before_bulk(&self, operator: &Operator<'_>, offset: usize, code: &mut InstructionSink<'_>) {
        let [destination, source, length] =
            [Scratch::Destination, Scratch::Source, Scratch::Length].map(|local| self.local(local));
        let is_64_bit = self.layout.is_64_bit;
        let is_copy = matches!(operator, Operator::MemoryCopy { .. });
        // Wasmtime inlines a short copy only if its length is still a bare constant.
        match self.constant {
            Some(constant) => {
                code.drop().i32_const(saturated(constant).cast_signed());
            }
            None if is_64_bit && !matches!(operator, Operator::MemoryInit { .. }) => {
                self.saturate(code)
            }
            None => {}
        }
        code.local_set(length);
        for (local, is_address) in [(source, is_copy), (destination, true)] {
            if is_address && is_64_bit {
                code.i32_wrap_i64();
            }
            code.local_set(local);
        }
        if self.layout.null_guard() > 0 && self.constant != Some(0) {
            if self.constant.is_none() {
                code.local_get(length).if_(BlockType::Empty);
            }
            code.local_get(destination).i32_load8_u(BYTE).drop();
            if is_copy {
                code.local_get(source).i32_load8_u(BYTE).drop();
            }
            if self.constant.is_none() {
                code.end();
            }
        }
        if let Some(tests) = &self.tests {
            if is_copy {
                tests.call(offset, false, code.local_get(source).local_get(length));
            }
            tests.call(offset, true, code.local_get(destination).local_get(length));
        }
        code.local_get(destination)
            .local_get(source)
            .local_get(length);
    }

    /// [`saturated`], for the topmost operand.
    fn saturate(&self, code: &mut InstructionSink<'_>) {
        let value = self.local(Scratch::I64);
        code.local_tee(value).i32_wrap_i64().i32_const(-1);
        code.local_get(value).i64_const(1 << 32).i64_lt_u().select();
    }

    fn local(&self, scratch: Scratch) -> u32 {
        self.first_scratch + scratch as u32
    }
}

fn is_bulk(operator: &Operator<'_>) -> bool {
    use Operator::*;
    matches!(
        operator,
        MemoryCopy { .. } | MemoryFill { .. } | MemoryInit { .. }
    )
}

pub(super) fn may_store(operator: &Operator<'_>) -> bool {
    is_bulk(operator) || operand_above_address(operator).is_some()
}

fn is_lane_load(access: &Operator<'_>) -> bool {
    use Operator::*;
    matches!(
        access,
        V128Load8Lane { .. }
            | V128Load16Lane { .. }
            | V128Load32Lane { .. }
            | V128Load64Lane { .. }
    )
}

fn operand_above_address(access: &Operator<'_>) -> Option<Scratch> {
    use Operator::*;
    Some(match access {
        I32Store { .. } | I32Store8 { .. } | I32Store16 { .. } => Scratch::Source,
        I64Store { .. } | I64Store8 { .. } | I64Store16 { .. } | I64Store32 { .. } => Scratch::I64,
        F32Store { .. } => Scratch::F32,
        F64Store { .. } => Scratch::F64,
        V128Store { .. }
        | V128Store8Lane { .. }
        | V128Store16Lane { .. }
        | V128Store32Lane { .. }
        | V128Store64Lane { .. } => Scratch::V128,
        _ if is_lane_load(access) => Scratch::V128,
        _ => return None,
    })
}
