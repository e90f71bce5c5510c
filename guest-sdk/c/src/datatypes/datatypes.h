// What the guest keeps about a datatype.
#pragma once

#include "core/objects.h"

struct datatype {
    struct object object;
    wasmpi_mpi_datatypes_description_t description;
    /// Null for a predefined type.
    struct recipe *recipe;
};

/// Makes the record of a datatype that the host knows.
int wasmpi_record_datatype(uint32_t handle, struct datatype **record);

/// For a handle that has no record: makes that of a predefined type, or fails.
int wasmpi_first_use(MPI_Datatype datatype, struct datatype **record);

static inline int find_datatype(MPI_Datatype datatype, struct datatype **record) {
    return RUNNING() ?: (*record = lookup(DATATYPE, ID(datatype))) ? MPI_SUCCESS : wasmpi_first_use(datatype, record);
}

/// `items` extents in bytes.
static inline int in_bytes(int64_t items, int64_t extent, int64_t *bytes) {
    // Checking a 64-bit product is a library call in Wasm, and small factors need none.
    if (items == (int32_t)items && extent == (int32_t)extent) return STORE(bytes, items * extent);
    return REQUIRE(!__builtin_mul_overflow(items, extent, bytes), MPI_ERR_ARG,
                   "%lld extents of %lld bytes overflow a displacement", (long long)items, (long long)extent);
}
