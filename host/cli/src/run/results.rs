//! The files of `--report`, `--timeline` and `--profile`.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use wasmpi_runtime::{Cluster, Outcome, Report, Timeline};

use super::{
    Options, launch_failure,
    output_file::{OutputFile, leads_to},
    values::has_extension,
};
use crate::{compile, python};

pub(super) struct Results<'a> {
    options: &'a Options,
    cluster: Option<&'static Cluster>,
    report: Option<OutputFile<'a>>,
    timeline: Option<OutputFile<'a>>,
    profile: Option<OutputFile<'a>>,
    /// The command line's source files, for the timeline to quote. A file that only a program's
    /// DWARF names is never read, since it could name any.
    sources: Vec<(PathBuf, String)>,
    title: String,
}

impl<'a> Results<'a> {
    pub(super) fn new(options: &'a Options, cluster: Option<&'static Cluster>) -> Self {
        Self {
            options,
            cluster,
            report: None,
            timeline: None,
            profile: None,
            sources: Vec::new(),
            title: String::new(),
        }
    }

    pub(super) fn open(&mut self) -> Result<()> {
        self.open_report()?;
        self.open_profile()?;
        // Each schedule of an exploration writes its own, so that of a failure is left.
        let path =
            (self.options.timeline.as_deref()).filter(|_| self.options.checks.explore.is_none());
        let Some(path) = path.filter(|_| self.cluster.is_none_or(Cluster::is_first)) else {
            return Ok(());
        };
        self.timeline = Some(self.create("timeline", path)?);
        let applications = self.options.applications()?;
        let commands = applications
            .iter()
            .map(|application| application.arguments.join(" "));
        self.title = commands.collect::<Vec<_>>().join(" : ");
        let read = |path: &Path| {
            let text = String::from_utf8_lossy(&fs::read(path).ok()?).into_owned();
            Some((path.canonicalize().ok()?, text))
        };
        let sources = applications.iter().filter_map(|application| {
            let compiled = compile::is_source(&application.path).then(|| application.path.clone());
            compiled
                .or_else(|| python::script_of(application))
                .filter(|path| path.is_file())
        });
        self.sources = sources.filter_map(|path| read(&path)).collect();
        Ok(())
    }

    fn open_report(&mut self) -> Result<()> {
        let path = self.options.report.as_deref();
        let path = path.filter(|_| self.cluster.is_none_or(Cluster::writes_report));
        self.report = path.map(|path| self.create("report", path)).transpose()?;
        Ok(())
    }

    fn open_profile(&mut self) -> Result<()> {
        let path = self.options.profile.as_deref();
        ensure!(
            path.is_none() || wasmpi_platform::KNOWS_FRAMES,
            "--profile works only on Linux, on x86-64 and AArch64"
        );
        let path = path.filter(|_| self.cluster.is_none_or(Cluster::is_first));
        self.profile = path.map(|path| self.create("profile", path)).transpose()?;
        Ok(())
    }

    fn create(&self, what: &'static str, path: &'a Path) -> Result<OutputFile<'a>> {
        let mut others = [&self.report, &self.profile].into_iter().flatten();
        if let Some(other) = others.find(|other| other.is_at(path)) {
            bail!("--{} and --{what} both name {}", other.what, path.display());
        }
        let programs = self.options.applications().unwrap_or_default();
        let inputs = programs.iter().map(|application| &*application.path);
        let mut inputs = inputs.chain([Path::new("/dev/stdin")]);
        ensure!(
            !path.is_file() || !inputs.any(|input| leads_to(path, input.metadata())),
            "the {what} would overwrite {}, which the job reads",
            path.display()
        );
        OutputFile::create(what, path)
    }

    /// A file that cannot be written adds a finding, and fails the command.
    pub(super) fn write(mut self, report: &mut Report) {
        note_failure(self.write_timeline(report), report);
        if let Some(file) = self
            .profile
            .take()
            .filter(|_| report.outcome != Outcome::LaunchFailure)
        {
            eprint!("{}", report.profile);
            note_failure(file.write(|out| report.profile.write_folded(out)), report);
        }
        // The duty passes on when the node that had it is lost.
        if self.report.is_none() && report.outcome == Outcome::NodeLost {
            note_failure(self.open_report(), report);
        }
        if let Some(file) = self.report {
            let written = file.write(|out| {
                serde_json::to_writer_pretty(&mut *out, report)?;
                writeln!(out)
            });
            note_failure(written, report);
        }
    }

    fn write_timeline(&mut self, report: &mut Report) -> Result<()> {
        let Some(file) = self.timeline.take() else {
            return Ok(());
        };
        let mut timeline = Timeline::new(std::mem::take(&mut report.recordings), report);
        for (path, text) in &self.sources {
            timeline.quote(text, |file| {
                fs::canonicalize(file).is_ok_and(|file| file == *path)
            });
        }
        match has_extension(file.path, "json") {
            true => file.write(|out| timeline.write_trace(out)),
            false => file.write(|out| timeline.write_page(&self.title, out)),
        }
    }
}

fn note_failure(outcome: Result<()>, report: &mut Report) {
    if let Err(error) = outcome {
        let failure = launch_failure(&error, None);
        report.findings.extend(failure.findings);
        report.status = failure.status;
    }
}
