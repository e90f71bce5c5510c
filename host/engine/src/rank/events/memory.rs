//! What a checked guest does with its own memory.

use super::SiteId;

/// Loads or stores of the guest's own, all from one line, of bytes that an observer watches.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    /// Its first byte.
    pub address: i64,
    /// Its length.
    pub bytes: u32,
    /// Whether it writes.
    pub is_store: bool,
    /// Where the program made it.
    pub site: SiteId,
}

impl Touch {
    /// Its bytes.
    pub fn range(&self) -> std::ops::Range<i64> {
        self.address..self.address + i64::from(self.bytes)
    }
}

/// One thing that a guest did between its calls.
#[derive(Clone, Copy, Debug)]
pub enum MemoryEvent {
    /// It has loaded or stored in a window since its last call. The checker makes these from
    /// suspects, and tells them before the next event of any other kind.
    Touch(Touch),
    /// It is about to load or store bytes that its shadow marks.
    Suspect(Touch),
    /// It frees what is no live block of its heap.
    BadFree {
        /// What it gave.
        address: i64,
        /// Where.
        site: SiteId,
    },
    /// The result of an operation on signed integers does not exist or does not fit.
    Overflow {
        /// As C spells it. A negation subtracts from 0.
        operator: char,
        /// Its operands.
        operands: [i64; 2],
        /// Their width.
        bits: u8,
        /// Where.
        site: SiteId,
    },
}
