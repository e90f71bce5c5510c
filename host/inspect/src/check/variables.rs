//! Compares a buffer with what the compiler and the allocator know about the memory behind it.

use wasmpi_engine::{Rank, Region};
use wasmpi_marshal::{Element, ElementKind, PeerBuffer};

use super::Rule;
use super::log::items;
use super::memory::live_block;
use super::observer::RankChecker;
use crate::Kind;

pub(super) const TOO_SHORT: Rule = Rule(
    Kind::BufferType,
    "a count is in items of the datatype, not in bytes, and a collective may need room for a block from every rank",
);
const OTHER_TYPE: Rule = Rule(
    Kind::BufferType,
    "name the datatype that matches the variable, or MPI_BYTE for raw memory",
);
const POINTER: Rule = Rule(Kind::BufferType, "pass the pointer itself, not its address");
const CONTAINER: Rule = Rule(
    Kind::BufferType,
    "pass its `.data()`, after `resize` if it is to receive",
);
const NARROW_LONG: Rule = Rule(
    Kind::BufferType,
    "`long`, `size_t` and MPI_LONG have 4 bytes here, not 8; send an `int64_t` as MPI_INT64_T, and a `size_t` as MPI_UNSIGNED_LONG",
);

/// A call has no more buffers than this.
const MOST_DESCRIPTIONS: usize = 3;
/// How many of a datatype's elements are compared with the fields of a struct.
const COMPARED_ELEMENTS: u64 = 32;
/// `MPI_BYTE`
const BYTE: u32 = 0x247;

/// A type of the guest's language.
#[derive(Clone, Debug)]
pub struct CType {
    /// What the program calls it.
    pub name: String,
    /// Its size, or for an array that of one item.
    pub size: u64,
    /// What it is made of.
    pub shape: Shape,
}

/// What a type is made of. An array counts as its item.
#[derive(Clone, Debug)]
pub enum Shape {
    /// Memory that may hold anything: characters, a union, or what is not understood.
    Raw,
    /// A number, and whether it is a `long` of 4 bytes, which has 8 on most machines.
    Number(ElementKind, bool),
    /// An enumeration, which is signed or not as the compiler likes.
    Enumeration,
    /// A pointer.
    Pointer,
    /// A struct, with its fields in order.
    Record(Vec<Field>),
}

/// A member of a struct.
#[derive(Clone, Debug)]
pub struct Field {
    /// Where it starts.
    pub offset: u64,
    /// Its size, as an array if it is one.
    pub size: u64,
    /// Its type.
    pub item: CType,
}

impl CType {
    fn in_words(&self) -> String {
        match self.shape {
            Shape::Pointer => "a pointer".to_owned(),
            Shape::Enumeration if self.name.is_empty() => "an enumeration".to_owned(),
            _ if self.name.is_empty() => "the struct".to_owned(),
            _ => format!("`{}`", self.name),
        }
    }

    /// The name of a C++ container whose items are not in the object itself.
    fn container(&self) -> Option<&'static str> {
        match self.name.split_once('<')? {
            ("vector", arguments) if arguments.contains("::allocator<") => Some("std::vector"),
            ("basic_string", arguments) if arguments.contains("::char_traits<") => {
                Some("std::string")
            }
            _ => None,
        }
    }

    /// What is at `offset` in an array of these, in words, if `element` does not fit it.
    fn misfit(&self, offset: u64, element: &Element) -> Option<(Rule, String)> {
        use ElementKind::{Complex, Real, Signed, Unsigned, Untyped};
        let offset = offset.checked_rem(self.size)?;
        let is_whole = offset == 0 && element.size == self.size;
        let fits = match (&self.shape, element.kind) {
            (Shape::Raw, _) | (_, Untyped) => true,
            (Shape::Record(fields), _) => {
                let holds = |field: &&Field| {
                    offset
                        .checked_sub(field.offset)
                        .is_some_and(|within| within < field.size)
                };
                return match fields.iter().find(holds) {
                    Some(field) => field.item.misfit(offset - field.offset, element),
                    None => Some((OTHER_TYPE, "padding".to_owned())),
                };
            }
            (Shape::Number(Real, _), Complex) => offset == 0 && element.size == 2 * self.size,
            (Shape::Number(Complex, _), Real) => 2 * element.size == self.size,
            (&Shape::Number(kind, is_long), _) => {
                is_whole && kind == element.kind && (is_long == element.is_long || self.size == 8)
            }
            (Shape::Enumeration, kind) => is_whole && matches!(kind, Signed | Unsigned),
            (Shape::Pointer, kind) => {
                is_whole && (element.is_long || self.size == 8 && matches!(kind, Signed | Unsigned))
            }
        };
        let within = if offset == 0 { "" } else { "the middle of " };
        // These fit each other where `long` has 8 bytes, as on most machines.
        let rule = match self.shape {
            Shape::Number(kind, true) if kind == element.kind && element.size == 8 => NARROW_LONG,
            Shape::Number(kind, _)
                if kind == element.kind
                    && self.size == 8
                    && element.is_long
                    && element.size == 4 =>
            {
                NARROW_LONG
            }
            _ => OTHER_TYPE,
        };
        (!fits).then(|| (rule, format!("{within}{}", self.in_words())))
    }
}

