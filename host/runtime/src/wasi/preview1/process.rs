//! Arguments, the environment, clocks and random bytes.

use rand::Rng;
use rustix::io::Errno;

use super::Call;
use crate::wasi::error::{Error, Result};
use crate::wasi::{MOST_RANDOM_BYTES, descriptor};

pub(super) const WALL_CLOCK: u32 = 0;
pub(super) const MONOTONIC_CLOCK: u32 = 1;
const PROCESS_CLOCK: u32 = 2;
const THREAD_CLOCK: u32 = 3;

impl Call<'_> {
    fn arguments(&self) -> impl Iterator<Item = String> {
        self.wasi
            .arguments
            .iter()
            .map(|argument| format!("{argument}\0"))
    }

    fn variables(&self) -> impl Iterator<Item = String> {
        let variables = self.wasi.job.plan.environment.iter();
        variables.map(|(name, value)| format!("{name}={value}\0"))
    }

    pub(super) fn args_sizes_get(&self, count: u32, size: u32) -> Result<()> {
        self.store_sizes(self.arguments(), count, size)
    }

    pub(super) fn args_get(&self, pointers: u32, buffer: u32) -> Result<()> {
        self.store_strings(self.arguments(), pointers, buffer)
    }

    pub(super) fn environ_sizes_get(&self, count: u32, size: u32) -> Result<()> {
        self.store_sizes(self.variables(), count, size)
    }

    pub(super) fn environ_get(&self, pointers: u32, buffer: u32) -> Result<()> {
        self.store_strings(self.variables(), pointers, buffer)
    }

    fn store_sizes(
        &self,
        strings: impl Iterator<Item = String>,
        count: u32,
        size: u32,
    ) -> Result<()> {
        let totals = strings.fold((0, 0), |(count, size), text| (count + 1, size + text.len()));
        self.store_size(count, totals.0)?;
        self.store_size(size, totals.1)
    }

    fn store_strings(
        &self,
        strings: impl Iterator<Item = String>,
        pointers: u32,
        buffer: u32,
    ) -> Result<()> {
        let (mut addresses, mut all) = (Vec::new(), String::new());
        for text in strings {
            addresses.extend(buffer.wrapping_add(all.len() as u32).to_le_bytes());
            all += &text;
        }
        self.store(buffer, all.as_bytes())?;
        self.store(pointers, &addresses)
    }

    pub(super) fn clock_res_get(&self, clock: u32, result: u32) -> Result<()> {
        match clock {
            ..=THREAD_CLOCK => self.store_words(result, [1]),
            _ => Err(Errno::INVAL.into()),
        }
    }

    pub(super) fn clock_time_get(&self, clock: u32, result: u32) -> Result<()> {
        self.store_words(result, [self.time(clock)?])
    }

    /// In nanoseconds.
    pub(super) fn time(&self, clock: u32) -> Result<u64> {
        Ok(match clock {
            WALL_CLOCK => self.wasi.job.clock.wall().as_nanos() as u64,
            MONOTONIC_CLOCK => self.wasi.job.clock.now(),
            PROCESS_CLOCK | THREAD_CLOCK => self.wasi.processor_clock.read().as_nanos() as u64,
            _ => return Err(Errno::INVAL.into()),
        })
    }

    pub(super) fn random_get(&mut self, buffer: u32, len: u32) -> Result<()> {
        if u64::from(len) > MOST_RANDOM_BYTES {
            return Err(Error::Trap(wasmtime::format_err!(
                "a request for {len} random bytes exceeds limit {MOST_RANDOM_BYTES}"
            )));
        }
        let (room, random) = (
            self.memory.room(buffer.into(), len as usize)?,
            self.wasi.random(),
        );
        descriptor::fill(&mut [room], |bytes| random.fill_bytes(bytes));
        Ok(())
    }

    pub(super) fn unsupported(&self) -> Result<()> {
        Err(Errno::NOTSUP.into())
    }
}
