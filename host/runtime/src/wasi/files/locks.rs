//! Locks on files. Ranks share a process, so each lock belongs to an open file, and none waits.
#![expect(unsafe_code)]

use std::io;
use std::os::fd::AsRawFd;

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use super::File;
use crate::wasi::error::Result;

#[derive(Clone, Copy)]
pub(crate) enum LockKind {
    Shared,
    Exclusive,
    Unlocked,
}

#[derive(Clone, Copy)]
pub(crate) struct RangeLock {
    pub(crate) kind: LockKind,
    pub(crate) start: u64,
    /// 0 stands for all that follows.
    pub(crate) size: u64,
}

impl File {
    pub(crate) fn lock(&self, kind: LockKind) -> Result<()> {
        let operation = match kind {
            LockKind::Shared => FlockOperation::NonBlockingLockShared,
            LockKind::Exclusive => FlockOperation::NonBlockingLockExclusive,
            LockKind::Unlocked => FlockOperation::NonBlockingUnlock,
        };
        Ok(flock(&self.file, operation)?)
    }

    pub(crate) fn lock_range(&self, lock: RangeLock) -> Result<()> {
        self.control_lock(libc::F_OFD_SETLK, lock).map(drop)
    }

    /// A lock that stands in the way of this one, or else one that is unlocked.
    pub(crate) fn find_lock(&self, lock: RangeLock) -> Result<RangeLock> {
        self.control_lock(libc::F_OFD_GETLK, lock)
    }

    /// A mapping keeps a file open after its guest has closed it or ended, and would keep its locks.
    pub(super) fn release_locks(&self) {
        let (kind, start, size) = (LockKind::Unlocked, 0, 0);
        // Where these fail, there are no locks.
        let _ = (
            self.lock(kind),
            self.lock_range(RangeLock { kind, start, size }),
        );
    }

    fn control_lock(&self, command: libc::c_int, lock: RangeLock) -> Result<RangeLock> {
        let types = [libc::F_RDLCK, libc::F_WRLCK, libc::F_UNLCK].map(|it| it as libc::c_short);
        let mut record = libc::flock {
            l_type: types[lock.kind as usize],
            l_whence: libc::SEEK_SET as _,
            l_start: lock.start.try_into().map_err(|_| Errno::INVAL)?,
            l_len: lock.size.try_into().map_err(|_| Errno::INVAL)?,
            l_pid: 0,
        };
        // SAFETY: both commands take a pointer to this record, and keep none.
        if unsafe { libc::fcntl(self.file.as_raw_fd(), command, &raw mut record) } < 0 {
            return Err(io::Error::last_os_error().into());
        }
        Ok(RangeLock {
            kind: match record.l_type {
                found if found == types[0] => LockKind::Shared,
                found if found == types[1] => LockKind::Exclusive,
                _ => LockKind::Unlocked,
            },
            start: record.l_start as u64,
            size: record.l_len as u64,
        })
    }
}
