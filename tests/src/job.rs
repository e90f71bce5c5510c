//! Builds the command line of a `wasmpi run`, `check` or `simulate`.

use std::{
    ffi::{OsStr, OsString},
    fs,
    path::Path,
    process::Command,
    time::Duration,
};

use crate::{Execute, Finished, binary, launcher, process::TIMEOUT, wasmpi};

/// `wasmpi run -n RANKS PROGRAM`.
pub fn run(ranks: usize, program: impl AsRef<Path>) -> Job {
    Job::new(launcher(), "run", ranks, program.as_ref())
}

/// `wasmpi check -n RANKS PROGRAM`, with a report.
pub fn check(ranks: usize, program: impl AsRef<Path>) -> Job {
    Job::new(launcher(), "check", ranks, program.as_ref()).report()
}

/// `wasmpi simulate -n RANKS PROGRAM`, which is one process whatever starts other jobs.
pub fn simulate(ranks: impl ToString, program: impl AsRef<Path>) -> Job {
    Job::new(wasmpi(), "simulate", ranks, program.as_ref())
}

/// A job that has not started.
#[must_use = "call `finish` to run the job"]
pub struct Job {
    /// The command up to and including the options.
    command: Command,
    /// The programs and their arguments.
    programs: Vec<OsString>,
    input: Vec<u8>,
    timeout: Duration,
    wants_report: bool,
}

impl Job {
    /// `COMMAND SUBCOMMAND -n RANKS PROGRAM`.
    pub fn new(
        mut command: Command,
        subcommand: &str,
        ranks: impl ToString,
        program: &Path,
    ) -> Self {
        command.args([subcommand, "-n", &ranks.to_string()]);
        Self {
            command,
            programs: vec![program.into()],
            input: Vec::new(),
            timeout: TIMEOUT,
            wants_report: false,
        }
    }

    /// Adds one word to `wasmpi`'s options.
    pub fn option(self, word: impl AsRef<OsStr>) -> Self {
        self.options([word])
    }

    /// Adds words to `wasmpi`'s options.
    pub fn options(mut self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(words);
        self
    }

    /// Adds an argument for the latest program.
    pub fn arg(self, word: impl AsRef<OsStr>) -> Self {
        self.args([word])
    }

    /// Adds arguments for the latest program.
    pub fn args(mut self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        let words = words.into_iter().map(|word| word.as_ref().to_owned());
        self.programs.extend(words);
        self
    }

    /// Adds `: -n RANKS PROGRAM`.
    pub fn also(self, ranks: usize, program: impl AsRef<Path>) -> Self {
        self.args([":", "-n", &ranks.to_string()])
            .arg(program.as_ref())
    }

    /// Sets a variable in the environment of the `wasmpi` process.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Sets the directory in which `wasmpi` starts.
    pub fn current_dir(mut self, directory: impl AsRef<Path>) -> Self {
        self.command.current_dir(directory);
        self
    }

    /// Sets the standard input, which is otherwise empty.
    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Sets the time after which the job counts as hung.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Passes `--report`, and reads the file into [`Finished::report`].
    pub fn report(mut self) -> Self {
        self.wants_report = true;
        self
    }

    /// Spreads the ranks over `nodes` nodes of this machine, unless `WASMPI_TEST_COMMAND` already
    /// says how jobs start. It comes before [`Self::env`] and [`Self::current_dir`].
    pub fn on_nodes(mut self, nodes: usize) -> Self {
        if self.command.get_program() == binary() {
            let mut spread = Command::new(binary().with_file_name("spread"));
            spread.arg(nodes.to_string()).arg(binary());
            spread.args(self.command.get_args());
            self.command = spread;
        }
        self
    }

    /// The whole command, for a test that needs its own pipes or signals.
    pub fn into_command(mut self) -> Command {
        self.command.args(self.programs);
        self.command
    }

    /// Runs the job to its end.
    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let directory = tempfile::tempdir().unwrap();
        let report = directory.path().join("report.json");
        if self.wants_report {
            self.command.arg("--report").arg(&report);
        }
        self.command.args(self.programs);
        let running = self.command.start_with_input(&self.input);
        let mut finished = running.finish_within(self.timeout);
        if self.wants_report {
            let json = fs::read(&report).unwrap_or_else(|_| panic!("no report\n{finished}"));
            finished.report = serde_json::from_slice(&json).expect("the report is JSON");
        }
        finished
    }
}
