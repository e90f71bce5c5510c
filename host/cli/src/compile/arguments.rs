//! Reads a command line that was written for a native compiler: drops the flags that mean nothing
//! for WebAssembly, refuses those that cannot work, and finds out whether it links.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};

use super::Language;

/// In these tables, a pattern that ends in `*` stands for every flag that starts so.
const REFUSED: &[(&str, &str)] = &[
    ("-fopenmp", NO_THREADS),
    ("-fopenmp=*", NO_THREADS),
    ("-qopenmp", NO_THREADS),
    ("-fopenacc", NO_THREADS),
    (
        "-fcommon",
        "WebAssembly has no common symbols; define each global once and declare it `extern` elsewhere",
    ),
    (
        "-shared",
        "a rank is one WebAssembly module; build a static library instead",
    ),
    (
        "-fsanitize=*",
        "there is no sanitizer for WebAssembly; `wasmpi check` finds MPI errors",
    ),
    (
        "-pg",
        "gprof cannot profile WebAssembly; try `wasmpi run --timeline`",
    ),
    ("--coverage", "gcov cannot instrument WebAssembly"),
    ("--showme:*", ONLY_WHOLE_COMMAND),
    ("-showme:*", ONLY_WHOLE_COMMAND),
];
const NO_THREADS: &str = "a rank has one thread; build without it and run more ranks";
const ONLY_WHOLE_COMMAND: &str = "the flags suit no native compiler; -show prints the whole command, and CMake needs the toolchain file from `wasmpi wrappers`";

#[rustfmt::skip]
const DROPPED: &[&str] = &[
    // The processor is chosen when the program runs.
    "-march=*", "-mtune=*", "-mcpu=*", "-m32", "-m64", "-mavx*", "-msse*", "-mssse3", "-mfma",
    "-mfpmath=*", "-mcmodel=*", "-xHost", "-xhost",
    // Only GCC has these.
    "-ftree-vectorizer-verbose=*", "-fopt-info*", "-fprefetch-loop-arrays", "-fexpensive-optimizations",
    // Every program is static and has one thread.
    "-pthread", "-fPIC", "-fpic", "-fPIE", "-fpie", "-pie", "-no-pie", "-rdynamic",
    "-static-libgcc", "-static-libstdc++",
    // These libraries are always linked.
    "-lm", "-lc", "-lpthread", "-lrt", "-ldl", "-lstdc++", "-lc++", "-lmpi", "-lmpich", "-lmpi_cxx", "-lmpicxx",
    // The linker has no dynamic loader to instruct, and searches archives in any order.
    "-Wl,-rpath*", "-Wl,--as-needed", "-Wl,--no-as-needed", "-Wl,--enable-new-dtags", "-Wl,-z,relro",
    "-Wl,-z,now", "-Wl,--start-group", "-Wl,--end-group",
];

#[rustfmt::skip]
const TAKES_NEXT_WORD: &[&str] = &[
    "-o", "-x", "-I", "-L", "-l", "-D", "-U", "-u", "-z", "-MF", "-MT", "-MQ", "-MJ", "-include", "-imacros",
    "-isystem", "-iquote", "-idirafter", "-B", "-Xlinker", "-Xclang", "-Xpreprocessor", "-mllvm", "--param",
];

#[rustfmt::skip]
const DOES_NOT_LINK: &[&str] = &[
    "-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--version", "-dumpversion", "-dumpmachine", "-print-*",
];

/// What `--check` stands for: the macros of `mpi_checked.h`, and the types in DWARF.
pub(super) const CHECK_FLAGS: [&str; 2] = ["-DWASMPI_CHECK", "-g"];

const SHOWS_COMMAND: &[&str] = &[
    "-show",
    "-showme",
    "--showme",
    "-compile-info",
    "-link-info",
];

/// A compiler command line.
#[derive(Debug, Default)]
pub(super) struct Arguments {
    /// What to pass on to clang.
    pub(super) words: Vec<OsString>,
    pub(super) output: PathBuf,
    pub(super) links: bool,
    pub(super) has_cxx_source: bool,
    /// Print the command instead of running it.
    pub(super) only_show: bool,
}

impl Arguments {
    pub(super) fn parse(words: Vec<OsString>) -> Result<Self> {
        let mut parsed = Self {
            output: "a.out".into(),
            ..Self::default()
        };
        let (mut has_input, mut stops_early) = (false, false);
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let flag = word.to_string_lossy().into_owned();
            let is_among = |table: &[&str]| table.iter().any(|pattern| matches(pattern, &flag));
            if let Some((_, reason)) = REFUSED.iter().find(|(pattern, _)| matches(pattern, &flag)) {
                bail!("{flag} cannot work: {reason}");
            }
            if is_among(SHOWS_COMMAND) {
                parsed.only_show = true;
                continue;
            }
            if flag == "--check" {
                parsed.words.extend(CHECK_FLAGS.map(OsString::from));
                continue;
            }
            if is_among(DROPPED) {
                // The folder may follow as a linker flag of its own.
                if flag == "-Wl,-rpath" {
                    words.next();
                }
                continue;
            }
            stops_early |= is_among(DOES_NOT_LINK);
            parsed.words.push(word);
            if is_among(TAKES_NEXT_WORD) {
                let Some(value) = words.next() else {
                    bail!("{flag} needs a value");
                };
                parsed.has_cxx_source |= flag == "-x" && value == "c++";
                if flag == "-o" {
                    parsed.output = value.clone().into();
                }
                parsed.words.push(value);
            } else if let Some(output) = flag.strip_prefix("-o") {
                parsed.output = output.into();
            } else if flag == "-" || flag.starts_with("-l") || !flag.starts_with('-') {
                has_input = true;
                parsed.has_cxx_source |= Language::of(Path::new(&flag)) == Some(Language::Cxx);
            }
        }
        parsed.links = (has_input || parsed.only_show) && !stops_early;
        Ok(parsed)
    }
}

fn matches(pattern: &str, flag: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => flag.starts_with(prefix),
        None => flag == pattern,
    }
}
