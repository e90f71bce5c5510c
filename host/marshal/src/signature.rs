//! Type signatures: the sequence of basic types in a datatype, wherever they lie.

mod matching;

use std::convert::Infallible;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::basic::{BYTE, Basic, Width};
use crate::limits::{check_bytes, check_depth};
use crate::wire::FlatSignature;
use crate::{Error, Representation};
pub use matching::Mismatch;

/// The basic types of one item of a datatype. Its size does not grow with counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "FlatSignature", into = "FlatSignature")]
pub struct Signature {
    pub(crate) count: u64,
    pub(crate) period: Period,
}

/// What a signature repeats.
#[derive(Clone, Debug)]
pub(crate) enum Period {
    Basic(&'static Basic),
    Sequence(Arc<Sequence>),
}

#[derive(Debug)]
pub(crate) struct Sequence {
    /// Each with the number of elements up to its end. None is empty.
    pub parts: Box<[(Signature, u64)]>,
    sizes: [u64; Representation::SIZINGS.len()],
    /// A bit for each width in it.
    widths: u32,
    depth: u32,
    footprint: usize,
}

/// The whole elements at the start of some bytes.
pub(crate) struct Prefix {
    pub elements: u64,
    /// The bytes after them, which are part of an element of type `next`.
    pub rest: u64,
    pub next: &'static Basic,
}

const WIDTHS: [Width; 9] = {
    let [long, address, wide_character, long_double] = Width::VARIABLE;
    use Width::Fixed;
    [
        Fixed(1),
        Fixed(2),
        Fixed(4),
        Fixed(8),
        Fixed(16),
        long,
        address,
        wide_character,
        long_double,
    ]
};

impl Period {
    fn elements(&self) -> u64 {
        match self {
            Self::Basic(_) => 1,
            Self::Sequence(sequence) => sequence.parts.last().map_or(0, |part| part.1),
        }
    }

    fn size(&self, representation: Representation) -> u64 {
        match self {
            Self::Basic(basic) => basic.size(representation) as u64,
            Self::Sequence(sequence) => sequence.sizes[representation.sizing()],
        }
    }

    fn width_bits(&self) -> u32 {
        match self {
            Self::Basic(basic) => WIDTHS
                .iter()
                .position(|width| *width == basic.width)
                .map_or(0, |bit| 1 << bit),
            Self::Sequence(sequence) => sequence.widths,
        }
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Basic(one), Self::Basic(other)) => one.handle == other.handle,
            (Self::Sequence(one), Self::Sequence(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }
}

impl Signature {
    pub(crate) fn of(basic: &'static Basic) -> Self {
        Self {
            count: 1,
            period: Period::Basic(basic),
        }
    }

    fn empty() -> Self {
        let byte = Basic::with_handle(BYTE).expect("MPI_BYTE is a basic type");
        Self {
            count: 0,
            ..Self::of(byte)
        }
    }

    pub(crate) fn repeated(&self, count: u64) -> Result<Self, Error> {
        check_bytes(i128::from(count) * i128::from(self.size(Representation::WASM32)))?;
        Ok(Self {
            count: self.count * count,
            period: self.period.clone(),
        })
    }

    /// The signatures, one after another.
    pub(crate) fn sequence(signatures: &[Self]) -> Result<Self, Error> {
        check_bytes(
            signatures
                .iter()
                .map(|part| i128::from(part.size(Representation::WASM32)))
                .sum(),
        )?;
        let mut parts = Vec::<(Self, u64)>::new();
        let mut end = 0;
        for signature in signatures.iter().filter(|signature| signature.count != 0) {
            end += signature.elements();
            match parts.last_mut() {
                Some((last, last_end)) if last.period.is(&signature.period) => {
                    last.count += signature.count;
                    *last_end = end;
                }
                _ => parts.push((signature.clone(), end)),
            }
        }
        if parts.len() <= 1 {
            return Ok(parts.pop().map_or_else(Self::empty, |(only, _)| only));
        }
        let (mut depth, mut widths) = (0, 0);
        let mut footprint = size_of::<Sequence>() + size_of_val(&*parts);
        let mut seen = FxHashSet::default();
        for (part, _) in &parts {
            widths |= part.period.width_bits();
            if let Period::Sequence(inner) = &part.period
                && seen.insert(Arc::as_ptr(inner))
            {
                depth = depth.max(inner.depth);
                footprint = footprint.saturating_add(inner.footprint);
            }
        }
        let sequence = Sequence {
            sizes: Representation::SIZINGS
                .map(|sizing| parts.iter().map(|part| part.0.size(sizing)).sum()),
            parts: parts.into(),
            widths,
            depth: check_depth(depth + 1)?,
            footprint,
        };
        Ok(Self {
            count: 1,
            period: Period::Sequence(Arc::new(sequence)),
        })
    }

