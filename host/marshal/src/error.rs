//! What can go wrong with a datatype, a buffer or a conversion.

/// A failure, one pointer wide so that results stay cheap on hot paths.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Cause>);

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum Cause {
    #[error("the buffer is a null pointer, but it should hold {bytes} bytes")]
    NullBuffer { bytes: u64 },
    #[error("the buffer starts at address {lowest}, which is an offset from a null pointer")]
    NearNull { lowest: i128 },
    #[error(
        "the buffer at address {address} covers bytes {lowest} to {highest}, \
         outside the memory of {memory} bytes"
    )]
    OutOfBounds {
        address: i64,
        lowest: i128,
        highest: i128,
        memory: usize,
    },
    #[error("{count} items of {size} bytes are more than the limit of {limit} bytes in one buffer")]
    BufferTooLarge { count: u64, size: u64, limit: u64 },
    #[error("the datatype would reach {bytes} bytes, past the limit of {limit}")]
    TypeTooLarge { bytes: i128, limit: i64 },
    #[error("the datatype is nested more than {limit} levels deep")]
    TypeTooDeep { limit: u32 },
    #[error("the encoded datatype is damaged: {0}")]
    DamagedType(String),
    #[error("{0} would be too large in a guest with another size of `long`")]
    NoTwin(String),
    #[error("{what} is {value}; it must be from {lowest} to {highest}")]
    Argument {
        what: String,
        value: i128,
        lowest: i64,
        highest: i64,
    },
    #[error("{operator} is not defined for {datatype}")]
    Operator {
        operator: &'static str,
        datatype: String,
    },
    #[error("the message of {bytes} bytes does not fit the receive buffer of {capacity} bytes")]
    Truncated { bytes: usize, capacity: usize },
    #[error(
        "{bytes} bytes at position {position} pass the end of the packing unit of {size} bytes"
    )]
    PastUnit {
        bytes: u64,
        position: usize,
        size: usize,
    },
    #[error(
        "the {datatype} value {value} does not fit the {width} bytes that it has after conversion"
    )]
    ValueTooLarge {
        value: i128,
        datatype: &'static str,
        width: usize,
    },
    #[error("{0}")]
    SenderFailed(String),
    #[error("the view's filetype has no data, so nothing can be accessed through it")]
    EmptyView,
    #[error("the access reaches offset {0}, but a file's offsets are from 0 to 2^62")]
    OutsideFile(i128),
}

impl Error {
    /// The error class, as the MPI standard ABI numbers it.
    pub fn class(&self) -> u32 {
        match *self.0 {
            Cause::NullBuffer { .. } | Cause::NearNull { .. } | Cause::OutOfBounds { .. } => 1,
            Cause::BufferTooLarge { .. } => 2,
            Cause::TypeTooLarge { .. }
            | Cause::TypeTooDeep { .. }
            | Cause::DamagedType(_)
            | Cause::EmptyView
            | Cause::NoTwin(_) => 3,
            Cause::Operator { .. } => 10,
            Cause::Argument { .. } | Cause::OutsideFile(_) => 13,
            Cause::Truncated { .. } | Cause::PastUnit { .. } => 15,
            Cause::ValueTooLarge { .. } | Cause::SenderFailed(_) => 59,
        }
    }

    /// What went wrong.
    pub fn cause(&self) -> &Cause {
        &self.0
    }
}

impl From<Cause> for Error {
    #[cold]
    fn from(cause: Cause) -> Self {
        Self(Box::new(cause))
    }
}
