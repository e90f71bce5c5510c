//! A rank's standard streams, as WASI wants them.

use std::io::IsTerminal as _;

use bytes::Bytes;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::io::{AsyncRead, AsyncWrite};
use wasmtime_wasi::async_trait;
use wasmtime_wasi::cli::{IsTerminal, StdinStream, StdoutStream};
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::console::{Channel, blocking};
use crate::job::{Cause, Job};

const LARGEST_TRANSFER: usize = 64 << 10;
const INPUT_POLL_NANOSECONDS: u64 = 20_000_000;

fn trap(cause: Cause) -> StreamError {
    StreamError::Trap(cause.into())
}

#[derive(Clone, Copy)]
pub(super) struct Output {
    pub(super) job: &'static Job,
    pub(super) rank: u32,
    pub(super) channel: Channel,
}

impl IsTerminal for Output {
    /// As under `mpirun`, standard output always looks like a terminal. The guest's libc then hands
    /// over each line at once, and none is lost when the job fails.
    fn is_terminal(&self) -> bool {
        matches!(self.channel, Channel::Output) || self.channel.file().is_terminal()
    }
}

impl StdoutStream for Output {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        unreachable!("only WASI 0.3 asks for this, and it is not linked")
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(*self)
    }
}

#[async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {}
}

#[async_trait]
impl OutputStream for Output {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let mut pieces = bytes.chunks(LARGEST_TRANSFER);
        pieces
            .try_for_each(|piece| self.job.console.write(self.channel, self.rank, piece))
            .map_err(trap)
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

/// The standard input of rank 0. It reads no further ahead than the guest asks.
#[derive(Clone, Copy)]
pub(super) struct Input(pub(super) &'static Job);

impl Input {
    /// Under a seed it always is, so that the schedule does not depend on when input arrives.
    fn is_ready(self) -> bool {
        let input = rustix::stdio::stdin();
        self.0.plan.seed.is_some()
            || poll(
                &mut [PollFd::new(&input, PollFlags::IN)],
                Some(&Timespec::default()),
            ) != Ok(0)
    }

    /// Holds the worker while it waits; the scheduler moves the other ranks elsewhere.
    fn wait_and_read(self, size: usize) -> StreamResult<Bytes> {
        self.0.console.show_prompt(0).map_err(trap)?;
        let input = rustix::stdio::stdin();
        let mut bytes = vec![0; size.min(LARGEST_TRANSFER)];
        match blocking(input, PollFlags::IN, || {
            rustix::io::read(input, &mut bytes[..])
        }) {
            Ok(0) if size > 0 => Err(StreamError::Closed),
            Ok(len) => Ok(Bytes::from(bytes).split_to(len)),
            Err(error) => Err(StreamError::LastOperationFailed(
                std::io::Error::from(error).into(),
            )),
        }
    }
}

impl IsTerminal for Input {
    fn is_terminal(&self) -> bool {
        rustix::stdio::stdin().is_terminal()
    }
}

impl StdinStream for Input {
    fn async_stream(&self) -> Box<dyn AsyncRead + Send + Sync> {
        unreachable!("only WASI 0.3 asks for this, and it is not linked")
    }

    fn p2_stream(&self) -> Box<dyn InputStream> {
        Box::new(*self)
    }
}

#[async_trait]
impl Pollable for Input {
    async fn ready(&mut self) {
        while !self.is_ready() {
            self.0
                .clock
                .sleep_until(self.0.clock.now() + INPUT_POLL_NANOSECONDS)
                .await;
        }
    }
}

#[async_trait]
impl InputStream for Input {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        if self.is_ready() {
            self.wait_and_read(size)
        } else {
            Ok(Bytes::new())
        }
    }

    async fn blocking_read(&mut self, size: usize) -> StreamResult<Bytes> {
        self.wait_and_read(size)
    }
}
