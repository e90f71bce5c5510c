//! Reads a command line that was written for a native compiler: drops the flags that mean nothing
//! for WebAssembly, refuses those that cannot work, and finds out whether it links.

use std::{ffi::OsString, path::Path};

use anyhow::{Result, bail};

use super::{Language, checking::Checks, fortran, target::Target};

/// In these tables, a pattern that ends in `*` stands for every flag that starts so.
const REFUSED: &[(&str, &str)] = &[
    ("-fopenacc", "there is no accelerator in WebAssembly"),
    (
        "-fopenmp-targets=*",
        "there is no accelerator in WebAssembly",
    ),
    (
        "-fsanitize=*",
        "there is no sanitizer for WebAssembly; `wasmpi check` finds errors in the use of memory and of MPI",
    ),
    (
        "-pg",
        "gprof cannot profile WebAssembly; try `wasmpi run --timeline`",
    ),
    ("--coverage", NO_COUNTERS),
    ("-fprofile-arcs", NO_COUNTERS),
    ("-fprofile-generate*", NO_COUNTERS),
];
const NO_COUNTERS: &str = "there is no library that counts branches in WebAssembly";

/// Flags that clang knows by another name.
const RESPELLED: &[(&str, &str)] = &[
    ("-fopenmp=*", "-fopenmp"),
    ("-qopenmp", "-fopenmp"),
    ("-ftree-vectorize", "-fvectorize"),
    ("-fno-tree-vectorize", "-fno-vectorize"),
    ("-ftree-slp-vectorize", "-fslp-vectorize"),
    ("-fno-tree-slp-vectorize", "-fno-slp-vectorize"),
    // GCC takes a number of jobs.
    ("-flto=*", "-flto"),
];

/// What Open MPI's wrapper is asked, by Meson for one. Ours needs no flags and another compiler
/// cannot be given any, so the answer is one that only ours takes.
const ANSWERS: &[(&str, &str)] = &[
    (
        "-showme:version",
        concat!("wasmpi ", env!("CARGO_PKG_VERSION")),
    ),
    ("-showme:compile", ONLY_OUR_COMPILER),
    ("-showme:link", ONLY_OUR_COMPILER),
    ("-showme:*", ""),
];
const ONLY_OUR_COMPILER: &str = "-fneeds-wasmpi-as-the-compiler";

/// With their opposites, which start with `-fno-` or `-mno-`.
#[rustfmt::skip]
const DROPPED: &[&str] = &[
    ONLY_OUR_COMPILER,
    // The processor is chosen when the program runs.
    "-march=*", "-mtune=*", "-mcpu=*", "-mavx*", "-msse*", "-mssse3", "-mmmx", "-mfma*", "-mfused-madd", "-mbmi*",
    "-mpopcnt", "-mlzcnt", "-mabm", "-madx", "-mmovbe", "-mcx16", "-mcrc32", "-maes", "-msha", "-mpclmul", "-mf16c",
    "-mprefer-*", "-mfpmath=*", "-mcmodel=*", "-xHost", "-xhost", "-fcf-protection*", "-fstack-clash-protection",
    // These steer GCC's optimiser, or make it report. None changes what a valid program does.
    "-ftree-*", "-fipa-*", "-floop-*", "-fgraphite*", "-fgcse*", "-fcse-*", "-fira-*", "-fsched*", "-fsel-sched-*",
    "-fselective-scheduling*", "-fmodulo-sched*", "-freorder-*", "-frerun-*", "-fmove-loop-*", "-fsplit-loops",
    "-fsplit-paths", "-fsplit-ivs-in-unroller", "-fsplit-wide-types", "-fif-conversion*", "-fpeephole*", "-fshrink-wrap*",
    "-fvect-cost-model*", "-fsimd-cost-model=*", "-fvar-tracking*", "-flifetime-dse*", "-fargument-noalias*",
    "-faggressive-loop-optimizations", "-fallow-store-data-races", "-fcode-hoisting", "-fcrossjumping", "-fdce", "-fdse",
    "-fearly-inlining", "-fpartial-inlining", "-findirect-inlining", "-fexpensive-optimizations", "-fforward-propagate",
    "-fguess-branch-probability", "-fpredictive-commoning", "-fprefetch-loop-arrays", "-fstore-merging", "-fthread-jumps",
    "-fversion-loops-for-strides", "-fdevirtualize*", "-fopt-info*", "-fdump-tree-*", "-fdump-ipa-*", "-fdump-rtl-*",
    // Every program is static and has one thread.
    "-pthread", "-fPIC", "-fpic", "-fPIE", "-fpie", "-pie", "-no-pie", "-rdynamic",
    "-static-libgcc", "-static-libstdc++",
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

/// A C compiler is given one of these to link objects that are Fortran.
#[rustfmt::skip]
pub(super) const FORTRAN_LIBRARIES: &[&str] = &[
    "gfortran", "flang_rt.runtime", "mpifort", "mpichfort", "mpi_mpifh", "mpi_usempif08", "mpi_usempi_ignore_tkr",
];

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
    pub(super) target: Target,
    pub(super) links: bool,
    /// `-shared` or `-r`, which makes an archive, since a rank is one module.
    pub(super) makes_library: bool,
    pub(super) has_cxx: bool,
    /// What is for flang, if any of the program is Fortran.
    pub(super) fortran: Option<fortran::Flags>,
    /// What to print instead of compiling.
    pub(super) answer: Option<&'static str>,
    /// Print the command instead of running it.
    pub(super) only_show: bool,
}

