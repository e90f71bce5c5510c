//! The collective calls that open, resize, flush and close a file.

use std::fmt::Display;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasmpi_marshal::MAX_FILE_BYTES;

use super::{Direction, Dispatcher, Effort, File, Location, Opening};
use crate::collective::Call;
use crate::error::{Class, Error, Result, error, require};

/// Work that moves no data, and work that waits for the disk itself.
pub(super) const BRIEF: Effort = Effort {
    bytes: 0,
    is_blocking: true,
};
const LONG: Effort = Effort {
    bytes: usize::MAX,
    ..BRIEF
};

/// The `MPI_MODE_` flags of `MPI_File_open`.
#[derive(Clone, Copy)]
pub(crate) struct AccessMode(u32);

impl AccessMode {
    const APPEND: u32 = 1;
    const CREATE: u32 = 2;
    const DELETE_ON_CLOSE: u32 = 4;
    const EXCL: u32 = 8;
    const RDONLY: u32 = 16;
    const RDWR: u32 = 32;
    const SEQUENTIAL: u32 = 64;
    const WRONLY: u32 = 256;

    pub(crate) fn new(bits: u32) -> Result<Self> {
        let mode = Self(bits);
        let flaw = match bits & (Self::RDONLY | Self::RDWR | Self::WRONLY) {
            _ if bits >= 2 * Self::WRONLY => "has a flag that is not for files",
            use_ if use_.count_ones() != 1 => {
                "needs exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY"
            }
            Self::RDONLY if mode.has(Self::CREATE | Self::EXCL) => {
                "has MPI_MODE_RDONLY, which cannot go with MPI_MODE_CREATE or MPI_MODE_EXCL"
            }
            Self::RDWR if mode.is_sequential() => {
                "has MPI_MODE_RDWR, which cannot go with MPI_MODE_SEQUENTIAL"
            }
            _ => return Ok(mode),
        };
        Err(error!(AMODE, "the access mode {bits:#x} {flaw}"))
    }

    fn has(self, flags: u32) -> bool {
        self.0 & flags != 0
    }

    pub(super) fn is_read_only(self) -> bool {
        self.has(Self::RDONLY)
    }

    pub(super) fn is_sequential(self) -> bool {
        self.has(Self::SEQUENTIAL)
    }

    pub(super) fn require_random_access(self) -> Result<()> {
        require!(
            !self.is_sequential(),
            UNSUPPORTED_OPERATION,
            "a file opened with MPI_MODE_SEQUENTIAL is reached only through its shared pointer"
        );
        Ok(())
    }
}

/// An error as one member tells it to the others.
#[derive(Serialize, Deserialize)]
pub(super) struct Failure(u8, String);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error.class().0 as u8, error.to_string())
    }
}

impl From<Failure> for Error {
    fn from(Failure(class, cause): Failure) -> Self {
        Self::new(Class(class.max(1).into()), format_args!("{cause}"))
    }
}

/// Returns once every member has come, and fails for all unless they have the same `value`.
pub(super) async fn require_same<T>(call: &Call, what: &str, value: T) -> Result<()>
where
    T: Display + PartialEq + Serialize + DeserializeOwned,
{
    let compare = |all: Vec<T>| match all.iter().position(|value| *value != all[0]) {
        Some(rank) => Err(error!(
            NOT_SAME,
            "every rank must give the same {what}, but rank 0 gave {} and rank {rank} gave {}",
            all[0],
            all[rank]
        )),
        None => Ok(()),
    };
    call.agree(&value, compare).await.map(drop)
}

/// Has the first member do `work`, and gives every member its outcome.
pub(super) async fn from_first<T>(call: &Call, work: impl Future<Output = Result<T>>) -> Result<T>
where
    T: Copy + Send + Sync + Serialize + DeserializeOwned + 'static,
{
    let outcome = match call.communicator.me {
        0 => Some(work.await.map_err(Failure::from)),
        _ => None,
    };
    let told = call.announce(0, outcome, |outcome| outcome.map_err(Error::from));
    Ok(*told.await?)
}

/// Has each node's leader do `work`, which fails for all if it fails for one.
async fn on_each_node(call: &Call, work: impl Future<Output = Result<()>>) -> Result<()> {
    let own = &call.communicator;
    let is_leader = own.me == own.node_map.leader();
    require_all(call, if is_leader { work.await } else { Ok(()) }).await
}

