//! Why a job ends early, and how that is told.

use serde::{Deserialize, Serialize};
use wasmpi_inspect::{Finding, Kind, Location, Outcome, Ranks, Report, Site};
use wasmtime::Trap;
use wasmtime::component::ResourceTableError;
use wasmtime_wasi::I32Exit;

use super::callers;
use crate::guest::Stop;
use crate::limits::Limit;
use crate::plan::Plan;
use crate::wasi::MOST_RESOURCES;

/// The most that is kept of a guest's own words.
const LONGEST_TEXT: usize = 2000;

/// Why a job ends early.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, thiserror::Error)]
#[error("{self:?}")]
pub enum Cause {
    /// A rank exited with this status.
    Exit(i32),
    /// A rank aborted with this code.
    Abort(i32),
    /// An MPI call failed under the fatal error handler.
    Fatal {
        /// The error class.
        class: u32,
        /// The function that the user called.
        call: String,
        /// What was wrong.
        cause: String,
    },
    /// A rank trapped.
    Trap {
        /// What it did.
        what: String,
        /// What usually leads to that.
        help: Option<String>,
    },
    /// A limit was hit.
    Limit(Limit),
    /// Every live rank is parked in MPI.
    Deadlock,
    /// The process got this signal, or a pipe closed.
    Signal(i32),
    /// The job could not start. Lines after the first are a compiler's.
    Launch(String),
    /// Another node is gone, as this says.
    NodeLost(String),
}

impl Cause {
    pub(crate) fn no_thread(error: impl std::error::Error) -> Self {
        Self::Launch(format!(
            "cannot start a thread: {error}\nhelp: `ulimit -u` counts threads; a job needs fewer with --workers 1"
        ))
    }

    /// Why a guest's call ended; none if the rank is not to blame. `innermost` is the function in
    /// which it ended.
    pub(super) fn of(
        error: &wasmtime::Error,
        innermost: Option<&str>,
        plan: &Plan,
    ) -> Option<Self> {
        let cut = |text: &str| text[..text.floor_char_boundary(LONGEST_TEXT)].to_owned();
        if let Some(stop) = error.downcast_ref::<Stop>() {
            return match (stop, plan.limits.memory) {
                (Stop::Interrupted, _) => None,
                (Stop::Abort { code }, _) => Some(Self::Abort(*code)),
                (Stop::Fatal { class, .. }, Some(limit))
                    if *class == wasmpi_engine::Class::NO_MEM.0 =>
                {
                    Some(Self::Limit(Limit::Memory(limit)))
                }
                (Stop::Fatal { class, call, cause }, _) => Some(Self::Fatal {
                    class: *class,
                    call: cut(call),
                    cause: cut(cause),
                }),
            };
        }
        Some(if let Some(&I32Exit(status)) = error.downcast_ref() {
            return (status != 0).then_some(Self::Exit(status));
        } else if let Some(cause) = error.downcast_ref::<Self>() {
            cause.clone()
        } else if let Some(limit) = error.downcast_ref::<Limit>() {
            Self::Limit(limit.clone())
        } else if let Some(ResourceTableError::Full) = error.downcast_ref() {
            Self::Limit(Limit::Fixed(
                MOST_RESOURCES,
                "open files, streams and timers".into(),
            ))
        } else if let Some(&trap) = error.downcast_ref::<Trap>() {
            Self::trap(trap, innermost)
        } else {
            Self::Trap {
                what: cut(&error.root_cause().to_string()),
                help: None,
            }
        })
    }

    pub(super) fn trap(trap: Trap, innermost: Option<&str>) -> Self {
        let (what, help) = match trap {
            Trap::UnreachableCodeReached
                if innermost
                    .is_some_and(|name| name.contains("abort") || name.contains("panic")) =>
            {
                ("it aborted, panicked or failed an assertion", None)
            }
            Trap::UnreachableCodeReached
                if innermost.is_some_and(|name| name.starts_with("signature_mismatch:")) =>
            {
                (
                    "it called a function whose declaration and definition differ",
                    Some("the linker's warning names the function"),
                )
            }
            Trap::UnreachableCodeReached => (
                "it reached code that cannot be reached",
                Some(
                    "it aborted, or the compiler found undefined behaviour here, such as a missing return or a null pointer",
                ),
            ),
            Trap::MemoryOutOfBounds => (
                "out-of-bounds memory access",
                Some(
                    "look for a wild pointer, a bad index, or local arrays or recursion that overflow the stack",
                ),
            ),
            Trap::StackOverflow => (
                "the call stack overflowed",
                Some("look for endless recursion"),
            ),
            Trap::IndirectCallToNull | Trap::TableOutOfBounds => {
                ("it called through a null or wild function pointer", None)
            }
            Trap::BadSignature => (
                "it called through a function pointer of the wrong type",
                None,
            ),
            _ => {
                return Self::Trap {
                    what: trap
                        .to_string()
                        .trim_start_matches("wasm trap: ")
                        .to_owned(),
                    help: None,
                };
            }
        };
        Self::Trap {
            what: what.to_owned(),
            help: help.map(str::to_owned),
        }
    }

