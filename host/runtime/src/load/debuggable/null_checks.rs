//! Makes a rewritten module test for null pointers itself. Wasmtime catches no signal in code that
//! it debugs, so there a touch of the null guard would end the process.

use std::convert::Infallible;

use wasm_encoder::reencode::{self, Reencode, RoundtripReencoder, utils};
use wasm_encoder::{
    BlockType, CodeSection, Function, InstructionSink, MemArg, Module, RawSection, ValType,
};
use wasmparser::{
    FuncValidator, FunctionBody, Operator, Parser, Payload, TypeRef, ValidPayload, Validator,
    ValidatorResources,
};

use crate::imports::RESUME;
use crate::load::LoadError;

/// What a debugger must know of an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// It opens a function or a block.
    Label,
    /// The trap of a check. The address that was meant is on the stack.
    NullTrap,
    /// It calls [`RESUME`].
    Suspension,
    Other,
}

/// The offsets of an instruction before the checks were added, and of it or its check after.
pub(super) struct Move {
    pub(super) from: u32,
    pub(super) to: u32,
    pub(super) kind: Kind,
}

pub(super) struct Checked {
    pub(super) module: Vec<u8>,
    /// In order.
    pub(super) moves: Vec<Move>,
}

impl Checked {
    pub(super) fn new(rewritten: &[u8], null_guard: u64) -> Result<Self, LoadError> {
        let (mut module, mut code) = (Module::new(), CodeSection::new());
        let (mut validator, mut functions) = (Validator::new(), 0);
        let mut checker = Checker {
            null_guard,
            resume: None,
            moves: Vec::new(),
        };
        for payload in Parser::new(0).parse_all(rewritten) {
            let payload = payload?;
            if let Payload::ImportSection(imports) = &payload {
                let imports = imports.clone().into_imports().flatten();
                let mut imports = imports
                    .filter(|import| matches!(import.ty, TypeRef::Func(_) | TypeRef::FuncExact(_)));
                checker.resume = imports.position(|import| (import.module, import.name) == RESUME);
            }
            match (validator.payload(&payload)?, &payload) {
                (_, Payload::CodeSectionStart { count, .. }) => functions = *count,
                (ValidPayload::Func(function, body), _) => {
                    let validator = function.into_validator(Default::default());
                    checker.function(&body, validator, &mut code)?;
                    if code.len() == functions {
                        let start = module.section(&code).len() - code.byte_len();
                        (checker.moves.iter_mut()).for_each(|moved| moved.to += start as u32);
                    }
                }
                _ => {
                    if let Some((id, range)) = payload.as_section() {
                        let data = &rewritten[range];
                        module.section(&RawSection { id, data });
                    }
                }
            }
        }
        Ok(Self {
            module: module.finish(),
            moves: checker.moves,
        })
    }

    pub(super) fn is_null_trap(&self, offset: u32) -> bool {
        let found = self.moves.binary_search_by_key(&offset, |moved| moved.to);
        found.is_ok_and(|index| self.moves[index].kind == Kind::NullTrap)
    }

    /// Where the code at `offset` was before.
    pub(super) fn origin(&self, offset: usize) -> Option<usize> {
        let after = (self.moves).partition_point(|moved| moved.to as usize <= offset);
        Some(self.moves[after.checked_sub(1)?].from as usize)
    }
}

struct Checker {
    null_guard: u64,
    /// The index of [`RESUME`].
    resume: Option<usize>,
    moves: Vec<Move>,
}

