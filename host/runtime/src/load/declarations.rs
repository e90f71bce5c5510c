//! Reads from DWARF where a program's variables are declared, for the findings that name one.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue, Dwarf, UnitRef};
use wasmpi_inspect::Site;
use wasmpi_marshal::Shadow;

use super::file::WasmFile;
use super::symbols::{Reader, Symbols, relative_path};
use super::type_markers::{Entry, name, number, static_address};

/// What a hostile guest's variables may cost.
const MOST_VARIABLES: usize = 1 << 18;
const LONGEST_NAME: usize = 80;

/// A variable or a literal.
pub(crate) struct Declaration {
    pub(crate) name: Option<String>,
    pub(crate) site: Site,
}

/// The variables of one program. Nothing is read until one is asked for.
pub(crate) struct Variables {
    file: Arc<WasmFile>,
    known: OnceLock<Known>,
}

#[derive(Default)]
struct Known {
    globals: BTreeMap<u64, Declaration>,
    /// By their lines.
    locals: BTreeMap<u32, Vec<Declaration>>,
    count: usize,
}

impl Variables {
    pub(super) fn new(file: Arc<WasmFile>) -> Self {
        let known = OnceLock::new();
        Self { file, known }
    }

    /// By their addresses.
    pub(crate) fn globals(&self) -> &BTreeMap<u64, Declaration> {
        &self.known().globals
    }

    /// The local variable of this line that LLVM calls `label`, which is its name with a suffix
    /// if it was inlined or is not the first of that name.
    pub(crate) fn local(&self, label: &str, line: u32) -> Option<&Declaration> {
        let fits = |local: &&Declaration| {
            (local.name.as_deref()).is_some_and(|name| label.starts_with(name))
        };
        let candidates = self.known().locals.get(&line)?.iter().filter(fits);
        candidates.max_by_key(|local| local.name.as_ref().map(String::len))
    }

    fn known(&self) -> &Known {
        self.known.get_or_init(|| {
            let mut known = Known::default();
            for dwarf in Symbols::read(&self.file).modules() {
                // What was read up to an error is still right.
                let _ = known.add(dwarf);
            }
            known
        })
    }
}

impl Known {
    fn add(&mut self, dwarf: &Dwarf<Reader>) -> gimli::Result<()> {
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            let unit = unit.unit_ref(dwarf);
            let mut entries = unit.entries();
            while let Some(entry) = entries.next_dfs()?.filter(|_| self.count < MOST_VARIABLES) {
                let tags = [gimli::DW_TAG_variable, gimli::DW_TAG_formal_parameter];
                let Some(declared) = tags.contains(&entry.tag()).then(|| read(unit, entry)) else {
                    continue;
                };
                self.count += 1;
                match (static_address(unit, entry), declared.site.line) {
                    (Some(address @ ..Shadow::START), _) => {
                        drop(self.globals.insert(address, declared))
                    }
                    (None, Some(line)) => self.locals.entry(line).or_default().push(declared),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

fn read(unit: UnitRef<'_, Reader>, entry: &Entry) -> Declaration {
    // A class's static member is named where the class declares it.
    let specified = match entry.attr_value(gimli::DW_AT_specification) {
        Some(AttributeValue::UnitRef(offset)) => unit.entry(offset).ok(),
        _ => None,
    };
    let entry = specified.as_ref().unwrap_or(entry);
    let shortened =
        |name: &[u8]| String::from_utf8_lossy(&name[..name.len().min(LONGEST_NAME)]).into();
    Declaration {
        name: name(unit, entry).map(shortened),
        site: Site {
            file: file(unit, entry),
            line: number(entry, gimli::DW_AT_decl_line).map(|line| line as u32),
            ..Site::default()
        },
    }
}

fn file(unit: UnitRef<'_, Reader>, entry: &Entry) -> Option<String> {
    let AttributeValue::FileIndex(index) = entry.attr_value(gimli::DW_AT_decl_file)? else {
        return None;
    };
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index)?;
    let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy());
    let mut path = std::path::PathBuf::new();
    path.extend(file.directory(header).and_then(text).as_deref());
    path.push(&*text(file.path_name())?);
    Some(relative_path(&path.to_string_lossy(), unit.comp_dir))
}
