//! The calls on datatypes and packing: handles here, meaning in `wasmpi_marshal`.

mod constructors;

pub use constructors::{Constructor, Unit};
use wasmpi_marshal::{Buffer, Datatype, Representation, external32};

use crate::account::Charge;
use crate::error::{Class, Result, count, error, require};
use crate::handles::Kind;
use crate::rank::Rank;

pub(crate) static DATATYPES: Kind = Kind {
    code: 4,
    noun: "datatype",
    class: Class::TYPE,
    null: (0x200, "MPI_DATATYPE_NULL"),
    weight: 0,
};

/// `MPI_BYTE`
const BYTE: u32 = 0x247;

pub(crate) struct OwnedDatatype {
    pub(crate) datatype: Datatype,
    committed: bool,
    _charge: Charge,
}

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

/// A packing unit, a position in it, and its communicator, or none for external32.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct PackingCursor {
    pub address: i64,
    pub size: i64,
    pub position: i64,
    pub communicator: Option<u32>,
}

impl Rank {
    #[inline(always)]
    fn predefined(&self, handle: u32) -> Option<&'static Datatype> {
        Datatype::predefined(handle, self.process.representation)
    }

    /// Any datatype, committed or not.
    pub fn datatype(&self, handle: u32) -> Result<&Datatype> {
        match self.predefined(handle) {
            Some(datatype) => Ok(datatype),
            None => Ok(&self.datatypes.get(handle)?.datatype),
        }
    }

    #[inline(always)]
    pub(crate) fn committed(&self, handle: u32) -> Result<&Datatype> {
        if let Some(datatype) = self.predefined(handle) {
            return Ok(datatype);
        }
        let owned = self.datatypes.get(handle)?;
        require!(
            owned.committed,
            TYPE,
            "datatype {handle:#x} has not been committed"
        );
        Ok(&owned.datatype)
    }

    #[inline(always)]
    pub(crate) fn buffer(&self, region: Region) -> Result<Buffer> {
        // Programs leave the type of an empty buffer null, and MPICH lets them.
        let datatype = match region {
            Region { count: 0, .. } if region.datatype == DATATYPES.null.0 => BYTE,
            _ => region.datatype,
        };
        self.process.buffer(
            region.address,
            count(region.count)?,
            self.committed(datatype)?,
        )
    }

    /// `datatypes.commit`
    pub fn commit_datatype(&mut self, datatype: u32) -> Result<()> {
        if self.predefined(datatype).is_none() {
            self.datatypes.get_mut(datatype)?.committed = true;
        }
        Ok(())
    }

    /// `datatypes.free`
    pub fn free_datatype(&mut self, datatype: u32) -> Result<()> {
        if let Some(predefined) = self.predefined(datatype) {
            return Err(error!(
                TYPE,
                "{} is predefined and cannot be freed",
                predefined.name()
            ));
        }
        self.datatypes.remove(datatype).map(drop)
    }

    /// `datatypes.measure`: items and elements.
    pub fn measure(
        &self,
        datatype: u32,
        bytes: u64,
        encoding: u8,
    ) -> Result<(Option<u64>, Option<u64>)> {
        let datatype = self.datatype(datatype)?;
        if encoding == 0 {
            return Ok(datatype.measure(bytes, datatype.guest()));
        }
        let sent_as = Representation::from_byte(encoding)
            .ok_or_else(|| error!(ARG, "the status was not set by a receive or a probe"))?;
        if !datatype.is_packed() {
            return Ok(datatype.measure(bytes, sent_as));
        }
        let unit = sent_as.packed_len(bytes.min(1 << 48) as usize) as u64;
        Ok((Some(unit), Some(unit)))
    }

    /// `datatypes.bytes-of-elements`
    pub fn bytes_of_elements(&self, datatype: u32, elements: i64) -> Result<u64> {
        let bytes = self.datatype(datatype)?.bytes_of_elements(count(elements)?);
        bytes.ok_or_else(|| {
            error!(
                COUNT,
                "{elements} elements of this datatype cannot be counted in bytes"
            )
        })
    }

    /// `packing.pack`
    pub fn pack(&self, data: Region, cursor: PackingCursor) -> Result<i64> {
        let (data, (unit, position)) = (self.buffer(data)?, self.packing_unit(cursor)?);
        Ok(match cursor.communicator {
            Some(communicator) => self
                .communicator(communicator)?
                .codec
                .pack(&data, &unit, position)?,
            None => external32::pack(&data, &unit, position)?,
        } as i64)
    }

    /// `packing.unpack`
    pub fn unpack(&self, cursor: PackingCursor, data: Region) -> Result<i64> {
        let (data, (unit, position)) = (self.buffer(data)?, self.packing_unit(cursor)?);
        Ok(match cursor.communicator {
            Some(communicator) => self
                .communicator(communicator)?
                .codec
                .unpack(&unit, position, &data)?,
            None => external32::unpack(&unit, position, &data)?,
        } as i64)
    }

    /// `packing.packed-size`, for a communicator or with none for external32.
    pub fn packed_size(&self, items: i64, datatype: u32, communicator: Option<u32>) -> Result<i64> {
        let (items, datatype) = (count(items)?, self.datatype(datatype)?);
        let size = match communicator {
            Some(communicator) => self
                .communicator(communicator)?
                .codec
                .packed_size(items, datatype)?,
            None => external32::packed_size(items, datatype)?,
        };
        i64::try_from(size).map_err(|_| {
            error!(
                COUNT,
                "{items} items of this datatype take more than 2^63 bytes"
            )
        })
    }

    fn packing_unit(
        &self,
        PackingCursor {
            address,
            size,
            position,
            ..
        }: PackingCursor,
    ) -> Result<(Buffer, usize)> {
        require!(
            size >= 0,
            ARG,
            "the packing buffer's size {size} is negative"
        );
        require!(
            (0..=size).contains(&position),
            ARG,
            "position {position} is not between 0 and {size}"
        );
        Ok((
            self.process.bytes(address, size as usize)?,
            position as usize,
        ))
    }
}
