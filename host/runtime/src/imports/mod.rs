//! The WIT imports. Each only converts its arguments and calls the engine.

mod binding;
mod canonical;
mod checking;
mod collectives;
mod communicators;
mod datatypes;
mod files;
mod job;
mod linking;
mod messages;
mod observed;
mod posix;
mod processes;
mod table;
mod wait;
mod windows;

use wasmpi_engine::{Mode, Region, Status};
use wasmtime::{AsContextMut, StoreContextMut};

use self::binding::Binding;
pub(crate) use self::canonical::Realloc;
pub(crate) use self::linking::{
    ADVANCE, RESUME, SUSPECT, add_to_component_linker, add_to_module_linker, can_suspend,
};
use self::table::interface;
pub(crate) use self::wait::{SUSPENDED, Suspension};
use crate::guest::Guest;

/// The WIT's types, and for each function a type of the same name, which a handler extends.
#[allow(non_camel_case_types, unreachable_pub, clippy::unused_unit)]
mod wit {
    use wasmtime::component::{ComponentType, Lift, Lower};

    use super::binding::{Binding, Signature};
    use super::canonical::definitions::*;
    use super::canonical::{Canonical, Input, Lifter, Lowerer, Shape, field_offset};

    include!(concat!(env!("OUT_DIR"), "/wit.rs"));
}

/// The rank that makes a call, with its store.
pub(crate) struct Caller<'a> {
    store: StoreContextMut<'a, Guest>,
}

impl<'a> Caller<'a> {
    #[inline]
    fn new(store: &'a mut StoreContextMut<'_, Guest>) -> Self {
        Self {
            store: store.as_context_mut(),
        }
    }

    #[inline]
    fn get(&mut self) -> &mut Guest {
        self.store.data_mut()
    }
}

/// Converts between a WIT enum and the engine's.
macro_rules! same_cases {
    ($from:ty => $to:ty: $($case:ident),*) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                match value { $(<$from>::$case => Self::$case,)* }
            }
        }
    };
}

/// Converts between a WIT record and the engine's.
macro_rules! same_fields {
    ($from:ty => $to:ty: $($field:ident),*) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                Self { $($field: value.$field,)* }
            }
        }
    };
}

use {same_cases, same_fields};

same_cases!(wit::types::Mode => Mode: Blocking, Nonblocking, Persistent);
same_fields!(wit::types::Buffer => Region: address, count, datatype);
same_fields!(Status => wit::types::Status: bytes, source, tag, error, value, encoding, cancelled);

fn convert_all<T, U: From<T>>(list: Vec<T>) -> Vec<U> {
    list.into_iter().map(U::from).collect()
}
