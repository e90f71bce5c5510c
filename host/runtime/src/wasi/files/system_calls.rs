//! The system calls on files that have no safe form. Other threads may be writing a guest's memory,
//! so it is passed by address.
#![expect(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, OwnedFd};

use libc::{c_int, iovec};
use rustix::io::{Errno, retry_on_intr};
use smallvec::SmallVec;
use wasmpi_marshal::{Room, Span};

/// The C library passes two.
type Vectors = SmallVec<[iovec; 2]>;

pub(super) fn read(
    file: BorrowedFd<'_>,
    rooms: &mut [Room<'_>],
    offset: Option<u64>,
) -> Result<usize, Errno> {
    let vectors: Vectors = (rooms.iter().map(|room| vector(room.address(), room.len()))).collect();
    let (file, count) = (file.as_raw_fd(), vectors.len() as c_int);
    // SAFETY: each vector is a room, which is writable while it is borrowed.
    retrying(|| unsafe {
        match offset {
            Some(offset) => libc::preadv(file, vectors.as_ptr(), count, offset as libc::off_t),
            None => libc::readv(file, vectors.as_ptr(), count),
        }
    })
}

pub(super) fn write(
    file: BorrowedFd<'_>,
    spans: &[Span<'_>],
    offset: Option<u64>,
) -> Result<usize, Errno> {
    let vectors: Vectors = (spans.iter().map(|span| vector(span.address(), span.len()))).collect();
    let (file, count) = (file.as_raw_fd(), vectors.len() as c_int);
    // SAFETY: each vector is a span, which is readable while it is borrowed.
    retrying(|| unsafe {
        match offset {
            Some(offset) => libc::pwritev(file, vectors.as_ptr(), count, offset as libc::off_t),
            None => libc::writev(file, vectors.as_ptr(), count),
        }
    })
}

/// Dropping it would lose the error. It is closed whatever the result, so this is never retried.
pub(super) fn close(file: OwnedFd) -> io::Result<()> {
    // SAFETY: the descriptor is ours, and is not used again.
    match unsafe { libc::close(file.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

fn vector(address: *const u8, len: usize) -> iovec {
    iovec {
        iov_base: address.cast_mut().cast(),
        iov_len: len,
    }
}

fn retrying(call: impl Fn() -> isize) -> Result<usize, Errno> {
    let last_error = |_| Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO);
    retry_on_intr(|| usize::try_from(call()).map_err(last_error))
}
