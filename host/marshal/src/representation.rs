//! Data representations: a byte order, a size of `long` and a format of `long double`.

use serde::{Deserialize, Serialize};

/// How a machine lays out the basic types.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Hash, Serialize, Deserialize)]
#[serde(try_from = "u8", into = "u8")]
pub struct Representation(u8);

/// The format of `long double`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum LongDouble {
    Binary128,
    /// Ten bytes, padded to sixteen.
    X87,
    Binary64,
}

const TYPED: u8 = 1;
const BIG: u8 = 2;
const WIDE_LONG: u8 = 4;
const NARROW_LONG_DOUBLE: u8 = 8;
const X87: u8 = 16;
const EXTERNAL: u8 = 32;
const UNTYPED: u8 = 64;
/// In a message: every scalar has yet to be reversed. It has 8 bytes with `TYPED`, and 4 without.
const SWAP_OWED: u8 = 128;

impl Representation {
    /// What a 32-bit guest's memory holds.
    pub const WASM32: Self = Self(TYPED);

    /// What a 64-bit guest's memory holds. No machine has a larger size for any type.
    pub const WASM64: Self = Self(TYPED | WIDE_LONG);

    /// The machines that a rank can stand in for.
    pub const MACHINES: &[(&str, Self)] = &[
        ("wasm32", Self::WASM32),
        ("wasm64", Self::WASM64),
        ("x86_64", Self(TYPED | WIDE_LONG | X87)),
        ("aarch64", Self(TYPED | WIDE_LONG)),
        ("s390x", Self(TYPED | BIG | WIDE_LONG)),
        ("mips", Self(TYPED | BIG | NARROW_LONG_DOUBLE)),
    ];

    /// `MPI_PACKED` data without a header, which is never converted.
    pub const OPAQUE: Self = Self(UNTYPED);

    /// In the place of data that could not be converted: the cause, as text.
    pub const FAILURE: Self = Self(UNTYPED | BIG);

    /// The form of [`Self::WASM64`], where every member of a communicator knows to expect it. A
    /// packing unit then needs no header.
    pub(crate) const COMMON: Self = Self(UNTYPED | WIDE_LONG);

    /// The standard's portable format.
    pub const EXTERNAL32: Self = Self(TYPED | BIG | EXTERNAL);

    /// One representation for each way to size the basic types, in the order of `sizing`.
    pub(crate) const SIZINGS: [Self; 4] = [
        Self::WASM32,
        Self::WASM64,
        Self(TYPED | NARROW_LONG_DOUBLE),
        Self::EXTERNAL32,
    ];

    /// The representation of one of [`Self::MACHINES`].
    pub fn machine(name: &str) -> Option<Self> {
        let found = Self::MACHINES.iter().find(|(known, _)| *known == name);
        found.map(|&(_, representation)| representation)
    }

    /// The name in [`Self::MACHINES`] that a user means, or a message that lists them.
    pub fn machine_name(typed: &str) -> Result<String, String> {
        let name = typed.trim().to_lowercase().replace('-', "_");
        if Self::machine(&name).is_none() {
            let known = Vec::from_iter(Self::MACHINES.iter().map(|&(known, _)| known)).join(", ");
            return Err(format!(
                "there is no machine `{name}`; the machines are {known}"
            ));
        }
        Ok(name)
    }

    /// A guest's sizes in big-endian order: the buffers of a session with `byte_order=big`.
    pub const fn big_endian(self) -> Self {
        Self(self.0 | BIG)
    }

    /// What the memory of a guest with this size of `long` holds.
    pub(crate) fn of_guest(self) -> Self {
        Self(TYPED | self.0 & WIDE_LONG)
    }

    /// Whether a packing unit in it says so in a header.
    pub(crate) fn has_header(self) -> bool {
        self.0 & UNTYPED == 0
    }

    /// Its encoding, which is never 0.
    #[inline]
    pub fn to_byte(self) -> u8 {
        self.0
    }

    /// The inverse of [`Self::to_byte`].
    #[inline]
    pub fn from_byte(byte: u8) -> Option<Self> {
        let machines = Self::MACHINES.iter().map(|&(_, machine)| machine);
        let (settled, owed) = Self(byte).without_debt();
        let untyped = [Self::OPAQUE, Self::COMMON, Self::FAILURE];
        let mut known = machines.chain([Self::WASM32.big_endian()]).chain(untyped);
        (known.any(|known| known == settled) && (owed.is_none() || settled.is_big_endian()))
            .then_some(Self(byte))
    }

    /// For bytes that will be in this representation once each scalar of `width` bytes is reversed.
    pub(crate) fn owing_swap(self, width: usize) -> Option<Self> {
        match width {
            4 => Some(Self(self.0 & !TYPED | SWAP_OWED)),
            8 => Some(Self(self.0 | SWAP_OWED)),
            _ => None,
        }
    }

    /// The inverse of [`Self::owing_swap`]: the representation itself, and the width if there is one.
    pub(crate) fn without_debt(self) -> (Self, Option<usize>) {
        if self.0 & SWAP_OWED == 0 {
            return (self, None);
        }
        let width = if self.0 & TYPED == 0 { 4 } else { 8 };
        (Self(self.0 & !SWAP_OWED | TYPED), Some(width))
    }

    /// The keys and values that `MPIX_Comm_get_representation` gives.
    pub fn info(self) -> [(&'static str, &'static str); 3] {
        let long_double = match self.long_double() {
            LongDouble::Binary128 => "binary128",
            LongDouble::X87 => "x87",
            LongDouble::Binary64 => "binary64",
        };
        [
            (
                "byte_order",
                if self.is_big_endian() {
                    "big"
                } else {
                    "little"
                },
            ),
            ("long_size", if self.has_wide_long() { "8" } else { "4" }),
            ("long_double_format", long_double),
        ]
    }

    /// Whether the most significant byte comes first.
    #[inline]
    pub fn is_big_endian(self) -> bool {
        self.0 & BIG != 0
    }

    /// Whether `long` and `MPI_Aint` have 8 bytes.
    #[inline]
    pub fn has_wide_long(self) -> bool {
        self.0 & WIDE_LONG != 0
    }

    pub(crate) fn long_double(self) -> LongDouble {
        match self.0 & (X87 | NARROW_LONG_DOUBLE) {
            0 => LongDouble::Binary128,
            X87 => LongDouble::X87,
            _ => LongDouble::Binary64,
        }
    }

    /// The index in [`Self::SIZINGS`] of the representation with the same sizes.
    pub(crate) fn sizing(self) -> usize {
        match self.0 & (WIDE_LONG | NARROW_LONG_DOUBLE | EXTERNAL) {
            0 => 0,
            WIDE_LONG => 1,
            NARROW_LONG_DOUBLE => 2,
            _ => 3,
        }
    }
}

impl From<Representation> for u8 {
    fn from(representation: Representation) -> Self {
        representation.0
    }
}

impl TryFrom<u8> for Representation {
    type Error = String;

    fn try_from(byte: u8) -> Result<Self, String> {
        Self::from_byte(byte).ok_or_else(|| format!("{byte} names no data representation"))
    }
}
