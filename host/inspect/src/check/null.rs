//! Notices a write through a null pointer, which crashes a native program and not a guest.

use wasmpi_engine::Rank;
use wasmpi_marshal::{Buffer, Datatype, PeerBuffer};

use super::Rule;
use super::observer::RankChecker;
use super::variables::bytes;
use crate::Kind;

const NULL_WRITE: Rule = Rule(
    Kind::NullPointer,
    "other machines crash here; look for an array that only some ranks allocate",
);
const WATCHED_BYTES: usize = 128;

/// The start of a C program's memory. It is the far end of the stack, and so stays zero.
pub(super) fn lowest_bytes(mpi: &Rank) -> Option<PeerBuffer> {
    const BEYOND: i64 = WATCHED_BYTES as i64;
    // No buffer may have the address 0, but its datatype may reach back there.
    let next = bytes(mpi, BEYOND, 1)?;
    let reach = Datatype::indexed(&[(-BEYOND, WATCHED_BYTES as u64)], next.datatype()).ok()?;
    Some(Buffer::new(mpi.memory(), BEYOND, 1, &reach).ok()?.into())
}

impl RankChecker {
    pub(super) fn check_null(&mut self) {
        let is_written = |lowest: &mut PeerBuffer| {
            let mut seen = [0; WATCHED_BYTES];
            lowest.source().read(&mut seen);
            seen != [0; WATCHED_BYTES]
        };
        if (self.lowest_bytes.as_mut()).is_some_and(|watched| watched.take_if(is_written).is_some())
        {
            let message = "the program wrote through a null pointer before this call";
            self.note(NULL_WRITE, message, "");
        }
    }
}
