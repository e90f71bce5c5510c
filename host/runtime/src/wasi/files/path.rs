//! A path as a guest gives it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rustix::io::Errno;

use crate::wasi::error::Result;

/// Linux's `PATH_MAX`, less the final zero.
pub(crate) const LONGEST_PATH: usize = 4095;

#[derive(Clone)]
pub(crate) struct GuestPath {
    /// For messages.
    pub(super) given: PathBuf,
    joined: PathBuf,
    /// From the guest's root, without `.` or `..`. It alone chooses the grant.
    pub(crate) absolute: PathBuf,
}

impl GuestPath {
    /// `given`, starting from the absolute path `base`.
    pub(crate) fn new(base: &Path, given: &[u8]) -> Result<Self> {
        if given.is_empty() {
            return Err(Errno::NOENT.into());
        }
        if given.contains(&0) {
            return Err(Errno::INVAL.into());
        }
        let given = PathBuf::from(OsStr::from_bytes(given));
        let joined = base.join(&given);
        if joined.as_os_str().len() > LONGEST_PATH {
            return Err(Errno::NAMETOOLONG.into());
        }
        Ok(Self {
            given,
            absolute: without_dots(&joined),
            joined,
        })
    }

    /// The way to it from `folder`, which it is in. A `..` that stays inside is left to the system,
    /// which knows the symbolic links, and so is a final slash, which asks for a directory.
    pub(super) fn beneath(&self, folder: &Path) -> PathBuf {
        let literal = self.joined.strip_prefix(folder).ok();
        let rest = literal.filter(|rest| stays_inside(rest));
        let mut rest = rest.map_or_else(|| self.plainly_beneath(folder), Path::to_owned);
        let text = self.joined.as_os_str().as_bytes();
        if rest.as_os_str().is_empty() {
            rest.push(".");
        } else if text.ends_with(b"/") || text.ends_with(b"/.") {
            rest.push("");
        }
        rest
    }

    /// What `absolute` would be if the folder `from`, in which it starts, were `to`.
    pub(super) fn moved(&self, from: &Path, to: &Path) -> Option<PathBuf> {
        Some(without_dots(&to.join(self.joined.strip_prefix(from).ok()?)))
    }

    /// The same by its names alone, and empty for `folder` itself.
    pub(super) fn plainly_beneath(&self, folder: &Path) -> PathBuf {
        let names = self.absolute.components();
        names.skip(folder.components().count()).collect()
    }
}

/// An absolute path with `.` and `..` worked out by their names alone.
pub(super) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::from("/");
    for component in path.components() {
        match component {
            Component::Normal(name) => plain.push(name),
            Component::ParentDir => drop(plain.pop()),
            _ => {}
        }
    }
    plain
}

fn stays_inside(path: &Path) -> bool {
    let step = |depth: usize, component| match component {
        Component::ParentDir => depth.checked_sub(1),
        Component::CurDir => Some(depth),
        _ => Some(depth + 1),
    };
    path.components().try_fold(0, step).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_from_a_folder_keeps_what_only_the_system_can_judge() {
        for (given, rest) in [
            ("x", "x"),
            (".", "."),
            ("/a/b/", "."),
            ("d/", "d/"),
            ("link/../x", "link/../x"),
            ("../b/x", "x"),
            ("/../a/./b//x/y", "x/y"),
        ] {
            let path = GuestPath::new(Path::new("/a/b"), given.as_bytes()).unwrap();
            assert_eq!(path.beneath(Path::new("/a/b")).as_os_str(), rest, "{given}");
        }
    }
}
