//! The marshalling layer, through which all of a communicator's data goes.
//!
//! On a homogeneous communicator it copies. On a heterogeneous one the sender sends in its own
//! representation, and the receiver converts.

use crate::conversion::{Conversion, share};
use crate::packing::{self, HEADER_BYTES, Packing, header, read_header};
use crate::{Buffer, Cause, Datatype, Error, Representation, Source};

/// From this length, a rank that emulates a big-endian machine leaves the swap to the receiver,
/// where it usually cancels the receiver's own. The data then moves once.
const LAZY_SWAP_BYTES: usize = 16 << 10;

/// One member's view of one communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Codec {
    memory: Representation,
    wire: Representation,
    heterogeneous: bool,
}

/// What came of writing a message into a buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Delivery {
    /// The bytes written, in the receiver's representation.
    pub bytes: usize,
    /// The incoming bytes that the receiver's machine has to convert. What it takes to emulate that
    /// machine in Wasm memory does not count.
    pub converted: usize,
    /// Truncation, or a value that did not fit.
    pub error: Option<Error>,
}

impl Delivery {
    /// For `bytes` that are copied unchanged into a buffer of `capacity`.
    #[inline]
    pub fn of(bytes: usize, capacity: usize) -> Self {
        let error = (bytes > capacity).then(|| Cause::Truncated { bytes, capacity }.into());
        Self {
            bytes: bytes.min(capacity),
            converted: 0,
            error,
        }
    }
}

impl Codec {
    /// For a member whose buffers hold `memory`, and whose own representation is `wire`.
    #[inline]
    pub fn new(memory: Representation, wire: Representation, heterogeneous: bool) -> Self {
        Self {
            memory,
            wire,
            heterogeneous,
        }
    }

    /// Whether two members of the communicator differ in representation.
    #[inline]
    pub fn is_heterogeneous(&self) -> bool {
        self.heterogeneous
    }

    /// What this member's buffers hold.
    #[inline]
    pub fn memory(&self) -> Representation {
        self.memory
    }

    /// This member's own representation.
    #[inline]
    pub fn wire(&self) -> Representation {
        self.wire
    }

    /// The bytes to send for `data`, and their representation. They are a copy only if they differ.
    #[inline]
    pub fn outgoing(&self, data: Buffer) -> Result<(Buffer, Representation), Error> {
        if self.heterogeneous {
            self.encode(data)
        } else {
            Ok((data, self.memory))
        }
    }

    /// The most host memory that giving `data` this member's representation takes. A type that
    /// overlaps itself can make that far more than the guest has, so the caller bounds it first.
    #[inline]
    pub fn outgoing_cost(&self, data: &Buffer) -> usize {
        let datatype = data.datatype();
        if !self.heterogeneous {
            0
        } else if datatype.is_packed() {
            if datatype.size() == 1 { 0 } else { data.len() }
        } else if Conversion::new(datatype, self.memory, self.wire).is_copy() {
            0
        } else {
            (data.count() * datatype.size_in(self.wire)) as usize
        }
    }

    #[inline(never)]
    fn encode(&self, data: Buffer) -> Result<(Buffer, Representation), Error> {
        if data.datatype().is_packed() {
            return Ok(match read_header(data.source()) {
                None => (data, Representation::OPAQUE),
                Some(named) if data.datatype().size() == 1 => {
                    (data.items(HEADER_BYTES as u64, u64::MAX), named)
                }
                Some(named) => (
                    Buffer::from_vec(data.source().slice(HEADER_BYTES, usize::MAX).to_vec()),
                    named,
                ),
            });
        }
        let conversion = Conversion::new(data.datatype(), self.memory, self.wire);
        if conversion.is_copy() {
            return Ok((data, self.wire));
        }
        let width = conversion.swap_width();
        let owing = width.and_then(|width| self.wire.owing_swap(width));
        if let Some(owing) = owing.filter(|_| data.len() >= LAZY_SWAP_BYTES) {
            return Ok((data, owing));
        }
        let encoded = Buffer::from_vec(vec![0; conversion.output_len(data.len())]);
        conversion.run(data.source(), &encoded, 0)?;
        Ok((encoded, self.wire))
    }

