//! Finds attached buffers that are too small. A plain run does not, since the host copies messages.
//!
//! MPI may keep a buffered message, with `MPI_BSEND_OVERHEAD`, until a receive has matched it.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use wasmpi_engine::Completion;
use wasmpi_engine::events::Sent;

use super::Rule;
use super::observer::RankChecker;
use crate::Kind;

const TOO_SMALL: Rule = Rule(
    Kind::InvalidArgument,
    "attach room for all the messages that can be unreceived at once, each with MPI_BSEND_OVERHEAD, or MPI_BUFFER_AUTOMATIC",
);
const BSEND_OVERHEAD: usize = 512;

/// A message's part of an attached buffer, until this is dropped.
pub(super) struct Room {
    used: Arc<AtomicUsize>,
    bytes: usize,
}

impl Drop for Room {
    fn drop(&mut self) {
        self.used.fetch_sub(self.bytes, Relaxed);
    }
}

impl RankChecker {
    pub(super) fn take_room(&mut self, sent: &Sent<'_>) -> Option<Room> {
        let attached = sent.communicator.attached_buffer();
        let (start, size) = attached.filter(|_| sent.completion.get() == Completion::Buffered)?;
        if self.attached.len() == self.attached.capacity() {
            self.attached.retain(|_, used| used.load(Relaxed) > 0);
            self.attached.reserve(self.attached.len());
        }
        let used = self.attached.entry(start).or_default().clone();
        let bytes = sent.message.bytes + BSEND_OVERHEAD;
        let needed = used.fetch_add(bytes, Relaxed) + bytes;
        if needed > size {
            let detail = format_args!("needs {needed} bytes, has {size}");
            let message = "the attached buffer is too small for the unreceived buffered sends";
            self.note(TOO_SMALL, message, detail);
        }
        Some(Room { used, bytes })
    }
}
