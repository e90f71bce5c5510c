//! The job's standard output and standard error.

use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::fstat;
use rustix::io::Errno;

use super::lines::{self, Lines};
use crate::job::Cause;
use crate::limits::{Allowance, Limit};
use crate::plan::Plan;
use crate::scheduler::Stretch;

/// How long a rank rests before it looks again whether another's long line has ended.
const HOLD_UP: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub(super) enum Channel {
    Output,
    Error,
}

impl Channel {
    const BOTH: [Self; 2] = [Self::Output, Self::Error];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Output => "standard output",
            Self::Error => "standard error",
        }
    }

    pub(super) fn file(self) -> BorrowedFd<'static> {
        match self {
            Self::Output => rustix::stdio::stdout(),
            Self::Error => rustix::stdio::stderr(),
        }
    }
}

impl lines::Stretch for Stretch {
    fn goes_on(&self) -> bool {
        Stretch::goes_on(self)
    }
}

pub(crate) struct Console {
    /// One lock for both channels, which often lead to the same pipe.
    state: Mutex<State>,
    allowance: Allowance,
    has_one_writer: bool,
    /// Whether both channels lead to one file, whose lines are then all kept as standard output's.
    is_joined: bool,
    is_closed: AtomicBool,
}

struct State {
    lines: [Lines<Stretch>; 2],
    /// It moves on by the time spent in writing, so that a slow reader makes no line overdue. There
    /// is none under a seed, where nothing that is written may depend on real time.
    start: Option<Instant>,
}

impl Console {
    pub(crate) fn new(plan: &Plan, has_one_writer: bool) -> Self {
        let identity =
            |channel: Channel| fstat(channel.file()).map(|file| (file.st_dev, file.st_ino));
        Self {
            is_joined: identity(Channel::Output) == identity(Channel::Error),
            state: Mutex::new(State {
                lines: Channel::BOTH.map(|_| Lines::new(plan.tag_output)),
                start: plan.seed.is_none().then(Instant::now),
            }),
            allowance: Allowance::new(plan.limits.output, Limit::Output),
            has_one_writer,
            is_closed: AtomicBool::new(false),
        }
    }

    /// Blocks while the reader is behind, as a native program would. Unless `is_flush`, the rest of
    /// an unfinished line is probably about to follow.
    pub(super) fn write(
        &self,
        channel: Channel,
        rank: u32,
        bytes: &[u8],
        is_flush: bool,
    ) -> Result<(), Cause> {
        let (granted, within_limit) = self.allowance.draw(bytes.len() as u64);
        let (bytes, place) = (&bytes[..granted as usize], self.place_of(channel));
        let mut state = self.state.lock();
        if !self.is_closed.load(Relaxed) {
            let (now, is_flush) = (state.time(Instant::now()), is_flush || self.has_one_writer);
            state.lines[place].write(rank, Stretch::current(), bytes, is_flush, now);
            state.flush()?;
        }
        while state.lines[place].holds_up(rank) {
            MutexGuard::unlocked(&mut state, || std::thread::sleep(HOLD_UP));
            state.release(Instant::now());
            state.flush()?;
        }
        within_limit.map_err(Cause::Limit)
    }

    /// Shows the unfinished lines of a rank that is about to wait for input.
    pub(super) fn show_prompt(&self, rank: u32) -> Result<(), Cause> {
        let mut state = self.state.lock();
        state.lines.iter_mut().for_each(|lines| lines.flush(rank));
        state.release(Instant::now());
        state.flush()
    }

    /// Releases what has been kept back for too long. True if there is something to flush.
    pub(crate) fn release_overdue(&self, now: Instant) -> bool {
        self.state.try_lock().is_some_and(|mut state| {
            state.release(now);
            state.has_ready()
        })
    }

    /// Takes no more output from guests. True unless all of it is known to be written.
    pub(crate) fn close(&self, message_follows: bool) -> bool {
        self.is_closed.store(true, Relaxed);
        self.state.try_lock().is_none_or(|mut state| {
            self.release_all(&mut state, message_follows);
            state.has_ready()
        })
    }

    /// Writes what has been released. It may block.
    pub(crate) fn flush(&self) -> Result<(), Cause> {
        self.state.lock().flush()
    }

    /// Writes everything, after [`Console::close`]. It may block.
    pub(crate) fn flush_all(&self, message_follows: bool) -> Result<(), Cause> {
        let mut state = self.state.lock();
        self.release_all(&mut state, message_follows);
        state.flush()
    }

    fn release_all(&self, state: &mut State, message_follows: bool) {
        state.lines.iter_mut().for_each(Lines::release_all);
        if message_follows {
            state.lines[self.place_of(Channel::Error)].break_line();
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

impl State {
    fn time(&self, now: Instant) -> Duration {
        self.start.map_or(Duration::ZERO, |start| now - start)
    }

    fn release(&mut self, now: Instant) {
        let now = self.time(now);
        self.lines.iter_mut().for_each(|lines| lines.release(now));
    }

    fn has_ready(&self) -> bool {
        self.lines.iter().any(|lines| !lines.ready.is_empty())
    }

    fn flush(&mut self) -> Result<(), Cause> {
        if !self.has_ready() {
            return Ok(());
        }
        let (began, mut outcome) = (Instant::now(), Ok(()));
        for (lines, channel) in self.lines.iter_mut().zip(Channel::BOTH) {
            let written = write_all(channel.file(), &lines.ready);
            lines.ready.clear();
            outcome = outcome.and(written.map_err(|error| match error {
                Errno::PIPE => Cause::Signal(libc::SIGPIPE),
                _ => Cause::Limit(Limit::OutputRefused(format!("{}: {error}", channel.name()))),
            }));
        }
        self.start = self.start.map(|start| start + began.elapsed());
        outcome
    }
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
