//! Turns DWARF expressions that name Wasm's locals and globals into ones that read memory.

use gimli::write::Expression;
use gimli::{Encoding, Operation, UnitRef, constants};

use crate::debugger::addresses::{Addresses, LOCALS, MOST_GLOBALS, SLOT};
use crate::load::Reader;

/// What an expression is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    /// gdb wants an address here, where LLVM gives a value.
    FrameBase,
    Other,
}

/// None if it cannot be translated, for which gdb says that the value is optimised out.
pub(super) fn translate(
    expression: gimli::Expression<Reader>,
    unit: UnitRef<'_, Reader>,
    addresses: Addresses,
    used_as: Use,
) -> Option<Expression> {
    let encoding = unit.encoding();
    let (mut rest, mut operations) = (expression.0, Vec::new());
    while !rest.is_empty() {
        let before = rest;
        let operation = Operation::parse(&mut rest, encoding).ok()?;
        operations.push((operation, &before.slice()[..before.len() - rest.len()]));
    }
    let (mut bytes, mut index) = (Vec::new(), 0);
    let (mut has_branch, mut has_slot, mut starts_piece) = (false, false, true);
    while let Some((operation, raw)) = operations.get(index) {
        index += 1;
        let is_alone = std::mem::replace(
            &mut starts_piece,
            matches!(operation, Operation::Piece { .. }),
        );
        match *operation {
            Operation::WasmLocal { index } => {
                bytes.push(constants::DW_OP_breg7.0);
                let offset = LOCALS + SLOT * u64::from(index);
                gimli::leb128::write::signed(&mut bytes, offset as i64).ok()?;
            }
            Operation::WasmGlobal { index } if index < MOST_GLOBALS => {
                bytes.push(constants::DW_OP_const8u.0);
                bytes.extend((addresses.globals + SLOT * u64::from(index)).to_le_bytes());
            }
            Operation::AddressIndex { index } => {
                let address = unit.address(index).ok()?;
                (!is_dropped(address, encoding)).then_some(())?;
                bytes.push(constants::DW_OP_addr.0);
                bytes.extend(address.to_le_bytes().get(..encoding.address_size.into())?);
                continue;
            }
            Operation::StackValue if used_as == Use::FrameBase => continue,
            _ if is_untranslatable(operation, encoding) => return None,
            _ => {
                has_branch |= matches!(operation, Operation::Bra { .. } | Operation::Skip { .. });
                bytes.extend(*raw);
                continue;
            }
        }
        has_slot = true;
        // A value that is all of a slot is read there, since it may be wider than an address.
        let is_value = matches!(operations.get(index), Some((Operation::StackValue, _)));
        match is_alone && is_value && used_as == Use::Other {
            true => index += 1,
            false => bytes.push(constants::DW_OP_deref.0),
        }
    }
    // A branch counts bytes, and a slot's have changed.
    (!(has_branch && has_slot)).then(|| Expression::raw(bytes))
}

/// Whether it names what the translated file has elsewhere or not at all.
fn is_untranslatable(operation: &Operation<Reader>, encoding: Encoding) -> bool {
    use Operation::*;
    match *operation {
        Address { address } => is_dropped(address, encoding),
        Deref { base_type, .. } => base_type.0 != 0,
        WasmGlobal { .. }
        | WasmStack { .. }
        | ConstantIndex { .. }
        | Call { .. }
        | Convert { .. }
        | Reinterpret { .. }
        | TypedLiteral { .. }
        | ImplicitPointer { .. }
        | ParameterRef { .. }
        | EntryValue { .. } => true,
        _ => false,
    }
}

/// The linker gives what it has dropped one of the two highest addresses.
fn is_dropped(address: u64, encoding: Encoding) -> bool {
    match encoding.address_size {
        4 => address >= u64::from(u32::MAX - 1),
        _ => address >= u64::MAX - 1,
    }
}
