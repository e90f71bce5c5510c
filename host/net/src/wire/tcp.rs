//! Nonblocking TCP sockets, read and written straight from the memory of ranks.

use std::io;
use std::net::TcpStream;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use wasmpi_marshal::{Room, Span};
use wasmpi_platform::Watchlist;

use super::tls::Encrypted;
use super::{Fabric, Wire, Wiring, await_input};

/// A socket to a node that has proved itself, and the TLS session on it, if any.
pub(crate) type Connection = (TcpStream, Option<rustls::Connection>);

pub(crate) fn sockets(node: u32, connections: Vec<Option<Connection>>) -> io::Result<Wiring> {
    let watched = Watchlist::new()?;
    let (mut wires, mut sockets) = (Vec::new(), Vec::new());
    for (peer, connection) in (0..).zip(connections) {
        let Some((socket, session)) = connection else {
            wires.push(None);
            sockets.push(None);
            continue;
        };
        wasmpi_platform::send_unpaced(&socket);
        watched.add(&socket, peer)?;
        let socket = Socket(Arc::new(socket));
        sockets.push(Some(socket.clone()));
        wires.push(Some(match session {
            Some(session) => Box::new(Encrypted::new(socket, session)) as Box<dyn Wire>,
            None => Box::new(socket),
        }));
    }
    let fabric = Box::new(Sockets { watched, sockets });
    Ok(Wiring {
        node,
        wires,
        fabric,
    })
}

#[derive(Clone)]
pub(super) struct Socket(Arc<TcpStream>);

/// The count that a system call returned, or 0 if it would have had to wait.
fn transferred(result: isize) -> io::Result<usize> {
    usize::try_from(result).or_else(|_| match io::Error::last_os_error() {
        error
            if matches!(
                error.kind(),
                io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
            ) =>
        {
            Ok(0)
        }
        error => Err(error),
    })
}

#[allow(
    unsafe_code,
    reason = "no Rust reference may point into a guest's memory"
)]
impl Wire for Socket {
    fn write(&self, frames: &[u8], bulk: Span<'_>) -> io::Result<usize> {
        let socket = self.0.as_raw_fd();
        if bulk.is_empty() {
            // SAFETY: the pointer and length are those of a slice.
            return transferred(unsafe {
                libc::send(
                    socket,
                    frames.as_ptr().cast(),
                    frames.len(),
                    libc::MSG_NOSIGNAL,
                )
            });
        }
        let mut parts = [Span::from(frames), bulk].map(|span| libc::iovec {
            iov_base: span.address().cast_mut().cast(),
            iov_len: span.len(),
        });
        // SAFETY: an all-zero header is valid. It then names two spans, which are readable.
        transferred(unsafe {
            let mut header: libc::msghdr = std::mem::zeroed();
            (header.msg_iov, header.msg_iovlen) = (parts.as_mut_ptr(), 2);
            libc::sendmsg(socket, &header, libc::MSG_NOSIGNAL)
        })
    }

    fn gathers(&self) -> bool {
        true
    }

    fn read(&self, room: Room<'_>) -> io::Result<usize> {
        // SAFETY: a room is writable for its whole length.
        match unsafe { libc::recv(self.0.as_raw_fd(), room.address().cast(), room.len(), 0) } {
            0 => Err(io::Error::new(
                io::ErrorKind::UnexpectedEof,
                "the process is gone",
            )),
            result => transferred(result),
        }
    }
}

impl io::Write for &Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self.0).write(bytes)
    }

    fn write_vectored(&mut self, parts: &[io::IoSlice<'_>]) -> io::Result<usize> {
        (&*self.0).write_vectored(parts)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Sockets {
    watched: Watchlist,
    sockets: Vec<Option<Socket>>,
}

impl Fabric for Sockets {
    fn each_readable(&self, visit: &mut dyn FnMut(u32)) {
        self.watched.each_readable(visit);
    }

    fn watch(&self, node: u32, input: bool, output: bool) {
        let Some(Socket(socket)) = &self.sockets[node as usize] else {
            return;
        };
        // These fail only for a socket that is no longer watched, which is to stay so.
        let _ = match input {
            true => self.watched.watch_output(socket, node, output),
            false => self.watched.remove(socket),
        };
    }

    fn wait(&self, bell: Option<BorrowedFd<'_>>, timeout: Option<Duration>) {
        await_input(bell.into_iter().chain([self.watched.as_fd()]), timeout);
    }
}
