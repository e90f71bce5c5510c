//! The pinned Fortran front end: conda-forge's flang, with only the libraries that it loads.

use std::{
    env::consts::{ARCH, OS},
    fs,
    path::{self, Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    compile::{session::Session, zig::Zig},
    platform, progress,
    store::{self, Store},
    tree,
    waiting::run_quietly,
};

pub(super) const NOT_SET_UP: &str = "Fortran is not set up\nhelp: run `wasmpi setup --fortran`";

const VERSION: &str = "22.1.0";
const BUILD: &str = "hecca717_0";
const SHA256: &str = "cd11cf98622030fe79756de055950b4eaffaf9ed6e13fc9c41633ffb0d278f56";
const INSTALLERS: &[&str] = &["micromamba", "mamba", "conda"];

/// The intrinsic modules, each after those that it uses.
#[rustfmt::skip]
const MODULES: &[&str] = &[
    "__fortran_builtins", "__fortran_type_info", "__fortran_ieee_exceptions", "ieee_exceptions", "ieee_arithmetic",
    "ieee_features", "iso_c_binding", "iso_fortran_env_impl", "iso_fortran_env",
];

/// A library that makes flang note each file that it opens, since it has no virtual file system.
const NOTING: &str = include_str!("../../../templates/noting.zig");

#[rustfmt::skip]
const FLAGS: &[&str] = &[
    // Its types have the sizes that wasm64 has, and it passes few of them in an unusual way.
    "-fc1", "-triple", "aarch64-unknown-linux-gnu", "-U__aarch64__", "-mrelocation-model", "static",
    "-O2", "-fversion-loops-for-stride", "-debug-info-kind=line-tables-only",
    // flang's own passes run, and LLVM's are left to clang, which knows the true target.
    "-mllvm", "-opt-bisect-limit=0", "-mllvm", "-opt-bisect-verbose=0",
    // As with gfortran, no long array takes room on the stack.
    "-mmlir", "-fdynamic-heap-array", "-mmlir", "-fstack-array-size=8192",
    // Every program that uses mpif.h passes buffers of several types to one call.
    "-Wno-incompatible-implicit-interfaces",
];

/// An installed flang.
pub(super) struct Flang {
    home: PathBuf,
}

impl Flang {
    fn entry_name() -> String {
        format!(
            "flang-{VERSION}-{ARCH}-{OS}-{}",
            store::key((NOTING, MODULES))
        )
    }

    /// Takes it from the conda packages in `sources`, or else from the user's mirror.
    pub(super) fn install(zig: &Zig, sources: Option<&Path>) -> Result<()> {
        ensure!(
            (ARCH, OS) == ("x86_64", "linux"),
            "flang {VERSION} is packaged only for Linux on x86-64\n\
             help: compile there; the .wasm file runs on any machine"
        );
        let store = Store::data()?;
        store.entry(&Self::entry_name(), |folder| {
            let workspace = store.workspace()?;
            let prefix = workspace.path().join("prefix");
            progress::while_showing("Downloading the Fortran compiler", || {
                create(&prefix, sources)
            })
            .context("cannot install the Fortran compiler")?;
            let record = prefix.join(format!("conda-meta/flang-{VERSION}-{BUILD}.json"));
            let record: serde_json::Value = serde_json::from_slice(&fs::read(record)?)?;
            let found = &record["sha256"];
            ensure!(
                found == SHA256,
                "flang's package has the SHA-256 {found}, not {SHA256}"
            );
            keep_what_runs(&prefix.canonicalize()?, folder)?;
            let flang = Self {
                home: folder.to_owned(),
            };
            flang.build_modules(&super::runtime::patched_source(sources)?)?;
            build_noting(zig, workspace.path(), folder)
        })?;
        Ok(())
    }

    pub(super) fn find() -> Result<Self> {
        let home = Store::data()?.find(&Self::entry_name());
        Ok(Self {
            home: home.context(NOT_SET_UP)?,
        })
    }

    /// The one place where it looks for intrinsic modules.
    pub(super) fn modules(&self) -> PathBuf {
        self.home.join("include/flang")
    }

    /// The packaged ones are for x86-64, and have a kind that the other targets lack.
    fn build_modules(&self, llvm: &Path) -> Result<()> {
        fs::create_dir_all(self.modules())?;
        MODULES.iter().try_for_each(|name| {
            let mut front_end = self.command(None);
            front_end
                .args(["-fsyntax-only", "-cpp", "-w", "-J"])
                .arg(self.modules());
            run_quietly(front_end.arg(llvm.join(format!("flang/module/{name}.f90"))))
        })
    }

    /// The front end. It adds the files that it opens to `log`.
    pub(super) fn command(&self, log: Option<&Path>) -> Command {
        let mut command = Command::new("env");
        if let Some(log) = log {
            let mut setting = std::ffi::OsString::from("WASMPI_OPENED=");
            setting.push(log);
            // It is found beside flang's own libraries. A path could have a space, which would split it.
            command.arg("LD_PRELOAD=libnoting.so").arg(setting);
        }
        command.arg(self.home.join("bin/flang")).args(FLAGS);
        command
    }

    /// Of what decides the code that it makes.
    pub(super) fn key() -> String {
        store::key((VERSION, FLAGS, super::retarget::SOURCES))
    }
}

/// Makes `command` write the IR of `source` to `unit`.
pub(super) fn emitting<'a>(
    command: &'a mut Command,
    source: &Path,
    unit: &Path,
) -> &'a mut Command {
    command.arg("-emit-llvm").arg(source).arg("-o").arg(unit)
}