impl Arguments {
    /// `is_fortran` tells that the words are for a Fortran compiler, whatever files they name.
    pub(super) fn parse(mut words: Vec<OsString>, is_fortran: bool) -> Result<Self> {
        let mut parsed = Self::default();
        let names_library = |word: &OsString| {
            let name = word.to_str().and_then(|word| word.strip_prefix("-l"));
            name.is_some_and(|name| FORTRAN_LIBRARIES.contains(&name))
        };
        if is_fortran || fortran::sources_among(&words).next().is_some() {
            parsed.fortran = Some(fortran::Flags::take(&mut words)?);
        } else if words.iter().any(names_library) {
            parsed.fortran = Some(fortran::Flags::default());
        }
        let (mut has_input, mut stops_early, mut is_checked) = (false, false, false);
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let flag = word.to_string_lossy().into_owned();
            let is_among = |table: &[&str]| is_among(table, &flag);
            if let Some(reason) = look_up(REFUSED, &flag) {
                bail!("{flag} cannot work: {reason}");
            }
            stops_early |= is_among(DOES_NOT_LINK);
            match flag.as_str() {
                "-m32" => parsed.target = Target::Wasm32,
                "-m64" => parsed.target = Target::Wasm64,
                "-shared" | "-r" => parsed.makes_library = true,
                "--check" => is_checked = true,
                _ if is_among(SHOWS_COMMAND) => parsed.only_show = true,
                _ if let Some(name) = look_up(RESPELLED, &flag) => parsed.words.push(name.into()),
                _ if is_dropped(&flag) => {}
                _ if let Some(answer) = look_up(ANSWERS, &flag.replacen("--", "-", 1)) => {
                    parsed.answer = Some(answer);
                }
                _ if is_among(TAKES_NEXT_WORD) => {
                    let Some(value) = words.next() else {
                        bail!("{flag} needs a value");
                    };
                    parsed.has_cxx |=
                        is_among(&["-x", "-l"]) && names_cxx(&value.to_string_lossy());
                    has_input |= is_among(&["-l", "-Xlinker"]);
                    parsed.words.extend([word, value]);
                }
                _ => {
                    let is_file = !flag.starts_with('-');
                    has_input |= is_file || is_among(&["-", "-l*", "-Wl,*"]);
                    parsed.has_cxx |= is_among(&["-x*", "-l*"]) && names_cxx(&flag[2..]);
                    parsed.has_cxx |=
                        is_file && Language::of(Path::new(&flag)) == Some(Language::Cxx);
                    parsed.words.push(word);
                }
            }
        }
        if is_checked {
            parsed.words.splice(..0, Checks::All.flags(&parsed.words));
        }
        parsed.links = (has_input || parsed.only_show) && !stops_early;
        Ok(parsed)
    }
}

/// The indices of the `words` that are neither a flag nor its value.
pub(super) fn files(words: &[OsString]) -> impl Iterator<Item = usize> {
    let is_value =
        |index: usize| index > 0 && TAKES_NEXT_WORD.iter().any(|flag| words[index - 1] == *flag);
    (0..words.len()).filter(move |&index| {
        !words[index].as_encoded_bytes().starts_with(b"-") && !is_value(index)
    })
}

fn is_dropped(flag: &str) -> bool {
    let opposite = |kind| {
        Some(format!(
            "{kind}{}",
            flag.strip_prefix(kind)?.strip_prefix("no-")?
        ))
    };
    let positive = opposite("-f").or(opposite("-m"));
    is_among(DROPPED, positive.as_deref().unwrap_or(flag))
}

/// Whether a language or a library is that of C++.
fn names_cxx(name: &str) -> bool {
    is_among(&["c++*", "stdc++"], name)
}

pub(super) fn is_among(table: &[&str], flag: &str) -> bool {
    table.iter().any(|pattern| matches(pattern, flag))
}

pub(super) fn look_up(table: &[(&str, &'static str)], flag: &str) -> Option<&'static str> {
    let (_, value) = table.iter().find(|(pattern, _)| matches(pattern, flag))?;
    Some(value)
}

pub(super) fn matches(pattern: &str, flag: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => flag.starts_with(prefix),
        None => flag == pattern,
    }
}
