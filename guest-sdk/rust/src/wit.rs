//! The generated bindings, and the values of the standard ABI that they use.

#[allow(dead_code, clippy::undocumented_unsafe_blocks)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/wasmpi-sdk-wit.rs"));
}

pub(crate) use generated::wasmpi::mpi::{
    types::{Buffer, Mode, Status},
    *,
};

pub(crate) const ANY_SOURCE: i32 = -1;
pub(crate) const ANY_TAG: i32 = -2;
pub(crate) const NO_PROCESS: i32 = -3;
pub(crate) const ROOT: i32 = -4;
pub(crate) const UNDEFINED: i32 = -32766;

pub(crate) const COMMUNICATOR_NULL: u32 = 0x100;
pub(crate) const COMMUNICATOR_WORLD: u32 = 0x101;
pub(crate) const REQUEST_NULL: u32 = 0x180;
pub(crate) const BYTE: u32 = 0x247;

/// Every handle below this is predefined, and is never freed.
pub(crate) const FIRST_HANDLE: u32 = 1 << 22;

/// Stands for an argument that the host does not look at on this rank.
pub(crate) const UNUSED: Buffer = Buffer {
    address: 0,
    count: 0,
    datatype: BYTE,
};

/// The address at which the host may reach what `pointer` may reach.
#[inline]
pub(crate) fn address<T>(pointer: *const T) -> i64 {
    pointer.expose_provenance() as i64
}

/// The pointer behind an [`address`] that comes back from the host.
#[inline]
pub(crate) fn pointer<T>(address: i64) -> *mut T {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

/// Calls `free` on a handle when dropped.
#[derive(Debug)]
pub(crate) struct Handle {
    pub(crate) raw: u32,
    free: fn(u32) -> Result<(), u32>,
}

impl Handle {
    pub(crate) fn new(raw: u32, free: fn(u32) -> Result<(), u32>) -> Self {
        Self { raw, free }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.raw >= FIRST_HANDLE {
            // This fails only for a handle that is already gone with its session.
            let _ = (self.free)(self.raw);
        }
    }
}
