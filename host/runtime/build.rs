//! Encodes the WIT as the custom section that the loader adds to a core module.

use std::{env, fs, path::Path};

use wit_component::StringEncoding;

/// A link into the repository, so that a packaged crate carries the files.
const WIT: &str = "wit";

fn main() -> anyhow::Result<()> {
    println!("cargo::rerun-if-changed={WIT}");
    let mut resolve = wit_parser::Resolve::default();
    let (package, _) = resolve.push_dir(WIT)?;
    let world = resolve.select_world(&[package], Some("imports"))?;
    let mut section = Vec::new();
    wit_component::embed_component_metadata(&mut section, &resolve, world, StringEncoding::UTF8)?;
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("world.section"),
        section,
    )?)
}
