//! How a system call fails: with an errno for the guest, or by ending its rank.

use std::io;

use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use wasmtime::Trap;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use crate::guest::Stop;
use crate::job::Cause;
use crate::limits::Limit;

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub(crate) enum Error {
    Failed(Errno),
    /// The import must trap with this.
    Trap(wasmtime::Error),
}

impl From<Errno> for Error {
    fn from(errno: Errno) -> Self {
        // Few programs check their writes, and Linux would not let them go on.
        match errno {
            Errno::FBIG if let Some(limit) = getrlimit(Resource::Fsize).current => {
                Limit::FileSize(limit).into()
            }
            _ => Self::Failed(errno),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::from(Errno::from_io_error(&error).unwrap_or(match error.kind() {
            io::ErrorKind::PermissionDenied => Errno::ACCESS,
            io::ErrorKind::InvalidInput => Errno::INVAL,
            _ => Errno::IO,
        }))
    }
}

/// A bad address traps, as it does in the guest's own code. Few programs would notice an `EFAULT`.
impl From<wasmpi_marshal::Error> for Error {
    fn from(_: wasmpi_marshal::Error) -> Self {
        Self::Trap(Trap::MemoryOutOfBounds.into())
    }
}

macro_rules! traps {
    ($($reason:ty),*) => {$(
        impl From<$reason> for Error {
            fn from(reason: $reason) -> Self {
                Self::Trap(reason.into())
            }
        }
    )*};
}

traps!(Cause, Limit, Stop, wasmtime::component::ResourceTableError);

/// Parts what the guest is told, as preview 1 numbers it, from a trap.
pub(crate) fn answer<T>(result: Result<T>) -> wasmtime::Result<std::result::Result<T, u16>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Error::Failed(errno)) => Ok(Err(translate(errno).0)),
        Err(Error::Trap(trap)) => Err(trap),
    }
}

/// What preview 1 and preview 2 call an error of the host.
pub(super) fn translate(errno: Errno) -> (u16, ErrorCode) {
    match errno {
        Errno::ACCESS => (2, ErrorCode::Access),
        Errno::AGAIN => (6, ErrorCode::WouldBlock),
        Errno::BADF => (8, ErrorCode::BadDescriptor),
        Errno::BUSY => (10, ErrorCode::Busy),
        Errno::DEADLK => (16, ErrorCode::Deadlock),
        Errno::DQUOT => (19, ErrorCode::Quota),
        Errno::EXIST => (20, ErrorCode::Exist),
        Errno::FBIG => (22, ErrorCode::FileTooLarge),
        Errno::ILSEQ => (25, ErrorCode::IllegalByteSequence),
        Errno::INTR => (27, ErrorCode::Interrupted),
        Errno::INVAL => (28, ErrorCode::Invalid),
        Errno::ISDIR => (31, ErrorCode::IsDirectory),
        Errno::LOOP => (32, ErrorCode::Loop),
        Errno::MFILE => (33, ErrorCode::InsufficientMemory),
        Errno::MLINK => (34, ErrorCode::TooManyLinks),
        Errno::NAMETOOLONG => (37, ErrorCode::NameTooLong),
        Errno::NFILE => (41, ErrorCode::InsufficientMemory),
        Errno::NODEV => (43, ErrorCode::NoDevice),
        Errno::NOENT => (44, ErrorCode::NoEntry),
        Errno::NOLCK => (46, ErrorCode::NoLock),
        Errno::NOMEM => (48, ErrorCode::InsufficientMemory),
        Errno::NOSPC => (51, ErrorCode::InsufficientSpace),
        Errno::NOSYS => (52, ErrorCode::Unsupported),
        Errno::NOTDIR => (54, ErrorCode::NotDirectory),
        Errno::NOTEMPTY => (55, ErrorCode::NotEmpty),
        Errno::NOTSOCK => (57, ErrorCode::Unsupported),
        Errno::NOTSUP => (58, ErrorCode::Unsupported),
        Errno::NOTTY => (59, ErrorCode::NoTty),
        Errno::NXIO => (60, ErrorCode::NoSuchDevice),
        Errno::OVERFLOW => (61, ErrorCode::Overflow),
        Errno::PERM => (63, ErrorCode::NotPermitted),
        Errno::PIPE => (64, ErrorCode::Pipe),
        Errno::ROFS => (69, ErrorCode::ReadOnly),
        Errno::SPIPE => (70, ErrorCode::InvalidSeek),
        Errno::STALE => (72, ErrorCode::Io),
        Errno::TXTBSY => (74, ErrorCode::TextFileBusy),
        Errno::XDEV => (75, ErrorCode::CrossDevice),
        _ => (29, ErrorCode::Io),
    }
}
