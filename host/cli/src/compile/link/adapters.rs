//! Lets calls run whose types are wrong in ways that Linux forgives. Wasm checks every call's type,
//! so each goes through a new function that converts as the registers of a 64-bit processor would.
//! No instruction moves, and the line tables stay true.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use wasm_encoder::{
    CodeSection, ConstExpr, ElementSection, Elements, Function, FunctionSection, InstructionSink,
    Module, TableSection,
    reencode::{self, Reencode, utils},
};
use wasmparser::{
    BinaryReader, CodeSectionReader, CustomSectionReader, ElementSectionReader, FuncType,
    FunctionBody, FunctionSectionReader, Operator, Parser, Payload, TableSectionReader, ValType,
};
use wasmpi_runtime::Functions;

type Reencoded<T = ()> = std::result::Result<T, reencode::Error>;

/// Copies of the table cost every rank memory, so a program with a long table gets only a few.
const MOST_COPIED_SLOTS: usize = 4096;
const FEWEST_COPIES: usize = 4;
/// A module may have 100 tables, among them the original and the copy that calls share.
const MOST_COPIES: usize = 98;
/// The linker leaves this much room for the index in a call.
const PADDED_INDEX_BYTES: usize = 5;

pub(super) struct Adapters<'a> {
    functions: &'a Functions<'a>,
    type_indices: HashMap<&'a FuncType, u32>,
    /// Each new function, with the index of its type.
    added: Vec<(u32, Function)>,
    /// What takes the place of the linker's traps.
    for_traps: HashMap<u32, u32>,
    /// Tables 1 and up. Each is a copy of table 0, with these adapters in place of their functions.
    copies: Vec<HashMap<u32, u32>>,
    /// The copy that calls of a type go through.
    table_for: HashMap<&'a FuncType, u8>,
}

impl<'a> Adapters<'a> {
    /// With the adapters for callbacks that may have been cast.
    pub(super) fn new(functions: &'a Functions<'a>, module: &[u8]) -> Result<Self> {
        let mut this = Self {
            functions,
            type_indices: functions.types().zip(0..).collect(),
            added: Vec::new(),
            for_traps: HashMap::new(),
            copies: Vec::new(),
            table_for: HashMap::new(),
        };
        let [(_, table)] = &functions.tables[..] else {
            return Ok(this);
        };
        let is_callback = |function: &u32| {
            let name = functions.name(*function);
            !name.starts_with("__") && !name.contains("std::")
        };
        let callbacks: Vec<_> = table.iter().copied().filter(is_callback).collect();
        let mut left = (MOST_COPIED_SLOTS / table.len().max(1)).clamp(FEWEST_COPIES, MOST_COPIES);
        // Calls that only drop a result never want two adapters for one function, so they share a copy.
        let mut shared = None;
        for call in indirect_calls(functions, module)? {
            let fitting = (callbacks.iter().copied())
                .filter(|&callback| may_stand_for(call, functions, callback));
            let is_whole = |callback: &u32| functions.type_of(*callback).params() == call.params();
            let (mut adapted, shorter): (Vec<_>, Vec<_>) = fitting.partition(is_whole);
            let copy = if !shorter.is_empty() && left > 0 {
                left -= 1;
                adapted.extend(shorter);
                this.add_copy()
            } else if !adapted.is_empty() {
                *shared.get_or_insert_with(|| this.add_copy())
            } else {
                continue;
            };
            this.table_for.insert(call, copy as u8 + 1);
            for callback in adapted {
                let adapter = this.add(call, callback);
                this.copies[copy].extend(adapter.map(|adapter| (callback, adapter)));
            }
        }
        Ok(this)
    }

    fn add_copy(&mut self) -> usize {
        self.copies.push(HashMap::new());
        self.copies.len() - 1
    }

    /// Sends the calls of the linker's `trap` to `callee`, and returns whether that is possible.
    pub(super) fn replace(&mut self, trap: u32, callee: u32) -> bool {
        let adapter = self.add(self.functions.type_of(trap), callee);
        self.for_traps
            .extend(adapter.map(|adapter| (trap, adapter)));
        adapter.is_some()
    }

    pub(super) fn apply(mut self, module: &[u8]) -> Result<Vec<u8>> {
        if self.added.is_empty() {
            return Ok(module.to_vec());
        }
        let mut adapted = Module::new();
        self.parse_core_module(&mut adapted, Parser::new(0), module)?;
        Ok(adapted.finish())
    }

    fn add(&mut self, expected: &FuncType, callee: u32) -> Option<u32> {
        let type_index = *self.type_indices.get(expected)?;
        let body = adapter(expected, callee, self.functions.type_of(callee))?;
        self.added.push((type_index, body));
        Some(self.functions.count() + self.added.len() as u32 - 1)
    }

    fn patched(&self, body: &FunctionBody<'_>) -> Reencoded<Vec<u8>> {
        let mut bytes = body.as_bytes().to_vec();
        let mut operators = body.get_operators_reader()?;
        while !operators.eof() {
            let (operator, offset) = operators.read_with_offset()?;
            let operands = offset + 1..operators.original_position();
            let start = body.range().start;
            let operands = &mut bytes[operands.start - start..operands.end - start];
            match operator {
                Operator::Call { function_index } if operands.len() == PADDED_INDEX_BYTES => {
                    let callee = *self
                        .for_traps
                        .get(&function_index)
                        .unwrap_or(&function_index);
                    for (place, byte) in operands.iter_mut().enumerate() {
                        *byte = *byte & 0x80 | (callee >> (7 * place)) as u8 & 0x7f;
                    }
                }
                Operator::CallIndirect { type_index, .. }
                    if let Some(copy) = self.table_for.get(self.functions.type_at(type_index)) =>
                {
                    let mut reader = BinaryReader::new(operands, 0);
                    reader.read_var_u32()?;
                    let table = reader.current_position();
                    operands[table] |= copy;
                }
                _ => {}
            }
        }
        Ok(bytes)
    }
}

