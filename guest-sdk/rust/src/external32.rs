//! MPI's portable format, for files and for programs outside the job.
//!
//! ```
//! # use wasmpi_sdk::*;
//! let mut bytes = Vec::new();
//! external32::pack(&1.0_f32, &mut bytes)?;
//! assert_eq!(bytes, 1.0_f32.to_be_bytes());
//! # Ok::<(), wasmpi_sdk::Error>(())
//! ```

use crate::{Buffer, BufferMut, Result, packing, wit::packing::Format};

/// Appends `data` to `bytes`.
///
/// ```
/// # use wasmpi_sdk::*;
/// let mut bytes = Vec::new();
/// external32::pack(&[1_u16, 2], &mut bytes)?;
/// assert_eq!(bytes, [0, 1, 0, 2]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[track_caller]
pub fn pack(data: impl Buffer, bytes: &mut Vec<u8>) -> Result<()> {
    packing::pack(data, bytes, Format::External32)
}

/// Fills `into` from `bytes`, and returns the rest of them.
///
/// ```
/// # use wasmpi_sdk::*;
/// let mut value = 0_u16;
/// assert_eq!(external32::unpack(&[1, 0, 9], &mut value)?, [9]);
/// assert_eq!(value, 256);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[track_caller]
pub fn unpack(bytes: &[u8], into: impl BufferMut) -> Result<&[u8]> {
    Ok(&bytes[packing::unpack(bytes, 0, into, Format::External32)?..])
}
