//! Lets a program use a name of the C library for something else, as in `int err;` or a `read` of
//! its own. On Linux the library then keeps its own function. Here both are in one module, so the
//! linker gets copies of the libraries in which that has another name.

use std::{collections::HashSet, ffi::OsString, fs};

use anyhow::Result;

use super::{MISMATCH, inputs, symbols::names};
use crate::compile::{session::Session, steps::Step};

/// One is a function, and the other a variable.
const KINDS_DIFFER: &str = "error: symbol type mismatch: ";
/// The library calls a program's own versions of these, as on Linux.
const ALLOCATOR: &[&str] = &["malloc", "calloc", "realloc", "free"];

/// Changes `step` and the `paths` of its libraries if the linker's `messages` show such names, and returns whether they did.
pub(super) fn resolve(
    session: &Session,
    step: &mut Step,
    paths: &mut [OsString],
    messages: &[u8],
) -> Result<bool> {
    let messages = String::from_utf8_lossy(messages);
    let named_after = |words| {
        let lines = messages.lines();
        HashSet::<&str>::from_iter(lines.filter_map(|line| Some(line.split_once(words)?.1)))
    };
    let (mut clashing, mistyped) = (named_after(KINDS_DIFFER), named_after(MISMATCH));
    if clashing.is_empty() && mistyped.is_empty() {
        return Ok(false);
    }
    // A function that the program only declares with another type is the library's.
    for file in inputs::files(step).filter(|file| !paths.contains(file)) {
        let bytes = fs::read(file).unwrap_or_default();
        let defined = names(&bytes).filter(|name| name.is_definition);
        clashing.extend(defined.filter_map(|name| mistyped.get(name.text)));
    }
    let libraries: Vec<_> = paths.iter().map(fs::read).collect::<Result<_, _>>()?;
    let offered = libraries.iter().flat_map(|library| names(library));
    let offered: HashSet<_> = offered
        .filter(|name| name.is_definition)
        .map(|name| name.text)
        .collect();
    clashing.retain(|name| {
        offered.contains(name)
            && name.starts_with(|first: char| first.is_ascii_alphabetic())
            && !ALLOCATOR.contains(name)
    });
    if clashing.is_empty() {
        return Ok(false);
    }

    for (number, (path, library)) in paths.iter_mut().zip(&libraries).enumerate() {
        let mut renamed = library.clone();
        for name in names(library).filter(|name| clashing.contains(name.text)) {
            // The letter becomes a sign that no name in C has, and nothing moves.
            renamed[name.text.as_ptr().addr() - library.as_ptr().addr()] ^= 0x60;
        }
        let copy = OsString::from(session.temporary(&format!("library-{number}.a")));
        fs::write(&copy, renamed)?;
        (step.0.iter_mut().filter(|word| *word == path)).for_each(|word| word.clone_from(&copy));
        *path = copy;
    }
    Ok(true)
}
