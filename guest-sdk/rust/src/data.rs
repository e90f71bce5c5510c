//! The types that can be sent and received in place.

use crate::wit;

/// A type for which any bits are a valid value, and whose fields MPI knows, so that it can be
/// received in place and converted between machines.
///
/// Integers and floats are `Data`. Derive it for a struct of `Data` and arrays of `Data`. Send
/// anything else, such as a `bool`, an enum or a `String`, with
/// [`send_serialized`](crate::Communicator::send_serialized).
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// #[derive(Clone, Copy, Data, Debug, Default, PartialEq)]
/// struct Particle {
///    position: [f64; 3],
///    species: u8,
/// }
///
/// let first = Particle { position: [1.0, 2.0, 3.0], species: 7 };
/// let mut particle = if rank == 0 { first } else { Particle::default() };
/// world.broadcast(&mut particle, 0)?;
/// assert_eq!(particle, first);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
///
/// # Safety
/// Only the derive macro implements this trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent or received in place",
    note = "derive `Data` for a struct of numbers, or use `send_serialized` and `receive_serialized`"
)]
pub unsafe trait Data: Copy + 'static {
    /// The bytes of one value, without padding.
    #[doc(hidden)]
    const SIZE: usize = size_of::<Self>();

    /// A committed datatype whose extent is `size_of::<Self>()`.
    #[doc(hidden)]
    fn handle() -> u32;
}

/// `MPI_BYTE`: a byte that stands for no number, to match C code that sends or expects one.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut bytes = if rank == 0 { b"hi".map(Byte) } else { [Byte(0); 2] };
/// world.broadcast(&mut bytes, 0)?;
/// assert_eq!(bytes, b"hi".map(Byte));
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Byte(pub u8);

/// A value and where it is from, for [`MinLocation`](crate::op::MinLocation) and
/// [`MaxLocation`](crate::op::MaxLocation).
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mine = Located { value: [3.0, 1.0, 4.0, 1.5][rank], index: rank as i32 };
/// assert_eq!(world.all_reduce_value(mine, op::MinLocation)?.index, 1);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Located<T> {
    /// What is compared.
    pub value: T,
    /// Among equal values, the lowest index wins.
    pub index: i32,
}

macro_rules! predefined {
    ($($type:ty = $handle:expr $(; $size:literal)?,)*) => {$(
        // SAFETY: it is made of numbers, laid out as in the predefined datatype.
        unsafe impl Data for $type {
            $(const SIZE: usize = $size;)?

            #[inline]
            fn handle() -> u32 {
                $handle
            }
        }
    )*};
}

predefined! {
    i8 = 0x240,
    u8 = 0x241,
    i16 = 0x248,
    u16 = 0x249,
    i32 = 0x250,
    u32 = 0x251,
    i64 = 0x258,
    u64 = 0x259,
    // The SDK is built only for 32-bit targets.
    isize = i32::handle(),
    usize = u32::handle(),
    f32 = 0x210,
    f64 = 0x214,
    Byte = wit::BYTE,
    crate::Packed = 0x207,
    Located<f32> = 0x228,
    Located<f64> = 0x229; 12,
    Located<i32> = 0x22b,
    Located<i16> = 0x22c; 6,
}
