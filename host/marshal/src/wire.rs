//! Datatypes and signatures as they travel between nodes.
//!
//! Shared parts are written once, in a table whose rows refer to earlier rows. Decoding goes through
//! the constructors that check a guest's types.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::basic::Basic;
use crate::datatype::Parts;
use crate::layout::Layout;
use crate::signature::Period;
use crate::{Cause, Datatype, Error, Representation, Signature};

#[derive(Serialize, Deserialize)]
enum FlatDatatype {
    Predefined(u32, Representation),
    Derived {
        layout: Table<FlatLoop>,
        signature: FlatSignature,
        bounds: Option<(i64, i64)>,
        resized: bool,
        alignment: u8,
        unit: Option<u32>,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Table<T> {
    rows: Vec<Vec<T>>,
    root: T,
}

#[derive(Serialize, Deserialize)]
struct FlatLoop {
    offset: i64,
    count: u64,
    stride: i64,
    body: Content,
}

pub(crate) type FlatSignature = Table<(u64, Content)>;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Content {
    /// A number of bytes in a layout; a basic type's handle in a signature.
    Leaf(u64),
    Row(usize),
}

struct Encoder<T> {
    rows: Vec<Vec<T>>,
    by_address: FxHashMap<usize, usize>,
}

impl<T> Encoder<T> {
    fn table(root: impl FnOnce(&mut Self) -> T) -> Table<T> {
        let mut encoder = Self {
            rows: Vec::new(),
            by_address: FxHashMap::default(),
        };
        let root = root(&mut encoder);
        Table {
            rows: encoder.rows,
            root,
        }
    }

    fn row<S>(&mut self, shared: &Arc<S>, encode: impl FnOnce(&mut Self) -> Vec<T>) -> Content {
        let address = Arc::as_ptr(shared).addr();
        if !self.by_address.contains_key(&address) {
            let row = encode(self);
            self.by_address.insert(address, self.rows.len());
            self.rows.push(row);
        }
        Content::Row(self.by_address[&address])
    }
}

impl Encoder<FlatLoop> {
    fn layout(&mut self, layout: &Layout) -> FlatLoop {
        let (offset, count, stride, unit) = layout.outer_loop();
        let body = layout.body().map_or(Content::Leaf(unit), |body| {
            self.row(body, |encoder| {
                body.parts()
                    .iter()
                    .map(|part| encoder.layout(part))
                    .collect()
            })
        });
        FlatLoop {
            offset,
            count,
            stride,
            body,
        }
    }
}

impl Encoder<(u64, Content)> {
    fn signature(&mut self, signature: &Signature) -> (u64, Content) {
        let period = match &signature.period {
            Period::Basic(basic) => Content::Leaf(basic.handle.into()),
            Period::Sequence(sequence) => self.row(sequence, |encoder| {
                sequence
                    .parts
                    .iter()
                    .map(|(part, _)| encoder.signature(part))
                    .collect()
            }),
        };
        (signature.count, period)
    }
}

impl<T> Table<T> {
    fn decode<V>(
        &self,
        entry: impl Fn(&T, &[V]) -> Result<V, Error>,
        join: impl Fn(Vec<V>) -> Result<V, Error>,
    ) -> Result<V, Error> {
        let mut rows = Vec::new();
        for row in &self.rows {
            let entries = row
                .iter()
                .map(|flat| entry(flat, &rows))
                .collect::<Result<_, _>>()?;
            rows.push(join(entries)?);
        }
        entry(&self.root, &rows)
    }
}

fn damaged(cause: impl ToString) -> Error {
    Cause::DamagedType(cause.to_string()).into()
}

fn earlier<V: Clone>(rows: &[V], row: usize) -> Result<V, Error> {
    rows.get(row)
        .cloned()
        .ok_or_else(|| damaged(format!("row {row} is used before it is defined")))
}

fn unknown(handle: u64) -> Error {
    damaged(format!("{handle:#x} is not a predefined datatype"))
}

fn decode_loop(flat: &FlatLoop, rows: &[Layout]) -> Result<Layout, Error> {
    let body = match flat.body {
        Content::Leaf(bytes) => Layout::bytes(1).repeated(bytes, 1)?,
        Content::Row(row) => earlier(rows, row)?,
    };
    body.shifted(flat.offset)?.repeated(flat.count, flat.stride)
}

impl From<Signature> for FlatSignature {
    fn from(signature: Signature) -> Self {
        Encoder::<(u64, Content)>::table(|encoder| encoder.signature(&signature))
    }
}

impl TryFrom<FlatSignature> for Signature {
    type Error = Error;

    fn try_from(flat: FlatSignature) -> Result<Self, Error> {
        let entry = |&(count, period): &(u64, Content), rows: &[Self]| match period {
            Content::Leaf(handle) => {
                let basic = u32::try_from(handle).ok().and_then(Basic::with_handle);
                Self::of(basic.ok_or_else(|| unknown(handle))?).repeated(count)
            }
            Content::Row(row) => earlier(rows, row)?.repeated(count),
        };
        flat.decode(entry, |parts| Self::sequence(&parts))
    }
}

impl FlatDatatype {
    fn new(datatype: &Datatype) -> Self {
        let parts = &datatype.node().parts;
        match datatype.handle() {
            Some(handle) => Self::Predefined(handle, datatype.guest()),
            None => Self::Derived {
                layout: Encoder::<FlatLoop>::table(|encoder| encoder.layout(&parts.layout)),
                signature: parts.signature.clone().into(),
                bounds: parts.bounds,
                resized: parts.resized,
                alignment: parts.alignment,
                unit: parts.unit,
            },
        }
    }

    fn decode(self) -> Result<Datatype, Error> {
        match self {
            Self::Predefined(handle, guest) => Datatype::predefined(handle, guest)
                .cloned()
                .ok_or_else(|| unknown(handle.into())),
            Self::Derived {
                layout,
                signature,
                bounds,
                resized,
                alignment,
                unit,
            } => {
                let datatype = Datatype::derived(Parts {
                    layout: layout.decode(decode_loop, Layout::list)?,
                    signature: Signature::try_from(signature)?,
                    bounds,
                    resized,
                    listed: true,
                    alignment: alignment.max(1),
                    unit,
                })?;
                if datatype.size() != datatype.size_in(datatype.guest()) {
                    return Err(damaged("its layout and its signature differ in size"));
                }
                Ok(datatype)
            }
        }
    }
}

impl Serialize for Datatype {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (FlatDatatype::new(self), self.twin().map(FlatDatatype::new)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Datatype {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (own, twin) = <(FlatDatatype, Option<FlatDatatype>)>::deserialize(deserializer)?;
        let decoded = own.decode().and_then(|own| match twin {
            Some(twin) => own.with_twin(twin.decode()?),
            None => Ok(own),
        });
        decoded.map_err(serde::de::Error::custom)
    }
}

impl Datatype {
    /// An encoding for [`Self::from_wire`], whose size does not grow with counts.
    pub fn to_wire(&self) -> Vec<u8> {
        rmp_serde::to_vec(self).expect("plain data encodes into a vector")
    }

    /// Decodes and checks what [`Self::to_wire`] gave.
    pub fn from_wire(bytes: &[u8]) -> Result<Self, Error> {
        rmp_serde::from_slice(bytes).map_err(damaged)
    }
}
