// The result of comparing groups or communicators.
#pragma once

#include "core/library.h"

static inline int comparison_result(wasmpi_mpi_groups_similarity_t similarity) {
    static const int results[] = {
        [WASMPI_MPI_GROUPS_SIMILARITY_IDENTICAL] = MPI_IDENT,
        [WASMPI_MPI_GROUPS_SIMILARITY_CONGRUENT] = MPI_CONGRUENT,
        [WASMPI_MPI_GROUPS_SIMILARITY_SIMILAR] = MPI_SIMILAR,
        [WASMPI_MPI_GROUPS_SIMILARITY_UNEQUAL] = MPI_UNEQUAL,
    };
    return results[similarity];
}