/// The types of the module's calls through a pointer. The likeliest to meet an old callback come first.
fn indirect_calls<'a>(functions: &'a Functions<'a>, module: &[u8]) -> Result<Vec<&'a FuncType>> {
    let mut calls = BTreeSet::new();
    for payload in Parser::new(0).parse_all(module) {
        if let Payload::CodeSectionEntry(body) = payload? {
            for operator in body.get_operators_reader()? {
                if let Operator::CallIndirect { type_index, .. } = operator? {
                    calls.insert(functions.type_at(type_index));
                }
            }
        }
    }
    let mut calls = Vec::from_iter(calls);
    calls.sort_by_key(|call| (call.results().len(), call.params().len()));
    Ok(calls)
}

/// Whether `callback` only ignores the last arguments of `call`, or returns an `int` that it ignores.
fn may_stand_for(call: &FuncType, functions: &Functions<'_>, callback: u32) -> bool {
    let own = functions.type_of(callback);
    let drops_result = own.results() == [ValType::I32] && call.results().is_empty();
    // Names in C++ have parameters, and there it takes a cast to pass a function that has too few.
    let is_c = || !functions.name(callback).contains('(');
    own != call
        && (own.results() == call.results() || drops_result)
        && (own.params() == call.params() || call.params().starts_with(own.params()) && is_c())
}

/// A function of the type `expected` that calls `callee`, unless that would need a value of a kind
/// that is not there. Integers and floating-point numbers each keep their order.
fn adapter(expected: &FuncType, callee: u32, actual: &FuncType) -> Option<Function> {
    let mut function = Function::new([]);
    let code = &mut function.instructions();
    let given = (0..).zip(expected.params().iter().copied());
    let mut integers = given.clone().filter(|(_, kind)| is_integer(*kind));
    let mut others = given.filter(|(_, kind)| !is_integer(*kind));
    for &wanted in actual.params() {
        let argument = match is_integer(wanted) {
            true => integers.next(),
            false => others.next(),
        };
        if let Some((local, _)) = argument {
            code.local_get(local);
        } else if others.clone().next().is_some() {
            // The caller passed a floating-point number where the callee looks for an integer.
            return None;
        }
        convert(code, argument.map(|(_, kind)| kind), wanted)?;
    }
    code.call(callee);
    match (actual.results(), expected.results()) {
        ([], []) => {}
        ([_], []) => _ = code.drop(),
        ([] | [_], &[wanted]) => convert(code, actual.results().first().copied(), wanted)?,
        _ => return None,
    }
    code.end();
    Some(function)
}

fn is_integer(kind: ValType) -> bool {
    matches!(kind, ValType::I32 | ValType::I64)
}

/// An integer that was not `given` is zero.
fn convert(code: &mut InstructionSink<'_>, given: Option<ValType>, wanted: ValType) -> Option<()> {
    match (given, wanted) {
        (Some(given), _) if given == wanted => code,
        (Some(ValType::I32), ValType::I64) => code.i64_extend_i32_s(),
        (Some(ValType::I64), ValType::I32) => code.i32_wrap_i64(),
        (None, ValType::I32) => code.i32_const(0),
        (None, ValType::I64) => code.i64_const(0),
        _ => return None,
    };
    Some(())
}

impl Reencode for Adapters<'_> {
    type Error = std::convert::Infallible;

    fn function_index(&mut self, function: u32) -> Reencoded<u32> {
        Ok(*self.for_traps.get(&function).unwrap_or(&function))
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: FunctionSectionReader<'_>,
    ) -> Reencoded {
        utils::parse_function_section(self, functions, section)?;
        for (type_index, _) in &self.added {
            functions.function(*type_index);
        }
        Ok(())
    }

    fn parse_table_section(
        &mut self,
        tables: &mut TableSection,
        section: TableSectionReader<'_>,
    ) -> Reencoded {
        for _ in 0..self.copies.len() {
            utils::parse_table_section(self, tables, section.clone())?;
        }
        utils::parse_table_section(self, tables, section)
    }

    fn parse_element_section(
        &mut self,
        elements: &mut ElementSection,
        section: ElementSectionReader<'_>,
    ) -> Reencoded {
        utils::parse_element_section(self, elements, section)?;
        for (index, adapters) in (1..).zip(&self.copies) {
            let (first, table) = &self.functions.tables[0];
            let entry = |function: &u32| {
                let adapter = adapters.get(function);
                *adapter.or(self.for_traps.get(function)).unwrap_or(function)
            };
            let first = match self.functions.has_64_bit_tables() {
                true => ConstExpr::i64_const(*first as i64),
                false => ConstExpr::i32_const(*first as i32),
            };
            let entries = Elements::Functions(table.iter().map(entry).collect());
            elements.active(Some(index), &first, entries);
        }
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        code: &mut CodeSection,
        section: CodeSectionReader<'_>,
    ) -> Reencoded {
        for body in section {
            code.raw(&self.patched(&body?)?);
        }
        for (_, body) in &self.added {
            code.function(body);
        }
        Ok(())
    }

    fn parse_custom_section(
        &mut self,
        module: &mut Module,
        section: CustomSectionReader<'_>,
    ) -> Reencoded {
        module.section(&self.custom_section(section)?);
        Ok(())
    }
}
