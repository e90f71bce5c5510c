//! A table that holds only the entries that have been used.

use std::ops::Index;
use std::sync::OnceLock;

const DIGIT_BITS: u32 = 2;
/// 2^64 over the golden ratio, whose multiples have evenly spread first digits.
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A hash trie: an entry takes the first free place on the path of its hash's digits, so the depth
/// grows with the entries and not with their indexes. Reading it takes no lock.
#[derive(Default)]
pub(super) struct Sparse<T>([OnceLock<Box<Vertex<T>>>; 1 << DIGIT_BITS]);

#[derive(Default)]
struct Vertex<T> {
    index: usize,
    entry: T,
    below: Sparse<T>,
}

impl<T: Default> Index<usize> for Sparse<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        let (mut table, mut path) = (self, (index as u64).wrapping_mul(MULTIPLIER));
        let make = || {
            Box::new(Vertex {
                index,
                ..Vertex::default()
            })
        };
        loop {
            path = path.rotate_left(DIGIT_BITS);
            let vertex = table.0[path as usize % table.0.len()].get_or_init(make);
            if vertex.index == index {
                return &vertex.entry;
            }
            table = &vertex.below;
        }
    }
}
