//! Python programs. All run in one module, which holds CPython, mpi4py and NumPy, and gets the
//! user's files as a resource.

mod bundle;
mod module;
mod neighbours;
mod pack;
mod recipes;
mod setup;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use wasmpi_runtime::{Application, Directory, Plan};

use self::bundle::Bundle;
pub(crate) use self::{
    pack::{Options as PackOptions, main as pack, write as write_packed},
    setup::setup,
};
use crate::{platform, waiting::run_quietly};

/// Where the guest has its own files.
const HOME: &str = "/wasmpi-python";
/// The name under which the guest reads its arguments as the interpreter's.
const INTERPRETER: &str = "python3";

fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "py")
}

/// Whether `path` is like `python`, `python3` or `/usr/bin/python3.12`.
fn is_interpreter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.strip_prefix("python").is_some_and(|version| {
        let minor = version.strip_prefix("3.");
        matches!(version, "" | "3") || minor.is_some_and(|minor| minor.parse::<u8>().is_ok())
    })
}

/// The script that `application` runs, if it runs one.
pub(crate) fn script_of(application: &Application) -> Option<PathBuf> {
    let mut application = application.clone();
    if is_interpreter(&application.path) {
        take_interpreter_words(&mut application).ok()?;
    }
    Some(application.path).filter(|path| is_script(path))
}

/// Has the Python module run each script of `plan`, with the folders of `--python-path`.
pub(crate) fn prepare(plan: &mut Plan, packages: &[PathBuf]) -> Result<()> {
    let granted: Vec<_> = (plan.directories.iter())
        .filter_map(|directory| directory.host.canonicalize().ok())
        .collect();
    let mut has_python = false;
    for application in &mut plan.applications {
        let mut bundle = Bundle::new(packages.len());
        if is_interpreter(&application.path) {
            take_interpreter_words(application)?;
        } else if !is_script(&application.path) {
            continue;
        }
        match application.arguments[0] == INTERPRETER {
            true => bundle.add_working_folder(&application.arguments[1..], &granted)?,
            false => bundle.add_script(&application.path, &application.arguments[0], &granted)?,
        }
        application.path = setup::installed()?;
        application.resources = vec![(bundle::RESOURCE.to_owned(), bundle.finish()?.into())];
        has_python = true;
    }
    ensure!(
        has_python || packages.is_empty(),
        "--python-path goes with a Python script; a packed program takes it from `wasmpi pack`"
    );
    let grant = |(number, folder): (usize, &PathBuf)| Directory {
        host: folder.clone(),
        guest: format!("{HOME}/packages/{number}"),
        writable: false,
    };
    (plan.directories).extend(packages.iter().enumerate().map(grant));
    Ok(())
}

/// Has the module compiled for jobs of `subcommand`, which could take all of their time limit.
pub(crate) fn compile_ahead(subcommand: &str) -> Result<()> {
    let empty = tempfile::tempdir().context("cannot make a temporary folder")?;
    let mut wasmpi = Command::new(platform::own_path()?);
    wasmpi.args([subcommand, "--nodes=1", INTERPRETER, "-c", ""]);
    run_quietly(wasmpi.current_dir(&empty))
}

/// Turns `python3 script.py` into `script.py`. With `-m` or `-c`, the interpreter stays.
fn take_interpreter_words(application: &mut Application) -> Result<()> {
    let all: Vec<_> = application.arguments.iter().map(String::as_str).collect();
    let mut words = &all[1..];
    let kept = loop {
        match words {
            // Output is written by lines anyway, and an exception always ends the job.
            ["-u" | "-B", rest @ ..] | ["-m", "mpi4py" | "mpi4py.run", rest @ ..] => words = rest,
            ["-m" | "-c", _, ..] => break [&[INTERPRETER], words].concat(),
            [flag, ..] if flag.starts_with('-') => {
                bail!(
                    "wasmpi's Python takes -u, -B, `-m MODULE` and `-c CODE`, but not {flag} as given"
                )
            }
            _ => break words.to_vec(),
        }
    };
    let program = kept
        .first()
        .context("python3 needs a script, since ranks have no prompt")?;
    application.path = program.into();
    application.arguments = kept.into_iter().map(str::to_owned).collect();
    Ok(())
}
