//! The compiler in use: a clang, its headers, and the system libraries that it links.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};

use super::{Language, run_step, zig::Zig};
use crate::{
    platform,
    store::{self, Store},
};

/// The features are spelled out so that every compiler version makes the same kind of module.
/// Relaxed SIMD is left out: its results differ between processors.
const TARGET_FLAGS: &[&str] = &[
    "-mcpu=mvp",
    "-msimd128",
    "-mbulk-memory",
    "-mmutable-globals",
    "-mnontrapping-fptoint",
    "-msign-ext",
    "-D_WASI_EMULATED_GETPID",
    "-D_WASI_EMULATED_MMAN",
    "-D_WASI_EMULATED_PROCESS_CLOCKS",
    "-D_WASI_EMULATED_SIGNAL",
];

/// The parts of wasi-libc that it keeps out of `libc.a`.
const OPTIONAL_LIBRARIES: &[&str] = &[
    "-lc-printscan-long-double",
    "-lwasi-emulated-mman",
    "-lwasi-emulated-process-clocks",
    "-lwasi-emulated-signal",
];

/// A distribution's clang searches these too, and would find the headers of the host's C library.
const HOST_HEADERS: &[&str] = &["/usr/include", "/usr/local/include"];

/// The value of `WASMPI_CC`, which replaces the pinned compiler.
pub(super) fn chosen_compiler() -> Option<String> {
    env::var("WASMPI_CC").ok().filter(|value| !value.is_empty())
}

#[derive(Hash)]
pub(super) enum Toolchain {
    Zig(Zig),
    Clang(Clang),
}

impl Toolchain {
    pub(super) fn find() -> Result<Self> {
        match chosen_compiler() {
            Some(line) => Clang::probe(&line)
                .map(Self::Clang)
                .with_context(|| format!("WASMPI_CC={line} is not a clang for WASI")),
            None => Zig::find().map(Self::Zig),
        }
    }

    /// The compiler, set to build for wasmpi, with no header in sight.
    pub(super) fn command(&self, language: Language) -> Command {
        let mut command = match self {
            Self::Zig(zig) => zig.clang(),
            Self::Clang(clang) => Command::new(&clang.program),
        };
        if language == Language::Cxx {
            command.arg("--driver-mode=g++");
        }
        super::quietly(&mut command, |command| {
            command.args(TARGET_FLAGS).arg("-nostdinc");
            if let Self::Clang(clang) = self {
                command.args(&clang.flags);
            }
        });
        command
    }

    /// The folders of system headers, in search order.
    pub(super) fn headers(&self, language: Language) -> Vec<PathBuf> {
        match (self, language) {
            (Self::Zig(zig), _) => zig.headers(language),
            (Self::Clang(clang), Language::C) => clang.c_headers.clone(),
            (Self::Clang(clang), Language::Cxx) => clang.cxx_headers.clone(),
        }
    }

    /// The flags that find and configure the system headers.
    pub(super) fn header_flags(&self, language: Language) -> Vec<OsString> {
        let folders = self.headers(language).into_iter();
        let mut flags: Vec<_> = folders
            .flat_map(|folder| ["-isystem".into(), folder.into()])
            .collect();
        if let (Self::Zig(_), Language::Cxx) = (self, language) {
            flags.extend(Zig::CXX_CONFIGURATION.iter().map(OsString::from));
        }
        flags
    }

    /// The flags that link the system libraries, which are built if they are missing.
    pub(super) fn link_flags(&self, language: Language) -> Result<Vec<OsString>> {
        let mut flags = match self {
            Self::Zig(zig) => zig.link_flags(language)?,
            Self::Clang(_) => {
                let cxx = ["-lc++", "-lc++abi"].iter();
                let cxx = cxx.filter(|_| language == Language::Cxx);
                let flags = ["-nostartfiles"]
                    .iter()
                    .chain(cxx)
                    .chain(OPTIONAL_LIBRARIES);
                flags.map(OsString::from).collect()
            }
        };
        // Clang would run any wasm-opt on the PATH, which loses the line tables.
        // `--no-wasm-opt` would do, but with it clang 19 does not link at all.
        let tools = Store::cache("c")?.entry("no-wasm-opt", |folder| {
            fs::create_dir(folder)?;
            Ok(platform::write_forwarding_script(
                &folder.join("wasm-opt"),
                "true",
            )?)
        })?;
        flags.extend(["-B".into(), tools.into()]);
        Ok(flags)
    }
}

/// A clang with a WASI sysroot of its own, such as Debian's or wasi-sdk.
#[derive(Hash)]
pub(super) struct Clang {
    program: PathBuf,
    flags: Vec<String>,
    /// Tells this compiler from one that replaces it.
    identity: String,
    c_headers: Vec<PathBuf>,
    cxx_headers: Vec<PathBuf>,
}

impl Clang {
    fn probe(line: &str) -> Result<Self> {
        let words = shlex::split(line).unwrap_or_default();
        let Some((program, flags)) = words.split_first() else {
            bail!("it is not a command");
        };
        // Distributions keep their sysroot under the target's old name. `flags` may give another.
        let flags = &[&["--target=wasm32-wasi".to_owned()], flags].concat();
        let program = which::which(program).with_context(|| format!("cannot find {program}"))?;
        let identity = store::key((&program, flags, fs::metadata(&program)?.modified()?));
        let headers = |language: &str| {
            let name = format!("{identity}-{language}.headers");
            let list = Store::cache("c")?.entry(&name, |list| {
                Ok(fs::write(list, search_path(&program, flags, language)?)?)
            })?;
            anyhow::Ok(
                fs::read_to_string(list)?
                    .lines()
                    .map(PathBuf::from)
                    .collect(),
            )
        };
        Ok(Self {
            c_headers: headers("c")?,
            cxx_headers: headers("c++")?,
            flags: flags.to_vec(),
            program,
            identity,
        })
    }
}

/// Asks a compiler where it looks for headers, one folder a line.
fn search_path(program: &Path, flags: &[String], language: &str) -> Result<String> {
    let mut command = Command::new(program);
    command.args(TARGET_FLAGS).args(flags);
    let output = run_step(command.args(["-E", "-v", "-x", language, "-"]))?;
    let report = String::from_utf8_lossy(&output.stderr);
    let folders: Vec<_> = report
        .lines()
        .skip_while(|line| !line.starts_with("#include <"))
        .skip(1)
        .map_while(|line| line.strip_prefix(' '))
        .filter(|folder| !HOST_HEADERS.contains(folder))
        .collect();
    ensure!(
        folders
            .iter()
            .any(|folder| Path::new(folder).join("wasi/api.h").exists()),
        "it finds no wasi-libc; install that, or add --sysroot or --target=wasm32-wasip1"
    );
    Ok(folders.join("\n"))
}
