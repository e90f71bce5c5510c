// What Cartesian and graph topologies share.
#pragma once

#include "communicators/derive.h"

typedef wasmpi_mpi_topologies_topology_t topology_t;

/// Gives the topology of `comm`, which must be of the `wanted` case of the variant.
static inline int describe_topology(MPI_Comm comm, uint8_t wanted, const char *adjective, topology_t *topology) {
    return HOST(topologies_describe, ID(comm), topology)
        ?: REQUIRE(topology->tag == wanted, MPI_ERR_TOPOLOGY, "the communicator has no %s topology", adjective);
}

/// The caller's rank in a topology of `ranks` ranks. Ranks are never reordered.
static inline int map_rank(MPI_Comm comm, int64_t ranks, int *rank) {
    struct communicator *record;
    return FIND(comm, &record) ?: PRESENT(rank)
        ?: REQUIRE(ranks <= record->size, MPI_ERR_ARG, "the topology has more ranks than the communicator's %d", record->size)
        ?: STORE(rank, record->rank < ranks ? record->rank : MPI_UNDEFINED);
}

/// Copies as many of `count` numbers as there is `room` for.
static inline void copy_numbers(int *destination, int room, const int32_t *numbers, size_t count) {
    memcpy(destination, numbers, ((size_t)room < count ? (size_t)room : count) * sizeof *numbers);
}
