/* MPI 5.0 for wasmpi guests, with the types and values of the standard ABI.
 *
 * Every MPI_ call is a weak alias of its PMPI_ twin, so a profiling layer can replace it. A call
 * that is not declared here does not exist.
 *
 * The Fortran bindings are generated from these declarations, so parameters have the standard's
 * names. One of a handle or a status is left out if it is the usual one, such as `comm`. */
#ifndef WASMPI_MPI_H
#define WASMPI_MPI_H

/* The variadic macros below must not trouble a program built as pedantic C89 or C++98. */
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wvariadic-macros"

#include <stdint.h>

#define MPI_VERSION 5
#define MPI_SUBVERSION 0
#define MPI_ABI_VERSION 1
#define MPI_ABI_SUBVERSION 0

/* Lets a program test for the MPIX_ calls of mpi_extensions.h. */
#define WASMPI 1

#ifdef __cplusplus
extern "C" {
#endif

#include "mpi_constants.h"
#include "mpi_handles.h"

/* Merging two like calls into one would cost reports their source lines. */
#pragma clang attribute push(__attribute__((nomerge)), apply_to = function)

#define WASMPI_RETURNING(type, name, ...) \
    type MPI_##name(__VA_ARGS__);         \
    type PMPI_##name(__VA_ARGS__)
#define WASMPI_CALL(name, ...) WASMPI_RETURNING(int, name, __VA_ARGS__)

#include "mpi_calls.h"
#include "mpi_conversions.h"
#include "mpi_extensions.h"
#include "mpi_files.h"
#include "mpi_tools.h"
#include "mpi_windows.h"

/* Calls that take counts exist twice: with int, and as NAME_c with MPI_Count. */
#define WASMPI_COUNTED(name, ...) WASMPI_CALL(name, __VA_ARGS__)
#define WASMPI_COUNT int
#define WASMPI_DISPLACEMENT int
#define WASMPI_BYTES MPI_Aint
#include "mpi_files_counted.h"
#include "mpi_windows_counted.h"
#include "mpi_counted.h"

#define WASMPI_COUNTED(name, ...) WASMPI_CALL(name##_c, __VA_ARGS__)
#define WASMPI_COUNT MPI_Count
#define WASMPI_DISPLACEMENT MPI_Aint
#define WASMPI_BYTES MPI_Count
#include "mpi_files_counted.h"
#include "mpi_windows_counted.h"
#include "mpi_counted.h"

#pragma clang attribute pop

#ifdef WASMPI_CHECK
#include "mpi_checked.h"
#endif

#ifdef __cplusplus
}
#endif

#pragma clang diagnostic pop

#endif