    /// Whether it is all `MPI_BYTE`.
    pub fn is_untyped(&self) -> bool {
        self.uniform() == Some(BYTE)
    }

    /// The standard ABI's handle of its one basic type, if it has only one.
    #[inline]
    pub fn uniform(&self) -> Option<u32> {
        match self.period {
            Period::Basic(basic) => Some(basic.handle),
            Period::Sequence(_) => None,
        }
    }

    /// How many basic elements it has.
    pub fn elements(&self) -> u64 {
        self.count * self.period.elements()
    }

    pub(crate) fn size(&self, representation: Representation) -> u64 {
        self.count * self.period.size(representation)
    }

    /// The host memory that it keeps alive.
    pub(crate) fn footprint(&self) -> usize {
        match &self.period {
            Period::Basic(_) => 0,
            Period::Sequence(sequence) => sequence.footprint,
        }
    }

    /// Each width among its scalars, once.
    pub(crate) fn widths(&self) -> impl Iterator<Item = Width> {
        let mut bits = self.period.width_bits();
        std::iter::from_fn(move || {
            let width = *WIDTHS.get(bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(width)
        })
    }

    /// One of what it repeats.
    pub(crate) fn period(&self) -> Self {
        Self {
            count: 1,
            period: self.period.clone(),
        }
    }

    // From here on, a signature repeats for as long as the bytes or elements asked about.

    pub(crate) fn prefix(&self, bytes: u64, representation: Representation) -> Prefix {
        let size = self.period.size(representation);
        let (elements, mut rest) = (bytes / size * self.period.elements(), bytes % size);
        let parts = match &self.period {
            Period::Basic(next) => {
                return Prefix {
                    elements,
                    rest,
                    next,
                };
            }
            Period::Sequence(sequence) => &sequence.parts,
        };
        let mut index = 0;
        while let Some(after) = rest.checked_sub(parts[index].0.size(representation)) {
            (rest, index) = (after, index + 1);
        }
        let (part, end) = &parts[index];
        let inner = part.prefix(rest, representation);
        Prefix {
            elements: elements + (end - part.elements()) + inner.elements,
            ..inner
        }
    }

    /// The bytes of the first `elements`, or none if that overflows.
    pub(crate) fn bytes_of(&self, elements: u64, representation: Representation) -> Option<u64> {
        let period = self.period.elements();
        let mut bytes = (elements / period).checked_mul(self.period.size(representation))?;
        let mut rest = elements % period;
        if let Period::Sequence(sequence) = &self.period {
            for (part, _) in &sequence.parts {
                if rest < part.elements() {
                    return bytes.checked_add(part.bytes_of(rest, representation)?);
                }
                rest -= part.elements();
                bytes = bytes.checked_add(part.size(representation))?;
            }
        }
        Some(bytes)
    }

    /// Visits these elements in order, as runs of one basic type.
    pub(crate) fn for_each_run(
        &self,
        elements: Range<u64>,
        mut visit: impl FnMut(&'static Basic, u64),
    ) {
        let ControlFlow::<Infallible>::Continue(()) = self.walk(elements, &mut |basic, count| {
            visit(basic, count);
            ControlFlow::Continue(())
        });
    }

    /// Like [`Self::for_each_run`], until `visit` breaks.
    fn walk<B>(
        &self,
        elements: Range<u64>,
        visit: &mut impl FnMut(&'static Basic, u64) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let mut left = elements.end - elements.start;
        let parts = match &self.period {
            _ if left == 0 => return ControlFlow::Continue(()),
            Period::Basic(basic) => return visit(basic, left),
            Period::Sequence(sequence) => &sequence.parts,
        };
        let skip = elements.start % self.period.elements();
        let first = parts.partition_point(|part| part.1 <= skip);
        let mut within = skip - (parts[first].1 - parts[first].0.elements());
        for (part, _) in parts[first..].iter().chain(parts.iter().cycle()) {
            let len = left.min(part.elements() - within);
            match part.period {
                Period::Basic(basic) => visit(basic, len)?,
                Period::Sequence(_) => part.walk(within..within + len, visit)?,
            }
            (within, left) = (0, left - len);
            if left == 0 {
                break;
            }
        }
        ControlFlow::Continue(())
    }
}
