//! Generates the bindings to `wit/`.

use std::{env, error::Error, fs, path::Path};

use wit_bindgen_core::{Files, WorldGenerator, wit_parser::Resolve};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=wit");
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir("wit")?;
    let world = resolve.select_world(&[package], Some("imports"))?;
    let options = wit_bindgen_rust::Opts {
        generate_all: true,
        generate_unused_types: true,
        format: true,
        ..Default::default()
    };
    let mut files = Files::default();
    options.build().generate(&mut resolve, world, &mut files)?;
    let (_, source) = files.iter().next().ok_or("no bindings were generated")?;

    // wit-bindgen has no option for this. Without it, a program built without LTO would pass each
    // call's arguments through memory to a function that only flattens them again.
    let import = "#[allow(async_fn_in_trait)]";
    let source = str::from_utf8(source)?;
    assert!(source.contains(import), "wit-bindgen's output has changed");
    let inlined = source.replace(import, "#[inline]");
    // rustdoc would take the code in the WIT's comments for Rust.
    let mut code = Vec::from_iter(inlined.lines());
    code.retain(|line| !line.trim_start().starts_with("///"));
    // By this name, wasmpi's reports know that these lines are not the program's.
    let output = Path::new(&env::var("OUT_DIR")?).join("wasmpi-sdk-wit.rs");
    fs::write(output, code.join("\n"))?;
    Ok(())
}
