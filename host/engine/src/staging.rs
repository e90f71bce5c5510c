//! Host memory that a guest without addresses uses as its buffers.

use slab::Slab;
use wasmpi_marshal::{Buffer, Datatype, Memory};

use crate::account::Charge;
use crate::error::{Result, error, require};
use crate::rank::Rank;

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
    pub(crate) fn buffer(&self, address: i64, count: u64, datatype: &Datatype) -> Result<Buffer> {
        let (key, offset) = self.locate(address)?;
        Ok(Buffer::new(
            &self.areas[key].memory,
            offset,
            count,
            datatype,
        )?)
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

impl Rank {
    /// `staging.stage`
    pub fn stage(&mut self, mut data: Vec<u8>, size: u64) -> Result<i64> {
        require!(
            data.len() as u64 <= size,
            ARG,
            "{} bytes do not fit an area of {size}",
            data.len()
        );
        require!(
            size < 1 << AREA_BITS,
            NO_MEM,
            "an area of {size} bytes is past the limit of 16 GiB"
        );
        let mut staging = self.process.staging.borrow_mut();
        staging.released.retain(|area| area.memory.is_shared());
        let charge = self
            .process
            .endpoint
            .account
            .charge(size as usize + AREA_OVERHEAD)?;
        data.resize(size as usize, 0);
        let key = staging.areas.insert(Area {
            memory: Memory::host(data),
            _charge: charge,
        });
        Ok(STAGED_ADDRESSES + ((key as i64) << AREA_BITS))
    }

    /// `staging.write`
    pub fn write_staged(&mut self, address: i64, data: &[u8]) -> Result<()> {
        self.staged_bytes(address, data.len() as u64)?
            .write(0, data.into());
        Ok(())
    }

    /// `staging.read`
    pub fn read_staged(&mut self, address: i64, size: u64) -> Result<Vec<u8>> {
        Ok(self.staged_bytes(address, size)?.source().to_vec())
    }

    /// `staging.release`
    pub fn release_staged(&mut self, address: i64) -> Result<()> {
        let mut staging = self.process.staging.borrow_mut();
        let (key, _) = staging.locate(address)?;
        let area = staging.areas.remove(key);
        if area.memory.is_shared() {
            staging.released.push(area);
        }
        Ok(())
    }

    fn staged_bytes(&self, address: i64, size: u64) -> Result<Buffer> {
        self.process
            .staging
            .borrow()
            .buffer(address, size, Datatype::byte())
    }
}
