//! What `--check` stands for. The library's side of it is in `guest-sdk/c/shims/checking`.

mod overflow;

use std::ffi::OsString;

pub(super) use self::overflow::cheapened;

/// With this, a step tests signed integers for overflow.
pub(super) const TESTS_OVERFLOW: &str = "-fsanitize=signed-integer-overflow";

/// Turns on the macros of `mpi_checked.h`.
const DESCRIBING: &str = "-DWASMPI_CHECK";
const DRIVER_FLAGS: &[&str] = &[
    // The types and the variables in DWARF.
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
const OVERFLOW_FLAGS: &[&str] = &[TESTS_OVERFLOW, "-fsanitize-recover=signed-integer-overflow"];
/// With one of these, a program means its integers to wrap round.
const WRAPPING: &[&str] = &["-fwrapv", "-fno-strict-overflow"];

const LLVM_FLAGS: &[&str] = &[
    // AddressSanitizer only poisons. The host adds the tests as it loads, to libraries too, so of
    // its own it is given an empty range to make.
    "-asan-debug-min=1",
    "-asan-debug-max=0",
    "-asan-force-dynamic-shadow",
    "-asan-initialization-order=0",
    "-asan-guard-against-version-mismatch=0",
    // What two branches have in common would otherwise lose its line.
    "-simplifycfg-hoist-common=0",
    "-simplifycfg-sink-common=0",
];

const UNDESCRIBED: &str = "\
warning: unchecked: the C types of buffers
help: `wasmpi cc --check` shows why the program cannot describe them
";
const UNCHECKED: &str = "\
warning: unchecked: the C types of buffers, the bounds of variables, and overflow
help: `wasmpi cc --check` shows why the program cannot be built for these
";

/// What a build lets the checker see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Checks {
    All,
    /// All but the types of buffers, whose macros do not suit every program.
    Undescribed,
    None,
}

impl Checks {
    /// What to try if a program cannot be built with these, and the warning that it then gets.
    pub(super) fn fewer(self) -> Option<(Self, &'static str)> {
        match self {
            Self::All => Some((Self::Undescribed, UNDESCRIBED)),
            Self::Undescribed => Some((Self::None, UNCHECKED)),
            Self::None => None,
        }
    }

    /// The flags that go before the user's own `words`.
    pub(super) fn flags(self, words: &[OsString]) -> Vec<OsString> {
        if self == Self::None {
            return Vec::new();
        }
        let wraps = (words.iter()).any(|word| WRAPPING.iter().any(|flag| word == flag));
        let overflow = OVERFLOW_FLAGS.iter().filter(|_| !wraps);
        let compiler = ADDRESS_FLAGS.iter().chain(DIVISION_FLAGS).chain(overflow);
        let mut flags = vec![OsString::from("--start-no-unused-arguments")];
        flags.extend((self == Self::All).then(|| DESCRIBING.into()));
        flags.extend(DRIVER_FLAGS.iter().map(OsString::from));
        flags.extend(compiler.map(|flag| format!("-Xclang={flag}").into()));
        flags.extend(
            LLVM_FLAGS
                .iter()
                .map(|flag| format!("-mllvm={flag}").into()),
        );
        flags.push("--end-no-unused-arguments".into());
        flags
    }
}
