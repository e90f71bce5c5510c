//! Gives a module the lists and strings of a result, in memory that it allocates. This is the one
//! call from the host into a running guest.
#![allow(unsafe_code)]

use wasmtime::{Func, Instance, Result, Store, StoreContextMut, ValRaw, format_err};

use crate::guest::Guest;

/// A module's `cabi_realloc`, whose type has been checked.
pub(crate) struct Realloc(Func);

impl Realloc {
    pub(crate) fn of(instance: &Instance, store: &mut Store<Guest>) -> Option<Self> {
        let function = instance.get_typed_func::<(u32, u32, u32, u32), u32>(store, "cabi_realloc");
        Some(Self(*function.ok()?.func()))
    }
}

/// Copies one call's result into a guest.
pub(crate) struct Lowerer<'a, 'b>(pub(crate) &'a mut StoreContextMut<'b, Guest>);

impl Lowerer<'_, '_> {
    /// The address of a copy of `bytes`, which the guest then owns.
    pub(super) fn allocate(&mut self, bytes: &[u8], align: usize) -> Result<u32> {
        // While it is taken, the allocator cannot make the host hold another result.
        let realloc = self.0.data_mut().realloc.take().ok_or_else(|| {
            format_err!(
                "a call returns a list, but `cabi_realloc` is not exported, or made that call"
            )
        })?;
        let mut values = [0, 0, align as u32, u32::try_from(bytes.len())?].map(ValRaw::u32);
        // SAFETY: the function is this store's, takes these four numbers and returns one. The checked
        // call would refuse an async store, but we are already on its fiber.
        let outcome = unsafe { realloc.0.call_unchecked(&mut *self.0, &raw mut values[..]) };
        self.0.data_mut().realloc = Some(realloc);
        outcome?;
        let address = values[0].get_u32();
        self.0.data().mpi.memory().write(address.into(), bytes)?;
        Ok(address)
    }
}
