//! The job's standard output and standard error.

use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::fstat;
use rustix::io::Errno;

use super::lines::Lines;
use crate::job::Cause;
use crate::limits::{Allowance, Limit};
use crate::plan::Plan;

#[derive(Clone, Copy)]
pub(super) enum Channel {
    Output,
    Error,
}

impl Channel {
    const BOTH: [Self; 2] = [Self::Output, Self::Error];

    pub(super) fn file(self) -> BorrowedFd<'static> {
        match self {
            Self::Output => rustix::stdio::stdout(),
            Self::Error => rustix::stdio::stderr(),
        }
    }
}

pub(crate) struct Console {
    /// One lock for both channels, which often lead to the same pipe.
    lines: Mutex<[Lines; 2]>,
    allowance: Allowance,
    has_one_writer: bool,
    /// Whether both channels lead to one file, whose lines are then all kept as standard output's.
    is_joined: bool,
    is_closed: AtomicBool,
}

impl Console {
    pub(crate) fn new(plan: &Plan, world_size: u32) -> Self {
        let identity =
            |channel: Channel| fstat(channel.file()).map(|file| (file.st_dev, file.st_ino));
        Self {
            is_joined: identity(Channel::Output) == identity(Channel::Error),
            lines: Mutex::new(Channel::BOTH.map(|_| Lines::new(plan.tag_output))),
            allowance: Allowance::new(plan.limits.output, Limit::Output),
            has_one_writer: world_size == 1,
            is_closed: AtomicBool::new(false),
        }
    }

    /// Blocks while the reader is behind, as a native program would.
    pub(super) fn write(&self, channel: Channel, rank: u32, bytes: &[u8]) -> Result<(), Cause> {
        let (granted, within_limit) = self.allowance.draw(bytes.len() as u64);
        let mut all = self.lines.lock();
        if !self.is_closed.load(Relaxed) {
            let lines = &mut all[self.place_of(channel)];
            lines.write(rank, &bytes[..granted as usize]);
            if self.has_one_writer {
                lines.show(rank);
            }
            flush(&mut all)?;
        }
        within_limit.map_err(Cause::Limit)
    }

    /// Shows the unfinished lines of a rank that is about to wait for input.
    pub(super) fn show_prompt(&self, rank: u32) -> Result<(), Cause> {
        let mut all = self.lines.lock();
        all.iter_mut().for_each(|lines| lines.show(rank));
        flush(&mut all)
    }

    /// Releases what has been kept back for too long. True if there is something to flush.
    pub(crate) fn release_overdue(&self, now: Instant) -> bool {
        self.lines.try_lock().is_some_and(|mut all| {
            all.iter_mut().for_each(|lines| lines.show_overdue(now));
            has_ready(&all)
        })
    }

    /// Takes no more output from guests. True unless all of it is known to be written.
    pub(crate) fn close(&self, message_follows: bool) -> bool {
        self.is_closed.store(true, Relaxed);
        self.lines.try_lock().is_none_or(|mut all| {
            self.release_all(&mut all, message_follows);
            has_ready(&all)
        })
    }

    /// Writes what has been released. It may block.
    pub(crate) fn flush(&self) -> Result<(), Cause> {
        flush(&mut self.lines.lock())
    }

    /// Writes everything, after [`Console::close`]. It may block.
    pub(crate) fn flush_all(&self, message_follows: bool) -> Result<(), Cause> {
        let mut all = self.lines.lock();
        self.release_all(&mut all, message_follows);
        flush(&mut all)
    }

    fn release_all(&self, all: &mut [Lines; 2], message_follows: bool) {
        all.iter_mut().for_each(Lines::show_all);
        if message_follows {
            all[self.place_of(Channel::Error)].break_line();
        }
    }

    fn place_of(&self, channel: Channel) -> usize {
        (if self.is_joined {
            Channel::Output
        } else {
            channel
        }) as usize
    }
}

fn has_ready(all: &[Lines; 2]) -> bool {
    all.iter().any(|lines| !lines.ready.is_empty())
}

fn flush(all: &mut [Lines; 2]) -> Result<(), Cause> {
    let mut outcome = Ok(());
    for (lines, channel) in all.iter_mut().zip(Channel::BOTH) {
        outcome = outcome.and(write_all(channel.file(), &lines.ready));
        lines.ready.clear();
    }
    outcome.map_err(|error| match error {
        Errno::PIPE => Cause::Signal(libc::SIGPIPE),
        _ => Cause::Limit(Limit::OutputRefused(error.to_string())),
    })
}

fn write_all(file: BorrowedFd<'_>, mut bytes: &[u8]) -> Result<(), Errno> {
    while !bytes.is_empty() {
        bytes = &bytes[blocking(file, PollFlags::OUT, || rustix::io::write(file, bytes))?..];
    }
    Ok(())
}

/// Reads or writes a file that the parent process may have made non-blocking.
pub(super) fn blocking(
    file: BorrowedFd<'_>,
    readiness: PollFlags,
    mut transfer: impl FnMut() -> Result<usize, Errno>,
) -> Result<usize, Errno> {
    loop {
        match rustix::io::retry_on_intr(&mut transfer) {
            Err(Errno::AGAIN) => {
                rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&file, readiness)], None))?
            }
            outcome => return outcome,
        };
    }
}
