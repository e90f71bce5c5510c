//! The predefined datatypes, by their handles in the standard ABI.

use std::ops::Range;
use std::sync::LazyLock;

use super::{Node, Parts};
use crate::basic::{BASICS, BYTE, Basic};
use crate::layout::Layout;
use crate::{Datatype, Error, Representation, Signature};

/// The handles that the standard ABI sets aside for datatypes and that it uses.
pub(crate) const HANDLES: Range<u32> = 0x200..0x300;

/// Each pair type's handle and name, and the handles of its value and its index.
const PAIRS: [(u32, &str, u32, u32); 9] = [
    (0x228, "MPI_FLOAT_INT", 0x210, 0x209),
    (0x229, "MPI_DOUBLE_INT", 0x214, 0x209),
    (0x22a, "MPI_LONG_INT", 0x20a, 0x209),
    (0x22b, "MPI_2INT", 0x209, 0x209),
    (0x22c, "MPI_SHORT_INT", 0x208, 0x209),
    (0x22d, "MPI_LONG_DOUBLE_INT", 0x220, 0x209),
    (0x230, "MPI_2REAL", 0x21a, 0x21a),
    (0x231, "MPI_2DOUBLE_PRECISION", 0x21c, 0x21c),
    (0x232, "MPI_2INTEGER", 0x219, 0x219),
];

/// For 32-bit guests, then for 64-bit ones.
static TABLES: LazyLock<[[Option<Datatype>; 256]; 2]> =
    LazyLock::new(|| [Representation::WASM32, Representation::WASM64].map(table));

fn table(guest: Representation) -> [Option<Datatype>; 256] {
    let mut table = [const { None }; 256];
    let basics = BASICS
        .iter()
        .map(|basic| (basic.handle, basic.name, Ok(basic_parts(basic, guest))));
    let pairs = PAIRS
        .iter()
        .filter_map(|&(handle, name, ..)| Some((handle, name, pair_parts(pair(handle)?, guest))));
    for (handle, name, parts) in basics.chain(pairs) {
        let node = parts.and_then(|parts| {
            Node::new(Parts {
                unit: Some(handle),
                ..parts
            })
        });
        let node = Node {
            predefined: Some((handle, name)),
            ..node.expect("predefined types are small")
        };
        table[(handle - HANDLES.start) as usize] = Some(Datatype::share(node));
    }
    table
}

/// The types of the value and the index of a pair type.
pub(crate) fn pair(handle: u32) -> Option<(&'static Basic, &'static Basic)> {
    let &(_, _, value, index) = PAIRS.iter().find(|pair| pair.0 == handle)?;
    Basic::with_handle(value).zip(Basic::with_handle(index))
}

fn basic_parts(basic: &'static Basic, guest: Representation) -> Parts {
    let size = basic.size(guest);
    Parts {
        layout: Layout::bytes(size as u64),
        signature: Signature::of(basic),
        bounds: Some((0, size as i64)),
        resized: false,
        listed: false,
        alignment: basic.width.bytes(guest) as u8,
        unit: Some(basic.handle),
    }
}

fn pair_parts(
    (value, index): (&'static Basic, &'static Basic),
    guest: Representation,
) -> Result<Parts, Error> {
    let (value, index) = (basic_parts(value, guest), basic_parts(index, guest));
    let index = index.shifted(value.alignment.max(index.alignment).into())?;
    Ok(Parts::list(vec![value, index])?.padded())
}

impl Datatype {
    /// The datatype with this handle in the standard ABI, in a guest whose buffers hold `memory`.
    #[inline]
    pub fn predefined(abi_handle: u32, memory: Representation) -> Option<&'static Self> {
        TABLES[usize::from(memory.has_wide_long())]
            .get(abi_handle.wrapping_sub(HANDLES.start) as usize)?
            .as_ref()
    }

    /// `MPI_BYTE`.
    #[inline]
    pub fn byte() -> &'static Self {
        Self::predefined(BYTE, Representation::WASM32).expect("MPI_BYTE is predefined")
    }
}
