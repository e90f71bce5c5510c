//! What a guest can do with a path.

use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::{ffi::OsStr, fs, io};

use cap_primitives::fs::{
    self as beneath, AccessModes, AccessType, DirBuilder, DirBuilderExt, FollowSymlinks,
    Permissions, PermissionsExt,
};
use rustix::fs::FileType;
use rustix::io::Errno;

use super::grants::Grant;
use super::open_options::follow;
use super::refusal::Intent;
use super::{Capacity, ENTRY_BYTES, File, Files, GuestPath, NewTime, OpenOptions, Status};
use crate::plan::Ungranted;
use crate::wasi::error::Result;

impl Files {
    pub(crate) fn open(&'static self, path: &GuestPath, options: OpenOptions) -> Result<File> {
        if options.directory && (options.create || options.truncate) {
            return Err(Errno::INVAL.into());
        }
        let intent = options.intent();
        self.most_open();
        let (file, grant) = self.at(path, intent, !options.no_follow, |grant, rest| {
            let open =
                || match self.is_trusted() && grant.is_writable && grant.host.parent().is_none() {
                    true => options.open_anywhere(&grant.folder, rest),
                    false => options.open_beneath(&grant.folder, rest),
                };
            let opened = match intent {
                Intent::Read => open(),
                _ => self.try_change(grant, u64::from(options.create) * ENTRY_BYTES, open)?,
            };
            Ok(opened.map(|file| (file, grant)))
        })?;
        let file = File::new(self, grant, self.admit(file)?, path, options)?;
        if options.directory && file.kind != FileType::Directory {
            return Err(Errno::NOTDIR.into());
        }
        Ok(file)
    }

    pub(crate) fn status(&self, path: &GuestPath, follows: bool) -> Result<Status> {
        if self.is_passage(path) {
            return Ok(Status::invented(FileType::Directory, 0o555, &path.absolute));
        }
        let found = self.at(path, Intent::Read, follows, |grant, rest| {
            Ok(beneath::stat(&grant.folder, rest, follow(follows)))
        })?;
        Ok(Status::of(&found))
    }

    /// Fails unless the guest could use `path` in all these ways.
    pub(crate) fn check_access(&self, path: &GuestPath, modes: AccessModes) -> Result<()> {
        if self.is_passage(path) {
            return (!modes.writable).then_some(()).ok_or(Errno::ACCESS.into());
        }
        self.at(path, Intent::Read, true, |grant, rest| {
            let access = AccessType::Access(modes);
            let allowed = beneath::access(&grant.folder, rest, access, FollowSymlinks::Yes);
            Ok(
                allowed.and_then(|()| match modes.writable && !grant.is_writable {
                    true => Err(Errno::ACCESS.into()),
                    false => Ok(()),
                }),
            )
        })
    }

    pub(crate) fn capacity(&self, path: &GuestPath) -> Result<Capacity> {
        if self.is_passage(path) {
            return Err(Errno::ACCESS.into());
        }
        let is_directory = self.status(path, true)?.kind == FileType::Directory;
        self.at(path, Intent::Read, true, |grant, rest| {
            let directory = rest.parent().filter(|_| !is_directory).unwrap_or(rest);
            let opened = beneath::open_dir(&grant.folder, &Path::new(".").join(directory));
            Ok(opened.and_then(|directory| Capacity::around(&directory, grant)))
        })
    }

    pub(crate) fn read_link(&self, path: &GuestPath) -> Result<Vec<u8>> {
        if self.is_passage(path) {
            return Err(Errno::INVAL.into());
        }
        let target = self.at(path, Intent::Read, false, |grant, rest| {
            Ok(beneath::read_link_contents(&grant.folder, rest))
        })?;
        Ok(target.into_os_string().into_vec())
    }

    pub(crate) fn make_directory(
        &self,
        path: &GuestPath,
        mode: u32,
        is_temporary: bool,
    ) -> Result<()> {
        // Programs make each directory of a path in turn, those that they may not change included.
        let covering = self.grants.covering(&path.absolute);
        let is_read_only = covering.is_some_and(|(grant, _)| !grant.is_writable);
        if self.is_passage(path) || is_read_only && self.status(path, false).is_ok() {
            return Err(Errno::EXIST.into());
        }
        let mut builder = DirBuilder::new();
        builder.mode(self.permissions(FileType::Directory, mode));
        let intent = if is_temporary {
            Intent::MakeTemporary
        } else {
            Intent::Write
        };
        let _shared = self.directories.read();
        self.change_at(path, intent, false, ENTRY_BYTES, |folder, rest| {
            beneath::create_dir(folder, rest, builder.options())
        })
    }

    pub(crate) fn remove_directory(&self, path: &GuestPath) -> Result<()> {
        self.change_at(path, Intent::Change, false, 0, |folder, rest| {
            beneath::remove_dir(folder, rest.components().as_path())
        })
    }

