//! Notices a `long` that a 32-bit guest would wrap where a 64-bit one would not.

use super::Operator;
use crate::basic::{Basic, Kind, Width};
use crate::{Cause, Datatype, Error, Representation, Source};

const BLOCK_VALUES: usize = 256;

impl Operator {
    /// Fails if combining `inputs`, which are as a 32-bit guest holds them in `memory`, gives another
    /// value than it would in a 64-bit guest.
    pub fn check_overflow(
        self,
        datatype: &Datatype,
        memory: Representation,
        inputs: &[Source<'_>],
    ) -> Result<(), Error> {
        let (identity, combine): (i64, fn(i64, i64) -> i64) = match self {
            Self::Sum => (0, i64::wrapping_add),
            Self::Prod => (1, i64::wrapping_mul),
            _ => return Ok(()),
        };
        let basic = datatype.node().parts.unit.and_then(Basic::with_handle);
        let Some(basic) = basic.filter(|basic| matches!(basic.width, Width::Long | Width::Address))
        else {
            return Ok(());
        };
        let widened = |bits: u32| match basic.kind {
            Kind::Signed => i64::from(bits as i32),
            _ => i64::from(bits),
        };
        let load = match memory.is_big_endian() {
            true => u32::from_be_bytes,
            false => u32::from_le_bytes,
        };
        let values = inputs.iter().map(Source::len).min().unwrap_or(0) / 4;
        for first in (0..values).step_by(BLOCK_VALUES) {
            let (mut results, mut block) = ([identity; BLOCK_VALUES], [[0; 4]; BLOCK_VALUES]);
            let results = &mut results[..BLOCK_VALUES.min(values - first)];
            for input in inputs {
                (input.slice(4 * first, usize::MAX)).read(block.as_flattened_mut());
                for (result, bytes) in results.iter_mut().zip(block) {
                    *result = combine(*result, widened(load(bytes)));
                }
            }
            if let Some(&value) = results
                .iter()
                .find(|&&value| widened(value as u32) != value)
            {
                let value = match basic.kind {
                    Kind::Signed => value.into(),
                    _ => (value as u64).into(),
                };
                let (datatype, width) = (basic.name, 4);
                return Err(Cause::ValueTooLarge {
                    value,
                    datatype,
                    width,
                }
                .into());
            }
        }
        Ok(())
    }
}
