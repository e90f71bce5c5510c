//! One thing that went wrong in a job, and where.

use std::time::Instant;

use serde::{Deserialize, Serialize};

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A rank exited with a status other than 0.
    Exit,
    /// A rank called `MPI_Abort`.
    Abort,
    /// An MPI call failed under the fatal error handler.
    MpiError,
    /// A rank trapped.
    Trap,
    /// The job hit a limit.
    Limit,
    /// The job could not start.
    LaunchFailure,
    /// Another node failed, or could not be reached.
    NodeLost,
    /// A signal ended the job.
    Interrupted,
    /// Ranks wait for something that cannot happen.
    Deadlock,
    /// A message is received as other basic types than it was sent as.
    TypeMismatch,
    /// A message is longer than its receive.
    Truncation,
    /// The members of a collective disagree, or one stays away.
    CollectiveMismatch,
    /// MPI refused an argument.
    InvalidArgument,
    /// Two buffers in use share bytes, and one is written.
    BufferOverlap,
    /// The program changed or freed a buffer in use.
    BufferModified,
    /// A buffer is of another type than its datatype, or shorter than its count.
    BufferType,
    /// Memory outside any object is used, or an object that is gone.
    InvalidAccess,
    /// Data that was never written is sent or reduced.
    UnwrittenData,
    /// A signed integer overflows, or an integer is divided by zero.
    Arithmetic,
    /// Two accesses to the same bytes of a window conflict, in no defined order.
    WindowRace,
    /// Only in a report of 0.1.0, where a write through a null pointer did not trap.
    NullPointer,
    /// A message's receiver ended without it.
    LostMessage,
    /// A request was never completed.
    LostRequest,
    /// A call came at a time at which it is not allowed, or never came.
    Lifecycle,
    /// An object was never freed.
    Leak,
    /// A wildcard could have matched another message.
    MessageRace,
    /// Two ranks write the same bytes of a file in no defined order.
    FileRace,
    /// Raw bytes crossed between unlike ranks.
    UntypedBytes,
    /// The program relies on what only wasmpi allows.
    NonPortable,
    /// The checker left something out.
    Unchecked,
}

impl Kind {
    /// Whether a finding of this kind fails the job.
    pub fn severity(self) -> Severity {
        match self {
            Self::Leak
            | Self::MessageRace
            | Self::FileRace
            | Self::UntypedBytes
            | Self::NonPortable
            | Self::Unchecked => Severity::Warning,
            _ => Severity::Error,
        }
    }
}

/// Whether a finding fails the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// It does.
    Error,
    /// It leaves the exit status alone.
    Warning,
}

/// A place in a program's source. A guest may have chosen any of its text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    /// The MPI call that was made there.
    pub call: Option<String>,
    /// The function around it.
    pub function: Option<String>,
    /// The source file, as it was named to the compiler.
    pub file: Option<String>,
    /// The line in that file, from 1.
    pub line: Option<u32>,
}

/// One rank's part in a finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// Its rank in `mpi://WORLD`.
    pub rank: u32,
    /// Where it was.
    #[serde(flatten)]
    pub site: Site,
    /// What follows the call's name, such as `from 1, tag 7, MPI_COMM_WORLD`.
    pub detail: Option<String>,
}

/// One thing that went wrong. A guest may have chosen parts of its text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// What it is about.
    pub kind: Kind,
    /// Whether it fails the job.
    pub severity: Severity,
    /// One line that says what happened.
    pub message: String,
    /// The ranks concerned, in ascending order.
    pub ranks: Vec<u32>,
    /// Where they were.
    pub locations: Vec<Location>,
    /// Further lines, such as callers or a compiler's diagnostics.
    pub notes: Vec<String>,
    /// What to do about it.
    pub help: Option<String>,
    /// When this node's checker first saw it.
    #[serde(skip)]
    pub noticed: Option<Instant>,
}

impl Finding {
    /// An error that concerns no rank in particular.
    pub fn error(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            severity: Severity::Error,
            message: message.into(),
            ranks: Vec::new(),
            locations: Vec::new(),
            notes: Vec::new(),
            help: None,
            noticed: None,
        }
    }

    /// One of the checker's, whose message starts with its kind as the report spells it.
    pub fn of_kind(kind: Kind, message: &str) -> Self {
        let name = serde_json::to_value(kind).unwrap_or_default();
        let name = name.as_str().unwrap_or_default();
        Self {
            severity: kind.severity(),
            ..Self::error(kind, format!("{name}: {message}"))
        }
    }

    /// Adds locations, and their ranks.
    #[must_use]
    pub fn at(mut self, locations: impl IntoIterator<Item = Location>) -> Self {
        self.locations.extend(locations);
        self.ranks
            .extend(self.locations.iter().map(|location| location.rank));
        self.ranks.sort_unstable();
        self.ranks.dedup();
        self
    }

    /// Adds the line of help.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}
