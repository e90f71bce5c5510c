//! The file of `--report`, which may lie in a directory that guests can write to.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result};
use wasmpi_runtime::Report;

use crate::platform;

pub(super) struct ReportFile<'a> {
    path: &'a Path,
    file: File,
}

impl<'a> ReportFile<'a> {
    pub(super) fn create(path: &'a Path) -> Result<Self> {
        let file = File::create(path).with_context(|| failure(path))?;
        Ok(Self { path, file })
    }

    pub(super) fn write(mut self, report: &Report) -> Result<()> {
        let json = serde_json::to_string_pretty(report)? + "\n";
        let written = self
            .reclaim()
            .and_then(|()| self.file.write_all(json.as_bytes()));
        written.with_context(|| failure(self.path))
    }

    /// Undoes what a guest may have done to the file or to its name.
    fn reclaim(&mut self) -> io::Result<()> {
        let ours = self.file.metadata()?;
        let is_ours = |found| platform::is_same_file(&found, &ours);
        if !ours.is_file() {
            return Ok(());
        }
        if self.path.metadata().is_ok_and(is_ours) {
            return self.file.set_len(0);
        }
        // If something is left in the way, creating the file says so.
        let _ = fs::remove_file(self.path);
        self.file = File::create_new(self.path)?;
        Ok(())
    }
}

fn failure(path: &Path) -> String {
    format!("cannot write the report to {}", path.display())
}
