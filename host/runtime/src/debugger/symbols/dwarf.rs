//! Copies a module's DWARF for the machine that gdb is shown.

use std::cell::Cell;
use std::collections::BTreeMap;

use gimli::write::{
    Address, AttributeValue, ConvertLineProgram, ConvertLineRow, ConvertUnit, ConvertUnitEntry,
    Dwarf, LineRow, Location, LocationList, Range, RangeList, UnitEntryId,
};
use gimli::{Attribute, UnitOffset, UnitRef, read};

use super::expressions::{self, Use};
use super::{Written, exception_hook};
use crate::debugger::addresses::Addresses;
use crate::load::{DebugInfo, Reader};

/// More names for one type than a real program has.
const LONGEST_TYPE_CHAIN: usize = 64;
/// Bound the ranges that are copied, since any number of entries can name one long list.
const RANGES_FOR_A_BYTE: u64 = 4;
const LEAST_RANGES: u64 = 1 << 20;

/// Returns whether it has any variable.
pub(super) fn translate(
    from: &read::Dwarf<Reader>,
    addresses: Addresses,
    info: &DebugInfo,
    into: &mut Written,
) -> anyhow::Result<bool> {
    let translator = Translator {
        addresses,
        code_len: info.code_len,
        ranges_left: Cell::new(RANGES_FOR_A_BYTE * info.code_len + LEAST_RANGES),
        functions: (info
            .functions
            .iter()
            .map(|(_, body)| (body.start, body.end)))
        .collect(),
    };
    let (mut dwarf, mut has_variables) = (Dwarf::new(), false);
    let mut units = dwarf.convert(from)?;
    while let Some((mut unit, mut entry)) = units.read_unit()? {
        if let Some(mut lines) =
            unit.read_line_program(None, Some(gimli::LineEncoding::default()))?
        {
            translator.lines(&mut lines)?;
            let (lines, files) = lines.program();
            unit.set_line_program(lines, files);
        }
        let root = unit.unit.root();
        translator.entry(&mut unit, root, &entry);
        // gdb would skip a unit that has only lines.
        if !entry.has_children() {
            unit.unit.add(root, gimli::DW_TAG_unspecified_type);
        }
        while let Some(id) = unit.read_entry(&mut entry)? {
            has_variables |= matches!(
                entry.tag,
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter
            );
            let id = unit.add_entry(id, &entry);
            translator.entry(&mut unit, id, &entry);
        }
    }
    anyhow::ensure!(
        translator.ranges_left.get() > 0,
        "its debug information has more ranges than its code can have"
    );
    exception_hook::describe(addresses.exception_hook(), &mut dwarf);
    dwarf.write(into)?;
    Ok(has_variables)
}

struct Translator {
    ranges_left: Cell<u64>,
    addresses: Addresses,
    code_len: u64,
    /// The end of each, by its start.
    functions: BTreeMap<u64, u64>,
}

impl Translator {
    /// None for code that the linker has dropped. No function starts the section.
    fn code(&self, address: u64) -> Option<Address> {
        let is_kept = (1..=self.code_len).contains(&address);
        is_kept.then(|| Address::Constant(self.addresses.code + address))
    }

    fn range(&self, range: gimli::Range) -> Option<(Address, Address)> {
        let bounds = self.code(range.begin).zip(self.code(range.end));
        bounds.filter(|_| range.begin < range.end)
    }

    /// A function without a prologue has no line for its first bytes, where gdb looks for one.
    fn lines(&self, lines: &mut ConvertLineProgram<'_, Reader>) -> anyhow::Result<()> {
        let (mut gap, mut is_first) = (0, false);
        while let Some(row) = lines.read_row()? {
            match row {
                ConvertLineRow::SetAddress(address) => {
                    anyhow::ensure!(!lines.in_sequence(), "a sequence of lines has two starts");
                    let function = self.functions.range(..=address).next_back();
                    let function = function.filter(|&(_, &end)| address < end);
                    let start = function.map_or(address, |(&start, _)| start);
                    (gap, is_first) = (address - start, true);
                    // What has no place in the code goes to 0, where gdb ignores it.
                    lines.set_address(self.code(start).unwrap_or(Address::Constant(0)));
                }
                ConvertLineRow::Row(mut row) => {
                    if std::mem::take(&mut is_first) && gap > 0 {
                        lines.generate_row(LineRow {
                            address_offset: 0,
                            prologue_end: false,
                            ..row
                        });
                    }
                    row.address_offset = row.address_offset.saturating_add(gap);
                    lines.generate_row(row);
                }
                ConvertLineRow::EndSequence(len) => {
                    lines.end_sequence(len.saturating_add(std::mem::take(&mut gap)));
                }
            }
        }
        anyhow::ensure!(!lines.in_sequence(), "a sequence of lines has no end");
        Ok(())
    }

