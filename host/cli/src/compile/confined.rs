//! Compiles a source file that nobody has vouched for, as `wasmpi run prog.c` does.
//!
//! `#include`, `#embed` and `.incbin` would let such a file read whatever the user can. So the
//! preprocessor first lists what the file asks for, with its output discarded. If all of that is
//! allowed, the compiler then runs on a virtual file system that holds nothing else, and without
//! inline assembly. The result depends only on those files, and is cached by their contents.
//!
//! flang has no virtual file system. It notes each file that it opens, and nothing that it has made
//! or said is used unless all of those are allowed.

mod inputs;

use std::{
    ffi::OsString,
    fs,
    path::{self, Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use self::inputs::Input;
use super::{
    Driver, Language,
    arguments::Arguments,
    checking::Checks,
    fortran,
    session::Session,
    steps::{self, Outcome},
    toolchain::Toolchain,
};
use crate::{
    progress,
    store::{self, Store},
    tree,
    waiting::Stopped,
};

/// A cached program that is this old is removed when another is added.
const CACHE_LIFETIME: Duration = Duration::from_secs(14 * 24 * 3600);

/// What a compilation may use.
pub(crate) struct Bounds<'a> {
    pub(crate) deadline: Option<Instant>,
    /// Folders in which any file may be read. Otherwise only headers in a source's folder may.
    pub(crate) readable: &'a [PathBuf],
}

/// Compiles `source` and returns the path of the program. Warnings go to standard error. With
/// `check`, the program gets as many [`Checks`] as it can be built with.
pub(crate) fn to_wasm(source: &Path, bounds: &Bounds<'_>, check: bool) -> Result<PathBuf> {
    let mut compilation = Compilation::new(Path::new("."), &[source.to_owned()], &[], bounds)?;
    compilation.is_lone_file = true;
    let message = format!("Compiling {}", printable(&source.to_string_lossy()));
    let (program, warnings) =
        progress::while_showing(&message, || compilation.checked(check, Compilation::cached))?;
    eprint!("{warnings}");
    Ok(program)
}

/// Builds `program` from `sources`, which are relative to `folder`, with the `flags` of someone who
/// is trusted. Prints nothing, and returns the warnings.
pub(crate) fn build(
    folder: &Path,
    sources: &[PathBuf],
    flags: &[String],
    bounds: &Bounds<'_>,
    check: bool,
    program: &Path,
) -> Result<String> {
    let program = path::absolute(program)?;
    let build = |compilation: &mut Compilation<'_>| {
        let inputs = compilation.inputs()?;
        Ok(((), compilation.build(&inputs, &program)?))
    };
    let mut compilation = Compilation::new(folder, sources, flags, bounds)?;
    Ok(compilation.checked(check, build)?.1)
}

struct Compilation<'a> {
    driver: Driver,
    arguments: Arguments,
    folder: PathBuf,
    sources: Vec<PathBuf>,
    session: Session,
    bounds: &'a Bounds<'a>,
    checks: Checks,
    /// Whether the user had no way to name more sources.
    is_lone_file: bool,
}

impl<'a> Compilation<'a> {
    fn new(
        folder: &Path,
        sources: &[PathBuf],
        flags: &[String],
        bounds: &'a Bounds<'a>,
    ) -> Result<Self> {
        let mut arguments = Arguments::parse(
            flags.iter().map(OsString::from).collect(),
            sources.iter().any(|source| fortran::is_source(source)),
        )?;
        for source in sources {
            let name = printable(&source.to_string_lossy());
            ensure!(super::is_source(source), "{name} is not C, C++ or Fortran");
            arguments.has_cxx |= Language::of(source) == Some(Language::Cxx);
            let metadata = fs::metadata(folder.join(source));
            let metadata = metadata.with_context(|| format!("cannot read {name}"))?;
            ensure!(metadata.is_file(), "{name} is not a file");
        }
        // A name such as `-x.c` or `@x.c` would be taken for flags.
        let plain = |source: &PathBuf| match source.as_os_str().as_encoded_bytes() {
            [b'-' | b'@', ..] => Path::new(".").join(source),
            _ => source.clone(),
        };
        Ok(Self {
            driver: Driver::new(Toolchain::find(arguments.target)?, Language::C, &arguments)?,
            arguments,
            folder: folder.canonicalize()?,
            sources: sources.iter().map(plain).collect(),
            session: Session::confined(folder, bounds.deadline)?,
            bounds,
            checks: Checks::None,
            is_lone_file: false,
        })
    }

    /// Has `make` build the program, with all the checks that it takes if `check` is set.
    fn checked<T>(
        &mut self,
        check: bool,
        make: impl Fn(&mut Self) -> Result<(T, String)>,
    ) -> Result<(T, String)> {
        // They are all clang's, or in C's header.
        let check = check && !self.sources.iter().all(|source| fortran::is_source(source));
        self.checks = if check { Checks::All } else { Checks::None };
        let mut shortfall = "";
        loop {
            match (make(self), self.checks.fewer()) {
                (Err(error), Some(fewer)) if !error.is::<Stopped>() => {
                    (self.checks, shortfall) = fewer;
                }
                (made, _) => return made.map(|(made, warnings)| (made, warnings + shortfall)),
            }
        }
    }

