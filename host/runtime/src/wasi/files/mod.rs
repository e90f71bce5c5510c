//! The one way from a guest to the host's files, whatever interface it calls.
//!
//! [`Files`] has the operations on a [`GuestPath`], and [`File`] those on what was opened. Together
//! they keep to the grants, count what is written, and change nothing once the job is over.

mod file;
mod grants;
mod listing;
mod locks;
pub(crate) mod mappings;
mod open_options;
mod operations;
mod path;
mod refusal;
mod status;
mod system_calls;
mod temporary;

use std::fs;
use std::os::fd::AsRawFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use rustix::fs::Mode;
use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit, umask};

pub(crate) use self::file::File;
use self::grants::{Grant, Grants};
pub(crate) use self::listing::Listing;
pub(crate) use self::locks::{LockKind, RangeLock};
pub(crate) use self::open_options::OpenOptions;
pub(crate) use self::path::{GuestPath, LONGEST_PATH};
pub(crate) use self::status::{Capacity, NewTime, Status};
use self::temporary::Temporary;
use super::error::Result;
use crate::guest::Stop;
use crate::job::Cause;
use crate::limits::{Allowance, Limit};
use crate::plan::{Plan, Ungranted};

/// What a new name in a directory counts as.
const ENTRY_BYTES: u64 = 4096;
/// Without any, the watchdog could not read how much memory is in use.
const DESCRIPTORS_FOR_THE_HOST: usize = 32;
/// A change takes longer only if it is stuck, as on a pipe.
const LONGEST_CHANGE: Duration = Duration::from_secs(1);

/// The files of a job.
pub(crate) struct Files {
    grants: Grants,
    temporary: Temporary,
    ungranted: Ungranted,
    /// The latest path that was made to look absent, and may not be.
    hidden: Mutex<Option<GuestPath>>,
    /// The user's `umask`.
    pub(super) mask: u32,
    pub(crate) written: Allowance,
    /// In a simulated job, the bytes read and written that no rank has been charged for yet.
    pub(crate) moved: Option<AtomicUsize>,
    is_frozen: AtomicBool,
    /// Read-locked during each change.
    changes: RwLock<()>,
    /// Write-locked by a change that depends on whether a path is a directory.
    directories: RwLock<()>,
    most_open: OnceLock<usize>,
}

impl Files {
    pub(crate) fn new(plan: &Plan) -> std::result::Result<Self, Cause> {
        // Only setting it tells what it was.
        let mask = umask(Mode::RWXG | Mode::RWXO);
        umask(mask);
        Ok(Self {
            grants: Grants::open(&plan.directories)?,
            temporary: Temporary::new(plan),
            ungranted: plan.ungranted,
            hidden: Mutex::default(),
            mask: mask.bits() as _,
            written: Allowance::new(plan.limits.writes, Limit::Writes),
            moved: plan.simulation.as_ref().map(|_| AtomicUsize::new(0)),
            is_frozen: AtomicBool::new(false),
            changes: RwLock::new(()),
            directories: RwLock::new(()),
            most_open: OnceLock::new(),
        })
    }

    /// Ends all changes, so that a rank that still runs cannot forge a report in its directory, and
    /// removes the temporary files.
    pub(crate) fn freeze(&self) {
        self.is_frozen.store(true, Relaxed);
        drop(self.changes.try_write_for(LONGEST_CHANGE));
        mappings::freeze();
        self.temporary.remove();
    }

    /// Makes a change under `grant` that counts as `bytes`.
    fn change<T, E: Into<super::Error>>(
        &self,
        grant: &Grant,
        bytes: u64,
        change: impl FnOnce() -> std::result::Result<T, E>,
    ) -> Result<T> {
        self.unless_frozen(|| {
            self.written.draw(bytes).1?;
            if grant.is_temporary {
                self.temporary.written.draw(bytes).1?;
            }
            change().map_err(Into::into)
        })
    }

    fn unless_frozen<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        let _changing = self.changes.read();
        if self.is_frozen.load(Relaxed) {
            return Err(Stop::Interrupted.into());
        }
        change()
    }

    /// The lowest free number is always taken, so this keeps the highest ones for the host.
    fn admit(&self, file: fs::File) -> Result<fs::File> {
        let most = self.most_open();
        if file.as_raw_fd() as usize >= most {
            return Err(Limit::Fixed(most, "open files for the job (ulimit -n)".into()).into());
        }
        Ok(file)
    }

    /// Native ranks would each have the soft limit to themselves, so the first call raises it.
    fn most_open(&self) -> usize {
        *self.most_open.get_or_init(|| {
            let limit = getrlimit(Nofile);
            let current = limit.maximum;
            let raised = setrlimit(Nofile, Rlimit { current, ..limit })
                .map_or(limit.current, |()| limit.maximum);
            (raised.map_or(usize::MAX, |limit| limit as usize))
                .saturating_sub(DESCRIPTORS_FOR_THE_HOST)
        })
    }
}
