//! Packing units, and the header that names a unit's representation on a heterogeneous communicator.

use crate::conversion::Conversion;
use crate::limits::MAX_TYPE_BYTES;
use crate::{Buffer, Cause, Codec, Datatype, Error, Representation, Source};

/// Eight bytes, so that packed values keep their alignment.
pub(crate) const HEADER_BYTES: usize = 8;

pub(crate) fn header(representation: Representation) -> [u8; HEADER_BYTES] {
    [
        0x89,
        b'w',
        b'a',
        b's',
        b'm',
        b'p',
        b'i',
        representation.to_byte(),
    ]
}

/// The representation that a unit names, if it starts with a header.
fn read_header(unit: Source<'_>) -> Option<Representation> {
    let mut bytes = [0; HEADER_BYTES];
    unit.read(&mut bytes);
    Representation::from_byte(bytes[HEADER_BYTES - 1])
        .map(|named| named.without_debt().0)
        .filter(|&named| named.has_header() && header(named) == bytes)
}

impl Representation {
    /// What a message of `bytes` in this representation takes when it is received as `MPI_PACKED`
    /// on a heterogeneous communicator.
    pub fn packed_len(self, bytes: usize) -> usize {
        if bytes == 0 || !self.has_header() {
            bytes
        } else {
            bytes.saturating_add(HEADER_BYTES)
        }
    }
}

impl Codec {
    /// Writes `data` at `position` in `unit`, and gives the position after it.
    pub fn pack(&self, data: &Buffer, unit: &Buffer, position: usize) -> Result<usize, Error> {
        if !self.has_headers() || position != 0 || data.is_empty() {
            return self.open(unit, position, data).pack(data);
        }
        let end = Packing {
            unit,
            position: HEADER_BYTES,
            packed: self.wire,
            memory: self.memory,
        }
        .pack(data)?;
        unit.write(0, header(self.wire)[..].into());
        Ok(end)
    }

    /// Fills `data` from `position` in `unit`, and gives the position after what it took.
    pub fn unpack(&self, unit: &Buffer, position: usize, data: &Buffer) -> Result<usize, Error> {
        self.open(unit, position, data).unpack(data)
    }

    /// The most that [`Self::pack`] advances by for `count` items. It is the same for every member,
    /// because programs size their receive buffers and broadcasts with it.
    pub fn packed_size(&self, count: u64, datatype: &Datatype) -> Result<u64, Error> {
        if !self.heterogeneous {
            return packed_size(count, datatype, self.memory);
        }
        let header = if self.has_headers() { HEADER_BYTES } else { 0 };
        Ok(packed_size(count, datatype, Representation::WASM64)? + header as u64)
    }

    fn has_headers(&self) -> bool {
        self.heterogeneous && self.wire.has_header()
    }

    /// The representation that `unit` names.
    pub(crate) fn header_of(&self, unit: &Buffer) -> Option<Representation> {
        self.has_headers().then(|| read_header(unit.source()))?
    }

    fn open<'a>(&self, unit: &'a Buffer, position: usize, data: &Buffer) -> Packing<'a> {
        let (packed, position) = match self.header_of(unit) {
            _ if !self.heterogeneous || data.is_empty() => (self.memory, position),
            Some(named) if position == 0 => (named, HEADER_BYTES),
            Some(named) => (named, position),
            // Without a header, as when packing began past position 0, all must assume the same.
            None if self.mixed_widths => (Representation::COMMON, position),
            None => (self.memory.of_guest(), position),
        };
        Packing {
            unit,
            position,
            packed,
            memory: self.memory,
        }
    }
}

/// A position in a unit, with the representations of the unit and of the typed data.
pub(crate) struct Packing<'a> {
    pub unit: &'a Buffer,
    pub position: usize,
    pub packed: Representation,
    pub memory: Representation,
}

impl Packing<'_> {
    fn end(&self, data: &Buffer) -> Result<usize, Error> {
        let (position, size) = (self.position, self.unit.len());
        let bytes = data.count() * data.datatype().size_in(self.packed);
        let end = position
            .checked_add(bytes as usize)
            .filter(|&end| end <= size);
        end.ok_or_else(|| {
            Cause::PastUnit {
                bytes,
                position,
                size,
            }
            .into()
        })
    }

    pub(crate) fn pack(&self, data: &Buffer) -> Result<usize, Error> {
        let end = self.end(data)?;
        Conversion::new(data.datatype(), self.memory, self.packed).run(
            data.source(),
            self.unit,
            self.position,
        )?;
        Ok(end)
    }

    pub(crate) fn unpack(&self, data: &Buffer) -> Result<usize, Error> {
        let end = self.end(data)?;
        let input = self.unit.source().slice(self.position, end - self.position);
        Conversion::new(data.datatype(), self.packed, self.memory).run(input, data, 0)?;
        Ok(end)
    }
}

pub(crate) fn packed_size(
    count: u64,
    datatype: &Datatype,
    representation: Representation,
) -> Result<u64, Error> {
    let (size, limit) = (datatype.size_in(representation), MAX_TYPE_BYTES as u64);
    let bytes = count.checked_mul(size).filter(|&bytes| bytes <= limit);
    bytes.ok_or_else(|| Cause::BufferTooLarge { count, size, limit }.into())
}
