//! Converts a packed stream of any signature between representations.

use std::ops::{ControlFlow, Range};

use crate::scalar::{self, Change};
use crate::{Buffer, Datatype, Error, Representation, Signature, Source};

const BLOCK_BYTES: usize = 2048;

/// The way from one representation to another for items of one datatype.
#[derive(Clone, Copy)]
pub(crate) struct Conversion<'a> {
    signature: &'a Signature,
    from: Representation,
    to: Representation,
    /// A swap only if every scalar takes the same one.
    change: Change,
}

impl<'a> Conversion<'a> {
    pub(crate) fn new(datatype: &'a Datatype, from: Representation, to: Representation) -> Self {
        let signature = &datatype.node().parts.signature;
        let change = if from == to || from == Representation::OPAQUE || datatype.size() == 0 {
            Change::NONE
        } else {
            let changes = signature.widths().map(|width| Change::of(width, from, to));
            changes
                .reduce(|one, other| if one == other { one } else { Change::Recode })
                .unwrap_or(Change::NONE)
        };
        Self {
            signature,
            from,
            to,
            change,
        }
    }

    pub(crate) fn is_copy(&self) -> bool {
        self.change == Change::NONE
    }

    /// What `bytes` become. Part of an element stays part of one.
    pub(crate) fn output_len(&self, bytes: usize) -> usize {
        if self.change != Change::Recode {
            return bytes;
        }
        let prefix = self.signature.prefix(bytes as u64, self.from);
        let whole = self
            .signature
            .bytes_of(prefix.elements, self.to)
            .unwrap_or(u64::MAX);
        whole.saturating_add(prefix.rest.min(prefix.next.size(self.to) as u64 - 1)) as usize
    }

    /// Converts as much of `input` as fits from `offset` in `output`.
    pub(crate) fn run(
        &self,
        input: Source<'_>,
        output: &Buffer,
        offset: usize,
    ) -> Result<(), Error> {
        self.run_part(input, output, offset, 0, 1)
    }

    /// Does one of `parts` shares of [`Self::run`].
    pub(crate) fn run_part(
        &self,
        input: Source<'_>,
        output: &Buffer,
        offset: usize,
        part: usize,
        parts: usize,
    ) -> Result<(), Error> {
        let room = output.len().saturating_sub(offset);
        if let Change::Swap(width) = self.change
            && input.has_whole_scalars(width)
            && output.source().slice(offset, room).has_whole_scalars(width)
        {
            let share = share(input.len().min(room), part, parts);
            let whole = share.len() - share.len() % width;
            output.write_swapped(offset + share.start, input.slice(share.start, whole), width);
            output.write(
                offset + share.start + whole,
                input.slice(share.start + whole, share.len() - whole),
            );
            return Ok(());
        }
        let fitting = self.signature.prefix(room as u64, self.to).elements;
        let given = self.signature.prefix(input.len() as u64, self.from);
        let elements = share(given.elements.min(fitting) as usize, part, parts);
        let start = |representation| {
            self.signature
                .bytes_of(elements.start as u64, representation)
                .unwrap_or(0) as usize
        };
        let mut stream = Stream::new(
            input.slice(start(self.from), usize::MAX),
            output,
            offset + start(self.to),
        );
        let outcome =
            self.convert_elements(elements.start as u64..elements.end as u64, &mut stream);
        if part == 0 && given.rest != 0 {
            let rest = given.rest.min(given.next.size(self.to) as u64 - 1) as usize;
            let position = offset + self.output_len(input.len()) - rest;
            output.write(
                position,
                input.slice(input.len() - given.rest as usize, rest),
            );
        }
        outcome
    }

    fn convert_elements(&self, elements: Range<u64>, stream: &mut Stream<'_>) -> Result<(), Error> {
        let mut outcome = Ok(());
        let _ = self.signature.walk(elements, &mut |basic, count| {
            let sizes = (basic.size(self.from), basic.size(self.to));
            let mut left = count as usize;
            while left != 0 {
                let (count, input, output) = stream.next(left, sizes);
                if let Err(error) = scalar::convert(basic, (input, self.from), (output, self.to))
                    && outcome.is_ok()
                {
                    outcome = Err(error);
                }
                left -= count;
            }
            ControlFlow::<()>::Continue(())
        });
        stream.flush();
        outcome
    }
}

/// One of `parts` shares of `len` bytes or elements, cut at multiples of 64.
#[inline]
pub(crate) fn share(len: usize, part: usize, parts: usize) -> Range<usize> {
    if parts <= 1 {
        return 0..len;
    }
    let each = len.div_ceil(parts).next_multiple_of(64);
    let start = part.saturating_mul(each).min(len);
    start..len.min(start + each)
}

/// Blocks of the input and the output in the first-level cache, so that short runs of one type do not
/// each pay for a walk of two layouts.
struct Stream<'a> {
    /// From the start of `incoming`.
    input: Source<'a>,
    incoming: [u8; BLOCK_BYTES],
    unread: Range<usize>,
    output: &'a Buffer,
    /// Of the start of `outgoing`.
    offset: usize,
    outgoing: [u8; BLOCK_BYTES],
    written: usize,
}

impl<'a> Stream<'a> {
    fn new(input: Source<'a>, output: &'a Buffer, offset: usize) -> Self {
        Self {
            input,
            incoming: [0; BLOCK_BYTES],
            unread: 0..0,
            output,
            offset,
            outgoing: [0; BLOCK_BYTES],
            written: 0,
        }
    }

    /// From one to `most` elements of these sizes: their number, their bytes and where they go.
    #[inline]
    fn next(&mut self, most: usize, (from, to): (usize, usize)) -> (usize, &[u8], &mut [u8]) {
        let mut count = most;
        if most * from > self.unread.len() || most * to > BLOCK_BYTES - self.written {
            self.flush();
            self.input = self.input.slice(self.unread.start, usize::MAX);
            self.input.read(&mut self.incoming);
            self.unread = 0..BLOCK_BYTES;
            count = most.min(BLOCK_BYTES / from.max(to));
        }
        let input = &self.incoming[self.unread.start..][..count * from];
        let output = &mut self.outgoing[self.written..][..count * to];
        self.unread.start += input.len();
        self.written += output.len();
        (count, input, output)
    }

    fn flush(&mut self) {
        self.output
            .write(self.offset, self.outgoing[..self.written].into());
        self.offset += std::mem::take(&mut self.written);
    }
}
