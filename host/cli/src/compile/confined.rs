//! Compiles a source file that nobody has vouched for, as `wasmpi run prog.c` does.
//!
//! `#include`, `#embed` and `.incbin` would let such a file read whatever the user can. So the
//! preprocessor first lists what the file asks for, with its output discarded. If all of that is
//! allowed, the compiler then runs on a virtual file system that holds nothing else, and without
//! inline assembly. The result depends only on those files, and is cached by their contents.

use std::{
    ffi::OsString,
    fmt,
    fs::{self, File},
    io::{Read, Seek},
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::{Driver, Language, arguments::CHECK_FLAGS, validate};
use crate::{
    platform::{self, ResourceLimits},
    progress,
    store::{self, Store},
};

const LIMITS: ResourceLimits = ResourceLimits {
    memory_bytes: 4 << 30,
    file_bytes: 256 << 20,
    processor_seconds: 600,
};
const MAX_DIAGNOSTIC_BYTES: u64 = 64 << 10;
const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// A cached program that is this old is removed when another is added.
const CACHE_LIFETIME: Duration = Duration::from_secs(14 * 24 * 3600);
const HEADER_EXTENSIONS: &[&str] = &[
    "h", "H", "hh", "hpp", "hxx", "h++", "inc", "inl", "ipp", "tpp", "def",
];

const UNDESCRIBED: &str = "\
warning: unchecked: the C types of buffers, and the sizes of those that are not from malloc
help: `wasmpi cc --check` shows why the program cannot describe them
";

/// What a compilation may use.
pub(crate) struct Bounds<'a> {
    pub(crate) deadline: Option<Instant>,
    /// Folders in which any file may be read. Otherwise only headers in the source's folder may.
    pub(crate) readable: &'a [PathBuf],
}

/// The deadline passed while compiling.
#[derive(Debug)]
pub(crate) struct TimedOut;

impl fmt::Display for TimedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the time limit passed while compiling")
    }
}

impl std::error::Error for TimedOut {}

/// Compiles `source` and returns the path of the program. Warnings go to standard error. With
/// `check`, the program describes its buffers if it can be built so.
pub(crate) fn to_wasm(source: &Path, bounds: &Bounds<'_>, check: bool) -> Result<PathBuf> {
    let language = Language::of(source).context("it is neither C nor C++")?;
    let metadata =
        fs::metadata(source).with_context(|| format!("cannot read {}", source.display()))?;
    ensure!(metadata.is_file(), "{} is not a file", source.display());
    let mut compilation = Compilation {
        driver: Driver::new(language)?,
        // A name such as `-x.c` or `@x.c` would be taken for flags.
        source: match source.as_os_str().as_encoded_bytes() {
            [b'-' | b'@', ..] => Path::new(".").join(source),
            _ => source.to_owned(),
        },
        workspace: tempfile::tempdir()?,
        bounds,
        check,
    };
    let message = format!("Compiling {}", printable(&source.to_string_lossy()));
    let (program, warnings) = progress::while_showing(&message, || match compilation.cached() {
        Err(error) if check && !error.is::<TimedOut>() => {
            compilation.check = false;
            let (program, warnings) = compilation.cached()?;
            Ok((program, warnings + UNDESCRIBED))
        }
        built => built,
    })?;
    eprint!("{warnings}");
    Ok(program)
}

struct Compilation<'a> {
    driver: Driver,
    source: PathBuf,
    workspace: tempfile::TempDir,
    bounds: &'a Bounds<'a>,
    check: bool,
}

/// A file of the user's, by the path that the compiler opens and by where that leads.
#[derive(Hash)]
struct Input {
    spelled: PathBuf,
    real: PathBuf,
    digest: [u8; 32],
}