impl Checker {
    fn function(
        &mut self,
        body: &FunctionBody<'_>,
        mut validator: FuncValidator<ValidatorResources>,
        code: &mut CodeSection,
    ) -> Result<(), LoadError> {
        validator.read_locals(&mut body.get_binary_reader())?;
        let mut scratch = Scratch {
            first: validator.len_locals(),
            types: Vec::new(),
        };
        let (mut moves, mut bytes) = (Vec::new(), Vec::new());
        let mut operators = body.get_operators_reader()?;
        let mut note = |from: usize, to: usize, kind| {
            let (from, to) = (from as u32, to as u32);
            moves.push(Move { from, to, kind });
        };
        while !operators.eof() {
            let (operator, offset) = operators.read_with_offset()?;
            note(offset, bytes.len(), self.kind(&operator));
            if let Some(displacement) = displacement(&operator).filter(|&d| d < self.null_guard)
                && let Some(operands) = operands(&operator, &validator)
            {
                let trap = self.check(displacement, &scratch.locals_for(&operands), &mut bytes);
                note(offset, trap, Kind::NullTrap);
            }
            validator.op(offset, &operator)?;
            let start = body.range().start;
            bytes.extend(&body.as_bytes()[offset - start..operators.original_position() - start]);
            // Wasmtime places a caller at its call or at what follows. Both are then the call's.
            if let Operator::Call { .. } | Operator::CallIndirect { .. } = operator {
                InstructionSink::new(&mut bytes).nop();
            }
        }
        let mut locals = Vec::new();
        for group in body.get_locals_reader()? {
            let (count, kind) = group?;
            locals.extend(encoded(kind).map(|kind| (count, kind)));
        }
        locals.extend(scratch.types.iter().map(|&kind| (1, kind)));
        let len = bytes.len();
        let mut function = Function::new(locals);
        code.function(function.raw(bytes));
        self.moves.push(Move {
            from: body.range().start as u32,
            to: (code.byte_len() - function.byte_len()) as u32,
            kind: Kind::Label,
        });
        let start = (code.byte_len() - len) as u32;
        moves.iter_mut().for_each(|moved| moved.to += start);
        self.moves.extend(moves);
        Ok(())
    }

    /// Traps as for any wild pointer if an access would touch the guard, and returns where. Its
    /// address is the last of `operands`, which go from the top of the stack down.
    fn check(&self, displacement: u64, operands: &[u32], bytes: &mut Vec<u8>) -> usize {
        let unaligned = MemArg {
            offset: 0,
            align: 0,
            memory_index: 0,
        };
        let (address, lowest) = (operands[operands.len() - 1], self.null_guard - displacement);
        let mut code = InstructionSink::new(bytes);
        for &local in operands {
            code.local_set(local);
        }
        code.local_get(address).i32_const(lowest as i32).i32_lt_u();
        code.if_(BlockType::Empty).local_get(address);
        code.i32_const(displacement as i32).i32_add().i32_const(-1);
        let trap = bytes.len();
        let mut code = InstructionSink::new(bytes);
        code.i64_load(unaligned).drop().drop().end();
        for &local in operands.iter().rev() {
            code.local_get(local);
        }
        trap
    }

    fn kind(&self, operator: &Operator<'_>) -> Kind {
        match *operator {
            Operator::Block { .. } | Operator::Loop { .. } | Operator::TryTable { .. } => {
                Kind::Label
            }
            Operator::Call { function_index } if self.resume == Some(function_index as usize) => {
                Kind::Suspension
            }
            _ => Kind::Other,
        }
    }
}

/// The locals that a function gains, to hold an access's operands.
struct Scratch {
    first: u32,
    types: Vec<ValType>,
}

impl Scratch {
    fn locals_for(&mut self, operands: &[ValType]) -> Vec<u32> {
        let mut locals = Vec::new();
        for &operand in operands {
            let mut known = (self.first..).zip(&self.types);
            let free = known.find(|(local, kind)| **kind == operand && !locals.contains(local));
            locals.push(free.map(|(local, _)| local).unwrap_or_else(|| {
                self.types.push(operand);
                self.first + self.types.len() as u32 - 1
            }));
        }
        locals
    }
}

/// Their types, from the top of the stack down. Code that cannot be reached may have none.
fn operands(
    operator: &Operator<'_>,
    validator: &FuncValidator<ValidatorResources>,
) -> Option<Vec<ValType>> {
    let (count, _) = operator.operator_arity(validator)?;
    let is_reached = !validator.get_control_frame(0)?.unreachable;
    let operand = |depth| encoded(validator.get_operand_type(depth)??);
    is_reached.then(|| (0..count as usize).map(operand).collect())?
}

fn encoded(kind: wasmparser::ValType) -> Option<ValType> {
    RoundtripReencoder.val_type(kind).ok()
}

/// What `operator` adds to its address, if it loads or stores.
fn displacement(operator: &Operator<'_>) -> Option<u64> {
    struct Seen(Option<u64>);

    impl Reencode for Seen {
        type Error = Infallible;

        fn mem_arg(&mut self, argument: wasmparser::MemArg) -> Result<MemArg, reencode::Error> {
            self.0 = Some(argument.offset);
            utils::mem_arg(self, argument)
        }
    }

    let mut seen = Seen(None);
    seen.instruction(operator.clone()).ok()?;
    seen.0
}
