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
mod peer;
mod shadow;
mod source;
mod span;
mod tiling;
mod transfer;

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering, fence};

pub use buffer::Buffer;
pub use copy::{OVERWRITTEN_BYTES, has_fast_string_moves};
pub(crate) use fold::{Combine, Kernel};
pub use peer::PeerBuffer;
pub use shadow::{Shadow, Watch};
pub use source::Source;
pub use span::{Room, Span};
pub use tiling::{MAX_FILE_BYTES, Selection, Tiling};

use crate::{Cause, Error};

/// A guest's linear memory.
#[derive(Debug)]
pub struct LinearMemory {
    base: NonNull<u8>,
    /// The lowest address that may be touched.
    start: usize,
    len: AtomicUsize,
    is_writable_by_peers: bool,
    has_shadow: bool,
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
            start: 0,
            len: AtomicUsize::new(len),
            is_writable_by_peers: false,
            has_shadow: false,
        }
    }

    /// Refuses every address below `start`, so that those bytes need not stay accessible.
    pub fn with_null_guard(self, start: usize) -> Self {
        Self { start, ..self }
    }

    /// Lets other threads write it while its guest runs.
    ///
    /// # Safety
    ///
    /// The host must never hold a reference into it, as Wasmtime does for a component's strings.
    pub unsafe fn writable_by_peers(self) -> Self {
        Self {
            is_writable_by_peers: true,
            ..self
        }
    }

    /// Gives it a [`Shadow`].
    ///
    /// # Safety
    ///
    /// Whatever length it has, an eighth as many bytes from [`Shadow::START`] on must be readable and
    /// writable too, and no reference may point into them.
    pub unsafe fn with_shadow(self) -> Self {
        Self {
            has_shadow: true,
            ..self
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
    /// In its stead, what keeps a guest's memory mapped.
    mapping: Option<Arc<dyn Any + Send + Sync>>,
}

impl Memory {
    /// No bytes.
    pub const NONE: &'static Self = &Self(Owner::Nobody);

    /// A guest's memory. Clones of it count no references.
    #[inline]
    pub fn guest(memory: &'static LinearMemory) -> Self {
        Self(Owner::Guest(memory))
    }

    /// The memory of a guest that may end long before the process does. `mapping` is dropped with the
    /// last buffer in it.
    pub fn counted_guest(memory: LinearMemory, mapping: Arc<dyn Any + Send + Sync>) -> Self {
        Self(Owner::Host(Arc::new(HostBytes {
            memory,
            _allocation: Vec::new(),
            mapping: Some(mapping),
        })))
    }

    /// Bytes that live until the last buffer in them is dropped.
    pub fn host(mut bytes: Vec<u8>) -> Self {
        let base = NonNull::new(bytes.as_mut_ptr()).expect("a vector's pointer is not null");
        // SAFETY: the vector is stored beside the pointer, and is never used again.
        let memory = unsafe { LinearMemory::new(base, bytes.len()) };
        Self(Owner::Host(Arc::new(HostBytes {
            memory,
            _allocation: bytes,
            mapping: None,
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

    /// Whether any thread may write it at any time. Otherwise only its own rank may.
    #[inline]
    pub fn is_writable_by_peers(&self) -> bool {
        self.linear()
            .is_some_and(|memory| memory.is_writable_by_peers)
    }

    /// `len` bytes from `address`, to copy from.
    #[inline]
    pub fn span(&self, address: u64, len: usize) -> Result<Span<'_>, Error> {
        // SAFETY: the bytes are checked, and memory never moves or shrinks.
        Ok(unsafe { Span::new(self.checked(address, len)?, len) })
    }

    /// `len` bytes from `address`, to copy to.
    #[inline]
    pub fn room(&self, address: u64, len: usize) -> Result<Room<'_>, Error> {
        // SAFETY: as in `span`.
        Ok(unsafe { Room::new(self.checked(address, len)?, len) })
    }

    /// Fills `into` from `address`.
    #[inline]
    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), Error> {
        self.span(address, into.len())?.copy_to(into);
        Ok(())
    }

    /// Copies `from` to `address`.
    #[inline]
    pub fn write(&self, address: u64, from: &[u8]) -> Result<(), Error> {
        self.room(address, from.len())?.fill(from);
        Ok(())
    }

    /// A copy of `len` bytes from `address`.
    pub fn to_vec(&self, address: u64, len: usize) -> Result<Vec<u8>, Error> {
        let span = self.span(address, len)?;
        let mut bytes = vec![0; len];
        span.copy_to(&mut bytes);
        Ok(bytes)
    }

    /// The host's address of `len` bytes. No bytes may have any address.
    #[inline]
    fn checked(&self, address: u64, len: usize) -> Result<*mut u8, Error> {
        if len == 0 {
            return Ok(self.base());
        }
        if !self.contains(address, address.saturating_add(len as u64)) {
            let lowest = i128::from(address);
            return Err(self.refuse(address as i64, lowest, lowest + len as i128));
        }
        Ok(self.base().wrapping_add(address as usize))
    }

    /// Whether the bytes from `lowest` up to `end` may be touched.
    #[inline]
    fn contains(&self, lowest: u64, end: u64) -> bool {
        self.linear()
            .is_some_and(|memory| lowest >= memory.start as u64 && end <= memory.len() as u64)
    }

    /// Why the bytes of the buffer at `address` may not be touched.
    #[cold]
    fn refuse(&self, address: i64, lowest: i128, end: i128) -> Error {
        let memory = self.len();
        if lowest >= 0 && end <= memory as i128 {
            return Cause::NearNull { lowest }.into();
        }
        let highest = end - 1;
        Cause::OutOfBounds {
            address,
            lowest,
            highest,
            memory,
        }
        .into()
    }

    /// Whether another memory or buffer may refer to these bytes. For a guest's, one always may.
    pub fn is_shared(&self) -> bool {
        match &self.0 {
            Owner::Guest(_) => true,
            Owner::Host(bytes) => {
                let is_shared = Arc::strong_count(bytes) > 1 || bytes.mapping.is_some();
                // Orders the other owners' reads before whatever the caller now writes.
                fence(Ordering::Acquire);
                is_shared
            }
            Owner::Nobody => false,
        }
    }

    #[inline]
    fn is_guest(&self) -> bool {
        match &self.0 {
            Owner::Guest(_) => true,
            Owner::Host(bytes) => bytes.mapping.is_some(),
            Owner::Nobody => false,
        }
    }

    /// Its bytes, unless it has none.
    #[inline]
    pub fn linear(&self) -> Option<&LinearMemory> {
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
