//! A long copy that the sender, who is waiting anyway, shares with the receiver.
//!
//! The receiver stays inside its call until every part is done, so its memory is still written only
//! while it is parked in MPI. It works from the front and the sender from the back, so that in a
//! repeated transfer each core keeps writing the same lines.

use parking_lot::Mutex;
use wasmpi_marshal::{Buffer, Codec, Delivery, Representation};

use super::sync::{AtomicU32, Ordering, spin_until};

/// Below this, inviting the sender costs more than it saves.
pub(crate) const SHARED_COPY_BYTES: usize = 12 << 10;
const PART_BYTES: usize = 128 << 10;
const MOST_PARTS: usize = 1 << 12;

/// Hands out the parts of a job from both ends, each once.
pub(crate) struct Parts {
    count: u32,
    taken: AtomicU32,
    finished: AtomicU32,
}

impl Parts {
    pub(crate) fn new(count: u32) -> Self {
        Self {
            count,
            taken: AtomicU32::new(0),
            finished: AtomicU32::new(0),
        }
    }

    /// Does parts from the back until none is left. One thread calls it.
    pub(crate) fn help(&self, mut work: impl FnMut(u32)) {
        for part in (1..self.count).rev().take_while(|_| self.take()) {
            work(part);
            self.finished.fetch_add(1, Ordering::Release);
        }
    }

    /// Does parts from the front, always the first, and returns when all are done.
    pub(crate) fn finish(&self, mut work: impl FnMut(u32)) {
        work(0);
        let own = 1
            + (1..self.count)
                .take_while(|_| self.take())
                .map(work)
                .count() as u32;
        spin_until(|| own + self.finished.load(Ordering::Acquire) == self.count);
    }

    fn take(&self) -> bool {
        self.taken.fetch_add(1, Ordering::Relaxed) < self.count - 1
    }
}

pub(crate) struct SharedCopy {
    from: Buffer,
    representation: Representation,
    to: Buffer,
    codec: Codec,
    parts: Parts,
    /// A part that found a value it could not convert.
    failed: Mutex<Option<Delivery>>,
}

impl SharedCopy {
    pub(crate) fn new(
        from: Buffer,
        representation: Representation,
        to: Buffer,
        codec: Codec,
    ) -> Self {
        let parts = from.len().div_ceil(2 * PART_BYTES).clamp(1, MOST_PARTS) * 2;
        Self {
            from,
            representation,
            to,
            codec,
            parts: Parts::new(parts as u32),
            failed: Mutex::new(None),
        }
    }

    /// The sender's share.
    pub(crate) fn help(&self) {
        self.parts.help(|part| drop(self.copy(part)));
    }

    /// The receiver's share.
    pub(crate) fn finish(&self) -> Delivery {
        let mut delivery = None;
        self.parts.finish(|part| delivery = self.copy(part));
        delivery
            .filter(|_| !self.codec.is_heterogeneous() || self.failed.lock().is_none())
            .or_else(|| self.failed.lock().take())
            .expect("every part either delivers or fails")
    }

    fn copy(&self, part: u32) -> Option<Delivery> {
        let (part, parts) = (part as usize, self.parts.count as usize);
        let delivery = self.codec.deliver_part(
            self.from.source(),
            self.representation,
            &self.to,
            part,
            parts,
        );
        if delivery.error.is_none() {
            return Some(delivery);
        }
        *self.failed.lock() = Some(delivery);
        None
    }
}
