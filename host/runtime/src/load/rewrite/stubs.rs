//! Puts a stub in front of each import that can wait.
//!
//! An async import costs several times as much as a plain one, and most calls never leave their
//! worker. So the import is plain, and only when it returns [`SUSPENDED`] does its stub go on to the
//! one async import, [`RESUME`]. The guest sees neither.
//!
//! In a module that counts its operations every import has a stub, which first hands the count to
//! [`ADVANCE`].

use wasm_encoder::{
    BlockType, CodeSection, EntityType, Function, FunctionSection, ImportSection, InstructionSink,
    TypeSection, ValType,
};
use wasmparser::types::Types;
use wasmparser::{Parser, Payload, TypeRef};

use crate::imports::{ADVANCE, RESUME, SUSPENDED, can_suspend};
use crate::job::ImportKind;
use crate::load::LoadError;

struct Stub {
    import: u32,
    signature: u32,
    parameters: u32,
    kind: ImportKind,
}

pub(super) struct Stubs {
    /// In the order of their imports.
    stubs: Vec<Stub>,
    /// How many functions the original imports, how many it has in all, and how many types.
    imported: u32,
    functions: u32,
    signatures: u32,
    /// The global that counts operations.
    counter: Option<u32>,
}

impl Stubs {
    pub(super) fn for_imports(
        module: &[u8],
        types: &Types,
        counter: Option<u32>,
    ) -> Result<Self, LoadError> {
        let types = types.as_ref();
        let mut this = Self {
            stubs: Vec::new(),
            imported: 0,
            functions: types.function_count(),
            signatures: types.core_type_count_in_module(),
            counter,
        };
        for payload in Parser::new(0).parse_all(module) {
            let Payload::ImportSection(imports) = payload? else {
                continue;
            };
            for import in imports.into_imports() {
                let import = import?;
                let (TypeRef::Func(signature) | TypeRef::FuncExact(signature)) = import.ty else {
                    continue;
                };
                if [RESUME, ADVANCE].contains(&(import.module, import.name)) {
                    return Err(LoadError::unknown_import(import.module, import.name));
                }
                // The linker says what is wrong with any other result.
                let function = types[types.core_function_at(this.imported)].unwrap_func();
                let can_wait = can_suspend(import.module, import.name)
                    && function.results() == [wasmparser::ValType::I64];
                let kind = match import.name {
                    _ if can_wait => ImportKind::Waiting,
                    "now" | "clock_time_get" | "processor-time" => ImportKind::Clock,
                    "sched_yield" => ImportKind::Yield,
                    _ => ImportKind::Other,
                };
                if can_wait || counter.is_some() {
                    this.stubs.push(Stub {
                        import: this.imported,
                        signature,
                        parameters: function.params().len() as u32,
                        kind,
                    });
                }
                this.imported += 1;
            }
            break;
        }
        // Without code of its own, a module has no section for the stubs.
        if this.imported == this.functions {
            return Err(LoadError::NotACommand);
        }
        Ok(this)
    }

    pub(super) fn imported_functions(&self) -> u32 {
        self.imported
    }

    /// The index of [`ADVANCE`], in a module that counts.
    pub(super) fn advance(&self) -> u32 {
        self.imported + 1
    }

    /// How many imports follow the module's own: [`RESUME`], and then [`ADVANCE`].
    fn added_imports(&self) -> u32 {
        u32::from(!self.stubs.is_empty()) * (1 + u32::from(self.counter.is_some()))
    }

    /// What stands for `function`, given that the stubs come last.
    pub(super) fn function_index(&self, function: u32) -> u32 {
        if function >= self.imported {
            return function + self.added_imports();
        }
        let stub = (self.stubs).binary_search_by_key(&function, |stub| stub.import);
        stub.map_or(function, |stub| {
            self.functions + self.added_imports() + stub as u32
        })
    }

    pub(super) fn add_types(&self, types: &mut TypeSection) {
        types.ty().function([], [ValType::I64]);
        types.ty().function([ValType::I64, ValType::I32], []);
    }

    pub(super) fn add_imports(&self, imports: &mut ImportSection) {
        for (index, (module, name)) in (0..self.added_imports()).zip([RESUME, ADVANCE]) {
            imports.import(module, name, EntityType::Function(self.signatures + index));
        }
    }

    pub(super) fn add_declarations(&self, functions: &mut FunctionSection) {
        for stub in &self.stubs {
            functions.function(stub.signature);
        }
    }

    pub(super) fn add_bodies(&self, code: &mut CodeSection) {
        for stub in &self.stubs {
            let (mut function, result) = (Function::new([(1, ValType::I64)]), stub.parameters);
            let mut body = function.instructions();
            if let Some(counter) = self.counter {
                hand_over(counter, stub.kind, self.advance(), &mut body);
            }
            for parameter in 0..stub.parameters {
                body.local_get(parameter);
            }
            body.call(stub.import);
            if stub.kind == ImportKind::Waiting {
                body.local_tee(result)
                    .i64_const(SUSPENDED.cast_signed())
                    .i64_eq();
                body.if_(BlockType::Result(ValType::I64))
                    .call(self.imported);
                body.else_().local_get(result).end();
            }
            body.end();
            code.function(&function);
        }
    }
}

/// Gives the import `advance` what the global `counter` has, before an import of this `kind`.
pub(super) fn hand_over(
    counter: u32,
    kind: ImportKind,
    advance: u32,
    code: &mut InstructionSink<'_>,
) {
    code.global_get(counter).i32_const(kind as i32);
    code.i64_const(0).global_set(counter).call(advance);
}
