//! Finds the program that a rank wants to start: one of the command line, or a file that it may read.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use parking_lot::{Mutex, RwLock};
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};
use wasmpi_engine::Refusal;

use super::{Command, Job, cannot_spawn};
use crate::load::Program;
use crate::wasi::{GuestPath, OpenOptions};

/// Compiled code stays until the job ends, and a guest can write any number of programs.
const MOST_PROGRAMS: usize = 256;

/// Where to look for a command's program, and where to run it.
#[derive(Deserialize, Serialize)]
pub(in crate::job) struct Lookup {
    program: String,
    /// The parent's working folder, unless that is still the job's.
    folder: Option<OsString>,
    path: Option<String>,
    wdir: Option<String>,
}

impl Lookup {
    pub(super) fn new(command: &Command, folder: Option<OsString>) -> Self {
        Self {
            program: command.program.clone(),
            folder,
            path: command.hint("path"),
            wdir: command.hint("wdir"),
        }
    }
}

#[derive(Deserialize, Serialize)]
pub(in crate::job) struct Found {
    /// Among the programs of its node: those of the command line, and then the others.
    pub(super) index: usize,
    pub(super) is_64_bit: bool,
    pub(super) folder: Option<OsString>,
}

/// Tells a file from others, and from what it was before a change.
type Version = (u64, u64, u64, i64, i64);

/// The programs that have been read from files.
#[derive(Default)]
pub(super) struct Loaded {
    programs: RwLock<Vec<(Version, &'static Program)>>,
    /// Held while one is compiled, so that none is compiled twice.
    compiling: Mutex<()>,
}

impl Job {
    pub(super) fn program(&'static self, index: usize) -> Option<&'static Program> {
        let loaded = || {
            Some(
                self.spawner
                    .loaded
                    .programs
                    .read()
                    .get(index - self.programs.len())?
                    .1,
            )
        };
        self.programs.get(index).or_else(loaded)
    }

    pub(super) fn load(&'static self, lookup: &Lookup) -> Result<Found, Refusal> {
        let refuse = |name: &str, cause: &str| {
            let node = self
                .plan
                .cluster
                .map(|_| format!("on {}, ", self.plan.node_name));
            cannot_spawn(format!("{}{name:?} {cause}", node.unwrap_or_default()))
        };
        let base = (lookup.folder.as_deref()).map_or(self.files.working_folder(), Path::new);
        let wdir = lookup.wdir.as_deref().map(|wdir| {
            let cause = "is not a folder that ranks can see; grant it with --dir";
            self.folder(base, wdir).ok_or_else(|| refuse(wdir, cause))
        });
        let wdir = wdir.transpose()?;
        let searched = lookup.path.iter().flat_map(|path| path.split(':'));
        let searched = searched.filter(|_| !lookup.program.contains('/'));
        let folders = searched
            .map(|folder| base.join(folder))
            .chain([base.to_owned()]);
        let paths = Vec::from_iter(
            (folders.chain(wdir.clone()))
                .filter_map(|folder| GuestPath::new(&folder, lookup.program.as_bytes()).ok()),
        );
        let index = match self.named_program(&lookup.program, &paths) {
            Some(index) => index,
            None => self
                .read_program(&paths)
                .map_err(|cause| refuse(&lookup.program, &cause))?,
        };
        Ok(Found {
            index,
            is_64_bit: self.program(index).is_some_and(|program| program.is_64_bit),
            folder: wdir.map(Into::into).or_else(|| lookup.folder.clone()),
        })
    }

    fn folder(&self, base: &Path, name: &str) -> Option<PathBuf> {
        let path = GuestPath::new(base, name.as_bytes()).ok()?;
        let is_folder = path.absolute == base
            || self.files.status(&path, true).ok()?.kind == FileType::Directory;
        is_folder.then_some(path.absolute)
    }

    /// A program of the command line. `worker` also names `worker.c` and `worker.wasm`.
    fn named_program(&self, name: &str, paths: &[GuestPath]) -> Option<usize> {
        let position = |spell: fn(&Path) -> PathBuf| {
            self.plan.applications.iter().position(|application| {
                let given = spell(Path::new(&application.arguments[0]));
                let own = GuestPath::new(self.files.working_folder(), given.as_os_str().as_bytes());
                given == Path::new(name)
                    || own.is_ok_and(|own| paths.iter().any(|path| path.absolute == own.absolute))
            })
        };
        let is_command = |program: &Program| program.resources.has_command(name);
        position(Path::to_owned)
            .or_else(|| position(|given| given.with_extension("")))
            .or_else(|| self.programs.iter().position(is_command))
    }

    fn read_program(&'static self, paths: &[GuestPath]) -> Result<usize, String> {
        let options = OpenOptions {
            read: true,
            // Opening a pipe must not wait for its other end.
            nonblocking: true,
            ..OpenOptions::default()
        };
        // A file that is not granted gets the same words as one that is not there.
        let file = (paths
            .iter()
            .find_map(|path| self.files.open(path, options).ok()))
        .ok_or(
            "is neither a program of the command line nor a file that ranks may read; \
             add `: -n 0 PROGRAM`, or grant its folder with --dir-ro",
        )?;
        let unreadable = |error| format!("cannot be read: {error}");
        let file = file.duplicate().map_err(unreadable)?;
        let about = file.metadata().map_err(unreadable)?;
        let version = (
            about.dev(),
            about.ino(),
            about.size(),
            about.ctime(),
            about.ctime_nsec(),
        );
        let Loaded {
            programs,
            compiling,
        } = &self.spawner.loaded;
        let known = || {
            let place = programs
                .read()
                .iter()
                .position(|(known, _)| *known == version)?;
            Some(self.programs.len() + place)
        };
        if let Some(index) = known() {
            return Ok(index);
        }
        let _compiling = compiling.lock();
        if let Some(index) = known() {
            return Ok(index);
        }
        if programs.read().len() == MOST_PROGRAMS {
            return Err(format!(
                "is one too many: a node loads at most {MOST_PROGRAMS} files"
            ));
        }
        let program = self.programs[0].load_beside(file, self.plan)?;
        let mut programs = programs.write();
        programs.push((version, Box::leak(Box::new(program))));
        Ok(self.programs.len() + programs.len() - 1)
    }
}
