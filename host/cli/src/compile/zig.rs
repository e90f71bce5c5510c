//! The pinned compiler: the clang, linker and library sources inside a zig release.
//!
//! `zig cc` is not used. It has no 64-bit WASI, turns `assert` off at `-O2`, and adds a sanitizer
//! at `-O0`.

use std::{
    env::consts::{ARCH, OS},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::{
    platform, progress,
    store::{self, Store},
    waiting::run_quietly,
};

pub(super) const VERSION: &str = "0.17.1";

/// What is kept of the package. The rest, five files in six, is for other systems.
const USED: &[&str] = &[
    "zig",
    "LICENSE",
    "lib/c",
    "lib/c.zig",
    "lib/compiler_rt",
    "lib/compiler_rt.zig",
    "lib/include",
    "lib/libc/include/generic-musl",
    "lib/libc/include/wasm-wasi-musl",
    "lib/libc/musl",
    "lib/libc/wasi",
    "lib/libcxx",
    "lib/libcxxabi",
    "lib/libunwind",
    "lib/std",
];

/// An installed zig.
pub(super) struct Zig {
    home: PathBuf,
}

impl Zig {
    /// Its name in the data folder, which machines of several kinds may share.
    pub(super) fn entry_name() -> String {
        format!("zig-{VERSION}-{ARCH}-{OS}")
    }

    /// Downloads zig with pip, which knows the user's mirrors and proxies.
    pub(super) fn install() -> Result<()> {
        let store = Store::data()?;
        store.entry(&Self::entry_name(), |folder| {
            let download = store.workspace()?;
            let mut pip = Command::new("python3");
            pip.args(["-m", "pip", "install", "--only-binary=:all:", "--no-deps"]);
            pip.args(["--no-compile", "--no-user", "--target"]);
            pip.arg(download.path()).arg(format!("ziglang=={VERSION}"));
            progress::while_showing("Downloading the C compiler", || run_quietly(&mut pip))
                .context(
                    "cannot install the C compiler, which takes Python 3, pip and a network; \
                     `wasmpi setup --from FILE` takes none",
                )?;
            for part in USED.iter().map(|part| Path::new("ziglang").join(part)) {
                let kept = folder.join(&part);
                kept.parent().map(fs::create_dir_all).transpose()?;
                fs::rename(download.path().join(&part), kept)
                    .with_context(|| format!("the package has no {}", part.display()))?;
            }
            let linker = r#""${0%/*}/zig" wasm-ld"#;
            Ok(platform::write_forwarding_script(
                &folder.join("ziglang/wasm-ld"),
                linker,
            )?)
        })?;
        Ok(())
    }

    pub(super) fn find() -> Result<Self> {
        let entry = Store::data()?.folder().join(Self::entry_name());
        let home = entry.join("ziglang");
        let is_installed = home.join("zig").try_exists();
        ensure!(
            is_installed.with_context(|| format!("cannot read {}", home.display()))?,
            "no C compiler for WebAssembly is installed\nhelp: run `wasmpi setup`"
        );
        Ok(Self { home })
    }

    /// Looks at each of its thousands of files, which is worth doing only after a failure.
    pub(super) fn ensure_whole(&self) -> Result<()> {
        ensure!(
            self.home.parent().is_some_and(store::is_whole),
            "files of the compiler in {} are lost or damaged\nhelp: run `wasmpi setup`",
            self.home.display()
        );
        Ok(())
    }

    /// One of the programs in zig, such as `clang` or `ar`.
    pub(super) fn tool(&self, name: &str) -> Command {
        let mut command = Command::new(self.home.join("zig"));
        command.arg(name);
        command
    }

    /// Compiles Zig's `source` in `folder` for this machine, with no C library, and returns the object.
    pub(super) fn native_object(
        &self,
        name: &str,
        source: &str,
        folder: &Path,
        flags: &[&str],
    ) -> Result<PathBuf> {
        let file = Path::new(name).with_extension("zig");
        fs::write(folder.join(&file), source)?;
        let mut zig = self.tool("build-obj");
        zig.arg(&file)
            .args(["-target", "native-linux-none", "-mcpu=baseline"]);
        zig.args(["-OReleaseSmall", "-fstrip", "-fsingle-threaded"])
            .args(flags);
        zig.args(["--cache-dir", ".", "--global-cache-dir", "."]);
        run_quietly(zig.current_dir(folder))?;
        Ok(folder.join(file).with_extension("o"))
    }

    /// The linker as a program of its own, which is how clang must be given it.
    pub(super) fn linker(&self) -> PathBuf {
        self.home.join("wasm-ld")
    }

    /// A path among the headers and library sources.
    pub(super) fn source(&self, path: impl AsRef<Path>) -> PathBuf {
        self.home.join("lib").join(path)
    }
}
