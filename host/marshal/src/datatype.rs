//! Datatypes: a layout, a signature and bounds.

mod arrays;
mod constructors;
mod elements;
mod predefined;
mod shared;

use std::fmt;

use crate::basic::PACKED;
use crate::layout::Layout;
use crate::limits::shifted_bounds;
use crate::{Cause, Error, Representation, Signature};
pub use arrays::{DistributedDimension, Distribution, Slice};
pub use elements::Element;
pub(crate) use predefined::{HANDLES, pair};
pub use shared::Datatype;

/// What a constructor decides about a datatype.
#[derive(Clone, Debug)]
pub(crate) struct Parts {
    pub layout: Layout,
    pub signature: Signature,
    /// The lower and upper bound, or none for an empty type map.
    pub bounds: Option<(i64, i64)>,
    /// Whether the bounds were set by resizing. Such bounds win over those of mere data.
    pub resized: bool,
    /// Whether a list of displacements placed any of it.
    pub listed: bool,
    pub alignment: u8,
    /// The one predefined type that it is made of, where a pair type counts as one.
    pub unit: Option<u32>,
}

/// A datatype's parts, and what transfers want to know of them at once.
#[derive(Debug)]
pub(crate) struct Node {
    pub size: u64,
    pub extent: i64,
    pub true_bounds: (i64, i64),
    /// Whether any number of items are one run of bytes.
    pub dense: bool,
    /// The handle and name of a predefined type.
    predefined: Option<(u32, &'static str)>,
    /// The layout of any number of items.
    pub stream: Layout,
    pub parts: Parts,
    /// The kind of guest whose sizes its layout has. A type with no `long` counts as 32-bit.
    pub guest: Representation,
    /// For a derived type with a `long`, what the same calls make in a guest of the other width.
    twin: Option<Datatype>,
}

impl Node {
    fn new(parts: Parts) -> Result<Self, Error> {
        let (low, high) = shifted_bounds(parts.bounds.unwrap_or_default(), 0)?;
        let (size, extent) = (parts.layout.size(), high - low);
        let guest = match size == parts.signature.size(Representation::WASM32) {
            true => Representation::WASM32,
            false => Representation::WASM64,
        };
        Ok(Self {
            guest,
            twin: None,
            size,
            extent,
            true_bounds: parts.layout.bounds(),
            dense: parts.layout.is_one_run() && extent == size as i64,
            predefined: None,
            stream: parts.layout.endless(extent)?,
            parts,
        })
    }
}

impl Datatype {
    pub(crate) fn derived(parts: Parts) -> Result<Self, Error> {
        Node::new(parts).map(Self::share)
    }

    /// The same derived type, which knows `twin`: what its constructors make in a guest of the other
    /// width.
    pub fn with_twin(&self, twin: Self) -> Result<Self, Error> {
        let node = Node::new(self.node().parts.clone())?;
        Ok(Self::share(Node {
            twin: Some(twin),
            ..node
        }))
    }

    pub(crate) fn twin(&self) -> Option<&Self> {
        self.node().twin.as_ref()
    }

    /// Whether its size differs between 32-bit and 64-bit guests.
    pub fn depends_on_width(&self) -> bool {
        self.size_in(Representation::WASM32) != self.size_in(Representation::WASM64)
    }

    /// The type that its constructors make in a guest whose buffers hold `memory`.
    pub fn in_memory(&self, memory: Representation) -> Result<&Self, Error> {
        let fits = |datatype: &&Self| datatype.size() == datatype.size_in(memory);
        let other = || match self.handle() {
            Some(handle) => Self::predefined(handle, memory),
            None => self.twin().filter(fits),
        };
        let found = Some(self).filter(fits).or_else(other);
        found.ok_or_else(|| Cause::NoTwin(self.name()).into())
    }

    /// A representation that has the sizes of its layout, in Wasm's order.
    #[inline]
    pub fn guest(&self) -> Representation {
        self.node().guest
    }

    /// Whether some run of its bytes starts before the one that it follows, as no file's view may.
    pub fn goes_back(&self) -> bool {
        self.node().parts.layout.last_start().is_none()
    }

