//! A datatype's type map, element by element, for comparing it with a program's variables.

use crate::Datatype;
use crate::basic::{Kind, Width};
use crate::layout::Strip;

/// One entry of a type map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// Where it lies, from the buffer's address.
    pub offset: i64,
    /// The name of its basic type.
    pub name: &'static str,
    /// What sort of value it is.
    pub kind: Kind,
    /// Its size in a guest.
    pub size: u64,
    /// Whether it has the size of a `long` on every machine.
    pub is_long: bool,
}

impl Datatype {
    /// The first elements of `count` items, and no more than `limit`.
    pub fn elements(&self, count: u64, limit: u64) -> Vec<Element> {
        let node = self.node();
        let signature = &node.parts.signature;
        let (mut elements, mut position) = (Vec::new(), 0);
        let wanted = signature.elements().saturating_mul(count).min(limit);
        signature.for_each_run(0..wanted, |basic, run| {
            let size = basic.size(node.guest) as u64;
            for _ in 0..run {
                node.stream
                    .walk(position..position + 1, &mut |strip: Strip| {
                        elements.push(Element {
                            offset: strip.offset,
                            name: basic.name,
                            kind: basic.kind,
                            size,
                            is_long: matches!(basic.width, Width::Long | Width::Address),
                        });
                    });
                position += size;
            }
        });
        elements
    }

    /// Visits the whole elements among the first `bytes` of its items' data, as runs of one basic
    /// type: their kind, the size of each in a guest, and their number.
    pub fn for_each_run(&self, bytes: u64, mut visit: impl FnMut(Kind, usize, usize)) {
        let (node, mut left) = (self.node(), bytes as usize);
        let signature = &node.parts.signature;
        let items = bytes.div_ceil(self.size().max(1));
        let elements = signature.elements().saturating_mul(items).min(bytes);
        signature.for_each_run(0..elements, |basic, run| {
            let size = basic.size(node.guest);
            let count = (run as usize).min(left / size);
            left = if count < run as usize {
                0
            } else {
                left - count * size
            };
            visit(basic.kind, size, count);
        });
    }

    /// Whether any part of it was placed by a list of displacements, and so may lie in another
    /// variable than the rest.
    pub fn has_displacements(&self) -> bool {
        self.node().parts.listed
    }
}
