//! The pinned compiler: the clang, linker and library sources inside a zig release.
//!
//! `zig cc` itself only builds the system libraries, once. It is not a plain C compiler: it turns
//! `assert` off at `-O2`, adds a sanitizer at `-O0`, and builds its libraries again for each mode.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::{Language, run_step};
use crate::{platform, progress, store::Store};

const VERSION: &str = "0.17.1";
/// The features of `toolchain::TARGET_FLAGS`, in zig's spelling.
const PROCESSOR: &str = "mvp+simd128+bulk_memory+mutable_globals+nontrapping_fptoint+sign_ext";

const C_HEADERS: &[&str] = &[
    "include",
    "libc/include/wasm-wasi-musl",
    "libc/include/generic-musl",
];
const CXX_HEADERS: &[&str] = &["libcxx/include", "libcxxabi/include"];
const C_LIBRARIES: &[&str] = &["libc.a", "libzigc.a", "libcompiler_rt.a"];
const CXX_LIBRARIES: &[&str] = &["libc++.a", "libc++abi.a"];

fn store() -> Result<Store> {
    Store::data(&format!("zig-{VERSION}"))
}

/// Downloads zig with pip, which knows the user's mirrors and proxies.
pub(super) fn install() -> Result<()> {
    store()?.entry("package", |folder| {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--only-binary=:all:", "--no-deps"]);
        pip.args(["--no-compile", "--no-user", "--target"])
            .arg(folder);
        pip.arg(format!("ziglang=={VERSION}"));
        progress::while_showing("Downloading the C compiler", || run_step(&mut pip))
            .context("cannot install the C compiler, which takes Python 3 and pip")?;
        Ok(())
    })?;
    Ok(())
}

/// An installed zig.
#[derive(Hash)]
pub(super) struct Zig {
    home: PathBuf,
}

impl Zig {
    /// How zig configures libc++, which has no `__config_site` there.
    pub(super) const CXX_CONFIGURATION: &[&str] = &[
        "-D_LIBCPP_ABI_VERSION=1",
        "-D_LIBCPP_ABI_NAMESPACE=__1",
        "-D_LIBCPP_ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
        "-D_LIBCPP_DISABLE_VISIBILITY_ANNOTATIONS",
        "-D_LIBCPP_HARDENING_MODE_DEFAULT=_LIBCPP_HARDENING_MODE_NONE",
        "-D_LIBCPP_HAS_FILESYSTEM=0",
        "-D_LIBCPP_HAS_LOCALIZATION",
        "-D_LIBCPP_HAS_MONOTONIC_CLOCK",
        "-D_LIBCPP_HAS_MUSL_LIBC",
        "-D_LIBCPP_HAS_NO_STD_MODULES",
        "-D_LIBCPP_HAS_RANDOM_DEVICE",
        "-D_LIBCPP_HAS_TERMINAL",
        "-D_LIBCPP_HAS_THREADS=0",
        "-D_LIBCPP_HAS_UNICODE",
        "-D_LIBCPP_HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0",
        "-D_LIBCPP_HAS_WIDE_CHARACTERS",
        "-D_LIBCPP_PSTL_BACKEND_SERIAL",
        "-D_LIBCXXABI_DISABLE_VISIBILITY_ANNOTATIONS",
    ];

    pub(super) fn find() -> Result<Self> {
        let home = store()?.folder().join("package/ziglang");
        ensure!(
            home.exists(),
            "no C compiler for WebAssembly is installed\nhelp: run `wasmpi setup`"
        );
        Ok(Self { home })
    }

    pub(super) fn clang(&self) -> Command {
        let mut command = Command::new(self.home.join("zig"));
        command.args(["clang", "--target=wasm32-wasip1"]);
        command
    }

    pub(super) fn headers(&self, language: Language) -> Vec<PathBuf> {
        let cxx = CXX_HEADERS.iter().filter(|_| language == Language::Cxx);
        let folders = cxx.chain(C_HEADERS);
        folders
            .map(|folder| self.home.join("lib").join(folder))
            .collect()
    }

    pub(super) fn link_flags(&self, language: Language) -> Result<Vec<OsString>> {
        let linker = store()?.entry("wasm-ld", |script| {
            let zig = r#""${0%/*}/package/ziglang/zig" wasm-ld"#;
            Ok(platform::write_forwarding_script(script, zig)?)
        })?;
        let mut use_linker = OsString::from("-fuse-ld=");
        use_linker.push(linker);
        let mut libraries = self.libraries(Language::C)?;
        if language == Language::Cxx {
            libraries.extend(self.libraries(Language::Cxx)?);
        }
        let libraries = libraries
            .into_iter()
            .flat_map(|library| ["-Xlinker".into(), library.into()]);
        Ok([use_linker, "-nostdlib".into()]
            .into_iter()
            .chain(libraries)
            .collect())
    }

    fn libraries(&self, language: Language) -> Result<Vec<PathBuf>> {
        let (driver, names) = match language {
            Language::C => ("cc", C_LIBRARIES),
            Language::Cxx => ("c++", CXX_LIBRARIES),
        };
        let folder = store()?.entry(&format!("lib{driver}"), |folder| {
            let message = format!("Building the {} standard library, once", language.name());
            progress::while_showing(&message, || self.build_libraries(driver, names, folder))
        })?;
        Ok(names.iter().map(|name| folder.join(name)).collect())
    }

    /// Has zig link an empty program, and keeps the libraries that it builds for that.
    fn build_libraries(&self, driver: &str, names: &[&str], folder: &Path) -> Result<()> {
        let work = folder.with_extension("work");
        fs::create_dir(folder)?;
        fs::create_dir(&work)?;
        fs::write(work.join("empty.c"), "int main(void) { return 0; }\n")?;
        let mut zig = Command::new(self.home.join("zig"));
        zig.args([driver, "-target", "wasm32-wasi", "-O2", "-s", "empty.c"]);
        zig.arg(format!("-mcpu={PROCESSOR}")).current_dir(&work);
        zig.env("ZIG_GLOBAL_CACHE_DIR", &work);
        run_step(zig.env("ZIG_LOCAL_CACHE_DIR", &work))?;

        let outputs = fs::read_dir(work.join("o"))?.collect::<Result<Vec<_>, _>>()?;
        for name in names {
            let mut candidates = outputs.iter().map(|output| output.path().join(name));
            let built = candidates.find(|path| path.exists());
            let built = built.with_context(|| format!("zig did not build {name}"))?;
            fs::rename(built, folder.join(name))?;
        }
        Ok(())
    }
}
