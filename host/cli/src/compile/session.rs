//! Where the steps of one compile run, and where their messages go.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result};

use crate::{
    platform::{self, ResourceLimits},
    waiting::Waiting,
};

const LIMITS: ResourceLimits = ResourceLimits {
    memory_bytes: 4 << 30,
    file_bytes: 256 << 20,
    processor_seconds: 600,
};
const MAX_CONFINED_MESSAGE_BYTES: usize = 64 << 10;

pub(super) struct Session {
    workspace: tempfile::TempDir,
    confinement: Option<Confinement>,
}

/// The steps get limits and no terminal, and their messages are kept.
struct Confinement {
    folder: PathBuf,
    deadline: Option<Instant>,
    messages: Vec<u8>,
}

/// How a step ended.
pub(super) struct Ended {
    pub(super) succeeded: bool,
    pub(super) messages: Vec<u8>,
}

impl Session {
    pub(super) fn open() -> Result<Self> {
        let unwritable = || format!("cannot write to {}", std::env::temp_dir().display());
        Ok(Self {
            workspace: tempfile::tempdir().with_context(unwritable)?,
            confinement: None,
        })
    }

    /// For sources that nobody has vouched for. The steps start in `folder`.
    pub(super) fn confined(folder: &Path, deadline: Option<Instant>) -> Result<Self> {
        Ok(Self {
            confinement: Some(Confinement {
                folder: folder.to_owned(),
                deadline,
                messages: Vec::new(),
            }),
            ..Self::open()?
        })
    }

    pub(super) fn is_confined(&self) -> bool {
        self.confinement.is_some()
    }

    /// The path of a temporary file.
    pub(super) fn temporary(&self, name: &str) -> PathBuf {
        self.workspace.path().join(name)
    }

    /// Runs a step, and shows nothing of what it says.
    pub(super) fn run(&self, command: &mut Command) -> Result<Ended> {
        let mut limited;
        let (command, deadline) = match &self.confinement {
            None => (command, None),
            Some(confinement) => {
                limited = platform::limited(command, &LIMITS);
                limited.stdin(Stdio::null()).stdout(Stdio::null());
                limited.current_dir(&confinement.folder);
                (&mut limited, confinement.deadline)
            }
        };
        // Clang's own temporary files, and the source of a crash, then go when the session does.
        command.env("TMPDIR", self.workspace.path());
        let (status, mut messages) = Waiting::until(deadline).error_output(command, 16 << 20)?;
        if status.code().is_none() {
            let is_lower = |limit| !self.is_confined() || limit < LIMITS.file_bytes;
            if platform::ended_for_file_size(status)
                && platform::file_size_limit().is_some_and(is_lower)
            {
                return Err(io::Error::from(io::ErrorKind::FileTooLarge).into());
            }
            writeln!(messages, "error: the compiler was stopped ({status})")?;
            if self.is_confined() {
                let (memory, file) = (LIMITS.memory_bytes >> 30, LIMITS.file_bytes >> 20);
                let time = LIMITS.processor_seconds;
                writeln!(
                    messages,
                    "note: it may use {memory} GiB of memory, {file} MiB a file and {time} s"
                )?;
            }
        }
        Ok(Ended {
            succeeded: status.success(),
            messages,
        })
    }

    pub(super) fn say(&mut self, text: impl AsRef<[u8]>) {
        match &mut self.confinement {
            // There is nowhere left to say that this failed.
            None => drop(io::stderr().write_all(text.as_ref())),
            Some(Confinement { messages, .. }) => {
                messages.extend(text.as_ref());
                messages.truncate(MAX_CONFINED_MESSAGE_BYTES);
            }
        }
    }

    /// What a confined session has said since the last call.
    pub(super) fn take_messages(&mut self) -> String {
        let kept = self.confinement.as_mut();
        let messages = kept.map(|kept| std::mem::take(&mut kept.messages));
        String::from_utf8_lossy(&messages.unwrap_or_default()).into_owned()
    }
}
