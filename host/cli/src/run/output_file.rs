//! A file of results, which may lie in a directory that guests can write to.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
};

use anyhow::{Context, Result};

use crate::platform::is_same_file;

pub(super) struct OutputFile<'a> {
    /// What it holds, for errors.
    what: &'static str,
    pub(super) path: &'a Path,
    file: File,
}

impl<'a> OutputFile<'a> {
    pub(super) fn create(what: &'static str, path: &'a Path) -> Result<Self> {
        let file = File::create(path).with_context(|| failure(what, path))?;
        Ok(Self { what, path, file })
    }

    pub(super) fn write(
        mut self,
        contents: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<()> {
        let written = self.reclaim().and_then(|()| {
            let mut out = BufWriter::new(&self.file);
            contents(&mut out)?;
            out.flush()
        });
        written.with_context(|| failure(self.what, self.path))
    }

    /// Whether `path` leads to this file.
    pub(super) fn is_at(&self, path: &Path) -> bool {
        matches!((path.metadata(), self.file.metadata()), (Ok(found), Ok(ours)) if is_same_file(&found, &ours))
    }

    /// Undoes what a guest may have done to the file or to its name.
    fn reclaim(&mut self) -> io::Result<()> {
        if !self.file.metadata()?.is_file() {
            return Ok(());
        }
        if self.is_at(self.path) {
            return self.file.set_len(0);
        }
        // If something is left in the way, creating the file says so.
        let _ = fs::remove_file(self.path);
        self.file = File::create_new(self.path)?;
        Ok(())
    }
}

fn failure(what: &str, path: &Path) -> String {
    format!("cannot write the {what} to {}", path.display())
}
