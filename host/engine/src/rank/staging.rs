//! The calls of `staging`.

use wasmpi_marshal::{Buffer, Datatype};

use super::Rank;
use crate::error::Result;

impl Rank {
    /// `staging.stage`
    pub fn stage(&mut self, data: Vec<u8>, size: u64) -> Result<i64> {
        let mut staging = self.process.staging.borrow_mut();
        staging.stage(data, size, self.process.account)
    }

    /// `staging.write`
    pub fn write_staged(&mut self, address: i64, data: &[u8]) -> Result<()> {
        let place = self.staged_bytes(address, data.len() as u64)?;
        place.write(0, data.into());
        Ok(())
    }

    /// `staging.read`
    pub fn read_staged(&mut self, address: i64, size: u64) -> Result<Vec<u8>> {
        Ok(self.staged_bytes(address, size)?.source().to_vec())
    }

    /// `staging.release`
    pub fn release_staged(&mut self, address: i64) -> Result<()> {
        self.process.staging.borrow_mut().release(address)
    }

    fn staged_bytes(&self, address: i64, size: u64) -> Result<Buffer> {
        let (area, offset) = self.process.staging.borrow().area(address)?;
        Ok(Buffer::new(&area, offset, size, Datatype::byte())?)
    }
}
