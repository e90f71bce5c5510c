//! Reads from DWARF the types that a program's buffers point at.
//!
//! For each buffer argument, `mpi_checked.h` declares a static variable of the pointer's type. A
//! guest names that *type marker* by its address.

use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue, DebuggingInformationEntry, Dwarf, Operation, UnitOffset, UnitRef};
use rustc_hash::FxHashMap;
use wasmpi_inspect::check::{CType, Field, Shape};
use wasmpi_marshal::ElementKind;

use super::file::WasmFile;
use super::symbols::{Reader, Symbols};

const MARKER: &[u8] = b"wasmpi_witness";
/// What a hostile guest's types may cost. Past these, a type is taken for raw memory.
const MOST_ENTRIES: u32 = 200_000;
const DEEPEST_TYPE: u32 = 24;
const LONGEST_NAME: usize = 80;

pub(super) type Entry = DebuggingInformationEntry<Reader>;

/// The types of one program's buffers. Nothing is read until one is asked for.
pub(crate) struct BufferTypes {
    file: Arc<WasmFile>,
    markers: OnceLock<Markers>,
}

impl BufferTypes {
    pub(super) fn new(file: Arc<WasmFile>) -> Self {
        let markers = OnceLock::new();
        Self { file, markers }
    }

    /// The type that the marker at this address points at.
    pub(crate) fn pointee(&self, marker: i64) -> Option<&'static CType> {
        let markers = self.markers.get_or_init(|| {
            let mut markers = Markers::default();
            for dwarf in Symbols::read(&self.file).modules() {
                // What was read up to an error is still right.
                let _ = markers.add(dwarf);
            }
            markers
        });
        markers.types.get(&(marker as u64)).copied()
    }
}

/// The type behind each marker, by its address.
#[derive(Default)]
struct Markers {
    types: FxHashMap<u64, &'static CType>,
    entries_read: u32,
}

impl Markers {
    /// Adds those of one module, up to anything that cannot be read.
    fn add(&mut self, dwarf: &Dwarf<Reader>) -> gimli::Result<()> {
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            let unit = unit.unit_ref(dwarf);
            let mut known = FxHashMap::default();
            let mut entries = unit.entries();
            while let Some(entry) = entries.next_dfs()? {
                let Some((address, pointer)) = marker(unit, entry) else {
                    continue;
                };
                let pointee = *known.entry(pointer).or_insert_with(|| {
                    let mut types = Types {
                        unit,
                        entries_read: &mut self.entries_read,
                    };
                    Some(&*Box::leak(Box::new(types.pointee(pointer, DEEPEST_TYPE)?)))
                });
                self.types.extend(pointee.map(|pointee| (address, pointee)));
            }
        }
        Ok(())
    }
}

/// The address and the type of an entry that is a marker.
fn marker(unit: UnitRef<'_, Reader>, entry: &Entry) -> Option<(u64, UnitOffset)> {
    if entry.tag() != gimli::DW_TAG_variable || name(unit, entry)? != MARKER {
        return None;
    }
    Some((static_address(unit, entry)?, type_of(entry)?))
}

/// That of a variable which is not on the stack.
pub(super) fn static_address(unit: UnitRef<'_, Reader>, entry: &Entry) -> Option<u64> {
    let location = entry.attr_value(gimli::DW_AT_location)?.exprloc_value()?;
    match location.operations(unit.encoding()).next().ok()?? {
        Operation::Address { address } => Some(address),
        Operation::AddressIndex { index } => unit.address(index).ok(),
        _ => None,
    }
}

pub(super) fn name(unit: UnitRef<'_, Reader>, entry: &Entry) -> Option<&'static [u8]> {
    Some(
        unit.attr_string(entry.attr_value(gimli::DW_AT_name)?)
            .ok()?
            .slice(),
    )
}

fn type_of(entry: &Entry) -> Option<UnitOffset> {
    match entry.attr_value(gimli::DW_AT_type)? {
        AttributeValue::UnitRef(offset) => Some(offset),
        _ => None,
    }
}

pub(super) fn number(entry: &Entry, attribute: gimli::DwAt) -> Option<u64> {
    entry.attr_value(attribute)?.udata_value()
}

fn is_alias(entry: &Entry) -> bool {
    matches!(
        entry.tag(),
        gimli::DW_TAG_typedef
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type
    )
}

/// Each method gives none for what it does not understand.
struct Types<'a> {
    unit: UnitRef<'a, Reader>,
    entries_read: &'a mut u32,
}

