//! Runs a command with its output captured, and ends it if it outlives its timeout.

use std::{
    fs::File,
    io::{Seek, Write},
    os::unix::{
        fs::FileExt,
        process::{CommandExt, ExitStatusExt},
    },
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::Finished;

/// Long enough for an emulated host on a busy machine: it is there to end hangs, not to time.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(180);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// Runs any [`Command`] under the harness.
pub trait Execute {
    /// Starts the command with `input` as its standard input.
    fn start_with_input(&mut self, input: &[u8]) -> Running;

    /// Starts the command with empty input.
    fn start(&mut self) -> Running {
        self.start_with_input(b"")
    }

    /// Runs the command to its end with empty input.
    #[track_caller]
    fn finish(&mut self) -> Finished {
        self.start().finish()
    }
}

impl Execute for Command {
    fn start_with_input(&mut self, input: &[u8]) -> Running {
        let [mut stdin, stdout, stderr] = [(); 3].map(|()| tempfile::tempfile().unwrap());
        stdin.write_all(input).unwrap();
        stdin.rewind().unwrap();
        let command = format!("{self:?}");
        let child = self
            .stdin(stdin)
            .stdout(stdout.try_clone().unwrap())
            .stderr(stderr.try_clone().unwrap())
            .process_group(0)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {command}: {error}"));
        Running {
            command,
            child,
            stdout,
            stderr,
        }
    }
}

/// A command that has started. Dropping it ends the command and its children.
pub struct Running {
    command: String,
    child: Child,
    stdout: File,
    stderr: File,
}

impl Running {
    /// The process's id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends the process a signal.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits until standard output or standard error holds `text`, and returns that stream so far.
    #[track_caller]
    pub fn wait_for_output(&mut self, text: &str) -> String {
        self.poll(TIMEOUT, &format!("print {text:?}"), |running| {
            let streams = [contents(&running.stdout), contents(&running.stderr)];
            streams.into_iter().find(|stream| stream.contains(text))
        })
    }

    /// Waits for the command to end.
    #[track_caller]
    pub fn finish(self) -> Finished {
        self.finish_within(TIMEOUT)
    }

    /// Waits for the command to end, for at most `timeout`.
    #[track_caller]
    pub fn finish_within(mut self, timeout: Duration) -> Finished {
        let status = self.poll(timeout, "end", |running| running.child.try_wait().unwrap());
        let signalled = status.signal().map(|signal| 128 + signal);
        Finished {
            command: self.command.clone(),
            status: status.code().or(signalled).unwrap(),
            stdout: contents(&self.stdout),
            stderr: contents(&self.stderr),
            report: serde_json::Value::Null,
        }
    }

    #[track_caller]
    fn poll<T>(
        &mut self,
        timeout: Duration,
        goal: &str,
        probe: impl Fn(&mut Self) -> Option<T>,
    ) -> T {
        let deadline = Instant::now() + timeout;
        loop {
            let ended = self.child.try_wait().unwrap().is_some();
            if let Some(value) = probe(self) {
                return value;
            }
            assert!(
                !ended && Instant::now() < deadline,
                "{} did not {goal} within {timeout:?}\n--- stdout\n{}--- stderr\n{}",
                self.command,
                contents(&self.stdout),
                contents(&self.stderr),
            );
            thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            // The process may end by itself in between, which is as good.
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

/// Reads without moving the offset, which the child shares.
fn contents(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().unwrap().len().try_into().unwrap()];
    file.read_exact_at(&mut bytes, 0).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}
