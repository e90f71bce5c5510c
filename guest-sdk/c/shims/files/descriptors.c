/* Duplicates, flags and locks of open files. */

#include "files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wasi/api.h>

enum { FIRST_PAUSE = 20000, LONGEST_PAUSE = 5000000 };

_Static_assert(F_RDLCK == WASMPI_MPI_POSIX_LOCK_KIND_SHARED && F_WRLCK == WASMPI_MPI_POSIX_LOCK_KIND_EXCLUSIVE &&
               F_UNLCK == WASMPI_MPI_POSIX_LOCK_KIND_UNLOCKED, "a lock's type is passed as it is");

static int duplicate(int file, int lowest) {
    uint32_t copy;
    return SYSTEM_CALL(duplicate, file, lowest, &copy) ?: (int)copy;
}

int dup(int file) { return duplicate(file, 0); }
int dup2(int file, int target) { return SYSTEM_CALL(duplicate_onto, file, target) ?: target; }
int dup3(int file, int target, int) { return file == target ? fail(EINVAL) : SYSTEM_CALL(duplicate_onto, file, target) ?: target; }

/* The host never waits for a lock, since its holder may be a rank that needs this core. */
static bool should_try_again(bool waits, long *pause) {
    if (!waits || errno != EAGAIN) return false;
    clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = *pause}, NULL);
    if (*pause < LONGEST_PAUSE) *pause *= 2;
    return true;
}

int flock(int file, int operation) {
    int action = operation & ~LOCK_NB;
    if (action != LOCK_SH && action != LOCK_EX && action != LOCK_UN) return fail(EINVAL);
    int type = action == LOCK_SH ? F_RDLCK : action == LOCK_EX ? F_WRLCK : F_UNLCK;
    for (long pause = FIRST_PAUSE; SYSTEM_CALL(lock_file, file, type);)
        if (!should_try_again(!(operation & LOCK_NB), &pause)) return -1;
    return 0;
}

static int control_lock(int file, int command, struct flock *lock) {
    struct stat status = {0};
    off_t start = lock->l_whence == SEEK_CUR ? lseek(file, 0, SEEK_CUR) : lock->l_whence == SEEK_END ? fstat(file, &status) ?: status.st_size : 0;
    if (start < 0) return -1;
    start += lock->l_start + (lock->l_len < 0 ? lock->l_len : 0);
    if (start < 0 || (unsigned)lock->l_type > F_UNLCK || (unsigned)lock->l_whence > SEEK_END) return fail(EINVAL);
    wasmpi_mpi_posix_range_lock_t range = {lock->l_type, start, lock->l_len < 0 ? -lock->l_len : lock->l_len}, found;
    if (command != F_GETLK) {
        for (long pause = FIRST_PAUSE; SYSTEM_CALL(lock_range, file, &range);)
            if (!should_try_again(command == F_SETLKW, &pause)) return -1;
        return 0;
    }
    if (SYSTEM_CALL(find_lock, file, &range, &found)) return -1;
    if (found.kind == F_UNLCK) lock->l_type = F_UNLCK;
    else *lock = (struct flock){.l_type = found.kind, .l_whence = SEEK_SET, .l_start = found.start, .l_len = found.size, .l_pid = -1};
    return 0;
}

int lockf(int file, int action, off_t size) {
    if (action < F_ULOCK || action > F_TEST) return fail(EINVAL);
    struct flock lock = {.l_type = action == F_ULOCK ? F_UNLCK : F_WRLCK, .l_whence = SEEK_CUR, .l_len = size};
    if (action != F_TEST) return control_lock(file, action == F_LOCK ? F_SETLKW : F_SETLK, &lock);
    return control_lock(file, F_GETLK, &lock) ?: lock.l_type == F_UNLCK ? 0 : fail(EACCES);
}

static int status_flags(const __wasi_fdstat_t *state) {
    bool reads = state->fs_rights_base & __WASI_RIGHTS_FD_READ, writes = state->fs_rights_base & __WASI_RIGHTS_FD_WRITE;
    return (!writes ? O_RDONLY : reads ? O_RDWR : O_WRONLY) | (state->fs_flags & __WASI_FDFLAGS_APPEND ? O_APPEND : 0) |
           (state->fs_flags & __WASI_FDFLAGS_NONBLOCK ? O_NONBLOCK : 0) | (state->fs_flags & __WASI_FDFLAGS_SYNC ? O_SYNC : 0);
}

static int set_status_flags(int file, int flags) {
    int error = __wasi_fd_fdstat_set_flags(file, (flags & O_APPEND ? __WASI_FDFLAGS_APPEND : 0) | (flags & O_NONBLOCK ? __WASI_FDFLAGS_NONBLOCK : 0));
    return error ? fail(error) : 0;
}

static int control(int file, int command, va_list rest) {
    __wasi_fdstat_t state;
    __wasi_errno_t error = __wasi_fd_fdstat_get(file, &state);
    if (error) return fail(error);
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC: return duplicate(file, va_arg(rest, int));
    /* Nothing is ever executed. */
    case F_GETFD:
    case F_SETFD: return 0;
    case F_GETFL: return status_flags(&state);
    case F_SETFL: return set_status_flags(file, va_arg(rest, int));
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW: return control_lock(file, command, va_arg(rest, struct flock *));
    case F_OFD_GETLK:
    case F_OFD_SETLK:
    case F_OFD_SETLKW: return control_lock(file, command - F_OFD_GETLK + F_GETLK, va_arg(rest, struct flock *));
    default: return fail(EINVAL);
    }
}

int fcntl(int file, int command, ...) {
    va_list rest;
    va_start(rest, command);
    int result = control(file, command, rest);
    va_end(rest);
    return result;
}

/* A rank may make the host wait for its own files only. */
void sync(void) {
    for (int file = sysconf(_SC_OPEN_MAX); file-- > 0;) (void)!__wasi_fd_sync(file);
}

int syncfs(int file) { return fcntl(file, F_GETFD) ?: (sync(), 0); }

int fallocate(int file, int mode, off_t offset, off_t size) {
    int error = mode ? EOPNOTSUPP : posix_fallocate(file, offset, size);
    return error ? fail(error) : 0;
}

/* zig's gives WASI's number for an error. */
int close(int file) {
    int error = __wasi_fd_close(file);
    return error ? fail(error) : 0;
}

int posix_close(int file, int) { return close(file); }

/* Linux's short cuts, without which a program uses `read`, `write` and `readdir`. */
ssize_t sendfile(int, int, off_t *, size_t) FAILS(ENOSYS)
ssize_t copy_file_range(int, off_t *, int, off_t *, size_t, unsigned) FAILS(ENOSYS)
int getdents(int, struct dirent *, size_t) FAILS(ENOSYS)

/* There is no other process to talk to, and no terminal with a name. */
int pipe(int[2]) FAILS(ENOSYS)
int pipe2(int[2], int) FAILS(ENOSYS)
char *ttyname(int) GIVES_NULL(ENOTTY)
int ttyname_r(int, char *, size_t) { return ENOTTY; }
