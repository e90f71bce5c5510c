//! The calls of `datatypes` and `packing`.

use wasmpi_marshal::{Buffer, Codec, Datatype, Representation, external32};

use super::Rank;
use crate::datatypes::{Constructor, Region};
use crate::error::{Result, count, error, require};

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
    /// Checks a buffer from the guest.
    #[inline(always)]
    pub(super) fn buffer(&self, region: Region) -> Result<Buffer> {
        let (count, datatype) = (count(region.count)?, self.datatypes.of_region(region)?);
        self.process.buffer(region.address, count, datatype)
    }

    /// Any datatype, committed or not.
    pub fn datatype(&self, handle: u32) -> Result<&Datatype> {
        self.datatypes.get(handle)
    }

    /// The constructors of `datatypes`.
    pub fn create_datatype(&mut self, constructor: Constructor) -> Result<u32> {
        let has_mixed_widths = self.process.node.may_mix_widths();
        self.datatypes.create(constructor, has_mixed_widths)
    }

    /// `datatypes.commit`
    pub fn commit_datatype(&mut self, datatype: u32) -> Result<()> {
        self.datatypes.commit(datatype)
    }

    /// `datatypes.free`
    pub fn free_datatype(&mut self, datatype: u32) -> Result<()> {
        self.datatypes.free(datatype)
    }

    /// `datatypes.measure`: items and elements.
    pub fn measure(
        &self,
        datatype: u32,
        bytes: u64,
        encoding: u8,
    ) -> Result<(Option<u64>, Option<u64>)> {
        let datatype = self.datatypes.get(datatype)?;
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
        Ok(match self.codec(cursor.communicator)? {
            Some(codec) => codec.pack(&data, &unit, position)?,
            None => external32::pack(&data, &unit, position)?,
        } as i64)
    }

    /// `packing.unpack`
    pub fn unpack(&self, cursor: PackingCursor, data: Region) -> Result<i64> {
        let (data, (unit, position)) = (self.buffer(data)?, self.packing_unit(cursor)?);
        Ok(match self.codec(cursor.communicator)? {
            Some(codec) => codec.unpack(&unit, position, &data)?,
            None => external32::unpack(&unit, position, &data)?,
        } as i64)
    }

    /// `packing.packed-size`, for a communicator or with none for external32.
    pub fn packed_size(&self, items: i64, datatype: u32, communicator: Option<u32>) -> Result<i64> {
        let (items, datatype) = (count(items)?, self.datatype(datatype)?);
        let size = match self.codec(communicator)? {
            Some(codec) => codec.packed_size(items, datatype)?,
            None => external32::packed_size(items, datatype)?,
        };
        i64::try_from(size).map_err(|_| {
            error!(
                COUNT,
                "{items} items of this datatype take more than 2^63 bytes"
            )
        })
    }

    fn codec(&self, communicator: Option<u32>) -> Result<Option<Codec>> {
        let codec_of = |handle| Ok(self.communicators.get(handle)?.codec);
        communicator.map(codec_of).transpose()
    }

    fn packing_unit(&self, cursor: PackingCursor) -> Result<(Buffer, usize)> {
        let PackingCursor { size, position, .. } = cursor;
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
        let unit = self.process.bytes(cursor.address, size as usize)?;
        Ok((unit, position as usize))
    }
}
