//! What carries a link's bytes: a TCP socket, TLS on one, or the site's MPI.

mod mpi;
mod mpi_library;
mod tcp;
mod tls;

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

pub(crate) use mpi::site_mpi;
use rustix::event::{PollFd, PollFlags, Timespec};
pub(crate) use tcp::{Connection, sockets};

use wasmpi_marshal::{Room, Span};

/// A stream of bytes to one node and another back. One thread may write while another reads.
pub(crate) trait Wire: Send + Sync {
    /// Takes the start of `frames` followed by `bulk`, and returns how much: 0 if it is busy.
    ///
    /// It may go on reading `bulk` until it has counted it, so the rest of `bulk` must be offered
    /// again, and stay in place.
    fn write(&self, frames: &[u8], bulk: Span<'_>) -> io::Result<usize>;

    /// Whether it is worth giving `write` a frame in two parts. If so, it keeps neither.
    fn gathers(&self) -> bool {
        false
    }

    /// Passes on what `write` took. True if it holds nothing more.
    fn flush(&self) -> io::Result<bool> {
        Ok(true)
    }

    /// Fills the start of `room`, which is not empty, and returns how much: 0 if nothing has
    /// arrived. The end of the stream is an error.
    fn read(&self, room: Room<'_>) -> io::Result<usize>;

    /// Whether it holds input that the fabric does not know of.
    fn holds_input(&self) -> bool {
        false
    }
}

/// All of a node's wires together.
pub(crate) trait Fabric: Send + Sync {
    /// Names some of the nodes whose wires have input, if any has.
    fn each_readable(&self, visit: &mut dyn FnMut(u32));

    /// Says whether input from a node, and room for output to it, should end a wait.
    fn watch(&self, node: u32, input: bool, output: bool);

    /// Sleeps until a wire needs serving, `bell` is readable, or the timeout. May return early.
    fn wait(&self, bell: Option<BorrowedFd<'_>>, timeout: Option<Duration>);

    /// Shuts down after every node has said goodbye.
    fn finish(&self, _timeout: Duration) {}
}

/// What start-up leaves behind.
pub(crate) struct Wiring {
    pub(crate) node: u32,
    /// By node; none for this one.
    pub(crate) wires: Vec<Option<Box<dyn Wire>>>,
    pub(crate) fabric: Box<dyn Fabric>,
}

/// Sleeps until one of `sources` is readable, a signal arrives, or the timeout. False on timeout.
fn await_input<'a>(
    sources: impl Iterator<Item = BorrowedFd<'a>>,
    timeout: Option<Duration>,
) -> bool {
    let mut sources: Vec<_> = sources
        .map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN))
        .collect();
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    rustix::event::poll(&mut sources, timeout.as_ref()) != Ok(0)
}
