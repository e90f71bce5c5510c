//! What `mkstemp`, `mkdtemp` and `tmpfile` make in a `/tmp` that was not granted. It lives in a
//! directory of the job's own, which is made when it is first needed and removed at the end.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::OnceLock;
use std::{env, fs, io};

use rustix::fs::{AtFlags, statat};

use super::grants::Grant;
use crate::job::Cause;
use crate::limits::{Allowance, Limit};
use crate::plan::Plan;

pub(super) const FOLDER: &str = "/tmp";
/// Without it, a guest that was granted nothing could fill a disk.
const DEFAULT_LIMIT: u64 = 1 << 30;

pub(super) struct Temporary {
    grant: OnceLock<io::Result<Grant>>,
    pub(super) written: Allowance,
}

impl Temporary {
    pub(super) fn new(plan: &Plan) -> Self {
        let limit = plan.limits.writes.is_none().then_some(DEFAULT_LIMIT);
        Self {
            grant: OnceLock::new(),
            written: Allowance::new(limit, Limit::TemporaryFiles),
        }
    }

    /// The directory, if `path` is something that was made in it, or lies under such.
    pub(super) fn holding(&self, path: &Path) -> Option<&Grant> {
        let grant = self.grant.get()?.as_ref().ok()?;
        let top = path.strip_prefix(FOLDER).ok()?.iter().next()?;
        let found = statat(&grant.folder, top, AtFlags::SYMLINK_NOFOLLOW);
        found.is_ok().then_some(grant)
    }

    pub(super) fn make(&self) -> Result<&Grant, Cause> {
        let made = self.grant.get_or_init(|| {
            let mut builder = tempfile::Builder::new();
            builder.prefix("wasmpi-");
            let directory = builder
                .permissions(fs::Permissions::from_mode(0o700))
                .tempdir()?;
            Ok(Grant {
                folder: fs::File::open(&directory)?,
                host: directory.keep(),
                names: vec![FOLDER.into()],
                given: FOLDER.into(),
                is_writable: true,
                is_temporary: true,
            })
        });
        made.as_ref().map_err(|error| {
            Cause::Limit(Limit::File {
                attempt: format!(
                    "cannot make a temporary file in {}: {}",
                    env::temp_dir().display(),
                    error.kind()
                ),
                help: "set TMPDIR to a folder that you can write to".into(),
            })
        })
    }

    pub(super) fn remove(&self) {
        if let Some(Ok(grant)) = self.grant.get() {
            // The job's results do not depend on it.
            let _ = fs::remove_dir_all(&grant.host);
        }
    }
}
