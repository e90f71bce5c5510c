//! How large a datatype or a buffer may be.

use crate::{Cause, Error};

/// The most data in one buffer. A type that overlaps itself can hold far more than its memory.
pub const MAX_BUFFER_BYTES: u64 = 16 << 30;

/// The largest size, bound or extent of a datatype. Sums of a few of these cannot overflow.
pub const MAX_TYPE_BYTES: i64 = 1 << 60;

/// The deepest nesting of a compiled datatype, which bounds every recursion in this crate.
pub const MAX_TYPE_DEPTH: u32 = 128;

pub(crate) fn check_bytes(bytes: i128) -> Result<i64, Error> {
    let limit = MAX_TYPE_BYTES;
    if bytes.unsigned_abs() > limit as u128 {
        return Err(Cause::TypeTooLarge { bytes, limit }.into());
    }
    Ok(bytes as i64)
}

pub(crate) fn check_depth(depth: u32) -> Result<u32, Error> {
    let limit = MAX_TYPE_DEPTH;
    if depth > limit {
        return Err(Cause::TypeTooDeep { limit }.into());
    }
    Ok(depth)
}

/// The bounds of `count` copies, `stride` apart, of something with the bounds `low` and `high`.
pub(crate) fn repeated_bounds(
    (low, high): (i64, i64),
    count: u64,
    stride: i64,
) -> Result<(i64, i64), Error> {
    let reach = check_bytes(i128::from(count.saturating_sub(1)) * i128::from(stride))?;
    shifted_bounds((low + reach.min(0), high + reach.max(0)), 0)
}

pub(crate) fn shifted_bounds((low, high): (i64, i64), by: i64) -> Result<(i64, i64), Error> {
    let shift = |bound| check_bytes(i128::from(bound) + i128::from(by));
    Ok((shift(low)?, shift(high)?))
}
