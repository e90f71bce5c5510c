//! A temporary folder of files, as a user's project would be.

use std::{
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{Execute, Finished, binary, guests::hash_of, target_directory};

/// A folder that is removed when this is dropped. Its path has a space in it.
pub struct Project(tempfile::TempDir);

impl Project {
    /// A folder with these files, each a relative path and its text.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::TempDir::with_prefix("a project ").unwrap());
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    /// An empty folder that is at the same place in every run with this target directory, so that
    /// what Cargo builds from it replaces what it built the last time.
    pub fn recurring(name: &str) -> Self {
        let name = format!("a project {:016x}", hash_of((name, target_directory())));
        // A run that was interrupted has left it.
        let _ = fs::remove_dir_all(env::temp_dir().join(&name));
        let mut folder = tempfile::Builder::new();
        Self(folder.prefix(&name).rand_bytes(0).tempdir().unwrap())
    }

    /// The path of `name` in the folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and any folders that lead to it.
    pub fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// A command that starts in the folder, with its `bin` and `wasmpi` first on the `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let ours = [self.path("bin"), binary().parent().unwrap().to_owned()];
        let usual = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(ours.into_iter().chain(env::split_paths(&usual)));
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("PATH", path.unwrap());
        command
    }

    /// Runs a shell script as [`command`](Self::command) does, until a line of it fails.
    #[track_caller]
    pub fn shell(&self, script: &str) -> Finished {
        self.command("sh").args(["-ec", script]).finish()
    }
}
