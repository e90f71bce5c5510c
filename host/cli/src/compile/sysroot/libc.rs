//! The C library as zig has it: WASI's lower half, musl above that, and the parts and the compiler's
//! runtime that are written in Zig.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;

use super::{Build, Patch, Recipe, headers};
use crate::{compile::target::Target, store, tree};

const SOURCES: &[&str] = &[
    "c",
    "c.zig",
    "compiler_rt",
    "compiler_rt.zig",
    "libc/musl/arch/generic",
    "libc/musl/include",
    "libc/musl/src",
    "libc/wasi",
];

#[rustfmt::skip]
const PATCHES: &[Patch] = &[
    // LLVM expects an `int` from these helpers on Wasm, whatever the width of `long`.
    ("compiler_rt/comparef.zig", "if (builtin.cpu.arch.isAARCH64())", "if (builtin.cpu.arch.isWasm())"),
    // The size of an atomic object is a `size_t`.
    ("compiler_rt/atomics.zig", "size: u32,", "size: usize,"),
    // Wasm computes `long double` in software, so narrower numbers are read by a second copy.
    (FLOAT_SCANNER, "\n\tswitch (prec) {", "
#ifndef __floatscan
    double __scan_double(FILE *, int, int);
    if (prec < 2) return __scan_double(f, prec, pok);
#endif
    switch (prec) {"),
    (
        "libc/wasi/libc-top-half/musl/arch/wasm32/atomic_arch.h",
        "#define a_crash",
        "#define a_cas_p(p, t, s) __sync_val_compare_and_swap((void **)(p), t, s)\n#define a_crash",
    ),

    // Errors have Linux's numbers, and the shims translate the host's.
    ("libc/wasi/libc-bottom-half/sources/__wasilibc_real.c", "#include <string.h>", "#include <string.h>\nint wasmpi_errno(int);"),
    ("libc/wasi/libc-bottom-half/sources/__wasilibc_real.c", "(uint16_t) ret;", "wasmpi_errno(ret);"),
    ("libc/wasi/libc-bottom-half/sources/isatty.c", "<__errno.h>", "<__errno.h>\n#include <bits/errno.h>"),
    ("libc/wasi/libc-bottom-half/sources/isatty.c", "__WASI_ERRNO_NOTTY", "ENOTTY"),
    ("libc/wasi/libc-bottom-half/cloudlibc/src/libc/sys/ioctl/ioctl.c", "errno = event->error", "errno = EBADF"),
    ("libc/wasi/libc-bottom-half/cloudlibc/src/libc/errno/errno.c", "static_assert(", "static_assert(1 || "),
    ("libc/wasi/libc-bottom-half/headers/private/errno.h", "#define EOPNOTSUPP ENOTSUP", ""),
    // The host takes no advice, so its numbers for that do not matter.
    ("libc/wasi/libc-bottom-half/cloudlibc/src/libc/fcntl/posix_fadvise.c", "static_assert(", "static_assert(1 || "),
    ("libc/wasi/libc-bottom-half/sources/at_fdcwd.c", "DIR *opendirat(", "DIR *__opendirat("),
    // `tm_gmtoff` is a `long`.
    ("libc/wasi/libc-top-half/musl/src/time/time_impl.h", "int *, int *, long *", "int *, long *, long *"),
    ("libc/wasi/libc-top-half/musl/src/time/__tz.c", "int *offset", "long *offset"),
    ("libc/wasi/libc-top-half/musl/src/time/strftime.c", "#ifdef __wasilibc_unmodified_upstream // wasi-libc's __tm_gmtoff", "#if 1 //"),
    // Every rank has these two buffers among its data, which they must not spread over more pages.
    ("libc/wasi/libc-top-half/musl/src/stdio/stdin.c", "BUFSIZ", "1024"),
    ("libc/wasi/libc-top-half/musl/src/stdio/stdout.c", "BUFSIZ", "1024"),
];

/// Where the sources have their own copies of the public headers.
const HEADER_COPIES: &[(&str, &str)] = &[
    ("", "libc/wasi/libc-top-half/musl/include"),
    ("bits", "libc/wasi/libc-top-half/musl/arch/wasm32/bits"),
];

/// Files of WASI's, by the start of their paths, that need its own numbers. The shims have their calls.
#[rustfmt::skip]
const REPLACED: &[&str] = &[
    "cloudlibc/src/libc/dirent/", "cloudlibc/src/libc/fcntl/fcntl", "cloudlibc/src/libc/fcntl/openat",
    "cloudlibc/src/libc/poll/", "cloudlibc/src/libc/sys/select/", "cloudlibc/src/libc/time/CLOCK_",
    "cloudlibc/src/libc/time/clock_", "sources/__wasilibc_dt", "musl/src/thread/pthread_condattr_setclock",
];

const FLOAT_SCANNER: &str = "libc/wasi/libc-top-half/musl/src/internal/floatscan.c";
const DOUBLE_SCANNER_FLAGS: &[&str] = &[
    "-D__floatscan=__scan_double",
    "-D__wasilibc_printscan_no_long_double",
    "-D__wasilibc_printscan_full_support_option=\"\"",
];

const ZIG_ROOTS: &[&str] = &["compiler_rt.zig", "c.zig"];
#[rustfmt::skip]
const ZIG_FLAGS: &[&str] = &[
    Target::ZIG_FEATURES, "-OReleaseFast", "-fstrip", "-fsingle-threaded", "-fno-builtin", "-fno-compiler-rt", "-lc",
    "--cache-dir", "cache", "--global-cache-dir", "cache",
];

/// The sources look for an error that Linux lacks, and that the host never gives.
const C_FLAGS: &[&str] = &[
    "-std=gnu17",
    "-mthread-model",
    "single",
    "-DENOTCAPABLE=134",
];
const MUSL: &str = "libc/musl/src";
/// A file here takes the place of musl's.
const MUSL_FOR_WASI: &str = "libc/wasi/libc-top-half/musl/src";

/// C files, or folders of them, that are compiled alike.
#[derive(Hash)]
struct Group {
    root: &'static str,
    parts: &'static [&'static str],
    flags: &'static [&'static str],
}

