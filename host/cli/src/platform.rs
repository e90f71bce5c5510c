//! Everything that the command asks of the operating system beyond portable `std`.

use std::{
    env,
    ffi::OsString,
    fs::{self, DirBuilder, Metadata, Permissions},
    io,
    os::unix::ffi::OsStringExt,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
};

use anyhow::{Context, Result};

pub(crate) use std::os::unix::fs::symlink;

pub(crate) fn host_name() -> String {
    let system = rustix::system::uname();
    system.nodename().to_string_lossy().into_owned()
}

/// This binary, under the name `wasmpi` even if it was called as `mpirun`.
pub(crate) fn own_path() -> Result<PathBuf> {
    let path = env::current_exe().and_then(fs::canonicalize);
    path.context("cannot find wasmpi's own file")
}

pub(crate) fn os_string(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

pub(crate) fn is_same_file(first: &Metadata, second: &Metadata) -> bool {
    (first.dev(), first.ino()) == (second.dev(), second.ino())
}

/// Creates `path` and its parents, for this user alone.
pub(crate) fn create_private_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Writes a script that runs the shell words `command` with the script's arguments.
pub(crate) fn write_forwarding_script(path: &Path, command: &str) -> io::Result<()> {
    fs::write(path, format!("#!/bin/sh\nexec {command} \"$@\"\n"))?;
    fs::set_permissions(path, Permissions::from_mode(0o755))
}

/// Writes an executable file. Whoever is reading an old one at that path keeps it, and a device
/// stays one.
pub(crate) fn replace_program(path: &Path, contents: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|old| !old.is_file()) {
        return fs::write(path, contents);
    }
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o777));
    let mut file = builder.tempfile_in(std::path::absolute(path)?.with_file_name(""))?;
    io::Write::write_all(&mut file, contents)?;
    file.persist(path)?;
    Ok(())
}

/// The bytes that `ulimit -f` allows a file.
pub(crate) fn file_size_limit() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::Fsize).current
}

pub(crate) fn ended_for_file_size(status: ExitStatus) -> bool {
    status.signal() == Some(rustix::process::Signal::XFSZ.as_raw())
}

/// What a process and each of its children may use.
pub(crate) struct ResourceLimits {
    pub(crate) memory_bytes: u64,
    pub(crate) file_bytes: u64,
    pub(crate) processor_seconds: u64,
}

/// The program and arguments of `command`, to be run under `limits` and to leave no core file.
pub(crate) fn limited(command: &Command, limits: &ResourceLimits) -> Command {
    // `ulimit` fails only when a limit is lower already.
    let script = format!(
        "{{ ulimit -c 0; ulimit -v {}; ulimit -f {}; ulimit -t {}; }} 2>/dev/null; exec \"$@\"",
        limits.memory_bytes / 1024,
        limits.file_bytes / 512,
        limits.processor_seconds,
    );
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &script, "sh"]);
    shell.arg(command.get_program()).args(command.get_args());
    shell
}
