//! Finds the grant for a path, or refuses it.
//!
//! Programs seldom check whether a file opened, so a refusal that only set `errno` would become a
//! wrong answer with status 0. One that can matter stops the job instead.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::io::Errno;

use super::grants::Grant;
use super::{Files, GuestPath, temporary};
use crate::limits::Limit;
use crate::plan::Ungranted;
use crate::wasi::error::{Error, Result};

/// What a guest is about to do with a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    Read,
    /// Remove it, or change its mode or times. That comes to nothing if it is not there.
    Change,
    Write,
    /// Make it anew for the time of the job, as `mkstemp` and `mkdtemp` do.
    MakeTemporary,
}

impl Files {
    /// Where ranks start.
    pub(crate) fn working_folder(&self) -> &Path {
        &self.grants.working_folder
    }

    /// Does `operation` on a granted directory and the way from there to `path`. It must resolve
    /// that beneath the directory. `follows` says whether it follows a final symbolic link.
    pub(super) fn at<'a, T>(
        &'a self,
        path: &GuestPath,
        intent: Intent,
        follows: bool,
        operation: impl Fn(&'a Grant, &Path) -> Result<io::Result<T>>,
    ) -> Result<T> {
        let attempt = |grant: &'a Grant, rest: &Path| {
            if intent != Intent::Read && !grant.is_writable {
                return Err(self.refuse_change(path, intent, grant, rest));
            }
            operation(grant, rest)
        };
        let (grant, name) = self.grant_for(path, intent)?;
        match attempt(grant, &path.beneath(name))? {
            Err(error) if leads_out(&error) => {}
            outcome => return Ok(outcome?),
        }
        // A symbolic link of the user's may lead to another grant, or back into this one.
        let target = link_target(&grant.host.join(path.plainly_beneath(name)), follows);
        match self.grants.holding(&target) {
            Some((grant, rest)) => Ok(attempt(grant, &Path::new(".").join(rest))??),
            None => Err(self.stop(path, intent, "where a symbolic link leads out of what is granted", {
                let option = option_for(intent);
                format!("grant the folder that the link leads to with {option}, or everything with --trust")
            })),
        }
    }

    fn grant_for(&self, path: &GuestPath, intent: Intent) -> Result<(&Grant, &Path)> {
        let temporary_folder = Path::new(temporary::FOLDER);
        if let Some(grant) = self.temporary.holding(&path.absolute) {
            return Ok((grant, temporary_folder));
        }
        let covering = self.grants.covering(&path.absolute);
        if intent == Intent::MakeTemporary
            && path.absolute.parent() == Some(temporary_folder)
            && covering.is_none_or(|(grant, _)| !grant.is_writable)
        {
            let grant = self.unless_frozen(|| Ok(self.temporary.make()?))?;
            return Ok((grant, temporary_folder));
        }
        covering.ok_or_else(|| self.refuse(path, intent))
    }

    /// Whether `path` is no more than a step on the way to what guests may see.
    pub(super) fn is_passage(&self, path: &GuestPath) -> bool {
        let path = &*path.absolute;
        self.grants.covering(path).is_none()
            && (self.grants.lie_beneath(path)
                || [temporary::FOLDER, "/dev"].map(Path::new).contains(&path))
    }

    fn refuse(&self, path: &GuestPath, intent: Intent) -> Error {
        if self.ungranted == Ungranted::Fail {
            return Errno::NOENT.into();
        }
        let local = self.in_host_folder(path);
        let writes = matches!(intent, Intent::Write | Intent::MakeTemporary);
        if writes || (local.as_ref()).is_some_and(|local| local.symlink_metadata().is_ok()) {
            return self.stop(
                path,
                intent,
                "which was not granted",
                self.remedy(path, intent),
            );
        }
        if local.is_none() {
            *self.hidden.lock() = Some(path.clone());
        }
        Errno::NOENT.into()
    }

    fn refuse_change(&self, path: &GuestPath, intent: Intent, grant: &Grant, rest: &Path) -> Error {
        let follow = cap_primitives::fs::FollowSymlinks::No;
        if intent == Intent::Change
            && let Err(error) = cap_primitives::fs::stat(&grant.folder, rest, follow)
        {
            return error.into();
        }
        let help = format!(
            "grant {} with --dir in place of --dir-ro",
            grant.given.display()
        );
        self.stop(path, intent, "which was granted only for reading", help)
    }

    fn stop(&self, path: &GuestPath, intent: Intent, reason: &str, help: String) -> Error {
        if self.ungranted == Ungranted::Fail {
            return Errno::ACCESS.into();
        }
        let verb = match intent {
            Intent::Read => "read",
            Intent::Change => "change",
            Intent::Write | Intent::MakeTemporary => "write",
        };
        Error::from(Limit::File {
            attempt: format!("tried to {verb} {}, {reason}", path.given.display()),
            help: format!("{help}; with --no-files the call fails and the program goes on"),
        })
    }

    fn remedy(&self, path: &GuestPath, intent: Intent) -> String {
        let parent = path
            .given
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty());
        let folder = match self.in_host_folder(path) {
            Some(_) => Path::new("."),
            None => parent.or(path.absolute.parent()).unwrap_or(&path.absolute),
        };
        format!(
            "allow it with `{} {}`",
            option_for(intent),
            folder.display()
        )
    }

    /// What `path` would be on the host, if that is under the folder where the job was started.
    fn in_host_folder(&self, path: &GuestPath) -> Option<PathBuf> {
        let (folder, seen) = (self.grants.host_folder.as_deref()?, self.working_folder());
        let names = [seen, folder]
            .into_iter()
            .chain(self.grants.shell_folder.as_deref());
        // Everything is under the root, where a container starts.
        let mut names = names.filter(|name| name.parent().is_some() || path.given.is_relative());
        names.find_map(|name| {
            // If guests know the folder by another name, `..` leads back to it only by a true one.
            let truly = path.moved(seen, name);
            let mut readings = [&path.absolute].into_iter().chain(&truly);
            readings.find_map(|whole| Some(folder.join(whole.strip_prefix(name).ok()?)))
        })
    }

    /// For a job that failed by itself: what it may have missed.
    pub(crate) fn note_on_hidden_path(&self) -> Option<String> {
        let path = self.hidden.lock().take()?;
        Some(format!(
            "the program looked for {}, which it cannot see; if it needs that, {}",
            path.given.display(),
            self.remedy(&path, Intent::Read)
        ))
    }

    /// A path that a guest gave from its one preopened directory. WASI's C library knows no working
    /// folder and drops the first slash, so `data/x` may have been `/data/x`.
    pub(crate) fn guess_path(&self, given: &[u8]) -> Result<GuestPath> {
        let relative = GuestPath::new(self.working_folder(), given)?;
        let absolute = GuestPath::new(Path::new("/"), &[b"/", given].concat())?;
        let mut names = relative.given.iter();
        let first = names.next().filter(|first| *first != ".." && *first != ".");
        let Some(first) = first else {
            return Ok(relative);
        };
        let grant = self
            .grants
            .covering(&absolute.absolute)
            .map(|(grant, _)| grant);
        if grant.is_some_and(|grant| grant.given.is_absolute() && grant.given.parent().is_some()) {
            return Ok(absolute);
        }
        let start = self.working_folder().join(first);
        let has_start = || match self.grants.covering(&start) {
            Some((grant, name)) => start
                .strip_prefix(name)
                .is_ok_and(|rest| fs::exists(grant.host.join(rest)).unwrap_or(true)),
            None => self.grants.lie_beneath(&start),
        };
        let is_plausible = grant.is_some()
            || self.in_host_folder(&absolute).is_some()
            || first == "tmp" && self.grants.covering(&start).is_none();
        Ok(
            match names.next().is_some() && is_plausible && !has_start() {
                true => absolute,
                false => relative,
            },
        )
    }
}

fn option_for(intent: Intent) -> &'static str {
    match intent {
        Intent::Read => "--dir-ro",
        _ => "--dir",
    }
}

/// How `cap_primitives` says that a path does not stay beneath its directory.
fn leads_out(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}

/// A path of the host with the symbolic links worked out, as far as it exists.
fn link_target(path: &Path, follows: bool) -> PathBuf {
    let mut known = path.ancestors().skip(usize::from(!follows));
    let target = known.find_map(|start| {
        let mut target = start.canonicalize().ok()?;
        target.extend(path.strip_prefix(start).ok()?);
        Some(target)
    });
    target.unwrap_or_default()
}