impl Compilation<'_> {
    /// The program, and the warnings that compiling it gave.
    fn cached(&self) -> Result<(PathBuf, String)> {
        let inputs = self.inputs()?;
        let command = format!("{:?}", self.compiler(&[]));
        let key = store::key((&self.driver.toolchain, command, &self.source, &inputs));
        let store = Store::cache("programs")?;
        let mut name = self.source.file_stem().unwrap_or_default().to_owned();
        name.push(".wasm");
        // Built apart from the store, whose lock would hold another job past its deadline.
        let entry = store.folder().join(&key);
        if !entry.exists() {
            let program = self.workspace.path().join("program");
            let warnings = self.build(&inputs, &program)?;
            remove_old_entries(&store);
            store.entry(&key, |folder| {
                fs::create_dir(folder)?;
                fs::copy(program, folder.join(&name))?;
                Ok(fs::write(folder.join("warnings"), warnings)?)
            })?;
        }
        Ok((
            entry.join(name),
            fs::read_to_string(entry.join("warnings"))?,
        ))
    }

    fn compiler(&self, flags: &[&str]) -> Command {
        let flags = ["-fno-gnu-inline-asm"].iter().chain(flags);
        let flags = flags.chain(CHECK_FLAGS.iter().filter(|_| self.check));
        let flags: Vec<_> = flags.map(OsString::from).collect();
        self.driver.command(self.driver.language, &flags)
    }

    fn system_folders(&self) -> Vec<PathBuf> {
        let mut folders = self.driver.toolchain.headers(self.driver.language);
        folders.push(self.driver.library.mpi_headers());
        folders.push(self.driver.library.shim_headers());
        folders
    }

    /// The user's files that the source asks for, all of which it may read.
    fn inputs(&self) -> Result<Vec<Input>> {
        let rule = self.workspace.path().join("rule");
        let mut lister = self.compiler(&["-M", "-MG", "-MT", "rule"]);
        lister.arg("-MF").arg(&rule).arg(&self.source);
        // Whatever is wrong with the source, the confined compiler will say so too.
        self.run(&lister)?;
        let rule = fs::read_to_string(rule).unwrap_or_default();

        let system = self.system_folders();
        let is_system = |path: &Path| {
            let climbs = path
                .components()
                .any(|part| part == path::Component::ParentDir);
            !climbs && system.iter().any(|folder| path.starts_with(folder))
        };
        let mut inputs = vec![Input::read(&self.source, self.source.canonicalize()?)?];
        let own_folder = inputs[0].spelled.parent().map(Path::canonicalize);
        let own_folder = own_folder.context("the source has no folder")??;
        let granted = self.bounds.readable.iter().chain(&system);
        let granted: Vec<_> = granted
            .filter_map(|folder| folder.canonicalize().ok())
            .collect();

        for spelled in prerequisites(&rule).filter(|path| !is_system(path)) {
            // The compiler reports a missing file.
            let Ok(real) = spelled.canonicalize() else {
                continue;
            };
            let extension = real.extension().unwrap_or_default();
            let is_header = HEADER_EXTENSIONS.iter().any(|known| extension == *known);
            let is_allowed = real == inputs[0].real
                || is_header && real.starts_with(&own_folder)
                || granted.iter().any(|folder| real.starts_with(folder));
            ensure!(
                is_allowed && real.is_file(),
                "{} may include only headers in its own folder, not {}\n\
                 help: allow a folder with --dir-ro, or build a program that you trust with `wasmpi cc`",
                printable(&self.source.to_string_lossy()),
                printable(&spelled.to_string_lossy()),
            );
            inputs.push(Input::read(&spelled, real)?);
        }
        Ok(inputs)
    }

    /// Builds `program` from nothing but `inputs`, and returns the warnings.
    fn build(&self, inputs: &[Input], program: &Path) -> Result<String> {
        let entry = |kind: &str, name: &Path, real: &Path| {
            let (name, real) = (name.to_string_lossy(), real.to_string_lossy());
            json!({"type": kind, "name": name, "external-contents": real})
        };
        let system = self.system_folders();
        let folders = system
            .iter()
            .map(|path| entry("directory-remap", path, path));
        let files = (inputs.iter()).map(|input| entry("file", &input.spelled, &input.real));
        let overlay = json!({
            "version": 0,
            "use-external-names": false,
            "redirecting-with": "redirect-only",
            "roots": files.chain(folders).collect::<Vec<_>>(),
        });
        let overlay_path = self.workspace.path().join("overlay.json");
        fs::write(&overlay_path, overlay.to_string())?;

        let object = self.workspace.path().join("program.o");
        let mut compiler = self.compiler(&["-c"]);
        compiler.arg("-ivfsoverlay").arg(overlay_path);
        compiler.arg(&self.source).arg("-o").arg(&object);
        let mut linker = self.driver.toolchain.command(self.driver.language);
        linker.arg(object).arg("-o").arg(program);
        self.driver.link(&mut linker)?;

        let mut diagnostics = String::new();
        let several_files = "\nhelp: if the program has several source files, build it first: `wasmpi cc a.c b.c -o program.wasm`";
        for (step, help) in [(compiler, ""), (linker, several_files)] {
            let (succeeded, text) = self.run(&step)?;
            diagnostics += &text;
            if !succeeded {
                let source = printable(&self.source.to_string_lossy());
                bail!("cannot compile {source}\n{}{help}", diagnostics.trim_end());
            }
        }
        validate(program)?;
        Ok(diagnostics)
    }

    /// Runs one step within the bounds. Returns whether it succeeded, and what it said.
    fn run(&self, command: &Command) -> Result<(bool, String)> {
        let mut log = tempfile::tempfile()?;
        let mut child = platform::limited(command, &LIMITS)
            // Clang would otherwise save the source of a crash in the temporary folder.
            .env("TMPDIR", self.workspace.path())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log.try_clone()?)
            .spawn()
            .context("cannot run the compiler")?;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if self
                .bounds
                .deadline
                .is_some_and(|end| Instant::now() >= end)
            {
                child.kill()?;
                child.wait()?;
                bail!(TimedOut);
            }
            thread::sleep(POLL_INTERVAL);
        };
        let mut bytes = Vec::new();
        log.rewind()?;
        log.take(MAX_DIAGNOSTIC_BYTES).read_to_end(&mut bytes)?;
        let mut text = printable(&String::from_utf8_lossy(&bytes));
        if status.code().is_none() {
            text += &format!(
                "the compiler was stopped ({status}); it may use {} GiB of memory, {} MiB a file and {} s",
                LIMITS.memory_bytes >> 30,
                LIMITS.file_bytes >> 20,
                LIMITS.processor_seconds
            );
        }
        Ok((status.success(), text))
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
