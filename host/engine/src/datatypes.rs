//! The datatypes that a guest holds: handles here, meaning in `wasmpi_marshal`.

mod constructors;

use wasmpi_marshal::{Datatype, Representation};

pub use constructors::{Constructor, Unit};

use crate::account::{Account, Charge};
use crate::error::{Class, Result, count, error, require};
use crate::handles::{Kind, Table};

static DATATYPES: Kind = Kind {
    code: 4,
    noun: "datatype",
    class: Class::TYPE,
    null: (0x200, "MPI_DATATYPE_NULL"),
    weight: 0,
};

/// `MPI_BYTE`
const BYTE: u32 = 0x247;

/// A buffer as the guest names it, not yet checked.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// Where its first item is.
    pub address: i64,
    /// How many items it has.
    pub count: i64,
    /// The handle of their type.
    pub datatype: u32,
}

impl Region {
    /// So many of these in a row. The error calls them `noun`.
    #[inline]
    pub(crate) fn times(self, number: i64, noun: &str) -> Result<Self> {
        let each = count(self.count)?;
        let count = self.count.checked_mul(number);
        let count =
            count.ok_or_else(|| error!(COUNT, "{number} {noun} of {each} items are too many"))?;
        Ok(Self { count, ..self })
    }
}

struct Derived {
    datatype: Datatype,
    is_committed: bool,
    _charge: Charge,
}

/// One rank's datatypes.
pub(crate) struct Datatypes {
    handles: Table<Derived>,
    /// What its guest's memory holds.
    memory: Representation,
    account: &'static Account,
}

impl Datatypes {
    pub(crate) fn new(memory: Representation, account: &'static Account) -> Self {
        Self {
            handles: Table::new(&DATATYPES, account),
            memory,
            account,
        }
    }

    /// Any datatype, committed or not.
    pub(crate) fn get(&self, handle: u32) -> Result<&Datatype> {
        match Datatype::predefined(handle, self.memory) {
            Some(datatype) => Ok(datatype),
            None => Ok(&self.handles.get(handle)?.datatype),
        }
    }

    #[inline(always)]
    pub(crate) fn committed(&self, handle: u32) -> Result<&Datatype> {
        if let Some(datatype) = Datatype::predefined(handle, self.memory) {
            return Ok(datatype);
        }
        let derived = self.handles.get(handle)?;
        require!(
            derived.is_committed,
            TYPE,
            "datatype {handle:#x} has not been committed"
        );
        Ok(&derived.datatype)
    }

    /// Programs leave the type of an empty buffer null, and MPICH lets them.
    #[inline(always)]
    pub(crate) fn of_region(&self, region: Region) -> Result<&Datatype> {
        let is_untyped = region.count == 0 && region.datatype == DATATYPES.null.0;
        self.committed(if is_untyped { BYTE } else { region.datatype })
    }

    pub(crate) fn commit(&mut self, handle: u32) -> Result<()> {
        if Datatype::predefined(handle, self.memory).is_none() {
            self.handles.get_mut(handle)?.is_committed = true;
        }
        Ok(())
    }

    pub(crate) fn free(&mut self, handle: u32) -> Result<()> {
        match Datatype::predefined(handle, self.memory).map(Datatype::name) {
            Some(name) => Err(error!(TYPE, "{name} is predefined and cannot be freed")),
            None => self.handles.remove(handle).map(drop),
        }
    }

    pub(crate) fn handles(&self) -> impl Iterator<Item = u32> {
        self.handles.iter().map(|(handle, _)| handle)
    }
}
