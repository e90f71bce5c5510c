// What the files of the tool interface share. Its calls return their errors, and raise none.
#pragma once

#include "core/library.h"

/// How many calls of MPI_T_init_thread have not been matched by MPI_T_finalize.
extern int wasmpi_tool_users;

#define READY() (wasmpi_tool_users ? MPI_SUCCESS : MPI_T_ERR_NOT_INITIALIZED)
#define UNLESS(condition, error) ((condition) ? MPI_SUCCESS : MPI_T_ERR_##error)

/// Stores a result that the caller needs.
#define GIVE(pointer, value) (UNLESS(pointer, INVALID) ?: (*(pointer) = (value), MPI_SUCCESS))

/// The performance variables: the counters of `--stats`, for one rank and communicator.
enum variable { MESSAGES, BYTES, CONVERTED_BYTES, VARIABLES };

#define VARIABLE(which) UNLESS((which) >= 0 && (which) < VARIABLES, INVALID_INDEX)
