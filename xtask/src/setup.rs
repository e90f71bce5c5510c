//! Installs what the tasks need: into `target/tools`, but for system packages and the C compiler.
//! Each function returns at once if its part is there.

mod javascript;
mod rust_guest;
mod sysroot;

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

pub(crate) use self::{javascript::javascript, rust_guest::guest_cargo, sysroot::sysroot};
use crate::shell::{self, Run};

const TEST_PACKAGES: &[&str] = &[
    "cmake",
    "make",
    "autoconf",
    "automake",
    "libtool",
    "meson",
    // `script`, which gives a command a terminal.
    "bsdutils",
    // The timeline's page is tested in it.
    "chromium",
    // `wasmpi debug` is tested with it.
    "gdb",
    // `ps`, which tells a job's memory.
    "procps",
    // Clusters: a real Slurm, and hosts made of network namespaces.
    "slurmctld",
    "slurmd",
    "slurm-client",
    "munge",
    "iproute2",
    // Real compilers for the machines that `--machine` describes, and an emulator to run their code.
    "gcc",
    "libc6-dev",
    "gcc-aarch64-linux-gnu",
    "libc6-dev-arm64-cross",
    "gcc-mips-linux-gnu",
    "libc6-dev-mips-cross",
    "gcc-s390x-linux-gnu",
    "libc6-dev-s390x-cross",
    "qemu-user",
];
/// Fortitude lints Fortran. mpi4py and NumPy are here for their types.
const PYTHON_PACKAGES: &[&str] = &[
    "componentize-py",
    "fortitude-lint==0.10.0",
    "mpi4py==4.1.2",
    "mypy",
    "numpy==2.4.6",
    "ruff",
];

/// Everything that `cargo test --workspace` needs.
pub(crate) fn everything() -> Result<()> {
    debian(TEST_PACKAGES)?;
    mpich()?;
    python()?;
    javascript("node")?;
    guest_cargo()?;
    shell::command(wasmpi()?)
        .args(["setup", "--fortran", "--python"])
        .run()
}

/// Builds the development binary, installs its C compiler, and returns the binary's path.
pub(crate) fn wasmpi() -> Result<PathBuf> {
    // With the whole workspace selected, dependencies get the features that the tests build them with.
    shell::cargo("build --locked --workspace --bin wasmpi").run()?;
    let binary = shell::target_directory().join("debug/wasmpi");
    shell::command(&binary).arg("setup").run()?;
    Ok(binary)
}

/// The prefix of MPICH, which also has the standard ABI's header and library.
pub(crate) fn mpich() -> Result<PathBuf> {
    conda("mpich", &["mpich=5.0.2"])
}

/// A virtual environment with the Python tools.
pub(crate) fn python() -> Result<PathBuf> {
    tool("python", &PYTHON_PACKAGES.join(" "), |folder| {
        let mut venv = shell::command("python3");
        venv.args(["-m", "venv"]).arg(folder).run()?;
        let mut pip = shell::command(folder.join("bin/pip"));
        pip.args(["install", "--quiet"]).args(PYTHON_PACKAGES).run()
    })
}

/// Installs the Debian `packages` that are missing.
pub(crate) fn debian(packages: &[&str]) -> Result<()> {
    let mut query = shell::command("dpkg-query");
    let listing = query
        .args(["--show", "--showformat=${db:Status-Status} ${Package}\n"])
        .read()
        .with_context(|| format!("this task needs Debian's {}", packages.join(", ")))?;
    let is_installed = |package: &&&str| {
        let mut lines = listing.lines();
        lines.any(|line| line.strip_prefix("installed ") == Some(**package))
    };
    let missing: Vec<_> = packages.iter().filter(|p| !is_installed(p)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let is_root = shell::command("id").arg("-u").read()? == "0";
    let apt = || {
        let mut apt = shell::command(if is_root { "env" } else { "sudo" });
        apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
        apt
    };
    apt().arg("update").run()?;
    let install = ["install", "--yes", "--no-install-recommends"];
    apt().args(install).args(missing).run()
}

/// A prefix called `name` with these conda-forge `packages`.
pub(crate) fn conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    tool(name, &packages.join(" "), |prefix| {
        let installer = conda_installer().with_context(|| {
            format!("installing {name} takes micromamba, mamba or conda on the PATH")
        })?;
        let mut create = shell::command(installer);
        create.args(["create", "--quiet", "--yes", "--override-channels"]);
        create.args(["--channel", "conda-forge", "--prefix"]);
        create.arg(prefix).args(packages).run()
    })
}

fn conda_installer() -> Option<PathBuf> {
    let mut names = ["micromamba", "mamba", "conda"].into_iter();
    names.find_map(|name| which::which(name).ok())
}

/// The folder `target/tools/NAME`, which `install` makes unless it has done so for this `recipe`.
pub(crate) fn tool(
    name: &str,
    recipe: &str,
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let tools = tools_directory()?;
    let (folder, stamp) = (tools.join(name), tools.join(format!("{name}.recipe")));
    if folder.exists() && fs::read_to_string(&stamp).is_ok_and(|made| made == recipe) {
        return Ok(folder);
    }
    fs::write(&stamp, "")?;
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    install(&folder)?;
    fs::write(stamp, recipe)?;
    Ok(folder)
}

/// The shell script `target/tools/NAME`, written anew.
pub(crate) fn script(name: &str, body: &str) -> Result<PathBuf> {
    let path = tools_directory()?.join(name);
    fs::write(&path, format!("#!/bin/sh\n{body}"))?;
    fs::set_permissions(&path, Permissions::from_mode(0o755))?;
    Ok(path)
}

fn tools_directory() -> Result<PathBuf> {
    let tools = shell::target_directory().join("tools");
    fs::create_dir_all(&tools)?;
    Ok(tools)
}
