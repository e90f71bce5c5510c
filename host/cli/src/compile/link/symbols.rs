//! The names that objects and archives define and use.

use wasmparser::{KnownCustom, Linking, Parser, Payload, SymbolFlags, SymbolInfo};

/// A place where an object names a function or a variable that others can see.
pub(super) struct Name<'a> {
    pub(super) text: &'a str,
    pub(super) is_definition: bool,
    /// The size of a variable that is defined weakly.
    pub(super) weak_bytes: Option<u32>,
}

/// Those in an object, or in an archive of them, as far as it can be read.
pub(super) fn names(file: &[u8]) -> impl Iterator<Item = Name<'_>> {
    let objects = archived(file).unwrap_or_else(|| vec![file]);
    (objects.into_iter()).flat_map(|object| names_in_object(object).unwrap_or_default())
}

/// The members of a file that is an archive.
pub(super) fn archived(file: &[u8]) -> Option<Vec<&[u8]>> {
    Some(members(file.strip_prefix(b"!<arch>\n")?).collect())
}

fn members(mut archive: &[u8]) -> impl Iterator<Item = &[u8]> {
    let number = |digits| str::from_utf8(digits).ok()?.trim().parse::<usize>().ok();
    std::iter::from_fn(move || {
        let (header, rest) = archive.split_at_checked(60)?;
        let size = number(&header[48..58])?;
        archive = rest.get(size.next_multiple_of(2)..).unwrap_or_default();
        // BSD's format puts the member's name first.
        let name_len = header[..16].strip_prefix(b"#1/").and_then(number);
        rest.get(name_len.unwrap_or(0)..size)
    })
}

fn names_in_object(object: &[u8]) -> wasmparser::Result<Vec<Name<'_>>> {
    let mut found = Vec::new();
    let mut add = |text, is_definition, weak_bytes| {
        found.push(Name {
            text,
            is_definition,
            weak_bytes,
        })
    };
    for payload in Parser::new(0).parse_all(object) {
        match payload? {
            // A function that the object only calls has its name here.
            Payload::ImportSection(imports) => {
                let imports = imports.into_imports().map_while(Result::ok);
                (imports.filter(|import| import.module == "env"))
                    .for_each(|import| add(import.name, false, None));
            }
            Payload::CustomSection(section)
                if let KnownCustom::Linking(linking) = section.as_known() =>
            {
                for subsection in linking {
                    let Linking::SymbolTable(symbols) = subsection? else {
                        continue;
                    };
                    for symbol in symbols {
                        let symbol = symbol?;
                        let bytes = match &symbol {
                            SymbolInfo::Data { symbol, .. } => symbol.map(|data| data.size),
                            _ => None,
                        };
                        if let SymbolInfo::Func {
                            flags,
                            name: Some(name),
                            ..
                        }
                        | SymbolInfo::Data { flags, name, .. } = symbol
                            && !flags.contains(SymbolFlags::BINDING_LOCAL)
                        {
                            let weak_bytes =
                                bytes.filter(|_| flags.contains(SymbolFlags::BINDING_WEAK));
                            add(name, !flags.contains(SymbolFlags::UNDEFINED), weak_bytes);
                        }
                    }
                }
            }
            _ => {}
        }
    }
    Ok(found)
}
