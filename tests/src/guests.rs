//! Builds guests into `target/test-guests`, once for all the tests that use them.

use std::{
    fs::{self, File},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, SystemTime},
};

use crate::{Execute, binary, root, target_directory, wasmpi};

/// Our own guests compile without a warning.
const STRICT_FLAGS: &[&str] = &["-O2", "-Wall", "-Wextra", "-Werror"];
/// A first build also makes the compiler's libraries.
const BUILD_TIMEOUT: Duration = Duration::from_secs(900);

/// Compiles `tests/guests/NAME`, a C or C++ file, with warnings as errors.
pub fn guest(name: &str) -> PathBuf {
    compiled(root().join("tests/guests").join(name), STRICT_FLAGS)
}

/// Compiles the file at `path` in the repository as a 32-bit guest, with warnings as errors.
pub fn narrow_guest(path: &str) -> PathBuf {
    compiled(root().join(path), &[STRICT_FLAGS, &["-m32"]].concat())
}

/// Compiles `examples/NAME`, a C or C++ file, with warnings as errors.
pub fn example(name: &str) -> PathBuf {
    compiled(root().join("examples").join(name), STRICT_FLAGS)
}

/// Compiles `text` as a C or C++ file called `name`, with warnings as errors.
pub fn guest_from_source(name: &str, text: &str) -> PathBuf {
    compiled(stored(name, text.as_bytes()), STRICT_FLAGS)
}

/// Assembles a module or component from the WebAssembly text format.
pub fn wat_guest(text: &str) -> PathBuf {
    stored("guest.wasm", &wat::parse_str(text).unwrap())
}

/// Compiles a C or C++ file with just `flags`, and `tests/guests` on the include path.
pub fn compiled(source: impl AsRef<Path>, flags: &[&str]) -> PathBuf {
    let source = source.as_ref();
    let (directory, _lock) = locked_directory((source, flags));
    let stem = directory.join(source.file_name().unwrap());
    let (output, rule) = (stem.with_extension("wasm"), stem.with_extension("d"));
    if !is_fresh(&output, &rule) {
        let is_c = source.extension().is_some_and(|extension| extension == "c");
        let mut compiler = wasmpi();
        compiler.arg(if is_c { "cc" } else { "c++" });
        compiler.arg("-I").arg(root().join("tests/guests"));
        compiler.args(["-MMD", "-MT", "guest", "-MF"]).arg(&rule);
        // Renamed into place, because another test may be running the old file.
        let partial = stem.with_extension("partial.wasm");
        compiler.arg(source).args(flags).arg("-o").arg(&partial);
        compiler.start().finish_within(BUILD_TIMEOUT).assert_ok();
        fs::rename(partial, &output).unwrap();
    }
    output
}

/// Builds the example `name` of the Rust SDK.
pub fn rust_guest(name: &str) -> PathBuf {
    let mut cargo = Command::new(crate::tool("guest-cargo"));
    cargo.args(["build", "--release", "--example", name]);
    let target = target_directory().join("guest");
    cargo.env("CARGO_TARGET_DIR", &target);
    cargo.current_dir(root().join("guest-sdk/rust"));
    cargo.start().finish_within(BUILD_TIMEOUT).assert_ok();
    target.join(format!("wasm32-wasip1/release/examples/{name}.wasm"))
}

/// Whether `output` is newer than the binary and every file in the Makefile `rule`.
fn is_fresh(output: &Path, rule: &Path) -> bool {
    let (Some(built), Ok(rule)) = (modified(output), fs::read_to_string(rule)) else {
        return false;
    };
    let sources = rule.split_whitespace().skip(1).filter(|word| *word != "\\");
    let mut inputs = sources.map(PathBuf::from).chain([binary()]);
    inputs.all(|input| modified(&input).is_some_and(|time| time <= built))
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}

fn stored(name: &str, contents: &[u8]) -> PathBuf {
    let (directory, _lock) = locked_directory((name, contents));
    let path = directory.join(name);
    if !path.exists() {
        fs::write(&path, contents).unwrap();
    }
    path
}

pub(crate) fn hash_of(key: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(key)
}

/// A directory for `key`, which no other thread or process uses while the file is open.
fn locked_directory(key: impl Hash) -> (PathBuf, File) {
    let directory = target_directory().join(format!("test-guests/{:016x}", hash_of(key)));
    fs::create_dir_all(&directory).unwrap();
    let lock = File::create(directory.join("lock")).unwrap();
    lock.lock().unwrap();
    (directory, lock)
}