/// Returns once every member has come, and fails for all if it has failed for one.
pub(super) async fn require_all(call: &Call, outcome: Result<()>) -> Result<()> {
    let failure = outcome.err().map(Failure::from);
    let first = |all: Vec<Option<Failure>>| match all.into_iter().flatten().next() {
        Some(failure) => Err(failure.into()),
        None => Ok(()),
    };
    call.agree(&failure, first).await.map(drop)
}

impl File {
    /// Opens it once on each node: first where it may have to be made.
    pub(crate) async fn open(&self, call: &Call) -> Result<()> {
        let (mode, own) = (self.mode, &self.communicator);
        let terms = format!("{:?} with mode {:#x}", self.name(), mode.0);
        require_same(call, "file", terms).await?;
        let end = from_first(call, async {
            self.open_here(mode.has(AccessMode::CREATE)).await?;
            let appends = mode.has(AccessMode::APPEND);
            let end = if appends { self.size().await? } else { 0 };
            self.local.home.replace_pointer(end);
            Ok(end)
        });
        self.pointer.set(end.await?);
        if !own.node_map.spans_nodes() {
            return Ok(());
        }
        let elsewhere = async {
            if own.me == 0 {
                return Ok(());
            }
            self.open_here(false).await.map_err(|error| {
                let node = &own.process.node.config.processor;
                let cause = format_args!("{error} on {node}; the nodes must share its file system");
                Error::new(error.class(), cause)
            })
        };
        on_each_node(call, elsewhere).await
    }

    async fn open_here(&self, creates: bool) -> Result<()> {
        let opening = Opening {
            reads: !self.mode.has(AccessMode::WRONLY),
            writes: !self.mode.is_read_only(),
            creates,
            is_exclusive: creates && self.mode.has(AccessMode::EXCL),
        };
        let location = self.location.clone();
        let open = move || location.open(opening);
        let opened = (self.dispatcher).perform(&*self.location, "open", BRIEF, open);
        let storage = opened.await?;
        self.local.storage.get_or_init(|| storage);
        Ok(())
    }

    pub(crate) async fn close(&self, call: &Call) -> Result<()> {
        self.finish_accesses().await;
        call.synchronize().await?;
        if self.mode.has(AccessMode::DELETE_ON_CLOSE) {
            from_first(call, self.dispatcher.delete(self.location.clone())).await?;
        }
        Ok(())
    }

    pub(crate) async fn sync(&self, call: &Call) -> Result<()> {
        self.finish_accesses().await;
        call.synchronize().await?;
        if self.mode.is_read_only() {
            return Ok(());
        }
        on_each_node(call, self.perform("flush", LONG, |file| file.sync())).await
    }

    pub(crate) async fn set_atomic(&self, call: &Call, is_atomic: bool) -> Result<()> {
        self.finish_accesses().await;
        require_same(call, "atomicity", is_atomic).await?;
        self.is_atomic.set(is_atomic);
        Ok(())
    }

    /// Checks the argument of [`Self::resize`].
    pub(crate) fn check_size(&self, size: i64) -> Result<u64> {
        self.mode.require_random_access()?;
        self.require_allowed(Direction::Write)?;
        let valid = u64::try_from(size).ok().filter(|&it| it <= MAX_FILE_BYTES);
        valid.ok_or_else(|| error!(ARG, "size {size} is not between 0 and 2^62"))
    }

    /// Gives it `size` bytes or, if it only `allocates`, room for at least so many.
    pub(crate) async fn resize(&self, call: &Call, size: u64, allocates: bool) -> Result<()> {
        self.finish_accesses().await;
        require_same(call, "size", size).await?;
        let resize = self.perform("resize", LONG, move |file| match allocates {
            true if size == 0 => Ok(()),
            true => file.allocate(size),
            false => file.set_size(size),
        });
        from_first(call, resize).await
    }

    pub(super) fn require_allowed(&self, direction: Direction) -> Result<()> {
        let name = self.name();
        match direction {
            Direction::Read if self.mode.has(AccessMode::WRONLY) => {
                Err(error!(ACCESS, "{name} was opened with MPI_MODE_WRONLY"))
            }
            Direction::Write if self.mode.is_read_only() => {
                Err(error!(READ_ONLY, "{name} was opened with MPI_MODE_RDONLY"))
            }
            _ => Ok(()),
        }
    }
}

impl Dispatcher {
    pub(crate) async fn delete(&self, location: Arc<dyn Location>) -> Result<()> {
        let doomed = location.clone();
        let remove = move || doomed.remove();
        self.perform(&*location, "delete", LONG, remove).await
    }
}
