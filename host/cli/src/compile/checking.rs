//! What `--check` stands for. The library's side of it is in `guest-sdk/c/shims/checking`.

use std::ffi::OsString;

const DRIVER_FLAGS: &[&str] = &[
    // The macros of `mpi_checked.h`, and the types in DWARF.
    "-DWASMPI_CHECK",
    "-g",
    // A variable without a value lets the optimiser take any branch, and so blame any line.
    "-ftrivial-auto-var-init=pattern",
    "-ftrivial-auto-var-init-max-size=65536",
];

/// The driver knows no sanitizer for this target, so these go past it.
const ADDRESS_FLAGS: &[&str] = &["-fsanitize=address", "-fsanitize-address-use-after-scope"];
const DIVISION_FLAGS: &[&str] = &[
    "-fsanitize=integer-divide-by-zero",
    "-fsanitize-recover=integer-divide-by-zero",
];
const OVERFLOW_FLAGS: &[&str] = &[
    "-fsanitize=signed-integer-overflow",
    "-fsanitize-recover=signed-integer-overflow",
];
/// With one of these, a program means its integers to wrap round.
const WRAPPING: &[&str] = &["-fwrapv", "-fno-strict-overflow"];

const LLVM_FLAGS: &[&str] = &[
    // AddressSanitizer only poisons. The host adds the tests as it loads, to libraries too, so of
    // its own it is given an empty range to make.
    "-asan-debug-min=1",
    "-asan-debug-max=0",
    "-asan-force-dynamic-shadow",
    "-asan-guard-against-version-mismatch=0",
    // What two branches have in common would otherwise lose its line.
    "-simplifycfg-hoist-common=0",
    "-simplifycfg-sink-common=0",
];

/// The flags that go before the user's own `words`.
pub(super) fn flags(words: &[OsString]) -> Vec<OsString> {
    let wraps = words
        .iter()
        .any(|word| WRAPPING.iter().any(|flag| word == flag));
    let overflow = OVERFLOW_FLAGS.iter().filter(|_| !wraps);
    let compiler = ADDRESS_FLAGS.iter().chain(DIVISION_FLAGS).chain(overflow);
    let flags = (DRIVER_FLAGS.iter().map(|&flag| flag.to_owned()))
        .chain(compiler.map(|flag| format!("-Xclang={flag}")))
        .chain(LLVM_FLAGS.iter().map(|flag| format!("-mllvm={flag}")));
    let quiet = ["--start-no-unused-arguments", "--end-no-unused-arguments"].map(str::to_owned);
    let [start, end] = quiet;
    [start]
        .into_iter()
        .chain(flags)
        .chain([end])
        .map(OsString::from)
        .collect()
}
