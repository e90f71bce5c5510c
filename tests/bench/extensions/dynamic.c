// The dynamically sized collectives, moving the same data as their fixed-size namesakes.

#include "../harness/bench.h"

#include <stdlib.h>

CASE(bcast_dyn, .blocks = 1) {
    int length = rank == root ? count : 0;
    if (rank == root)
        rewrite(out, count);
    MPIX_Bcast_dyn(rank == root ? out : in, count, MPI_DOUBLE, &length, root, comm);
    require(length == count);
    if (rank != root)
        received(in, count, root, 0);
}

CASE(bcast_alloc, .blocks = 1) {
    int length = rank == root ? count : 0;
    double *data = out;
    if (rank == root)
        rewrite(out, count);
    MPIX_Bcast_alloc(&data, MPI_DOUBLE, &length, root, comm);
    require(length == count);
    if (rank != root) {
        received(data, length, root, 0);
        MPI_Free_mem(data);
    }
}

CASE(gather_dyn, .blocks_per_rank = 1) {
    int total;
    rewrite(out, count);
    MPIX_Gather_dyn(out, count, MPI_DOUBLE, in, ranks * count, MPI_DOUBLE, &total, NULL, root,
                    comm);
    if (rank == root) {
        require(total == ranks * count);
        received_from_all(0);
    }
}

CASE(allgather_dyn, .blocks_per_rank = 1) {
    int total;
    rewrite(out, count);
    MPIX_Allgather_dyn(out, count, MPI_DOUBLE, in, ranks * count, MPI_DOUBLE, &total, NULL, comm);
    require(total == ranks * count);
    received_from_all(0);
}

static int *counts;

static void allocate_counts(void) {
    counts = malloc(ranks * sizeof *counts);
    for (int i = 0; i < ranks; i++)
        counts[i] = count;
}

static void free_counts(void) { free(counts); }

CASE(scatter_dyn, .blocks_per_rank = 1, .set_up = allocate_counts, .tear_down = free_counts) {
    int length;
    if (rank == root)
        rewrite(out, ranks * count);
    MPIX_Scatter_dyn(out, counts, MPI_DOUBLE, in, count, MPI_DOUBLE, &length, root, comm);
    require(length == count);
    received(in, count, root, rank * count);
}
