//! A table that holds little more than the entries that have been used.

use std::ops::Index;
use std::sync::OnceLock;

const CHILDREN: usize = 4;

/// A tree in which an index's digits are the path to its entry. Reading it takes no lock.
#[derive(Default)]
pub(super) struct Sparse<T> {
    entry: T,
    children: [OnceLock<Box<Self>>; CHILDREN],
}

impl<T: Default> Index<usize> for Sparse<T> {
    type Output = T;

    #[inline]
    fn index(&self, mut index: usize) -> &T {
        let mut vertex = self;
        while let Some(rest) = index.checked_sub(1) {
            vertex = vertex.children[rest % CHILDREN].get_or_init(Box::default);
            index = rest / CHILDREN;
        }
        &vertex.entry
    }
}
