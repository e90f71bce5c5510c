//! The function by which gdb follows an exception out of a call that it steps over. A native
//! unwinder calls it just before it enters a handler; here the session pretends to.

use gimli::write::{Address, AttributeValue, Dwarf, Expression, LineProgram, Unit};
use gimli::{Encoding, Format, X86_64};

pub(super) const NAME: &str = "_Unwind_DebugHook";

/// gdb reads the handler's address from the second parameter.
pub(super) fn describe(address: u64, dwarf: &mut Dwarf) {
    let encoding = Encoding {
        address_size: 8,
        format: Format::Dwarf32,
        version: 4,
    };
    let mut unit = Unit::new(encoding, LineProgram::none());
    let text = |text: &str| AttributeValue::String(text.into());
    let (root, pointer) = (
        unit.root(),
        unit.add(unit.root(), gimli::DW_TAG_pointer_type),
    );
    let function = unit.add(root, gimli::DW_TAG_subprogram);
    for id in [root, function] {
        let entry = unit.get_mut(id);
        let start = AttributeValue::Address(Address::Constant(address));
        entry.set(gimli::DW_AT_name, text(NAME));
        entry.set(gimli::DW_AT_low_pc, start);
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(1));
    }
    let language = AttributeValue::Language(gimli::DW_LANG_C99);
    unit.get_mut(root).set(gimli::DW_AT_language, language);
    for name in ["frame", "handler"] {
        let mut register = Expression::new();
        register.op_reg(X86_64::RAX);
        let parameter = unit.add(function, gimli::DW_TAG_formal_parameter);
        let parameter = unit.get_mut(parameter);
        parameter.set(gimli::DW_AT_name, text(name));
        parameter.set(gimli::DW_AT_type, AttributeValue::UnitRef(pointer));
        parameter.set(gimli::DW_AT_location, AttributeValue::Exprloc(register));
    }
    dwarf.units.add(unit);
}