#[rustfmt::skip]
const GROUPS: &[Group] = &[
    Group { root: "libc/wasi/libc-top-half", parts: &["musl/src", "sources"], flags: UPPER_HALF },
    Group { root: "libc/wasi", parts: &["thread-stub"], flags: UPPER_HALF },
    Group { root: MUSL, parts: MUSL_PARTS, flags: UPPER_HALF },
    Group { root: "libc/wasi/libc-bottom-half", parts: &["cloudlibc", "sources"], flags: LOWER_HALF },
    Group { root: "libc/wasi/libc-bottom-half", parts: &["getpid", "mman", "signal"], flags: &[CLOUDLIBC] },
    Group { root: "libc/wasi", parts: &["fts"], flags: &["-Ilibc/wasi/fts"] },
];

const CLOUDLIBC: &str = "-Ilibc/wasi/libc-bottom-half/cloudlibc/src";
const LOWER_HALF: &[&str] = &[
    CLOUDLIBC,
    "-Ilibc/wasi/libc-bottom-half/headers/private",
    "-Ilibc/wasi/libc-bottom-half/cloudlibc/src/include",
    "-Ilibc/wasi/libc-top-half/musl/src/include",
    "-Ilibc/musl/src/include",
    "-Ilibc/wasi/libc-top-half/musl/src/internal",
    "-Ilibc/musl/src/internal",
];
const UPPER_HALF: &[&str] = &[
    CLOUDLIBC,
    "-Ilibc/wasi/libc-top-half/musl/src/include",
    "-Ilibc/musl/src/include",
    "-Ilibc/wasi/libc-top-half/musl/src/internal",
    "-Ilibc/musl/src/internal",
    "-Ilibc/wasi/libc-top-half/musl/arch/wasm32",
    "-Ilibc/musl/arch/generic",
    "-Ilibc/wasi/libc-top-half/headers/private",
];