    pub(crate) fn remove_file(&self, path: &GuestPath) -> Result<()> {
        self.change_at(path, Intent::Change, false, 0, beneath::remove_file)
    }

    pub(crate) fn rename(&self, old: &GuestPath, new: &GuestPath) -> Result<()> {
        let _alone = self.directories.write();
        let is_directory = self.status(old, false)?.kind == FileType::Directory;
        self.between(old, new, |from, old, to, new| {
            // That could make a tree too deep to be removed at the end.
            if to.is_temporary && is_directory {
                return Err(Errno::XDEV.into());
            }
            self.try_change(to, 0, || {
                beneath::rename(&from.folder, old, &to.folder, new)
            })
        })
    }

    pub(crate) fn set_times(
        &self,
        path: &GuestPath,
        follows: bool,
        times: [NewTime; 2],
    ) -> Result<()> {
        let set = match follows {
            true => beneath::set_times,
            false => beneath::set_times_nofollow,
        };
        self.change_at(path, Intent::Change, follows, 0, |folder, rest| {
            let [accessed, modified] = times.map(|time| {
                time.get()
                    .map(|time| cap_primitives::time::SystemTime::from_std(time).into())
            });
            set(folder, rest, accessed, modified)
        })
    }

    pub(crate) fn set_mode(&self, path: &GuestPath, mode: u32) -> Result<()> {
        self.at(path, Intent::Change, true, |grant, rest| {
            // No other rank may put a directory in its place meanwhile.
            let _alone = self.directories.write();
            self.try_change(grant, 0, || {
                let kind =
                    Status::of(&beneath::stat(&grant.folder, rest, FollowSymlinks::Yes)?).kind;
                let permissions = Permissions::from_mode(self.permissions(kind, mode));
                beneath::set_permissions(&grant.folder, rest, permissions)
            })
        })
    }

    /// A hard link would multiply a file's size for whoever copies the directory.
    pub(crate) fn link(&self, old: &GuestPath, new: &GuestPath) -> Result<()> {
        self.check_trust()?;
        self.between(old, new, |from, old, to, new| {
            let link = || beneath::hard_link(&from.folder, old, &to.folder, new);
            self.try_change(to, ENTRY_BYTES, link)
        })
    }

    /// A symbolic link cannot lead the guest out, but it could lead out whoever comes next.
    pub(crate) fn symlink(&self, target: &[u8], path: &GuestPath) -> Result<()> {
        self.check_trust()?;
        self.change_at(path, Intent::Write, false, ENTRY_BYTES, |folder, rest| {
            beneath::symlink_contents(OsStr::from_bytes(target), folder, rest)
        })
    }

    /// What is kept of a mode. An untrusted guest cannot let in other users whom the `umask` keeps
    /// out, nor shut the host out of a directory, where it may have to replace a forged report.
    pub(super) fn permissions(&self, kind: FileType, mode: u32) -> u32 {
        match (self.is_trusted(), kind) {
            (true, _) => mode & 0o7777,
            (false, FileType::Directory) => mode & 0o777 & !(self.mask & 0o022) | 0o700,
            (false, _) => mode & 0o777 & !(self.mask & 0o022),
        }
    }

    fn is_trusted(&self) -> bool {
        self.ungranted == Ungranted::Allow
    }

    fn check_trust(&self) -> Result<()> {
        self.is_trusted().then_some(()).ok_or(Errno::PERM.into())
    }

    fn change_at(
        &self,
        path: &GuestPath,
        intent: Intent,
        follows: bool,
        bytes: u64,
        change: impl Fn(&fs::File, &Path) -> io::Result<()>,
    ) -> Result<()> {
        self.at(path, intent, follows, |grant, rest| {
            self.try_change(grant, bytes, || change(&grant.folder, rest))
        })
    }

    /// Leaves the system's error as it is, since it may say that a symbolic link leads out.
    fn try_change<T>(
        &self,
        grant: &Grant,
        bytes: u64,
        change: impl FnOnce() -> io::Result<T>,
    ) -> Result<io::Result<T>> {
        self.change(grant, bytes, || Result::Ok(change()))
    }

    fn between(
        &self,
        old: &GuestPath,
        new: &GuestPath,
        change: impl Fn(&Grant, &Path, &Grant, &Path) -> Result<io::Result<()>>,
    ) -> Result<()> {
        let (from, old) = self.at(old, Intent::Change, false, |grant, rest| {
            let found = beneath::stat(&grant.folder, rest, FollowSymlinks::No);
            Ok(found.map(|_| (grant, rest.to_owned())))
        })?;
        self.at(new, Intent::Write, false, |to, new| {
            change(from, &old, to, new)
        })
    }
}
