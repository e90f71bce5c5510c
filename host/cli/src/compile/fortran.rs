//! Fortran. flang has no Wasm target, so it makes IR for a 64-bit Linux, which is retargeted. From
//! there on a Fortran file goes the way of a C file.

mod bindings;
mod flags;
mod flang;
mod order;
mod retarget;
mod runtime;

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

pub(super) use self::{flags::Flags, flang::opened_files};
use self::{flang::Flang, runtime::Runtime};
use super::{Driver, session::Session, target::Target, toolchain::subfolder};

/// Whether `path` names a Fortran source, in either form and with or without the preprocessor.
pub(crate) fn is_source(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let known = ["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08"];
    known.iter().any(|known| extension == *known)
}

/// Installs flang, and builds its runtime and the MPI bindings.
pub(super) fn install(driver: &Driver, sources: Option<&Path>) -> Result<()> {
    Flang::install(&driver.toolchain.zig, sources)?;
    Runtime::install(driver, &Flang::find()?, sources)?;
    Fortran::find(driver).map(drop)
}

/// flang and the libraries that go with it.
pub(super) struct Fortran {
    flang: Flang,
    runtime: Runtime,
    /// The folder of `mpif.h`, MPI's modules and their archive.
    bindings: PathBuf,
}

impl Fortran {
    pub(super) fn find(driver: &Driver) -> Result<Self> {
        ensure!(
            driver.toolchain.target == Target::Wasm64,
            "-m32 cannot work: a Fortran program is a 64-bit guest"
        );
        let (flang, runtime) = (Flang::find()?, Runtime::find(driver)?);
        let bindings = bindings::folder(driver, &flang, &runtime);
        Ok(Self {
            bindings: bindings.context("cannot build MPI's Fortran bindings")?,
            flang,
            runtime,
        })
    }

    /// The archives, for the linker.
    pub(super) fn libraries(&self) -> [OsString; 2] {
        [
            self.bindings.join(bindings::ARCHIVE),
            self.runtime.archive(),
        ]
        .map(OsString::from)
    }

    /// The folders of the files and modules that any program may use.
    pub(super) fn system_folders(&self) -> [PathBuf; 3] {
        [
            self.flang.modules(),
            self.bindings.join("include"),
            self.runtime.modules(),
        ]
    }

    /// flang with the user's flags. A confined one notes the files that it opens.
    fn front_end(&self, session: &Session, flags: &Flags) -> Result<Command> {
        let log = session.is_confined().then(|| flang::log(session));
        let mut command = self.flang.command(log.as_deref());
        if session.is_confined() {
            let modules = session.temporary("modules");
            fs::create_dir_all(&modules)?;
            command.arg("-I").arg(&modules).arg("-J").arg(&modules);
        }
        command.args(&flags.front_end);
        // It knows the first by itself.
        for folder in &self.system_folders()[1..] {
            command.arg("-I").arg(folder);
        }
        Ok(command)
    }

    /// Runs the preprocessor alone, so that [`opened_files`] has what `source` includes.
    pub(super) fn open_includes(
        &self,
        session: &Session,
        flags: &Flags,
        source: &Path,
    ) -> Result<()> {
        let mut preprocessor = self.front_end(session, flags)?;
        preprocessor
            .args(["-E", "-fpreprocess-include-lines"])
            .arg(source)
            .args(["-o", "/dev/null"]);
        // Whatever is wrong with the source, compiling it will say so too.
        session.run(&mut preprocessor).map(drop)
    }

    /// Does what `flags` ask of flang alone, such as `-E`, and returns whether that succeeded.
    pub(super) fn run_alone(
        &self,
        session: &mut Session,
        flags: &Flags,
        words: &[OsString],
    ) -> Result<bool> {
        let mut command = self.front_end(session, flags)?;
        let output = words.windows(2).rfind(|pair| pair[0] == "-o");
        command.args(output.unwrap_or_default());
        let ended = session.run(command.args(sources_among(words).map(|index| &words[index])))?;
        session.say(ended.messages);
        Ok(ended.succeeded)
    }

    /// Replaces each Fortran source among `words`, which are relative to `folder`, by its IR.
    /// Returns whether all of them compiled.
    pub(super) fn translate(
        &self,
        session: &mut Session,
        flags: &Flags,
        folder: &Path,
        words: &mut [OsString],
    ) -> Result<bool> {
        session.say(&flags.warnings);
        let indices: Vec<_> = sources_among(words).collect();
        let paths: Vec<_> = indices
            .iter()
            .map(|&index| folder.join(&words[index]))
            .collect();
        let workspace = tempfile::tempdir_in(session.temporary(""))?.keep();
        for index in order::modules_first(&paths)
            .into_iter()
            .map(|place| indices[place])
        {
            let source = Path::new(&words[index]);
            // Clang names the object after the file that it is given.
            let unit = subfolder(&workspace, &index.to_string())?;
            let unit = unit
                .join(source.file_name().unwrap_or_default())
                .with_extension("ll");
            let mut command = self.front_end(session, flags)?;
            let mut ended = session.run(flang::emitting(&mut command, source, &unit))?;
            // It says so of what it has not yet implemented, and may go on.
            ended.succeeded &= !String::from_utf8_lossy(&ended.messages).contains("error: loc(");
            let help = flags::help(&ended.messages).filter(|_| !ended.succeeded);
            session.say(ended.messages);
            session.say(help.unwrap_or_default());
            if !ended.succeeded {
                return Ok(false);
            }
            if flags.has_wide_integers()
                && String::from_utf8_lossy(&fs::read(&unit)?).contains("@mpi_")
            {
                session.say("warning: MPI takes integers of 4 bytes, and under -fdefault-integer-8 they must be declared so\n");
            }
            retarget::in_place(&unit)?;
            words[index] = unit.into();
        }
        Ok(true)
    }
}

/// The indices of the Fortran sources in a command line.
pub(super) fn sources_among(words: &[OsString]) -> impl Iterator<Item = usize> {
    super::arguments::files(words).filter(|&index| is_source(Path::new(&words[index])))
}
