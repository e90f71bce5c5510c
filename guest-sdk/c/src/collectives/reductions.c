// Reductions and scans.
#include "collectives/collectives.h"

typedef wasmpi_mpi_collectives_shares_t shares_t;

static progress_t reduce_scatter(const void *sendbuf, void *recvbuf, struct numbers counts, MPI_Datatype datatype,
                                 MPI_Op op, MPI_Comm comm, enum mode mode) {
    struct communicator *record;
    TRY_OR_REFUSE(FIND(comm, &record) ?: REQUIRE(counts.values, MPI_ERR_COUNT, "`recvcounts` is a null pointer"));
    SCRATCH(int64_t, list, record->size);
    for (int i = 0; i < record->size; i++) list[i] = number_at(counts, i);
    shares_t shares = {WASMPI_MPI_COLLECTIVES_SHARES_LISTED,
                       {.listed = LIST(wasmpi_mpi_collectives_list_count_t, list, record->size)}};
    int64_t count = list[record->rank];
    return REDUCTION(collectives_reduce_scatter, &shares, ID(comm), mode);
}

#define EVEN_SHARES(count) (&(shares_t){WASMPI_MPI_COLLECTIVES_SHARES_EVEN, {.even = count}})

#define REDUCTIONS(c, Count, Displacement, Bytes)                                                            \
    COLLECTIVE(Reduce, reduce, c, (OPERANDS(Count), int root),                                               \
               REDUCTION_FOR(ONLY_ROOT, root, collectives_reduce, count, root, ID(comm), mode))              \
    COLLECTIVE(Allreduce, allreduce, c, (OPERANDS(Count)),                                                   \
               REDUCTION(collectives_all_reduce, count, ID(comm), mode))                                     \
    COLLECTIVE(Scan, scan, c, (OPERANDS(Count)), REDUCTION(collectives_scan, count, true, ID(comm), mode))   \
    COLLECTIVE(Exscan, exscan, c, (OPERANDS(Count)), REDUCTION(collectives_scan, count, false, ID(comm), mode)) \
    COLLECTIVE(Reduce_scatter_block, reduce_scatter_block, c, (OPERANDS(Count)),                             \
               REDUCTION(collectives_reduce_scatter, EVEN_SHARES(count), ID(comm), mode))                    \
    COLLECTIVE(Reduce_scatter, reduce_scatter, c,                                                            \
               (const void *sendbuf, void *recvbuf, const Count recvcounts[], MPI_Datatype datatype, MPI_Op op), \
               reduce_scatter(sendbuf, recvbuf, NUMBERS(recvcounts), datatype, op, comm, mode))
BOTH_WIDTHS(REDUCTIONS)

MODES(EXTENSION, Neighbor_allreduce, Ineighbor_allreduce, Neighbor_allreduce_init, (OPERANDS(int), MPI_Comm comm),
      REDUCTION(collectives_neighbor_all_reduce, count, ID(comm), mode))
