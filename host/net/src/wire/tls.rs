//! A TLS session on a nonblocking socket, driven by whichever thread reads or writes.

use std::io::{self, BufRead, IoSlice, Write};
use std::ops::Range;

use parking_lot::Mutex;
use wasmpi_marshal::{Room, Span};

use super::Wire;
use super::tcp::Socket;

/// How much is encrypted for one write, or read for decryption at once. It stays in the cache,
/// and the receiver decrypts one batch while the sender encrypts the next.
const BATCH_BYTES: usize = 64 << 10;

pub(super) struct Encrypted {
    socket: Socket,
    state: Mutex<State>,
}

struct State {
    session: rustls::Connection,
    /// A copy of bulk data: the cipher must not read memory that a guest may be changing.
    bulk: Vec<u8>,
    /// Read from the socket in bulk, since rustls would ask it for 4 KiB at a time.
    ciphertext: Vec<u8>,
    unread: Range<usize>,
}

impl Encrypted {
    pub(super) fn new(socket: Socket, mut session: rustls::Connection) -> Self {
        session.set_buffer_limit(None);
        let state = State {
            session,
            bulk: Vec::new(),
            ciphertext: vec![0; BATCH_BYTES + 1024],
            unread: 0..0,
        };
        Self {
            socket,
            state: Mutex::new(state),
        }
    }

    fn drain(&self, session: &mut rustls::Connection) -> io::Result<bool> {
        while session.wants_write() {
            match session.write_tls(&mut &self.socket) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(false),
                result => drop(result?),
            }
        }
        Ok(true)
    }
}

impl Wire for Encrypted {
    fn write(&self, frames: &[u8], bulk: Span<'_>) -> io::Result<usize> {
        let State {
            session,
            bulk: copy,
            ..
        } = &mut *self.state.lock();
        if !self.drain(session)? {
            return Ok(0);
        }
        // Frames that lead a piece do not push its end into a write of its own.
        let (frames, bulk) = match frames.split_at_checked(BATCH_BYTES) {
            Some((first, _)) => (first, bulk.first(0)),
            None => (frames, bulk.first(BATCH_BYTES)),
        };
        if copy.len() < bulk.len() {
            copy.resize(bulk.len(), 0);
        }
        let copy = &mut copy[..bulk.len()];
        bulk.copy_to(copy);
        let taken = session
            .writer()
            .write_vectored(&[IoSlice::new(frames), IoSlice::new(copy)])?;
        self.drain(session)?;
        Ok(taken)
    }

    fn flush(&self) -> io::Result<bool> {
        self.drain(&mut self.state.lock().session)
    }

    fn read(&self, mut room: Room<'_>) -> io::Result<usize> {
        let State {
            session,
            ciphertext,
            unread,
            ..
        } = &mut *self.state.lock();
        let mut got = 0;
        while !room.is_empty() {
            let mut reader = session.reader();
            match reader.fill_buf() {
                Ok([]) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(plaintext) => {
                    let taken = room.fill(plaintext);
                    reader.consume(taken);
                    got += taken;
                    continue;
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
            // What was decrypted is delivered before the socket can report its end.
            if Range::is_empty(unread) && got == 0 {
                *unread = 0..self.socket.read(ciphertext.as_mut_slice().into())?;
            }
            if Range::is_empty(unread) {
                break;
            }
            unread.start += session.read_tls(&mut &ciphertext[unread.clone()])?;
            session.process_new_packets().map_err(io::Error::other)?;
        }
        Ok(got)
    }

    fn holds_input(&self) -> bool {
        let state = self.state.lock();
        !state.unread.is_empty() || !state.session.wants_read()
    }
}
