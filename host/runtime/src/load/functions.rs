//! A core module's functions by name and type, for explaining a call whose type is wrong.

use rustc_hash::FxHashMap;
use wasmparser::types::Types;
use wasmparser::{
    ElementItems, ElementKind, ExternalKind, FuncType, KnownCustom, Name, Parser, Payload, ValType,
    Validator,
};

use super::layout::constant;

/// The functions of a valid module without garbage-collected types.
pub struct Functions<'a> {
    types: Types,
    names: FxHashMap<u32, &'a str>,
    exports: FxHashMap<&'a str, u32>,
    /// The first slot and the functions of each segment that fills a table. A linker makes one a table.
    pub tables: Vec<(u64, Vec<u32>)>,
}

impl<'a> Functions<'a> {
    /// How the linker names the trap that it calls in place of a function of another type.
    pub(super) const MISMATCH: &'static str = "signature_mismatch:";

    /// Fails for an invalid module.
    pub fn of(module: &'a [u8]) -> wasmparser::Result<Self> {
        let features = wasmparser::WasmFeatures::default() - wasmparser::WasmFeatures::GC;
        let mut this = Self {
            types: Validator::new_with_features(features).validate_all(module)?,
            names: FxHashMap::default(),
            exports: FxHashMap::default(),
            tables: Vec::new(),
        };
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::ExportSection(exports) => {
                    let functions = exports.into_iter().flatten();
                    let functions = functions.filter(|export| export.kind == ExternalKind::Func);
                    (this.exports).extend(functions.map(|export| (export.name, export.index)));
                }
                Payload::ElementSection(segments) => {
                    for segment in segments.into_iter().flatten() {
                        if let ElementKind::Active { offset_expr, .. } = segment.kind
                            && let ElementItems::Functions(functions) = segment.items
                            && let Some(first) = constant(&offset_expr)
                        {
                            (this.tables).push((first, functions.into_iter().flatten().collect()));
                        }
                    }
                }
                Payload::CustomSection(section) => this.read_names(section.as_known()),
                _ => {}
            }
        }
        Ok(this)
    }

    /// Nothing has validated these.
    fn read_names(&mut self, section: KnownCustom<'a>) {
        let (KnownCustom::Name(subsections), count) = (section, self.count()) else {
            return;
        };
        for subsection in subsections.into_iter().map_while(Result::ok) {
            if let Name::Function(names) = subsection {
                let names = names.into_iter().map_while(Result::ok);
                let names = names.filter(|naming| naming.index < count);
                (self.names).extend(names.map(|naming| (naming.index, naming.name)));
            }
        }
    }

    /// How many there are, with the imported ones.
    pub fn count(&self) -> u32 {
        self.types.as_ref().function_count()
    }

    /// Its name, if the module has not been stripped.
    pub fn name(&self, function: u32) -> &'a str {
        self.names.get(&function).copied().unwrap_or("?")
    }

    /// The function that is exported as `name`.
    pub fn exported(&self, name: &str) -> Option<u32> {
        self.exports.get(name).copied()
    }

    /// The type of a function.
    pub fn type_of(&self, function: u32) -> &FuncType {
        self.types[self.types.as_ref().core_function_at(function)].unwrap_func()
    }

    /// The type that an instruction names by `index`.
    pub fn type_at(&self, index: u32) -> &FuncType {
        self.types[self.types.as_ref().core_type_at_in_module(index)].unwrap_func()
    }

    /// All types, by their indices.
    pub fn types(&self) -> impl Iterator<Item = &FuncType> {
        (0..self.types.as_ref().core_type_count_in_module()).map(|index| self.type_at(index))
    }

    /// Whether a pointer to a function has 64 bits.
    pub fn has_64_bit_tables(&self) -> bool {
        let types = self.types.as_ref();
        types.table_count() > 0 && types.table_at(0).table64
    }

    /// The linker's traps, each with the name of the function that its callers mean, in order.
    pub fn mismatches(&self) -> Vec<(u32, &'a str)> {
        let meant = |function| Some((function, self.name(function).strip_prefix(Self::MISMATCH)?));
        (0..self.count()).filter_map(meant).collect()
    }

    /// Says in C's words that `callee` is called as a function of the type `expected`.
    pub fn describe_call(&self, expected: &FuncType, callee: u32) -> String {
        let name = super::symbols::function_name(self.name(callee));
        let [expected, actual] = [expected, self.type_of(callee)].map(in_c);
        format!("`{name}` as `{expected}`, but it is `{actual}`")
    }
}

/// Wasm keeps only the widths, so a pointer appears as an integer.
fn in_c(function: &FuncType) -> String {
    let list = |kinds: &[ValType]| {
        let names = kinds.iter().map(|kind| match kind {
            ValType::I32 => "int",
            ValType::I64 => "int64_t",
            ValType::F32 => "float",
            ValType::F64 => "double",
            _ => "vector",
        });
        Some(names.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
    };
    let [result, parameters] = [function.results(), function.params()]
        .map(|kinds| list(kinds).unwrap_or_else(|| "void".to_owned()));
    format!("{result} ({parameters})")
}
