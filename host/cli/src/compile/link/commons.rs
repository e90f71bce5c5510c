//! Gives each of Fortran's common blocks the largest size that any file has for it. Wasm has no
//! common symbols, and of weak ones the linker keeps the first.

use std::{collections::BTreeMap, fs};

use anyhow::{Result, ensure};

use super::{inputs, symbols::names};
use crate::compile::{Driver, Language, session::Session, steps::Step};

/// Puts an object that defines those whose sizes differ before the others in `step`.
pub(super) fn define_largest(session: &Session, driver: &Driver, step: &mut Step) -> Result<()> {
    let mut sizes = BTreeMap::new();
    for file in inputs::files(step).filter_map(|file| fs::read(file).ok()) {
        for (name, size) in names(&file).filter_map(|name| Some((name.text, name.weak_bytes?))) {
            let (least, most) = sizes.entry(name.to_owned()).or_insert((size, size));
            (*least, *most) = (size.min(*least), size.max(*most));
        }
    }
    let is_block = |name: &str| {
        name.ends_with('_')
            && name
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    };
    sizes.retain(|name, (least, most)| least != most && is_block(name));
    if sizes.is_empty() {
        return Ok(());
    }
    let definition =
        |(name, (_, size))| format!("__attribute__((weak, aligned(16))) char {name}[{size}];\n");
    let [source, object] = ["commons.c", "commons.o"].map(|name| session.temporary(name));
    fs::write(
        &source,
        String::from_iter(sizes.into_iter().map(definition)),
    )?;
    let mut compiler = driver.toolchain.clang(Language::C);
    let ended = session.run(compiler.arg("-c").arg(source).arg("-o").arg(&object))?;
    ensure!(
        ended.succeeded,
        "cannot define the common blocks\n{}",
        String::from_utf8_lossy(&ended.messages)
    );
    step.0.insert(1, object.into());
    Ok(())
}