    /// The program, and the warnings that compiling it gave.
    fn cached(&mut self) -> Result<(PathBuf, String)> {
        let inputs = self.inputs()?;
        let command = format!(
            "{:?}",
            (
                self.linking_compiler(&self.sources)?,
                &self.arguments.fortran
            )
        );
        let key = store::key((env!("CARGO_PKG_VERSION"), command, &inputs));
        let store = Store::cache("programs")?;
        let mut name = self.sources[0].file_stem().unwrap_or_default().to_owned();
        name.push(".wasm");
        let entry = match store.find(&key) {
            Some(entry) => entry,
            // Built apart from the store, whose lock would hold another job past its deadline.
            None => {
                let program = self.session.temporary("program.wasm");
                let warnings = self.build(&inputs, &program)?;
                remove_old_entries(&store);
                store.entry(&key, |folder| {
                    tree::copy(&program, &folder.join(&name))?;
                    Ok(fs::write(folder.join("warnings"), warnings)?)
                })?
            }
        };
        let warnings = fs::read_to_string(entry.join("warnings"))?;
        Ok((entry.join(name), warnings))
    }

    fn compiler(&self, sources: &[PathBuf]) -> Command {
        let mut words = self.checks.flags(&self.arguments.words);
        words.extend(sources.iter().map(OsString::from));
        words.extend(self.arguments.words.iter().cloned());
        words.push("-fno-gnu-inline-asm".into());
        self.driver.command(Language::C, &words)
    }

    fn linking_compiler(&self, sources: &[PathBuf]) -> Result<Command> {
        let mut compiler = self.compiler(sources);
        self.driver.link(&mut compiler, &self.arguments)?;
        Ok(compiler)
    }

    fn command_name(&self) -> &'static str {
        if self.driver.fortran.is_some() {
            "fc"
        } else {
            "cc"
        }
    }

    /// The sources with IR in place of each that is Fortran, or none if one does not compile.
    fn translated(&mut self) -> Result<Option<Vec<PathBuf>>> {
        let Some((flang, flags)) = self
            .driver
            .fortran
            .as_ref()
            .zip(self.arguments.fortran.as_ref())
        else {
            return Ok(Some(self.sources.clone()));
        };
        let mut words = Vec::from_iter(self.sources.iter().map(OsString::from));
        let is_translated = flang.translate(&mut self.session, flags, &self.folder, &mut words);
        // Only now has it looked for modules.
        let opened = fortran::opened_files(&self.session);
        let allowed = opened.and_then(|files| self.allowed(&self.sources, files));
        if is_translated.is_err() || allowed.is_err() {
            self.session.take_messages();
        }
        let is_translated = is_translated?;
        allowed?;
        Ok(is_translated.then(|| words.into_iter().map(PathBuf::from).collect()))
    }

    /// Builds `program` from nothing but `inputs`, and returns the warnings.
    fn build(&mut self, inputs: &[Input], program: &Path) -> Result<String> {
        let sources = self.translated()?;
        let entry = |kind: &str, name: &Path, real: &Path| {
            let (name, real) = (name.to_string_lossy(), real.to_string_lossy());
            json!({"type": kind, "name": name, "external-contents": real})
        };
        let system = self.system_folders();
        let folders = system
            .iter()
            .map(|path| entry("directory-remap", path, path));
        let files = (inputs.iter()).map(|input| entry("file", &input.spelled, &input.real));
        let units = sources
            .iter()
            .flatten()
            .filter(|unit| !self.sources.contains(unit));
        let files = files.chain(units.map(|unit| entry("file", unit, unit)));
        let overlay = json!({
            "version": 0,
            "use-external-names": false,
            "redirecting-with": "redirect-only",
            "roots": files.chain(folders).collect::<Vec<_>>(),
        });
        let overlay_path = self.session.temporary("overlay.json");
        fs::write(&overlay_path, overlay.to_string())?;

        let outcome = match &sources {
            Some(sources) => {
                let mut compiler = self.linking_compiler(sources)?;
                super::quietly(&mut compiler, |compiler| {
                    compiler.arg("-ivfsoverlay").arg(overlay_path);
                });
                compiler.arg("-o").arg(program);
                steps::run(&mut self.session, &self.driver, &self.arguments, compiler)?
            }
            None => Outcome::NotCompiled,
        };
        let messages = printable(&self.session.take_messages());
        let help = match outcome {
            Outcome::Built => return Ok(messages),
            Outcome::NotLinked if self.is_lone_file => format!(
                "\nhelp: if the program has several source files, build it first: `wasmpi {} FILES -o program.wasm`",
                self.command_name()
            ),
            _ => String::new(),
        };
        let names = listed(&self.sources);
        bail!("cannot compile {names}\n{}{help}", messages.trim_end());
    }
}

fn listed(sources: &[PathBuf]) -> String {
    let names: Vec<_> = sources.iter().map(|name| name.to_string_lossy()).collect();
    printable(&names.join(", "))
}

/// `text` without the characters that could control a terminal.
fn printable(text: &str) -> String {
    let is_control = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    text.replace(is_control, "\u{fffd}")
}

/// Housekeeping, which may fail: another job may be doing the same.
fn remove_old_entries(store: &Store) {
    for entry in fs::read_dir(store.folder()).into_iter().flatten().flatten() {
        let modified = entry.metadata().and_then(|metadata| metadata.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > CACHE_LIFETIME)) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
