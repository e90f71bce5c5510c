//! Turns `a > b` into `b < a` for floating-point numbers. Cranelift makes one instruction of a
//! minimum or a maximum that is written with `<`, and of any other a branch that the data decides.

use wasm_encoder::{Instruction, InstructionSink, ValType};

/// Rewrites one function.
pub(super) struct Comparisons {
    /// Two locals of 32 bits start here, and then two of 64.
    first_local: u32,
}

impl Comparisons {
    /// Adds to the `locals` of a function with this many parameters.
    pub(super) fn new(parameters: usize, locals: &mut Vec<(u32, ValType)>) -> Self {
        let first_local = parameters as u32 + locals.iter().map(|group| group.0).sum::<u32>();
        locals.extend([(2, ValType::F32), (2, ValType::F64)]);
        Self { first_local }
    }

    /// What takes the place of `instruction`, after `code` has prepared its operands.
    pub(super) fn turned<'a>(
        &self,
        instruction: Instruction<'a>,
        code: &mut InstructionSink<'_>,
    ) -> Instruction<'a> {
        let (turned, right) = match instruction {
            Instruction::F32Gt => (Instruction::F32Lt, self.first_local),
            Instruction::F64Gt => (Instruction::F64Lt, self.first_local + 2),
            other => return other,
        };
        let left = right + 1;
        code.local_set(right).local_set(left);
        code.local_get(right).local_get(left);
        turned
    }
}
