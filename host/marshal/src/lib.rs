//! Datatypes, checked guest memory, data representations and reduction kernels for wasmpi.
//!
//! A [`Datatype`] is compiled into a layout, which says where its bytes lie, and a [`Signature`],
//! which says what they are. Copies need only layouts and conversions only signatures; the two meet
//! in the *packed stream*, a [`Buffer`]'s bytes of data in the order of its type map.

mod basic;
mod codec;
mod conversion;
mod datatype;
mod error;
pub mod external32;
mod layout;
mod limits;
mod memory;
mod packing;
mod profile;
mod reduction;
mod representation;
mod scalar;
mod signature;
mod stored;
mod wire;

pub use basic::Kind as ElementKind;
pub use codec::{Codec, Delivery};
pub use datatype::{Datatype, DistributedDimension, Distribution, Element, Slice};
pub use error::{Cause, Error};
pub use limits::{MAX_BUFFER_BYTES, MAX_TYPE_BYTES, MAX_TYPE_DEPTH};
pub use memory::{
    Buffer, LinearMemory, Memory, OVERWRITTEN_BYTES, PeerBuffer, Room, Shadow, Source, Span, Watch,
    has_fast_string_moves,
};
pub use memory::{MAX_FILE_BYTES, Selection, Tiling};
pub use profile::{Differences, Profile};
pub use reduction::{Operator, Reduction};
pub use representation::Representation;
pub use signature::{Mismatch, Signature};
pub use stored::Transcoder;