    /// The report of a job that ended before any rank ran.
    pub(super) fn into_report(self, plan: Option<&Plan>) -> Report {
        let finding = self.finding(&[]);
        self.report(plan, finding.into_iter().collect())
    }

    pub(super) fn report(&self, plan: Option<&Plan>, findings: Vec<Finding>) -> Report {
        let (outcome, code) = match *self {
            Self::Exit(0) => (Outcome::Ok, 0),
            Self::Exit(status) => (Outcome::Exit, status),
            Self::Abort(code) => (Outcome::Abort, code),
            Self::Fatal { .. } => (Outcome::MpiError, 0),
            Self::Trap { .. } => (Outcome::Trap, 0),
            Self::Limit(_) => (Outcome::Limit, 0),
            Self::Deadlock => (Outcome::Deadlock, 0),
            Self::Signal(signal) => (Outcome::Interrupted, signal),
            Self::Launch(_) => (Outcome::LaunchFailure, 0),
            Self::NodeLost(_) => (Outcome::NodeLost, 0),
        };
        let report = Report::new(outcome, code, findings);
        let Some(plan) = plan else { return report };
        Report {
            ranks: plan.world_size(),
            seconds: plan.started.elapsed().as_secs_f64(),
            seed: plan.seed,
            ..report
        }
    }

    /// What is said when `culprits`, in order of rank, ended the job this way. Each comes with the
    /// functions that it was in, the innermost first.
    pub(super) fn finding(&self, culprits: &[(u32, Vec<Site>)]) -> Option<Finding> {
        let ranks: Vec<u32> = culprits.iter().map(|&(rank, _)| rank).collect();
        let who = if ranks.is_empty() {
            "the job".to_owned()
        } else {
            Ranks(&ranks).to_string()
        };
        let (kind, message, help) = match self {
            // Whoever closed the pipe has read enough.
            Self::Exit(0) | Self::Signal(libc::SIGPIPE) => return None,
            Self::Exit(status) => (
                Kind::Exit,
                format!("{who} exited with status {status}"),
                None,
            ),
            Self::Abort(code) => (
                Kind::Abort,
                format!("{who} aborted the job with code {code}"),
                None,
            ),
            Self::Fatal { call, cause, .. } => (
                Kind::MpiError,
                format!("{call} failed on {who}: {cause}"),
                None,
            ),
            Self::Trap { what, help } => (
                Kind::Trap,
                format!("{who} trapped: {what}"),
                help.as_deref(),
            ),
            Self::Limit(limit) => (Kind::Limit, format!("{who} {limit}"), limit.help()),
            Self::Deadlock => (Kind::Deadlock, "deadlock".to_owned(), None),
            Self::Signal(libc::SIGINT) => (
                Kind::Interrupted,
                "the job was interrupted".to_owned(),
                None,
            ),
            Self::Signal(signal) => (
                Kind::Interrupted,
                format!("the job was ended by signal {signal}"),
                None,
            ),
            Self::NodeLost(text) => (Kind::NodeLost, text.clone(), None),
            Self::Launch(text) => {
                let mut lines = text.lines().map(str::to_owned);
                let finding = Finding::error(Kind::LaunchFailure, lines.next().unwrap_or_default());
                return Some(Finding {
                    notes: lines.collect(),
                    ..finding
                });
            }
        };
        let location = |(rank, sites): &(u32, Vec<Site>)| {
            let mut site = sites.first().cloned().unwrap_or_default();
            if let Self::Fatal { call, .. } = self {
                site.call = Some(call.clone());
            }
            Location {
                rank: *rank,
                site,
                detail: None,
            }
        };
        let each = culprits.iter();
        let notes = callers::notes(each.map(|(rank, sites)| (*rank, callers::of(sites))));
        Some(Finding {
            help: help.map(str::to_owned),
            notes,
            ..Finding::error(kind, message).at(culprits.iter().map(location))
        })
    }
}
