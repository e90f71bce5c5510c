//! What wasmpi does not have, recognised in the errors of the compiler and the linker.

use std::collections::BTreeSet;

use super::arguments::is_among;

/// Names, with `*` for any ending, and what to say of them.
#[rustfmt::skip]
const MISSING: &[(&[&str], &str)] = &[
    (&["MPI"], "wasmpi has no C++ bindings (`MPI::`), which MPI 3.0 removed; call the C functions"),
    (
        &["cuda.h", "cuda_runtime*", "hip/*", "CL/*", "openacc.h", "nccl.h"],
        "a rank is WebAssembly, and cannot use an accelerator",
    ),
    (&["__m128*", "__m256*", "__m512*", "_mm_*", "_mm256_*", "_mm512_*", "__builtin_ia32_*", "__rdtsc"], NO_X86),
];
const NO_X86: &str = "a rank is WebAssembly, which has no x86 intrinsics or assembly; choose the program's portable code";

const NO_COMMON: &str = "if that is a C variable which a header defines, compile with -fcommon, as GCC did before version 10";

/// Words of the errors for inline assembly, and for the headers of intrinsics.
#[rustfmt::skip]
const FOREIGN_CODE: &[&str] = &["invalid instruction", " in asm", "meant to be used on x86"];
const ABSENCES: &[&str] = &[
    "undeclared",
    "unknown type",
    "undefined symbol",
    "file not found",
];

/// A `help:` line for each missing feature that the errors in `messages` name.
pub(super) fn features(messages: &[u8]) -> String {
    let messages = String::from_utf8_lossy(messages).replace("\x1b[0m", "");
    let errors = messages
        .lines()
        .filter_map(|line| line.split_once("error: "));
    let has = |words: &[&str], error: &str| words.iter().any(|words| error.contains(words));
    let help = |(_, error): (_, &str)| {
        if has(FOREIGN_CODE, error) {
            return Some(NO_X86);
        }
        if error.starts_with("duplicate symbol") {
            return Some(NO_COMMON);
        }
        // The compiler quotes a name, and the linker ends its line with one.
        let name = error.split('\'').nth(1).or(error.rsplit(' ').next());
        let name = name.filter(|_| has(ABSENCES, error))?;
        let (_, help) = MISSING.iter().find(|(names, _)| is_among(names, name))?;
        Some(*help)
    };
    let helps: BTreeSet<_> = errors.filter_map(help).collect();
    helps.iter().map(|help| format!("help: {help}\n")).collect()
}
