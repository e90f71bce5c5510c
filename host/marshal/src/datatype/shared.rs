//! A one-word handle that counts references to derived types and not to predefined ones, which
//! every worker uses at once.
#![expect(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;

use super::Node;

/// A description of data in memory. Clones are cheap, and free for a predefined type.
// The pointer is from `Arc::into_raw`. Each handle to a derived type owns one reference; the one
// reference to a predefined type is never released.
pub struct Datatype(NonNull<Node>);

// SAFETY: it stands for an `Arc<Node>`, and a node is immutable plain data and `Arc`s of the same.
unsafe impl Send for Datatype {}
// SAFETY: as for `Send`.
unsafe impl Sync for Datatype {}

impl Datatype {
    pub(super) fn share(node: Node) -> Self {
        let pointer = Arc::into_raw(Arc::new(node)).cast_mut();
        Self(NonNull::new(pointer).expect("an Arc is not null"))
    }

    #[inline]
    pub(crate) fn node(&self) -> &Node {
        // SAFETY: this handle owns a reference, or the node is never freed.
        unsafe { self.0.as_ref() }
    }
}

impl Clone for Datatype {
    #[inline]
    fn clone(&self) -> Self {
        if self.node().predefined.is_none() {
            // SAFETY: the pointer is from `Arc::into_raw`, and `self` keeps it alive.
            unsafe { Arc::increment_strong_count(self.0.as_ptr()) };
        }
        Self(self.0)
    }
}

impl Drop for Datatype {
    #[inline]
    fn drop(&mut self) {
        if self.node().predefined.is_none() {
            // SAFETY: this releases the one reference that this handle owns.
            unsafe { Arc::decrement_strong_count(self.0.as_ptr()) };
        }
    }
}
