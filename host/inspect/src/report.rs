//! The result of a job: what `--report` writes, and the exit status.

use serde::{Deserialize, Serialize};

use crate::check::Schedule;
use crate::finding::Finding;
use crate::profile::Profile;
use crate::timeline::Recording;

/// How a job ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// Every rank exited with status 0.
    Ok,
    /// A rank exited with another status.
    Exit,
    /// A rank called `MPI_Abort`.
    Abort,
    /// The checker found an error.
    Findings,
    /// Ranks waited for something that could not happen.
    Deadlock,
    /// An MPI call failed under the fatal error handler.
    MpiError,
    /// A rank trapped.
    Trap,
    /// The job hit a limit.
    Limit,
    /// The job could not start.
    LaunchFailure,
    /// Another node failed.
    NodeLost,
    /// A signal ended the job, or its output was closed.
    Interrupted,
}

impl Outcome {
    /// The exit status, given the guest's own status or code, or the signal's number.
    pub fn status(self, code: i32) -> u8 {
        match self {
            Self::Ok => 0,
            // Only the low byte reaches the parent, and a failure must not turn into success.
            Self::Exit | Self::Abort => (code as u8).max(u8::from(code != 0)),
            Self::Findings => 120,
            Self::Deadlock => 121,
            Self::MpiError => 122,
            Self::Trap => 123,
            Self::Limit => 124,
            Self::LaunchFailure | Self::NodeLost => 125,
            Self::Interrupted => 128 | code as u8,
        }
    }
}

/// Counts of received data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// Messages, and blocks of collectives.
    pub messages: u64,
    /// Their bytes, as sent.
    pub bytes: u64,
    /// The bytes among those that changed representation.
    pub converted_bytes: u64,
}

/// What one communicator carried.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommunicatorStatistics {
    /// Its name, which a guest may have chosen.
    pub name: String,
    /// Its number of members.
    pub size: u32,
    /// Whether they differ in representation.
    pub heterogeneous: bool,
    /// The counts.
    #[serde(flatten)]
    pub traffic: Traffic,
}

/// What a job's communicators carried.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    /// The sum over all communicators.
    #[serde(flatten)]
    pub total: Traffic,
    /// Each communicator, the busiest first.
    pub communicators: Vec<CommunicatorStatistics>,
}

impl FromIterator<CommunicatorStatistics> for Statistics {
    fn from_iter<I: IntoIterator<Item = CommunicatorStatistics>>(rows: I) -> Self {
        let communicators: Vec<_> = rows.into_iter().collect();
        let sum =
            |count: fn(&Traffic) -> u64| communicators.iter().map(|row| count(&row.traffic)).sum();
        let total = Traffic {
            messages: sum(|traffic| traffic.messages),
            bytes: sum(|traffic| traffic.bytes),
            converted_bytes: sum(|traffic| traffic.converted_bytes),
        };
        Self {
            total,
            communicators,
        }
    }
}

/// The times of a simulated job.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Simulated {
    /// From its start until its last rank ended, or it failed.
    pub simulated_seconds: f64,
    /// The mean time that a rank spent waiting in MPI, or had already ended.
    pub waiting_seconds: f64,
}

impl Simulated {
    /// The part of its ranks' time that they waited for, from 0 to 1.
    pub fn waiting_share(&self) -> f64 {
        self.waiting_seconds / self.simulated_seconds.max(f64::MIN_POSITIVE)
    }
}

/// The result of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// The exit status of the command.
    pub status: u8,
    /// The number of ranks that it started with.
    pub ranks: u32,
    /// How many more were spawned.
    #[serde(default)]
    pub spawned: u64,
    /// The time from the start of the command, compiling included.
    pub seconds: f64,
    /// The seed that fixed its schedule.
    pub seed: Option<u64>,
    /// Under a seed, the real time for which each rank had a core.
    #[serde(default)]
    pub processor_seconds: Vec<f64>,
    /// Its virtual times, if it was simulated.
    #[serde(flatten)]
    pub simulated: Option<Simulated>,
    /// How wildcards were matched, if it was checked under a seed.
    pub schedule: Option<Schedule>,
    /// What went wrong.
    pub findings: Vec<Finding>,
    /// Its traffic.
    pub stats: Statistics,
    /// What its nodes recorded for a timeline.
    #[serde(skip)]
    pub recordings: Vec<Recording>,
    /// Where its processor time went, if that was asked.
    #[serde(skip)]
    pub profile: Profile,
}

impl Report {
    /// A report of how a job ended; see [`Outcome::status`] for `code`.
    pub fn new(outcome: Outcome, code: i32, findings: Vec<Finding>) -> Self {
        Self {
            outcome,
            status: outcome.status(code),
            ranks: 0,
            spawned: 0,
            seconds: 0.0,
            seed: None,
            processor_seconds: Vec::new(),
            simulated: None,
            schedule: None,
            findings,
            stats: Statistics::default(),
            recordings: Vec::new(),
            profile: Profile::default(),
        }
    }
}
