//! A job that runs in a process of its own, as a schedule of an exploration or a graded case does.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::Seek,
    process::Command,
};

use anyhow::{Context, Result};
use wasmpi_runtime::Report;

use crate::waiting::Waiting;

/// A job that has been run.
pub(crate) struct Run {
    pub(crate) report: Report,
    pub(crate) output: File,
    pub(crate) errors: File,
}

impl Run {
    /// Runs `command`, which ends among the options of a job, with `--report` and then `words`.
    pub(crate) fn capture(command: &mut Command, words: &[impl AsRef<OsStr>]) -> Result<Self> {
        // Its errors name the path.
        let temporary = || tempfile::NamedTempFile::new().context("cannot make a temporary file");
        let report = temporary()?;
        let (mut output, mut errors) = (temporary()?.into_file(), temporary()?.into_file());
        command.arg("--report").arg(report.path()).args(words);
        command.stdout(output.try_clone()?);
        command.stderr(errors.try_clone()?);
        let status = Waiting::until(None).status(command)?;
        let report = fs::read(report.path())
            .with_context(|| format!("cannot read {}", report.path().display()))?;
        let report = serde_json::from_slice(&report)
            .with_context(|| format!("a job ended without a report ({status})"))?;
        output.rewind()?;
        errors.rewind()?;
        Ok(Self {
            report,
            output,
            errors,
        })
    }
}