/// What the compiler knew about a pointer.
pub(super) struct Description {
    address: i64,
    /// The bytes from there to the end of the variable.
    size: Option<u64>,
    pointee: Option<&'static CType>,
}

impl Description {
    fn misfit(&self, data: &PeerBuffer) -> Option<(Rule, String)> {
        let (pointee, datatype) = (self.pointee?, data.datatype());
        if let Some(name) = pointee
            .container()
            .filter(|_| !datatype.has_displacements())
        {
            let message = format!("the buffer is a {name} object, not the items that it holds");
            return Some((CONTAINER, message));
        }
        let is_record = matches!(pointee.shape, Shape::Record(_));
        // A pointer to a number may be to the first field of a struct.
        let compared = if is_record { COMPARED_ELEMENTS } else { 1 };
        datatype
            .elements(data.count(), compared)
            .iter()
            .find_map(|element| {
                // Listed displacements may lead to other variables.
                let offset = u64::try_from(element.offset).ok();
                let offset = offset
                    .filter(|&offset| offset < pointee.size || !datatype.has_displacements())?;
                let ((rule, there), name) = (pointee.misfit(offset, element)?, element.name);
                Some(match pointee.shape {
                    Shape::Pointer => (
                        POINTER,
                        format!("the buffer holds a pointer, but its datatype says {name}"),
                    ),
                    Shape::Record(_) => (
                        rule,
                        format!(
                            "at byte {offset}, {} has {there}, but the datatype says {name}",
                            pointee.in_words()
                        ),
                    ),
                    _ => (
                        rule,
                        format!("the buffer holds {there}, but its datatype says {name}"),
                    ),
                })
            })
    }
}

pub(super) fn too_short(needed: i64, room: u64) -> String {
    format!("the call uses {needed} bytes of a buffer that has {room}")
}

pub(super) fn bytes(mpi: &Rank, address: i64, count: i64) -> Option<PeerBuffer> {
    let datatype = BYTE;
    mpi.resolve(Region {
        address,
        count,
        datatype,
    })
}

/// The size that was asked of `malloc`, if a live block of the C library's heap starts at
/// `address`. Without redzones, it follows two words: its length with flags, and that size under a seal
/// (`guest-sdk/c/shims/always/heap.c`).
pub(super) fn heap_block(mpi: &Rank, address: i64) -> Option<u64> {
    const GRAIN: u32 = 16;
    const HEADER: u32 = 8;
    const LEAST_GRAINS: u32 = 2;
    const IN_USE: u32 = 1;
    const SEAL: u32 = 0x9e37_79b1;
    if let Some(size) = live_block(mpi.memory(), address) {
        return Some(size);
    }
    let start = u32::try_from(address)
        .ok()
        .filter(|start| start % GRAIN == 0)?;
    let header = start.checked_sub(HEADER)?;
    let mut words = [0; HEADER as usize];
    bytes(mpi, header.into(), HEADER.into())?
        .source()
        .read(&mut words);
    let words = u64::from_le_bytes(words);
    let (length, size) = (
        words as u32,
        (words >> 32) as u32 ^ header.wrapping_mul(SEAL),
    );
    let expected = size.checked_add(HEADER + GRAIN - 1)? / GRAIN;
    let fits = [expected, expected.max(LEAST_GRAINS)].contains(&(length / GRAIN));
    (length & IN_USE != 0 && fits).then_some(size.into())
}

impl RankChecker {
    pub(super) fn describe(&mut self, address: i64, size: Option<u64>, marker: i64) {
        if self.descriptions.len() == MOST_DESCRIPTIONS {
            self.descriptions.remove(0);
        }
        let pointee = (self.memory.types)(marker);
        self.descriptions.push(Description {
            address,
            size,
            pointee,
        });
    }

    pub(super) fn check_variable(&self, mpi: &Rank, data: &PeerBuffer) {
        if data.is_empty() || !data.is_guest() || data.address() == 0 {
            return;
        }
        // One address may be given twice, and the call may look at only one of the two.
        let described =
            (self.descriptions.iter()).filter(|description| description.address == data.address());
        let misfits: Option<Vec<_>> = described
            .map(|description| description.misfit(data))
            .collect();
        if let Some((rule, message)) = misfits.into_iter().flatten().next() {
            return self.note(rule, message, items(data));
        }
        if self.check_usable(data) {
            self.check_length(mpi, data);
        }
    }

    fn check_length(&self, mpi: &Rank, data: &PeerBuffer) {
        let address = data.address();
        let declared = self.descriptions.iter().filter_map(|description| {
            let within = u64::try_from(address.checked_sub(description.address)?).ok()?;
            description
                .size?
                .checked_sub(within)
                .filter(|&room| room > 0 || within == 0)
        });
        let allocated = heap_block(mpi, address);
        let Some(room) = allocated.or(declared.max()) else {
            return;
        };
        let needed = data.span().1 - address;
        if needed <= 0 || needed as u64 <= room {
            return;
        }
        // Listed displacements may lead to other variables, but never to what follows a block.
        let crosses_end =
            || bytes(mpi, address + room as i64, 8).is_some_and(|end| end.overlaps(data));
        if !data.datatype().has_displacements() || allocated.is_some() && crosses_end() {
            self.note(TOO_SHORT, too_short(needed, room), items(data));
        }
    }
}
