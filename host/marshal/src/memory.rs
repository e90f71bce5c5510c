//! The one module that touches guest memory.
//!
//! [`Buffer::new`] checks every byte that a buffer covers, and memory never moves or shrinks, so the
//! copies need no further check. They use raw pointers only: the guest may be running while its
//! buffer is read, so no Rust reference points into it and no decision rests on reading it twice.
//! The engine decides when a buffer may be written.
#![expect(unsafe_code)]

mod buffer;
mod copy;
mod fold;
mod overlap;
mod source;
mod span;
mod transfer;

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering, fence};

pub use buffer::Buffer;
pub use copy::{OVERWRITTEN_BYTES, has_fast_string_moves};
pub(crate) use fold::{Combine, Kernel};
pub use source::Source;
pub use span::{Room, Span};

/// A guest's linear memory.
#[derive(Debug)]
pub struct LinearMemory {
    base: NonNull<u8>,
    len: AtomicUsize,
}

// SAFETY: the memory belongs to no thread, and is reached only by raw copies.
unsafe impl Send for LinearMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for LinearMemory {}

impl LinearMemory {
    /// # Safety
    ///
    /// `len` bytes from `base` must stay readable and writable for as long as this value exists.
    pub unsafe fn new(base: NonNull<u8>, len: usize) -> Self {
        Self {
            base,
            len: AtomicUsize::new(len),
        }
    }

    /// Records that the memory grew.
    ///
    /// # Safety
    ///
    /// As for [`Self::new`], with the new length.
    pub unsafe fn set_len(&self, len: usize) {
        self.len.fetch_max(len, Ordering::Release);
    }

    /// Its size in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.len.load(Ordering::Acquire)
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// A guest's memory, or bytes that the host owns.
#[derive(Clone, Debug)]
pub struct Memory(Owner);

#[derive(Clone, Debug)]
enum Owner {
    Guest(&'static LinearMemory),
    Host(Arc<HostBytes>),
    Nobody,
}

#[derive(Debug)]
struct HostBytes {
    memory: LinearMemory,
    /// Only keeps the allocation alive: all access goes through `memory`.
    _allocation: Vec<u8>,
}

impl Memory {
    /// A guest's memory. Clones of it count no references.
    #[inline]
    pub fn guest(memory: &'static LinearMemory) -> Self {
        Self(Owner::Guest(memory))
    }

    /// Bytes that live until the last buffer in them is dropped.
    pub fn host(mut bytes: Vec<u8>) -> Self {
        let base = NonNull::new(bytes.as_mut_ptr()).expect("a vector's pointer is not null");
        // SAFETY: the vector is stored beside the pointer, and is never used again.
        let memory = unsafe { LinearMemory::new(base, bytes.len()) };
        Self(Owner::Host(Arc::new(HostBytes {
            memory,
            _allocation: bytes,
        })))
    }

    /// Its size in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.linear().map_or(0, LinearMemory::len)
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether another memory or buffer may refer to these bytes. For a guest's, one always may.
    pub fn is_shared(&self) -> bool {
        match &self.0 {
            Owner::Guest(_) => true,
            Owner::Host(bytes) => {
                let is_shared = Arc::strong_count(bytes) > 1;
                // Orders the other owners' reads before whatever the caller now writes.
                fence(Ordering::Acquire);
                is_shared
            }
            Owner::Nobody => false,
        }
    }

    #[inline]
    fn is_guest(&self) -> bool {
        matches!(self.0, Owner::Guest(_))
    }

    #[inline]
    fn linear(&self) -> Option<&LinearMemory> {
        match &self.0 {
            Owner::Guest(memory) => Some(memory),
            Owner::Host(bytes) => Some(&bytes.memory),
            Owner::Nobody => None,
        }
    }

    #[inline]
    fn base(&self) -> *mut u8 {
        self.linear()
            .map_or(NonNull::dangling(), |memory| memory.base)
            .as_ptr()
    }
}
