//! The marshalling layer, through which all of a communicator's data goes.
//!
//! On a homogeneous communicator it copies. On a heterogeneous one the sender sends in its own
//! representation, and the receiver converts.

use crate::conversion::{Conversion, share};
use crate::packing::{HEADER_BYTES, header};
use crate::{Buffer, Cause, Datatype, Error, Representation, Source};

/// From this length, a rank that emulates a big-endian machine leaves the swap to the receiver,
/// where it usually cancels the receiver's own. The data then moves once.
const LAZY_SWAP_BYTES: usize = 16 << 10;
/// The most that is read of a [`Representation::FAILURE`].
const CAUSE_BYTES: usize = 400;

/// One member's view of one communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Codec {
    pub(crate) memory: Representation,
    pub(crate) wire: Representation,
    pub(crate) heterogeneous: bool,
    /// Whether some members are 32-bit guests and some 64-bit.
    pub(crate) mixed_widths: bool,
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
    /// For a member whose buffers hold `memory`, and who sends in `wire`, among guests of its width.
    #[inline]
    pub fn new(memory: Representation, wire: Representation, heterogeneous: bool) -> Self {
        Self {
            memory,
            wire,
            heterogeneous,
            mixed_widths: false,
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

    /// The representation in which this member sends.
    #[inline]
    pub fn wire(&self) -> Representation {
        self.wire
    }

    /// A size for one item that is the same at every member, for choices that all must make alike.
    #[inline]
    pub fn agreed_size(&self, datatype: &Datatype) -> u64 {
        if self.mixed_widths {
            datatype.size_in(Representation::WASM64)
        } else {
            datatype.size()
        }
    }

    /// Another member's datatype, as this member would have made it by the same calls.
    #[inline]
    pub fn held<'a>(&self, datatype: &'a Datatype) -> Result<&'a Datatype, Error> {
        if self.mixed_widths {
            datatype.in_memory(self.memory)
        } else {
            Ok(datatype)
        }
    }

    /// Whether this member's `long` is narrower than another's.
    #[inline]
    pub fn is_narrower(&self) -> bool {
        self.mixed_widths && !self.memory.has_wide_long()
    }

    /// Whether items of `datatype` in `representation` are already as this member holds them.
    #[inline]
    pub fn holds(&self, representation: Representation, datatype: &Datatype) -> bool {
        representation == self.memory || self.only_copies(representation, datatype)
    }

    /// Whether [`Self::deliver`] would only copy a message into items of `datatype`, so that the
    /// network may write it there. Between guests that differ only in width, most data is.
    #[inline]
    pub fn only_copies(&self, representation: Representation, datatype: &Datatype) -> bool {
        !self.heterogeneous
            || [representation, self.wire] == [Representation::COMMON; 2]
                && datatype.size() == datatype.size_in(representation)
    }

    /// The bytes that this member converts as it sends `data`. What it takes to emulate a machine in
    /// Wasm memory does not count.
    pub fn converted_on_sending(&self, data: &Buffer) -> usize {
        let is_widened = !self.wire.has_header() && !self.holds(self.wire, data.datatype());
        if is_widened { data.len() } else { 0 }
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
            return Ok(match self.header_of(&data) {
                None if self.mixed_widths => (data, Representation::COMMON),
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
        if representation == Representation::FAILURE {
            let cause = String::from_utf8_lossy(&from.slice(0, CAUSE_BYTES).to_vec()).into_owned();
            return Delivery {
                error: Some(Cause::SenderFailed(cause).into()),
                ..Delivery::default()
            };
        }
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
        let machine = match self.wire.has_header() {
            true => self.wire,
            false => self.memory,
        };
        if !Conversion::new(to.datatype(), representation, machine).is_copy() {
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
        } else if representation == Representation::FAILURE {
            0
        } else if datatype.is_packed() {
            representation.packed_len(bytes)
        } else {
            Conversion::new(datatype, representation, self.memory).output_len(bytes)
        }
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
