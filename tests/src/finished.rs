//! What a command did, and assertions that show all of it when they fail.

use std::fmt;

use serde_json::Value;

/// A command that has ended.
pub struct Finished {
    pub(crate) command: String,
    /// The exit status, or 128 plus the signal that ended the process.
    pub status: i32,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
    /// The JSON report if [`Job::report`](crate::Job::report) asked for one, or else null.
    pub report: Value,
}

impl Finished {
    /// Asserts that the exit status is 0.
    #[track_caller]
    pub fn assert_ok(&self) -> &Self {
        self.assert_status(0)
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn assert_status(&self, status: i32) -> &Self {
        assert!(self.status == status, "expected status {status}\n{self}");
        self
    }

    /// Asserts the whole of standard output.
    #[track_caller]
    pub fn assert_stdout(&self, text: &str) -> &Self {
        assert!(self.stdout == text, "expected stdout {text:?}\n{self}");
        self
    }

    /// Asserts that standard output contains `text`.
    #[track_caller]
    pub fn assert_stdout_has(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "no {text:?} in stdout\n{self}");
        self
    }

    /// Asserts that standard error contains `text`.
    #[track_caller]
    pub fn assert_stderr_has(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "no {text:?} in stderr\n{self}");
        self
    }

    /// Asserts that nothing was written to standard error.
    #[track_caller]
    pub fn assert_no_stderr(&self) -> &Self {
        assert!(self.stderr.is_empty(), "expected no stderr\n{self}");
        self
    }

    /// Asserts the report's `outcome`.
    #[track_caller]
    pub fn assert_outcome(&self, outcome: &str) -> &Self {
        assert!(
            self.report["outcome"] == outcome,
            "expected outcome {outcome}\n{self}"
        );
        self
    }

    /// The report's first finding of `kind`, which must exist.
    #[track_caller]
    pub fn finding(&self, kind: &str) -> &Value {
        let mut findings = self.report["findings"].as_array().into_iter().flatten();
        match findings.find(|finding| finding["kind"] == kind) {
            Some(finding) => finding,
            None => panic!("no finding of kind {kind}\n{self}"),
        }
    }

    /// The lines of standard output in sorted order, since ranks print in any order.
    pub fn sorted_lines(&self) -> Vec<&str> {
        let mut lines: Vec<_> = self.stdout.lines().collect();
        lines.sort_unstable();
        lines
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} ended with status {}", self.command, self.status)?;
        write!(f, "--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr)?;
        if !self.report.is_null() {
            write!(f, "--- report\n{:#}", self.report)?;
        }
        Ok(())
    }
}
