//! Several buffers of different types in one message.

use crate::{
    Buffer, BufferMut, Communicator, Data, Error, ErrorKind, Result,
    error::host,
    wit::{
        self,
        packing::{self, Cursor, Format},
    },
};

/// `MPI_PACKED`: one byte of what [`pack`](Communicator::pack) makes.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut unit = Vec::new();
/// world.pack(&1.5, &mut unit)?;
/// world.nonblocking().send(unit, rank, 0)?.detach();
/// let (unit, _) = world.receive_vec::<Packed>(rank, 0)?;
/// let mut value = 0.0;
/// world.unpack(&unit, 0, &mut value)?;
/// assert_eq!(value, 1.5);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Packed(u8);

impl Communicator {
    /// Appends `data` to a packing unit for this communicator. Local.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let mut unit = Vec::new();
    /// world.pack(&7_u16, &mut unit)?;
    /// world.pack(&[1.5_f32; 2], &mut unit)?;
    /// assert_eq!(unit.len(), 10);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn pack(&self, data: impl Buffer, unit: &mut Vec<Packed>) -> Result<()> {
        pack(data, unit, Format::Native(self.handle()))
    }

    /// Fills `into` from a packing unit, starting at `position`, and returns the next position.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let mut unit = Vec::new();
    /// world.pack(&[7, 8], &mut unit)?;
    /// let (mut first, mut second) = (0, 0);
    /// let position = world.unpack(&unit, 0, &mut first)?;
    /// world.unpack(&unit, position, &mut second)?;
    /// assert_eq!((first, second), (7, 8));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn unpack(&self, unit: &[Packed], position: usize, into: impl BufferMut) -> Result<usize> {
        unpack(unit, position, into, Format::Native(self.handle()))
    }
}

/// `B` is a single byte, here and below.
#[track_caller]
pub(crate) fn pack<B: Data + Default>(
    data: impl Buffer,
    unit: &mut Vec<B>,
    format: Format,
) -> Result<()> {
    let location = std::panic::Location::caller();
    let data = data.region().map_err(|error| error.at(location))?;
    let most = host(packing::packed_size(data.count, data.datatype, format))?;
    let (start, room) = (unit.len(), usize::try_from(most).unwrap_or(usize::MAX));
    if unit.try_reserve(room).is_err() {
        let cause = format_args!("no room to pack {most} bytes");
        return Err(Error::new(ErrorKind::NoMemory, cause));
    }
    unit.resize(start + room, B::default());
    let cursor = cursor(unit.as_mut_ptr(), unit.len(), start);
    let end = host(packing::pack(data, cursor, format));
    unit.truncate(end.as_ref().map_or(start, |&end| end as usize));
    end.map(drop)
}

#[track_caller]
pub(crate) fn unpack<B>(
    unit: &[B],
    position: usize,
    mut into: impl BufferMut,
    format: Format,
) -> Result<usize> {
    let location = std::panic::Location::caller();
    let into = into.region_mut().map_err(|error| error.at(location))?;
    let cursor = cursor(unit.as_ptr(), unit.len(), position);
    Ok(host(packing::unpack(cursor, into, format))? as usize)
}

fn cursor<B>(start: *const B, size: usize, position: usize) -> Cursor {
    Cursor {
        address: wit::address(start),
        size: size as i64,
        position: position as i64,
    }
}
