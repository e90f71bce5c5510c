//! The datatypes of structs that derive `Data`. The derive macro's code calls this.

use std::{any::TypeId, cell::RefCell, thread::LocalKey};

use crate::{
    Data, Result,
    error::host,
    job,
    wit::{self, datatypes},
};

/// `LENGTH` consecutive items.
///
/// # Safety
/// It must be nothing else.
#[diagnostic::on_unimplemented(
    message = "a field of type `{Self}` cannot be received in place",
    note = "each field must be `Data`, or an array of `Data`"
)]
pub unsafe trait Field {
    type Item: Data;
    const LENGTH: usize;
    const BYTES: usize = Self::LENGTH * Self::Item::SIZE;
}

// SAFETY: it is one item.
#[diagnostic::do_not_recommend]
unsafe impl<T: Data> Field for T {
    type Item = T;
    const LENGTH: usize = 1;
}

// SAFETY: an array has no gaps.
unsafe impl<F: Field, const N: usize> Field for [F; N] {
    type Item = F::Item;
    const LENGTH: usize = N * F::LENGTH;
}

pub fn field<F: Field>(offset: usize) -> datatypes::Field {
    datatypes::Field {
        displacement: offset as i64,
        length: F::LENGTH as i64,
        datatype: F::Item::handle(),
    }
}

/// The datatypes of one struct: several if it is generic, since its instances share statics.
pub type Known = RefCell<Vec<(TypeId, Owner)>>;

pub struct Owner(wit::Handle);

thread_local! {
    static IN_USE: RefCell<Vec<&'static LocalKey<Known>>> = const { RefCell::new(Vec::new()) };
}

/// The datatype of `T`, valid until the last session closes.
#[inline]
pub fn handle<T: Data>(
    known: &'static LocalKey<Known>,
    fields: fn() -> Vec<datatypes::Field>,
) -> u32 {
    const {
        assert!(T::SIZE > 0, "`Data` must not be empty");
        assert!(align_of::<T>() <= 16, "`Data` is aligned to at most 16");
    }
    let id = TypeId::of::<T>();
    let find = |all: &Vec<(TypeId, Owner)>| Some(all.iter().find(|it| it.0 == id)?.1.0.raw);
    known.with_borrow(find).unwrap_or_else(|| {
        let made = create(&fields(), size_of::<T>()).unwrap_or_else(|error| job::give_up(error));
        let handle = made.raw;
        known.with_borrow_mut(|all| all.push((id, Owner(made))));
        IN_USE.with_borrow_mut(|in_use| in_use.push(known));
        handle
    })
}

#[cold]
fn create(fields: &[datatypes::Field], extent: usize) -> Result<wit::Handle> {
    let own = |made| host(made).map(|raw| wit::Handle::new(raw, datatypes::free));
    let structure = own(datatypes::structure(fields))?;
    let resized = own(datatypes::resized(structure.raw, 0, extent as i64))?;
    host(datatypes::commit(resized.raw))?;
    Ok(resized)
}

/// Frees them all, so that `wasmpi check` sees no leak. Any that is needed again is made again.
pub(crate) fn release() {
    for known in IN_USE.take() {
        known.take();
    }
}
