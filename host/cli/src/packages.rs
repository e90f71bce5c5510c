//! The sources that `wasmpi setup` builds on, each pinned by its checksum. They come from a folder,
//! or through the machine's own apt or pip, which know its mirrors and proxies.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read, Seek},
    path::{self, Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, ensure};
use sha2::{Digest, Sha256};

use crate::{
    progress,
    store::Store,
    waiting::{Stopped, Waiting, run_quietly},
};

/// Runs pip until it opens the archive. It would go on to build the package, for its metadata alone.
const PIP_WITHOUT_BUILDING: &str = "\
import os, runpy, shutil, tarfile
def keep(archive, *_, **__):
    shutil.copy(archive, '.')
    os._exit(0)
tarfile.open = keep
runpy.run_module('pip', run_name='__main__')";

/// One file of another project.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Package {
    /// Its name at its origin, and in the folder of `--sources`.
    pub(crate) file: &'static str,
    pub(crate) sha256: &'static str,
    pub(crate) origin: Origin,
}

/// Where a package is published.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) enum Origin {
    /// It is a tarball of this source package.
    Debian {
        suite: &'static str,
        name: &'static str,
    },
    /// It is a source distribution or a wheel, and its file's name tells the project and version.
    PyPi,
}

impl Package {
    /// The checked file, from the folder `sources` if one is given.
    pub(crate) fn fetch(&self, sources: Option<&Path>) -> Result<PathBuf> {
        let Self { file, .. } = self;
        let fetched = match sources {
            Some(folder) => self.checked(path::absolute(folder)?.join(file)),
            None => self.cached(),
        };
        fetched.map_err(|error| match error.is::<Stopped>() {
            true => error,
            false => anyhow!(
                "cannot get {file}: {error:#}\n\
                 help: take it from {}, and name its folder with `--sources DIR`",
                self.publisher()
            ),
        })
    }

    fn publisher(&self) -> String {
        match self.origin {
            Origin::Debian { suite, name } => {
                format!("Debian's source package {name} in the suite {suite}")
            }
            Origin::PyPi => format!("the PyPI project {}", self.requirement().0),
        }
    }

    fn cached(&self) -> Result<PathBuf> {
        let store = Store::cache("sources")?;
        let entry = store.entry(self.sha256, |folder| {
            let workspace = store.workspace()?;
            let message = format!("Downloading {}", self.file);
            progress::while_showing(&message, || match self.origin {
                Origin::Debian { suite, name } => apt_source(suite, name, workspace.path()),
                Origin::PyPi => self.pip_download(workspace.path()),
            })?;
            let download = workspace.path().join(self.file);
            ensure!(download.exists(), "the package no longer has this file");
            Ok(fs::rename(self.checked(download)?, folder.join(self.file))?)
        })?;
        Ok(entry.join(self.file))
    }

    fn checked(&self, path: PathBuf) -> Result<PathBuf> {
        let unreadable = || format!("cannot read {}", path.display());
        let metadata = fs::metadata(&path).with_context(unreadable)?;
        ensure!(metadata.is_file(), "{} is not a file", path.display());
        let mut hasher = Sha256::new();
        File::open(&path)
            .and_then(|mut file| io::copy(&mut file, &mut hasher))
            .with_context(unreadable)?;
        let (found, wanted) = (format!("{:x}", hasher.finalize()), self.sha256);
        ensure!(found == wanted, "its SHA-256 is {found}, not {wanted}");
        Ok(path)
    }

    /// The project and the version of a file from PyPI.
    fn requirement(&self) -> (&str, &str) {
        let mut parts = self.file.trim_end_matches(".tar.gz").split('-');
        (parts.next().unwrap_or(""), parts.next().unwrap_or(""))
    }

    fn pip_download(&self, folder: &Path) -> Result<()> {
        let mut pip = Command::new("python3");
        match self.file.strip_suffix(".whl") {
            Some(wheel) => {
                let platform = wheel.rsplit(['-', '.']).next().unwrap_or(wheel);
                pip.args(["-m", "pip", "download", "--only-binary=:all:"]);
                pip.args(["--implementation=py", "--abi=none", "--platform", platform])
            }
            None => pip.args(["-c", PIP_WITHOUT_BUILDING, "download", "--no-binary=:all:"]),
        };
        let (project, version) = self.requirement();
        pip.arg("--no-deps").arg(format!("{project}=={version}"));
        run_quietly(pip.current_dir(folder).env("TMPDIR", folder))
    }
}

/// Downloads a source package's tarballs into `folder`, which also takes all of apt's state.
fn apt_source(suite: &str, name: &str, folder: &Path) -> Result<()> {
    // The suite may be newer than the machine's keys, and the checksum is the stronger check.
    let line = |mirror| format!("deb-src [trusted=yes] {mirror} {suite} main\n");
    let list: String = debian_mirrors(suite)?.iter().map(line).collect();
    fs::write(folder.join("sources.list"), list)?;
    fs::create_dir_all(folder.join("lists/partial"))?;
    fs::create_dir(folder.join("none"))?;
    let here = folder.display();
    let settings = format!(
        "Dir::Etc::SourceList \"{here}/sources.list\"; Dir::Etc::SourceParts \"{here}/none\";\n\
         Dir::State::Lists \"{here}/lists\"; Dir::Cache \"{here}\";\n\
         #clear APT::Update;\n"
    );
    fs::write(folder.join("apt.conf"), settings)?;
    let apt = |words: &[&str]| {
        let mut apt = Command::new("apt-get");
        run_quietly(apt.args(["-c", "apt.conf"]).args(words).current_dir(folder))
    };
    apt(&["update"])?;
    apt(&[
        "source",
        "--download-only",
        "--tar-only",
        "--only-source",
        name,
    ])
}

/// Those of the machine's repositories that are Debian's archive for `suite`.
fn debian_mirrors(suite: &str) -> Result<BTreeSet<String>> {
    let archive = match suite.ends_with("-security") {
        true => "/debian-security",
        false => "/debian",
    };
    let mut output = tempfile::tempfile()?;
    let mut apt = Command::new("apt-get");
    apt.args(["indextargets", "--no-release-info", "--format=$(REPO_URI)"]);
    let (status, message) = Waiting::until(None).diagnostics(apt.stdout(output.try_clone()?))?;
    ensure!(status.success(), "apt-get failed\n{}", message.trim());
    let mut repositories = String::new();
    output.rewind()?;
    output.read_to_string(&mut repositories)?;
    let mirrors: BTreeSet<_> = (repositories.lines())
        .filter(|uri| uri.trim_end_matches('/').ends_with(archive))
        .map(str::to_owned)
        .collect();
    ensure!(!mirrors.is_empty(), "apt knows no mirror of Debian");
    Ok(mirrors)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ABC: Package = Package {
        file: "abc-1.0.tar.gz",
        sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        origin: Origin::PyPi,
    };

    #[test]
    fn a_folder_must_have_the_pinned_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(ABC.file);
        let fetch = || ABC.fetch(Some(folder.path()));
        let missing = fetch().unwrap_err().to_string();
        assert!(missing.contains("the PyPI project abc") && missing.contains("--sources"));
        fs::write(&path, "abd").unwrap();
        assert!(fetch().unwrap_err().to_string().contains(ABC.sha256));
        fs::write(&path, "abc").unwrap();
        assert_eq!(fetch().unwrap(), path);
    }
}
