//! Makes the definitions in a library weak, so that whatever is linked before it may replace any
//! one of them, as it may with a shared library on Linux.

use std::{collections::HashSet, fs, path::Path};

use anyhow::Result;
use wasmparser::{KnownCustom, Linking, Parser, Payload, SymbolFlags, SymbolInfo};

use crate::tree;

/// Rewrites the objects in `folder`. A definition that is there to replace a weak one in another
/// of them stays strong: that is how `exit` flushes only the streams that a program has.
pub(super) fn weaken(folder: &Path) -> Result<()> {
    let paths = tree::files(folder)?;
    let objects = paths.iter().map(|path| fs::read(folder.join(path)));
    let objects: Vec<_> = objects.collect::<Result<_, _>>()?;
    let tables = objects.iter().map(|object| definitions(object));
    let tables: Vec<_> = tables.collect::<Result<_>>()?;
    let weak = tables.iter().flatten().filter(|symbol| symbol.is_weak);
    let weak: HashSet<_> = weak.map(|symbol| symbol.name).collect();
    for ((path, object), table) in paths.iter().zip(&objects).zip(&tables) {
        let mut weakened = object.clone();
        for symbol in table.iter().filter(|symbol| !weak.contains(symbol.name)) {
            weakened[symbol.flags_offset] |= SymbolFlags::BINDING_WEAK.bits() as u8;
        }
        fs::write(folder.join(path), weakened)?;
    }
    Ok(())
}

struct Definition<'a> {
    name: &'a str,
    is_weak: bool,
    flags_offset: usize,
}

/// The functions and data that `object` offers to others.
fn definitions(object: &[u8]) -> Result<Vec<Definition<'_>>> {
    let mut found = Vec::new();
    for payload in Parser::new(0).parse_all(object) {
        let Payload::CustomSection(section) = payload? else {
            continue;
        };
        let KnownCustom::Linking(linking) = section.as_known() else {
            continue;
        };
        for subsection in linking {
            let Linking::SymbolTable(symbols) = subsection? else {
                continue;
            };
            for symbol in symbols.into_iter_with_offsets() {
                let (offset, flags, name) = match symbol? {
                    (offset, SymbolInfo::Func { flags, name, .. }) => (offset, flags, name),
                    (offset, SymbolInfo::Data { flags, name, .. }) => (offset, flags, Some(name)),
                    _ => continue,
                };
                let is_offered =
                    !flags.intersects(SymbolFlags::UNDEFINED | SymbolFlags::BINDING_LOCAL);
                found.extend(name.filter(|_| is_offered).map(|name| Definition {
                    name,
                    is_weak: flags.contains(SymbolFlags::BINDING_WEAK),
                    // They follow a byte for the kind.
                    flags_offset: offset + 1,
                }));
            }
        }
    }
    Ok(found)
}
