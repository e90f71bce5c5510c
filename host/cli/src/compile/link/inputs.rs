//! Reads a native linker's arguments: drops what has no meaning for one static module, and finds
//! the libraries.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail, ensure};
use wasmpi_runtime::NULL_GUARD;

use crate::compile::{
    arguments::{FORTRAN_LIBRARIES, is_among},
    steps::Step,
};

/// Libraries that every program has.
#[rustfmt::skip]
const BUILT_IN: &[&str] = &[
    "c", "m", "mvec", "pthread", "rt", "dl", "util", "atomic", "gcc", "gcc_s", "gcc_eh", "nsl", "stdc++", "stdc++fs",
    "c++", "c++abi", "gomp", "omp", "iomp5", "mpi", "mpich", "mpi_cxx", "mpicxx",
];

/// In these tables a flag has one dash, as it may for the linker. There is no dynamic loader to
/// instruct, and archives are searched in any order.
#[rustfmt::skip]
const DROPPED: &[&str] = &[
    "-as-needed", "-no-as-needed", "-enable-new-dtags", "-disable-new-dtags", "-start-group", "-end-group", "-(", "-)",
    "-no-undefined", "-allow-shlib-undefined", "-no-allow-shlib-undefined", "-copy-dt-needed-entries", "-E",
    "-export-dynamic", "-Bsymbolic*", "-Bstatic", "-Bdynamic", "-hash-style=*", "-sort-common", "-warn-common", "-relax",
    "-no-relax", "-push-state", "-pop-state", "-exclude-libs=*", "-rpath=*", "-rpath-link=*", "-soname=*",
    "-version-script=*", "-dynamic-list=*", "-unresolved-symbols=ignore-in-shared-libs", "-eh-frame-hdr",
    "-no-keep-memory",
];
#[rustfmt::skip]
const DROPPED_WITH_VALUE: &[&str] = &[
    "-rpath", "-rpath-link", "-R", "-soname", "-h", "-version-script", "-dynamic-list", "-retain-symbols-file",
    "-exclude-libs",
];
const TAKES_VALUE: &[&str] = &["-m", "-o", "-z", "-u", "-e", "-Map", "-mllvm", "-wrap"];
const STACK_SIZE: &str = "stack-size=";
const QUESTIONS: &[&str] = &["--version", "-V", "--help"];

/// The step that clang has `planned`, as this linker takes it.
pub(super) fn translate(planned: Step) -> Result<Step> {
    let is_search_folder = |word: &&OsString| word.as_encoded_bytes().starts_with(b"-L");
    let folders = planned.0.iter().filter(is_search_folder);
    let folders: Vec<_> = folders.map(|word| after_flag(word)).collect();
    let mut words = planned.0.into_iter();
    let mut translated: Vec<_> = words.next().into_iter().collect();
    while let Some(word) = words.next() {
        let flag = word.to_string_lossy().replacen("--", "-", 1);
        if is_among(DROPPED_WITH_VALUE, &flag) {
            words.next();
        } else if is_among(TAKES_VALUE, &flag) {
            let value = words.next().unwrap_or_default();
            // The user's size comes before ours, and the linker would take the last.
            let is_size =
                |word: &OsString| word.as_encoded_bytes().starts_with(STACK_SIZE.as_bytes());
            if flag != "-z" {
                translated.extend([word, value]);
            } else if is_size(&value) && !translated.iter().any(is_size) {
                translated.extend([word, with_null_guard(&value.to_string_lossy())?]);
            }
        } else if word.as_encoded_bytes().starts_with(b"-l") {
            translated.extend(find_library(&flag[2..], &folders)?.map(OsString::from));
        } else if !flag.starts_with('-') && is_native(Path::new(&word)) {
            // CMake names by its path a library that it has found.
            let name = Path::new(&word).file_name().unwrap_or_default();
            let name = name.to_string_lossy();
            let stem = name
                .strip_prefix("lib")
                .and_then(|rest| rest.split('.').next());
            ensure!(
                stem.is_some_and(|stem| BUILT_IN.contains(&stem)),
                "{} is native code\nhelp: build it from its source with wasmpi's compiler",
                word.display()
            );
        } else if !is_among(DROPPED, &flag) {
            translated.push(word);
        }
    }
    Ok(Step(translated))
}

/// The stack reaches down to address 0, so its lowest part is the guard.
fn with_null_guard(setting: &str) -> Result<OsString> {
    let size = &setting[STACK_SIZE.len()..];
    let bytes = match size.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => size.parse(),
    };
    let bytes = bytes.map_err(|_| anyhow!("-z {setting} is not a number of bytes below 4 GiB"))?;
    Ok(format!("{STACK_SIZE}{}", u64::from(bytes) + NULL_GUARD).into())
}

/// Whether the linker is only to describe itself.
pub(super) fn only_asks(step: &Step) -> bool {
    QUESTIONS.iter().any(|flag| step.has(flag))
}

/// The objects and libraries of a translated step.
pub(super) fn files(step: &Step) -> impl Iterator<Item = &OsString> {
    let is_file = |pair: &&[OsString]| {
        let flag = pair[0].to_string_lossy().replacen("--", "-", 1);
        !is_among(TAKES_VALUE, &flag) && !pair[1].as_encoded_bytes().starts_with(b"-")
    };
    step.0.windows(2).filter(is_file).map(|pair| &pair[1])
}

fn after_flag(word: &OsStr) -> PathBuf {
    crate::platform::os_string(word.as_encoded_bytes()[2..].to_vec()).into()
}

/// The file that `-lNAME` stands for, unless every program has that library.
fn find_library(name: &str, folders: &[PathBuf]) -> Result<Option<PathBuf>> {
    if BUILT_IN.contains(&name) || FORTRAN_LIBRARIES.contains(&name) {
        return Ok(None);
    }
    let files = match name.strip_prefix(':') {
        Some(file) => vec![file.to_owned()],
        None => vec![format!("lib{name}.a"), format!("lib{name}.so")],
    };
    let in_folder = |folder| files.iter().map(move |file| Path::join(folder, file));
    let mut candidates = folders.iter().map(PathBuf::as_path).flat_map(in_folder);
    match candidates.find(|path| path.is_file() && !is_native(path)) {
        Some(path) => Ok(Some(path)),
        None => bail!(
            "cannot find -l{name}\n\
             help: a native library cannot be linked; build it with wasmpi's compiler, and name its folder with -L"
        ),
    }
}

/// Whether a file is an ELF file, or a script of GNU's linker as glibc has them.
fn is_native(path: &Path) -> bool {
    let mut start = [0; 4];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    // The linker says what is wrong with a file that cannot be read.
    read.is_ok() && matches!(&start, b"\x7fELF" | b"/* G")
}
