/* What the files of this folder share. Include it first. */
#pragma once

#include "../posix/posix.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>
#include <time.h>
#include <wasmpi_host.h>

#include "imports.h"

/* Calls an import that returns a `result`, and gives 0, or -1 with `errno` set. A value goes to the
 * last argument. */
#define SYSTEM_CALL(function, ...)                                              \
    ({                                                                          \
        wasmpi_mpi_posix_errno_t error_;                                        \
        wasmpi_mpi_posix_##function(__VA_ARGS__, &error_) ? 0 : fail(wasmpi_errno(error_)); \
    })

#define PATH(text) (&(wasmpi_mpi_posix_path_t){.ptr = (uint32_t)(uintptr_t)(text), .len = (uint32_t)strlen(text)})

enum { NANOSECONDS = 1000000000 };

static inline struct timespec timespec_of(uint64_t time) { return (struct timespec){time / NANOSECONDS, time % NANOSECONDS}; }
static inline bool is_span(const struct timespec *time) { return time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < NANOSECONDS; }

static inline uint64_t in_nanoseconds(const struct timespec *time) {
    return time->tv_sec < INT64_MAX / NANOSECONDS ? time->tv_sec * NANOSECONDS + time->tv_nsec : INT64_MAX;
}

/* `openat`, with more of the host's flags. */
int wasmpi_open(int base, const char *path, int flags, mode_t mode, wasmpi_mpi_posix_open_flags_t more);
