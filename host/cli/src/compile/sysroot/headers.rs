//! The C library's headers. WASI's are for 32 bits only; patched, they give the types of 64-bit Linux.

use std::{fs, path::PathBuf};

use anyhow::Result;

use super::{Patch, apply};
use crate::{
    compile::{target::Target, toolchain::Toolchain},
    tree,
};

/// In search order.
const FOLDERS: &[&str] = &["libc/include/wasm-wasi-musl", "libc/include/generic-musl"];

/// Their calls do not link, and a build script that found them would conclude that they do.
#[rustfmt::skip]
const LEFT_OUT: &[&str] = &[
    "aio", "arpa/nameser", "arpa/nameser_compat", "arpa/telnet", "lastlog", "libintl", "link", "mntent", "mqueue",
    "netinet/ether", "pty", "resolv", "shadow", "spawn", "stropts", "ucontext", "ulimit", "utmp", "utmpx", "wordexp",
    "sys/cachectl", "sys/epoll", "sys/eventfd", "sys/fanotify", "sys/fsuid", "sys/inotify", "sys/io", "sys/kd",
    "sys/klog", "sys/membarrier", "sys/mount", "sys/msg", "sys/personality", "sys/procfs", "sys/ptrace", "sys/quota",
    "sys/reboot", "sys/signalfd", "sys/soundcard", "sys/stropts", "sys/swap", "sys/timerfd", "sys/timex",
    "sys/ucontext", "sys/user", "sys/vt", "sys/xattr",
];

#[rustfmt::skip]
const LP64: &[Patch] = &[
    // The shims convert what the host reads as 32-bit structures.
    ("wasi/api.h", "#ifndef __wasm32__", "#if 0"),
    ("wasi/api.h", "\n_Static_assert(", "\n_Static_assert(1 || "),
    ("bits/posix.h", "ILP32_OFFBIG", "LP64_OFF64"),

    ("bits/alltypes.h", " long long\n", " long\n"),
    ("__typedef_blkcnt_t.h", "long long", "long"),
    ("__typedef_clock_t.h", "long long", "long"),
    ("__typedef_dev_t.h", "long long", "long"),
    ("__typedef_ino_t.h", "long long", "long"),
    ("__typedef_nlink_t.h", "long long", "long"),
    ("__typedef_off_t.h", "long long", "long"),
    ("__typedef_suseconds_t.h", "long long", "long"),
    ("__typedef_time_t.h", "long long", "long"),

    ("bits/stdint.h", "int16_t ", "int64_t "),
    ("bits/stdint.h", "int32_t ", "int64_t "),
    ("bits/stdint.h", "INT16_M", "INT64_M"),
    ("bits/stdint.h", "INT32_M", "INT64_M"),
    // musl's own formats follow the types above, and WASI's follow clang's.
    ("inttypes.h", "#ifdef __wasilibc_unmodified_upstream", "#if 1"),
    ("inttypes.h", "FAST16 \"", "FAST16 \"l"),
    ("inttypes.h", "FAST32 \"", "FAST32 \"l"),

    // Clang checks `%jd` against its own `intmax_t`, which is `long long`.
    ("bits/alltypes.h", "_Int64   intmax_t", "long long intmax_t"),
    ("bits/alltypes.h", "_Int64 uintmax_t", "long long uintmax_t"),
    ("inttypes.h", "MAX __PRI64", "MAX \"ll\""),
    ("stdint.h", "INTMAX_C(c)  c ## L\n", "INTMAX_C(c) c ## LL\n"),
    ("stdint.h", "UINTMAX_C(c) c ## UL\n", "UINTMAX_C(c) c ## ULL\n"),
];

pub(super) fn patches(target: Target) -> &'static [Patch] {
    match target {
        Target::Wasm32 => &[],
        Target::Wasm64 => LP64,
    }
}

/// The folder of all the headers.
pub(super) fn patched(toolchain: &Toolchain) -> Result<PathBuf> {
    let patches = patches(toolchain.target);
    toolchain.built(&toolchain.name("headers", (patches, LEFT_OUT)), |folder| {
        for original in FOLDERS.iter().rev() {
            tree::copy(&toolchain.zig.source(original), folder)?;
        }
        for name in LEFT_OUT {
            fs::remove_file(folder.join(name).with_extension("h"))?;
        }
        patches.iter().try_for_each(|patch| {
            let file = folder.join(patch.0);
            apply(patch, &file, &file)
        })
    })
}
