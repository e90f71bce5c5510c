//! What the engine needs from its host to reach a file, since it makes no system call itself.

use std::any::Any;
use std::io;
use std::sync::Arc;

use wasmpi_marshal::{Room, Span};

use crate::error::{Class, Error, Result};

/// Why something could not be done to a file.
pub enum Fault {
    /// The guest is told.
    Failed(io::Error),
    /// The rank must stop. Its call never ends, and [`Rank::take_stop`](crate::Rank::take_stop)
    /// gives this back.
    Stop(Box<dyn Any + Send>),
}

impl From<io::ErrorKind> for Fault {
    fn from(kind: io::ErrorKind) -> Self {
        Self::Failed(kind.into())
    }
}

/// How to open a file.
#[derive(Clone, Copy, Debug)]
pub struct Opening {
    /// Whether it may be read.
    pub reads: bool,
    /// Whether it may be written.
    pub writes: bool,
    /// Whether it is made if it is not there.
    pub creates: bool,
    /// Whether it must not be there.
    pub is_exclusive: bool,
}

/// Where a guest says that a file is.
pub trait Location: Send + Sync {
    /// Its name, which is the same on every node that means the same file.
    fn name(&self) -> &str;
    /// Opens it.
    fn open(&self, opening: Opening) -> Result<Arc<dyn Storage>, Fault>;
    /// Removes its name.
    fn remove(&self) -> Result<(), Fault>;
    /// What does the work on it.
    fn disk(&self) -> &'static dyn Disk;
}

/// An open file. Any thread may use it, and any method may block.
pub trait Storage: Send + Sync {
    /// Reads some bytes from `offset`: none only at the end of the file.
    fn read(&self, room: Room<'_>, offset: u64) -> Result<usize, Fault>;
    /// Writes some bytes at `offset`.
    fn write(&self, bytes: Span<'_>, offset: u64) -> Result<usize, Fault>;
    /// Its size.
    fn size(&self) -> Result<u64, Fault>;
    /// Cuts or extends it.
    fn set_size(&self, size: u64) -> Result<(), Fault>;
    /// Sets aside room on the disk for its first `size` bytes.
    fn allocate(&self, size: u64) -> Result<(), Fault>;
    /// Does what closing it would: a network file system takes what was written, and may refuse it.
    fn flush(&self) -> Result<(), Fault>;
    /// Returns once what was written is on the disk.
    fn sync(&self) -> Result<(), Fault>;
}

/// How long some work on a file may keep a thread.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// About as long as it takes to move so many bytes.
    pub bytes: usize,
    /// Whether its rank waits for it.
    pub is_blocking: bool,
}

/// Keeps slow work off the threads that run ranks.
pub trait Disk: Sync {
    /// Whether such work is better given to [`Self::spawn`] than done at once.
    fn is_worth_a_thread(&self, effort: Effort) -> bool;
    /// Has `work` done, sooner or later.
    fn spawn(&'static self, work: Box<dyn FnOnce() + Send>);
}

/// The standard's error for a failure to `verb` the file `name`.
pub(super) fn explain(failure: &io::Error, verb: &str, name: &str) -> Error {
    use io::ErrorKind::*;
    let class = match failure.kind() {
        NotFound => Class::NO_SUCH_FILE,
        PermissionDenied => Class::ACCESS,
        AlreadyExists => Class::FILE_EXISTS,
        StorageFull => Class::NO_SPACE,
        QuotaExceeded => Class::QUOTA,
        ReadOnlyFilesystem => Class::READ_ONLY,
        InvalidFilename | IsADirectory | NotADirectory => Class::BAD_FILE,
        ResourceBusy | ExecutableFileBusy => Class::FILE_IN_USE,
        _ => Class::IO,
    };
    Error::new(class, format_args!("cannot {verb} {name}: {failure}"))
}
