//! `wasmpi new`: a project that builds and runs as it is.

use std::{
    fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};

use crate::embedded;

static C_PROJECT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates/c");
static RUST_PROJECT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates/rust");
/// A Rust project gets a copy, so that its SDK is the one that matches this binary.
static RUST_SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/rust-sdk");

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The project's language
    #[arg(long, visible_alias = "lang", default_value = "c", ignore_case = true)]
    language: Language,
    /// A folder that is empty or does not exist
    #[arg(value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    C,
    Rust,
}

pub(crate) fn create(Options { language, folder }: &Options) -> Result<()> {
    let is_used = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some());
    ensure!(!is_used, "{} is not empty", folder.display());
    let whole = path::absolute(folder);
    let name = program_name(&whole.with_context(|| format!("cannot create {folder:?}"))?);
    let copy = |template, into: &Path| {
        (embedded::files(template).into_iter()).try_for_each(|file| {
            let text = String::from_utf8_lossy(file.contents()).replace("@NAME@", &name);
            embedded::write(&into.join(real_path(file.path())), text)
                .with_context(|| format!("cannot write to {}", into.display()))
        })
    };
    let next = match language {
        Language::C => {
            copy(&C_PROJECT, folder)?;
            "make run"
        }
        Language::Rust => {
            copy(&RUST_PROJECT, folder)?;
            copy(&RUST_SDK, &folder.join("wasmpi-sdk"))?;
            "rustup target add wasm32-wasip1 && cargo run --release"
        }
    };
    eprintln!("created {}; in it, try `{next}`", folder.display());
    Ok(())
}

/// A name that make and cargo both accept, as near to the folder's as can be.
fn program_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    // Cargo's output folder has folders of these names, and the SDK has the last.
    let reserved = ["build", "deps", "examples", "incremental", "wasmpi-sdk"];
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) && !reserved.contains(&&*name) {
        name
    } else {
        format!("mpi-{name}")
    }
}

/// `cargo package` may leave out hidden files, and leaves out folders with a `Cargo.toml`. So a
/// template's path has `dot.` for a leading dot, and `.in` after a manifest's name.
fn real_path(stored: &Path) -> String {
    let stored = stored.to_string_lossy();
    let path = stored.strip_suffix(".in").unwrap_or(&stored);
    path.strip_prefix("dot").unwrap_or(path).to_owned()
}
