//! One thing that went wrong in a job, and where.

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
