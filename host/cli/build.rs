//! Generates the C bindings of the WIT, which the binary embeds beside the C library's source.
//!
//! `wit` and the `-sdk` folders link into the repository, so that a packaged crate carries them.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, ensure};
use wit_bindgen_core::{Files, wit_parser::Resolve};

/// Where the generated source starts to refer to an object file that holds the world's type. The
/// host adds that type itself when it loads a module, so we define the symbol and ship no object.
const TYPE_OBJECT_STUB: &str = "\nvoid __component_type_object_force_link_imports(void) {}\n";

fn main() -> anyhow::Result<()> {
    // The compiler tracks the files that are embedded, but would not notice a new one.
    for folder in [
        "wit",
        "c-sdk",
        "fortran-sdk",
        "python-sdk",
        "rust-sdk",
        "templates",
    ] {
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

    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    for (name, contents) in files.iter() {
        let generated = str::from_utf8(contents)?;
        let text = match name {
            "imports.h" => header_for_both_widths(generated),
            _ => source_for_both_widths(generated) + TYPE_OBJECT_STUB,
        };
        ensure!(
            !text.contains("size_t len;") && !text.contains("sizeof(void"),
            "{name} still depends on the size of a pointer"
        );
        fs::write(out.join(name), text)?;
    }
    Ok(())
}

// A 64-bit guest imports the same functions as a 32-bit one, whose addresses and lengths have 32 bits.
// wit-bindgen writes those as pointers and `size_t`.

/// Gives each list and string the canonical layout, so that lists of them have it too. The empty
/// array takes no room, and tells `LIST` and `ITEMS` the type of an item.
fn header_for_both_widths(header: &str) -> String {
    let lines = header.lines().filter(|line| line.trim() != "size_t len;");
    let rewritten = lines.map(|line| match line.strip_suffix("*ptr;") {
        Some(item) => format!("  uint32_t ptr, len;\n{item} item[0] __attribute__((packed));\n"),
        None => format!("{line}\n"),
    });
    rewritten.collect()
}

/// Narrows what crosses to the host, and lets C convert between those integers and pointers.
fn source_for_both_widths(source: &str) -> String {
    let mut text = String::new();
    for warning in [
        "int-conversion",
        "int-to-pointer-cast",
        "missing-field-initializers",
    ] {
        text += &format!("#pragma clang diagnostic ignored \"-W{warning}\"\n");
    }
    for line in source.lines() {
        let is_signature = line.starts_with("extern ") || line.starts_with("void *cabi_realloc(");
        let narrowed: &[_] = if is_signature {
            &[
                ("uint8_t *", "uint32_t"),
                ("void *", "uint32_t "),
                ("size_t", "uint32_t"),
            ]
        } else {
            &[
                ("sizeof(void*)", "4"),
                ("uint8_t **", "uint32_t*"),
                ("size_t*", "uint32_t*"),
            ]
        };
        text += &(narrowed.iter()).fold(format!("{line}\n"), |line, (from, to)| {
            line.replace(from, to)
        });
    }
    text
}
