//! Builds a submission's program with the confined compiler, or packs its script.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::{
    assignment::Assignment,
    rejection,
    sources::{self, Source},
    submission::{Kind, Submission},
};
use crate::{compile, python, waiting::Stopped};

/// For all attempts at one submission.
const COMPILE_TIME: Duration = Duration::from_secs(300);
/// The cause names the path.
const NO_FOLDER: &str = "cannot make a temporary folder";

pub(super) struct Program {
    workspace: TempDir,
    pub(super) sources: Vec<PathBuf>,
    pub(super) warnings: String,
}

impl Program {
    /// The same for all programs, some of which print their name.
    pub(super) const NAME: &str = "program.wasm";

    pub(super) fn folder(&self) -> &Path {
        self.workspace.path()
    }

    pub(super) fn folder_to_run_in(&self) -> Result<TempDir> {
        tempfile::tempdir_in(&self.workspace).context(NO_FOLDER)
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder().join(Self::NAME)
    }

    /// A choice among several programs goes into `notes`.
    pub(super) fn build(
        mut submission: Submission,
        assignment: &Assignment,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        if assignment.is_python {
            return Self::pack(submission, assignment, notes);
        }
        let choices = sources::choose(&mut submission, assignment, notes)?;
        let workspace = tempfile::tempdir().context(NO_FOLDER)?;
        let folder = workspace.path().join("source");
        let flags = lay_out(&submission, &folder, &assignment.flags)?;
        let bounds = compile::Bounds {
            deadline: Some(Instant::now() + COMPILE_TIME),
            readable: std::slice::from_ref(&folder),
        };
        let mut program = Self {
            workspace,
            sources: Vec::new(),
            warnings: String::new(),
        };
        let mut first_error = None;
        // A file of unclear language is tried as the likelier one first.
        let attempts = choices.iter().flat_map(|choice| {
            let is_cxx = choice.iter().any(Source::looks_like_cxx);
            [(choice, is_cxx), (choice, !is_cxx)]
        });
        for (choice, is_cxx) in attempts {
            let names = choice
                .iter()
                .map(|source| compilable(source, &folder, is_cxx));
            let names = names.collect::<Result<Vec<_>>>()?;
            if names == std::mem::replace(&mut program.sources, names.clone()) {
                continue;
            }
            match compile::build(&folder, &names, &flags, &bounds, true, &program.path()) {
                Ok(warnings) => {
                    return Ok(Self {
                        warnings,
                        ..program
                    });
                }
                Err(error) if matches!(error.downcast_ref(), Some(Stopped::Signal(_))) => {
                    return Err(error);
                }
                Err(error) => drop(first_error.get_or_insert(error)),
            }
        }
        let reason = first_error.map(|error| format!("{error:#}"));
        Err(rejection("compile-error", reason.unwrap_or_default()))
    }

    fn pack(
        mut submission: Submission,
        assignment: &Assignment,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let script = sources::choose_script(&mut submission, assignment, notes)?;
        let program = Self {
            workspace: tempfile::tempdir().context(NO_FOLDER)?,
            sources: vec![script],
            warnings: String::new(),
        };
        let folder = program.folder().join("source");
        lay_out(&submission, &folder, &[])?;
        python::write_packed(&folder.join(&program.sources[0]), &[], &program.path())?;
        Ok(program)
    }
}

/// The path of `source`, or that of a copy in `folder` whose extension the compiler knows.
fn compilable(source: &Source, folder: &Path, prefers_cxx: bool) -> Result<PathBuf> {
    let own = source
        .path
        .extension()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let copy = source.path.with_extension(match source.kind {
        Kind::C | Kind::Cxx => own,
        // Upper case asks for the preprocessor.
        Kind::Fortran => return Ok(source.path.clone()),
        _ if prefers_cxx => "cpp".into(),
        _ => "c".into(),
    });
    if copy != source.path {
        let bytes = fs::read(folder.join(&source.path));
        (bytes.and_then(|bytes| fs::write(folder.join(&copy), bytes)))
            .with_context(|| format!("cannot write {}", folder.join(&copy).display()))?;
    }
    Ok(copy)
}

/// Writes the files below `folder`. Returns `flags`, and those that find every header.
fn lay_out(submission: &Submission, folder: &Path, flags: &[String]) -> Result<Vec<String>> {
    let mut with_headers = BTreeSet::new();
    for (path, (kind, bytes)) in &submission.files {
        let parent = path.parent().unwrap_or(path);
        let mut names = vec![path.clone()];
        if *kind == Kind::Header {
            with_headers.insert(Path::new(".").join(parent));
            // Windows and macOS find `UTIL.H` as `util.h`.
            let lower = parent.join(path.file_name().unwrap_or_default().to_ascii_lowercase());
            names.extend(Some(lower).filter(|lower| !submission.files.contains_key(lower)));
        }
        let write = |name: &PathBuf| fs::write(folder.join(name), bytes);
        (fs::create_dir_all(folder.join(parent)).and_then(|()| names.iter().try_for_each(write)))
            .or_else(|error| match error.kind() {
            kind if is_of_name(kind) => Err(rejection(
                "unreadable",
                format!("{}: {error}", path.display()),
            )),
            _ => Err(error).with_context(|| format!("cannot write to {}", folder.display())),
        })?;
    }
    // Last in the search, so that none takes the place of `mpi.h`.
    let searches = (with_headers.iter()).flat_map(|folder| {
        ["-iquote", "-idirafter"].map(|flag| format!("{flag}{}", folder.display()))
    });
    Ok(flags.iter().cloned().chain(searches).collect())
}

fn is_of_name(error: std::io::ErrorKind) -> bool {
    use std::io::ErrorKind::{AlreadyExists, InvalidFilename, IsADirectory, NotADirectory};
    matches!(
        error,
        AlreadyExists | InvalidFilename | IsADirectory | NotADirectory
    )
}
