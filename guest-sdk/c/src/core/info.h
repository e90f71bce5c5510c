// Info objects, and the hints that any kind of object keeps from them.
#pragma once

#include "core/objects.h"

/// The kinds of memory that buffers may be in: the answer to `mpi_memory_alloc_kinds`.
#define MEMORY_KINDS "mpi,system"

/// Fails unless `info` is MPI_INFO_NULL or an info object. Gives its pairs, if `pairs` is not null.
int wasmpi_read_info(MPI_Info info, const struct hint **pairs);
#define VALID_INFO(info) wasmpi_read_info(info, NULL)

/// The value of `key` among `pairs`, or null.
const char *wasmpi_hint(const struct hint *pairs, const char *key);

void wasmpi_set_hint(struct object *object, const char *key, const char *value);
void wasmpi_set_number_hint(struct object *object, const char *key, long long value);

/// Makes an info object with a copy of `pairs`, and stores its handle.
struct object *wasmpi_new_info(const struct hint *pairs, MPI_Info *info);

/// `pairs` as a WIT list, which the caller frees.
imports_list_tuple2_string_string_t wasmpi_host_info(const struct hint *pairs);

/// A hint that a kind of object keeps. A list of them ends with a null key.
struct known_hint {
    const char *key;
    /// Null if the hint is reported only once set.
    const char *initial;
    /// Whether the user cannot change it.
    bool fixed;
};

/// Keeps those of `pairs` that are `known`.
void wasmpi_keep_hints(struct object *object, const struct known_hint *known, const struct hint *pairs);

/// Makes an info object with the hints in force.
void wasmpi_report_hints(const struct object *object, const struct known_hint *known, MPI_Info *info);

extern const struct known_hint wasmpi_communicator_hints[];
