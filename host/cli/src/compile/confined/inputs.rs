//! Which files an untrusted source asks for, and which of them it may have.

use std::{
    fs::{self, File},
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::{Compilation, listed, printable};
use crate::compile::fortran;

const HEADER_EXTENSIONS: &[&str] = &[
    "h", "H", "hh", "hpp", "hxx", "h++", "inc", "inl", "ipp", "tpp", "def", "fh", "fi", "finc",
    "cmn", "INC",
];

/// A file of the user's, by the path that the compiler opens and by where that leads.
#[derive(Hash)]
pub(super) struct Input {
    pub(super) spelled: PathBuf,
    pub(super) real: PathBuf,
    digest: [u8; 32],
}

impl Compilation<'_> {
    pub(super) fn system_folders(&self) -> Vec<PathBuf> {
        let mut folders = self.driver.sysroot.headers(self.driver.language).to_vec();
        folders.push(self.driver.library.mpi_headers());
        folders.push(self.driver.library.shim_headers());
        folders.extend(
            self.driver
                .fortran
                .iter()
                .flat_map(|fortran| fortran.system_folders()),
        );
        folders
    }

    /// The user's files that the sources ask for, all of which they may read.
    pub(super) fn inputs(&self) -> Result<Vec<Input>> {
        let mut inputs = Vec::new();
        for source in &self.sources {
            let included = match self
                .driver
                .fortran
                .as_ref()
                .zip(self.arguments.fortran.as_ref())
            {
                Some((flang, flags)) if fortran::is_source(source) => {
                    flang.open_includes(&self.session, flags, source)?;
                    fortran::opened_files(&self.session)?
                }
                _ => prerequisites(&self.rule(source)?).collect(),
            };
            let spelled = self.folder.join(source);
            inputs.push(Input::read(&spelled, spelled.canonicalize()?)?);
            inputs.extend(self.allowed(std::slice::from_ref(source), included)?);
        }
        Ok(inputs)
    }

    /// The user's files among those that `sources` have `included`, unless one is not allowed.
    pub(super) fn allowed(
        &self,
        sources: &[PathBuf],
        included: Vec<PathBuf>,
    ) -> Result<Vec<Input>> {
        let system = self.system_folders();
        let is_system = |path: &Path| {
            let climbs = path
                .components()
                .any(|part| part == path::Component::ParentDir);
            !climbs && system.iter().any(|folder| path.starts_with(folder))
        };
        let real = |folders: &[PathBuf]| {
            Vec::from_iter(
                folders
                    .iter()
                    .filter_map(|folder| folder.canonicalize().ok()),
            )
        };
        let (granted, real_system) = (real(self.bounds.readable), real(&system));
        let (mut real_sources, mut own_folders) = (Vec::new(), Vec::new());
        for spelled in sources.iter().map(|source| self.folder.join(source)) {
            real_sources.push(spelled.canonicalize()?);
            own_folders.push(
                spelled
                    .parent()
                    .context("the source has no folder")?
                    .canonicalize()?,
            );
        }

        let mut inputs = Vec::new();
        for included in included.iter().filter(|path| !is_system(path)) {
            let spelled = self.folder.join(included);
            // The compiler reports a missing file.
            let Ok(real) = spelled.canonicalize() else {
                continue;
            };
            let extension = real.extension().unwrap_or_default();
            let is_header = HEADER_EXTENSIONS.iter().any(|known| extension == *known);
            let is_below =
                |folders: &[PathBuf]| folders.iter().any(|folder| real.starts_with(folder));
            let is_allowed = real_sources.contains(&real)
                || is_header && is_below(&own_folders)
                || is_below(&granted)
                || is_below(&real_system);
            // The preprocessor opens no module, so the cache would not know of it.
            ensure!(
                extension != "mod" || is_below(&real_system),
                "{} uses a module that is in another file, {}\n\
                 help: build the program from all its sources: `wasmpi fc *.f90 -o program.wasm`",
                listed(sources),
                printable(&included.to_string_lossy()),
            );
            ensure!(
                is_allowed && real.is_file(),
                "{} may include only headers in its own folder, not {}\n\
                 help: allow a folder with --dir-ro, or build a program that you trust with `wasmpi {}`",
                listed(sources),
                printable(&included.to_string_lossy()),
                self.command_name(),
            );
            inputs.push(Input::read(&spelled, real)?);
        }
        Ok(inputs)
    }

    /// The Makefile rule of `source`.
    fn rule(&self, source: &Path) -> Result<String> {
        let rule = self.session.temporary("rule");
        fs::write(&rule, "")?;
        let mut lister = self.compiler(&[source.to_owned()]);
        lister.args(["-M", "-MG", "-MT", "rule", "-MF"]).arg(&rule);
        // Whatever is wrong with the source, the confined compiler will say so too.
        self.session.run(lister.arg("-w"))?;
        Ok(fs::read_to_string(rule).unwrap_or_default())
    }
}

impl Input {
    fn read(spelled: &Path, real: PathBuf) -> Result<Self> {
        let mut hasher = blake3::Hasher::new();
        File::open(&real)
            .and_then(|file| hasher.update_reader(file).map(drop))
            .with_context(|| format!("cannot read {}", printable(&real.to_string_lossy())))?;
        Ok(Self {
            spelled: path::absolute(spelled)?,
            real,
            digest: hasher.finalize().into(),
        })
    }
}

/// The files after the colon of a Makefile rule.
fn prerequisites(rule: &str) -> impl Iterator<Item = PathBuf> {
    // No path holds a NUL, so it can stand for an escaped space while the rule is split.
    let rule = rule.replace("\\\n", " ").replace("\\ ", "\0");
    let unescape = |word: &str| {
        word.replace('\0', " ")
            .replace("\\#", "#")
            .replace("$$", "$")
    };
    let paths: Vec<_> = rule
        .split_ascii_whitespace()
        .skip(1)
        .map(unescape)
        .collect();
    paths.into_iter().map(PathBuf::from)
}
