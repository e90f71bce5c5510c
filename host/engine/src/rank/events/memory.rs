//! What a checked guest does with its own memory.

use super::SiteId;

/// A load or a store of the guest's own, of bytes that an observer watches.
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

/// One thing that a guest did between its calls.
#[derive(Clone, Copy, Debug)]
pub enum MemoryEvent {
    /// It is about to load or store.
    Touch(Touch),
}
