//! Tells a null pointer from an overflowing stack. Both end in the null guard.

use wasmtime::{Error, Instance, Store, Trap, Val};

use super::layout::{Layout, NULL_GUARD};
use super::rewrite::STACK_POINTER;
use crate::guest::Guest;
use crate::job::Cause;
use crate::limits::Size;

/// A function that calls no other uses so much below the stack pointer, or more, without moving it.
const LEAF_FRAME: u64 = 4 << 10;

/// Adds the cause to a trap on an access, where the layout tells it.
pub(super) fn explain(
    error: Error,
    layout: Layout,
    instance: &Instance,
    store: &mut Store<Guest>,
) -> Error {
    let (Some(Trap::MemoryOutOfBounds), Some(top)) = (error.downcast_ref(), layout.stack_top)
    else {
        return error;
    };
    let global = instance.get_global(&mut *store, STACK_POINTER);
    let pointer = match global.map(|global| global.get(store)) {
        Some(Val::I32(pointer)) => pointer.cast_unsigned().into(),
        Some(Val::I64(pointer)) => pointer.cast_unsigned(),
        _ => return error,
    };
    let (what, help) = match faulting_address(&error) {
        _ if !(NULL_GUARD + LEAF_FRAME..=top).contains(&pointer) => (
            format!("its stack of {} overflowed", Size(top)),
            "look for endless recursion, and make large local arrays static or allocate them",
        ),
        Some(address @ ..NULL_GUARD) => (
            format!("it read or wrote through a null pointer, at address {address}"),
            "look for a pointer that was never set, or a `malloc` or `fopen` that failed",
        ),
        _ => return error,
    };
    let help = Some(help.to_owned());
    error.context(Cause::Trap { what, help })
}

/// Wasmtime gives it only in words.
fn faulting_address(error: &Error) -> Option<u64> {
    error.chain().find_map(|link| {
        let text = link.to_string();
        let digits = text.strip_prefix("memory fault at wasm address 0x")?;
        u64::from_str_radix(digits.split(' ').next()?, 16).ok()
    })
}
