//! A rank's standard streams.

use std::io::{self, BufRead, IsTerminal, Read};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, fstat};
use rustix::io::Errno;
use wasmpi_marshal::Span;

use super::console::{Channel, blocking};
use super::error::Result;
use crate::job::Job;

pub(super) const LARGEST_TRANSFER: usize = 64 << 10;
pub(super) const INPUT_POLL_NANOSECONDS: u64 = 20_000_000;

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(super) job: &'static Job,
    pub(super) rank: u32,
    pub(super) channel: Channel,
}

impl Output {
    /// As under `mpirun`, standard output always looks like a terminal. The guest's libc then hands
    /// over each line at once, and none is lost when the job fails.
    pub(super) fn is_terminal(self) -> bool {
        matches!(self.channel, Channel::Output) || self.channel.file().is_terminal()
    }

    pub(super) fn write(self, spans: &[Span<'_>]) -> Result<usize> {
        let total = spans.iter().map(Span::len).sum();
        // C's streams pass their buffer and then what did not fit in it, which is nothing in a flush.
        let is_flush = !matches!(spans, [_, overflow] if !overflow.is_empty());
        let mut chunk = vec![0; LARGEST_TRANSFER.min(total)];
        let (mut filled, mut left) = (0, total);
        for mut span in spans.iter().copied() {
            while !span.is_empty() {
                let len = span.len().min(chunk.len() - filled);
                span.copy_to(&mut chunk[filled..]);
                (span, filled, left) = (span.after(len), filled + len, left - len);
                if filled == chunk.len() || left == 0 {
                    let bytes = &chunk[..std::mem::take(&mut filled)];
                    (self.job.console).write(
                        self.channel,
                        self.rank,
                        bytes,
                        is_flush && left == 0,
                    )?;
                }
            }
        }
        Ok(total)
    }
}

/// The standard input of rank 0. Unless the job is simulated, it reads no further ahead than the
/// guest asks.
#[derive(Clone, Copy)]
pub(crate) struct Input(pub(super) &'static Job);

impl Input {
    pub(super) fn is_terminal(self) -> bool {
        rustix::stdio::stdin().is_terminal()
    }

    /// Under a seed it always is, so that the schedule does not depend on when input arrives.
    pub(super) fn is_ready(self) -> bool {
        let input = rustix::stdio::stdin();
        let mut watched = [PollFd::new(&input, PollFlags::IN)];
        self.0.plan.seed.is_some() || poll(&mut watched, Some(&Timespec::default())) != Ok(0)
    }

    /// Holds the worker while it waits; the scheduler moves the other ranks elsewhere.
    pub(super) fn read(self, most: usize) -> Result<Vec<u8>> {
        self.0.console.show_prompt(0)?;
        let input = rustix::stdio::stdin();
        let most = most.min(LARGEST_TRANSFER);
        let is_file = || fstat(input).is_ok_and(|it| FileType::from_raw_mode(it.st_mode).is_file());
        if self.0.plan.simulation.is_some() && !is_file() {
            return read_line(most);
        }
        let mut bytes = vec![0; most];
        let len = blocking(input, PollFlags::IN, || {
            rustix::io::read(input, &mut bytes[..])
        })?;
        bytes.truncate(len);
        Ok(bytes)
    }
}

/// The pieces in which a pipe is filled must not change what a simulated rank does, and so its time.
fn read_line(most: usize) -> Result<Vec<u8>> {
    let (mut input, mut line) = (io::stdin().lock().take(most as u64), Vec::new());
    blocking(rustix::stdio::stdin(), PollFlags::IN, || {
        let read = input.read_until(b'\n', &mut line);
        read.map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO))
    })?;
    Ok(line)
}
