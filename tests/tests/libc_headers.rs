//! The C library's headers have Linux's values. They also tell the truth, since build scripts ask
//! them and the linker alike.

use std::{collections::BTreeSet, fs, path::Path};

use wasmpi_tests::Project;

/// The headers of the C library that a program may include, below `folder`.
fn public_headers(folder: &Path, prefix: &str) -> Vec<String> {
    let mut headers = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name.starts_with('_') || name.starts_with("wasmpi_") || name == "bits" {
            continue;
        } else if name.ends_with(".h") {
            headers.push(format!("{prefix}{name}"));
        } else if folder.join(&name).is_dir() {
            headers.extend(public_headers(&folder.join(&name), &format!("{name}/")));
        }
    }
    headers
}

/// The names in an archive's index, which starts with their count and an offset for each.
fn defined_in(archive: &str) -> Vec<String> {
    let bytes = fs::read(archive).unwrap();
    let (count, rest) = bytes[68..].split_first_chunk().unwrap();
    let count = u32::from_be_bytes(*count) as usize;
    let names = rest[4 * count..].split(|&byte| byte == 0).take(count);
    (names.map(|name| String::from_utf8_lossy(name).into())).collect()
}

/// The function or variable that a line of clang's syntax tree declares for the whole program.
fn declared_by(line: &str) -> Option<&str> {
    let is_global =
        line.get(1..)?.starts_with("-FunctionDecl") || line[1..].starts_with("-VarDecl");
    let is_local = line.contains("' static") || line.contains(" implicit ");
    let name = line.split(" '").next()?.rsplit(' ').next()?;
    (is_global && !is_local).then_some(name)
}

#[test]
fn whatever_is_declared_links_and_whatever_links_is_declared() {
    let project = Project::with(&[]);
    let command = project.shell("wasmpi cc -show main.c").stdout;
    let words: Vec<_> = command.split_whitespace().collect();
    let folders = words.iter().map(Path::new);
    let folders = folders.filter(|folder| folder.join("stdio.h").exists());
    let headers: BTreeSet<_> = folders.flat_map(|f| public_headers(f, "")).collect();
    let includes = headers.iter().map(|name| format!("#include <{name}>\n"));
    project.write("all.h", &includes.collect::<String>());

    let cc = "wasmpi cc -w -std=gnu99 -D_GNU_SOURCE";
    let tree = project.shell(&format!("{cc} -fsyntax-only -Xclang -ast-dump -x c all.h"));
    let macros = project.shell(&format!("{cc} -E -dM -x c all.h")).stdout;
    let is_macro = |name: &str| {
        [' ', '(']
            .iter()
            .any(|end| macros.contains(&format!("#define {name}{end}")))
    };
    let declared: BTreeSet<_> = tree
        .assert_ok()
        .stdout
        .lines()
        .filter_map(declared_by)
        .collect();
    assert!(declared.contains("printf") && declared.contains("environ"));

    // The compiler itself carries these out.
    let is_built_in = |name: &str| name.ends_with("jmp") || name == "alloca";
    let is_used = |name: &&&str| !is_built_in(name) && !name.starts_with("__wasilibc_");
    let uses = declared.iter().filter(is_used);
    let uses: String = uses.map(|name| format!("&{name},\n")).collect();
    let main = format!("int main(void) {{ const void *volatile all[] = {{\n{uses}}}; }}");
    project.write("main.c", &main);
    let link = format!("{cc} -include all.h main.c -Wl,--error-limit=0,--fatal-warnings");
    project.shell(&link).assert_ok().assert_no_stderr();

    // LLVM makes calls of `iprintf` and of the functions for binary128.
    let is_internal = |name: &str| {
        name.starts_with('_')
            || name.starts_with("wasmpi_")
            || name.ends_with("f128")
            || name == "iprintf"
    };
    let archives = words
        .iter()
        .filter(|word| word.ends_with("/libc.a") || word.ends_with("/libshims.a"));
    let mut defined: Vec<_> = archives.flat_map(|archive| defined_in(archive)).collect();
    assert!(defined.len() > declared.len());
    defined.retain(|name| !declared.contains(&**name) && !is_macro(name) && !is_internal(name));
    assert_eq!(defined, [""; 0], "these link and no header declares them");
}

const HEADERS: &str = "assert ctype dirent dlfcn errno fcntl fenv float fnmatch fpu_control ftw fts getopt glob grp \
    ieee754 inttypes langinfo limits locale malloc math poll pthread pwd regex sched search semaphore setjmp signal \
    stddef stdint stdio stdlib string sysexits syslog termios threads time unistd utime wchar wctype netinet/in \
    sys/errno sys/fcntl sys/file sys/ioctl sys/mman sys/param sys/resource sys/select sys/shm sys/stat sys/statfs \
    sys/statvfs sys/time sys/timeb sys/times sys/types sys/uio sys/un sys/unistd sys/utsname sys/wait";

/// How the constants start that may differ, as `docs/libc.md` says.
const OWN_VALUES: &str = "AT_FDCWD LDBL_ DECIMAL_DIG AF_ PF_ SHUT_ SOCK_ SOL_ SOMAXCONN CHARCLASS_NAME_MAX \
    COLL_WEIGHTS_MAX HOST_NAME_MAX LC_ALL_MASK L_ctermid L_cuserid MINSIGSTKSZ SIGSTKSZ NGROUPS NL_ PTHREAD_KEYS_MAX \
    RE_DUP_MAX";

