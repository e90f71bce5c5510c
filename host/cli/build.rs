//! Generates the C bindings of the WIT, which the binary embeds beside the C library's source.
//!
//! `wit`, `c-sdk` and `rust-sdk` link into the repository, so that a packaged crate carries them.

use std::{env, fs, path::PathBuf};

use anyhow::Context;
use wit_bindgen_core::{Files, wit_parser::Resolve};

/// Where the generated source starts to refer to an object file that holds the world's type. The
/// host adds that type itself when it loads a module, so we define the symbol and ship no object.
const TYPE_OBJECT_STUB: &str = "\nvoid __component_type_object_force_link_imports(void) {}\n";

fn main() -> anyhow::Result<()> {
    // The compiler tracks the files that are embedded, but would not notice a new one.
    for folder in ["wit", "c-sdk", "rust-sdk", "templates"] {
        println!("cargo::rerun-if-changed={folder}");
    }

    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir("wit")?;
    let world = resolve.select_world(&[package], Some("imports"))?;
    let options = wit_bindgen_c::Opts {
        no_object_file: true,
        ..Default::default()
    };
    let mut files = Files::default();
    options.build().generate(&mut resolve, world, &mut files)?;
    files.push("imports.c", TYPE_OBJECT_STUB.as_bytes());

    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    for (name, contents) in files.iter() {
        fs::write(out.join(name), contents)?;
    }
    Ok(())
}
