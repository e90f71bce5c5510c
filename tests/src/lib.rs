//! What the end-to-end tests share: building guests, running the `wasmpi` binary under a timeout,
//! and asserting on what it did. Anything unexpected panics with the command and its output.
//!
//! ```no_run
//! use wasmpi_tests::{example, run};
//!
//! run(4, example("ring.c")).option("--tag-output").finish().assert_ok();
//! ```
//!
//! `WASMPI_TEST_COMMAND` replaces the binary in [`run`], [`check`] and [`launcher`] by a command
//! prefix, such as an emulator and a cross-built binary. Guests are always built by [`binary`].

mod finished;
mod guests;
mod job;
mod process;
mod project;

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

pub use finished::Finished;
pub use guests::{
    compiled, example, guest, guest_from_source, narrow_guest, rust_guest, wat_guest,
};
pub use job::{Job, check, run, simulate};
pub use process::{Execute, Running};
pub use project::Project;

/// The root of the repository.
pub fn root() -> &'static Path {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    tests.parent().expect("the tests are inside the workspace")
}

/// Cargo's target directory.
pub fn target_directory() -> PathBuf {
    let binary = binary();
    let target = binary.ancestors().nth(2);
    target.expect("the binary is in TARGET/PROFILE").to_owned()
}

/// The `wasmpi` binary of the same profile as this test.
pub fn binary() -> PathBuf {
    let test = env::current_exe().expect("a test knows its own path");
    let profile = test.ancestors().nth(2);
    let binary = profile
        .expect("a test is in TARGET/PROFILE/deps")
        .join("wasmpi");
    assert!(
        binary.exists(),
        "{} is missing: run `cargo build --workspace --bin wasmpi`",
        binary.display()
    );
    binary
}

/// The native binary, with no arguments yet.
pub fn wasmpi() -> Command {
    Command::new(binary())
}

/// The command that starts jobs, with no subcommand yet: `WASMPI_TEST_COMMAND`, split at white
/// space, or else the native binary.
pub fn launcher() -> Command {
    let Ok(prefix) = env::var("WASMPI_TEST_COMMAND") else {
        return wasmpi();
    };
    let mut words = prefix.split_whitespace();
    let mut command = Command::new(words.next().expect("WASMPI_TEST_COMMAND names a program"));
    command.args(words);
    command
}

/// Where `cargo xtask setup` installed the tool `name`, such as `mpich`.
pub fn tool(name: &str) -> PathBuf {
    let path = target_directory().join("tools").join(name);
    assert!(
        path.exists(),
        "{} is missing: run `cargo xtask setup`",
        path.display()
    );
    path
}

/// The `mpiexec` of the MPICH in `prefix`, held to this machine, whose library also serves as the
/// site's MPI.
pub fn mpiexec_in(prefix: &Path) -> Command {
    let mut mpiexec = Command::new(prefix.join("bin/mpiexec"));
    mpiexec.args(["-launcher", "fork", "-localhost", "127.0.0.1"]);
    mpiexec.envs(site_mpi_in(prefix));
    mpiexec
}

/// The variables that make `--transport mpi` use the MPICH in `prefix`, over shared memory.
pub fn site_mpi_in(prefix: &Path) -> [(&'static str, PathBuf); 2] {
    [
        ("WASMPI_MPI_LIBRARY", prefix.join("lib/libmpi_abi.so.1")),
        ("UCX_TLS", "sm,self".into()),
    ]
}