pub(super) fn log(session: &Session) -> PathBuf {
    session.temporary("opened")
}

/// The files that flang has opened for reading in a confined `session` since the last call, other than
/// the session's own.
pub(in crate::compile) fn opened_files(session: &Session) -> Result<Vec<PathBuf>> {
    let noted = fs::read(log(session)).context("flang did not say which files it reads")?;
    fs::remove_file(log(session))?;
    let paths = noted
        .split(|byte| *byte == 0)
        .filter(|path| !path.is_empty());
    let paths = paths.map(|path| PathBuf::from(platform::os_string(path.to_vec())));
    let own = session.temporary("modules");
    // It draws the names of its temporary files from there.
    let is_own = |path: &PathBuf| path.parent() == Some(&own) || path == Path::new("/dev/urandom");
    Ok(paths.filter(|path| !is_own(path)).collect())
}

fn create(prefix: &Path, sources: Option<&Path>) -> Result<()> {
    let Some(installer) = INSTALLERS.iter().find_map(|name| which::which(name).ok()) else {
        bail!(
            "it takes micromamba, mamba or conda on the PATH\n\
             help: `wasmpi setup --from FILE` takes none of them"
        );
    };
    let mut command = Command::new(installer);
    command
        .args(["create", "--yes", "--quiet", "--prefix"])
        .arg(prefix);
    let Some(folder) = sources else {
        command.args(["--override-channels", "--channel", "conda-forge"]);
        return run_quietly(command.arg(format!("flang={VERSION}={BUILD}")));
    };
    let (folder, own) = (
        path::absolute(folder)?,
        format!("flang-{VERSION}-{BUILD}.conda"),
    );
    ensure!(
        folder.join(&own).is_file(),
        "{} does not have conda-forge's {own}, which goes there with the packages that it depends on",
        folder.display()
    );
    let mut packages = tree::files(&folder)?;
    packages.retain(|file| file.extension().is_some_and(|ending| ending == "conda"));
    run_quietly(
        command
            .arg("--offline")
            .args(packages.iter().map(|file| folder.join(file))),
    )
}

/// That is less than half of the packages.
fn keep_what_runs(prefix: &Path, home: &Path) -> Result<()> {
    let flang = prefix.join("bin/flang");
    let loaded = Command::new(&flang)
        .env("LD_TRACE_LOADED_OBJECTS", "1")
        .output()?;
    for line in String::from_utf8_lossy(&loaded.stdout).lines() {
        let library = line.trim().split_once(" => ");
        if let Some((name, _)) = library.filter(|(_, path)| Path::new(path).starts_with(prefix)) {
            tree::copy(&prefix.join("lib").join(name), &home.join("lib").join(name))?;
        }
    }
    tree::copy(&flang, &home.join("bin/flang"))
}

fn build_noting(zig: &Zig, workspace: &Path, home: &Path) -> Result<()> {
    let object = zig.native_object("noting", NOTING, workspace, &["-fPIC"])?;
    let mut linker = zig.tool("ld.lld");
    run_quietly(
        linker
            .arg("-shared")
            .arg(object)
            .arg("-o")
            .arg(home.join("lib/libnoting.so")),
    )
}
