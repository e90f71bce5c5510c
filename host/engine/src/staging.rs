//! Host memory that a guest without addresses uses as its buffers.

use slab::Slab;
use wasmpi_marshal::Memory;

use crate::account::{Account, Charge};
use crate::error::{Result, error, require};

/// Each area has this much address space.
const AREA_BITS: u32 = 34;
/// Staged addresses start here, far above any linear memory.
pub(crate) const STAGED_ADDRESSES: i64 = 1 << 48;
const AREA_OVERHEAD: usize = 128;

#[derive(Default)]
pub(crate) struct Staging {
    areas: Slab<Area>,
    /// Released areas that a pending operation may still use.
    released: Vec<Area>,
}

struct Area {
    memory: Memory,
    _charge: Charge,
}

impl Staging {
    /// A new area of `size` bytes that starts with `data`, by its address.
    pub(crate) fn stage(
        &mut self,
        mut data: Vec<u8>,
        size: u64,
        account: &'static Account,
    ) -> Result<i64> {
        let len = data.len() as u64;
        require!(len <= size, ARG, "{len} bytes do not fit an area of {size}");
        require!(
            size < 1 << AREA_BITS,
            NO_MEM,
            "an area of {size} bytes is past the limit of 16 GiB"
        );
        self.released.retain(|area| area.memory.is_shared());
        let _charge = account.charge(size as usize + AREA_OVERHEAD)?;
        data.resize(size as usize, 0);
        let memory = Memory::host(data);
        let key = self.areas.insert(Area { memory, _charge });
        Ok(STAGED_ADDRESSES + ((key as i64) << AREA_BITS))
    }

    pub(crate) fn release(&mut self, address: i64) -> Result<()> {
        let area = self.areas.remove(self.locate(address)?.0);
        if area.memory.is_shared() {
            self.released.push(area);
        }
        Ok(())
    }

    /// The area that has this address, and the offset there.
    pub(crate) fn area(&self, address: i64) -> Result<(Memory, i64)> {
        let (key, offset) = self.locate(address)?;
        Ok((self.areas[key].memory.clone(), offset))
    }

    fn locate(&self, address: i64) -> Result<(usize, i64)> {
        let relative = address.saturating_sub(STAGED_ADDRESSES);
        let key = usize::try_from(relative >> AREA_BITS)
            .ok()
            .filter(|&key| self.areas.contains(key));
        let key =
            key.ok_or_else(|| error!(BUFFER, "address {address:#x} is not in a staged area"))?;
        Ok((key, relative & ((1 << AREA_BITS) - 1)))
    }
}
