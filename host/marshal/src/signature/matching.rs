//! MPI's rule on whether a receive's type matches a send's.

use std::ops::ControlFlow::{Break, Continue};

use super::Signature;
use crate::basic::PACKED;
use crate::limits::MAX_BUFFER_BYTES;

/// The first place where two signatures differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The index of the basic element, from 0.
    pub element: u64,
    /// The name of its type at the sender.
    pub sent: &'static str,
    /// The name of its type at the receiver.
    pub received: &'static str,
}

impl Signature {
    /// Compares `count` items of this signature with `receiver_count` of `receiver`, as far as the
    /// shorter goes. `MPI_PACKED` matches everything.
    pub fn mismatch(&self, count: u64, receiver: &Self, receiver_count: u64) -> Option<Mismatch> {
        if self.uniform() == Some(PACKED)
            || receiver.uniform() == Some(PACKED)
            || self.period.is(&receiver.period)
        {
            return None;
        }
        // Two periodic sequences that agree for the sum of their periods agree for ever.
        let compared = (self.period.elements() + receiver.period.elements())
            .min(self.elements().saturating_mul(count))
            .min(receiver.elements().saturating_mul(receiver_count))
            .min(MAX_BUFFER_BYTES);
        let mut element = 0;
        let outcome = self.walk(0..compared, &mut |sent, len| {
            receiver.walk(element..element + len, &mut |received, len| {
                if sent.handle != received.handle
                    && sent.handle != PACKED
                    && received.handle != PACKED
                {
                    return Break(Mismatch {
                        element,
                        sent: sent.name,
                        received: received.name,
                    });
                }
                element += len;
                Continue(())
            })
        });
        outcome.break_value()
    }
}
