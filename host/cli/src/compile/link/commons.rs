//! Fortran's common blocks. Wasm has no common symbols, and of weak ones the linker keeps the first.
//! So this gives each the largest size that any file has for it, and its `BLOCK DATA` from an archive.

use std::{collections::BTreeMap, fs};

use anyhow::{Result, ensure};

use super::{
    inputs,
    symbols::{archived, names},
};
use crate::compile::{Driver, Language, session::Session, steps::Step};

/// Puts the objects that decide the blocks before the others in `step`.
pub(super) fn define(session: &Session, driver: &Driver, step: &mut Step) -> Result<()> {
    // Our own libraries define some blocks, for C to see.
    let own = driver.libraries()?;
    let files = inputs::files(step).filter(|file| !own.contains(file));
    let files: Vec<_> = files.filter_map(|file| fs::read(file).ok()).collect();
    let mut sizes = BTreeMap::new();
    for (name, size) in files
        .iter()
        .flat_map(|file| names(file))
        .filter_map(|name| Some((name.text, name.weak_bytes?)))
    {
        let (least, most) = sizes.entry(name).or_insert((size, size));
        (*least, *most) = (size.min(*least), size.max(*most));
    }
    let is_block = |name: &str| {
        name.ends_with('_')
            && name
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || "_$".contains(letter))
    };
    sizes.retain(|name, _| is_block(name));

    let mut takes_its_data = |object: &[u8]| {
        let strong = names(object).filter(|name| name.is_definition && name.weak_bytes.is_none());
        strong
            .filter(|name| sizes.remove(name.text).is_some())
            .count()
            > 0
    };
    for object in files.iter().filter(|file| archived(file).is_none()) {
        takes_its_data(object);
    }
    let members = files.iter().filter_map(|file| archived(file)).flatten();
    for (number, member) in members.filter(|member| takes_its_data(member)).enumerate() {
        let object = session.temporary(&format!("block-data-{number}.o"));
        fs::write(&object, member)?;
        step.0.insert(1, object.into());
    }

    sizes.retain(|_, (least, most)| least != most);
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