    /// Leaves out the attributes that cannot be translated.
    fn entry(
        &self,
        unit: &mut ConvertUnit<'_, Reader>,
        id: UnitEntryId,
        entry: &ConvertUnitEntry<'_, Reader>,
    ) {
        for attribute in &entry.attrs {
            if let Some(value) = self.attribute(unit, entry.read_unit, attribute) {
                unit.unit.get_mut(id).set(attribute.name(), value);
            }
        }
        let is_root = id == unit.unit.root();
        // Lists count from a unit's lowest address, but ours hold whole ones.
        if is_root && let Ok(mut ranges) = entry.read_unit.unit_ranges() {
            let ranges = self.ranges(unit, || ranges.next());
            let root = unit.unit.get_mut(id);
            let zero = AttributeValue::Address(Address::Constant(0));
            root.set(gimli::DW_AT_low_pc, zero);
            root.delete(gimli::DW_AT_high_pc);
            root.set(gimli::DW_AT_ranges, ranges);
        }
        let written = unit.unit.get_mut(id);
        if written.get(gimli::DW_AT_low_pc).is_none() {
            written.delete(gimli::DW_AT_high_pc);
        }
        let name = entry.attr_value(gimli::DW_AT_name);
        let name = name.and_then(|name| entry.read_unit.attr_string(name).ok());
        match (entry.tag, name.map(|name| name.slice())) {
            // Under its own name gdb would read it as x86 has it.
            (gimli::DW_TAG_base_type, Some(b"long double")) => {
                written.set(
                    gimli::DW_AT_name,
                    AttributeValue::String(b"_Float128".into()),
                );
            }
            // Wasm returns these in memory, where `finish` would show what x86 keeps in registers.
            (gimli::DW_TAG_subprogram, _) if returns_in_memory(entry) => {
                let convention = AttributeValue::CallingConvention(gimli::DW_CC_nocall);
                written.set(gimli::DW_AT_calling_convention, convention);
            }
            // Clang's own name for it in Wasm would replace this one.
            (gimli::DW_TAG_subprogram, Some(b"main")) if entry.depth == 1 => {
                written.delete(gimli::DW_AT_linkage_name);
            }
            _ => {}
        }
    }

    fn attribute(
        &self,
        unit: &mut ConvertUnit<'_, Reader>,
        from: UnitRef<'_, Reader>,
        attribute: &Attribute<Reader>,
    ) -> Option<AttributeValue> {
        let used_as = match attribute.name() {
            gimli::DW_AT_frame_base => Use::FrameBase,
            _ => Use::Other,
        };
        let translated = |data| expressions::translate(data, from, self.addresses, used_as);
        let value = attribute.value();
        if let read::AttributeValue::Exprloc(expression) = value {
            return translated(expression).map(AttributeValue::Exprloc);
        }
        if let Some(mut list) = from.attr_locations(value).ok()? {
            let mut locations = Vec::new();
            while let Some(location) = self.spend_range().and_then(|()| list.next().ok()?) {
                let kept = self.range(location.range).zip(translated(location.data));
                locations.extend(kept.map(|((begin, end), data)| Location::StartEnd {
                    begin,
                    end,
                    data,
                }));
            }
            let list = unit.unit.locations.add(LocationList(locations));
            return Some(AttributeValue::LocationListRef(list));
        }
        if let Some(mut ranges) = from.attr_ranges(value).ok()? {
            return Some(self.ranges(unit, || ranges.next()));
        }
        let code = |address| self.code(address);
        unit.convert_attribute_value(from, attribute, &code).ok()
    }

    fn spend_range(&self) -> Option<()> {
        (self.ranges_left.get().checked_sub(1)).map(|left| self.ranges_left.set(left))
    }

    fn ranges(
        &self,
        unit: &mut ConvertUnit<'_, Reader>,
        mut next: impl FnMut() -> gimli::Result<Option<gimli::Range>>,
    ) -> AttributeValue {
        let all = std::iter::from_fn(|| self.spend_range().and_then(|()| next().ok()?));
        let kept = all.filter_map(|range| self.range(range));
        let list = kept.map(|(begin, end)| Range::StartEnd { begin, end });
        AttributeValue::RangeListRef(unit.unit.ranges.add(RangeList(list.collect())))
    }
}

/// Whether the result of `function` is anything but a pointer or a number of up to 8 bytes.
fn returns_in_memory(function: &ConvertUnitEntry<'_, Reader>) -> bool {
    let target = |value| match value {
        Some(read::AttributeValue::UnitRef(offset)) => Some::<UnitOffset>(offset),
        _ => None,
    };
    let entry = |value| function.read_unit.entry(target(value)?).ok();
    let result = entry(function.attr_value(gimli::DW_AT_type));
    let names = std::iter::successors(result, |kind| entry(kind.attr_value(gimli::DW_AT_type)));
    let is_alias = |tag| {
        matches!(
            tag,
            gimli::DW_TAG_typedef | gimli::DW_TAG_const_type | gimli::DW_TAG_volatile_type
        )
    };
    let kind = (names.take(LONGEST_TYPE_CHAIN)).find(|kind| !is_alias(kind.tag));
    kind.is_some_and(|kind| match kind.tag {
        gimli::DW_TAG_pointer_type
        | gimli::DW_TAG_reference_type
        | gimli::DW_TAG_rvalue_reference_type => false,
        gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type => {
            let size = kind.attr_value(gimli::DW_AT_byte_size);
            let is_complex = kind.attr_value(gimli::DW_AT_encoding)
                == Some(read::AttributeValue::Encoding(gimli::DW_ATE_complex_float));
            is_complex || size.and_then(|size| size.udata_value()) > Some(8)
        }
        _ => true,
    })
}
