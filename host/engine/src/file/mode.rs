//! A file's access mode, and the calls that it forbids.

use super::{Direction, File};
use crate::error::{Result, error, require};

/// The `MPI_MODE_` flags of `MPI_File_open`.
#[derive(Clone, Copy)]
pub(crate) struct AccessMode(pub(super) u32);

impl AccessMode {
    pub(super) const APPEND: u32 = 1;
    pub(super) const CREATE: u32 = 2;
    pub(super) const DELETE_ON_CLOSE: u32 = 4;
    pub(super) const EXCL: u32 = 8;
    const RDONLY: u32 = 16;
    const RDWR: u32 = 32;
    const SEQUENTIAL: u32 = 64;
    pub(super) const WRONLY: u32 = 256;

    pub(crate) fn new(bits: u32) -> Result<Self> {
        let mode = Self(bits);
        let flaw = match bits & (Self::RDONLY | Self::RDWR | Self::WRONLY) {
            _ if bits >= 2 * Self::WRONLY => "has a flag that is not for files",
            use_ if use_.count_ones() != 1 => {
                "needs exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY"
            }
            Self::RDONLY if mode.has(Self::CREATE | Self::EXCL) => {
                "has MPI_MODE_RDONLY, which cannot go with MPI_MODE_CREATE or MPI_MODE_EXCL"
            }
            Self::RDWR if mode.is_sequential() => {
                "has MPI_MODE_RDWR, which cannot go with MPI_MODE_SEQUENTIAL"
            }
            _ => return Ok(mode),
        };
        Err(error!(AMODE, "the access mode {bits:#x} {flaw}"))
    }

    pub(super) fn has(self, flags: u32) -> bool {
        self.0 & flags != 0
    }

    pub(super) fn is_read_only(self) -> bool {
        self.has(Self::RDONLY)
    }

    pub(super) fn is_sequential(self) -> bool {
        self.has(Self::SEQUENTIAL)
    }

    pub(super) fn require_random_access(self) -> Result<()> {
        require!(
            !self.is_sequential(),
            UNSUPPORTED_OPERATION,
            "a file opened with MPI_MODE_SEQUENTIAL is reached only through its shared pointer"
        );
        Ok(())
    }
}

impl File {
    pub(super) fn require_allowed(&self, direction: Direction) -> Result<()> {
        let name = self.name();
        match direction {
            Direction::Read if self.mode.has(AccessMode::WRONLY) => {
                Err(error!(ACCESS, "{name} was opened with MPI_MODE_WRONLY"))
            }
            Direction::Write if self.mode.is_read_only() => {
                Err(error!(READ_ONLY, "{name} was opened with MPI_MODE_RDONLY"))
            }
            _ => Ok(()),
        }
    }
}
