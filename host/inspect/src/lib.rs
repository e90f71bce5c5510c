//! The checker, statistics and timeline of wasmpi, and the report in which a job ends.

pub mod check;
mod finding;
mod profile;
mod report;
mod text;
pub mod timeline;

pub use finding::{Finding, Kind, Location, Severity, Site};
pub use profile::Profile;
pub use report::{CommunicatorStatistics, Outcome, Report, Simulated, Statistics, Traffic};
pub use text::{Escaped, Ranks};
