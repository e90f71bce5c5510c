//! What went wrong, why, and on which line of the program.

use std::{fmt, panic::Location};

use crate::wit;

/// What every call that can fail returns.
///
/// ```
/// # use wasmpi_sdk::*;
/// fn rank_of_caller() -> Result<usize> {
///    Ok(wasmpi_sdk::world()?.rank())
/// }
/// assert!(rank_of_caller()? < 4);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed call. It prints as a sentence with `{}` and `{:?}` alike, so `main` can return it.
///
/// ```
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let error = world.send(&1, 9, 0).unwrap_err();
/// assert!(error.to_string().contains("MPI_ERR_RANK"));
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    cause: String,
    location: &'static Location<'static>,
}

impl Error {
    /// The error's class.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.send(&1, 9, 0).unwrap_err().kind(), ErrorKind::Rank);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What was wrong, in words.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert!(world.send(&1, 9, 0).unwrap_err().message().contains('9'));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn message(&self) -> &str {
        &self.0.cause
    }

    /// Where the program made the call, or started the operation that failed.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert_eq!(world.send(&1, 9, 0).unwrap_err().location().line(), line!());
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn location(&self) -> &'static Location<'static> {
        self.0.location
    }

    #[cold]
    #[track_caller]
    pub(crate) fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            kind,
            cause: cause.to_string(),
            location: Location::caller(),
        }))
    }

    /// The error that the host gave this rank last.
    #[cold]
    #[track_caller]
    pub(crate) fn from_host(class: u32) -> Self {
        Self::new(ErrorKind::from_class(class), wit::job::last_error())
    }

    pub(crate) fn at(mut self, location: &'static Location<'static>) -> Self {
        self.0.location = location;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details {
            kind,
            cause,
            location,
        } = &*self.0;
        write!(f, "{cause} ({}, at {location})", kind.name())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Turns the result of an import into one of ours.
#[inline]
#[track_caller]
pub(crate) fn host<T>(result: Result<T, u32>) -> Result<T> {
    match result {
        Ok(value) => Ok(value),
        Err(class) => Err(Error::from_host(class)),
    }
}

/// Returns an [`Error`] of this kind unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($cause:tt)*) => {
        if !$condition {
            let kind = $crate::ErrorKind::$kind;
            return Err($crate::Error::new(kind, format_args!($($cause)*)));
        }
    };
}
pub(crate) use ensure;

/// The error of an operation that owned its buffers, with those buffers. `?` keeps only the error.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let failed = world.nonblocking().send(vec![1, 2], 9, 0).unwrap_err();
/// assert_eq!(failed.error.kind(), ErrorKind::Rank);
/// assert_eq!(failed.buffers, [1, 2]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub struct Failed<B> {
    /// What went wrong.
    pub error: Error,
    /// What the operation was given.
    pub buffers: B,
}

impl<B> From<Failed<B>> for Error {
    fn from(failed: Failed<B>) -> Self {
        failed.error
    }
}

impl<B> fmt::Display for Failed<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<B> fmt::Debug for Failed<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<B> std::error::Error for Failed<B> {}

macro_rules! kinds {
    ($($kind:ident = $class:literal $name:literal,)*) => {
        /// MPI's error classes, and two of this crate's own.
        ///
        /// ```
        /// # use wasmpi_sdk::*;
        /// # let world = wasmpi_sdk::world()?.duplicate()?;
        /// # let rank = world.rank();
        /// world.nonblocking().send(&[1, 2, 3], rank, 0)?.detach();
        /// let error = world.receive(&mut [0; 2], rank, 0).unwrap_err();
        /// assert_eq!(error.kind(), ErrorKind::Truncate);
        /// # Ok::<(), wasmpi_sdk::Error>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $(#[doc = concat!("`", $name, "`.")] $kind,)*
            /// The operation was cancelled.
            Cancelled,
            /// A value could not be serialized, or a message is not one of the type asked for.
            Serialization,
        }

        impl ErrorKind {
            pub(crate) fn from_class(class: u32) -> Self {
                match class {
                    $($class => Self::$kind,)*
                    _ => Self::Other,
                }
            }

            pub(crate) fn class(self) -> u32 {
                match self {
                    $(Self::$kind => $class,)*
                    Self::Cancelled | Self::Serialization => Self::Other.class(),
                }
            }

            fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                    Self::Cancelled => "cancelled",
                    Self::Serialization => "serialization",
                }
            }
        }
    };
}

kinds! {
    Buffer = 1 "MPI_ERR_BUFFER",
    Count = 2 "MPI_ERR_COUNT",
    Datatype = 3 "MPI_ERR_TYPE",
    Tag = 4 "MPI_ERR_TAG",
    Communicator = 5 "MPI_ERR_COMM",
    Rank = 6 "MPI_ERR_RANK",
    Request = 7 "MPI_ERR_REQUEST",
    Root = 8 "MPI_ERR_ROOT",
    Group = 9 "MPI_ERR_GROUP",
    Operator = 10 "MPI_ERR_OP",
    Topology = 11 "MPI_ERR_TOPOLOGY",
    Dimensions = 12 "MPI_ERR_DIMS",
    Argument = 13 "MPI_ERR_ARG",
    Truncate = 15 "MPI_ERR_TRUNCATE",
    Other = 16 "MPI_ERR_OTHER",
    Internal = 17 "MPI_ERR_INTERN",
    Access = 20 "MPI_ERR_ACCESS",
    AccessMode = 21 "MPI_ERR_AMODE",
    BadFileName = 23 "MPI_ERR_BAD_FILE",
    Conversion = 25 "MPI_ERR_CONVERSION",
    Displacement = 26 "MPI_ERR_DISP",
    FileExists = 28 "MPI_ERR_FILE_EXISTS",
    FileInUse = 29 "MPI_ERR_FILE_IN_USE",
    File = 30 "MPI_ERR_FILE",
    InfoValue = 33 "MPI_ERR_INFO_VALUE",
    Io = 35 "MPI_ERR_IO",
    Name = 38 "MPI_ERR_NAME",
    NoMemory = 39 "MPI_ERR_NO_MEM",
    NotSame = 40 "MPI_ERR_NOT_SAME",
    NoSpace = 41 "MPI_ERR_NO_SPACE",
    NoSuchFile = 42 "MPI_ERR_NO_SUCH_FILE",
    Port = 43 "MPI_ERR_PORT",
    Quota = 44 "MPI_ERR_QUOTA",
    ReadOnly = 45 "MPI_ERR_READ_ONLY",
    WindowAttach = 46 "MPI_ERR_RMA_ATTACH",
    WindowConflict = 47 "MPI_ERR_RMA_CONFLICT",
    WindowRange = 48 "MPI_ERR_RMA_RANGE",
    WindowShared = 49 "MPI_ERR_RMA_SHARED",
    WindowSynchronization = 50 "MPI_ERR_RMA_SYNC",
    Service = 51 "MPI_ERR_SERVICE",
    Spawn = 53 "MPI_ERR_SPAWN",
    Unsupported = 55 "MPI_ERR_UNSUPPORTED_OPERATION",
    Window = 56 "MPI_ERR_WIN",
    WindowFlavor = 57 "MPI_ERR_RMA_FLAVOR",
    ValueTooLarge = 59 "MPI_ERR_VALUE_TOO_LARGE",
    Session = 60 "MPI_ERR_SESSION",
}