const INTEGER_TYPES: &str = "blkcnt_t blksize_t clock_t clockid_t dev_t fsblkcnt_t gid_t ino_t int64_t int_fast16_t \
    int_fast32_t intmax_t intptr_t mode_t nfds_t nlink_t off_t pid_t regoff_t rlim_t sig_atomic_t size_t ssize_t \
    suseconds_t time_t uid_t uint64_t uintmax_t useconds_t";

/// Each with some of its fields.
const STRUCTURES: &str = "dirent d_off d_reclen d_type d_name, fd_set, flock l_len l_pid, iovec, itimerval, lconv, \
    passwd pw_dir, pollfd revents, regmatch_t, rlimit, rusage ru_maxrss ru_nivcsw, sigset_t, siginfo_t, sockaddr, \
    sockaddr_in sin_zero, sockaddr_un sun_path, stat st_mode st_size st_mtim, statvfs f_namemax, timeb, timespec, \
    timeval, tm tm_gmtoff tm_zone, tms, utsname machine, cpu_set_t, fpos_t, mbstate_t, ldiv_t, max_align_t, \
    pthread_mutex_t, pthread_cond_t, ieee754_float, ieee754_double";

/// Whether a macro's `text` has only whole numbers, operators and casts.
fn is_integer(text: &str) -> bool {
    let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let is_plain = |word: &str| {
        ["", "int", "long", "unsigned", "sizeof"].contains(&word)
            || word.ends_with("_t")
            || word.starts_with(|first: char| first.is_ascii_digit())
    };
    text.contains(|letter: char| letter.is_ascii_digit())
        && !text.contains(['{', '"', '.'])
        && !text.contains("*)")
        && words.all(is_plain)
}

#[test]
fn constants_types_and_structures_are_those_of_glibc() {
    let includes = HEADERS.split_whitespace();
    let includes: String = includes
        .map(|name| format!("#include <{name}.h>\n"))
        .collect();
    let project = Project::with(&[("all.h", &includes)]);
    let macros = |compiler: &str| -> BTreeSet<String> {
        let listed = project.shell(&format!("{compiler} -D_GNU_SOURCE -E -dM -x c all.h"));
        let names = (listed.assert_ok().stdout.lines()).filter_map(|line| line.split(' ').nth(1));
        let is_public = |name: &&str| {
            let starts = ["_SC_", "_PC_", "_FPU_", "_IOF", "_IOL", "_ION"];
            name.starts_with(char::is_uppercase)
                || starts.iter().any(|start| name.starts_with(start))
        };
        let names = names.filter(is_public).filter(|name| !name.contains('('));
        names.map(str::to_owned).collect()
    };
    let is_compared = |name: &&String| {
        *name != "ONCE_FLAG_INIT"
            && !OWN_VALUES
                .split_whitespace()
                .any(|start| name.starts_with(start))
    };
    let shared = &macros("gcc") & &macros("wasmpi cc");
    let uses = shared.iter().filter(is_compared);
    project.write(
        "uses.c",
        &uses
            .map(|name| format!("@\"{name}\" {name}\n"))
            .collect::<String>(),
    );
    let expanded = project.shell("wasmpi cc -D_GNU_SOURCE -E -P -include all.h uses.c");
    let expanded = expanded.assert_ok().stdout.lines();
    let constants = expanded.filter_map(|line| line.strip_prefix("@\"")?.split_once("\" "));

    let constants = constants.filter(|(_, text)| is_integer(text));
    let mut shown: Vec<_> = constants.map(|(name, _)| name.to_owned()).collect();
    assert!(shown.len() > 1200, "{}", shown.len());
    for name in INTEGER_TYPES.split_whitespace() {
        shown.extend(
            ["int", "unsigned", "long", "unsigned long"]
                .map(|basic| format!("__is_same({name}, {basic})")),
        );
    }
    for structure in STRUCTURES.split(',') {
        let mut words = structure.split_whitespace();
        let name = words.next().unwrap();
        shown.extend([format!("sizeof({name}_)"), format!("alignof({name}_)")]);
        shown.extend(words.map(|field| format!("offsetof({name}_, {field})")));
    }
    let alias = |structure: &str| {
        let name = structure.split_whitespace().next().unwrap();
        let tag = match name {
            _ if name.ends_with("_t") || name == "fd_set" => "",
            _ if name.starts_with("ieee754") => "union",
            _ => "struct",
        };
        format!("typedef {tag} {name} {name}_;\n")
    };
    let aliases: String = STRUCTURES.split(',').map(alias).collect();
    let lines = shown
        .iter()
        .map(|value| format!("printf(\"{value} %lld\\n\", (long long)({value}));\n"));
    project.write(
        "main.cpp",
        &format!("{aliases}int main() {{\n{}}}", lines.collect::<String>()),
    );

    let flags = "-O0 -w -include all.h main.cpp";
    let expected = project.shell(&format!("gcc {flags} -o native; ./native"));
    let actual = project.shell(&format!(
        "wasmpi c++ {flags} -o main.wasm; wasmpi run main.wasm"
    ));
    let [expected, actual] =
        [&expected, &actual].map(|run| Vec::from_iter(run.assert_ok().stdout.lines()));
    assert_eq!([expected.len(), actual.len()], [shown.len(); 2]);
    let differences: Vec<_> = expected
        .iter()
        .zip(&actual)
        .filter(|(a, b)| a != b)
        .collect();
    assert_eq!(differences, [], "glibc's, and ours");
}
