//! What a rank still holds when it finalizes or ends.

use wasmpi_engine::events::Holding;
use wasmpi_engine::{Class, Rank, Waiting};

use super::Rule;
use super::log::Part;
use super::observer::RankChecker;
use crate::{Finding, Kind};

const LOST_REQUEST: Rule = Rule(
    Kind::LostRequest,
    "complete each request with MPI_Wait or MPI_Test, before its variable is used for another",
);
const LEAK: Rule = Rule(Kind::Leak, "free it before MPI_Finalize");
const UNCLOSED: Rule = Rule(
    Kind::Leak,
    "call MPI_File_close before MPI_Finalize; other MPIs may lose what was written",
);
const NO_FINALIZE: Rule = Rule(
    Kind::Lifecycle,
    "call MPI_Finalize, or MPI_Session_finalize for each session, on every path to the end of the program",
);

/// Below this, a value is no handle that the host made.
const FIRST_HANDLE: u32 = 1 << 22;

/// Whether this is the leak of a datatype that counts as predefined, which the C library keeps.
pub(super) fn is_the_librarys(finding: &Finding) -> bool {
    let mut calls = finding
        .locations
        .iter()
        .flat_map(|location| &location.site.call);
    finding.kind == Kind::Leak && calls.any(|call| call.starts_with("MPI_Type_create_f90_"))
}

/// `MPI_ERR_INFO`, which the engine never gives.
const INFO: Class = Class(34);

/// Operators and info objects live in the guest, which tells of those left as it finalizes.
pub(super) fn guest_leak(class: Class, call: &str) -> Option<Rule> {
    let help = match (class, call) {
        (Class::OP, "MPI_Finalize") => "free each one from MPI_Op_create with MPI_Op_free",
        (INFO, "MPI_Finalize") => {
            "free each one with MPI_Info_free, also those from calls such as MPI_Comm_get_info"
        }
        _ => return None,
    };
    Some(Rule(Kind::Leak, help))
}

impl RankChecker {
    /// The engine reuses handles, which bounds this table.
    pub(super) fn remember_origin(&mut self, handle: u32) {
        if handle >= FIRST_HANDLE {
            self.origins.insert(handle, self.site);
        }
    }

    fn origin(&self, handle: u32, detail: &str) -> Part {
        let site = self.origins.get(&handle).copied().unwrap_or_default();
        Part::new(self.rank, site, detail)
    }

    /// For a rank that is about to close a session.
    pub(super) fn check_holdings(&mut self, mpi: &Rank) {
        if mpi.open_sessions() != 1 {
            return;
        }
        self.check_epochs_closed();
        let log = &self.checker.log;
        for (handle, holding) in mpi.holdings() {
            match holding {
                Holding::Active(Waiting { detail, .. }) => log.note(
                    LOST_REQUEST,
                    "an operation is started and never completed",
                    [self.origin(handle, &detail)],
                ),
                Holding::Object(noun) => log.note(
                    LEAK,
                    format_args!("a {noun} is never freed"),
                    [self.origin(handle, "")],
                ),
                Holding::File(name) => log.note(
                    UNCLOSED,
                    "a file is never closed",
                    [self.origin(handle, &name)],
                ),
                Holding::Session => {}
            }
        }
    }

    pub(super) fn exit(&mut self, mpi: &Rank, is_orderly: bool) {
        if !is_orderly {
            return self.shared.activity.end(false);
        }
        for (handle, holding) in mpi.holdings() {
            if matches!(holding, Holding::Session) {
                let parts = [self.origin(handle, "")];
                (self.checker.log).note(
                    NO_FINALIZE,
                    "the program ends without finalizing MPI",
                    parts,
                );
            }
        }
        (self.wildcards.taken.values()).for_each(|letter| self.checker.note_lost(letter));
        self.shared.activity.end(true);
        self.shared.inbox.lock().close();
    }
}
