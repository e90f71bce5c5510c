//! What a module's file says about its source, as a debugger needs it.

use std::ops::Range;
use std::path::Path;

use gimli::{Dwarf, EndianSlice, LittleEndian};
use wasmparser::{KnownCustom, Name, Parser, Payload, TypeRef};

use crate::load::LoadError;
use crate::load::file::WasmFile;
use crate::load::layout::Layout;
use crate::load::symbols::{Symbols, function_name};

pub(crate) type Reader = EndianSlice<'static, LittleEndian>;

/// Addresses of code count from the start of the code section.
pub(crate) struct DebugInfo {
    symbols: Symbols,
    pub(crate) is_64_bit: bool,
    pub(crate) code_len: u64,
    /// Each function that has a name, with or without DWARF.
    pub(crate) functions: Vec<(String, Range<u64>)>,
}

impl DebugInfo {
    /// The error follows the file's name.
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let file = WasmFile::read(path).and_then(|file| Self::of(&file));
        file.map_err(|error| error.to_string())
    }

    fn of(file: &WasmFile) -> Result<Self, LoadError> {
        if Parser::is_component(&file.binary) {
            return Err(no_component());
        }
        let code = code_section(&file.binary)?;
        let (mut bodies, mut functions) = (Vec::new(), Vec::new());
        for payload in Parser::new(0).parse_all(&file.binary) {
            match payload? {
                Payload::ImportSection(imports) => {
                    let imports = imports.into_imports().map_while(Result::ok);
                    let imports = imports.filter(|import| matches!(import.ty, TypeRef::Func(_)));
                    bodies.extend(imports.map(|_| None));
                }
                Payload::CodeSectionEntry(body) => {
                    let [start, end] = [body.range().start, body.range().end]
                        .map(|offset| offset.saturating_sub(code.start) as u64);
                    bodies.push(Some(start..end));
                }
                Payload::CustomSection(section) => {
                    let KnownCustom::Name(subsections) = section.as_known() else {
                        continue;
                    };
                    for subsection in subsections.into_iter().map_while(Result::ok) {
                        let Name::Function(names) = subsection else {
                            continue;
                        };
                        let names = names.into_iter().map_while(Result::ok);
                        functions.extend(names.filter_map(|naming| {
                            let body = bodies.get(naming.index as usize)?.clone()?;
                            Some((function_name(naming.name), body))
                        }));
                    }
                }
                _ => {}
            }
        }
        Ok(Self {
            symbols: Symbols::read(file),
            is_64_bit: Layout::of(&file.binary)?.is_64_bit,
            code_len: code.len() as u64,
            functions,
        })
    }

    pub(crate) fn dwarf(&self) -> Option<&Dwarf<Reader>> {
        self.symbols.modules().next()
    }
}

pub(super) fn no_component() -> LoadError {
    LoadError::Invalid("only a core module can be debugged, and it is a component".to_owned())
}

pub(super) fn code_section(module: &[u8]) -> Result<Range<usize>, LoadError> {
    for payload in Parser::new(0).parse_all(module) {
        if let Payload::CodeSectionStart { range, .. } = payload? {
            return Ok(range);
        }
    }
    Err(LoadError::NotACommand)
}
