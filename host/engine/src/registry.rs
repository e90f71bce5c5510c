//! State that the members of a communicator hold once between them on a node.

use std::any::{Any, TypeId};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// Finds that state by its type and context, for as long as a member holds it.
#[derive(Default)]
pub(crate) struct Registry(Mutex<FxHashMap<(TypeId, u64), Weak<dyn Any + Send + Sync>>>);

impl Registry {
    /// The `T` of `context`, which the first who asks makes. Ranks that are alone in their
    /// communicators may well have the same context, and must not ask.
    pub(crate) fn join<T: Any + Send + Sync>(
        &self,
        context: u64,
        make: impl FnOnce() -> T,
    ) -> Arc<T> {
        let (mut known, key) = (self.0.lock(), (TypeId::of::<T>(), context));
        if let Some(held) = known.get(&key).and_then(Weak::upgrade) {
            return held.downcast().expect("its type is part of its key");
        }
        if known.len() == known.capacity() {
            known.retain(|_, held| held.strong_count() > 0);
            let room = known.len();
            known.reserve(room);
        }
        let made = Arc::new(make());
        known.insert(key, Arc::<T>::downgrade(&made));
        made
    }
}
