//! What a guest is told when a call fails: a class for its code, and a cause for its user.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The result of an engine call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An MPI error class, by its value in the standard ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class(pub u32);

macro_rules! classes {
    ($($name:ident = $value:literal,)*) => {
        impl Class {
            $(#[doc = concat!("`MPI_ERR_", stringify!($name), "`")]
            pub const $name: Class = Class($value);)*
        }
    };
}

classes! {
    BUFFER = 1, COUNT = 2, TYPE = 3, TAG = 4, COMM = 5, RANK = 6, REQUEST = 7, ROOT = 8, GROUP = 9,
    OP = 10, TOPOLOGY = 11, DIMS = 12, ARG = 13, TRUNCATE = 15, OTHER = 16, INTERN = 17,
    INFO_VALUE = 33, NO_MEM = 39, NOT_SAME = 40, SESSION = 60,
    DISP = 26, LOCKTYPE = 37, RMA_ATTACH = 46, RMA_RANGE = 48, RMA_SYNC = 50, SIZE = 52, WIN = 56,
    RMA_SHARED = 49, RMA_FLAVOR = 57,
    ACCESS = 20, AMODE = 21, BAD_FILE = 23, CONVERSION = 25, FILE_EXISTS = 28, FILE_IN_USE = 29,
    FILE = 30, IO = 35, NO_SPACE = 41, NO_SUCH_FILE = 42, QUOTA = 44, READ_ONLY = 45,
    UNSUPPORTED_OPERATION = 55, VALUE_TOO_LARGE = 59,
    NAME = 38, PORT = 43, SERVICE = 51, SPAWN = 53,
}

/// An MPI error. It is one word, so that a `Result` stays in registers on the hot paths.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.1)]
pub struct Error(Box<(Class, String)>);

impl Error {
    #[cold]
    pub(crate) fn new(class: Class, cause: fmt::Arguments<'_>) -> Self {
        Self(Box::new((class, cause.to_string())))
    }

    /// Its class.
    pub fn class(&self) -> Class {
        self.0.0
    }
}

/// An [`Error`] that the host makes, or that one rank passes on to others.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Refusal(u32, String);

impl Refusal {
    /// One of this class.
    pub fn new(class: Class, cause: String) -> Self {
        Self(class.0, cause)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new(error.0.0, error.0.1)
    }
}

impl From<Refusal> for Error {
    fn from(Refusal(class, cause): Refusal) -> Self {
        // Another node could call it a success.
        Self(Box::new((Class(class.max(1)), cause)))
    }
}

impl From<wasmpi_marshal::Error> for Error {
    #[cold]
    fn from(error: wasmpi_marshal::Error) -> Self {
        Self::new(Class(error.class()), format_args!("{error}"))
    }
}

/// An [`Error`] of the named class, with a formatted cause.
macro_rules! error {
    ($class:ident, $($cause:tt)*) => {
        $crate::error::Error::new($crate::error::Class::$class, format_args!($($cause)*))
    };
}

/// Returns that error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($error:tt)*) => {
        if !$condition {
            return Err($crate::error::error!($($error)*));
        }
    };
}

pub(crate) use {error, require};

/// A rank from the guest, which must be below `size`.
#[inline]
pub(crate) fn rank_below(rank: i32, size: u32) -> Result<u32> {
    let last = i64::from(size) - 1;
    require!(
        (rank as u32) < size,
        RANK,
        "rank {rank} is not between 0 and {last}"
    );
    Ok(rank as u32)
}

/// A tag from the guest, which must not be negative.
#[inline]
pub(crate) fn check_tag(tag: i32) -> Result<()> {
    require!(tag >= 0, TAG, "tag {tag} is not between 0 and {}", i32::MAX);
    Ok(())
}

/// A count from the guest, which must not be negative.
#[inline]
pub(crate) fn count(value: i64) -> Result<u64> {
    u64::try_from(value).map_err(|_| error!(COUNT, "count {value} is negative"))
}