/// What of musl needs no Linux. A name stands for the files directly in that folder, or for every
/// file that starts so.
#[rustfmt::skip]
const MUSL_PARTS: &[&str] = &[
    "complex", "conf", "crypt", "ctype", "fenv", "locale", "math", "multibyte", "regex", "search", "stdio", "stdlib",
    "string",
    "env/setenv", "exit/assert", "exit/quick_exit", "legacy/getpagesize", "signal/psignal",
    "misc/a64l", "misc/basename", "misc/dirname", "misc/getdomainname", "misc/gethostid", "misc/getopt",
    "misc/getsubopt", "misc/realpath",
    "network/hton", "network/in6addr", "network/inet_aton", "network/inet_ntop", "network/inet_pton", "network/ntoh",
    "thread/default_attr", "thread/pthread_attr_destroy", "thread/pthread_attr_init",
    "thread/pthread_attr_setdetachstate", "thread/pthread_attr_setstack", "thread/pthread_barrierattr",
    "thread/pthread_cleanup_push", "thread/pthread_condattr", "thread/pthread_equal", "thread/pthread_getspecific",
    "thread/pthread_mutex_init", "thread/pthread_mutexattr", "thread/pthread_rwlock_destroy",
    "thread/pthread_rwlock_init", "thread/pthread_rwlockattr", "thread/pthread_setcancel",
    "thread/pthread_setspecific", "thread/pthread_testcancel", "thread/thrd_sleep",
    "time/__month_to_secs", "time/__year_to_secs", "time/asctime", "time/ctime", "time/difftime", "time/ftime",
    "time/strptime", "time/timespec_get",
];

/// Files of musl in those folders that need Linux, or that WASI's lower half has.
#[rustfmt::skip]
const LEFT_OUT: &[&str] = &[
    "cimag", "cimagf", "cimagl", "creal", "crealf", "creall", "__flt_rounds", "bind_textdomain_codeset", "dcngettext",
    "textdomain", "__fpclassify", "__fpclassifyf", "__fpclassifyl", "__signbit", "__signbitf", "__signbitl",
    "nearbyint", "nearbyintf", "__lockfile", "flockfile", "ftrylockfile", "funlockfile", "gets", "pclose", "popen",
    "remove", "rename", "tempnam", "tmpfile", "tmpnam",
];

pub(super) fn recipe() -> Recipe {
    Recipe {
        name: "libc",
        key: store::key((
            PATCHES,
            HEADER_COPIES,
            REPLACED,
            ZIG_ROOTS,
            ZIG_FLAGS,
            C_FLAGS,
            DOUBLE_SCANNER_FLAGS,
            GROUPS,
            LEFT_OUT,
        )),
        sources: SOURCES,
        patches: PATCHES,
        steps,
    }
}

fn steps(build: &Build<'_>) -> Result<Vec<Command>> {
    let toolchain = build.toolchain;
    let headers = headers::patched(toolchain)?;
    for (part, copy) in HEADER_COPIES {
        tree::copy(&headers.join(part), &build.sources.join(copy))?;
    }
    let mut steps = Vec::new();
    for root in ZIG_ROOTS {
        let mut zig = toolchain.zig.tool("build-obj");
        zig.arg("-target");
        zig.arg(format!("{}-wasi-musl", toolchain.target.name()));
        zig.args(ZIG_FLAGS).arg(root);
        zig.arg("--zig-lib-dir").arg(toolchain.zig.source(""));
        let mut output = std::ffi::OsString::from("-femit-bin=");
        output.push(build.object(Path::new(root)));
        zig.arg(output);
        steps.push(zig);
    }
    for group in GROUPS {
        let files = group.files(&build.sources)?;
        let compiler = |file: &PathBuf| build.compiler(file, &[C_FLAGS, group.flags]);
        steps.extend(files.iter().map(compiler));
    }
    let copy = Path::new(FLOAT_SCANNER).with_file_name("doublescan.c");
    tree::copy(
        &build.sources.join(FLOAT_SCANNER),
        &build.sources.join(&copy),
    )?;
    steps.push(build.compiler(&copy, &[C_FLAGS, UPPER_HALF, DOUBLE_SCANNER_FLAGS]));
    Ok(steps)
}

impl Group {
    fn files(&self, sources: &Path) -> Result<Vec<PathBuf>> {
        let is_wanted = |file: &PathBuf| {
            let name = file.to_string_lossy();
            name.ends_with(".c")
                && self.parts.iter().any(|part| name.starts_with(part))
                && !REPLACED.iter().any(|start| name.starts_with(start))
                && (self.root != MUSL || is_portable(sources, file))
        };
        let files = tree::files(&sources.join(self.root))?.into_iter();
        let in_root = |file| Path::new(self.root).join(file);
        Ok(files.filter(is_wanted).map(in_root).collect())
    }
}

/// Whether a file of musl is neither for one processor, nor replaced, nor left out.
fn is_portable(sources: &Path, file: &Path) -> bool {
    file.components().count() == 2
        && !sources.join(MUSL_FOR_WASI).join(file).exists()
        && !(LEFT_OUT.iter()).any(|stem| file.file_stem() == Some(stem.as_ref()))
}
