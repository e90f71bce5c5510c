//! Waits for other processes in a way that a signal or a deadline can end.

use std::{
    fmt,
    io::{self, Read, Seek},
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

const SHORTEST_PAUSE: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
const MAX_DIAGNOSTIC_BYTES: u64 = 64 << 10;

/// Why a wait was given up.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stopped {
    Deadline,
    Signal(i32),
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deadline => f.write_str("the time limit passed"),
            Self::Signal(signal) => write!(f, "interrupted by signal {signal}"),
        }
    }
}

impl std::error::Error for Stopped {}

/// One wait, which polls.
pub(crate) struct Waiting {
    started: Instant,
    deadline: Option<Instant>,
}

impl Waiting {
    pub(crate) fn until(deadline: Option<Instant>) -> Self {
        let started = Instant::now();
        Self { started, deadline }
    }

    /// Sleeps for a small part of the time waited so far.
    pub(crate) fn pause(&mut self) -> Result<(), Stopped> {
        thread::sleep((self.started.elapsed() / 32).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        self.check()
    }

    fn check(&self) -> Result<(), Stopped> {
        match (wasmpi_runtime::received_signal(), self.deadline) {
            (Some(signal), _) => Err(Stopped::Signal(signal)),
            (_, Some(end)) if Instant::now() >= end => Err(Stopped::Deadline),
            _ => Ok(()),
        }
    }

    /// Runs `command`, which does not outlive the wait.
    pub(crate) fn status(mut self, command: &mut Command) -> Result<ExitStatus> {
        let child = command.spawn();
        let program = command.get_program().display();
        let mut child = Reaped(child.with_context(|| format!("cannot run {program}"))?);
        loop {
            if let Some(status) = child.0.try_wait()? {
                // A terminal signals the child too, which is then no failure of its own.
                if !status.success() {
                    self.check()?;
                }
                return Ok(status);
            }
            self.pause()?;
        }
    }

    /// Like [`status`](Self::status), and returns the start of the standard error.
    pub(crate) fn diagnostics(self, command: &mut Command) -> Result<(ExitStatus, String)> {
        let (status, bytes) = self.error_output(command, MAX_DIAGNOSTIC_BYTES)?;
        Ok((status, String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// Like [`status`](Self::status), and returns at most `limit` bytes of the standard error.
    pub(crate) fn error_output(
        self,
        command: &mut Command,
        limit: u64,
    ) -> Result<(ExitStatus, Vec<u8>)> {
        let mut log = tempfile::tempfile().context("cannot write to the temporary folder")?;
        let status = self.status(command.stderr(log.try_clone()?))?;
        let mut bytes = Vec::new();
        log.rewind()?;
        log.take(limit).read_to_end(&mut bytes)?;
        Ok((status, bytes))
    }
}

struct Reaped(Child);

impl Drop for Reaped {
    fn drop(&mut self) {
        // Both do nothing for a child whose end has been seen.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Runs one of our own steps, whose output matters only if it fails.
pub(crate) fn run_quietly(command: &mut Command) -> Result<()> {
    command.stdin(Stdio::null()).stdout(Stdio::null());
    let (status, message) = Waiting::until(None).diagnostics(command)?;
    if crate::platform::ended_for_file_size(status) {
        return Err(io::Error::from(io::ErrorKind::FileTooLarge).into());
    }
    let program = command.get_program().display();
    ensure!(
        status.success(),
        "{program} failed ({status})\n{}",
        message.trim()
    );
    Ok(())
}
