//! The finding that an MPI error stands for.

use rustc_hash::FxHashSet;
use wasmpi_engine::Class;

use super::Rule;
use super::holdings::guest_leak;
use super::log::Part;
use super::observer::RankChecker;
use super::pending::ALIAS;
use crate::{Finding, Kind, Location};

/// The most that is kept of a guest's own words.
const LONGEST_TEXT: usize = 500;

/// The kind of mistake behind an error, and a line of help. None when the program is not to blame.
pub fn classify(class: u32, call: &str, cause: &str) -> Option<(Kind, &'static str)> {
    let invalid = |help| (Kind::InvalidArgument, help);
    Some(match Class(class) {
        // The calls whose sizes are not known beforehand promise this result.
        Class::TRUNCATE if call.starts_with("MPIX_") => return None,
        Class::TRUNCATE => (
            Kind::Truncation,
            "make the receiving buffer and its count as large as what is sent",
        ),
        Class::NOT_SAME => (
            Kind::CollectiveMismatch,
            "all members of a communicator must make the same collective calls in the same order",
        ),
        Class::RMA_SYNC => (
            Kind::Lifecycle,
            "access a window only between two fences, between start and complete, or under a lock",
        ),
        Class::OTHER if cause.contains("MPI_Init") || cause.contains("MPI_Finalize") => (
            Kind::Lifecycle,
            "call MPI_Init once before any other MPI call, and MPI_Finalize once after the last",
        ),
        Class::BUFFER if cause.contains("buffers are the same") => (ALIAS.0, ALIAS.1),
        Class::OTHER | Class::INTERN | Class::NO_MEM => return None,
        // These depend on the job and on other ranks, and a program may ask in order to find out.
        Class::SPAWN | Class::PORT | Class::NAME | Class::SERVICE => return None,
        Class::BUFFER => {
            invalid("pass the address of memory that holds as many items as the count says")
        }
        // The file system's own answer, as when a program looks whether a file is there.
        class if FILE_SYSTEM.contains(&class) && cause.starts_with("cannot ") => return None,
        Class::COUNT => invalid("a count is the number of items, from 0 up"),
        Class::TYPE => {
            invalid("use a predefined datatype, or one that is committed and not yet freed")
        }
        Class::TAG => invalid("a tag is 0 or more, and only a receive may use MPI_ANY_TAG"),
        Class::COMM => invalid("use a communicator that this rank is in and has not freed"),
        Class::RANK | Class::ROOT => invalid(
            "ranks count from 0 in the communicator of the call; MPI_PROC_NULL stands for no rank",
        ),
        Class::REQUEST => invalid(
            "use a request that a nonblocking call has set, and only until it is completed or freed",
        ),
        Class::OP => invalid("use an operator that is defined for this call and datatype"),
        Class::RMA_RANGE => invalid(
            "a displacement counts in the target's units, and all items must lie inside its window",
        ),
        _ if FAULTLESS.contains(&class) => return None,
        _ => invalid("compare the arguments with what the MPI standard allows for this call"),
    })
}

/// `MPI_ERR_RMA_SHARED`, `MPI_ERR_UNSUPPORTED_DATAREP`, `MPI_ERR_UNSUPPORTED_OPERATION` and
/// `MPI_ERR_ABI`, by which a program may ask what this MPI can do.
const FAULTLESS: [u32; 4] = [49, 54, 55, 62];

/// What a file system's refusal becomes. Some also stand for a call that the file's mode forbids.
const FILE_SYSTEM: [Class; 9] = [
    Class::ACCESS,
    Class::BAD_FILE,
    Class::FILE_EXISTS,
    Class::FILE_IN_USE,
    Class::IO,
    Class::NO_SPACE,
    Class::NO_SUCH_FILE,
    Class::QUOTA,
    Class::READ_ONLY,
];

/// Drops each MPI error that only repeats a mismatch which names both sides.
pub fn drop_repeated_errors(findings: &mut Vec<Finding>) {
    let is_about_transfer = |finding: &&Finding| {
        matches!(
            finding.kind,
            Kind::Truncation | Kind::TypeMismatch | Kind::CollectiveMismatch
        )
    };
    // Only the checker's own findings describe the arguments of calls.
    let is_error = |finding: &Finding| {
        finding
            .locations
            .iter()
            .all(|location| location.detail.is_none())
    };
    let mismatches = findings
        .iter()
        .filter(is_about_transfer)
        .filter(|finding| !is_error(finding));
    let locations = mismatches.flat_map(|finding| &finding.locations);
    let (ranks, sites): (FxHashSet<_>, FxHashSet<_>) = locations
        .map(|location| (location.rank, location.site.clone()))
        .unzip();
    findings.retain(|finding| {
        // A truncation may be returned by a later wait.
        let is_explained = |location: &Location| match finding.kind {
            Kind::Truncation | Kind::CollectiveMismatch => ranks.contains(&location.rank),
            Kind::InvalidArgument => sites.contains(&location.site),
            _ => false,
        };
        !is_error(finding) || !finding.locations.iter().any(is_explained)
    });
}

impl RankChecker {
    /// For an error that the program got as a return code.
    pub(super) fn note_error(&self, class: u32, call: &str, cause: &str) {
        let mistake = classify(class, call, cause);
        let [call, cause] =
            [call, cause].map(|text| &text[..text.floor_char_boundary(LONGEST_TEXT)]);
        if let Some(rule) = guest_leak(Class(class), call) {
            return self.note(rule, cause, "");
        }
        let Some((kind, help)) = mistake else {
            return;
        };
        self.checker.log.note(
            Rule(kind, help),
            format_args!("{call} returned an error: {cause}"),
            [Part::new(self.rank, self.site, "")],
        );
    }
}
