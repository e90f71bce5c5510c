//! Descriptors as the streams of preview 2.

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncWrite};
use wasmtime_wasi::async_trait;
use wasmtime_wasi::cli::{IsTerminal, StdinStream, StdoutStream};
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use crate::wasi::descriptor::Descriptor;
use crate::wasi::error::{Error, Result};
use crate::wasi::stdio::{INPUT_POLL_NANOSECONDS, Input, LARGEST_TRANSFER, Output};

/// It does each read and write at once. Another thread would be out of reach of the rank's memory
/// limit and the seed's schedule.
pub(super) struct Stream {
    descriptor: Descriptor,
    /// None for what has no positions.
    offset: Option<u64>,
    appends: bool,
}

impl Stream {
    pub(super) fn new(descriptor: Descriptor, offset: Option<u64>) -> Self {
        let has_positions = descriptor.kind() == rustix::fs::FileType::RegularFile;
        let offset = offset.filter(|_| has_positions);
        Self {
            descriptor,
            offset,
            appends: false,
        }
    }

    pub(super) fn appending(descriptor: Descriptor) -> Self {
        Self {
            descriptor,
            offset: None,
            appends: true,
        }
    }

    /// Gives no bytes only at the end, or when none are asked for.
    pub(super) fn read_some(&mut self, most: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; most.min(LARGEST_TRANSFER as u64) as usize];
        let len = self
            .descriptor
            .read(&mut [bytes.as_mut_slice().into()], self.offset)?;
        self.offset = self.offset.map(|offset| offset + len as u64);
        bytes.truncate(len);
        Ok(bytes)
    }

    pub(super) fn write_all(&mut self, mut bytes: &[u8]) -> Result<()> {
        // Streams of both kinds may share the file.
        if let Descriptor::File(file) = &self.descriptor {
            file.set_flags(self.appends, false)?;
        }
        while !bytes.is_empty() {
            let len = self.descriptor.write(&[bytes.into()], self.offset)?;
            self.offset = self.offset.map(|offset| offset + len as u64);
            bytes = &bytes[len..];
        }
        Ok(())
    }

    /// Standard input, while it has nothing.
    fn waiting_input(&self) -> Option<Input> {
        match self.descriptor {
            Descriptor::Input(input) if !input.is_ready() => Some(input),
            _ => None,
        }
    }

    fn wait_and_read(&mut self, size: usize) -> StreamResult<Bytes> {
        match self.read_some(size as u64)? {
            bytes if bytes.is_empty() && size > 0 => Err(StreamError::Closed),
            bytes => Ok(bytes.into()),
        }
    }
}

impl From<Error> for StreamError {
    fn from(error: Error) -> Self {
        match error {
            Error::Failed(errno) => Self::LastOperationFailed(errno.into()),
            Error::Trap(trap) => Self::Trap(trap),
        }
    }
}

#[async_trait]
impl Pollable for Stream {
    async fn ready(&mut self) {
        while let Some(Input(job)) = self.waiting_input() {
            job.clock
                .sleep_until(job.clock.now() + INPUT_POLL_NANOSECONDS)
                .await;
        }
    }
}

#[async_trait]
impl InputStream for Stream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        match self.waiting_input() {
            Some(_) => Ok(Bytes::new()),
            None => self.wait_and_read(size),
        }
    }

    async fn blocking_read(&mut self, size: usize) -> StreamResult<Bytes> {
        self.wait_and_read(size)
    }
}

#[async_trait]
impl OutputStream for Stream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        Ok(self.write_all(&bytes)?)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.write(bytes)
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(LARGEST_TRANSFER)
    }
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        Output::is_terminal(*self)
    }
}

impl StdoutStream for Output {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        unreachable!("only WASI 0.3 asks for this, and it is not linked")
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(Stream::new(Descriptor::Output(*self), None))
    }
}

impl IsTerminal for Input {
    fn is_terminal(&self) -> bool {
        Input::is_terminal(*self)
    }
}

impl StdinStream for Input {
    fn async_stream(&self) -> Box<dyn AsyncRead + Send + Sync> {
        unreachable!("only WASI 0.3 asks for this, and it is not linked")
    }

    fn p2_stream(&self) -> Box<dyn InputStream> {
        Box::new(Stream::new(Descriptor::Input(*self), None))
    }
}
