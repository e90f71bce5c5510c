//! Uses of collectives that wasmpi carries out and other MPIs need not.

use wasmpi_engine::Rank;
use wasmpi_engine::events::{Call, Collective};
use wasmpi_marshal::{ElementKind, PeerBuffer};

use super::Rule;
use super::observer::RankChecker;
use super::pending::Use;
use super::terms::Terms;
use crate::Kind;

const ROOT_ON_INTRACOMMUNICATOR: Rule = Rule(Kind::NonPortable, "pass the root's own rank");
const UNFINISHED_COLLECTIVE: Rule = Rule(
    Kind::NonPortable,
    "other MPIs refuse this; complete the request with MPI_Wait or MPI_Test",
);
const LOGIC_ON_REALS: Rule = Rule(
    Kind::InvalidArgument,
    "logical operators are for integers and booleans; reduce the result of a comparison",
);
/// `MPI_ROOT`
const ROOT: i32 = -4;

impl RankChecker {
    /// The engine computes these, as MPICH does, although MPI does not define them.
    pub(super) fn check_operator(&self, terms: &Terms, buffers: &[(PeerBuffer, Use)]) {
        if let Some(operator @ ("MPI_LAND" | "MPI_LOR" | "MPI_LXOR")) = terms.operator
            && let Some((operand, _)) = buffers.first()
            && let [element] = operand.datatype().elements(1, 1)[..]
            && element.kind == ElementKind::Real
        {
            let message = format_args!("{operator} is not defined on {}", element.name);
            self.note(LOGIC_ON_REALS, message, "");
        }
    }

    pub(super) fn check_portable_root(&self, collective: &Collective<'_>, name: &str) {
        let root = match &self.call {
            Call::Transfer(transfer) => transfer.root(),
            _ => None,
        };
        if root == Some(ROOT) && collective.communicator.own() == collective.communicator.peers() {
            let message = "only wasmpi takes MPI_ROOT on an intracommunicator";
            self.note(ROOT_ON_INTRACOMMUNICATOR, message, name);
        }
    }

    /// For a request that is being cancelled or freed, as `action` says.
    pub(super) fn check_portable(&self, mpi: &Rank, request: u32, action: &str) {
        if self.collectives.contains_key(&request) && mpi.is_active(request) {
            let message =
                format_args!("only wasmpi allows {action} a collective that is under way");
            self.note(UNFINISHED_COLLECTIVE, message, "");
        }
    }
}
