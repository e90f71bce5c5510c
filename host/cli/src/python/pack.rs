//! `wasmpi pack`: a script and the Python module as one file.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::{
    bundle::{self, Bundle},
    is_script, module, setup,
};
use crate::platform;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The Python script; the modules of its folder go with it
    #[arg(value_name = "SCRIPT", value_hint = clap::ValueHint::FilePath)]
    script: PathBuf,

    /// The file to write [default: the script's name with .wasm]
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,

    /// Also take the pure Python packages in a folder
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    python_path: Vec<PathBuf>,
}

pub(crate) fn main(options: &Options) -> Result<()> {
    let Options {
        script,
        output,
        python_path,
    } = options;
    let usual = || Path::new(script.file_name().unwrap_or_default()).with_extension("wasm");
    let output = output.clone().unwrap_or_else(usual);
    ensure!(
        is_script(script),
        "{} is not a Python script; `wasmpi cc` builds other programs",
        script.display()
    );
    ensure!(
        !is_script(&output),
        "{} would be taken for a script; end its name with .wasm",
        output.display()
    );
    write(script, python_path, &output)
}

/// Makes `program` of `script`, the modules beside it and the folders `packages`.
pub(crate) fn write(script: &Path, packages: &[PathBuf], program: &Path) -> Result<()> {
    let mut bundle = Bundle::new(packages.len());
    let name = script.file_name().unwrap_or_default().to_string_lossy();
    bundle.add_script(script, &name, &[])?;
    for (number, folder) in packages.iter().enumerate() {
        bundle.add_packages(number, folder)?;
    }
    let python = setup::installed()?;
    let mut packed =
        fs::read(&python).with_context(|| format!("cannot read {}", python.display()))?;
    module::add_resource(&mut packed, bundle::RESOURCE, &bundle.finish()?);
    platform::replace_program(program, &packed)
        .with_context(|| format!("cannot write {}", program.display()))
}
