//! The basic types, of which every datatype is made, and their sizes in each representation.

use crate::Representation;
use crate::representation::LongDouble;
use Kind::{Complex, Logical, Real, Signed, Unsigned, Untyped};
use Width::{Address, Fixed, Long, WideCharacter};

pub(crate) const PACKED: u32 = 0x207;
pub(crate) const BYTE: u32 = 0x247;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Basic {
    /// Its value in the standard ABI.
    pub handle: u32,
    pub name: &'static str,
    pub kind: Kind,
    pub width: Width,
}

/// What sort of value a basic type holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Signed,
    Unsigned,
    Real,
    /// Two scalars; every other kind is one.
    Complex,
    Logical,
    Untyped,
}

/// What decides the size of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    Fixed(u8),
    Long,
    Address,
    WideCharacter,
    LongDouble,
}

impl Width {
    pub(crate) const VARIABLE: [Self; 4] = [Long, Address, WideCharacter, Self::LongDouble];

    pub(crate) fn bytes(self, representation: Representation) -> usize {
        let external = representation == Representation::EXTERNAL32;
        match self {
            Fixed(bytes) => bytes.into(),
            Address if external => 8,
            WideCharacter if external => 2,
            Long | Address if representation.has_wide_long() => 8,
            Long | Address | WideCharacter => 4,
            Self::LongDouble if representation.long_double() == LongDouble::Binary64 => 8,
            Self::LongDouble => 16,
        }
    }
}

impl Basic {
    pub(crate) fn with_handle(handle: u32) -> Option<&'static Self> {
        let index = BASICS.binary_search_by_key(&handle, |basic| basic.handle);
        index.ok().map(|index| &BASICS[index])
    }

    pub(crate) fn scalars(&self) -> usize {
        if self.kind == Complex { 2 } else { 1 }
    }

    pub(crate) fn size(&self, representation: Representation) -> usize {
        self.scalars() * self.width.bytes(representation)
    }
}

const fn basic(handle: u32, name: &'static str, kind: Kind, width: Width) -> Basic {
    Basic {
        handle,
        name,
        kind,
        width,
    }
}

/// In order of handle.
#[rustfmt::skip]
pub(crate) static BASICS: &[Basic] = &[
    basic(0x201, "MPI_AINT", Signed, Address),
    basic(0x202, "MPI_COUNT", Signed, Fixed(8)),
    basic(0x203, "MPI_OFFSET", Signed, Fixed(8)),
    basic(0x207, "MPI_PACKED", Untyped, Fixed(1)),
    basic(0x208, "MPI_SHORT", Signed, Fixed(2)),
    basic(0x209, "MPI_INT", Signed, Fixed(4)),
    basic(0x20a, "MPI_LONG", Signed, Long),
    basic(0x20b, "MPI_LONG_LONG", Signed, Fixed(8)),
    basic(0x20c, "MPI_UNSIGNED_SHORT", Unsigned, Fixed(2)),
    basic(0x20d, "MPI_UNSIGNED", Unsigned, Fixed(4)),
    basic(0x20e, "MPI_UNSIGNED_LONG", Unsigned, Long),
    basic(0x20f, "MPI_UNSIGNED_LONG_LONG", Unsigned, Fixed(8)),
    basic(0x210, "MPI_FLOAT", Real, Fixed(4)),
    basic(0x212, "MPI_C_FLOAT_COMPLEX", Complex, Fixed(4)),
    basic(0x213, "MPI_CXX_FLOAT_COMPLEX", Complex, Fixed(4)),
    basic(0x214, "MPI_DOUBLE", Real, Fixed(8)),
    basic(0x216, "MPI_C_DOUBLE_COMPLEX", Complex, Fixed(8)),
    basic(0x217, "MPI_CXX_DOUBLE_COMPLEX", Complex, Fixed(8)),
    basic(0x218, "MPI_LOGICAL", Logical, Fixed(4)),
    basic(0x219, "MPI_INTEGER", Signed, Fixed(4)),
    basic(0x21a, "MPI_REAL", Real, Fixed(4)),
    basic(0x21b, "MPI_COMPLEX", Complex, Fixed(4)),
    basic(0x21c, "MPI_DOUBLE_PRECISION", Real, Fixed(8)),
    basic(0x21d, "MPI_DOUBLE_COMPLEX", Complex, Fixed(8)),
    basic(0x21e, "MPI_CHARACTER", Signed, Fixed(1)),
    basic(0x220, "MPI_LONG_DOUBLE", Real, Width::LongDouble),
    basic(0x224, "MPI_C_LONG_DOUBLE_COMPLEX", Complex, Width::LongDouble),
    basic(0x225, "MPI_CXX_LONG_DOUBLE_COMPLEX", Complex, Width::LongDouble),
    basic(0x238, "MPI_C_BOOL", Logical, Fixed(1)),
    basic(0x239, "MPI_CXX_BOOL", Logical, Fixed(1)),
    basic(0x23c, "MPI_WCHAR", Unsigned, WideCharacter),
    basic(0x240, "MPI_INT8_T", Signed, Fixed(1)),
    basic(0x241, "MPI_UINT8_T", Unsigned, Fixed(1)),
    basic(0x243, "MPI_CHAR", Signed, Fixed(1)),
    basic(0x244, "MPI_SIGNED_CHAR", Signed, Fixed(1)),
    basic(0x245, "MPI_UNSIGNED_CHAR", Unsigned, Fixed(1)),
    basic(0x247, "MPI_BYTE", Untyped, Fixed(1)),
    basic(0x248, "MPI_INT16_T", Signed, Fixed(2)),
    basic(0x249, "MPI_UINT16_T", Unsigned, Fixed(2)),
    basic(0x250, "MPI_INT32_T", Signed, Fixed(4)),
    basic(0x251, "MPI_UINT32_T", Unsigned, Fixed(4)),
    basic(0x258, "MPI_INT64_T", Signed, Fixed(8)),
    basic(0x259, "MPI_UINT64_T", Unsigned, Fixed(8)),
    basic(0x2c0, "MPI_LOGICAL1", Logical, Fixed(1)),
    basic(0x2c1, "MPI_INTEGER1", Signed, Fixed(1)),
    basic(0x2c8, "MPI_LOGICAL2", Logical, Fixed(2)),
    basic(0x2c9, "MPI_INTEGER2", Signed, Fixed(2)),
    basic(0x2ca, "MPI_REAL2", Real, Fixed(2)),
    basic(0x2d0, "MPI_LOGICAL4", Logical, Fixed(4)),
    basic(0x2d1, "MPI_INTEGER4", Signed, Fixed(4)),
    basic(0x2d2, "MPI_REAL4", Real, Fixed(4)),
    basic(0x2d3, "MPI_COMPLEX4", Complex, Fixed(2)),
    basic(0x2d8, "MPI_LOGICAL8", Logical, Fixed(8)),
    basic(0x2d9, "MPI_INTEGER8", Signed, Fixed(8)),
    basic(0x2da, "MPI_REAL8", Real, Fixed(8)),
    basic(0x2db, "MPI_COMPLEX8", Complex, Fixed(4)),
    basic(0x2e0, "MPI_LOGICAL16", Logical, Fixed(16)),
    basic(0x2e1, "MPI_INTEGER16", Signed, Fixed(16)),
    basic(0x2e2, "MPI_REAL16", Real, Fixed(16)),
    basic(0x2e3, "MPI_COMPLEX16", Complex, Fixed(8)),
    basic(0x2eb, "MPI_COMPLEX32", Complex, Fixed(16)),
];
