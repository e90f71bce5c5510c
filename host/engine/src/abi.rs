//! The values of the MPI 5.0 standard ABI that the engine gives a meaning to.

pub(crate) const ANY_SOURCE: i32 = -1;
pub(crate) const ANY_TAG: i32 = -2;
pub(crate) const PROC_NULL: i32 = -3;
pub(crate) const ROOT: i32 = -4;
pub(crate) const UNDEFINED: i32 = -32766;

pub(crate) const IN_PLACE: i64 = 1;

pub(crate) const COMM_NULL: u32 = 0x100;
pub(crate) const COMM_WORLD: u32 = 0x101;
pub(crate) const COMM_SELF: u32 = 0x102;
pub(crate) const GROUP_EMPTY: u32 = 0x109;
pub(crate) const MESSAGE_NO_PROC: u32 = 0x129;
pub(crate) const REQUEST_NULL: u32 = 0x180;

/// Handles below this are the standard's; operators from here up are the guest's own.
pub(crate) const PREDEFINED_HANDLES: u32 = 0x1000;
