//! Looks up code offsets in a program's DWARF.

use std::ops::Range;
use std::sync::Arc;

use addr2line::Context;
use gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use wasmparser::{Parser, Payload};

use super::file::{WasmFile, append};

/// Longer names and paths, which only a hostile guest has, are cut.
const LONGEST_NAME: usize = 512;
/// `addr2line` recurses as deeply as entries nest, which must not overflow the host's stack.
const DEEPEST_NESTING: isize = 256;

pub(super) type Reader = EndianSlice<'static, LittleEndian>;

/// A function of the source, which may have been inlined.
#[derive(Clone, Debug, Default)]
pub(super) struct Symbol {
    pub(super) function: Option<String>,
    pub(super) file: Option<String>,
    pub(super) line: Option<u32>,
}

pub(super) fn function_name(raw: &str) -> String {
    let name = addr2line::demangle_auto(
        raw[..raw.floor_char_boundary(8 * LONGEST_NAME)].into(),
        None,
    );
    // What clang calls `main` in WebAssembly.
    let name = if matches!(&*name, "__original_main" | "__main_argc_argv") {
        "main"
    } else {
        &name
    };
    shortened(name)
}

/// A file of the user's as it is named from the `directory` in which it was compiled.
pub(super) fn relative_path(file: &str, directory: Option<Reader>) -> String {
    let directory = directory.filter(|_| !super::source::is_library_file(file));
    let within = |directory: Reader| {
        file.strip_prefix(&*directory.to_string_lossy())?
            .strip_prefix('/')
    };
    shortened(directory.and_then(within).unwrap_or(file))
}

fn shortened(text: &str) -> String {
    text[..text.floor_char_boundary(LONGEST_NAME)].to_owned()
}

/// The DWARF of each module that has some, by the offsets of its code in the file's binary.
pub(super) struct Symbols(Vec<(Range<u64>, Debugging)>);

type Debugging = (Context<Reader>, Arc<Dwarf<Reader>>);

impl Symbols {
    /// Leaves out what cannot be read: a missing line is no reason to hide an error.
    pub(super) fn read(file: &WasmFile) -> Self {
        let mut modules = Vec::new();
        let mut sections: Vec<(&str, &'static [u8])> = Vec::new();
        let dwarf = (file.unread.iter()).filter(|(name, _)| name.starts_with(".debug_"));
        for (name, range) in dwarf {
            let mut data = Vec::new();
            if append(&file.file, range.clone(), &mut data).is_ok() {
                sections.push((name, data.leak()));
            }
        }
        let mut code = 0..0;
        for payload in Parser::new(0).parse_all(&file.binary).map_while(Result::ok) {
            match payload {
                Payload::CodeSectionStart { range, .. } => {
                    code = range.start as u64..range.end as u64;
                }
                Payload::CustomSection(section) if section.name().starts_with(".debug_") => {
                    sections.push((section.name(), section.data().to_vec().leak()));
                }
                Payload::End(_) => {
                    let code = std::mem::take(&mut code);
                    modules.extend(context(&sections).map(|context| (code, context)));
                    sections.clear();
                }
                _ => {}
            }
        }
        Self(modules)
    }

    pub(super) fn modules(&self) -> impl Iterator<Item = &Dwarf<Reader>> {
        self.0.iter().map(|(_, (_, dwarf))| &**dwarf)
    }

    /// The functions at an offset in the file's binary, the innermost first.
    pub(super) fn at(&self, offset: u64) -> Vec<Symbol> {
        let mut symbols = Vec::new();
        let Some((code, (context, _))) = self.0.iter().find(|(code, _)| code.contains(&offset))
        else {
            return symbols;
        };
        let address = offset - code.start;
        let Ok(mut frames) = context.find_frames(address).skip_all_loads() else {
            return symbols;
        };
        let unit = context.find_dwarf_and_unit(address).skip_all_loads();
        let directory = unit.and_then(|unit| unit.comp_dir);
        while let Ok(Some(frame)) = frames.next() {
            let location = frame.location.as_ref();
            let file = location
                .and_then(|location| location.file)
                .map(|file| relative_path(file, directory));
            symbols.push(Symbol {
                function: frame
                    .function
                    .and_then(|function| Some(function_name(&function.raw_name().ok()?))),
                file,
                line: location
                    .and_then(|location| location.line)
                    .filter(|&line| line > 0),
            });
        }
        symbols
    }
}

fn context(sections: &[(&str, &'static [u8])]) -> Option<Debugging> {
    let data = |id: SectionId| {
        sections
            .iter()
            .find(|(name, _)| *name == id.name())
            .map(|&(_, data)| data)
    };
    data(SectionId::DebugInfo)?;
    let section =
        |id| Ok::<_, gimli::Error>(EndianSlice::new(data(id).unwrap_or_default(), LittleEndian));
    let dwarf = Arc::new(Dwarf::load(section).ok()?);
    (depth(&dwarf).ok()? <= DEEPEST_NESTING).then_some(())?;
    Some((Context::from_arc_dwarf(dwarf.clone()).ok()?, dwarf))
}

fn depth(dwarf: &Dwarf<Reader>) -> gimli::Result<isize> {
    let mut deepest = 0;
    let mut units = dwarf.units();
    while let Some(unit) = units.next()? {
        let abbreviations = dwarf.abbreviations(&unit)?;
        let mut entries = unit.entries_raw(&abbreviations, None)?;
        while !entries.is_empty() {
            deepest = deepest.max(entries.next_depth());
            if let Some(abbreviation) = entries.read_abbreviation()? {
                entries.skip_attributes(abbreviation.attributes())?;
            }
        }
    }
    Ok(deepest)
}
