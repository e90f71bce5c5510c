//! The C++ library: libc++, its ABI layer and the unwinder, with exceptions, the threads API and
//! the file system.

use std::{path::Path, process::Command};

use anyhow::Result;

use super::{Build, Patch, Recipe};
use crate::store;

pub(super) const HEADERS: &[&str] = &["libcxx/include", "libcxxabi/include"];

/// Zig's libc++ has no `__config_site`.
pub(super) const CONFIGURATION: &[&str] = &[
    "-D_LIBCPP_ABI_VERSION=1",
    "-D_LIBCPP_ABI_NAMESPACE=__1",
    "-D_LIBCPP_ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
    "-D_LIBCPP_DISABLE_VISIBILITY_ANNOTATIONS",
    "-D_LIBCPP_HARDENING_MODE_DEFAULT=_LIBCPP_HARDENING_MODE_NONE",
    "-D_LIBCPP_HAS_FILESYSTEM",
    "-D_LIBCPP_HAS_LOCALIZATION",
    "-D_LIBCPP_HAS_MONOTONIC_CLOCK",
    "-D_LIBCPP_HAS_MUSL_LIBC",
    "-D_LIBCPP_HAS_NO_STD_MODULES",
    "-D_LIBCPP_HAS_RANDOM_DEVICE",
    "-D_LIBCPP_HAS_TERMINAL",
    "-D_LIBCPP_HAS_THREADS",
    "-D_LIBCPP_HAS_THREAD_API_PTHREAD",
    "-D_LIBCPP_HAS_UNICODE",
    "-D_LIBCPP_HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0",
    "-D_LIBCPP_HAS_WIDE_CHARACTERS",
    "-D_LIBCPP_PSTL_BACKEND_SERIAL",
    "-D_LIBCXXABI_DISABLE_VISIBILITY_ANNOTATIONS",
];

const SOURCES: &[&str] = &[
    "libcxx/include/__locale_dir",
    "libcxx/libc",
    "libcxx/src",
    "libcxxabi/src",
    "libunwind",
];

#[rustfmt::skip]
const PATCHES: &[Patch] = &[
    // Files are copied through streams, not by the calls that musl has on Linux.
    ("libcxx/src/filesystem/operations.cpp", "|| _LIBCPP_HAS_MUSL_LIBC ", ""),
    ("libcxx/src/filesystem/operations.cpp", "__has_include(<sys/sendfile.h>)", "0"),
    // Reading a number looks each character up in a 32-byte vector, which Wasm takes apart.
    (
        "libcxx/include/__locale_dir/num.h",
        "#  if _LIBCPP_HAS_ALGORITHM_VECTOR_UTILS\n    if constexpr",
        "if (size_t __digit = __val - '0'; __digit < 10 && __atoms[__digit] == __val) return __digit;\n#if 0\nif constexpr",
    ),
];

#[rustfmt::skip]
const FLAGS: &[&str] = &[
    "-std=c++23", "-D_LIBCPP_BUILDING_LIBRARY", "-D_LIBCXXABI_BUILDING_LIBRARY", "-DLIBCXX_BUILDING_LIBCXXABI",
    "-DLIBC_NAMESPACE=__llvm_libc_common_utils", "-Ilibcxx/include", "-Ilibcxx/src", "-Ilibcxx/libc",
    "-Ilibunwind/include",
    // It reads no clock of processor time; see the shims' <time.h>.
    "-Dclock_gettime=__clock_gettime",
];

/// A folder, and files in it that are compiled as one, since most take far less time than the
/// headers that they share. Those with a constructor, or that configure the headers, stand alone.
#[rustfmt::skip]
const UNITS: &[(&str, &[&str])] = &[
    ("libcxx/src", &["locale"]),
    ("libcxx/src", &["ios.instantiations", "ios", "fstream", "ostream", "print", "strstream", "regex"]),
    ("libcxx/src/filesystem", &[
        "operations", "directory_entry", "directory_iterator", "filesystem_clock", "filesystem_error", "path",
    ]),
    ("libcxx/src", &["algorithm"]),
    ("libcxx/src", &["string"]),
    ("libcxxabi/src", &["cxa_demangle"]),
    ("libcxx/src", &["charconv", "ryu/d2fixed", "ryu/d2s", "ryu/f2s"]),
    ("libcxx/src", &[
        "any", "atomic", "barrier", "bind", "call_once", "chrono", "condition_variable", "expected", "functional",
        "future", "hash", "mutex", "new_handler", "new_helpers", "optional", "random", "random_shuffle", "shared_mutex",
        "stdexcept", "system_error", "thread", "typeinfo", "valarray", "variant", "vector", "verbose_abort",
    ]),
    ("libcxx/src", &["iostream"]),
    ("libcxx/src", &["memory", "memory_resource"]),
    ("libcxx/src", &["error_category"]),
    ("libcxx/src", &["exception"]),
    ("libcxx/src", &["mutex_destructor", "condition_variable_destructor"]),
    ("libcxxabi/src", &[
        "abort_message", "cxa_aux_runtime", "cxa_exception", "cxa_exception_storage", "cxa_handlers", "cxa_personality",
        "cxa_vector", "cxa_virtual", "fallback_malloc", "private_typeinfo", "stdlib_exception", "stdlib_stdexcept",
        "stdlib_typeinfo",
    ]),
    ("libcxxabi/src", &["cxa_default_handlers"]),
    ("libcxxabi/src", &["cxa_guard"]),
    ("libcxxabi/src", &["stdlib_new_delete"]),
];

const UNWINDER: &str = "libunwind/src/Unwind-wasm.c";
#[rustfmt::skip]
const UNWINDER_FLAGS: &[&str] = &["-std=c23", "-fexceptions", "-D_LIBUNWIND_HIDE_SYMBOLS", "-Ilibunwind/include"];

pub(super) fn recipe() -> Recipe {
    Recipe {
        name: "libc++",
        key: store::key((CONFIGURATION, PATCHES, FLAGS, UNITS, UNWINDER_FLAGS)),
        sources: SOURCES,
        patches: PATCHES,
        steps,
    }
}

fn steps(build: &Build<'_>) -> Result<Vec<Command>> {
    let mut steps = Vec::new();
    for (folder, stems) in UNITS {
        let unit = Path::new(folder).join(format!("{}-unit.cpp", stems[0]));
        let includes = stems
            .iter()
            .map(|stem| format!("#include \"{stem}.cpp\"\n"));
        std::fs::write(build.sources.join(&unit), includes.collect::<String>())?;
        steps.push(build.compiler(&unit, &[FLAGS]));
    }
    steps.push(build.compiler(Path::new(UNWINDER), &[UNWINDER_FLAGS]));
    Ok(steps)
}