impl Types<'_> {
    fn entry(&mut self, offset: UnitOffset) -> Option<Entry> {
        *self.entries_read = Some(*self.entries_read + 1).filter(|&read| read < MOST_ENTRIES)?;
        self.unit.entry(offset).ok()
    }

    fn children(&mut self, parent: &Entry) -> Option<Vec<Entry>> {
        let unit = self.unit;
        let mut tree = unit.entries_tree(Some(parent.offset())).ok()?;
        let (mut nodes, mut children) = (tree.root().ok()?.children(), Vec::new());
        while let Some(node) = nodes.next().ok()? {
            children.push(self.entry(node.entry().offset())?);
        }
        Some(children)
    }

    fn pointee(&mut self, pointer: UnitOffset, depth: u32) -> Option<CType> {
        let (entry, depth) = (self.entry(pointer)?, depth.checked_sub(1)?);
        match entry.tag() {
            gimli::DW_TAG_pointer_type => Some(self.read(type_of(&entry)?, depth)?.0),
            _ if is_alias(&entry) => self.pointee(type_of(&entry)?, depth),
            _ => None,
        }
    }

    /// A type's item, and how many of those it is if that is known.
    fn read(&mut self, offset: UnitOffset, depth: u32) -> Option<(CType, Option<u64>)> {
        let (entry, depth) = (self.entry(offset)?, depth.checked_sub(1)?);
        let own_name = name(self.unit, &entry).unwrap_or_default();
        let own_name =
            String::from_utf8_lossy(&own_name[..own_name.len().min(LONGEST_NAME)]).into_owned();
        if is_alias(&entry) {
            let (mut item, count) = self.read(type_of(&entry)?, depth)?;
            // In C it is a name for `int`.
            if own_name == "wchar_t" {
                item.shape = Shape::Raw;
            }
            if item.name.is_empty() {
                item.name = own_name;
            }
            return Some((item, count));
        }
        let size = number(&entry, gimli::DW_AT_byte_size);
        let (name, size, shape) = match entry.tag() {
            gimli::DW_TAG_array_type => {
                let (item, count) = self.read(type_of(&entry)?, depth)?;
                let dimensions = self.children(&entry)?;
                let times = |count: u64, dimension| {
                    count.checked_mul(number(dimension, gimli::DW_AT_count)?)
                };
                return Some((
                    item,
                    count.and_then(|count| dimensions.iter().try_fold(count, times)),
                ));
            }
            gimli::DW_TAG_pointer_type => {
                let size = self.unit.encoding().address_size.into();
                ("a pointer".to_owned(), size, Shape::Pointer)
            }
            gimli::DW_TAG_base_type => {
                let shape = base_shape(&entry, &own_name, size?);
                (own_name, size?, shape)
            }
            gimli::DW_TAG_enumeration_type if size? > 1 => (own_name, size?, Shape::Enumeration),
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => {
                let shape = self.fields(&entry, depth).map_or(Shape::Raw, Shape::Record);
                (own_name, size?, shape)
            }
            _ => (own_name, size?, Shape::Raw),
        };
        Some((CType { name, size, shape }, Some(1)))
    }

    /// None for a struct with bit-fields or a flexible array.
    fn fields(&mut self, record: &Entry, depth: u32) -> Option<Vec<Field>> {
        let mut fields = Vec::new();
        for member in self.children(record)? {
            let is_field = matches!(
                member.tag(),
                gimli::DW_TAG_member | gimli::DW_TAG_inheritance
            );
            if !is_field || member.has_attr(gimli::DW_AT_declaration) {
                continue;
            }
            let offset = number(&member, gimli::DW_AT_data_member_location);
            let offset = offset.filter(|_| !member.has_attr(gimli::DW_AT_bit_size))?;
            let (item, count) = self.read(type_of(&member)?, depth)?;
            let size = item.size.checked_mul(count.filter(|&count| count > 0)?)?;
            // An empty base class shares its byte with the first field.
            if !matches!(&item.shape, Shape::Record(inner) if inner.is_empty()) {
                fields.push(Field { offset, size, item });
            }
        }
        Some(fields)
    }
}

fn base_shape(entry: &Entry, name: &str, size: u64) -> Shape {
    let Some(AttributeValue::Encoding(encoding)) = entry.attr_value(gimli::DW_AT_encoding) else {
        return Shape::Raw;
    };
    let kind = match encoding {
        gimli::DW_ATE_signed | gimli::DW_ATE_unsigned if size == 1 || name == "wchar_t" => {
            return Shape::Raw;
        }
        gimli::DW_ATE_signed => ElementKind::Signed,
        gimli::DW_ATE_unsigned => ElementKind::Unsigned,
        gimli::DW_ATE_float => ElementKind::Real,
        gimli::DW_ATE_complex_float => ElementKind::Complex,
        gimli::DW_ATE_boolean => ElementKind::Logical,
        _ => return Shape::Raw,
    };
    Shape::Number(kind, size == 4 && name.contains("long"))
}
