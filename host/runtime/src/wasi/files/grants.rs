//! The tree that guests see: the granted directories under their names, and the working folder.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use cap_primitives::ambient_authority;
use cap_primitives::fs::open_ambient_dir;

use super::path::without_dots;
use crate::job::Cause;
use crate::plan::Directory;

/// What guests call the working folder when they are not to learn its name.
const DISGUISED_WORKING_FOLDER: &str = "/wasmpi";

pub(super) struct Grant {
    /// Opened once for all ranks.
    pub(super) folder: fs::File,
    /// Where it is on the host, with no symbolic link on the way.
    pub(super) host: PathBuf,
    /// The absolute paths by which guests reach it.
    pub(super) names: Vec<PathBuf>,
    /// Its name for guests on the command line.
    pub(super) given: PathBuf,
    pub(super) is_writable: bool,
    pub(super) is_temporary: bool,
}

pub(super) struct Grants {
    all: Vec<Grant>,
    /// Where ranks start, as they see it.
    pub(super) working_folder: PathBuf,
    /// Where the job was started, unless that is gone.
    pub(super) host_folder: Option<PathBuf>,
    /// The same as `$PWD` has it, with the symbolic links by which the user came there.
    pub(super) shell_folder: Option<PathBuf>,
}

impl Grants {
    pub(super) fn open(directories: &[Directory]) -> Result<Self, Cause> {
        let host_folder = env::current_dir().ok();
        let shell_folder = env::var_os("PWD").map(PathBuf::from);
        let shell_folder = shell_folder.filter(|at| at.canonicalize().ok() == host_folder);
        let working_folder = working_folder(directories, host_folder.as_deref());
        let is_true = host_folder.as_ref() == Some(&working_folder);
        let open = |directory: &Directory| -> io::Result<Grant> {
            let given = PathBuf::from(&directory.guest);
            let host = directory.host.canonicalize()?;
            let mut names = vec![without_dots(&working_folder.join(&given))];
            if is_true && !is_renamed(directory) {
                let logical = (shell_folder.as_ref()).map(|at| without_dots(&at.join(&given)));
                let is_alias = |name: &PathBuf| name.canonicalize().is_ok_and(|real| real == host);
                names.extend(logical.filter(|name| *name != names[0] && is_alias(name)));
                names.push(host.clone());
            }
            Ok(Grant {
                folder: open_ambient_dir(&host, ambient_authority())?,
                host,
                names,
                given,
                is_writable: directory.writable,
                is_temporary: false,
            })
        };
        let all = directories.iter().map(|directory| {
            open(directory).map_err(|error| {
                let path = directory.host.display();
                Cause::Launch(format!("cannot open the directory {path}: {error}"))
            })
        });
        Ok(Self {
            all: all.collect::<Result<_, _>>()?,
            working_folder,
            host_folder,
            shell_folder,
        })
    }

    /// The innermost grant that a guest's absolute path is in, and its name there.
    pub(super) fn covering(&self, path: &Path) -> Option<(&Grant, &Path)> {
        let covering = self.named().filter(|(_, name)| path.starts_with(name));
        covering.max_by_key(|(_, name)| name.as_os_str().len())
    }

    /// The innermost grant that a path of the host is in, and the way from there.
    pub(super) fn holding<'a>(&self, path: &'a Path) -> Option<(&Grant, &'a Path)> {
        let grants = self.all.iter();
        let holding =
            grants.filter_map(|grant| Some((grant, path.strip_prefix(&grant.host).ok()?)));
        holding.max_by_key(|(grant, _)| grant.host.as_os_str().len())
    }

    /// Whether a guest has to pass through `path` to reach a grant or its working folder.
    pub(super) fn lie_beneath(&self, path: &Path) -> bool {
        self.working_folder.starts_with(path)
            || self.named().any(|(_, name)| name.starts_with(path))
    }

    fn named(&self) -> impl Iterator<Item = (&Grant, &Path)> {
        (self.all.iter()).flat_map(|grant| grant.names.iter().map(move |name| (grant, &**name)))
    }
}

fn is_renamed(directory: &Directory) -> bool {
    directory.host != Path::new(&directory.guest)
}

/// It has its true name once a directory is granted under its own, unless another takes its place.
fn working_folder(directories: &[Directory], host_folder: Option<&Path>) -> PathBuf {
    let is_given = |name: &str| {
        let mut renamed = directories.iter().filter(|directory| is_renamed(directory));
        renamed.any(|directory| Path::new(&directory.guest) == Path::new(name))
    };
    match host_folder {
        _ if is_given("/") => "/".into(),
        Some(folder) if !is_given(".") && !directories.iter().all(is_renamed) => folder.into(),
        _ => DISGUISED_WORKING_FOLDER.into(),
    }
}
