//! Tells a null pointer from an overflowing stack. Both end in the null guard.

use wasmtime::{Error, Instance, Store, Trap, Val};

use super::layout::Layout;
use super::mismatch;
use super::rewrite::{CALLEE, STACK_POINTER};
use crate::guest::Guest;
use crate::job::Cause;
use crate::limits::Size;

/// A function that calls no other uses so much below the stack pointer, or more, without moving it.
const LEAF_FRAME: u64 = 4 << 10;

/// Adds the cause to a trap on an access or a call, where the module tells it.
pub(super) fn explain(
    error: Error,
    layout: Layout,
    instance: &Instance,
    store: &mut Store<Guest>,
) -> Error {
    let module = store.data().program.source.binary();
    let slot = address_in(CALLEE, instance, store);
    if let Some(cause) = slot.and_then(|slot| mismatch::cause(&error, module, layout, slot)) {
        return error.context(cause);
    }
    let (Some(Trap::MemoryOutOfBounds), Some(top)) = (error.downcast_ref(), layout.stack_top)
    else {
        return error;
    };
    let Some(pointer) = address_in(STACK_POINTER, instance, store) else {
        return error;
    };
    let guard = layout.null_guard();
    let (what, help) = match faulting_address(&error) {
        _ if !(guard + LEAF_FRAME..=top).contains(&pointer) => (
            format!(
                "its stack of {} overflowed",
                Size(top - layout.added_to_stack)
            ),
            "look for endless recursion, and make large local arrays static or allocate them",
        ),
        Some(address) if address < guard => (
            format!("it read or wrote through a null pointer, at address {address}"),
            "look for a pointer that was never set, or a `malloc` or `fopen` that failed",
        ),
        _ => return error,
    };
    let help = Some(help.to_owned());
    error.context(Cause::Trap { what, help })
}

fn address_in(global: &str, instance: &Instance, store: &mut Store<Guest>) -> Option<u64> {
    match instance.get_global(&mut *store, global)?.get(store) {
        Val::I32(address) => Some(address.cast_unsigned().into()),
        Val::I64(address) => Some(address.cast_unsigned()),
        _ => None,
    }
}

/// Wasmtime gives it only in words.
fn faulting_address(error: &Error) -> Option<u64> {
    error.chain().find_map(|link| {
        let text = link.to_string();
        let digits = text.strip_prefix("memory fault at wasm address 0x")?;
        u64::from_str_radix(digits.split(' ').next()?, 16).ok()
    })
}
