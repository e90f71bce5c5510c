//! Converts a packed stream of any signature between representations.

use std::ops::Range;

use crate::scalar::{self, Change, Column};
use crate::{Buffer, Datatype, Error, Representation, Signature, Source};

const BLOCK_BYTES: usize = 2048;

/// An array of structures up to this size is converted field by field, a block at a time.
const SMALL_STRUCTURE_BYTES: u64 = BLOCK_BYTES as u64 / 8;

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

    /// The size of the scalars, if all that it does is reverse each.
    pub(crate) fn swap_width(&self) -> Option<usize> {
        match self.change {
            Change::Swap(width) if !self.is_copy() => Some(width),
            _ => None,
        }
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
        let period = self.signature.period();
        let (length, size) = (
            period.elements(),
            period.size(self.from).max(period.size(self.to)),
        );
        let start = elements.start.next_multiple_of(length).min(elements.end);
        let periods = if size <= SMALL_STRUCTURE_BYTES {
            (elements.end - start) / length
        } else {
            0
        };
        let head = self.convert_runs(elements.start..start, stream);
        let body = self.convert_periods(&period, periods as usize, stream);
        let tail = self.convert_runs(start + periods * length..elements.end, stream);
        stream.flush();
        head.and(body).and(tail)
    }

    fn convert_runs(&self, elements: Range<u64>, stream: &mut Stream<'_>) -> Result<(), Error> {
        let mut outcome = Ok(());
        self.signature.for_each_run(elements, |basic, count| {
            let steps = (basic.width.bytes(self.from), basic.width.bytes(self.to));
            stream.for_each_block(
                count as usize * basic.scalars(),
                steps,
                |count, input, output| {
                    keep_first(
                        &mut outcome,
                        scalar::convert(
                            basic,
                            self.from,
                            self.to,
                            Column {
                                count,
                                input,
                                output,
                                steps,
                            },
                        ),
                    );
                },
            );
        });
        outcome
    }

    fn convert_periods(
        &self,
        period: &Signature,
        periods: usize,
        stream: &mut Stream<'_>,
    ) -> Result<(), Error> {
        let mut outcome = Ok(());
        let steps = (
            period.size(self.from) as usize,
            period.size(self.to) as usize,
        );
        stream.for_each_block(periods, steps, |count, input, output| {
            let (mut read, mut written) = (0, 0);
            period.for_each_run(0..period.elements(), |basic, elements| {
                for _ in 0..elements as usize * basic.scalars() {
                    let column = Column {
                        count,
                        input: &input[read..],
                        output: &mut output[written..],
                        steps,
                    };
                    keep_first(
                        &mut outcome,
                        scalar::convert(basic, self.from, self.to, column),
                    );
                    read += basic.width.bytes(self.from);
                    written += basic.width.bytes(self.to);
                }
            });
        });
        outcome
    }
}

fn keep_first(outcome: &mut Result<(), Error>, next: Result<(), Error>) {
    if outcome.is_ok() {
        *outcome = next;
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

    /// Goes through the next `left` values of these sizes. `convert` gets some of them at a time: how
    /// many, their bytes and where they go.
    #[inline]
    fn for_each_block(
        &mut self,
        mut left: usize,
        (from, to): (usize, usize),
        mut convert: impl FnMut(usize, &[u8], &mut [u8]),
    ) {
        while left != 0 {
            let mut count = left;
            if left * from > self.unread.len() || left * to > BLOCK_BYTES - self.written {
                self.flush();
                self.input = self.input.slice(self.unread.start, usize::MAX);
                self.input.read(&mut self.incoming);
                self.unread = 0..BLOCK_BYTES;
                count = left.min(BLOCK_BYTES / from.max(to));
            }
            let input = &self.incoming[self.unread.start..][..count * from];
            convert(
                count,
                input,
                &mut self.outgoing[self.written..][..count * to],
            );
            self.unread.start += count * from;
            self.written += count * to;
            left -= count;
        }
    }

    fn flush(&mut self) {
        self.output
            .write(self.offset, self.outgoing[..self.written].into());
        self.offset += std::mem::take(&mut self.written);
    }
}
