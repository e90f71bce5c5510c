//! Runs one process, ends it if it falls silent, and accounts for what it used.

use std::{
    io::{BufRead, BufReader, Read, Seek},
    process::{Command, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use wait4::Wait4;

/// How long a launcher has to take its ranks down with it.
const GRACE: Duration = Duration::from_secs(3);

pub(super) struct Ended {
    pub(super) lines: Vec<String>,
    pub(super) failure: Option<String>,
    pub(super) elapsed: Duration,
    pub(super) cpu: Duration,
    pub(super) peak_bytes: u64,
}

/// Runs `command`, which counts as hung when it prints no line for `patience`.
pub(super) fn run(mut command: Command, patience: Duration) -> Result<Ended> {
    let mut errors = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    command.stderr(errors.try_clone()?);
    let start = Instant::now();
    let spawned = command.spawn();
    let mut child = spawned.with_context(|| format!("cannot start {command:?}"))?;

    let output = BufReader::new(child.stdout.take().expect("it is piped"));
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut lines = output.lines().map_while(Result::ok);
        lines.try_for_each(|line| sender.send(line))
    });
    let mut lines = Vec::new();
    let hung = loop {
        match receiver.recv_timeout(patience) {
            Ok(line) => lines.push(line),
            Err(reason) => break reason == RecvTimeoutError::Timeout,
        }
    };
    if hung {
        kill_process(Pid::from_child(&child), Signal::TERM)?;
        let deadline = Instant::now() + GRACE;
        let left = || deadline.saturating_duration_since(Instant::now());
        while receiver.recv_timeout(left()).is_ok() && !left().is_zero() {}
        child.kill()?;
    }
    let usage = child.wait4()?;
    let elapsed = start.elapsed();

    let failure = if hung {
        Some(format!("no output for {patience:?}"))
    } else if usage.status.success() {
        None
    } else {
        let mut bytes = Vec::new();
        errors.rewind()?;
        errors.read_to_end(&mut bytes)?;
        Some(format!("{}{}", usage.status, first_words(&bytes)))
    };
    Ok(Ended {
        lines,
        failure,
        elapsed,
        cpu: usage.rusage.utime + usage.rusage.stime,
        peak_bytes: usage.rusage.maxrss,
    })
}

/// The first line of a program's complaint that is more than a rule, ready to follow a cause.
pub(super) fn first_words(errors: &[u8]) -> String {
    let text = String::from_utf8_lossy(errors);
    let line = text.lines().find(|line| line.contains(char::is_alphabetic));
    line.map(|line| format!(": {}", line.trim()))
        .unwrap_or_default()
}
