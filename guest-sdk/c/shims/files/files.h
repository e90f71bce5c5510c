/* What the files of this folder share. Include it first. */
#pragma once

#include "../posix/posix.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

#include "imports.h"

/* Calls an import that returns a `result`, and gives 0, or -1 with `errno` set. A value goes to the
 * last argument. */
#define SYSTEM_CALL(function, ...)                                              \
    ({                                                                          \
        wasmpi_mpi_posix_errno_t error_;                                        \
        wasmpi_mpi_posix_##function(__VA_ARGS__, &error_) ? 0 : fail(error_);   \
    })

#define PATH(text) (&(wasmpi_mpi_posix_path_t){.ptr = (uint32_t)(uintptr_t)(text), .len = (uint32_t)strlen(text)})

enum { NANOSECONDS = 1000000000 };

/* `openat`, with more of the host's flags. */
int wasmpi_open(int base, const char *path, int flags, mode_t mode, wasmpi_mpi_posix_open_flags_t more);
