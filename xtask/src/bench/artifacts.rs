//! Installs or builds what a launch's command names, once and only when it is named.
//!
//! | Placeholder | Path |
//! |---|---|
//! | `{wasmpi}` | the binary under test |
//! | `{released}` | an earlier binary |
//! | `{openmpi}`, `{mpich}` | that peer's prefix |
//! | `{NAME.wasm}`, `{NAME.openmpi}`, `{NAME.mpich}` | the folder NAME of `tests/bench` or the C example NAME, built for that system |
//! | `{NAME.wasm32}`, `{NAME.noexcept}`, `{NAME.released}` | the same with `-m32`, with `-fno-exceptions`, or by the earlier binary |
//! | `{smpirun}`, `{NAME.smpi}`, `{NAME.xml}` | SimGrid's launcher, a program built for it, and a platform file |
//! | `{delayed-link}` | the script that runs a job on two nodes with a slow link between them |
//! | `{cases.rust}` | the Rust guest |
//! | `{python}`, `{cases.py}` | the prefix of a native CPython with mpi4py and Open MPI, and the Python cases |
//! | `{empty}` | a new folder for each launch, which must write to it |

use std::{
    collections::HashMap,
    ffi::OsString,
    fs,
    path::{self, Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tempfile::TempDir;

use super::{
    process::first_words,
    systems::{APPLICATIONS, CASES, FORTRAN, KERNELS, SIMULATED, SPAWN},
};
use crate::{
    setup,
    shell::{self, Run},
};

const NATIVE_PYTHON: &[&str] = &["python=3.13", "mpi4py=4.1", "numpy=2.4", "openmpi=5.0.11"];

pub(super) struct Artifacts {
    directory: PathBuf,
    /// Failures too, so that none is tried twice.
    made: HashMap<String, Result<PathBuf, String>>,
    empty: Option<TempDir>,
}

impl Artifacts {
    pub(super) fn new(
        directory: PathBuf,
        wasmpi: Option<&Path>,
        released: Option<&Path>,
    ) -> Result<Self> {
        let mut made = HashMap::new();
        for (name, binary) in [("wasmpi", wasmpi), ("released", released)] {
            let Some(binary) = binary else { continue };
            ensure!(binary.is_file(), "{} is not a file", binary.display());
            made.insert(name.to_owned(), Ok(path::absolute(binary)?));
        }
        Ok(Self {
            directory,
            made,
            empty: None,
        })
    }

    /// The command for a launch's `template`.
    pub(super) fn command(&mut self, template: &str) -> Result<Command> {
        self.empty = None;
        let mut words = template.split_whitespace().peekable();
        let mut variables = Vec::new();
        while let Some((name, value)) = words.peek().and_then(|word| word.split_once('=')) {
            variables.push((name, self.expand(value)?));
            words.next();
        }
        let program = words.next().context("a launch names a program")?;
        let mut command = shell::command(self.expand(program)?);
        command.envs(variables);
        for word in words {
            command.arg(self.expand(word)?);
        }
        Ok(command)
    }

    /// Whether the last command ignored its `{empty}` folder, and so measured something else.
    pub(super) fn was_empty_unused(&mut self) -> Result<bool> {
        match self.empty.take() {
            Some(folder) => Ok(fs::read_dir(&folder)?.next().is_none()),
            None => Ok(false),
        }
    }

    fn expand(&mut self, word: &str) -> Result<OsString> {
        let Some((before, rest)) = word.split_once('{') else {
            return Ok(word.into());
        };
        let (name, after) = rest.split_once('}').context("a placeholder ends with }")?;
        Ok(OsString::from_iter([
            before.into(),
            self.path(name)?.into(),
            self.expand(after)?,
        ]))
    }

    fn path(&mut self, name: &str) -> Result<PathBuf> {
        if name == "empty" {
            return Ok(self.empty.insert(tempfile::tempdir()?).path().to_owned());
        }
        if !self.made.contains_key(name) {
            let made = self.make(name).map_err(|error| format!("{error:#}"));
            self.made.insert(name.to_owned(), made);
        }
        self.made[name].clone().map_err(|cause| anyhow!(cause))
    }

    fn make(&mut self, name: &str) -> Result<PathBuf> {
        let output = self.directory.join(name);
        match name.split_once('.').unwrap_or((name, "")) {
            ("wasmpi", "") => {
                shell::cargo("build --release --workspace --bin wasmpi").run()?;
                Ok(shell::target_directory().join("release/wasmpi"))
            }
            ("openmpi", "") => setup::conda("openmpi", &["openmpi=5.0.11"]),
            ("mpich", "") => setup::mpich(),
            (program, "wasm") => self.guest("wasmpi", &[], program, output),
            (program, "wasm32") => self.guest("wasmpi", &["-m32"], program, output),
            (program, "noexcept") => self.guest("wasmpi", &["-fno-exceptions"], program, output),
            (program, "released") => self.guest("released", &[], program, output),
            (program, peer @ ("openmpi" | "mpich")) => {
                build_native(&self.path(peer)?, program, &output)?;
                Ok(output)
            }
            ("smpirun", "") => setup::debian(&["libsimgrid-dev"]).map(|()| name.into()),
            (program, "smpi") => {
                self.path("smpirun")?;
                compile(
                    &mut shell::command("smpicc"),
                    &portable_sources(program)?,
                    &output,
                )?;
                Ok(output)
            }
            (_, "xml") => Ok(simulated(name)),
            ("delayed-link", "") => {
                setup::debian(&["iproute2", "vde-switch", "vde-wirefilter"])?;
                Ok(simulated("delayed_link.sh"))
            }
            ("python", "") => setup::conda("mpi4py", NATIVE_PYTHON),
            (CASES, "py") => {
                let wasmpi = self.path("wasmpi")?;
                shell::command(&wasmpi).args(["setup", "--python"]).read()?;
                precompiled(&wasmpi, shell::root().join("tests/bench/python/cases.py"))
            }
            (CASES, "rust") => {
                let mut cargo = shell::command(setup::guest_cargo()?);
                cargo.current_dir(shell::root().join("guest-sdk/rust"));
                cargo
                    .args(["build", "--release", "--example", "bench-cases"])
                    .run()?;
                let built = "guest/wasm32-wasip1/release/examples/bench-cases.wasm";
                precompiled(&self.path("wasmpi")?, shell::target_directory().join(built))
            }
            _ => bail!("there is no placeholder {{{name}}}"),
        }
    }

    fn guest(
        &mut self,
        binary: &str,
        flags: &[&str],
        program: &str,
        output: PathBuf,
    ) -> Result<PathBuf> {
        let wasmpi = self.path(binary)?;
        let languages = (program == FORTRAN).then_some("--fortran");
        shell::command(&wasmpi)
            .arg("setup")
            .args(languages)
            .read()?;
        build_guest(&wasmpi, flags, program, &output)?;
        precompiled(&wasmpi, output)
    }
}

fn simulated(file: &str) -> PathBuf {
    shell::root().join("tests/bench").join(SIMULATED).join(file)
}

/// Fills wasmpi's cache, so that the first sample is like the rest. Samples report any failure.
fn precompiled(wasmpi: &Path, guest: PathBuf) -> Result<PathBuf> {
    let mut run = shell::command(wasmpi);
    run.args(["run", "-n", "1", "--time-limit", "60s"])
        .arg(&guest)
        .output()?;
    Ok(guest)
}

fn build_guest(wasmpi: &Path, flags: &[&str], program: &str, output: &Path) -> Result<()> {
    let build = |sources: &[PathBuf]| {
        // flang writes its modules where it runs.
        let folder = tempfile::tempdir()?;
        compile(
            shell::command(wasmpi)
                .arg("cc")
                .args(flags)
                .current_dir(&folder),
            sources,
            output,
        )
    };
    if program != CASES {
        return build(&portable_sources(program)?);
    }
    let (harness, mut cases) = (sources(&["harness"])?, sources(&["cases", "extensions"])?);
    if build(&[&harness[..], &cases].concat()).is_ok() {
        return Ok(());
    }
    // A call that this wasmpi lacks costs only the cases of its file, which then show as missing.
    build(&harness)?;
    cases.retain(|file| {
        let built = build(&[&harness[..], std::slice::from_ref(file)].concat());
        built
            .inspect_err(|error| eprintln!("leaving out {}: {error}", file.display()))
            .is_ok()
    });
    build(&[harness, cases].concat())
}

fn build_native(prefix: &Path, program: &str, output: &Path) -> Result<()> {
    let mut mpicc = shell::command(prefix.join("bin/mpicc"));
    // conda's wrappers would call conda's own compiler.
    mpicc.env("OMPI_CC", "gcc").env("MPICH_CC", "gcc");
    mpicc
        .args(["-Xlinker", "-rpath", "-Xlinker"])
        .arg(prefix.join("lib"));
    if program == KERNELS {
        mpicc.args(["-Wl,--no-as-needed", "-lstdc++"]);
    }
    // gfortran writes its modules where it runs.
    let modules = tempfile::tempdir()?;
    if program == FORTRAN {
        setup::debian(&["gfortran"])?;
        mpicc.args(["-Wl,--no-as-needed", "-lgfortran"]);
        mpicc.current_dir(&modules);
    }
    compile(&mut mpicc, &portable_sources(program)?, output)
}

fn compile(compiler: &mut Command, sources: &[PathBuf], output: &Path) -> Result<()> {
    // Renamed into place, because another run may be using the old file.
    let folder = tempfile::tempdir_in(output.parent().expect("it is in a folder"))?;
    let partial = folder
        .path()
        .join(output.file_name().expect("it has a name"));
    let compiled = compiler
        .arg("-O2")
        .args(sources)
        .args(["-lm", "-o"])
        .arg(&partial)
        .output()?;
    ensure!(
        compiled.status.success(),
        "the compiler failed{}",
        first_words(&compiled.stderr)
    );
    Ok(fs::rename(partial, output)?)
}

/// The files of a program that any MPI can build.
fn portable_sources(program: &str) -> Result<Vec<PathBuf>> {
    match program {
        APPLICATIONS | CASES | FORTRAN | KERNELS | SPAWN => sources(&["harness", program]),
        SIMULATED => sources(&[program]),
        _ => Ok(vec![shell::root().join(format!("examples/{program}.c"))]),
    }
}

/// The sources in these `folders` of the benchmark.
fn sources(folders: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for folder in folders {
        for entry in fs::read_dir(shell::root().join("tests/bench").join(folder))? {
            files.push(entry?.path());
        }
    }
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| ["c", "cpp", "f90"].iter().any(|known| extension == *known))
    });
    files.sort();
    Ok(files)
}
