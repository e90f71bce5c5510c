//! A file of results, which may lie in a directory that guests can write to.

use std::{
    fs::{self, File, Metadata},
    io::{self, BufWriter, Write},
    os::fd::AsFd,
    path::Path,
};

use anyhow::{Context, Result};

use crate::platform::is_same_file;

pub(crate) struct OutputFile<'a> {
    /// What it holds, for errors.
    pub(crate) what: &'static str,
    pub(crate) path: &'a Path,
    file: File,
    /// The shell opened it for this process, so what it holds is not ours to erase.
    is_inherited: bool,
}

impl<'a> OutputFile<'a> {
    pub(crate) fn create(what: &'static str, path: &'a Path) -> Result<Self> {
        let inherited = inherited(path);
        let is_inherited = inherited.is_some();
        let file = inherited.unwrap_or_else(|| File::create(path));
        Ok(Self {
            what,
            path,
            file: file.with_context(|| failure(what, path))?,
            is_inherited,
        })
    }

    pub(crate) fn write(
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
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        leads_to(path, self.file.metadata())
    }

    /// Undoes what a guest may have done to the file or to its name.
    fn reclaim(&mut self) -> io::Result<()> {
        if self.is_inherited || !self.file.metadata()?.is_file() {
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

/// Opens `path` to add to it, if this process already has it open, as after `>> log`.
fn inherited(path: &Path) -> Option<io::Result<File>> {
    // A copy of the descriptor shares its position with whatever else is written there.
    let streams = [io::stdout().as_fd(), io::stderr().as_fd()].map(|fd| fd.try_clone_to_owned());
    let mut streams = streams.into_iter().flatten().map(File::from);
    if let Some(stream) = streams.find(|stream| leads_to(path, stream.metadata())) {
        return Some(Ok(stream));
    }
    let mut others = fs::read_dir("/dev/fd").ok()?.flatten();
    let is_open = others.any(|other| leads_to(path, other.path().metadata()));
    is_open.then(|| File::options().append(true).open(path))
}

pub(crate) fn leads_to(path: &Path, file: io::Result<Metadata>) -> bool {
    matches!((path.metadata(), file), (Ok(found), Ok(file)) if is_same_file(&found, &file))
}

fn failure(what: &str, path: &Path) -> String {
    format!("cannot write the {what} to {}", path.display())
}
