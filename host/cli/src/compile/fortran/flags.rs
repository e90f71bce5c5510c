//! Reads a command line that was written for gfortran or flang: parts the flags for the front end
//! from those for clang, and refuses those that would change a program's meaning and cannot work.

use std::ffi::OsString;

use anyhow::{Result, bail};

use super::flang::Flang;
use crate::compile::arguments::{is_among, look_up};

#[rustfmt::skip]
const REFUSED: &[(&str, &str)] = &[
    ("-fcoarray=*", "there are no coarrays"), ("-fcoarray", "there are no coarrays"),
    ("-freal-*", OTHER_KINDS), ("-finteger-4-*", OTHER_KINDS), ("-fdefault-real-1*", OTHER_KINDS),
    ("-finit-local-zero", NO_VALUES), ("-finit-real=zero", NO_VALUES), ("-finit-integer=0", NO_VALUES),
    ("-ff2c", OTHER_CALLS), ("-fsecond-underscore", OTHER_CALLS), ("-fno-underscoring", OTHER_CALLS),
    ("-M", NO_RULES), ("-MM", NO_RULES),
    ("-fpack-derived", "flang has one layout for derived types"),
    ("-frecord-marker=8", "the markers of records have 4 bytes"),
];
const OTHER_KINDS: &str =
    "flang has only -fdefault-real-8, -fdefault-double-8 and -fdefault-integer-8";
const NO_RULES: &str = "flang writes no rules for make";
const NO_VALUES: &str =
    "flang gives local variables no value; -fno-automatic makes them static, and so zero";
const OTHER_CALLS: &str =
    "every external name has one underscore, and is called as gfortran does by default";

/// They find bugs, and change no correct program.
const UNCHECKED: &[&str] = &["-fcheck=*", "-fbounds-check", "-ffpe-trap=*", "-finit-*"];

/// flang does what these ask in any case, or they concern only gfortran's messages and optimiser.
#[rustfmt::skip]
const DROPPED: &[&str] = &[
    "-std=*", "-pedantic*", "-fallow-argument-mismatch", "-fallow-invalid-boz", "-ffree-line-length*", "-fcray-pointer",
    "-fdollar-ok", "-fdec*", "-frange-check", "-fno-range-check", "-fbacktrace", "-fno-backtrace", "-frecursive",
    "-fautomatic", "-fno-second-underscore", "-funderscoring", "-fno-f2c", "-fmax-errors=*", "-fmax-stack-var-size=*",
    "-fstack-arrays", "-fno-stack-arrays", "-fprotect-parens", "-fno-protect-parens", "-ffrontend-*", "-fno-frontend-*",
    "-finline-matmul-limit=*", "-fexternal-blas", "-fall-intrinsics", "-ffpe-summary=*", "-frecord-marker=4",
    "-fno-align-commons", "-falign-commons", "-fno-backslash", "-static-libgfortran", "-static-libquadmath", "-lquadmath",
    "-fcoarray=none", "-fpreprocessed", "-fsign-zero", "-fno-sign-zero",
];

#[rustfmt::skip]
const FOR_FRONT_END: &[&str] = &[
    "-cpp", "-nocpp", "-ffixed-form", "-ffree-form", "-ffixed-line-length=*", "-fimplicit-none", "-fbackslash",
    "-fdefault-*", "-fno-automatic", "-fconvert=*", "-fd-lines-as-*", "-frealloc-lhs", "-fno-realloc-lhs", "-J*",
    "-flarge-sizes", "-flogical-abbreviations", "-fxor-operator", "-fsave-main-program",
];
/// Flags that a C file in the same command needs too.
#[rustfmt::skip]
const FOR_BOTH: &[&str] = &["-I*", "-D*", "-U*", "-w", "-fopenmp", "-ffast-math", "-fwrapv", "-P", "-dM"];
const TAKES_NEXT_WORD: &[&str] = &[
    "-I",
    "-D",
    "-U",
    "-J",
    "-module-dir",
    "-isystem",
    "-idirafter",
    "-iquote",
    "-x",
];
/// With these flang makes no code.
const ALONE: &[&str] = &["-E", "-fsyntax-only"];

/// Array expressions become loops so short that, one vector at a time, counting takes half their time.
const TWO_VECTORS_A_ROUND: &str = "-mllvm=-force-target-max-vector-interleave=2";

const NO_WIDE_REALS: &str =
    "help: there is no REAL(16), REAL(10) or COMPLEX of those kinds; the widest kind is 8\n";

/// What a command line asks of the front end.
#[derive(Debug, Default)]
pub(in crate::compile) struct Flags {
    pub(super) front_end: Vec<OsString>,
    /// Whether flang is the only step.
    pub(in crate::compile) is_alone: bool,
    pub(super) warnings: String,
}