    /// The same signature, bounds and extent over another layout of the same size.
    pub(crate) fn with_layout(&self, layout: Layout) -> Result<Self, Error> {
        Self::derived(Parts {
            layout,
            ..self.node().parts.clone()
        })
    }

    /// The same signature in consecutive bytes from offset 0.
    pub(crate) fn compacted(&self) -> Self {
        let node = self.node();
        if node.dense && node.true_bounds.0 == 0 {
            return self.clone();
        }
        let parts = Parts {
            layout: Layout::bytes(node.size),
            bounds: Some((0, node.size as i64)),
            ..node.parts.clone()
        };
        Self::derived(parts).expect("a type's size is within the limit on bounds")
    }

    /// Its value in the standard ABI, if it is predefined.
    #[inline]
    pub fn handle(&self) -> Option<u32> {
        self.node().predefined.map(|(handle, _)| handle)
    }

    /// The bytes of data in one item.
    #[inline]
    pub fn size(&self) -> u64 {
        self.node().size
    }

    /// The bytes of data in one item, in another representation.
    pub fn size_in(&self, representation: Representation) -> u64 {
        self.node().parts.signature.size(representation)
    }

    /// Where an item starts, from its address.
    pub fn lower_bound(&self) -> i64 {
        self.node().parts.bounds.map_or(0, |(low, _)| low)
    }

    /// The distance from one item to the next.
    #[inline]
    pub fn extent(&self) -> i64 {
        self.node().extent
    }

    /// Where an item's lowest byte of data is, from its address.
    #[inline]
    pub fn true_lower_bound(&self) -> i64 {
        self.node().true_bounds.0
    }

    /// The distance from an item's lowest byte of data to just past its highest.
    #[inline]
    pub fn true_extent(&self) -> i64 {
        let (low, high) = self.node().true_bounds;
        high - low
    }

    /// The bytes of host memory that it keeps alive, including those shared with other types.
    pub fn footprint(&self) -> usize {
        let Node { stream, parts, .. } = self.node();
        let layout = stream.footprint().max(parts.layout.footprint());
        layout
            .saturating_add(parts.signature.footprint())
            .saturating_add(self.twin().map_or(0, Self::footprint))
            .saturating_add(size_of::<Node>())
    }

    /// The name of a predefined type, or a few words on a derived one.
    pub fn name(&self) -> String {
        if let Some((_, name)) = self.node().predefined {
            return name.to_owned();
        }
        match self.unit() {
            Some(unit) => format!(
                "a derived type of {} {}",
                self.size() / unit.size(),
                unit.name()
            ),
            None => format!("a derived type of {} bytes", self.size()),
        }
    }

    /// The one predefined type that it is made of, where a pair type counts as one.
    #[inline]
    pub fn unit(&self) -> Option<&'static Self> {
        Self::predefined(self.node().parts.unit?, self.guest())
    }

    /// Whether it is made of `MPI_PACKED`.
    #[inline]
    pub fn is_packed(&self) -> bool {
        self.node().parts.signature.uniform() == Some(PACKED)
    }

    /// The basic types of one item.
    pub fn signature(&self) -> Signature {
        self.node().parts.signature.clone()
    }

    /// How many items, and how many basic elements, `bytes` in `representation` are. Either is none
    /// when the bytes do not divide evenly.
    pub fn measure(
        &self,
        bytes: u64,
        representation: Representation,
    ) -> (Option<u64>, Option<u64>) {
        let size = self.size_in(representation);
        if size == 0 {
            let nothing = (bytes == 0).then_some(0);
            return (nothing, nothing);
        }
        let prefix = self.node().parts.signature.prefix(bytes, representation);
        let items = bytes.is_multiple_of(size).then_some(bytes / size);
        (items, (prefix.rest == 0).then_some(prefix.elements))
    }

    /// The bytes of the first `elements` basic elements of a run of items. None when that overflows,
    /// or when the type has no elements to give.
    pub fn bytes_of_elements(&self, elements: u64) -> Option<u64> {
        if self.size() == 0 {
            return (elements == 0).then_some(0);
        }
        self.node().parts.signature.bytes_of(elements, self.guest())
    }
}

impl fmt::Debug for Datatype {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name())
    }
}
