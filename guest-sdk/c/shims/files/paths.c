/* Paths. The host keeps the working folder and finds the grant, so it gets each path as it was given. */

#include "files.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wasi/libc-find-relpath.h>
#include <wasi/libc-nocwd.h>

/* Every call of WASI's C library that takes a path asks this where to start. */
int __wasilibc_find_relpath(const char *path, const char **prefix, char **rest, size_t) {
    *prefix = "", *rest = (char *)path;
    return AT_FDCWD;
}

void __wasilibc_populate_preopens(void) {}

char *getcwd(char *buffer, size_t capacity) {
    if (buffer && !capacity) return fail(EINVAL), NULL;
    __attribute__((cleanup(wasmpi_mpi_posix_path_free))) wasmpi_mpi_posix_path_t folder;
    wasmpi_mpi_posix_working_folder(&folder);
    if (!capacity) capacity = folder.len + 1;
    if (capacity <= folder.len) return fail(ERANGE), NULL;
    if (!buffer && !(buffer = malloc(capacity))) return NULL;
    buffer[folder.len] = '\0';
    return memcpy(buffer, (const char *)(uintptr_t)folder.ptr, folder.len);
}

char *get_current_dir_name(void) { return getcwd(NULL, 0); }
int chdir(const char *path) { return SYSTEM_CALL(change_folder, AT_FDCWD, PATH(path)); }
int fchdir(int folder) { return SYSTEM_CALL(change_folder, folder, PATH(".")); }
mode_t umask(mode_t mask) { return wasmpi_mpi_posix_set_mask(mask); }

int wasmpi_open(int base, const char *path, int flags, mode_t mode, wasmpi_mpi_posix_open_flags_t how) {
    /* As on a file system that has no files without names. */
    if ((flags & O_TMPFILE) == O_TMPFILE) return fail(EOPNOTSUPP);
    if (flags & O_PATH) flags &= O_DIRECTORY | O_NOFOLLOW;
    if ((flags & O_ACCMODE) != O_WRONLY) how |= WASMPI_MPI_POSIX_OPEN_FLAGS_READ;
#define PASS(flag, name) how |= flags & (flag) ? WASMPI_MPI_POSIX_OPEN_FLAGS_##name : 0
    PASS(O_WRONLY | O_RDWR, WRITE), PASS(O_APPEND, APPEND);
    PASS(O_CREAT, CREATE), PASS(O_EXCL, EXCLUSIVE), PASS(O_TRUNC, TRUNCATE);
    PASS(O_DIRECTORY, DIRECTORY), PASS(O_NOFOLLOW, NO_FOLLOW), PASS(O_NONBLOCK, NONBLOCKING);
    PASS(O_SYNC | O_DSYNC, SYNC);
    uint32_t file;
    return SYSTEM_CALL(open, base, PATH(path), how, mode, &file) ?: (int)file;
}

/* Programs forget the mode. Without any variable argument, the list is a null pointer. */
#define MODE_AFTER(flags)                                                       \
    ({                                                                          \
        va_list rest;                                                           \
        va_start(rest, flags);                                                  \
        mode_t mode = flags & O_CREAT && rest ? va_arg(rest, mode_t) : 0666;    \
        va_end(rest);                                                           \
        mode;                                                                   \
    })

int open(const char *path, int flags, ...) { return wasmpi_open(AT_FDCWD, path, flags, MODE_AFTER(flags), 0); }
int openat(int base, const char *path, int flags, ...) { return wasmpi_open(base, path, flags, MODE_AFTER(flags), 0); }

/* Behind `fopen` and `truncate`. */
int __wasilibc_nocwd_openat_nomode(int base, const char *path, int flags) { return wasmpi_open(base, path, flags, 0666, 0); }

int mkdirat(int base, const char *path, mode_t mode) { return SYSTEM_CALL(make_folder, base, PATH(path), mode, false); }
int mkdir(const char *path, mode_t mode) { return SYSTEM_CALL(make_folder, AT_FDCWD, PATH(path), mode, false); }

/* Behind `access` and `faccessat`. */
int __wasilibc_nocwd_faccessat(int base, const char *path, int mode, int) {
    if (mode & ~(R_OK | W_OK | X_OK)) return fail(EINVAL);
    wasmpi_mpi_posix_access_t ways = (mode & R_OK ? WASMPI_MPI_POSIX_ACCESS_READ : 0) |
                                     (mode & W_OK ? WASMPI_MPI_POSIX_ACCESS_WRITE : 0) |
                                     (mode & X_OK ? WASMPI_MPI_POSIX_ACCESS_EXECUTE : 0);
    return SYSTEM_CALL(check_access, base, PATH(path), ways);
}

int euidaccess(const char *path, int mode) { return __wasilibc_nocwd_faccessat(AT_FDCWD, path, mode, 0); }
int eaccess(const char *path, int mode) { return __wasilibc_nocwd_faccessat(AT_FDCWD, path, mode, 0); }

int mkfifo(const char *, mode_t) FAILS(EPERM)
int mkfifoat(int, const char *, mode_t) FAILS(EPERM)
int mknod(const char *, mode_t, dev_t) FAILS(EPERM)
int mknodat(int, const char *, mode_t, dev_t) FAILS(EPERM)