impl Flags {
    pub(super) fn has_wide_integers(&self) -> bool {
        self.front_end
            .iter()
            .any(|flag| flag == "-fdefault-integer-8")
    }

    /// Takes them out of `words`, and leaves what clang can be given.
    pub(in crate::compile) fn take(words: &mut Vec<OsString>) -> Result<Self> {
        let mut flags = Self::default();
        let mut given = std::mem::take(words).into_iter();
        words.extend(quiet(vec![TWO_VECTORS_A_ROUND.into()]));
        while let Some(word) = given.next() {
            let flag = word.to_string_lossy().into_owned();
            if let Some(reason) = look_up(REFUSED, &flag).filter(|_| flag != "-fcoarray=none") {
                bail!("{flag} cannot work: {reason}");
            }
            let mut whole = vec![word];
            if is_among(TAKES_NEXT_WORD, &flag) {
                let Some(value) = given.next() else {
                    bail!("{flag} needs a value");
                };
                whole.push(value);
            }
            let front_end = &mut flags.front_end;
            let is_warning = flag.starts_with("-W") && !flag.starts_with("-Wl,");
            match flag.as_str() {
                _ if is_among(DROPPED, &flag) => {}
                _ if is_among(UNCHECKED, &flag) => {
                    flags.warnings +=
                        &format!("warning: {flag} is ignored: flang has no such check\n");
                }
                _ if let Some(length) = flag.strip_prefix("-ffixed-line-length-") => {
                    front_end.push(format!("-ffixed-line-length={length}").into());
                }
                _ if is_among(FOR_FRONT_END, &flag) => front_end.extend(whole),
                _ if let Some(folder) = flag.strip_prefix("-module-dir") => {
                    front_end.extend(["-J".into(), whole.get(1).cloned().unwrap_or(folder.into())]);
                }
                _ if let Some(list) = flag.strip_prefix("-Wp,") => {
                    front_end.extend(
                        list.split(',')
                            .filter(|flag| is_among(FOR_BOTH, flag))
                            .map(OsString::from),
                    );
                    words.extend(quiet(whole));
                }
                "-x" if let Some(language) =
                    whole[1].to_str().filter(|name| name.starts_with('f')) =>
                {
                    front_end.extend(language.ends_with("-cpp-input").then(|| "-cpp".into()));
                    front_end.extend(language.starts_with("f77").then(|| "-ffixed-form".into()));
                }
                "--version" => {
                    flags.is_alone = true;
                    front_end.push("-version".into());
                }
                _ if is_among(ALONE, &flag) => {
                    flags.is_alone = true;
                    front_end.extend(whole);
                }
                // A flang that does not know a warning refuses its flag.
                _ if is_warning => words.extend(quiet(vec![
                    "-Wno-unknown-warning-option".into(),
                    flag.into(),
                ])),
                "-fstandalone-debug" => front_end.push("-debug-info-kind=standalone".into()),
                "-O0" | "-O1" | "-O3" => {
                    front_end.push(flag.into());
                    words.extend(whole);
                }
                "-Ofast" => {
                    front_end.extend(["-O3".into(), "-ffast-math".into()]);
                    words.extend(quiet(vec!["-O3".into(), "-ffast-math".into()]));
                }
                _ if let Some(folder) = flag.strip_prefix("-idirafter") => {
                    front_end.extend(["-I".into(), whole.get(1).cloned().unwrap_or(folder.into())]);
                    words.extend(quiet(whole));
                }
                _ if flag.starts_with("-iquote") || flag == "--check" => words.extend(quiet(whole)),
                "-isystem" => {
                    front_end.extend(["-I".into(), whole[1].clone()]);
                    words.extend(quiet(whole));
                }
                _ if is_among(FOR_BOTH, &flag) => {
                    front_end.extend(whole.clone());
                    words.extend(quiet(whole));
                }
                _ => words.extend(whole),
            }
        }
        // The C compiler is looked for next, and its lack would name a set-up without Fortran.
        Flang::find()?;
        Ok(flags)
    }
}

/// Clang would warn that IR has no use for these.
fn quiet(flags: Vec<OsString>) -> impl Iterator<Item = OsString> {
    let [start, end] = ["--start-no-unused-arguments", "--end-no-unused-arguments"];
    [start.into()].into_iter().chain(flags).chain([end.into()])
}

/// What to add to the errors in `messages`.
pub(super) fn help(messages: &[u8]) -> Option<&'static str> {
    let messages = String::from_utf8_lossy(messages);
    let signs = [
        "(KIND=16) is not",
        "(KIND=10) is not",
        "(KIND=-1) is not",
        "REAL*16",
        "supported kind",
        "REAL(KIND=16)",
    ];
    signs
        .iter()
        .any(|sign| messages.contains(sign))
        .then_some(NO_WIDE_REALS)
}
