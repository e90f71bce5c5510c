//! Making a datatype from others.

use wasmpi_marshal::{Datatype, DistributedDimension, Representation, Slice};

use super::{Datatypes, Derived, Region};
use crate::error::{Result, count, error};

/// How to make a datatype from others; `datatypes.wit` describes each way.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Constructor {
    Strided {
        blocks: i64,
        length: i64,
        stride: i64,
        unit: Unit,
        item: u32,
    },
    /// Each run is a displacement and a length.
    Indexed {
        runs: Vec<(i64, i64)>,
        unit: Unit,
        item: u32,
    },
    Structure {
        fields: Vec<Region>,
    },
    Subarray {
        dimensions: Vec<Slice>,
        column_major: bool,
        item: u32,
    },
    DistributedArray {
        processes: i32,
        process: i32,
        dimensions: Vec<DistributedDimension>,
        column_major: bool,
        item: u32,
    },
    Resized {
        item: u32,
        lower_bound: i64,
        extent: i64,
    },
    Duplicate {
        item: u32,
    },
}

/// What a stride or a displacement counts.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Unit {
    Bytes,
    Extents,
}

impl Unit {
    fn in_bytes(self, number: i64, item: &Datatype) -> Result<i64> {
        let extent = match self {
            Self::Bytes => 1,
            Self::Extents => item.extent(),
        };
        let bytes = number.checked_mul(extent);
        bytes.ok_or_else(|| {
            error!(
                ARG,
                "{number} extents of {extent} bytes overflow a displacement"
            )
        })
    }
}

impl Datatypes {
    /// `has_mixed_widths` says whether the job has both 32-bit and 64-bit guests.
    pub(crate) fn create(
        &mut self,
        constructor: Constructor,
        has_mixed_widths: bool,
    ) -> Result<u32> {
        let memory = self.memory;
        let mut datatype = self.construct(&constructor, memory)?;
        let is_committed = match constructor {
            Constructor::Duplicate { item } => self.committed(item).is_ok(),
            // The target of a one-sided call reads the origin's type as if it had made it itself.
            _ if has_mixed_widths && datatype.depends_on_width() => {
                let other = match memory.has_wide_long() {
                    true => Representation::WASM32,
                    false => Representation::WASM64,
                };
                // A twin past the limits is an error only when a target needs it.
                if let Ok(twin) = self.construct(&constructor, other) {
                    datatype = datatype.with_twin(twin)?;
                }
                false
            }
            _ => false,
        };
        self.handles.insert(Derived {
            _charge: self.account.charge(datatype.footprint())?,
            datatype,
            is_committed,
        })
    }

    /// What `constructor` makes in a guest whose buffers hold `memory`.
    fn construct(&self, constructor: &Constructor, memory: Representation) -> Result<Datatype> {
        let named = |handle| -> Result<_> { Ok(self.get(handle)?.in_memory(memory)?) };
        Ok(match *constructor {
            Constructor::Strided {
                blocks,
                length,
                stride,
                unit,
                item,
            } => {
                let (blocks, length, item) = (count(blocks)?, count(length)?, named(item)?);
                Datatype::strided(blocks, length, unit.in_bytes(stride, item)?, item)?
            }
            Constructor::Indexed {
                ref runs,
                unit,
                item,
            } => {
                let item = named(item)?;
                let runs = runs.iter().map(|&(displacement, length)| {
                    Ok((unit.in_bytes(displacement, item)?, count(length)?))
                });
                Datatype::indexed(&runs.collect::<Result<Vec<_>>>()?, item)?
            }
            Constructor::Structure { ref fields } => {
                let fields = fields.iter().map(|field| {
                    let length = count(field.count)?;
                    Ok((field.address, length, named(field.datatype)?.clone()))
                });
                Datatype::structure(&fields.collect::<Result<Vec<_>>>()?)?
            }
            Constructor::Subarray {
                ref dimensions,
                column_major,
                item,
            } => Datatype::subarray(dimensions, column_major, named(item)?)?,
            Constructor::DistributedArray {
                processes,
                process,
                ref dimensions,
                column_major,
                item,
            } => {
                let item = named(item)?;
                Datatype::distributed_array(processes, process, dimensions, column_major, item)?
            }
            Constructor::Resized {
                item,
                lower_bound,
                extent,
            } => Datatype::resized(named(item)?, lower_bound, extent)?,
            Constructor::Duplicate { item } => named(item)?.clone(),
        })
    }
}