    /// Writes a message in `representation` into `to`, or as much of it as fits.
    #[inline(always)]
    pub fn deliver(
        &self,
        from: Source<'_>,
        representation: Representation,
        to: &Buffer,
    ) -> Delivery {
        if self.heterogeneous {
            return self.decode(from, representation, to, 0, 1);
        }
        to.write(0, from);
        Delivery::of(from.len(), to.len())
    }

    /// Does one of `parts` shares of [`Self::deliver`]. Every share gives the same result, except that
    /// only the share with a value that does not fit reports it.
    pub fn deliver_part(
        &self,
        from: Source<'_>,
        representation: Representation,
        to: &Buffer,
        part: usize,
        parts: usize,
    ) -> Delivery {
        if self.heterogeneous {
            return self.decode(from, representation, to, part, parts);
        }
        copy_part(from, to, part, parts);
        Delivery::of(from.len(), to.len())
    }

    #[inline(never)]
    fn decode(
        &self,
        from: Source<'_>,
        representation: Representation,
        to: &Buffer,
        part: usize,
        parts: usize,
    ) -> Delivery {
        let (representation, owed) = representation.without_debt();
        let mut delivery = Delivery::of(
            self.received_len(from.len(), representation, to.datatype()),
            to.len(),
        );
        let mut offset = 0;
        if to.datatype().is_packed() {
            offset = representation.packed_len(from.len()) - from.len();
            if part == 0 {
                to.write(0, header(representation)[..offset].into());
            }
        }
        let conversion = Conversion::new(to.datatype(), representation, self.memory);
        let outcome = match owed {
            None => conversion.run_part(from, to, offset, part, parts),
            Some(_) if owed == conversion.swap_width() => {
                copy_part(from, to, part, parts);
                Ok(())
            }
            Some(width) if part == 0 => conversion.run(swapped(from, width).source(), to, offset),
            Some(_) => Ok(()),
        };
        delivery.error = delivery.error.or(outcome.err());
        if !Conversion::new(to.datatype(), representation, self.wire).is_copy() {
            delivery.converted = from
                .len()
                .min((to.count() * to.datatype().size_in(representation)) as usize);
        }
        delivery
    }

    /// What a message of `bytes` in `representation` takes here, in a large enough buffer of `datatype`.
    #[inline]
    pub fn received_len(
        &self,
        bytes: usize,
        representation: Representation,
        datatype: &Datatype,
    ) -> usize {
        if !self.heterogeneous {
            bytes
        } else if datatype.is_packed() {
            representation.packed_len(bytes)
        } else {
            Conversion::new(datatype, representation, self.memory).output_len(bytes)
        }
    }

    /// Writes `data` at `position` in `unit`, and gives the position after it.
    pub fn pack(&self, data: &Buffer, unit: &Buffer, position: usize) -> Result<usize, Error> {
        if !self.heterogeneous || position != 0 || data.is_empty() {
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

    fn open<'a>(&self, unit: &'a Buffer, position: usize, data: &Buffer) -> Packing<'a> {
        let (packed, position) = if !self.heterogeneous || data.is_empty() {
            (self.memory, position)
        } else if let Some(named) = read_header(unit.source()) {
            (
                named,
                if position == 0 {
                    HEADER_BYTES
                } else {
                    position
                },
            )
        } else {
            // A unit begun past position 0 has no header, so every member must assume the same.
            (Representation::WASM32, position)
        };
        Packing {
            unit,
            position,
            packed,
            memory: self.memory,
        }
    }

    /// The most that [`Self::pack`] advances by for `count` items. It is the same for every member,
    /// because programs size their receive buffers and broadcasts with it.
    pub fn packed_size(&self, count: u64, datatype: &Datatype) -> Result<u64, Error> {
        if !self.heterogeneous {
            return packing::packed_size(count, datatype, self.memory);
        }
        Ok(packing::packed_size(count, datatype, Representation::WIDEST)? + HEADER_BYTES as u64)
    }
}

#[inline]
fn copy_part(from: Source<'_>, to: &Buffer, part: usize, parts: usize) {
    let share = share(from.len().min(to.len()), part, parts);
    let from = from.slice(share.start, share.len());
    if crate::has_fast_string_moves() {
        to.stream(share.start, from);
    } else {
        to.write(share.start, from);
    }
}

fn swapped(from: Source<'_>, width: usize) -> Buffer {
    let copy = Buffer::from_vec(from.to_vec());
    copy.write_swapped(0, copy.source(), width);
    copy
}
