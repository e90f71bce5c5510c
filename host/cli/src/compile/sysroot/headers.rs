//! The C library's headers. WASI's are for 32 bits only, and have numbers and structures of their own.
//! Patched, they have Linux's.

use std::{fs, path::PathBuf};

use anyhow::Result;

use super::{Patch, apply};
use crate::{
    compile::{target::Target, toolchain::Toolchain},
    tree,
};

const MUSL: &str = "libc/include/generic-musl";
/// A file here takes the place of musl's.
const WASI: &str = "libc/include/wasm-wasi-musl";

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

/// musl's own, where WASI has a stand-in.
const OF_MUSL: &[&str] = &["bits/dirent.h", "bits/fcntl.h"];
/// WASI's headers keep musl's text for Linux behind this line.
const MUSL_ONLY: &str =
    "#ifdef __wasilibc_unmodified_upstream /* Use alternate WASI libc headers */";
const ALIGNED: &str = "__attribute__((aligned(__BIGGEST_ALIGNMENT__))) ";

/// The shims translate these values for the host.
#[rustfmt::skip]
const LINUX: &[Patch] = &[
    ("dirent.h", MUSL_ONLY, "#if 1"),
    ("dirent.h", "#ifdef __wasilibc_unmodified_upstream /* readdir_r", "#if 1 /*"),
    ("__typedef_DIR.h", "struct _DIR", "struct __dirstream"),
    ("errno.h", "<__errno_values.h>", "<bits/errno.h>"),
    ("fcntl.h", MUSL_ONLY, "#if 1"),
    ("fcntl.h", "(03|O_SEARCH)", "03"),
    ("bits/fcntl.h", "O_LARGEFILE 0100000", "O_LARGEFILE 0"),
    // It goes to the host as it is.
    ("fcntl.h", "AT_FDCWD (-100)", "AT_FDCWD (-2)"),
    ("poll.h", MUSL_ONLY, "#if 1"),
    ("sys/select.h", MUSL_ONLY, "#if 1"),
    ("time.h", MUSL_ONLY, "#if 1"),
    ("__typedef_clockid_t.h", "const struct __clockid *", "int "),

    ("__header_sys_ioctl.h", "FIONREAD 1\n#define FIONBIO 2", "FIONREAD 0x541b\n#define FIONBIO 0x5421"),
    ("__header_sys_stat.h", "(-1)", "0x3fffffff"),
    ("__header_sys_stat.h", "(-2)", "0x3ffffffe"),
    ("bits/alltypes.h", "_Addr regoff_t", "int regoff_t"),
    (
        "ftw.h",
        "FTW_F   1\n#define FTW_D   2\n#define FTW_DNR 3\n#define FTW_NS  4\n#define FTW_SL  5\n#define FTW_DP  6\n#define FTW_SLN 7",
        "FTW_F 0\n#define FTW_D 1\n#define FTW_DNR 2\n#define FTW_NS 3\n#define FTW_SL 4\n#define FTW_DP 5\n#define FTW_SLN 6",
    ),
    ("limits.h", "MB_LEN_MAX 4", "MB_LEN_MAX 16"),
    ("limits.h", "PTHREAD_STACK_MIN 2048", "PTHREAD_STACK_MIN 16384"),
    ("stdio.h", "BUFSIZ 1024", "BUFSIZ 8192"),
    ("stdio.h", "FOPEN_MAX 1000", "FOPEN_MAX 16"),
    ("stdio.h", "TMP_MAX 10000", "TMP_MAX 238328"),
    ("sys/resource.h", "long    __reserved[16];", ""),

    // No socket opens, but programs fill in these fields before they learn that.
    ("__struct_sockaddr.h", ALIGNED, ""),
    ("__struct_sockaddr.h", "sa_data[0]", "sa_data[14]"),
    ("__struct_sockaddr_in.h", ALIGNED, ""),
    ("__struct_sockaddr_in.h", "sin_addr;", "sin_addr;\n    unsigned char sin_zero[8];"),
    ("__struct_sockaddr_un.h", ALIGNED, ""),
    ("__struct_sockaddr_un.h", "sun_family;", "sun_family;\n    char sun_path[108];"),

    // glibc has these older names without a warning.
    ("sys/errno.h", "#warning", "//"),
    ("sys/fcntl.h", "#warning", "//"),
    ("sys/poll.h", "#warning", "//"),
    ("sys/signal.h", "#warning", "//"),
    ("sys/termios.h", "#warning", "//"),
    ("wait.h", "#warning", "//"),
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
    ("sys/resource.h", "long long rlim_t", "long rlim_t"),

    ("bits/stdint.h", "int16_t ", "int64_t "),
    ("bits/stdint.h", "int32_t ", "int64_t "),
    ("bits/stdint.h", "INT16_M", "INT64_M"),
    ("bits/stdint.h", "INT32_M", "INT64_M"),
    // musl's own formats follow the types above, and WASI's follow clang's.
    ("inttypes.h", "#ifdef __wasilibc_unmodified_upstream", "#if 1"),
    ("inttypes.h", "FAST16 \"", "FAST16 \"l"),
    ("inttypes.h", "FAST32 \"", "FAST32 \"l"),

    // Clang checks `%jd` against its own `intmax_t`, which is `long long`. C cannot otherwise tell that
    // from `long`. The overloads and templates of C++ can, so there it is `long`.
    ("bits/alltypes.h", "#define _Addr long", "#define _Addr long
#ifdef __cplusplus
#define _IntMax long
#define __PRIMAX \"l\"
#define __MAX_C(c) c
#else
#define _IntMax long long
#define __PRIMAX \"ll\"
#define __MAX_C(c) c ## L
#endif"),
    ("bits/alltypes.h", "_Int64   intmax_t", "_IntMax intmax_t"),
    ("bits/alltypes.h", "_Int64 uintmax_t", "_IntMax uintmax_t"),
    ("inttypes.h", "MAX __PRI64", "MAX __PRIMAX"),
    ("stdint.h", "INTMAX_C(c)  c ## L\n", "INTMAX_C(c) __MAX_C(c ## L)\n"),
    ("stdint.h", "UINTMAX_C(c) c ## UL\n", "UINTMAX_C(c) __MAX_C(c ## UL)\n"),
];

pub(super) fn patches(target: Target) -> Vec<Patch> {
    match target {
        Target::Wasm32 => LINUX.to_vec(),
        Target::Wasm64 => [LINUX, LP64].concat(),
    }
}

/// The folder of all the headers.
pub(super) fn patched(toolchain: &Toolchain) -> Result<PathBuf> {
    let patches = patches(toolchain.target);
    let name = toolchain.name("headers", (&patches, OF_MUSL, LEFT_OUT));
    toolchain.built(&name, |folder| {
        let [musl, wasi] = [MUSL, WASI].map(|original| toolchain.zig.source(original));
        tree::copy(&musl, folder)?;
        tree::copy(&wasi, folder)?;
        for name in OF_MUSL {
            tree::copy(&musl.join(name), &folder.join(name))?;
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
